"""Streams a robot's poses, scans, maps and collisions from a recording."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from axpomcp_ros.bags.bag import Bag
from axpomcp_ros.bags.clocks import Clocks
from axpomcp_ros.bags.finding import Recording
from axpomcp_ros.bags.topics import Choices, Topics
from axpomcp_ros.bags.transforms import Transforms
from axpomcp_ros.calibration.events import Collided, Event, Located, Scanned
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.geometry import Mount, pose_of, seconds
from axpomcp_ros.site.occupancy import from_grid

UNMOUNTED = 300  # scans that may come before TF has the laser's mount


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
        scan, map_, collision = (None,) * 3 if poses_only else (topics.scan(), topics.map(), topics.collision())
        wanted = [*filter(None, (pose, scan, map_, collision)), *topics.static, *topics.moving]
        transforms, clocks = Transforms(settings.map_frame, settings.base_frame), Clocks()
        lasers, total = _Lasers(transforms, settings), sum(bag.counts[topic] for topic in wanted)
        once = [*topics.static, *filter(None, [map_])]
        for count, (topic, recorded, message) in enumerate(bag.messages(wanted, once=once)):
            if count % 256 == 0:
                on_progress(count / total)
            event: Event | None = None
            if topic == pose:
                event = Located(pose_of(message), seconds(message.header.stamp))
            elif topic == scan:
                event = lasers.scanned(message, choices.scan_offset or 0.0)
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
        lasers.finish()
        clocks.finish()


class _Lasers:
    """A scan is of no use without its laser's mount, which is never guessed."""

    def __init__(self, transforms: Transforms, settings: Sensing) -> None:
        self._transforms, self._settings = transforms, settings
        self._stated = any(key.startswith("laser_") for key in settings.model_fields_set)
        self._unmounted, self._frame = 0, ""  # scans in a row, and their frame

    def scanned(self, message: Any, offset: float) -> Scanned | None:
        frame = message.header.frame_id.lstrip("/")
        mount = self._mount(frame)
        self._unmounted, self._frame = 0 if mount else self._unmounted + 1, frame
        if self._unmounted > UNMOUNTED:
            self.finish()
        return mount and Scanned(read_beams(message), seconds(message.header.stamp) + offset, mount)

    def _mount(self, frame: str) -> Mount | None:
        if frame == self._settings.base_frame:
            return self._settings.mount
        return self._transforms.mount(frame) or (self._settings.mount if self._stated else None)

    def finish(self) -> None:
        if self._unmounted:
            frames = self._transforms.frames
            raise InputError(
                f"does not say where the laser's frame {self._frame[:80]!r} is on '{self._settings.base_frame}': "
                f"{f'its TF has only {listing(frames)}' if frames else 'it has no TF'}. Record /tf_static too, or "
                "state the mount, as in --set laser_x=0.2 --set laser_y=0 --set laser_yaw=1.57"
            )


def driven_line(recording: Recording, choices: Choices, settings: Sensing) -> np.ndarray:
    """[point, (x, y)]: where the robot went."""
    points: list[tuple[float, float]] = []
    for event in read_bag(recording, choices, settings, poses_only=True):
        if isinstance(event, Located) and math.isfinite(sum(event.pose)):
            point = event.pose[:2]
            if not points or math.dist(point, points[-1]) > 0.05:
                points.append(point)
    return np.reshape(points, (-1, 2))
