"""The robot's recent poses, as its localiser gave them."""

import math
from collections import deque

from axpomcp_ros.perception.paths import AT_REST, Motion
from axpomcp_ros.site.geometry import between
from axpomcp_ros.site.line import Pose

POSE_GAP = 0.5  # the longest that a scan's pose is interpolated across


class Poses(deque[tuple[float, Pose]]):
    """Each with its stamp, and the newest last."""

    def __init__(self) -> None:
        super().__init__(maxlen=256)

    @property
    def newest_stamp(self) -> float:
        return self[-1][0] if self else -math.inf

    def at(self, stamp: float) -> Pose | None:
        later = None
        for time, pose in reversed(self):
            if time <= stamp:
                if later and later[0] - time <= POSE_GAP and math.isfinite(sum(pose) + sum(later[1])):
                    return between(pose, later[1], (stamp - time) / (later[0] - time))
                return pose if stamp - time < 0.05 else None
            later = time, pose
        return None

    def velocity(self, until: float, seconds: float) -> Motion:
        """Over those seconds; or over the last ones, if the poses do not yet go so far."""
        until, seconds = min(until, self.newest_stamp), max(seconds, 0.1)
        before, after = self.at(until - seconds), self.at(until)
        if not (before and after and math.isfinite(sum(before) + sum(after))):
            return AT_REST
        turn = math.remainder(after.yaw - before.yaw, math.tau)
        x, y, _ = Pose(0, 0, -before.yaw - turn / 2).then(Pose(after.x - before.x, after.y - before.y, 0))
        return Motion(x / seconds, y / seconds, turn / seconds)
