"""Tells a wrong pose or mount from a map that is out of date.

Both let beams through the map's walls. But only a wrong one has a rival: another place, or another way round for the
laser, from which the same scan fits much better.
"""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.sources import Fan
from axpomcp_ros.perception.walls import Fit, Walls
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

MEMORY = 0.5  # seconds over which the fit is judged, and between searches for a rival
DOUBTFUL = 0.035, 0.85  # the share of the rays that pass through walls, and of the returns that are on walls
HOPELESS = 0.3  # of the returns on walls, while more are behind walls than on them; it needs no rival
LEAD = 0.12  # the share of the returns that the better of two must have more on the walls
SHIFTS = np.arange(-25, 26) * 0.2  # metres that are tried along each axis
TURNS = np.arange(120) * math.tau / 120
CELL = 0.1  # metres, of the grid that is searched
SAMPLE, FARTHEST = 48, 12.0  # returns that are matched, and within how many metres


class Rival(NamedTuple):
    """How a fan is moved in the map frame, about its own place."""

    x: float
    y: float
    turn: float
    mirrored: bool  # about the robot's heading, before the turn

    def applied(self, fan: Fan, heading: float) -> Fan:
        first, increment = (2 * heading - fan.first, -fan.increment) if self.mirrored else (fan.first, fan.increment)
        return fan._replace(x=fan.x + self.x, y=fan.y + self.y, first=first + self.turn, increment=increment)


class Rivals:
    """Once `misplaced`, it stays so until the robot's own pose fits clearly better than the rival does."""

    def __init__(self) -> None:
        self._fit, self.misplaced = Fit(), False
        self._rival: Rival | None = None
        self._lead = 0.0  # of the robot's own pose over it, as a share of the rays
        self._since_search = math.inf

    def update(self, walls: Walls, fit: Fit, fan: Fan, heading: float, elapsed: float) -> None:
        """`fit` is of the aligned scan. The fan and the heading are the localiser's own."""
        weight, self._since_search = min(elapsed / MEMORY, 1), self._since_search + elapsed
        self._fit = Fit(*(old + weight * (new - old) for old, new in zip(self._fit, fit, strict=True)))
        through, beyond, returns, ending = self._fit
        if self._rival:
            self._lead += weight * (fit.ending - _fit_of(walls, self._rival, fan, heading).ending - self._lead)
        beaten = self._rival is not None and self._lead > LEAD * returns
        doubtful = through > DOUBTFUL[0] and ending < DOUBTFUL[1] * returns
        if beaten:
            self._rival = None
        if doubtful and (beaten or self._since_search >= MEMORY) and not self._rival:
            self._since_search, self._rival = 0.0, _search(walls, fit, fan, heading)
            self._lead = -LEAD * returns
        hopeless = beyond > max(ending, 3 * DOUBTFUL[0]) and ending < HOPELESS * returns
        still_hopeless = self.misplaced and doubtful and ending < 2 * HOPELESS * returns
        self.misplaced = self._rival is not None or hopeless or still_hopeless


def _search(walls: Walls, own: Fit, fan: Fan, heading: float) -> Rival | None:
    faces, size, (left, bottom), _ = _faces(walls.map, fan.x, fan.y)
    place = (fan.x - left) / size, (fan.y - bottom) / size
    for rival in _candidates(faces, size, *place, _sample(fan), heading):
        fit = _fit_of(walls, Rival(*rival), fan, heading)
        gain = fit.ending - own.ending
        if gain > max(LEAD * own.returns, (own.returns - own.ending) / 2) and fit.through < own.through / 2:
            return Rival(*rival)
    return None


def _fit_of(walls: Walls, rival: Rival, fan: Fan, heading: float) -> Fit:
    moved = rival.applied(fan, heading)
    shift = walls.correction(Pose(moved.x, moved.y, 0.0), _sample(moved), Pose(0.0, 0.0, 0.0))
    return walls.contradicted(Rival(*shift, False).applied(moved, heading))[1]


def _faces(static: Map, x: float, y: float) -> Map:
    """The cells within one of a wall's face, on a coarser grid, as far round a place as a search can reach."""
    stride = max(1, round(CELL / static.resolution))
    size = stride * static.resolution
    reach = math.ceil((FARTHEST + SHIFTS[-1]) / size) + 2
    left, bottom = (
        max(math.floor((own - edge) / size) - reach, 0) for own, edge in zip((x, y), static.origin, strict=True)
    )
    cells = static.walls[bottom * stride :, left * stride :][: 2 * reach * stride, : 2 * reach * stride]
    coarse = np.zeros([-(-side // stride) for side in cells.shape], bool)
    for row, column in np.ndindex(stride, stride):
        part = cells[row::stride, column::stride]
        coarse[: part.shape[0], : part.shape[1]] |= part
    origin = static.origin[0] + left * size, static.origin[1] + bottom * size
    return Map(np.ascontiguousarray(_widened(coarse) & _widened(~coarse)), size, origin)


def _widened(cells: np.ndarray) -> np.ndarray:
    padded = np.pad(cells, 1)
    tall = padded[:-2] | padded[1:-1] | padded[2:]
    return tall[:, :-2] | tall[:, 1:-1] | tall[:, 2:]


@compiled
def _sample(fan: Fan) -> np.ndarray:
    """[return, (x, y)] from the fan's place."""
    points, count = np.empty((len(fan.ranges), 2)), 0
    for ray in range(0, len(fan.ranges), max(1, len(fan.ranges) // SAMPLE)):
        depth, angle = fan.ranges[ray], fan.first + fan.increment * ray
        if depth < FARTHEST:
            points[count, 0], points[count, 1] = depth * math.cos(angle), depth * math.sin(angle)
            count += 1
    return points[:count]


@compiled
def _misses(
    faces: np.ndarray, size: float, column: float, row: float, points: np.ndarray, cos: float, sin: float, most: int
) -> int:
    """How many of the turned points are on no face. It stops counting at `most`."""
    misses = 0
    for i in range(len(points)):
        x = math.floor(column + (cos * points[i, 0] - sin * points[i, 1]) / size)
        y = math.floor(row + (sin * points[i, 0] + cos * points[i, 1]) / size)
        misses += not (0 <= y < faces.shape[0] and 0 <= x < faces.shape[1] and faces[y, x])
        if misses >= most:
            break
    return misses


@compiled
def _candidates(faces: np.ndarray, size: float, column: float, row: float, points: np.ndarray, heading: float) -> list:
    """The best turn and the best shift, each if it misses under two thirds as often as the fan does as it is."""
    enough, found = 2 * _misses(faces, size, column, row, points, 1.0, 0.0, len(points)) // 3, [(0.0, 0.0, 0.0, False)]
    flipped, fewest = points.copy(), enough
    for i in range(len(points)):
        flipped[i, 1] = -points[i, 1]
    for mirrored in (False, True):
        for turn in TURNS:
            angle, own = turn + 2 * heading * mirrored, flipped if mirrored else points
            misses = _misses(faces, size, column, row, own, math.cos(angle), math.sin(angle), fewest)
            if misses < fewest:
                fewest, found[0] = misses, (0.0, 0.0, turn, mirrored)
    if fewest == enough:
        found.pop()
    fewest, best = enough, (0.0, 0.0, 0.0, False)
    for x in SHIFTS:
        for y in SHIFTS:
            misses = _misses(faces, size, column + x / size, row + y / size, points, 1.0, 0.0, fewest)
            if misses < fewest:
                fewest, best = misses, (x, y, 0.0, False)
    if fewest < enough:
        found.append(best)
    return found
