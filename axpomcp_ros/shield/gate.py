"""The cap on the velocity stream."""

import contextlib
import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import UNKNOWN
from axpomcp_ros.models.trip import SIGHTS, UNSEEN, Progress
from axpomcp_ros.shield.decision import Objection, Shield
from axpomcp_ros.shield.evidence import Evidence
from axpomcp_ros.shield.outlook import BLOCKED, Outlook
from axpomcp_ros.shield.permits import Permits
from axpomcp_ros.shield.timing import Limits, Now

Command = tuple[float, float, float, float, float, float]  # linear x, y, z, then angular x, y, z
ZERO: Command = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
STOPS = 3  # zeros sent before going quiet, in case one is lost

PERMITTED = ("permitted", "the requested speed is permitted")  # what a verdict with no objection says
NO_HISTORY = Objection("no_history", "the observer has not sent a valid history up to this step")
UNCALIBRATED = Objection("uncalibrated", "the model is not calibrated: run calibrate, or set accept_uncalibrated")
STALE_COMMAND = Objection("stale_command", "the velocity command is too old, so the robot is stopped")
TIME_JUMP = Objection("time_jump", "the clock has jumped back, so the robot is stopped")
BAD_COMMAND = Objection("invalid_command", "the velocity command is not finite, so the robot is stopped")


def scaled(command: Command, ratio: float) -> Command:
    """One ratio for all components keeps the curvature, so the robot stays on its path."""
    x, y, z, roll, pitch, yaw = command
    return x * ratio, y * ratio, z * ratio, roll * ratio, pitch * ratio, yaw * ratio


class Verdict(NamedTuple):
    run: int
    step: int
    requested: int
    permitted: int
    driven: int
    objection: Objection | None

    @property
    def cause(self) -> str:
        """One word, for programs."""
        return (self.objection or PERMITTED)[0]

    @property
    def reason(self) -> str:
        """A sentence, for people."""
        return (self.objection or PERMITTED)[1]


