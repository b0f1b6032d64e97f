"""Follows the robot's position along its route, and knows when it cannot."""

import math

import numpy as np

from axpomcp_ros.perception.paths import nearest
from axpomcp_ros.perception.run_breaks import RunBreaks
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.route import Route

AT_START = 0.3  # metres into a step that still count as its beginning
AT_END = 0.25  # from the route's end, as Nav2's default goal tolerance
JITTER = 0.15  # backwards, before the robot counts as reversing
RETREAT = 2.0  # backwards, before it counts as having left
LONGEST_LEAP = 3.0  # between two poses, however long the wait


class RoutePosition:
    """`position` is None while the robot is not known to be on the route. It never falls within a run."""

    def __init__(self, route: Route, settings: Sensing, top_speed: float) -> None:
        self.route, self.settings = route, settings
        self.top_speed = 1.5 * max(top_speed, 0.5)  # a recording may be driven faster than the model's speeds
        self.end = route.length - min(AT_END, (route.length - route.edges[-2]) / 2)
        self.position: float | None = None
        self.actual = 0.0  # the same, but it follows the robot backwards too
        self.forward = False  # whether it faces along the route and is not reversing
        self.breaks = RunBreaks()
        self._pose = Pose(0, 0, 0)

    def follow(self, pose: Pose, elapsed: float) -> None:
        """Takes the next pose. The position becomes None if that does not continue the run."""
        assert self.position is not None
        settings, moved = self.settings, math.dist(pose[:2], self._pose[:2])
        # Only the route nearby is searched, so a crossing cannot mislead. Cutting a corner gains ground.
        reach = 1.5 * moved + 2 * settings.max_offset
        actual, distance, heading = nearest(
            self.route, pose, self.actual - reach, self.actual + reach, near=self.actual
        )
        causes = {
            "the pose jumped by more than max_jump": moved
            > min(settings.max_jump + self.top_speed * elapsed, LONGEST_LEAP),
            "the robot strayed from the route by more than max_offset": distance > settings.max_offset,
            "the robot went backwards along the route": actual < self.position - RETREAT,
        }
        if cause := next((cause for cause, holds in causes.items() if holds), None):
            self.lose(cause)
            return
        self._pose, self.actual, self.position = pose, actual, max(actual, self.position)
        self.forward = actual >= self.position - JITTER and math.cos(pose.yaw - heading) > -0.2

    def lose(self, cause: str) -> None:
        if self.position is not None:
            self.breaks.broke_off(cause, self._pose)
        self.position = None

    def join(self, pose: Pose) -> None:
        """Finds the position, if just one pass of the route fits the pose, or if the route begins there."""
        (positions,), (distances,), headings = self.route.project(np.array([pose[:2]]))
        fits = np.flatnonzero((distances <= self.settings.max_offset) & (np.cos(headings - pose.yaw) > 0.5))
        facing = np.cos(headings[distances.argmin()] - pose.yaw)
        self.breaks.looked_for_route(near=bool(distances.min() <= self.settings.max_offset), against=facing < -0.5)
        if not len(fits):
            return
        passes = np.split(fits, np.flatnonzero(np.diff(positions[fits]) > 2 * self.settings.max_offset + 1e-9) + 1)
        found = [float(positions[each[distances[each].argmin()]]) for each in passes]
        at_start = found[0] <= AT_START
        # At the end there is nothing left to drive, and a robot that rests there must not finish twice.
        if at_start or (len(found) == 1 and found[0] < self.end - AT_START):
            self._pose, self.actual, self.position, self.forward = pose, found[0], found[0], True
