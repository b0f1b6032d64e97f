"""Pairs beliefs and actions into permits, and says which level the freshest evidence supports."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.footprint import is_sound
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import SIGHTS, Progress
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.shield import causes
from axpomcp_ros.shield.decision import Objection, Shield
from axpomcp_ros.shield.timing import Limits, Now

NO_REQUEST = -1
KEPT = 16  # steps remembered, for messages that come before their progress
LONGEST_TRIP = 128  # steps
BEFORE_ALL = Now(-math.inf, -math.inf)  # so any message is newer

NO_PROGRESS = Objection(causes.NO_PROGRESS, "no progress has been received")
STALE_PROGRESS = Objection(causes.STALE_PROGRESS, "progress is too old: the observer or its sensors have stopped")
OFF_ROUTE = Objection(causes.OFF_ROUTE, "the robot is not on its route")
BAD_PROGRESS = Objection(
    causes.INVALID_PROGRESS, "progress names a step, a distance, a sight or a feature that the model does not have"
)
NO_PERMIT = Objection(causes.NO_PERMIT, "the planner has not sent a belief and an action for this step")
EXPIRED = Objection(causes.EXPIRED, "the permit is too old: the planner has stopped or hangs")
FUTURE = Objection(causes.FUTURE_STAMP, "a stamp is from the future: the clocks disagree")
WRONG_MODEL = Objection(causes.WRONG_MODEL, "the planner has another model")
OTHER_OBSERVER = Objection(causes.WRONG_MODEL, "the observer has another model")
BAD_BELIEF = Objection(causes.INVALID_BELIEF, "the belief is not a distribution for this step")
BAD_ACTION = Objection(causes.INVALID_ACTION, "the action is not one of the model's speeds")


class Permission(NamedTuple):
    requested: int
    level: int
    objection: Objection | None


class _Message(NamedTuple):
    born: Now  # its stamp, and when it was first received
    content: tuple  # a Progress, a belief's features, or (speed,)
    fault: Objection | None


class _Pair:
    __slots__ = ("action", "belief", "permission")

    def __init__(self) -> None:
        self.belief: _Message | None = None
        self.action: _Message | None = None
        self.permission: Permission | None = None  # what the two give, while they are fresh


def progress_fault(model: SpeedModel, progress: Progress) -> Objection | None:
    trip = progress.trip
    if progress.model not in ("", model.fingerprint):
        return OTHER_OBSERVER
    if progress.fault:
        return Objection(*progress.fault)
    if progress.step < 0:
        return OFF_ROUTE
    sound = (
        len(trip.sights) == len(trip.ends) <= LONGEST_TRIP
        and all(0 <= start <= end < math.inf for start, end in zip(trip.starts, trip.ends, strict=True))
        and all(0 <= sight < len(SIGHTS) for sight in trip.sights)
        and is_sound(progress.footprint)
    )
    return None if sound and model.accepts(progress) else BAD_PROGRESS


class Permits:
    def __init__(self, shield: Shield, limits: Limits) -> None:
        assert isinstance(shield.model, SpeedModel)
        self.shield, self.model, self.limits = shield, shield.model, limits
        self.forget()

    def forget(self) -> None:
        self.run, self.step = 0, -1
        self.progress: Progress | None = None  # the newest that was sound
        self._entered: Now | None = None  # when the robot came to this step from the one before
        self._progress: _Message | None = None
        self._pairs: dict[tuple[int, int], _Pair] = {}
        self._bridge: _Pair | None = None  # that step's permit

    def replace_shield(self, shield: Shield) -> None:
        self.shield, self._bridge = shield, None
        for pair in self._pairs.values():
            pair.permission = None

    def is_news(self, progress: Progress) -> bool:
        return self._progress is None or progress.stamp > self._progress.born.ros

    def on_progress(self, progress: Progress, now: Now) -> bool:
        """Whether it was sound, and news."""
        old, run, step = self._progress, progress.run, progress.step
        content = progress[:-1]  # the situation has arrays, which cannot be compared
        self._progress = new = self._newer(old, content, progress_fault(self.model, progress), progress.stamp, now)
        if new is old:
            return False
        if new.fault:
            self.run, self.step, self.progress, self._entered = run, -1, None, None
            return False
        if (run, step) != (self.run, self.step):
            follows = (run, step - 1) == (self.run, self.step) and self.step >= 0
            self._entered, self._bridge = now if follows else None, self._pairs.get((run, step - 1))
        self.run, self.step, self.progress = run, step, progress
        return True

    def handing_over(self, now: Now) -> bool:
        """Whether the robot has only just left the step before, whose messages may stand in for this one's."""
        return self._entered is not None and now.since(self._entered) < self.limits.handover

    def on_belief(self, run: int, step: int, model: str, features: Sequence[float], stamp: float, now: Now) -> None:
        if not isinstance(self.model, Velocity):
            return  # on a site, the action alone is the permit
        content, fault = tuple(features), None
        if model != self.model.fingerprint:
            fault = WRONG_MODEL
        elif not (
            0 <= step < self.model.steps
            and len(content) == len(self.model.states) + 1
            and min(content) >= 0
            and self.model.fits_step(content, step)
        ):
            fault = BAD_BELIEF
        pair = self._pair(run, step)
        pair.belief, pair.permission = self._newer(pair.belief, content, fault, stamp, now), None

    def on_action(self, run: int, step: int, model: str, speed: int, stamp: float, now: Now) -> None:
        known = 0 <= speed < len(self.model.actions)
        fault = WRONG_MODEL if model != self.model.fingerprint else None if known else BAD_ACTION
        pair = self._pair(run, step)
        pair.action, pair.permission = self._newer(pair.action, (speed,), fault, stamp, now), None

    def permission(self, now: Now) -> Permission:
        progress = self._progress
        if progress is None or progress.fault:
            return Permission(NO_REQUEST, 0, progress.fault if progress else NO_PROGRESS)
        if now.since(progress.born) > self.limits.progress_timeout:
            return Permission(NO_REQUEST, 0, STALE_PROGRESS)
        pair = self._pairs.get((self.run, self.step))
        permission = self._permission(pair, now)
        if permission.objection is NO_PERMIT and self._bridge and self.handing_over(now):
            # Half of the next permit is already evidence against the last one.
            level = self._permission(self._bridge, now).level
            if pair and pair.action:
                level = min(level, pair.action.content[0])
            if pair and pair.belief:
                level = self.shield.decide(np.array(pair.belief.content), level)[0]
            return Permission(NO_REQUEST, level, Objection(causes.HANDOVER, "waiting for this step's permit"))
        return permission

    def _permission(self, pair: _Pair | None, now: Now) -> Permission:
        belief, action = (pair.belief, pair.action) if pair else (None, None)
        if fault := (belief and belief.fault) or (action and action.fault):
            return Permission(NO_REQUEST, 0, fault)
        if not (pair and action and (belief or self.model.has_sights)):
            return Permission(NO_REQUEST, 0, NO_PERMIT)
        if max(now.since((belief or action).born), now.since(action.born)) > self.limits.permit_timeout:
            return Permission(NO_REQUEST, 0, EXPIRED)
        if pair.permission is None:
            (asked,) = action.content
            level, objection = self.shield.decide(np.array(belief.content), asked) if belief else (asked, None)
            pair.permission = Permission(asked, level, objection)
        return pair.permission

    def _pair(self, run: int, step: int) -> _Pair:
        if (run, step) not in self._pairs:
            if len(self._pairs) >= KEPT:
                del self._pairs[next(key for key in self._pairs if key != (self.run, self.step))]
            self._pairs[run, step] = _Pair()
        return self._pairs[run, step]

    def _newer(self, old: _Message | None, content: tuple, fault: Objection | None, stamp: float, now: Now) -> _Message:
        """The message to hold. A late one changes nothing, and a duplicate renews nothing."""
        if not stamp <= now.ros + self.limits.clock_skew:
            # Its stamp is not kept, or it would make every sound message look late.
            return _Message(old.born if old else BEFORE_ALL, content, FUTURE)
        if old is None or stamp > old.born.ros:
            return _Message(Now(stamp, now.steady), content, fault)
        if stamp < old.born.ros or old.fault or (content == old.content and not fault):
            return old
        conflict = Objection(causes.CONFLICT, "two messages with one stamp disagree: is a node running twice?")
        return _Message(old.born, content, fault or conflict)
