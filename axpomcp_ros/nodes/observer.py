"""The observer node: from a laser and a pose to progress, and one observation for each subsegment."""

from typing import Any, Literal

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.loading import load_velocity
from axpomcp_ros.msg import Observation, Progress, Verdict
from axpomcp_ros.nodes.adapter import Adapter, run
from axpomcp_ros.nodes.messages import LATCHED, RECENT, to_observation, to_stamp
from axpomcp_ros.perception.corridor import read_beams
from axpomcp_ros.perception.observer import OFF_ROUTE, Observer
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.geometry import pose_of, seconds
from axpomcp_ros.site.occupancy import from_grid

POSES = {"odometry": Odometry, "pose": PoseStamped, "pose_with_covariance": PoseWithCovarianceStamped}


class Parameters(Sensing):
    model: str
    pose_source: Literal["tf", "odometry", "pose", "pose_with_covariance"] = "tf"


class ObserverNode(Adapter):
    def __init__(self) -> None:
        super().__init__("observer")
        self.settings = settings = self.read(Parameters)
        self.observer = Observer(load_velocity(settings.model), settings)
        self.told: Any = None  # the run and step in the last observation message
        self.shown: Any = None  # the last progress
        self.observations = self.create_publisher(Observation, "observation", LATCHED)
        self.progress = self.create_publisher(Progress, "progress", RECENT)
        self.frames = None
        if settings.pose_source == "tf":
            try:
                from axpomcp_ros.nodes.frames import Frames
            except ModuleNotFoundError as error:
                raise InputError(f"pose_source is tf, but {error.name} is missing; install it or use a topic") from None
            self.frames = Frames(self, settings)
        else:
            self.create_subscription(POSES[settings.pose_source], "pose", self.on_pose, qos_profile_sensor_data)
        self.create_subscription(OccupancyGrid, "map", self.on_map, LATCHED)
        self.create_subscription(LaserScan, "scan", self.on_scan, qos_profile_sensor_data)
        self.create_subscription(Verdict, "verdict", lambda verdict: self.observer.on_speed(verdict.driven), RECENT)

    def in_map_frame(self, message: Any, what: str) -> bool:
        frame, wanted = message.header.frame_id.lstrip("/"), self.settings.map_frame
        if frame not in (wanted, ""):
            self.get_logger().error(
                f"The {what} is in '{frame}', but map_frame is '{wanted}'.", throttle_duration_sec=5
            )
        return frame in (wanted, "")

    def on_map(self, message: OccupancyGrid) -> None:
        try:
            if self.in_map_frame(message, "map"):
                self.observer.corridor.use_map(from_grid(message))
        except InputError as error:
            self.get_logger().error(f"Ignored: {error}.")

    def on_pose(self, message: Any) -> None:
        if self.in_map_frame(message, "pose"):
            self.observer.on_pose(pose_of(message), seconds(message.header.stamp))
            self.publish()

    def on_scan(self, message: LaserScan) -> None:
        mount = self.frames.mount(message.header.frame_id) if self.frames else self.settings.mount
        if mount is not None:
            self.observer.on_scan(read_beams(message), seconds(message.header.stamp), mount)
            self.publish()

    def tick(self) -> None:
        if self.frames and (located := self.frames.robot()):
            self.observer.on_pose(*located)
            self.publish()

    def publish(self) -> None:
        run, progress = self.observer.run, self.observer.progress
        if run and self.told != (run.id, run.step):
            self.told = run.id, run.step
            self.observations.publish(to_observation(run, self.get_clock().now().to_msg()))
        if progress and not (self.shown and self.shown.stamp == progress.stamp):
            if not self.shown or (self.shown.step == OFF_ROUTE) != (progress.step == OFF_ROUTE):
                place = "not driving along the route" if progress.step == OFF_ROUTE else f"at step {progress.step}"
                self.get_logger().info(f"The robot is {place}.", throttle_duration_sec=1)
            self.shown = progress
            self.progress.publish(Progress(**progress._asdict() | {"stamp": to_stamp(progress.stamp)}))


def main() -> None:
    run("observer", ObserverNode)
