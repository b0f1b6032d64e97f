"""The shield's own judgement of the way ahead on a route, from the observer's evidence alone."""

from typing import NamedTuple

from axpomcp_ros.models import Belief
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.trip import OBSTACLE, UNSEEN, Progress
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.shield import causes
from axpomcp_ros.shield.decision import IN_THE_FIELD, Objection, Shield
from axpomcp_ros.shield.odometer import Odometer
from axpomcp_ros.shield.timing import Limits

SEGMENT_END = Objection(causes.SEGMENT_END, "the segment ends within braking distance, and what follows is riskier")
JOINED_LATE = Objection(
    causes.JOINED_LATE, "the run began inside this segment, or one linked to it, and has missed evidence"
)
SHORT_SIGHT = Objection(causes.SHORT_SIGHT, "the observer has not reported as far ahead as the robot needs to brake")
BLOCKED = {
    OBSTACLE: IN_THE_FIELD,
    UNSEEN: Objection(causes.UNSEEN, "part of the stopping field is out of the laser's view"),
}


class Barrier(NamedTuple):
    metres: float  # from where the robot was at the progress
    level: int  # the highest that is permitted there
    objection: Objection
    at_once: bool = False  # whether it holds now, however far it is


class Outlook:
    somebody_is_about = True  # for all that a route's progress says

    def __init__(self, model: Velocity, limits: Limits, braking: Braking, odometer: Odometer) -> None:
        self.model, self.limits, self._braking, self._odometer = model, limits, braking, odometer
        # No step further on can matter before this progress has expired.
        margin = braking.distance(model.mps[-1], model.mps[0]) + limits.position_error
        self._horizon = margin + model.mps[-1] * 2 * limits.progress_timeout
        self._barriers: list[Barrier] = []
        self.levels: list[int] = []  # the highest that each step ahead permits

    def compare(self, progress: Progress) -> None:
        """Takes a new report. On a route, that matters only to `survey`."""

    def surprise(self) -> None:
        """Until the next report, no slow-down counts as foreseen. On a route, only places on the map ever do."""

    def survey(self, shield: Shield, belief: Belief, progress: Progress, first_step: int) -> None:
        """Finds the steps ahead that do not permit top speed."""
        model, trip, top = self.model, progress.trip, len(self.model.mps) - 1
        self._barriers, self.levels = [], []
        for step, (start, sight) in enumerate(zip(trip.starts, trip.sights, strict=True)):
            # A route's risks take no account of sights, so anything in the top speed's field means the slowest.
            if sight in BLOCKED:
                self._barriers.append(Barrier(start, 0, BLOCKED[sight], at_once=step < top))
        for metres, features, next_segment in model.ahead(belief, progress, first_step):
            if metres > self._horizon:
                break
            level, objection = (0, JOINED_LATE) if features is None else shield.decide(features, top)
            self.levels.append(level)
            if objection:
                # A trip begins at the robot, but a route is on the map, where the robot may be further on.
                metres -= self.limits.position_error
                self._barriers.append(Barrier(metres, level, SEGMENT_END if next_segment else objection))
        if trip.ends:
            self._barriers.append(Barrier(trip.ends[-1], 0, SHORT_SIGHT))

    def limit(self, level: int) -> tuple[int, Objection | None]:
        """The highest level up to `level` that every step within its braking distance permits."""
        objection = None
        for barrier in self._barriers:
            while level > barrier.level and self._reaches(level, barrier):
                level, objection = level - 1, barrier.objection
        return level, objection

    def in_time(self) -> float:
        """The highest speed, in m/s, from which braking at the planned rate is still soon enough."""
        speed = self.model.mps[-1]
        for barrier in self._barriers:
            reachable = 0.0 if barrier.at_once else self._fastest_before(barrier)
            speed = min(speed, max(self.model.mps[barrier.level], reachable))
        return speed

    def _fastest_before(self, barrier: Barrier) -> float:
        metres, slowest = barrier.metres - self._odometer.since_report, self.model.mps[0]
        after_lag = self._braking._replace(reaction_time=0).fastest(metres - self._odometer.lag, slowest)
        return min(self._braking.fastest(metres, slowest), after_lag)

    def _reaches(self, level: int, barrier: Barrier) -> bool:
        return barrier.at_once or self.model.mps[level] >= self._fastest_before(barrier)
