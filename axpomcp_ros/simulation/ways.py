"""Ways across a map for simulated robots and people."""

import math

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.site.line import Line
from axpomcp_ros.site.occupancy import Map

GRID = 0.2  # metres between the places that a way goes through
BERTH = 1.0  # from walls, within which a way costs more
SMOOTHING = 1.5  # in places


class Ways:
    """For something of `radius`, on the largest connected part of the floor. `boxes` are [box, (x, y, radius)]."""

    def __init__(self, static: Map, radius: float, boxes: np.ndarray) -> None:
        stride = max(1, round(GRID / static.resolution))
        solid = static.walls if static.floor is None else ~static.floor
        solid = ndimage.maximum_filter(solid, stride, mode="constant", cval=True)[::stride, ::stride]
        room = ndimage.distance_transform_edt(np.pad(~solid, 1))[1:-1, 1:-1] * stride * static.resolution
        rows, columns = np.indices(room.shape) * stride
        places = static.centres((rows * static.walls.shape[1] + columns).ravel()).reshape(*room.shape, 2)
        for x, y, size in boxes:
            room = np.minimum(room, np.hypot(places[..., 0] - x, places[..., 1] - y) - size)
        parts, count = ndimage.label(room > radius)
        if not count:
            raise InputError("the map has no floor that is wide enough to drive on")
        passable = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
        self._blocked = Map(~passable, stride * static.resolution, static.origin)
        self.places, self.room = places[passable], room[passable]  # [place, (x, y)], and its distance from any wall

        numbers = np.pad(np.where(passable, passable.cumsum().reshape(passable.shape) - 1, -1), 1, constant_values=-1)
        effort, size, edges = 1 + 3 * (1 - self.room / BERTH).clip(0) ** 2, len(self.places), []
        for up, right in [(0, 1), (1, -1), (1, 0), (1, 1)]:
            others = np.roll(numbers, (-up, -right), (0, 1))
            a, b = (each[(numbers >= 0) & (others >= 0)] for each in (numbers, others))
            edges.append(sparse.csr_matrix((math.hypot(up, right) * (effort[a] + effort[b]), (a, b)), (size, size)))
        self._graph = sum(edges)
        self._next: dict[int, np.ndarray] = {}  # for each goal, the next place from every other

    def has_room(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._blocked.contains(x, y) & ~self._blocked.has_wall(x, y)

    def nearest(self, x: float, y: float) -> int:
        return int(np.hypot(self.places[:, 0] - x, self.places[:, 1] - y).argmin())

    def between(self, start: int, goal: int) -> Line | None:
        """None if they are the same place."""
        if goal not in self._next:
            self._next[goal] = csgraph.dijkstra(self._graph, directed=False, indices=goal, return_predecessors=True)[1]
        way = [start]
        while way[-1] != goal:
            way.append(self._next[goal][way[-1]])
        points = self.places[way]
        points[1:-1] = ndimage.gaussian_filter1d(points, SMOOTHING, axis=0, mode="nearest")[1:-1]
        return Line.through(points)
