"""A scan against the map: where it fits best, which returns are walls, and whether it fits at all."""

import math

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.compiling import compiled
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


class Walls:
    """The cost of each question is independent of the map's size. Points are [point, (x, y)] in the map frame."""

    def __init__(self, static: Map, margin: float) -> None:
        self.map = static
        size = static.resolution
        self._cells = np.ascontiguousarray(static.walls)
        self._frame = float(static.origin[0]), float(static.origin[1]), size
        reach = math.ceil(max(PULL, margin) / size) + 1
        if reach > MAX_CELLS:
            raise InputError(f"the map's cells of {size:g} m are too fine for a wall_margin of {margin:g} m")
        steps = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
        distances = np.hypot(*steps.T)
        order = distances.argsort(kind="stable")
        self._spiral, self._distances = steps[order], distances[order] * size
        self._pull, self._margin = self._within(PULL), self._within(margin)

    def near(self, points: np.ndarray, metres: float | None = None) -> np.ndarray:
        """Whether each point has a wall within `metres`, or else within the margin."""
        return _near(self._cells, self._frame, self._margin if metres is None else self._within(metres), points)

    def correction(self, robot: Pose, points: np.ndarray, guess: np.ndarray) -> np.ndarray:
        """What to add to the robot's pose for its returns to lie on the walls. `points` are in the robot's frame.

        It is point-to-line ICP from `guess`, which fades wherever the walls say nothing.
        """
        for _ in range(2):
            pose = Pose(*(guess + robot).tolist())
            stiffness, force, matches = _springs(self._cells, self._frame, self._pull, pose.place(points), *pose[:2])
            if matches < FEWEST_MATCHES:
                return 0.9 * guess
            step = np.linalg.solve(stiffness + _DAMPING, force - _FADING * guess)
            guess = np.minimum(np.maximum(guess + step, -_LIMITS), _LIMITS)
            if step @ step < SETTLED**2:
                break
        return guess

    def contradicted(self, laser: Pose, beams: Beams) -> tuple[np.ndarray, float, float]:
        """Which beams pass through a wall; the share that have a return; and the share that end on a wall.

        A sample of the beams stands for them all.
        """
        fan = laser.x, laser.y, laser.yaw + beams.first, beams.increment, min(beams.reach, CHECKED_RANGE)
        return _rays(self._cells, self._frame, self._margin, beams.ranges, fan)

    def _within(self, metres: float) -> np.ndarray:
        return self._spiral[: self._distances.searchsorted(metres + self.map.resolution / 2, side="right")]


_LIMITS = np.array([MAX_SHIFT, MAX_SHIFT, MAX_TURN])
_DAMPING, _FADING = np.diag([1.0, 1.0, 10.0]), np.array([1.0, 1.0, 10.0])  # in matched returns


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
def _springs(
    cells: np.ndarray, frame: tuple, spiral: np.ndarray, points: np.ndarray, x: float, y: float
) -> tuple[np.ndarray, np.ndarray, int]:
    """The normal equations of a shift and a turn about (x, y) that bring the returns to the walls' faces."""
    size = frame[2]
    own_row, own_column = _to_cells(frame, x, y)
    stiffness, force, matches, last = np.zeros((3, 3)), np.zeros(3), 0, -1
    for i in range(len(points)):
        if last >= 0 and (points[i, 0] - points[last, 0]) ** 2 + (points[i, 1] - points[last, 1]) ** 2 < SPACING**2:
            continue
        last = i
        row, column = _to_cells(frame, points[i, 0], points[i, 1])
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
        lever = (normal_x, normal_y, normal_y * (points[i, 0] - x) - normal_x * (points[i, 1] - y))
        distance = (cells_away - 0.5 if inside else cells_away + 0.5) * size  # to the middle of the face's cell
        weight = 1 / (1 + (distance / 0.15) ** 2)
        for a in range(3):
            force[a] += weight * lever[a] * distance
            for b in range(3):
                stiffness[a, b] += weight * lever[a] * lever[b]
        matches += 1
    return stiffness, force, matches


@compiled
def _rays(
    cells: np.ndarray, frame: tuple, spiral: np.ndarray, ranges: np.ndarray, fan: tuple
) -> tuple[np.ndarray, float, float]:
    x, y, first, increment, reach = fan
    returns = ending = 0.0
    through, stride = np.zeros(len(ranges), np.bool_), max(1, len(ranges) // CHECKED_BEAMS)
    size = frame[2]
    row, column = _to_cells(frame, x, y)
    for beam in range(0, len(ranges), stride):
        if math.isnan(ranges[beam]):
            continue
        angle = first + increment * beam
        far_row, far_column = _to_cells(frame, x + math.cos(angle), y + math.sin(angle))
        up, right, depth = far_row - row, far_column - column, ranges[beam]
        returns += stride / len(ranges) if depth < math.inf else 0
        if depth < math.inf and _is_at_a_face(cells, spiral, row + up * depth, column + right * depth, -up, -right):
            ending += stride / len(ranges)  # whatever it has passed: something that was mapped may have been moved
            continue
        for step in range(int((min(depth, reach) - THROUGH) / size)):
            if _is_wall(cells, math.floor(row + up * step * size), math.floor(column + right * step * size)):
                through[beam : beam + stride] = True
                break
    return through, returns, ending
