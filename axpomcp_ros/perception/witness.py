"""Finds a robot's own near misses a moment after they happen, when its poses from both sides show how fast it was."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.near_misses import Moving, NearMisses
from axpomcp_ros.perception.paths import Motion
from axpomcp_ros.perception.view import View
from axpomcp_ros.site.line import Pose

HINDSIGHT = 0.3  # seconds to either side. A mean of the past alone would have a robot that brakes far too fast
NOISE = 0.02  # metres by which the nearest of a leg's noisy returns lies before the leg


class NearMiss(NamedTuple):
    view: View
    robot: Moving


class Witness:
    """`newest` is the last one that `counter` has taken."""

    def __init__(self, counter: NearMisses, top_speed: float) -> None:
        self._counter, self._top = counter, top_speed
        self._views: deque[View] = deque(maxlen=512)  # of every sensor
        self._waiting: deque[View] = deque(maxlen=512)
        self.newest: NearMiss | None = None

    def add(self, view: View, body: Body, braking: Braking, *, counts: bool) -> None:
        """Takes one sensor's view. One that `counts` is judged once those after it have come."""
        if self._views and abs(view.stamp - self._views[-1].stamp) > 1:
            self._views.clear()
            self._waiting.clear()
        self._views.append(view)
        if counts and len(view.things.bodies):
            self._waiting.append(view)
        while self._waiting and self._waiting[0].stamp + HINDSIGHT <= view.stamp + 1e-3:
            self._judge(self._waiting.popleft(), body, braking)
        while self._views[0].stamp < view.stamp - 3 * HINDSIGHT:
            self._views.popleft()

    def _judge(self, view: View, body: Body, braking: Braking) -> None:
        bodies, narrower = view.things.bodies, body._replace(width=body.width - NOISE)
        if np.hypot(*(bodies - view.robot[:2]).T).min() > braking.distance(self._top) + body.radius + body.width:
            return
        robot = Moving(narrower, braking, view.robot, self._velocity(view))
        if self._counter.add(bodies, robot, view.stamp):
            self.newest = NearMiss(view, robot._replace(body=body))

    def _velocity(self, view: View) -> Motion:
        """By least squares."""
        around = [each for each in self._views if abs(each.stamp - view.stamp) <= HINDSIGHT + 1e-3]
        times, poses = np.array([each.stamp - view.stamp for each in around]), np.array([each.robot for each in around])
        times, poses[:, 2] = times - times.mean(), np.unwrap(poses[:, 2])
        x, y, turn = (times @ poses / max(times @ times, 1e-6)).tolist()
        forward, sideways, _ = Pose(0, 0, -view.robot.yaw).then(Pose(x, y, 0))
        share = min(self._top / max(math.hypot(x, y), 1e-9), 1)
        return Motion(forward * share, sideways * share, turn * share)
