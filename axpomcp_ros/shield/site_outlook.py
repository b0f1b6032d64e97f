"""The shield's own judgement on a site, from the observer's measures alone."""

import numpy as np

from axpomcp_ros.models import Belief
from axpomcp_ros.models.braking import TICK
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import BRAKING, WALK
from axpomcp_ros.models.trip import UNSEEN, Progress
from axpomcp_ros.shield.decision import Objection, Shield
from axpomcp_ros.shield.odometer import Odometer
from axpomcp_ros.shield.outlook import BLOCKED, SHORT_SIGHT

SUDDEN = 0.5  # metres of room or berth that are all lost from one report to the next
CLOSING = np.array([1.0, 1.0, 2.0])  # how fast the room and the two berths shrink, against the robot's speed


class SiteOutlook:
    """It has the methods of a route's `Outlook`."""

    def __init__(self, model: Site, odometer: Odometer) -> None:
        self.model, self._odometer = model, odometer
        self._margins: list[list[float]] = []  # [level above the slowest, the room and the two berths]
        self._reported_at = 0.0  # the metres that the robot had gone since its scan, when the newest report came
        self._unseen, self._unsurprised = False, 0
        self._objection: Objection | None = None
        self.somebody_is_about = True  # so near that they and the robot could meet before it is slow
        self._about = (model.mps[-1] + WALK) * model.seconds_to_slow(-1)
        self.levels: list[int] = []  # only the highest that is permitted

    def compare(self, progress: Progress) -> None:
        model, before, features = self.model, self._margins, np.array(progress.features)
        self._margins = [model.measures(features, level)[BRAKING].tolist() for level in range(1, len(model.mps))]
        self._unseen, self._reported_at = UNSEEN in progress.trip.sights, self._odometer.since_report
        self.somebody_is_about = model.person_distance_in(progress.features) < self._about
        surprises = (
            below
            for below, pair in enumerate(zip(before, self._margins, strict=False))
            if any(old > SUDDEN and not new for old, new in zip(*pair, strict=True))
        )
        self._unsurprised = 0 if self._unseen else next(surprises, len(before))

    def surprise(self) -> None:
        self._unsurprised = 0

    def survey(self, shield: Shield, belief: Belief, progress: Progress, first_step: int) -> None:
        top = len(self.model.mps) - 1
        level, self._objection = (
            (0, BLOCKED[UNSEEN]) if self._unseen else shield.decide(np.array(progress.features), top)
        )
        self.levels = [level]

    def limit(self, level: int) -> tuple[int, Objection | None]:
        objection = None
        if level > self.levels[0]:
            level, objection = self.levels[0], self._objection
        while level and self._has_used_up(level):
            level, objection = level - 1, SHORT_SIGHT
        return level, objection

    def in_time(self) -> float:
        return self.model.mps[self._unsurprised]

    def _has_used_up(self, level: int) -> bool:
        """A report allows for a tick of driving. What the robot drives beyond that comes out of its margins."""
        beyond = self._odometer.since_report - self._reported_at - self.model.mps[level] * TICK
        return beyond > 0 and bool((beyond * CLOSING >= self._margins[level - 1]).any())
