"""The cap on the velocity stream."""

import contextlib
import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import UNKNOWN
from axpomcp_ros.models.footprint import Footprint, fastest_part, is_sound
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import SIGHTS, UNSEEN, Progress
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.rules.limit_file import SpeedLimits
from axpomcp_ros.shield import causes
from axpomcp_ros.shield.decision import Objection, Shield
from axpomcp_ros.shield.evidence import Evidence
from axpomcp_ros.shield.foresight import Foresight
from axpomcp_ros.shield.odometer import Odometer
from axpomcp_ros.shield.outlook import BLOCKED, Outlook
from axpomcp_ros.shield.permits import NO_REQUEST, Permits
from axpomcp_ros.shield.site_outlook import SiteOutlook
from axpomcp_ros.shield.timing import Limits, Now

Command = tuple[float, float, float, float, float, float]  # linear x, y, z, then angular x, y, z
ZERO: Command = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
STOPS = 3  # zeros sent before going quiet, in case one is lost

# With this cause, the shield holds nothing back.
AT_TOP_SPEED = Objection(causes.PERMITTED, "top speed is permitted")
ASKED_FOR_LESS = Objection(causes.PERMITTED, "top speed is permitted, but the velocity command asks for less")
SPEEDING_UP = Objection(causes.SPEEDING_UP, "top speed is permitted, and the cap is rising to it")
NEARLY = 0.95  # of top speed; a controller's commands waver
NO_HISTORY = Objection(causes.NO_HISTORY, "the observer has not sent a valid history up to this step")
UNCALIBRATED = Objection(causes.UNCALIBRATED, "the model is not calibrated: run calibrate, or set accept_uncalibrated")
STALE_COMMAND = Objection(causes.STALE_COMMAND, "the velocity command is too old, so the shield has sent a stop")
TIME_JUMP = Objection(causes.TIME_JUMP, "the clock has jumped back, so the shield has sent a stop")
BAD_COMMAND = Objection(causes.INVALID_COMMAND, "the velocity command is not finite, so the shield has sent a stop")


def scaled(command: Command, ratio: float) -> Command:
    """One ratio for all components keeps the curvature, so the robot stays on its path."""
    x, y, z, roll, pitch, yaw = command
    return x * ratio, y * ratio, z * ratio, roll * ratio, pitch * ratio, yaw * ratio


class Verdict(NamedTuple):
    """What the shield lets through, and why. A level is an index into the model's speeds, from 0 for the slowest."""

    run: int
    step: int
    requested: int  # the planner's level, or -1 with no valid permit
    permitted: int  # the level in force
    driven: int  # the level of the command that left the shield last
    objection: Objection | None

    @property
    def cause(self) -> str:
        """For programs: one of `causes`."""
        return (self.objection or AT_TOP_SPEED).cause

    @property
    def reason(self) -> str:
        """A sentence, for people."""
        return (self.objection or AT_TOP_SPEED).reason


class Ruling(NamedTuple):
    """What a journal needs of the shield. The message Verdict has each of these."""

    requested: int
    permitted: int
    cause: str
    cap: float
    shadow: bool
    lost: float  # seconds that the shield has cost since it began
    outside: Sequence[float]  # on a site, by how much each level's rule is not met; 0 if it is


class _History(Enum):
    """How far the observer's history goes, on which the outlook rests."""

    MISSING = auto()  # so there is no outlook
    ONE_STEP_SHORT = auto()  # the robot has entered a step, and the last one's observation is on its way
    CURRENT = auto()