class Gate:
    """Feed it every message, and call `tick` often. Send whatever `limit` and `tick` return.

    In `shadow` mode the cap is worked out but not applied.
    """

    def __init__(
        self, shield: Shield, limits: Limits | None = None, *, shadow: bool = False, accept_uncalibrated: bool = False
    ) -> None:
        self.limits = limits = limits or Limits()
        self.permits = Permits(shield, limits)
        self.model = model = self.permits.model
        self.shadow = shadow
        self.cap = model.mps[0]
        self.braking = limits.braking(model.braking)
        self._trusted = model.calibrated or accept_uncalibrated
        self._evidence, self._outlook = Evidence(model), Outlook(model, limits, self.braking)
        self._history_lag: int | None = None  # steps by which the outlook's history is short; None with no outlook
        self._now: Now | None = None
        self._standing = (-1, 0)  # the levels requested and permitted
        self._objection: Objection | None = None
        self._stopped_because: Objection | None = None
        self._command: tuple[Command, Now] | None = None  # the one in force, and its age
        self._speed = 0.0  # of what was sent last
        self._rolling = 0.0  # what the robot may still be doing, since it takes time to brake
        self._stops_left = 0
        self._rewound = False  # whether a jump back in time has yet to stop the robot
        self._odometer = 0.0  # metres let through, and rolled while braking
        self._marks: deque[tuple[float, float]] = deque(maxlen=256)  # ROS time and odometer, every 10 ms or more
        self._at_progress = self._lag = 0.0

    @property
    def verdict(self) -> Verdict:
        objection = self._stopped_because or self._objection
        return Verdict(
            self.permits.run, self.permits.step, *self._standing, self.model.level_of(self._speed), objection
        )

    def replace_shield(self, shield: Shield) -> None:
        self.permits.replace_shield(shield)
        self._survey()

    def on_history(self, run: int, first_step: int, speeds: Sequence[int], observations: Sequence[int]) -> None:
        with contextlib.suppress(InputError):  # it leaves no belief, which the verdict reports
            self._evidence.on_history(run, first_step, speeds, observations)
        self._survey()

    def on_progress(self, progress: Progress, now: Now) -> None:
        self.advance(now)
        if self.permits.on_progress(progress, now):
            self._survey()
            # The robot has gone on since the stamp, and it follows its commands a reaction time late.
            self._at_progress = self._odometer_at(progress.stamp)
            late = self.braking.reaction_time
            self._lag = min(self._at_progress - self._odometer_at(progress.stamp - late), self.model.mps[-1] * late)

    def on_belief(self, run: int, step: int, model: str, features: list[float], stamp: float, now: Now) -> None:
        self.advance(now)
        self.permits.on_belief(run, step, model, features, stamp, now)

    def on_action(self, run: int, step: int, model: str, speed: int, stamp: float, now: Now) -> None:
        self.advance(now)
        self.permits.on_action(run, step, model, speed, stamp, now)

    def limit(self, command: Command, now: Now, stamp: float | None = None) -> Command:
        """What to send for a command that has just come."""
        self._judge(now)
        born = now if stamp is None else Now(stamp, now.steady)
        if self._rewound:
            return self._stop(TIME_JUMP)
        if not math.isfinite(sum(command)):
            return self._stop(BAD_COMMAND)
        if not -self.limits.command_timeout <= now.ros - born.ros <= self.limits.command_timeout:
            return self._stop(STALE_COMMAND)
        self._stopped_because, self._stops_left = None, 0
        self._command = (command, born) if any(command) else None
        return self._capped(command)

    def tick(self, now: Now) -> Command | None:
        """What to send although no command has come: a lower speed, a stop, or nothing."""
        self._judge(now)
        if self._command and now.since(self._command[1]) > self.limits.command_timeout:
            self._stops_left = STOPS
        if self._stops_left:
            self._stops_left -= 1
            return self._stop(TIME_JUMP if self._rewound else self._stopped_because or STALE_COMMAND)
        if self._command and self._speed > self.cap and not self.shadow:
            return self._capped(self._command[0])
        return None

    def advance(self, now: Now) -> None:
        """Moves the odometer and the ramp on to `now`."""
        before, self._now = self._now or now, now
        if now.ros < before.ros:
            self.permits.forget()
            self._marks.clear()
            if self._command:
                self._stops_left, self._rewound = STOPS, True
        self._odometer += max(self._speed, self._rolling) * now.since(before)
        if not self._marks or now.ros - self._marks[-1][0] >= 0.01:
            self._marks.append((now.ros, self._odometer))
        risen = max(self.cap, self._rolling) + self.limits.acceleration * max(now.ros - before.ros, 0)
        self.cap = min(risen, self.model.mps[self._standing[1]])
        self._rolling = max(self._speed, self._rolling - self.braking.deceleration * now.since(before))

    def _odometer_at(self, stamp: float) -> float:
        """Before the oldest mark, it takes the robot to have gone at top speed."""
        oldest, metres = self._marks[0]
        unknown = metres - (oldest - stamp) * self.model.mps[-1]
        return next((metres for time, metres in reversed(self._marks) if time <= stamp), unknown)

    def _survey(self) -> None:
        progress, evidence, self._history_lag = self.permits.progress, self._evidence, None
        if progress is None:
            return
        if belief := evidence.belief_at(progress.run, progress.step):
            self._history_lag = 0
        elif belief := evidence.belief_at(progress.run, progress.step - 1):
            belief, self._history_lag = self.model.update(belief, 0, UNKNOWN), 1
        else:
            return
        first_step = evidence.first_step if evidence.run == progress.run else 0
        self._outlook.survey(self.permits.shield, belief, progress, first_step)

    def _judge(self, now: Now) -> None:
        self.advance(now)
        requested, level, objection = self.permits.standing(now)
        if not self._trusted and (level or not objection):
            level, objection = 0, UNCALIBRATED
        if level and not (self._history_lag == 0 or (self._history_lag and self.permits.handing_over(now))):
            level, objection = 0, NO_HISTORY
        if level:
            level, ahead = self._outlook.limit(level, self._odometer - self._at_progress, self._lag)
            objection = ahead or objection
        if objection is None and level < len(self.model.mps) - 1:
            objection = self._why_no_faster(level)
        self._standing, self._objection = (requested, level), objection
        self.cap = min(max(self.cap, self._rolling), self.model.mps[level])

    def _why_no_faster(self, level: int) -> Objection:
        """Nothing is overridden, so the cause stays the same."""
        progress, names = self.permits.progress, self.model.actions
        ahead = self._outlook.limit(level + 1, self._odometer - self._at_progress, self._lag)[1]
        if ahead is BLOCKED[UNSEEN]:
            return BLOCKED[UNSEEN]  # a fault is named, whoever noticed it first
        if ahead and self._history_lag is not None:
            why = ahead.reason
        elif progress and self.model.has_sights:
            why = f"the sight is {SIGHTS[max(progress.trip.sights[: level + 1])]}, so more is not worth its risk"
        else:
            why = "more is not worth its risk"
        return Objection(PERMITTED[0], f"the planner asks for {names[level]}: {why}")

    def _capped(self, command: Command) -> Command:
        self._speed = speed = math.hypot(command[0], command[1])
        if speed <= self.cap or self.shadow:
            return command
        self._speed = self.cap
        return scaled(command, self.cap / speed * (1 - 1e-15))

    def _stop(self, objection: Objection) -> Command:
        self._command, self._speed, self._stopped_because = None, 0.0, objection
        self._rewound = False
        return ZERO
