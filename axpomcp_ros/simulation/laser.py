"""A simulated laser: rays against the walls of a map, and against clutter placed by hidden difficulty."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.route import Pose, Route
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.site.occupancy import Map

RADIUS = 0.06  # of a piece of clutter, metres
BESIDE = (0.25, 0.4)  # how far from the route its centre is
NOISE = 0.01


class Scan(NamedTuple):
    """The fields of a LaserScan that say what was seen."""

    ranges: np.ndarray
    angle_min: float
    angle_increment: float
    range_min: float = 0.12
    range_max: float = 3.5


def place_clutter(model: Velocity, route: Route, difficulties: list[int], rng: np.random.Generator) -> np.ndarray:
    """[piece, (x, y)]. A step has a piece as often as the slowest speed's table says that it shows an obstacle."""
    chances = model.sensor[0, np.array(difficulties)[model.segment_of], model.observation_index("obstacle")]
    pieces = [
        route.pose_at(route.edges[step] + model.lengths[step] * rng.uniform(0.4, 0.6)).then(
            Pose(0, rng.choice([-1, 1]) * rng.uniform(*BESIDE), 0)
        )
        for step in np.flatnonzero(rng.random(model.steps) < chances)
    ]
    return np.reshape([piece[:2] for piece in pieces], (-1, 2))


def cast(pose: Pose, static: Map | None, clutter: np.ndarray, rng: np.random.Generator, beams: int = 360) -> Scan:
    scan = Scan(np.full(beams, np.inf), -math.pi, math.tau / beams)
    angles = pose.yaw + scan.angle_min + scan.angle_increment * np.arange(beams)
    rays, ranges = np.column_stack([np.cos(angles), np.sin(angles)]), scan.ranges
    if static:
        depths = np.arange(0, scan.range_max, 0.7 * static.resolution)
        walls = static.has_wall(pose.x + rays[:, :1] * depths, pose.y + rays[:, 1:] * depths)
        ranges = np.where(walls.any(axis=1), depths[walls.argmax(axis=1)], np.inf)
    centres = clutter - pose[:2]
    centres = centres[(centres**2).sum(axis=1) < (scan.range_max + RADIUS) ** 2]
    along = rays @ centres.T
    inside = RADIUS**2 - (centres**2).sum(axis=1) + along**2
    hits = np.where((inside > 0) & (along > 0), along - np.sqrt(np.abs(inside)), np.inf)
    ranges = np.minimum(ranges, hits.min(axis=1, initial=np.inf)) + rng.normal(0, NOISE, beams)
    ranges[ranges < scan.range_min] = -np.inf
    ranges[ranges > scan.range_max] = np.inf
    return scan._replace(ranges=ranges.astype(np.float32))