class Gate:
    """Feed it every message, and call `tick` often. Send whatever `limit` and `tick` return.

    The cap is on the speed of the robot's centre. Unless it may go at top speed with nobody about, it is on that of
    every corner of the `footprint` too, which the observer keeps up to date.

    In `shadow` mode the cap is worked out but not applied.
    """

    def __init__(
        self,
        shield: Shield,
        limits: Limits | None = None,
        *,
        footprint: Footprint = (),
        shadow: bool = False,
        accept_uncalibrated: bool = False,
    ) -> None:
        self.limits = limits = limits or Limits()
        self.permits = Permits(shield, limits)
        self.model = model = self.permits.model
        self.shadow = shadow
        self.cap = model.mps[0]
        self.braking = limits.braking(model.braking)
        self._trusted = model.trusted or accept_uncalibrated
        self._odometer = Odometer(self.braking, limits.acceleration, model.mps[-1])
        self._evidence, self._outlook = Evidence(model), self._outlook_for(model)
        self.footprint = self._stated_footprint = footprint
        self.speed_limits = SpeedLimits()
        self._foresight: Foresight | None = None
        self._history = _History.MISSING
        self._now: Now | None = None
        self._requested, self._permitted = NO_REQUEST, 0  # levels
        self._objection: Objection | None = None
        self._stopped_because: Objection | None = None
        self._command: tuple[Command, Now] | None = None  # the one in force, and its age
        self._rising = self.cap  # the cap, but for a slow-down that is being ramped
        self._ramp: tuple[float, Now] | None = None  # the capped speed that a ramp down begins at, and when
        self._caps_corners, self._sent = True, ZERO
        self._lost, self._share = 0.0, 1.0  # seconds; and the share of the command in force that is let through
        self._held_back = False  # whether what was sent last was less than the command
        self._newest: tuple[Command, float | None, Now] | None = None  # that was taken, with its stamp and its age
        self._cut = False  # whether the robot was stopped against its commands, and none has been let through since
        self.stopping = False  # whether what was sent last was all zeros
        self._stops_left = 0
        self._rewound = False  # whether a jump back in time has yet to stop the robot

    @property
    def verdict(self) -> Verdict:
        stop = None if self._runs_on else self._stopped_because
        objection = stop or self._objection or self._why_not_at_top_speed()
        driven = self.model.level_of(self._odometer.speed)
        return Verdict(self.permits.run, self.permits.step, self._requested, self._permitted, driven, objection)

    @property
    def ruling(self) -> Ruling:
        verdict, rules, progress = self.verdict, self.permits.shield.rules, self.permits.progress
        outside = rules.shortfalls(np.array(progress.features)) if rules and progress and progress.features else []
        return Ruling(verdict.requested, verdict.permitted, verdict.cause, self.cap, self.shadow, self._lost, outside)

    @property
    def _runs_on(self) -> bool:
        return self._objection is not None and self._objection.cause == causes.NOT_STOPPED

    @property
    def commanded(self) -> bool:
        """Whether commands are coming."""
        return bool(self._newest and self._now and self._now.since(self._newest[2]) <= self.limits.command_timeout / 2)

    @property
    def born(self) -> float | None:
        """The ROS time from which the age of the command in force is counted."""
        return self._command and self._command[1].ros

    @property
    def sent(self) -> float:
        """The speed of what was sent last, in m/s."""
        return self._odometer.speed

    @property
    def ahead(self) -> list[int]:
        """The highest level that the rules permit in each step from the robot on. Empty with no sound evidence."""
        return self._outlook.levels if self._history is not _History.MISSING and self.permits.progress else []

    def replace_shield(self, shield: Shield) -> None:
        self.permits.replace_shield(shield)
        self._outlook.surprise()
        self._survey()

    def replace_limits(self, limits: SpeedLimits) -> None:
        self.speed_limits, self._foresight = limits, None
        if limits.limits:
            assert isinstance(self.model, Site)
            self._foresight = Foresight(self.model, limits, self.braking, self.limits.position_error)
            self._foresight.survey(self.permits.progress)

    def on_history(self, run: int, first_step: int, speeds: Sequence[int], observations: Sequence[int]) -> None:
        with contextlib.suppress(InputError):  # it leaves no belief, which the verdict reports
            self._evidence.on_history(run, first_step, speeds, observations)
        self._survey()

    def on_progress(self, progress: Progress, now: Now) -> None:
        self.advance(now)
        before = self.permits.progress
        if self.permits.is_news(progress) and is_sound(progress.footprint):
            self.footprint = progress.footprint or self._stated_footprint
        if self.permits.on_progress(progress, now):
            self._odometer.on_report(progress.stamp)
            self._outlook.compare(progress)
            if not progress.repeats(before):
                self._survey()
        if self._foresight and self.permits.progress is not before:
            self._foresight.survey(self.permits.progress)

    def on_belief(self, run: int, step: int, model: str, features: list[float], stamp: float, now: Now) -> None:
        self.advance(now)
        self.permits.on_belief(run, step, model, features, stamp, now)

    def on_action(self, run: int, step: int, model: str, speed: int, stamp: float, now: Now) -> None:
        self.advance(now)
        self.permits.on_action(run, step, model, speed, stamp, now)

    def limit(self, command: Command, now: Now, stamp: float | None = None) -> Command:
        """What to send for a command that has just come."""
        self._judge(now)
        born = self._birth(command, stamp, now)
        if self._rewound:
            return self._stop(TIME_JUMP)
        if not math.isfinite(sum(command)):
            return self._stop(BAD_COMMAND)
        if not -self.limits.command_timeout <= now.ros - born.ros <= self.limits.command_timeout:
            return self._stop(STALE_COMMAND, cuts=any(command) or self._command is not None)
        self._stopped_because, self._stops_left, self._newest = None, 0, (command, stamp, born)
        self._cut, self.stopping = False, not any(command)
        self._command = (command, born) if any(command) else None
        return self._capped(command, now)

    def refuse(self, now: Now) -> Command:
        """What to send for a command that is known to be old, whatever its stamp."""
        self._judge(now)
        return self._stop(TIME_JUMP if self._rewound else STALE_COMMAND)

    def tick(self, now: Now) -> Command | None:
        """What to send although no command has come: a lower speed, a stop, or nothing."""
        self._judge(now)
        if self._command and now.since(self._command[1]) > self.limits.command_timeout:
            self._stops_left = STOPS
        if self._runs_on and self.stopping and not self.commanded:
            self._stops_left = STOPS  # whatever has dropped them may let the next one through
        if self._stops_left:
            self._stops_left -= 1
            return self._stop(TIME_JUMP if self._rewound else self._stopped_because or STALE_COMMAND)
        if self._command and self._fastest(self._sent) > self.cap and not self.shadow:
            return self._capped(self._command[0], now)
        return None

    def on_cut(self) -> None:
        """The robot has been stopped against its commands. It may have stopped dead, so the cap rises from nothing."""
        self._cut, self._rising, self._ramp = True, 0.0, None
        self._odometer.speed = self._odometer.left = 0.0
        self._sent = ZERO

    def advance(self, now: Now) -> None:
        """Moves the odometer and the ramp on to `now`."""
        before, self._now = self._now or now, now
        if now.ros < before.ros:
            self.permits.forget()
            self.replace_limits(self.speed_limits)
            if self._command:
                self._stops_left, self._rewound = STOPS, True
        seconds = 0 if self._cut else max(now.ros - before.ros, 0)
        risen = max(self._rising, self._odometer.left) + self.limits.acceleration * seconds
        self._rising = min(risen, self.model.mps[self._permitted])
        self._lost += (1 - self._share) * min(seconds, self.limits.command_timeout)
        self._odometer.advance(max(now.since(before), 0), now.ros)

    def _outlook_for(self, model: SpeedModel) -> Outlook | SiteOutlook:
        if isinstance(model, Site):
            return SiteOutlook(model, self._odometer)
        assert isinstance(model, Velocity)
        return Outlook(model, self.limits, self.braking, self._odometer)

    def _birth(self, command: Command, stamp: float | None, now: Now) -> Now:
        """While Nav2's smoother ramps down after a goal is cancelled, it repeats the stamp of its last input."""
        if stamp is None:
            return now
        if self._newest and self._newest[1] == stamp:
            before, _, born = self._newest
            if all(abs(new) <= abs(old) for new, old in zip(command, before, strict=True)):
                return born if command == before else now
        return Now(stamp, now.steady)

    def _survey(self) -> None:
        progress, evidence = self.permits.progress, self._evidence
        self._history = _History.MISSING
        if progress is None:
            return
        if belief := evidence.belief_at(progress.run, progress.step):
            self._history = _History.CURRENT
        elif belief := evidence.belief_at(progress.run, progress.step - 1):
            belief, self._history = self.model.update(belief, 0, UNKNOWN), _History.ONE_STEP_SHORT
        else:
            return
        first_step = evidence.first_step if evidence.run == progress.run else 0
        self._outlook.survey(self.permits.shield, belief, progress, first_step)

    def _judge(self, now: Now) -> None:
        self.advance(now)
        requested, level, objection = self.permits.permission(now)
        if not self._trusted and (level > 0 or not objection):
            level, objection = 0, UNCALIBRATED
        if level > 0 and not self._history_will_do(now):
            level, objection = 0, NO_HISTORY
        gradual = self._gradual(level, objection)
        if level > 0:
            level, ahead = self._outlook.limit(level)
            objection = ahead or objection
        limit, by_limit = self._foresight.cap(self._odometer.since_report) if self._foresight else (math.inf, None)
        if limit < self.model.mps[level] and (level > 0 or objection is None):
            objection = by_limit
        if objection is None and level < len(self.model.mps) - 1:
            objection = self._why_no_faster(level)
        self._requested, self._permitted, self._objection = requested, level, objection
        self._rising = min(max(self._rising, self._odometer.left), self.model.mps[level], limit)
        self.cap = max(self._rising, min(self._ramped(now), gradual, limit))
        self._caps_corners = objection is not None or self._outlook.somebody_is_about

    def _history_will_do(self, now: Now) -> bool:
        if self._history is _History.ONE_STEP_SHORT:
            return self.permits.handing_over(now)
        return self._history is _History.CURRENT

    def _gradual(self, permit_level: int, objection: Objection | None) -> float:
        """The speed from which the cap may come down by a ramp. Whatever is above it goes at once."""
        if self._odometer.speed <= self.model.mps[0]:
            return 0.0
        # On a site, a permit answers to the same report as the outlook. On a route, a lower one is news.
        if self.model.has_sights and objection is None and self._history is _History.CURRENT:
            return self._outlook.in_time()
        return min(self._outlook.in_time(), self.model.mps[permit_level])

    def _ramped(self, now: Now) -> float:
        if self._ramp is None:
            return 0.0
        speed, sent = self._ramp
        return speed - self.braking.deceleration * now.since(sent)

    def _why_not_at_top_speed(self) -> Objection | None:
        """Although it is permitted."""
        if self._held_back and self._odometer.speed < self.model.mps[-1]:
            return SPEEDING_UP
        return ASKED_FOR_LESS if self._odometer.speed < NEARLY * self.model.mps[-1] else None

    def _why_no_faster(self, level: int) -> Objection:
        """Nothing is overridden: the planner has asked for no more."""
        ahead = self._outlook.limit(level + 1)[1] if self._history is not _History.MISSING else None
        if ahead is BLOCKED[UNSEEN]:
            return BLOCKED[UNSEEN]  # a fault is named, whoever noticed it first
        why, progress = ahead.reason if ahead else "more is not worth its risk", self.permits.progress
        if self.model.has_sights and progress and not ahead and any(progress.trip.sights):
            why = f"the sight is {SIGHTS[max(progress.trip.sights)]}, so {why}"
        return Objection(causes.PLANNER, f"the planner asks for {self.model.actions[level]}: {why}")

    def _fastest(self, command: Command) -> float:
        """The speed that the cap is on."""
        if self.footprint and self._caps_corners:
            return fastest_part(self.footprint, command[0], command[1], command[5])
        return math.hypot(command[0], command[1])

    def _capped(self, command: Command, now: Now) -> Command:
        speed, fastest = math.hypot(command[0], command[1]), self._fastest(command)
        centres = speed / fastest if speed else 0.0  # share of that
        self._held_back = fastest > self.cap and not self.shadow
        self._odometer.speed = self.cap * centres if self._held_back else speed
        on_the_ramp = self._held_back and self.cap == self._ramped(now)  # `_judge` took the cap from it
        if not on_the_ramp:
            # From the command itself, a robot that is not yet up to it would go on speeding up during the ramp.
            self._ramp = min(fastest, self.cap, self._odometer.reached / centres if centres else 0.0), now
        self._share = self.cap / fastest * (1 - 1e-15) if self._held_back else 1.0
        self._sent = scaled(command, self._share) if self._held_back else command
        return self._sent

    def _stop(self, objection: Objection, *, cuts: bool = True) -> Command:
        if cuts:
            self.on_cut()
        self._command, self._newest, self._ramp, self._stopped_because = None, None, None, objection
        self._sent, self._share = ZERO, 1.0
        self.stopping, self._held_back, self._rewound = True, False, False
        return ZERO
