"""Finds a robot's own near misses a moment after they happen, when its poses from both sides show how fast it was."""

import math
from collections import deque
from collections.abc import Callable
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
    number: int
    view: View
    robot: Moving
    person: int  # their id
    returns: np.ndarray  # and their own


class Witness:
    """`found` has the last few that `counter` has taken."""

    def __init__(self, counter: NearMisses, top_speed: float) -> None:
        self._counter, self._top = counter, top_speed
        self._views: deque[View] = deque(maxlen=512)  # of every sensor
        self._waiting: deque[tuple[View, np.ndarray]] = deque(maxlen=512)  # each with its people
        self.found: deque[NearMiss] = deque(maxlen=16)

    def watch(self, view: View, people: Callable[[], np.ndarray], body: Body, braking: Braking) -> None:
        """Keeps one sensor's view to be judged, if anybody is near. `people` gives rows of x, y, vx, vy and id."""
        bodies, reach = view.things.bodies, braking.distance(self._top) + body.radius + body.width
        if len(bodies) and np.hypot(*(bodies - view.robot[:2]).T).min() < reach:
            self._waiting.append((view, people()))

    def follow(self, view: View, body: Body, braking: Braking) -> None:
        """Takes every view, and judges those that it has now seen the far side of."""
        if self._views and abs(view.stamp - self._views[-1].stamp) > 1:
            self._views.clear()
            self._waiting.clear()
        self._views.append(view)
        while self._waiting and self._waiting[0][0].stamp + HINDSIGHT <= view.stamp + 1e-3:
            self._judge(*self._waiting.popleft(), body, braking)
        while self._views[0].stamp < view.stamp - 3 * HINDSIGHT:
            self._views.popleft()

    def _judge(self, view: View, people: np.ndarray, body: Body, braking: Braking) -> None:
        bodies, robot = view.things.bodies, Moving(body, braking, view.robot, self._velocity(view))
        narrower = robot._replace(body=body._replace(width=body.width - NOISE))
        if not narrower.would_reach(bodies):
            return
        people = people if len(people) else np.zeros((1, 5))  # so all the returns are of one, who has no id
        owners = people[np.linalg.norm(bodies[:, None] - people[:, :2], axis=2).argmin(axis=1), 4].astype(int)
        for person in np.unique(owners).tolist():
            if self._counter.add(own := bodies[owners == person], narrower, view.stamp, person):
                self.found.append(NearMiss(self._counter.count, view, robot, person, own))

    def _velocity(self, view: View) -> Motion:
        """By least squares."""
        around = [each for each in self._views if abs(each.stamp - view.stamp) <= HINDSIGHT + 1e-3]
        times, poses = np.array([each.stamp - view.stamp for each in around]), np.array([each.robot for each in around])
        times, poses[:, 2] = times - times.mean(), np.unwrap(poses[:, 2])
        x, y, turn = (times @ poses / max(times @ times, 1e-6)).tolist()
        forward, sideways, _ = Pose(0, 0, -view.robot.yaw).then(Pose(x, y, 0))
        share = min(self._top / max(math.hypot(x, y), 1e-9), 1)
        return Motion(forward * share, sideways * share, turn * share)
