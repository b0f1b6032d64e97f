"""Counts a moving robot's near misses, and holds them against the bound."""

import math
from collections import deque

import numpy as np
from scipy import special

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.perception import fields
from axpomcp_ros.site.line import Pose

ENCOUNTER = 3.0  # seconds for which the field must have been empty before the next near miss counts
ABOVE_SLOWEST = 1.25  # times the slowest speed, since a measured speed wavers
SIGNIFICANCE = 0.001  # the chance of so many, were the risk at the bound all the way
REMEMBERED = 20  # the near misses that the bound allows in the stretch that is judged


class NearMisses:
    """`count` is of all time. `metres` are those driven above the slowest speed, where the bound applies."""

    def __init__(self, slowest: float, clearance: float) -> None:
        self._least, self._clearance = ABOVE_SLOWEST * slowest, clearance
        self.count, self.metres = 0, 0.0
        self._inside_at = -math.inf
        self._places: deque[float] = deque(maxlen=1000)  # the metres at each of the newest

    def add(self, points: np.ndarray, robot: Pose, speed: float, braking: Braking, time: float, elapsed: float) -> bool:
        """Whether one begins. `points` are the unmapped returns, and the robot's yaw is the way that it travels."""
        if speed <= self._least:
            return False
        self.metres += speed * elapsed
        if not self.holds(points, robot, speed, braking):
            return False
        begins, self._inside_at = abs(time - self._inside_at) > ENCOUNTER, time
        if begins:
            self.count += 1
            self._places.append(self.metres)
        return begins

    def holds(self, points: np.ndarray, robot: Pose, speed: float, braking: Braking) -> bool:
        """Whether anything is inside the stopping field."""
        return fields.holds_any(points, *robot, braking.distance(speed), self._clearance)

    def begun_unseen(self, time: float) -> None:
        """What is inside the field now came in while nobody counted."""
        self._inside_at = time

    def excess(self, bound: float) -> str | None:
        """A sentence, if the newest are significantly more than `bound` in a metre."""
        metres = min(self.metres, REMEMBERED / max(bound, 1e-9))
        count = sum(place >= self.metres - metres for place in self._places)
        if not count or special.pdtrc(count - 1, bound * metres) >= SIGNIFICANCE:
            return None
        return (
            f"{count} near misses in the last {metres:,.0f} m above the slowest speed, where max_risk allows "
            f"{bound * metres:.2g}: the model no longer fits, so record and calibrate again"
        )
