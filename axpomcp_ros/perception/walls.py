"""A scan against the map: where it fits best, which returns are walls, and whether it fits at all."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.sources import Fan, Returns
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

PULL = 0.35  # metres over which a wall draws a return towards it
SPACING = 0.2  # between the returns that are matched, so that something close by does not outvote the walls
SETTLED = 0.02  # metres or radians; after a smaller step, another is not worth taking
FEWEST_MATCHES = 12
MAX_SHIFT, MAX_TURN = 0.4, 0.15  # metres and radians; a larger error is the localiser's to mend
MAX_CELLS = 200  # that are searched to either side of a return
THROUGH = 0.6  # metres that a beam must go on beyond a wall to contradict it
CHECKED_BEAMS, CHECKED_RANGE = 48, 8.0
AROUND = 0.5  # metres from a thing, in which the map's walls are checked before they are taken to explain it
STOCK = 0.7  # metres of one surface, more than a person has, that count as a wall if they are within that of one
SMALLEST_GONE = 0.5  # metres of mapped wall that must be seen through there; less may be the blur of a mapped pole


class Fit(NamedTuple):
    """Of a fan to the map, as shares of its rays."""

    through: float = 0.0  # that pass through a wall, and end on none
    beyond: float = 0.0  # those of them that end on something else
    returns: float = 0.0  # that end on something
    ending: float = 0.0  # that end on a wall


class Walls:
    """The cost of each question is independent of the map's size. Points are [point, (x, y)] in the map frame."""

    def __init__(self, static: Map, margin: float) -> None:
        self.map = static
        size = static.resolution
        self._cells = np.ascontiguousarray(static.walls)
        self._frame = float(static.origin[0]), float(static.origin[1]), size
        reach = math.ceil(max(AROUND, margin) / size) + 1
        if reach > MAX_CELLS:
            raise InputError(f"the map's cells of {size:g} m are too fine for a wall_margin of {margin:g} m")
        steps = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
        distances = np.hypot(*steps.T)
        order = distances.argsort(kind="stable")
        self._spiral, self._distances = steps[order], distances[order] * size
        self._pull, self._margin, self._around = self._within(PULL), self._within(margin), self._within(AROUND)

    def near(self, points: np.ndarray, metres: float | None = None) -> np.ndarray:
        """Whether each point has a wall within `metres`, or else within the margin."""
        return _near(self._cells, self._frame, self._margin if metres is None else self._within(metres), points)

    def explain(self, returns: Returns, small: np.ndarray, fan: Fan) -> np.ndarray:
        """Whether each return is a wall.

        So is stock that is not quite where the map has it. A `small` surface is not, if the walls round it have gone.
        """
        return _explain(self._cells, self._frame, self._margin, self._around, returns, small, fan)

    def correction(self, robot: Pose, points: np.ndarray, guess: Pose) -> Pose:
        """What to add to the robot's pose for its returns to lie on the walls. `points` are in the robot's frame.

        It is point-to-line ICP from `guess`, which fades wherever the walls say nothing.
        """
        return Pose(*_align(self._cells, self._frame, self._pull, points, tuple(robot), tuple(guess)))

    def contradicted(self, fan: Fan) -> tuple[np.ndarray, Fit]:
        """Which rays pass through a wall, and the fit. A sample of the rays stands for them all."""
        through, *shares = _rays(self._cells, self._frame, self._margin, fan, min(fan.proven, CHECKED_RANGE) - THROUGH)
        return through, Fit(*shares)

    def ranges_towards(self, x: float, y: float, bearings: np.ndarray, reach: float) -> np.ndarray:
        """Infinite where there is no wall within `reach`."""
        return _first_walls(self._cells, self._frame, x, y, bearings, reach)

    def _within(self, metres: float) -> np.ndarray:
        return self._spiral[: self._distances.searchsorted(metres + self.map.resolution / 2, side="right")]


_LIMITS = np.array([MAX_SHIFT, MAX_SHIFT, MAX_TURN])
_FADING = np.array([1.0, 1.0, 10.0])  # as stiff as so many matched returns


@compiled
def _to_cells(frame: tuple, x: float, y: float) -> tuple[float, float]:
    """The row and the column."""
    left, bottom, size = frame
    return (y - bottom) / size, (x - left) / size


@compiled
def _is_wall(cells: np.ndarray, row: int, column: int) -> bool:
    return 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1] and cells[row, column]


