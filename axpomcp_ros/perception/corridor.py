"""From laser scans to one observation for each step: what lies in the corridor along that step's own stretch."""

from dataclasses import dataclass

import numpy as np

from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.view import View
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.route import Route

COVERED = 0.6  # the share of each lane of a stretch that must have been seen before it is called free
PROBE_SPACING = 0.2  # metres between the places whose visibility stands for a stretch's
FEW_SCANS = 10  # with more, a return in a single scan is a speck


@dataclass
class _Stretch:
    probes: np.ndarray  # [probe, (x, y)]
    lanes: np.ndarray  # [probe]: right, middle or left
    seen: np.ndarray
    scans: int = 0
    hits: int = 0  # scans with a return in it


class Corridor:
    def __init__(self, route: Route, settings: Sensing) -> None:
        self.route, self.settings = route, settings
        self._stretches: dict[int, _Stretch] = {}

    def forget(self) -> None:
        self._stretches.clear()

    def doubt(self) -> None:
        """The scans just before a fault was noticed may have been wrong too, so what they saw to be free is not."""
        for stretch in self._stretches.values():
            stretch.seen[:] = False

    def add(self, view: View, walls: Walls | None, step: int, position: float) -> None:
        """Counts a scan towards `step` and the steps within the lookahead."""
        route, settings = self.route, self.settings
        steps = range(step, min(route.step_at(position + settings.lookahead) + 1, len(route.edges) - 1))
        reach = settings.lookahead + settings.corridor + settings.max_offset
        points = view.things.points
        hit = self._steps_hit(points[np.hypot(*(points - view.robot[:2]).T) <= reach], step, position)
        for each in steps:
            stretch = self._stretches.get(each) or self._stretches.setdefault(each, self._stretch(each, walls))
            stretch.scans += 1
            if each in hit:
                stretch.hits += 1
            if not stretch.seen.all():
                stretch.seen |= self._visible(view, stretch.probes)

    def obstacle(self, step: int) -> bool | None:
        """The step's one observation, or None if too little of it was seen."""
        stretch = self._stretches.pop(step, None)
        if stretch is None:
            return None
        needed = 2 if stretch.scans >= FEW_SCANS else 1
        if stretch.hits >= needed:
            return True
        shares = [stretch.seen[stretch.lanes == lane].mean() for lane in set(stretch.lanes.tolist())]
        return False if shares and min(shares) >= COVERED else None

    def _steps_hit(self, points: np.ndarray, step: int, position: float) -> set[int]:
        """A point counts for the nearest place on the route, and again wherever the route comes back past it."""
        route, width, last = self.route, self.settings.corridor, position + self.settings.lookahead
        positions, distances, headings = route.project(points, route.edges[step] - 2 * width, last + 2 * width)
        rows, nearest = np.arange(len(points)), distances.argmin(axis=1)
        turned_back = np.cos(headings - headings[nearest, None]) < -0.1
        counts = turned_back | (np.abs(positions - positions[rows, nearest, None]) > 2 * width)
        counts[rows, nearest] = True
        found = positions[counts & (distances <= width)]
        found = found[(found > 0) & (found <= last) & (found < route.length - 1e-9)]
        return {route.step_at(each) for each in found.tolist()}

    def _stretch(self, step: int, walls: Walls | None) -> _Stretch:
        begin, end = self.route.edges[step : step + 2]
        count = min(max(2, round((end - begin) / PROBE_SPACING)), 100)
        places = [self.route.pose_at(begin + (end - begin) * (i + 0.5) / count) for i in range(count)]
        offsets = [Pose(0, side * self.settings.corridor, 0) for side in (-0.7, 0, 0.7)]
        probes = np.array([place.then(offset)[:2] for place in places for offset in offsets])
        floor = ~walls.near(probes) if walls else np.ones(len(probes), bool)
        return _Stretch(probes[floor], np.flatnonzero(floor) % len(offsets), np.zeros(np.count_nonzero(floor), bool))

    def _visible(self, view: View, probes: np.ndarray) -> np.ndarray:
        near = [fan._replace(reach=min(fan.reach, self.settings.lookahead)) for fan in view.fans]
        return view._replace(fans=tuple(near)).sees(probes)
