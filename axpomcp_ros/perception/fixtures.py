"""Remembers where unmapped things have stood for a long time. A pallet needs less of a berth than a person."""

import math

import numpy as np

from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.compiling import compiled
from axpomcp_ros.site.line import Pose

SETTLED = 30.0  # seconds for which a place must have been taken whenever it was seen
CELL = 0.08  # metres
SIDE = 1024  # cells; the grid wraps round, so its memory is the same on any site
REACH = 6.0  # metres within which places are remembered, and forgotten
PERIOD = 0.5  # seconds between looks for places that have become empty


class Fixtures:
    def __init__(self) -> None:
        self._owners = np.zeros((SIDE, SIDE), np.int32)  # which turn of the grid a cell is in use for; 0 for none
        self._since = np.zeros((SIDE, SIDE))
        self._swept = -math.inf

    def update(self, points: np.ndarray, laser: Pose, beams: Beams, stamp: float) -> np.ndarray:
        """Takes a scan's unmapped returns, and says which of them are fixtures."""
        if stamp < self._swept:
            self._owners[:] = 0
        if not 0 <= stamp - self._swept < PERIOD:
            self._swept = stamp
            _forget(self._owners, beams.ranges, laser.x, laser.y, laser.yaw + beams.first, beams.increment)
        return _remember(self._owners, self._since, points, laser.x, laser.y, stamp)


@compiled
def _owner(column: int, row: int) -> int:
    return 1 + (column // SIDE) % 32768 * 32768 + (row // SIDE) % 32768


@compiled
def _remember(
    owners: np.ndarray, since: np.ndarray, points: np.ndarray, x: float, y: float, stamp: float
) -> np.ndarray:
    fixed = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        column, row = math.floor(points[i, 0] / CELL), math.floor(points[i, 1] / CELL)
        for near_column in range(column - 1, column + 2):
            for near_row in range(row - 1, row + 2):
                cell = near_column % SIDE, near_row % SIDE
                if owners[cell] == _owner(near_column, near_row) and stamp - since[cell] > SETTLED:
                    fixed[i] = True
        cell = column % SIDE, row % SIDE
        if owners[cell] != _owner(column, row) and math.hypot(points[i, 0] - x, points[i, 1] - y) < REACH:
            owners[cell], since[cell] = _owner(column, row), stamp
    return fixed


@compiled
def _forget(owners: np.ndarray, ranges: np.ndarray, x: float, y: float, first: float, increment: float) -> None:
    """Frees the cells that a beam has passed through."""
    for column in range(math.floor((x - REACH) / CELL), math.ceil((x + REACH) / CELL)):
        for row in range(math.floor((y - REACH) / CELL), math.ceil((y + REACH) / CELL)):
            if owners[column % SIDE, row % SIDE] == 0 or owners[column % SIDE, row % SIDE] != _owner(column, row):
                continue
            dx, dy = (column + 0.5) * CELL - x, (row + 0.5) * CELL - y
            beam = int(((math.atan2(dy, dx) - first) / increment + 0.5) % (math.tau / abs(increment)))
            if beam < len(ranges) and ranges[beam] > math.hypot(dx, dy) + 2 * CELL:
                owners[column % SIDE, row % SIDE] = 0
