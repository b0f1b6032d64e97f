"""A velocity model's route in the map frame. A *position* is a distance along it, in metres."""

import bisect
import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.velocity import Velocity


class Pose(NamedTuple):
    x: float
    y: float
    yaw: float

    def then(self, other: "Pose") -> "Pose":
        """`other`, given in this pose's own frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * other.x - sin * other.y, self.y + sin * other.x + cos * other.y, self.yaw + other.yaw
        )


class Projection(NamedTuple):
    """Points against straight pieces of the route, as [point, piece]."""

    positions: np.ndarray
    distances: np.ndarray
    headings: np.ndarray  # [piece]


class Route:
    """A model with no paths is laid out as a straight line."""

    def __init__(self, model: Velocity) -> None:
        self.edges: list[float] = [0.0, *np.cumsum(model.lengths).tolist()]  # where each step begins, then the end
        self.length = self.edges[-1]
        points, positions = [np.array([(model.file.segments[0].path or [(0.0, 0.0)])[0]])], [np.zeros(1)]
        for segment, first, last in zip(model.file.segments, model.starts, model.starts[1:], strict=False):
            begin, end = self.edges[first], self.edges[last]
            path = np.array(segment.path or [(begin, 0), (end, 0)], float)
            pieces = np.linalg.norm(np.diff(path, axis=0), axis=1)
            points.append(path[1:][pieces > 1e-9])
            positions.append(begin + (end - begin) * (pieces.cumsum() / pieces.sum())[pieces > 1e-9])
        self.points, self.positions = np.concatenate(points), np.concatenate(positions)
        self._vectors, self._spans = np.diff(self.points, axis=0), np.diff(self.positions)
        self._squares = np.maximum((self._vectors**2).sum(axis=1), 1e-18)
        self._headings = np.arctan2(self._vectors[:, 1], self._vectors[:, 0])

    def step_at(self, position: float) -> int:
        """The number of steps, once past the end."""
        return max(0, bisect.bisect_right(self.edges, position) - 1)

    def pose_at(self, position: float) -> Pose:
        """Beyond either end, the route goes straight on."""
        piece = min(max(int(self.positions.searchsorted(position, side="right")) - 1, 0), len(self._spans) - 1)
        x, y = self.points[piece] + self._vectors[piece] * (position - self.positions[piece]) / self._spans[piece]
        return Pose(float(x), float(y), float(self._headings[piece]))

    def line(self, first: int, last: int) -> np.ndarray:
        """[point, (x, y)] from the beginning of step `first` to the beginning of step `last`."""
        low, high = self.edges[first], self.edges[last]
        inner = self.points[self.positions.searchsorted(low, side="right") : self.positions.searchsorted(high)]
        return np.vstack([self.pose_at(low)[:2], inner, self.pose_at(high)[:2]])

    def project(self, points: np.ndarray, low: float = 0.0, high: float = math.inf) -> Projection:
        """Onto the pieces between two positions, so the cost does not grow with the route."""
        first = min(max(int(self.positions.searchsorted(low, side="right")) - 1, 0), len(self._spans) - 1)
        pieces = slice(first, min(max(int(self.positions.searchsorted(high)), first + 1), len(self._spans)))
        begins, spans, (vx, vy) = self.positions[pieces], self._spans[pieces], self._vectors[pieces].T
        dx, dy = points[:, :1] - self.points[pieces, 0], points[:, 1:] - self.points[pieces, 1]
        share = (dx * vx + dy * vy) / self._squares[pieces]
        share = np.minimum(
            np.maximum(share, np.maximum((low - begins) / spans, 0)), np.minimum((high - begins) / spans, 1)
        )
        return Projection(begins + share * spans, np.hypot(dx - share * vx, dy - share * vy), self._headings[pieces])

    def nearest(self, pose: Pose, low: float, high: float, *, near: float) -> tuple[float, float, float]:
        """The position between `low` and `high` that fits the pose best, its distance, and the route's heading.

        Heading counts a little, and so does being `near`, which tells the two ways of a hairpin apart.
        """
        (positions,), (distances,), headings = self.project(np.array([pose[:2]]), low, high)
        best = int((distances - 0.1 * np.cos(headings - pose.yaw) + 0.1 * np.abs(positions - near)).argmin())
        return float(positions[best]), float(distances[best]), float(headings[best])
