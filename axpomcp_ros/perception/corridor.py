"""From laser scans to one observation for each step: what lies in the corridor along that step's own stretch."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.models.route import Pose, Route
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.occupancy import Map

USABLE = 0.2  # the share of a scan's beams that must be valid
COVERED = 0.6  # the share of a stretch that must have been seen before it is called free
PROBE_SPACING = 0.2  # metres between the places whose visibility stands for a stretch's
FEW_SCANS = 10  # with more, a return in a single scan is a speck


class Beams(NamedTuple):
    """A scan in which a range is finite for a return, infinite for no return, and NaN where it is invalid."""

    ranges: np.ndarray
    first: float  # angle
    increment: float
    reach: float  # how far a beam with no return has seen
    too_close: np.ndarray  # the beams that hit something nearer than the laser can measure

    @property
    def usable(self) -> bool:
        return bool(len(self.ranges)) and np.isnan(self.ranges).mean() <= 1 - USABLE


def read_beams(scan: Any) -> Beams:
    """From a LaserScan, live or recorded, by REP 117 and the habits of drivers that do not follow it."""
    raw, nearest, reach = np.asarray(scan.ranges, float), float(scan.range_min), float(scan.range_max)
    sound = 0 <= nearest < reach and 0 < abs(scan.angle_increment) <= math.tau and math.isfinite(scan.angle_min)
    raw = raw if sound else raw[:0]
    returns, too_close = (raw >= nearest) & (raw > 0) & (raw < reach), raw == -np.inf
    ranges = np.where(returns, raw, np.where(raw >= reach, np.inf, np.nan))
    # Zero is no return for some drivers and a failure for others. Among real returns it is the first.
    if returns.sum() >= USABLE * len(raw):
        ranges[raw == 0] = np.inf
    ranges[too_close] = nearest
    return Beams(ranges, float(scan.angle_min), float(scan.angle_increment), reach, too_close)


@dataclass
class _Stretch:
    probes: np.ndarray  # [probe, (x, y)]
    seen: np.ndarray
    scans: int = 0
    hits: int = 0  # scans with a return in it


class Corridor:
    def __init__(self, route: Route, settings: Sensing) -> None:
        self.route, self.settings = route, settings
        self._walls: Map | None = None
        self._stretches: dict[int, _Stretch] = {}

    def use_map(self, static: Map) -> None:
        self._walls = static.thickened(self.settings.wall_margin)

    def forget(self) -> None:
        self._stretches.clear()

    def add(self, beams: Beams, robot: Pose, mount: Mount, step: int, position: float) -> None:
        """Counts a scan towards `step` and the steps within the lookahead."""
        if not len(beams.ranges):
            return
        route, settings, laser = self.route, self.settings, robot.then(mount.pose)
        steps = range(step, min(route.step_at(position + settings.lookahead) + 1, len(route.edges) - 1))
        sense = -1 if mount.upside_down else 1
        near = np.flatnonzero(beams.ranges <= settings.lookahead + settings.corridor + settings.max_offset)
        angles = laser.yaw + sense * (beams.first + beams.increment * near)
        x, y = laser.x + beams.ranges[near] * np.cos(angles), laser.y + beams.ranges[near] * np.sin(angles)
        counts = np.hypot(x - robot.x, y - robot.y) >= settings.body_radius
        if self._walls:
            counts &= ~self._walls.has_wall(x, y)
        hit = self._steps_hit(np.column_stack([x, y])[counts | beams.too_close[near]], step, position)
        for each in steps:
            stretch = self._stretches.get(each) or self._stretches.setdefault(each, self._stretch(each))
            stretch.scans += 1
            stretch.hits += each in hit
            if beams.usable and not stretch.seen.all():
                stretch.seen |= self._visible(beams, laser, sense, stretch.probes)

    def obstacle(self, step: int) -> bool | None:
        """The step's one observation, or None if too little of it was seen."""
        stretch = self._stretches.pop(step, None)
        if stretch is None:
            return None
        if stretch.hits > (stretch.scans >= FEW_SCANS):
            return True
        return False if len(stretch.seen) and stretch.seen.mean() >= COVERED else None

    def _steps_hit(self, points: np.ndarray, step: int, position: float) -> set[int]:
        """A point belongs to the nearest place on the route, so it counts for one step only."""
        route, width, last = self.route, self.settings.corridor, position + self.settings.lookahead
        positions, distances, _ = route.project(points, route.edges[step] - 2 * width, last + 2 * width)
        nearest = np.arange(len(points)), distances.argmin(axis=1)
        found = positions[nearest][distances[nearest] <= width]
        found = found[(found > 0) & (found <= last) & (found < route.length - 1e-9)]
        return {route.step_at(each) for each in found.tolist()}

    def _stretch(self, step: int) -> _Stretch:
        begin, end = self.route.edges[step : step + 2]
        count = min(max(2, round((end - begin) / PROBE_SPACING)), 100)
        places = [self.route.pose_at(begin + (end - begin) * (i + 0.5) / count) for i in range(count)]
        offsets = [Pose(0, side * self.settings.corridor, 0) for side in (-0.7, 0, 0.7)]
        probes = np.array([place.then(offset)[:2] for place in places for offset in offsets])
        if self._walls:
            probes = probes[~self._walls.has_wall(*probes.T)]
        return _Stretch(probes, np.zeros(len(probes), bool))

    def _visible(self, beams: Beams, laser: Pose, sense: int, probes: np.ndarray) -> np.ndarray:
        """The probes that a valid beam has passed. None has if most beams towards them are invalid."""
        dx, dy = probes[:, 0] - laser.x, probes[:, 1] - laser.y
        turn = (sense * (np.arctan2(dy, dx) - laser.yaw) - beams.first) / beams.increment
        beam = np.floor((turn + 0.5) % (math.tau / abs(beams.increment))).astype(np.intp)
        distances = np.hypot(dx, dy)
        in_view = (beam < len(beams.ranges)) & (distances <= min(beams.reach, self.settings.lookahead))
        ranges = beams.ranges[beam * in_view]
        trusted = 2 * np.count_nonzero(in_view & np.isnan(ranges)) < np.count_nonzero(in_view)
        return in_view & (ranges >= distances) & trusted
