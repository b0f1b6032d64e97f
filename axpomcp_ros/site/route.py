"""A velocity model's route in the map frame."""

import bisect

import numpy as np

from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.site.line import Line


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

    def step_at(self, position: float) -> int:
        """The number of steps, once past the end."""
        return max(0, bisect.bisect_right(self.edges, position) - 1)

    def line(self, first: int, last: int) -> np.ndarray:
        """[point, (x, y)] from the beginning of step `first` to the beginning of step `last`."""
        low, high = self.edges[first], self.edges[last]
        inner = self.points[self.positions.searchsorted(low, side="right") : self.positions.searchsorted(high)]
        return np.vstack([self.pose_at(low)[:2], inner, self.pose_at(high)[:2]])
