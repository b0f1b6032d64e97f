"""Counts a moving robot's near misses, and holds them against the forecast."""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy import special

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.perception import fields
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.paths import CREEP, Motion
from axpomcp_ros.site.line import Pose

ENCOUNTER = 3.0  # seconds for which somebody must have been out of the field before they count again
ABOVE_SLOWEST = 1.2  # times the slowest speed, since a measured speed wavers
SIGNIFICANCE = 0.0002  # the chance of so many, were they as frequent as is allowed
REMEMBERED = 20  # near misses that are judged


class Moving(NamedTuple):
    body: Body
    braking: Braking
    pose: Pose
    velocity: Motion

    def would_reach(self, points: np.ndarray) -> bool:
        """Whether any of them is inside the stopping field."""
        return fields.holds_any(points, self.body, *self._field)

    def edge_of_field(self) -> np.ndarray:
        """[point, (x, y)] round it."""
        return fields.edge(self.body, *self._field)

    @property
    def _field(self) -> tuple[tuple[float, float, float], float, float, float]:
        (x, y, yaw), speed, slip = self.pose, self.velocity.speed, self.velocity.direction
        curvature = self.velocity.turn / max(speed, CREEP)
        return (float(x), float(y), yaw + slip), self.braking.distance(speed), slip, curvature


class NearMisses:
    """`count` is of all time. `metres` are those driven above the slowest speed, where the bound applies."""

    def __init__(self, slowest: float) -> None:
        self._least = ABOVE_SLOWEST * slowest
        self.count, self.metres, self._allowed = 0, 0.0, 0.0
        self._inside_at: dict[int, float] = {}  # by person
        self._places = deque([(0.0, 0.0)], REMEMBERED + 1)  # the metres and the number allowed, up to each

    def allow(self, speed: float, elapsed: float, rate: float) -> None:
        """Adds a stretch of driving, in which `rate` near misses in a metre are no cause for alarm."""
        if speed > self._least:
            self.metres += speed * elapsed
            self._allowed += speed * elapsed * rate

    def add(self, points: np.ndarray, robot: Moving, time: float, who: int = 0) -> bool:
        """Whether one begins. `points` are the returns of one person, or of all who are not told apart."""
        if robot.velocity.speed <= self._least or not robot.would_reach(points):
            return False
        self._inside_at = {each: then for each, then in self._inside_at.items() if abs(time - then) <= ENCOUNTER}
        begins, self._inside_at[who] = who not in self._inside_at, time
        if begins:
            self.count += 1
            self._places.append((self.metres, self._allowed))
        return begins

    def begun_unseen(self, time: float) -> None:
        """What is inside the field now came in while nobody counted."""
        self._inside_at[0] = time

    @property
    def alarm(self) -> str | None:
        """A sentence, if those since any of the newest are significantly more than were allowed."""
        for count, (metres, allowed) in enumerate(reversed(self._places)):
            if count and special.pdtrc(count - 1, self._allowed - allowed) < SIGNIFICANCE:
                return (
                    f"{count} near misses in the last {self.metres - metres:,.0f} m above the slowest speed, where the "
                    f"model allows for {self._allowed - allowed:.2g}: check the braking, the laser and the model"
                )
        return None