@compiled
def _nearest_wall(cells: np.ndarray, spiral: np.ndarray, row: float, column: float) -> int:
    """Its place in `spiral`, or -1."""
    whole_row, whole_column = math.floor(row), math.floor(column)
    for i in range(len(spiral)):
        if _is_wall(cells, whole_row + spiral[i, 0], whole_column + spiral[i, 1]):
            return i
    return -1


@compiled
def _way_out(cells: np.ndarray, spiral: np.ndarray, row: float, column: float, up: float, right: float) -> int:
    """The same for the nearest free cell on the side that (up, right) points to."""
    for i in range(len(spiral)):
        that_side = spiral[i, 0] * up + spiral[i, 1] * right > 0
        if that_side and not _is_wall(cells, math.floor(row) + spiral[i, 0], math.floor(column) + spiral[i, 1]):
            return i
    return -1


@compiled
def _is_at_a_face(cells: np.ndarray, spiral: np.ndarray, row: float, column: float, up: float, right: float) -> bool:
    return _nearest_wall(cells, spiral, row, column) >= 0 and _way_out(cells, spiral, row, column, up, right) >= 0


@compiled
def _near(cells: np.ndarray, frame: tuple, spiral: np.ndarray, points: np.ndarray) -> np.ndarray:
    found = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        row, column = _to_cells(frame, points[i, 0], points[i, 1])
        found[i] = _nearest_wall(cells, spiral, row, column) >= 0
    return found


@compiled
def _all_near(cells: np.ndarray, frame: tuple, spiral: np.ndarray, points: np.ndarray) -> bool:
    for i in range(0, len(points), 3):
        row, column = _to_cells(frame, points[i, 0], points[i, 1])
        if _nearest_wall(cells, spiral, row, column) < 0:
            return False
    return True


