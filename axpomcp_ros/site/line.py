"""Poses and lines in the plane. A *position* is a distance along a line, in metres."""

import math
from typing import NamedTuple

import numpy as np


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

    def place(self, points: np.ndarray) -> np.ndarray:
        """[point, (x, y)], given in this pose's own frame."""
        placed = np.ascontiguousarray(points, float).view(complex) * complex(math.cos(self.yaw), math.sin(self.yaw))
        return (placed + complex(self.x, self.y)).view(float)

    def relative(self, points: np.ndarray) -> np.ndarray:
        """The reverse of `place`."""
        return Pose(0, 0, -self.yaw).place(np.subtract(points, (self.x, self.y)))


class Projection(NamedTuple):
    """Points against straight pieces of a line, as [point, piece]."""

    positions: np.ndarray
    distances: np.ndarray
    headings: np.ndarray  # [piece]


class Line:
    """Straight pieces through `points`, no two of them alike, which lie at `positions`."""

    def __init__(self, points: np.ndarray, positions: np.ndarray) -> None:
        self.points, self.positions, self.length = points, positions, float(positions[-1])
        self._vectors, self._spans = np.diff(points, axis=0), np.diff(positions)
        self._squares = np.maximum((self._vectors**2).sum(axis=1), 1e-18)
        self._headings = np.arctan2(self._vectors[:, 1], self._vectors[:, 0])

    @staticmethod
    def through(points: np.ndarray) -> "Line | None":
        """None if the points are all in one place."""
        positions = np.append(0, np.hypot(*np.diff(points, axis=0).T).cumsum())
        kept = np.append(True, np.diff(positions) > 1e-6)
        return Line(points[kept], positions[kept]) if kept.sum() > 1 else None

    def points_at(self, positions: np.ndarray) -> np.ndarray:
        """[position, (x, y)]. Beyond either end, the line goes straight on."""
        pieces = self.positions[1:-1].searchsorted(positions, side="right")
        shares = (positions - self.positions[pieces]) / self._spans[pieces]
        return self.points[pieces] + self._vectors[pieces] * shares[:, None]

    def pose_at(self, position: float) -> Pose:
        """Beyond either end, the line goes straight on."""
        piece = min(max(int(self.positions.searchsorted(position, side="right")) - 1, 0), len(self._spans) - 1)
        (x, y), (dx, dy) = self.points[piece].tolist(), self._vectors[piece].tolist()
        share = float((position - self.positions[piece]) / self._spans[piece])
        return Pose(x + share * dx, y + share * dy, float(self._headings[piece]))

    def project(self, points: np.ndarray, low: float = 0.0, high: float = math.inf) -> Projection:
        """Onto the pieces between two positions, so the cost does not grow with the line."""
        first = min(max(int(self.positions.searchsorted(low, side="right")) - 1, 0), len(self._spans) - 1)
        pieces = slice(first, min(max(int(self.positions.searchsorted(high)), first + 1), len(self._spans)))
        begins, spans, (vx, vy) = self.positions[pieces], self._spans[pieces], self._vectors[pieces].T
        dx, dy = points[:, :1] - self.points[pieces, 0], points[:, 1:] - self.points[pieces, 1]
        share = (dx * vx + dy * vy) / self._squares[pieces]
        share = np.minimum(
            np.maximum(share, np.maximum((low - begins) / spans, 0)), np.minimum((high - begins) / spans, 1)
        )
        return Projection(begins + share * spans, np.hypot(dx - share * vx, dy - share * vy), self._headings[pieces])
