"""Whether the base keeps to its cap. All that the shield promises rests on that."""

import math
from collections import deque

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.perception.view import View
from axpomcp_ros.shield import causes

OUTRUNS = (
    causes.BASE_TOO_FAST,
    "the base goes faster than its cap: check its wheel size, its gain and what else drives it",
)
BRAKES_BADLY = causes.WEAK_BRAKES, "the base slows down far later than deceleration and reaction_time say"

SPELL = 0.2  # seconds, at least, over which a speed is measured
SPELLS = 4  # in a row that must be too fast, since a pose may jump
SLACK, LEAST_SLACK = 0.2, 0.08  # as a share of top speed, and in m/s: what the poses' errors can account for
HOLD = 10.0  # seconds for which the fault lasts; four times longer whenever it returns
FORGIVEN = 10  # times that long with no fault, after which the count begins again


def moved(begun: View, view: View, rim: float = 0.0) -> float:
    """Metres; or those of a point that is `rim` from the centre, by turning alone, if that is more.

    The walls take a jump out of the localiser's pose, but may put in one of their own.
    """
    return min(
        max(math.dist(one[:2], other[:2]), rim * abs(math.remainder(one.yaw - other.yaw, math.tau)))
        for one, other in [(begun.robot, view.robot), (begun.reported, view.reported)]
    )


class Obedience:
    """A bad base keeps to the slowest speed much as a good one does, so only time can end the fault."""

    def __init__(self, top_speed: float) -> None:
        self._top, self._slack = top_speed, max(SLACK * top_speed, LEAST_SLACK)
        self.cap: float | None = None  # m/s; None while the shield does not hold the robot
        self._caps: deque[tuple[float, float]] = deque()  # since a reaction time ago, with their stamps
        self._bound = top_speed  # the most that a base which does as stated can be doing
        self._begun: View | None = None  # this spell
        self._stamp, self._allowed, self._too_fast = -math.inf, 0.0, 0  # metres in this spell, and spells in a row
        self._first_speed = 0.0  # in the first of those
        self._fault, self._since, self._hold = OUTRUNS, -math.inf, 0.0

    @property
    def fault(self) -> tuple[str, str] | None:
        return self._fault if 0 <= self._stamp - self._since < self._hold else None

    def check(self, view: View, braking: Braking) -> None:
        elapsed, self._stamp = view.stamp - self._stamp, view.stamp
        if self.cap is None or self._begun is None or not 0 < elapsed < 1:
            self._caps.clear()
            self._begun, self._bound, self._allowed, self._too_fast = view, self._top, 0.0, 0
            return
        self._caps.append((view.stamp, self.cap))
        while self._caps[0][0] < view.stamp - braking.reaction_time - elapsed:
            self._caps.popleft()
        recent = max(cap for _, cap in self._caps)
        self._bound = max(recent, self._bound - braking.deceleration * elapsed)
        self._allowed += (self._bound + self._slack) * elapsed
        if view.stamp - self._begun.stamp >= SPELL - 1e-3:
            self._end_spell(self._begun, view)

    def _end_spell(self, begun: View, view: View) -> None:
        metres = moved(begun, view)
        speed = metres / (view.stamp - begun.stamp)
        self._too_fast = self._too_fast + 1 if metres > self._allowed else 0
        self._begun, self._allowed = view, 0.0
        if self._too_fast == 1:
            self._first_speed = speed
        if self._too_fast < SPELLS:
            return
        if not self.fault:
            returns = 0 <= view.stamp - self._since < FORGIVEN * self._hold
            self._hold = 4 * self._hold if returns else HOLD
            self._fault = BRAKES_BADLY if speed < self._first_speed - self._slack / 4 else OUTRUNS
        self._since = view.stamp
