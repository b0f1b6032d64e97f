"""Puts a sensor's message on the robot, live or recorded."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from axpomcp_ros.perception.beams import Beams, read_beams
from axpomcp_ros.perception.clouds import Cloud, read_cloud
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.geometry import Mount, flattened

Lookup = Callable[[str], np.ndarray | None]  # from a frame to its 4 by 4 transform into the robot's, if TF has one


def frame_of(message: Any) -> str:
    return message.header.frame_id.lstrip("/")


class Mounting:
    """A sensor's place is never guessed. With `lone_laser`, the settings' own mount serves while only one needs it."""

    def __init__(self, settings: Sensing, lookup: Lookup, *, lone_laser: bool) -> None:
        self._settings, self._lookup, self._lone_laser = settings, lookup, lone_laser
        self._stated = {frame.lstrip("/"): _transform(*place) for frame, place in settings.mounts.items()}
        self._borrower: str | None = None  # of the settings' mount

    def read(self, message: Any, topic: str) -> tuple[Beams | Cloud, Mount | None, str] | None:
        """A LaserScan or a PointCloud2, with a laser's mount and the sensor's name. None if its place is not known."""
        frame = frame_of(message)
        name, own = f"{topic} ({frame[:80]})", frame == self._settings.base_frame
        transform = np.eye(4) if own else self._stated[frame] if frame in self._stated else self._lookup(frame)
        if not hasattr(message, "ranges"):
            return None if transform is None else (read_cloud(message, transform), None, name)
        if transform is not None and not own:
            return read_beams(message), flattened(transform), name
        if not own:
            self._borrower = self._borrower or name
            self._lone_laser &= self._borrower == name
        return (read_beams(message), self._settings.mount, name) if own or self._lone_laser else None


def _transform(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> np.ndarray:
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = Rotation.from_euler("xyz", (roll, pitch, yaw)).as_matrix(), (x, y, z)
    return transform
