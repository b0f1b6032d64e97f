"""A static map: which cells are walls."""

import hashlib
import math
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.model import digest

MAX_CELLS = 64_000_000
OCCUPIED = 100  # in an OccupancyGrid; AMCL and the static layer take nothing less for a wall
LIKELY = 65  # Cartographer's cells are graded, and hardly any get to that; the map saver takes this much
ALIKE = 0.8  # the share of their walls that two maps of one site have in common
ASKEW = 0.1  # metres by which two such maps may differ; Humble's map saver rounds the origin
SAMPLE = 2000  # walls that stand for all
STANCE = 0.45  # metres from a person's centre to where their legs may have been mapped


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

    def has_wall_near(self, points: np.ndarray) -> np.ndarray:
        """For [point, (x, y)], within ASKEW along either axis."""
        cells = math.ceil(ASKEW / self.resolution)
        shifts, (x, y) = np.linspace(-ASKEW, ASKEW, 2 * min(cells, 10) + 1)[:, None], points.T
        return (self.has_wall(x + shifts, y + 0 * shifts) | self.has_wall(x + 0 * shifts, y + shifts)).any(axis=0)

    def keeps(self, other: "Map") -> bool:
        """Whether it has most of the other's walls, as a map that has grown does."""
        return _share(self.has_wall_near(other._sample())) >= ALIKE

    def fit_to(self, known: "Map") -> float:
        """The share of their walls that they have in common; or 0 if they are not of one floor.

        What this has beyond the floor that is `known` does not count.
        """
        own = self._sample()
        shared = known.has_wall_near(own)
        on_its_floor = known._replace(walls=~known.walls if known.floor is None else known.floor).has_wall(*own.T)
        share = min(_share(shared[shared | on_its_floor]), _share(self.has_wall_near(known._sample())))
        return share if share >= ALIKE else 0.0

    def without_news_at(self, places: np.ndarray, old: "Map") -> "Map":
        """Without the walls within a person's reach of each place that the `old` map did not have."""
        walls, span = self.walls.copy() if len(places) else self.walls, math.ceil(STANCE / self.resolution)
        for column, row in ((places - self.origin) // self.resolution).astype(int).tolist():
            low, left = max(row - span, 0), max(column - span, 0)
            rows, columns = np.nonzero(walls[low : max(row + span + 1, 0), left : max(column + span + 1, 0)])
            cells = (rows + low) * walls.shape[1] + columns + left
            walls.flat[cells[~old.has_wall_near(self.centres(cells))]] = False
        return self._replace(walls=walls)

    def _sample(self) -> np.ndarray:
        cells = np.flatnonzero(self.walls)
        return self.centres(cells[:: len(cells) // SAMPLE + 1])


def _share(truths: np.ndarray) -> float:
    return float(truths.mean()) if len(truths) else 1.0


def from_grid(message: Any) -> Map:
    """From an OccupancyGrid, live or recorded."""
    info, cells = message.info, np.asarray(message.data)
    origin = float(info.origin.position.x), float(info.origin.position.y)
    if not (
        0 < cells.size == info.height * info.width and 0 < info.resolution < math.inf and math.isfinite(sum(origin))
    ):
        raise InputError("the map's size, resolution or origin is not valid")
    if cells.size > MAX_CELLS:
        raise InputError(f"the map has more than the limit of {MAX_CELLS:,} cells")
    certain, likely = cells == OCCUPIED, cells >= LIKELY
    walls = certain if 2 * np.count_nonzero(certain) >= np.count_nonzero(likely) else likely
    return Map(walls.reshape(info.height, info.width), float(info.resolution), origin)
