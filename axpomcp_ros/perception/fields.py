"""The stopping field, and how it sweeps the floor when the robot goes on for a while and then brakes.

The field is everything ahead of the robot within the clearance of the straight line that it needs to stop.
"""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.models.situation import RADIUS, VX, VY, X, Y


class Sweeps(NamedTuple):
    """Moments of several manoeuvres."""

    manoeuvres: np.ndarray  # [moment]: which one it belongs to
    times: np.ndarray  # seconds from now
    metres: np.ndarray  # that the robot has travelled by then
    lengths: np.ndarray  # of its field then


@compiled
def hits(discs: np.ndarray, swept: Sweeps, path: np.ndarray, clearance: float) -> np.ndarray:
    """For each manoeuvre, whether a disc that holds its course gets into the field.

    `path` is [moment, (x, y, direction)].
    """
    found = np.zeros(swept.manoeuvres[-1] + 1, np.bool_)
    for moment in range(len(swept.times)):
        time, cos, sin = swept.times[moment], math.cos(path[moment, 2]), math.sin(path[moment, 2])
        for disc in discs:
            x, y = disc[X] + disc[VX] * time - path[moment, 0], disc[Y] + disc[VY] * time - path[moment, 1]
            if _gap(x * cos + y * sin, y * cos - x * sin, swept.lengths[moment], clearance) <= disc[RADIUS]:
                found[swept.manoeuvres[moment]] = True
    return found


@compiled
def near_misses(points: np.ndarray, spans: np.ndarray, swept: Sweeps, path: np.ndarray, clearance: float) -> np.ndarray:
    """For each manoeuvre, whether anything was inside the field. `spans` has each moment's range of `points`."""
    found = np.zeros(swept.manoeuvres[-1] + 1, np.bool_)
    for moment in range(len(path)):
        cos, sin = math.cos(path[moment, 2]), math.sin(path[moment, 2])
        for i in range(spans[moment, 0], spans[moment, 1]):
            x, y = points[i, 0] - path[moment, 0], points[i, 1] - path[moment, 1]
            if _gap(x * cos + y * sin, y * cos - x * sin, swept.lengths[moment], clearance) < 0:
                found[swept.manoeuvres[moment]] = True
    return found


@compiled
def holds_any(points: np.ndarray, x: float, y: float, direction: float, length: float, clearance: float) -> bool:
    """Whether any of the points is inside the field of a robot at (x, y)."""
    cos, sin = math.cos(direction), math.sin(direction)
    for i in range(len(points)):
        dx, dy = points[i, 0] - x, points[i, 1] - y
        if _gap(dx * cos + dy * sin, dy * cos - dx * sin, length, clearance) < 0:
            return True
    return False


@compiled
def _gap(along: float, across: float, length: float, clearance: float) -> float:
    """From the field to a point in the robot's frame; negative inside."""
    if along >= 0:
        return math.sqrt(max(along - length, 0) ** 2 + across**2) - clearance
    return math.sqrt(along**2 + max(abs(across) - clearance, 0) ** 2)
