"""Whether anything gets into the stopping field, when the robot goes on for a while and then brakes."""

from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled, inlined
from axpomcp_ros.models import field
from axpomcp_ros.models.situation import RADIUS, VX, VY, X, Y
from axpomcp_ros.perception.body import Body

EDGE_POINTS = 96


class Sweeps(NamedTuple):
    """Moments of several manoeuvres."""

    manoeuvres: np.ndarray  # [moment]: which one it belongs to
    times: np.ndarray  # seconds from now
    metres: np.ndarray  # that the robot has travelled by then
    lengths: np.ndarray  # of its field then


@compiled
def hits(discs: np.ndarray, swept: Sweeps, path: np.ndarray, body: Body) -> np.ndarray:
    """For each manoeuvre, whether a disc that holds its course gets into the field.

    `path` is [moment, (x, y, direction)].
    """
    found, fields = np.zeros(swept.manoeuvres[-1] + 1, np.bool_), np.empty((1, field.COLUMNS))
    for moment in range(len(swept.times)):
        time = swept.times[moment]
        _lay(fields, body, (path[moment, 0], path[moment, 1], path[moment, 2]), swept.lengths[moment], 0.0, 0.0)
        for disc in discs:
            if field.gap(fields, 0, disc[X] + disc[VX] * time, disc[Y] + disc[VY] * time, 0.0) <= disc[RADIUS]:
                found[swept.manoeuvres[moment]] = True
    return found


@compiled
def near_misses(points: np.ndarray, spans: np.ndarray, swept: Sweeps, path: np.ndarray, body: Body) -> np.ndarray:
    """For each manoeuvre, whether anything was inside the field. `spans` has each moment's range of `points`."""
    found = np.zeros(swept.manoeuvres[-1] + 1, np.bool_)
    for moment in range(len(path)):
        own, place = points[spans[moment, 0] : spans[moment, 1]], (path[moment, 0], path[moment, 1], path[moment, 2])
        found[swept.manoeuvres[moment]] |= holds_any(own, body, place, swept.lengths[moment], 0.0, 0.0)
    return found


@compiled
def holds_any(points: np.ndarray, body: Body, place: tuple, length: float, slip: float, curvature: float) -> bool:
    """Whether any of the points is inside the field."""
    fields, least = np.empty((1, field.COLUMNS)), np.inf
    _lay(fields, body, place, length, slip, curvature)
    for i in range(len(points)):
        least = min(least, field.gap(fields, 0, points[i, 0], points[i, 1], 0.0))
    return least < 0


@compiled
def edge(body: Body, place: tuple, length: float, slip: float, curvature: float) -> np.ndarray:
    """[point, (x, y)] round the field, each found by halving a ray from within it."""
    fields, found = np.empty((1, field.COLUMNS)), np.empty((EDGE_POINTS, 2))
    _lay(fields, body, place, length, slip, curvature)
    x, y = place[0] + length / 2 * np.cos(place[2]), place[1] + length / 2 * np.sin(place[2])
    for i in range(EDGE_POINTS):
        cos, sin = np.cos(2 * np.pi * i / EDGE_POINTS), np.sin(2 * np.pi * i / EDGE_POINTS)
        inside, step = 0.0, length + 2 * body.radius + body.width
        while step > 1e-3:
            inside += step * (field.gap(fields, 0, x + (inside + step) * cos, y + (inside + step) * sin, 0.0) < 0)
            step /= 2
        found[i, 0], found[i, 1] = x + inside * cos, y + inside * sin
    return found


@compiled
def from_the_body(points: np.ndarray, body: Body) -> np.ndarray:
    """Metres to each of the points, which are in the robot's frame."""
    return np.array([field.from_outline(body.outline, points[i, 0], points[i, 1]) for i in range(len(points))])


@inlined
def _lay(fields: np.ndarray, body: Body, place: tuple, length: float, slip: float, curvature: float) -> None:
    """`place` is (x, y, direction of travel), which is `slip` radians from where the robot faces."""
    field.begin(fields, 0, place, length, body.width)
    if len(body.outline):
        pose, velocity = (place[0], place[1], place[2] - slip), (np.cos(slip), np.sin(slip), curvature)
        field.cover_arc(fields, 0, body.outline, pose, velocity, length)
