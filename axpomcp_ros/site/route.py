"""A velocity model's route in the map frame."""

import bisect

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.site.line import Line
from axpomcp_ros.site.occupancy import Map

CHUNK = 100_000  # points that are held against the map at once


class Route(Line):
    """A model with no paths is laid out as a straight line."""

    def __init__(self, model: Velocity) -> None:
        self.edges: list[float] = [0.0, *np.cumsum(model.lengths).tolist()]  # where each step begins, then the end
        points, positions = [np.array([(model.file.segments[0].path or [(0.0, 0.0)])[0]])], [np.zeros(1)]
        for segment, first, last in zip(model.file.segments, model.starts, model.starts[1:], strict=False):
            begin, end = self.edges[first], self.edges[last]
            path = np.array(segment.path or [(begin, 0), (end, 0)], float)
            pieces = np.linalg.norm(np.diff(path, axis=0), axis=1)
            points.append(path[1:][pieces > 1e-9])
            positions.append(begin + (end - begin) * (pieces.cumsum() / pieces.sum())[pieces > 1e-9])
        super().__init__(np.concatenate(points), np.concatenate(positions))
        self.length = self.edges[-1]

    def require_clear(self, static: Map) -> None:
        """Refuses a route that leaves the map or goes through a wall, and names the first place."""
        spacing = static.resolution / 3
        for start in np.arange(0, self.length, CHUNK * spacing):
            positions = np.append(np.arange(start, min(start + CHUNK * spacing, self.length), spacing), self.length)
            points = self.points_at(positions)
            outside, in_wall = ~static.contains(*points.T), static.has_wall(*points.T)
            if (outside | in_wall).any():
                first = int((outside | in_wall).argmax())
                fault = "is off the map" if outside[first] else "goes through a wall of the map"
                raise InputError(
                    f"the route {fault} at ({points[first, 0]:.2f}, {points[first, 1]:.2f}), {positions[first]:.1f} m "
                    "from its start. Move it, or check that both are in the same frame"
                )

    def step_at(self, position: float) -> int:
        """The number of steps, once past the end."""
        return max(0, bisect.bisect_right(self.edges, position) - 1)

    def line(self, first: int, last: int) -> np.ndarray:
        """[point, (x, y)] from the beginning of step `first` to the beginning of step `last`."""
        low, high = self.edges[first], self.edges[last]
        inner = self.points[self.positions.searchsorted(low, side="right") : self.positions.searchsorted(high)]
        return np.vstack([self.pose_at(low)[:2], inner, self.pose_at(high)[:2]])
