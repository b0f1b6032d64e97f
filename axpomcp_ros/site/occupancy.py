"""A static map: which cells are walls."""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.model import digest

MAX_CELLS = 64_000_000
OCCUPIED = 100  # in an OccupancyGrid; AMCL and the static layer take nothing less for a wall
ALIKE = 0.8  # the share of their walls that two maps of one site have in common


class Map(NamedTuple):
    walls: np.ndarray  # [row, column] of bool; row 0 is at the origin
    resolution: float  # metres a cell
    origin: tuple[float, float]  # its rows run along x: Nav2 ignores the yaw of a map
    # Of a map that was read from a file:
    floor: np.ndarray | None = None  # the cells that are known to be free

    def has_wall(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """False beyond the map's edge."""
        column, row = (x - self.origin[0]) / self.resolution, (y - self.origin[1]) / self.resolution
        height, width = self.walls.shape
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        return self.walls[(row * inside).astype(np.intp), (column * inside).astype(np.intp)] & inside

    def contains(self, x: Any, y: Any, margin: float = 0.0) -> Any:
        """Whether a place, or each of two arrays of them, lies on the map or within `margin` of it."""
        (left, bottom), (rows, columns) = self.origin, self.walls.shape
        right, top = left + columns * self.resolution, bottom + rows * self.resolution
        return (left - margin <= x) & (x <= right + margin) & (bottom - margin <= y) & (y <= top + margin)

    def centres(self, cells: np.ndarray) -> np.ndarray:
        """[cell, (x, y)] of flat indexes into `walls`."""
        rows, columns = np.divmod(cells, self.walls.shape[1])
        return (np.column_stack([columns, rows]) + 0.5) * self.resolution + self.origin

    @property
    def fingerprint(self) -> str:
        packed = hashlib.sha256(np.packbits(self.walls).tobytes()).hexdigest()
        return digest(packed, np.array([*self.walls.shape, self.resolution, *self.origin]))

    def resembles(self, other: "Map") -> bool:
        """Whether most walls of each are walls of the other."""
        for one, another in [(self, other), (other, self)]:
            cells = np.flatnonzero(one.walls)
            points = one.centres(cells[:: len(cells) // 2000 + 1])
            if len(cells) and another.has_wall(*points.T).mean() < ALIKE:
                return False
        return True


def from_grid(message: Any) -> Map:
    """From an OccupancyGrid, live or recorded."""
    info, cells = message.info, np.asarray(message.data)
    origin = float(info.origin.position.x), float(info.origin.position.y)
    if not (
        0 < cells.size == info.height * info.width and 0 < info.resolution < math.inf and math.isfinite(sum(origin))
    ):
        raise InputError("the map's size, resolution or origin is not valid")
    return Map(cells.reshape(info.height, info.width) == OCCUPIED, float(info.resolution), origin)
