"""The cap on the velocity stream."""

import math
from collections import deque
from typing import NamedTuple

from axpomcp_ros.shield.decision import Objection, Shield
from axpomcp_ros.shield.permits import Permits
from axpomcp_ros.shield.timing import Limits, Now

Command = tuple[float, float, float, float, float, float]  # linear x, y, z, then angular x, y, z
ZERO: Command = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
STOPS = 3  # zeros sent before going quiet, in case one is lost

PERMITTED = ("permitted", "the requested speed is permitted")  # what a verdict with no objection says
SEGMENT_END = Objection("segment_end", "the segment ends within braking distance, and the next is unknown")
UNCALIBRATED = Objection("uncalibrated", "the model is not calibrated: run calibrate, or set accept_uncalibrated")
STALE_COMMAND = Objection("stale_command", "the velocity command is too old, so the robot is stopped")
BAD_COMMAND = Objection("invalid_command", "the velocity command is not finite, so the robot is stopped")


class Verdict(NamedTuple):
    run: int
    step: int
    requested: int
    permitted: int
    driven: int
    objection: Objection | None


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
        self._trusted = model.file.calibrated or accept_uncalibrated
        # Metres before a segment's end at which each level must give way to the slowest.
        self._margins = [
            limits.position_error
            + mps * limits.reaction_time
            + (mps**2 - model.mps[0] ** 2) / (2 * limits.deceleration)
            for mps in model.mps
        ]
        self._now: Now | None = None
        self._standing = (-1, 0)  # the levels requested and permitted
        self._objection: Objection | None = None
        self._stopped_because: Objection | None = None
        self._command: tuple[Command, Now] | None = None  # the one in force, and its age
        self._speed = 0.0  # of what was sent last
        self._stops_left = 0
        self._odometer = 0.0  # metres let through
        self._marks: deque[tuple[float, float]] = deque(maxlen=256)  # ROS time and odometer, every 10 ms or more
        self._at_progress = 0.0

    @property
    def verdict(self) -> Verdict:
        objection = self._stopped_because or self._objection
        return Verdict(
            self.permits.run, self.permits.step, *self._standing, self.model.level_of(self._speed), objection
        )

    def on_progress(self, run: int, step: int, remaining: float, stamp: float, now: Now) -> None:
        self.advance(now)
        if self.permits.on_progress(run, step, remaining, stamp, now):
            # The robot has gone on since the stamp. Before the oldest mark, assume that it went at top speed.
            oldest, metres = self._marks[0]
            unknown = metres - (oldest - stamp) * self.model.mps[-1]
            self._at_progress = next((metres for time, metres in reversed(self._marks) if time <= stamp), unknown)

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
            return self._stop(STALE_COMMAND)
        if self._command and self._speed > self.cap and not self.shadow:
            return self._capped(self._command[0])
        return None

    def advance(self, now: Now) -> None:
        """Moves the odometer and the ramp on to `now`."""
        before, self._now = self._now or now, now
        if now.ros < before.ros:
            self.permits.forget()
            self._marks.clear()
            self._stops_left = STOPS if self._command else self._stops_left
        self._odometer += self._speed * now.since(before)
        if not self._marks or now.ros - self._marks[-1][0] >= 0.01:
            self._marks.append((now.ros, self._odometer))
        risen = self.cap + self.limits.acceleration * max(now.ros - before.ros, 0)
        self.cap = min(risen, self.model.mps[self._standing[1]])

    def _judge(self, now: Now) -> None:
        self.advance(now)
        requested, level, objection = self.permits.standing(now)
        if level and not self._trusted:
            level, objection = 0, UNCALIBRATED
        if level and self._odometer - self._at_progress + self._margins[level] >= self.permits.room:
            level, objection = 0, SEGMENT_END
        self._standing, self._objection = (requested, level), objection
        self.cap = min(self.cap, self.model.mps[level])

    def _capped(self, command: Command) -> Command:
        self._speed = speed = math.hypot(command[0], command[1])
        if speed <= self.cap or self.shadow:
            return command
        # One ratio for all components keeps the curvature, so the robot stays on its path.
        ratio = self.cap / speed * (1 - 1e-15)
        self._speed = self.cap
        x, y, z, roll, pitch, yaw = command
        return x * ratio, y * ratio, z * ratio, roll * ratio, pitch * ratio, yaw * ratio

    def _stop(self, objection: Objection) -> Command:
        self._command, self._speed, self._stopped_because = None, 0.0, objection
        return ZERO
