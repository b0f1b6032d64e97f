"""The observer's subscriptions to its lasers and clouds, and to the robot's footprint."""

import functools
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import PolygonStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan, PointCloud2

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.robot_file import SensorTopics
from axpomcp_ros.perception.mounting import Mounting, frame_of
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.published_footprint import PublishedFootprint
from axpomcp_ros.shield import causes
from axpomcp_ros.site.geometry import flattened, seconds
from axpomcp_ros.site.line import Pose

NEWEST = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_EFFORT)  # a backlog would only be late
NEWEST_WHOLE = QoSProfile(depth=2)


class Senses:
    """`frames` is None with no TF. `on_news` is called after each scan."""

    def __init__(
        self, node: Any, observer: Observer, topics: SensorTopics, frames: Any, on_news: Callable[[], None]
    ) -> None:
        self._node, self._observer, self._frames, self._on_news = node, observer, frames, on_news
        lookup = frames.on_robot if frames else lambda _: None
        self._mounting = Mounting(observer.settings, lookup, lone_laser=not frames and len(topics.scan) == 1)
        self._footprint = PublishedFootprint()
        lasers, clouds = ([node.resolve_topic_name(name) for name in names] for names in (topics.scan, topics.clouds))
        self._faults = dict.fromkeys([*lasers, *clouds], "nothing has come")  # by topic
        for topic in lasers:
            self._subscribe(LaserScan, topic, qos_profile_sensor_data)
        self._clouds = [self._subscribe(PointCloud2, topic, NEWEST) for topic in clouds]
        if topics.footprint_topic:
            node.create_subscription(PolygonStamped, topics.footprint_topic, self._on_footprint, NEWEST)

    @property
    def troubles(self) -> dict[str, str]:
        """Why each sensor that is not used is not."""
        return self._faults | self._observer.sensors.troubles

    def match_publishers(self) -> None:
        """A large cloud comes in many packets, and is lost with any one, unless both ends are reliable."""
        for index, old in enumerate(self._clouds):
            offered = {each.qos_profile.reliability for each in self._node.get_publishers_info_by_topic(old.topic_name)}
            wanted = NEWEST_WHOLE if offered == {ReliabilityPolicy.RELIABLE} else NEWEST
            if wanted.reliability != old.qos_profile.reliability:
                self._clouds[index] = self._subscribe(PointCloud2, old.topic_name, wanted)
                self._node.destroy_subscription(old)

    def _subscribe(self, kind: Any, topic: str, qos: QoSProfile) -> Any:
        return self._node.create_subscription(kind, topic, functools.partial(self._on_scan, topic), qos)

    def _on_scan(self, topic: str, message: Any) -> None:
        try:
            if not (placed := self._mounting.read(message, topic)):
                way_out = "publish it in TF" if self._frames else "state it in mounts"
                raise InputError(f"the place of {frame_of(message)[:80]!r} on the robot is not known; {way_out}")
            reading, mount, name = placed
            self._observer.on_scan(reading, seconds(message.header.stamp), mount, name)
        except InputError as error:
            self._faults[topic] = str(error)
            self._node.get_logger().error(f"Not used: {topic}: {error}.", throttle_duration_sec=5)
            return
        self._faults.pop(topic, None)
        self._on_news()

    def _on_footprint(self, message: PolygonStamped) -> None:
        observer = self._observer
        try:
            footprint = self._footprint.read(message, self._robot_in(frame_of(message)))
        except InputError as error:
            observer.on_footprint(observer.footprint, (causes.INVALID_FOOTPRINT, str(error)))
            return
        if footprint is not None:
            observer.on_footprint(footprint)

    def _robot_in(self, frame: str) -> Pose | None:
        settings, poses = self._observer.settings, self._observer.poses
        if frame in (settings.base_frame, ""):
            return Pose(0.0, 0.0, 0.0)
        if self._frames:
            found = self._frames.newest(frame, settings.base_frame)
            return flattened(found[0]).pose if found else None
        return poses[-1][1] if poses and frame == settings.map_frame else None
