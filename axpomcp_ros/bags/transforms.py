"""TF, as far as a recording needs it."""

from typing import Any

import numpy as np

from axpomcp_ros.calibration.events import Located
from axpomcp_ros.site.geometry import flattened, matrix, seconds
from axpomcp_ros.site.line import Pose


class Transforms:
    """The newest transform of each frame to its parent."""

    def __init__(self, map_frame: str, base_frame: str) -> None:
        self.map_frame, self.base_frame = map_frame, base_frame
        self._parents: dict[str, tuple[str, np.ndarray]] = {}

    @property
    def frames(self) -> list[str]:
        return sorted({*self._parents, *(parent for parent, _ in self._parents.values())})

    def add(self, message: Any) -> None:
        for each in message.transforms:
            transform = matrix(each.transform.translation, each.transform.rotation)
            self._parents[each.child_frame_id.lstrip("/")] = each.header.frame_id.lstrip("/"), transform

    def on_robot(self, sensor: str) -> np.ndarray | None:
        """4 by 4. None if its frame and the robot's are not joined; or only by the map, as those of two robots are."""
        above_sensor, above_base = self._chain(sensor), self._chain(self.base_frame)
        shared = next((frame for frame in above_sensor if frame in above_base), None)
        return None if shared in (None, self.map_frame) else np.linalg.inv(above_base[shared]) @ above_sensor[shared]

    def robot_in(self, frame: str) -> Pose | None:
        chain = self._chain(self.base_frame)
        return flattened(chain[frame]).pose if frame in chain else None

    def robot(self, message: Any) -> Located | None:
        """Its pose, if this message moved it. AMCL's own transform is dated ahead, so odometry's stamp is used."""
        chain = self._chain(self.base_frame)
        if self.map_frame not in chain:
            return None
        names = list(chain)[: list(chain).index(self.map_frame)]
        moving = names[:-1] or names
        stamps = [
            seconds(each.header.stamp) for each in message.transforms if each.child_frame_id.lstrip("/") in moving
        ]
        return Located(flattened(chain[self.map_frame]).pose, stamps[0]) if stamps else None

    def _chain(self, frame: str) -> dict[str, np.ndarray]:
        """The frame's transform to itself and to each frame above it."""
        found = {frame: np.eye(4)}
        while frame in self._parents and self._parents[frame][0] not in found:
            parent, transform = self._parents[frame]
            found[parent], frame = transform @ found[frame], parent
        return found
