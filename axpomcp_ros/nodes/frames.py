"""The robot's pose and its sensors' mounts, from TF."""

from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.time import Time
from tf2_ros import Buffer, TransformException, TransformListener

from axpomcp_ros.calibration.events import Located
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.geometry import flattened, matrix, seconds


class _Notifying(Buffer):
    def __init__(self, on_transform: Callable[[], None]) -> None:
        super().__init__()
        self.on_transform = on_transform

    def set_transform(self, *arguments: Any) -> None:
        super().set_transform(*arguments)
        self.on_transform()


class Frames:
    """`on_transform` is called after each one that comes."""

    def __init__(self, node: Any, settings: Sensing, on_transform: Callable[[], None] = lambda: None) -> None:
        self.node, self.settings, self.buffer = node, settings, _Notifying(on_transform)
        self.listener = TransformListener(self.buffer, node)
        self.now = 0

    def robot(self) -> Located | None:
        before, self.now = self.now, self.node.get_clock().now().nanoseconds
        if self.now < before:
            self.buffer.clear()  # or, after a bag loops, it would keep answering from the old future
        found = self.newest(self.settings.map_frame, self.settings.base_frame)
        return Located(flattened(found[0]).pose, found[1]) if found else None

    def on_robot(self, frame: str) -> np.ndarray | None:
        found = self.newest(self.settings.base_frame, frame)
        return found[0] if found else None

    def newest(self, parent: str, child: str) -> tuple[np.ndarray, float] | None:
        """The 4 by 4 transform, and its stamp."""
        try:
            found = self.buffer.lookup_transform(parent, child, Time())
        except TransformException as error:
            self.node.get_logger().warning(f"Waiting for TF: {error}", throttle_duration_sec=5)
            return None
        return matrix(found.transform.translation, found.transform.rotation), seconds(found.header.stamp)
