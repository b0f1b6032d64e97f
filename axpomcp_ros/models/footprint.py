"""A robot's outline, as Nav2 states it. It needs no Numba, since the shield uses it too."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.yaml_file import parse_value

MARGIN = 0.3  # metres between the outline and a person, unless the robot's settings say otherwise
MAX_CORNERS = 64
FARTHEST = 10.0  # metres from the robot's centre to a corner

Footprint = tuple[tuple[float, float], ...]  # corners in the robot's frame; a round robot has none


def polygon_of(points: Any, what: str) -> Footprint:
    """From a list of (x, y), or from one written as text. A last corner that repeats the first is dropped."""
    try:
        corners = np.array(parse_value(points) if isinstance(points, str) else points, float)
    except (TypeError, ValueError):
        corners = np.zeros(1)
    if corners.ndim != 2 or corners.shape[1] != 2 or not (np.abs(corners) < 1e9).all():
        raise InputError(f"{what} is a list of corners, each with an x and a y, such as [[1, 0], [0, 1], [-1, -1]]")
    if len(corners) > 1 and (corners[0] == corners[-1]).all():
        corners = corners[:-1]
    if len(corners) > MAX_CORNERS:
        raise InputError(f"{what} has {len(corners):,} corners, more than the limit of {MAX_CORNERS}")
    if np.linalg.matrix_rank(corners - corners[:1], tol=1e-6) < 2:
        raise InputError(f"{what} needs three or more corners that are not on one line")
    return tuple((x, y) for x, y in corners.tolist())


def footprint_of(points: Any) -> Footprint:
    """An empty list means a round robot, as in Nav2."""
    if isinstance(points, str):
        points = parse_value(points) or ()
    if isinstance(points, list | tuple | np.ndarray) and not len(points):
        return ()
    footprint = polygon_of(points, "a footprint")
    if radius_of(footprint) > FARTHEST:
        raise InputError(
            f"a footprint reaches {radius_of(footprint):.3g} m from the robot's centre, more than the limit of "
            f"{FARTHEST:g} m; is it in metres, and in the robot's own frame?"
        )
    return footprint


def is_sound(footprint: Footprint) -> bool:
    """For one that came in a message."""
    return len(footprint) <= MAX_CORNERS and all(math.hypot(x, y) <= FARTHEST for x, y in footprint)


def radius_of(footprint: Footprint) -> float:
    return max((math.hypot(x, y) for x, y in footprint), default=0.0)


def fastest_part(footprint: Footprint, forward: float, sideways: float, turn: float) -> float:
    """The m/s of the fastest corner, or of the centre if that is more."""
    return max(math.hypot(forward - turn * y, sideways + turn * x) for x, y in ((0, 0), *footprint))


StatedFootprint = Annotated[Footprint, BeforeValidator(footprint_of)]
