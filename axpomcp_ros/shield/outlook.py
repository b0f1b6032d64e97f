"""The shield's own judgement of the way ahead, from the observer's evidence alone."""

from typing import NamedTuple

from axpomcp_ros.models import Belief
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import FREE, OBSTACLE, SIGHTS, UNSEEN, Progress
from axpomcp_ros.shield import causes
from axpomcp_ros.shield.decision import Objection, Shield
from axpomcp_ros.shield.odometer import Odometer
from axpomcp_ros.shield.timing import Limits

SEGMENT_END = Objection(causes.SEGMENT_END, "the segment ends within braking distance, and what follows is riskier")
JOINED_LATE = Objection(
    causes.JOINED_LATE, "the run began inside this segment, or one linked to it, and has missed evidence"
)
SHORT_SIGHT = Objection(causes.SHORT_SIGHT, "the observer has not reported as far ahead as the robot needs to brake")
BLOCKED = {
    OBSTACLE: Objection(causes.OBSTACLE, "something is inside the stopping field, or about to be"),
    UNSEEN: Objection(causes.UNSEEN, "part of the stopping field is out of the laser's view"),
}


class Barrier(NamedTuple):
    metres: float  # from where the robot was at the progress
    level: int  # the highest that is permitted there
    objection: Objection
    commits: int | None = None  # the level from which on the robot is committed to it, however far it is


class Outlook:
    def __init__(self, model: SpeedModel, limits: Limits, braking: Braking, odometer: Odometer) -> None:
        self.model, self.limits, self._braking, self._odometer = model, limits, braking, odometer
        # No step further on can matter before this progress has expired.
        margin = braking.distance(model.mps[-1], model.mps[0]) + limits.position_error
        self._horizon = margin + model.mps[-1] * 2 * limits.progress_timeout
        self._barriers: list[Barrier] = []
        self._sights: tuple[int, ...] = ()  # of the newest report
        self._unsurprised = 0  # the highest level that is committed to no step whose sight came as a surprise
        self.levels: list[int] = []  # the highest that each step ahead permits

    def compare(self, sights: tuple[int, ...]) -> None:
        """Takes a new report's sights. What comes closer by degrees was in the same step before, or in the next."""
        before, self._sights, top = self._sights, sights, len(self.model.mps) - 1
        surprises = (
            step
            for step, sight in enumerate(sights[:top])
            if sight == UNSEEN or sight > max(before[step : step + 2], default=FREE)
        )
        self._unsurprised = next(surprises, top)

    def surprise(self) -> None:
        """Until the next report, no slow-down counts as foreseen."""
        self._unsurprised = 0

    def survey(self, shield: Shield, belief: Belief, progress: Progress, first_step: int) -> None:
        """Finds the steps ahead that do not permit top speed."""
        model, trip, top = self.model, progress.trip, len(self.model.mps) - 1
        self._barriers, self.levels = [], []
        for step, (start, sight) in enumerate(zip(trip.starts, trip.sights, strict=True)):
            # A route's risks take no account of sights, so anything in the top speed's field means the slowest.
            if sight == UNSEEN or (sight == OBSTACLE and not model.has_sights):
                self._barriers.append(Barrier(start, 0, BLOCKED[sight], 1 if step < top else None))
        for step, (metres, features, next_segment) in enumerate(model.ahead(belief, progress, first_step)):
            if metres > self._horizon and not model.has_sights:
                break
            level, objection = (0, JOINED_LATE) if features is None else shield.decide(features, top)
            self.levels.append(level)
            if objection and model.has_sights:
                reason = f"the sight is {SIGHTS[trip.sights[step]]}, and {objection.reason}"
                self._barriers.append(Barrier(metres, level, objection._replace(reason=reason), step + 1))
            elif objection:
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
        """The highest speed, in m/s, from which braking at the planned rate is still soon enough.

        A place on the map must be reached at its own speed. A sight on a site allows for such braking, unless it
        comes as a surprise.
        """
        model = self.model
        speed = model.mps[self._unsurprised] if model.has_sights else model.mps[-1]
        for barrier in self._barriers:
            if barrier.commits is None:
                speed = min(speed, max(model.mps[barrier.level], self._fastest_before(barrier)))
            elif not model.has_sights:
                speed = min(speed, model.mps[barrier.level])
        return speed

    def _fastest_before(self, barrier: Barrier) -> float:
        metres, slowest = barrier.metres - self._odometer.since_report, self.model.mps[0]
        after_lag = self._braking._replace(reaction_time=0).fastest(metres - self._odometer.lag, slowest)
        return min(self._braking.fastest(metres, slowest), after_lag)

    def _reaches(self, level: int, barrier: Barrier) -> bool:
        committed = barrier.commits is not None and level >= barrier.commits
        return committed or self.model.mps[level] >= self._fastest_before(barrier)
