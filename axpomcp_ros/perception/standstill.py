"""Whether the robot stops when the shield sends a zero. Whatever comes after the shield may drop it."""

import math
from collections import deque

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.perception.obedience import moved
from axpomcp_ros.perception.view import View
from axpomcp_ros.shield import causes

RUNS_ON = (
    causes.NOT_STOPPED,
    "the robot moves although the shield has sent a stop: a node after the shield may be paused, or another drives it",
)
SPELL = 0.35  # seconds over which a speed is measured; a jump of the pose fills only one half of them
RIM = 0.3  # metres from the centre, at which turning counts as moving
CREEP, SLACK = 0.08, 0.1  # m/s, and the share of its first speed, that the poses' errors can account for


class Standstill:
    """Once a robot has obeyed and the zeros have ended, something else may drive it, such as docking or a joystick.

    Turning counts only if that is what it was doing: a robot that stops, and then swings round, has not run on.
    """

    def __init__(self) -> None:
        self.fault: tuple[str, str] | None = None
        self._views: deque[View] = deque(maxlen=64)  # of the newest spell
        self._stopping = self._insisting = self._obeyed = False
        self._since, self._first_speed = math.inf, 0.0
        self._rim, self._half = 0.0, 0.0  # how its first motion is measured, and half of that: it has obeyed below it

    def on_command(self, *, stopping: bool, insisting: bool) -> None:
        """Whether the shield's last command was zero, and whether such commands keep coming."""
        if not stopping:
            self.fault, self._since, self._obeyed = None, math.inf, False
        self._stopping, self._insisting = stopping, insisting

    def check(self, view: View, braking: Braking) -> None:
        views = self._views
        if views and view.stamp <= views[-1].stamp:
            views.clear()
            self._since = math.inf
        views.append(view)
        while len(views) > 3 and view.stamp - views[1].stamp >= SPELL:
            views.popleft()
        if not self._stopping or len(views) < 3:
            return
        first, middle = views[0], views[len(views) // 2]
        spans = (first, middle), (middle, view), (first, view)
        if self._since == math.inf:
            speeds = [_speed(*span, RIM) for span in spans]
            self._since, self._first_speed, self._half = view.stamp, max(speeds), min(speeds) / 2
            self._rim = 0.0 if _speed(first, view, 0.0) >= min(speeds) else RIM
        speed = min(_speed(*span, self._rim) for span in spans)
        braked = braking.deceleration * max(middle.stamp - self._since - braking.reaction_time, 0)
        allowed = max((1 + SLACK) * self._first_speed - braked, 0) + CREEP
        self._obeyed |= _speed(first, view, self._rim) < max(self._half, CREEP)
        runs_on = speed > (CREEP if self.fault else allowed) and (self._insisting or not self._obeyed)
        self.fault = RUNS_ON if runs_on else None


def _speed(begun: View, view: View, rim: float) -> float:
    return moved(begun, view, rim) / (view.stamp - begun.stamp)
