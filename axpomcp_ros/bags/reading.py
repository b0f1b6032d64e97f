"""Streams a robot's poses, scans, footprints, maps and collisions from a recording."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from axpomcp_ros.bags.bag import Bag
from axpomcp_ros.bags.clocks import Clocks
from axpomcp_ros.bags.finding import Recording
from axpomcp_ros.bags.topics import Choices, Topics
from axpomcp_ros.bags.transforms import Transforms
from axpomcp_ros.calibration.events import Collided, Event, Located, Outlined, Scanned
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing
from axpomcp_ros.perception.mounting import Mounting, frame_of
from axpomcp_ros.perception.published_footprint import PublishedFootprint
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.geometry import pose_of, seconds
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import from_grid

UNMOUNTED = 300  # scans that may come before TF has their sensor's mount


def read_bag(
    recording: Recording,
    choices: Choices,
    settings: Sensing,
    *,
    poses_only: bool = False,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Iterator[Event]:
    """In recorded order."""
    with Bag(recording) as bag:
        topics = Topics(bag, choices, settings)
        pose = topics.pose()
        scans = [] if poses_only else topics.sensors()
        outline, map_, collision = (None,) * 3 if poses_only else (topics.footprint(), topics.map(), topics.collision())
        wanted = [*scans, *filter(None, (pose, outline, map_, collision)), *topics.static, *topics.moving]
        transforms, clocks = Transforms(settings.map_frame, settings.base_frame), Clocks()
        sensors, total = _Sensors(transforms, settings), sum(bag.counts[topic] for topic in wanted)
        outlines, newest = _Outlines(transforms), None
        once = [*topics.static, *filter(None, [map_])]
        for count, (topic, recorded, message) in enumerate(bag.messages(wanted, once=once)):
            if count % 256 == 0:
                on_progress(count / total)
            event: Event | None = None
            if topic == pose:
                event = Located(pose_of(message), seconds(message.header.stamp))
                newest = event.pose
            elif topic in scans:
                event = sensors.scanned(message, topic, choices.scan_offset or 0.0)
            elif topic == outline:
                event = outlines.outlined(message, newest)
            elif topic == map_:
                event = from_grid(message)
            elif topic == collision:
                event = Collided() if getattr(message, "data", True) else None
            else:
                transforms.add(message)
                event = transforms.robot(message) if pose is None and topic in topics.moving else None
            if isinstance(event, Located | Scanned) and choices.scan_offset is None:
                clocks.add("pose" if isinstance(event, Located) else "scan", event.stamp, recorded)
            if event is not None:
                yield event
        sensors.finish()
        outlines.finish()
        clocks.finish()


class _Sensors:
    def __init__(self, transforms: Transforms, settings: Sensing) -> None:
        self._transforms, self._settings = transforms, settings
        stated = any(key.startswith("laser_") for key in settings.model_fields_set)
        self._mounting = Mounting(settings, transforms.on_robot, lone_laser=stated)
        self._unmounted = Counter[str]()  # scans in a row, by their frame

    def scanned(self, message: Any, topic: str, offset: float) -> Scanned | None:
        if placed := self._mounting.read(message, topic):
            self._unmounted.pop(frame_of(message), None)
            return Scanned(placed[0], seconds(message.header.stamp) + offset, *placed[1:])
        self._unmounted[frame_of(message)] += 1
        if self._unmounted.total() > UNMOUNTED:
            self.finish()
        return None

    def finish(self) -> None:
        for frame in self._unmounted:
            frames = self._transforms.frames
            raise InputError(
                f"does not say where the sensor's frame {frame[:80]!r} is on '{self._settings.base_frame}': "
                f"{f'its TF has only {listing(frames)}' if frames else 'it has no TF'}. Record /tf_static too, or "
                "state the mount: in the robot file's mounts, or as in --set laser_x=0.2 --set laser_yaw=1.57"
            )


class _Outlines:
    """The first few may come before the robot's pose does."""

    def __init__(self, transforms: Transforms) -> None:
        self._transforms, self._published = transforms, PublishedFootprint()
        self._unplaced: str | None = None  # the frame of the newest

    def outlined(self, message: Any, pose: Pose | None) -> Outlined | None:
        """`pose` is the robot's in the map frame, if that does not come from TF."""
        frame = frame_of(message)
        robot = pose if pose and frame == self._transforms.map_frame else self._transforms.robot_in(frame)
        self._unplaced = None if robot else frame
        footprint = self._published.read(message, robot) if robot else None
        return None if footprint is None else Outlined(footprint)

    def finish(self) -> None:
        if self._unplaced is not None:
            raise InputError(f"has the footprint in {self._unplaced[:80]!r}, but not the robot's pose; record /tf too")


def driven_line(recording: Recording, choices: Choices, settings: Sensing) -> np.ndarray:
    """[point, (x, y)]: where the robot went."""
    points: list[tuple[float, float]] = []
    for event in read_bag(recording, choices, settings, poses_only=True):
        if isinstance(event, Located) and math.isfinite(sum(event.pose)):
            point = event.pose[:2]
            if not points or math.dist(point, points[-1]) > 0.05:
                points.append(point)
    return np.reshape(points, (-1, 2))
