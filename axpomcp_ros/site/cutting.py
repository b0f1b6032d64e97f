"""Cuts a line of points into segments at its corners, and those into subsegments."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.model import MAX_STEPS

CORNER = math.radians(20)  # of turning since the segment began
MAX_POINTS = 100_000  # of a route, once its wiggles are smoothed away; so its file can always be read back
SHORTEST = 0.5  # metres; a corner sooner than this after the last one, or before the end, does not cut
PIECE = 500  # points that are simplified at a time
_TOO_WINDING = f"the route has more than the limit of {MAX_POINTS:,} bends; smooth it, or split it into several"


def cut(
    points: np.ndarray, breaks: Sequence[int] | None = None, *, step: float = 1.0, tolerance: float = 0.02
) -> list[dict[str, Any]]:
    """The `segments` of a model file. They part at the points in `breaks`, or else at corners.

    Wiggles smaller than `tolerance` are smoothed away.
    """
    metres = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    if not metres >= 0.1:
        raise InputError("a route needs two points or more, and a length of at least 0.1 m")
    if not metres <= MAX_STEPS * step or np.abs(points).max() > 1e9:
        raise InputError(f"the route is beyond the limit of {MAX_STEPS:,} subsegments; are its points in metres?")
    points = points.round(3)
    if breaks is None:
        points = _simplified(points, tolerance)
        breaks = _corners(points)
    if len(breaks) > MAX_STEPS:
        raise InputError(f"the route is beyond the limit of {MAX_STEPS:,} segments")
    segments = []
    for first, last in itertools.pairwise([0, *breaks, len(points) - 1]):
        path = _simplified(points[first : last + 1], tolerance)
        length = float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
        if length > 0:
            count = max(1, round(length / step))
            segments.append({"lengths": [float(f"{length / count:.4g}")] * count, "path": path.tolist()})
    return segments


def _simplified(points: np.ndarray, tolerance: float) -> np.ndarray:
    """Douglas and Peucker's method, piece by piece so that the cost stays linear."""
    pieces, count = [points[:1]], 1
    for first in range(0, len(points) - 1, PIECE):
        line = shapely.LineString(points[first : first + PIECE + 1])
        pieces.append(shapely.get_coordinates(line.simplify(tolerance, preserve_topology=False))[1:])
        count += len(pieces[-1])
        if count > MAX_POINTS:
            raise InputError(_TOO_WINDING)
    points = np.concatenate(pieces)
    return points[np.append(True, np.diff(points, axis=0).any(axis=1))]


def _corners(points: np.ndarray) -> list[int]:
    pieces = np.diff(points, axis=0)
    headings, lengths = np.arctan2(pieces[:, 1], pieces[:, 0]), np.linalg.norm(pieces, axis=1)
    positions = np.append(0, lengths.cumsum())
    breaks, longest = [0], 0  # a segment's direction is that of the longest of its first pieces
    for i in range(1, len(pieces)):
        turned = abs(math.remainder(headings[i] - headings[longest], math.tau)) >= CORNER
        if turned and min(positions[i] - positions[breaks[-1]], positions[-1] - positions[i]) >= SHORTEST:
            breaks.append(i)
            longest = i
        elif positions[i] - positions[breaks[-1]] < SHORTEST and lengths[i] > lengths[longest]:
            longest = i
    return breaks[1:]