@compiled
def _springs(
    cells: np.ndarray, frame: tuple, spiral: np.ndarray, points: np.ndarray, x: float, y: float, yaw: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """The normal equations of a shift and a turn about (x, y) that bring the returns to the walls' faces."""
    size, cos, sin = frame[2], math.cos(yaw), math.sin(yaw)
    own_row, own_column = _to_cells(frame, x, y)
    stiffness, force, matches, last = np.zeros((3, 3)), np.zeros(3), 0, -1
    for i in range(len(points)):
        if last >= 0 and (points[i, 0] - points[last, 0]) ** 2 + (points[i, 1] - points[last, 1]) ** 2 < SPACING**2:
            continue
        last = i
        dx, dy = cos * points[i, 0] - sin * points[i, 1], sin * points[i, 0] + cos * points[i, 1]
        row, column = _to_cells(frame, x + dx, y + dy)
        inside = _is_wall(cells, math.floor(row), math.floor(column))
        if inside:
            face = _way_out(cells, spiral, row, column, own_row - row, own_column - column)
        else:
            face = _nearest_wall(cells, spiral, row, column)
        if face < 0:
            continue
        low, left = math.floor(row) + spiral[face, 0], math.floor(column) + spiral[face, 1]
        up, right = min(max(row, low), low + 1) - row, min(max(column, left), left + 1) - column
        cells_away = math.sqrt(up**2 + right**2) + 1e-9
        normal_x, normal_y = right / cells_away, up / cells_away
        lever = (normal_x, normal_y, normal_y * dx - normal_x * dy)
        distance = (cells_away - 0.5 if inside else cells_away + 0.5) * size  # to the middle of the face's cell
        weight = 1 / (1 + (distance / 0.15) ** 2)
        for a in range(3):
            force[a] += weight * lever[a] * distance
            for b in range(3):
                stiffness[a, b] += weight * lever[a] * lever[b]
        matches += 1
    return stiffness, force, matches


@compiled
def _align(
    cells: np.ndarray, frame: tuple, spiral: np.ndarray, points: np.ndarray, robot: tuple, guess: tuple
) -> tuple:
    found = np.array(guess)
    for _ in range(2):
        x, y, yaw = robot[0] + found[0], robot[1] + found[1], robot[2] + found[2]
        stiffness, force, matches = _springs(cells, frame, spiral, points, x, y, yaw)
        if matches < FEWEST_MATCHES:
            return 0.9 * found[0], 0.9 * found[1], 0.9 * found[2]
        for a in range(3):
            stiffness[a, a] += _FADING[a]
            force[a] -= _FADING[a] * found[a]
        step = np.linalg.solve(stiffness, force)
        for a in range(3):
            found[a] = min(max(found[a] + step[a], -_LIMITS[a]), _LIMITS[a])
        if step[0] ** 2 + step[1] ** 2 + step[2] ** 2 < SETTLED**2:
            break
    return found[0], found[1], found[2]


@compiled
def _first_wall(cells: np.ndarray, frame: tuple, x: float, y: float, bearing: float, reach: float) -> float:
    (row, column), up, right = _to_cells(frame, x, y), math.sin(bearing), math.cos(bearing)
    for step in range(int(reach / frame[2])):
        if _is_wall(cells, math.floor(row + up * step), math.floor(column + right * step)):
            return step * frame[2]
    return math.inf


@compiled
def _first_walls(cells: np.ndarray, frame: tuple, x: float, y: float, bearings: np.ndarray, reach: float) -> np.ndarray:
    return np.array([_first_wall(cells, frame, x, y, bearing, reach) for bearing in bearings])


@compiled
def _rays(cells: np.ndarray, frame: tuple, spiral: np.ndarray, fan: Fan, reach: float) -> tuple:
    count, passing, beyond, returns, ending = len(fan.ranges), 0.0, 0.0, 0.0, 0.0
    through, stride, ray = np.zeros(count, np.bool_), max(1, count // CHECKED_BEAMS), 0
    while ray < count:
        depth, end = fan.ranges[ray], ray + 1  # a ray stands for the next few, as long as they are of its kind
        while end < min(ray + stride, count) and (fan.ranges[end] == math.inf) == (depth == math.inf):
            end += 1
        middle, share = (ray + end) // 2, (end - ray) / count
        depth, angle = fan.ranges[middle], fan.first + fan.increment * middle
        on_a_wall = False
        if depth < math.inf:
            cos, sin = math.cos(angle), math.sin(angle)
            row, column = _to_cells(frame, fan.x + depth * cos, fan.y + depth * sin)
            on_a_wall = _is_at_a_face(cells, spiral, row, column, -sin, -cos)
            returns, ending = returns + share, ending + share * on_a_wall
        # One that ends on a wall may have passed anything: something that was mapped may have been moved.
        checked = 0.0 if on_a_wall or math.isnan(depth) else min(depth - THROUGH, reach)
        if _first_wall(cells, frame, fan.x, fan.y, angle, checked) < math.inf:
            through[ray:end] = True
            passing, beyond = passing + share, beyond + share * (depth < math.inf)
        ray = end
    return through, passing, beyond, returns, ending


@compiled
def _have_gone(cells: np.ndarray, frame: tuple, x: float, y: float, fan: Fan) -> bool:
    """Whether the rays pass through most of the walls that the map has round a place."""
    left, bottom, size = frame
    (own_row, own_column), span = _to_cells(frame, x, y), int(AROUND / size)
    mapped = gone = 0
    for row in range(int(own_row) - span, int(own_row) + span + 1):
        for column in range(int(own_column) - span + row % 2, int(own_column) + span + 1, 2):  # every other cell
            if _is_wall(cells, row, column):
                dx, dy = left + (column + 0.5) * size - fan.x, bottom + (row + 0.5) * size - fan.y
                ray = int(((math.atan2(dy, dx) - fan.first) / fan.increment + 0.5) % (math.tau / abs(fan.increment)))
                mapped += 1
                gone += ray < len(fan.ranges) and fan.ranges[ray] > math.sqrt(dx * dx + dy * dy) + THROUGH
    return 2 * gone > mapped and 2 * gone * size >= SMALLEST_GONE


@compiled
def _explain(
    cells: np.ndarray,
    frame: tuple,
    margin: np.ndarray,
    around: np.ndarray,
    returns: Returns,
    small: np.ndarray,
    fan: Fan,
) -> np.ndarray:
    points = returns.points
    on_walls, first = _near(cells, frame, margin, points), 0
    for end in range(1, len(points) + 1):
        if end < len(points) and returns.joined[end] and on_walls[end] == on_walls[first]:
            continue
        long = math.hypot(points[end - 1, 0] - points[first, 0], points[end - 1, 1] - points[first, 1]) > STOCK
        if long and not on_walls[first] and _all_near(cells, frame, around, points[first:end]):
            on_walls[first:end] = True
        first = end
    for surface in range(len(small)):
        first, end = small[surface, 0], small[surface, 1]
        middle = (first + end) // 2
        if on_walls[middle] and _have_gone(cells, frame, points[middle, 0], points[middle, 1], fan):
            on_walls[first:end] = False
    return on_walls
