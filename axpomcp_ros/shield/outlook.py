"""The shield's own judgement of the way ahead, from the observer's evidence alone."""

import math
from typing import NamedTuple

from axpomcp_ros.models import Belief
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import OBSTACLE, SIGHTS, UNSEEN, Progress
from axpomcp_ros.shield.decision import Objection, Shield
from axpomcp_ros.shield.timing import Limits

SEGMENT_END = Objection("segment_end", "the segment ends within braking distance, and what follows is riskier")
JOINED_LATE = Objection(
    "joined_late", "the run began inside this segment, or one linked to it, and has missed evidence"
)
SHORT_SIGHT = Objection("short_sight", "the observer has not reported as far ahead as the robot needs to brake")
BLOCKED = {
    OBSTACLE: Objection("obstacle", "something is inside the stopping field, or about to be"),
    UNSEEN: Objection("unseen", "part of the stopping field is out of the laser's view"),
}


class Barrier(NamedTuple):
    metres: float  # from where the robot was at the progress
    level: int  # the highest that is permitted there
    objection: Objection
    commits: float = math.inf  # the level from which on the robot is committed to it, however far it is


class Outlook:
    def __init__(self, model: SpeedModel, limits: Limits, braking: Braking) -> None:
        self.model, self.limits, self._reaction_time = model, limits, braking.reaction_time
        # The metres in which each level can be brought down to the slowest.
        self._margins = [braking.distance(mps, model.mps[0]) for mps in model.mps]
        # No step further on can matter before this progress has expired.
        self._horizon = self._margins[-1] + limits.position_error + model.mps[-1] * 2 * limits.progress_timeout
        self._barriers: list[Barrier] = []

    def survey(self, shield: Shield, belief: Belief, progress: Progress, first_step: int) -> None:
        """Finds the steps ahead that do not permit top speed."""
        model, trip, top = self.model, progress.trip, len(self.model.mps) - 1
        self._barriers = []
        for step, (start, sight) in enumerate(zip(trip.starts, trip.sights, strict=True)):
            # A route's risks take no account of sights, so anything in the top speed's field means the slowest.
            if sight == UNSEEN or (sight == OBSTACLE and not model.has_sights):
                self._barriers.append(Barrier(start, 0, BLOCKED[sight], 1 if step < top else math.inf))
        for step, (metres, features, next_segment) in enumerate(model.ahead(belief, progress, first_step)):
            if metres > self._horizon and not model.has_sights:
                break
            level, objection = (0, JOINED_LATE) if features is None else shield.decide(features, top)
            if objection and model.has_sights:
                reason = f"the sight is {SIGHTS[trip.sights[step]]}, and {objection.reason}"
                self._barriers.append(Barrier(metres, level, objection._replace(reason=reason), step + 1))
            elif objection:
                # A trip begins at the robot, but a route is on the map, where the robot may be further on.
                metres -= self.limits.position_error
                self._barriers.append(Barrier(metres, level, SEGMENT_END if next_segment else objection))
        if trip.ends:
            self._barriers.append(Barrier(trip.ends[-1], 0, SHORT_SIGHT))

    def limit(self, level: int, driven: float, lag: float) -> tuple[int, Objection | None]:
        """The highest level up to `level` that every step within its braking distance permits.

        It has been let `driven` metres on since the progress, when it had `lag` metres of its commands yet to drive.
        """
        objection = None
        for barrier in self._barriers:
            while level > barrier.level and self._reaches(level, barrier, driven, lag):
                level, objection = level - 1, barrier.objection
        return level, objection

    def _reaches(self, level: int, barrier: Barrier, driven: float, lag: float) -> bool:
        extra = max(lag - self.model.mps[level] * self._reaction_time, 0)  # the margin has the lag at its own speed
        return level >= barrier.commits or driven + extra + self._margins[level] >= barrier.metres
