"""A simulated laser: rays against the walls of a map, and against discs."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map
from axpomcp_ros.site.route import Route

RADIUS = 0.06  # of a piece of clutter, metres
BESIDE = (0.25, 0.4)  # how far from the route its centre is
NOISE = 0.01
# A cheap laser's flaws.
MORE_NOISE = 0.017  # metres, which makes 0.02 in all
VEILING, EDGE = 0.3, (0.25, 2.0)  # the chance that a beam at an edge of this many metres reads between its two sides
DROPOUTS, DUST = 0.02, 0.3  # the share of the beams with no return, and the false returns in a scan


class Scan(NamedTuple):
    """The fields of a LaserScan that say what was seen."""

    ranges: np.ndarray
    angle_min: float
    angle_increment: float
    range_min: float = 0.12
    range_max: float = 3.5


def place_clutter(model: Velocity, route: Route, difficulties: list[int], rng: np.random.Generator) -> np.ndarray:
    """[piece, (x, y, radius)]. A step has one as often as the slowest speed's table has it show an obstacle."""
    chances = model.sensor[0, np.array(difficulties)[model.segment_of], model.observation_index("obstacle")]
    pieces = [
        route.pose_at(route.edges[step] + model.lengths[step] * rng.uniform(0.4, 0.6)).then(
            Pose(0, rng.choice([-1, 1]) * rng.uniform(*BESIDE), 0)
        )
        for step in np.flatnonzero(rng.random(model.steps) < chances)
    ]
    return np.reshape([(piece.x, piece.y, RADIUS) for piece in pieces], (-1, 3))


def cast(
    pose: Pose, static: Map | None, discs: np.ndarray, rng: np.random.Generator, beams: int = 360, reach: float = 3.5
) -> Scan:
    """`discs` are [disc, (x, y, radius)]."""
    scan = Scan(np.full(beams, np.inf), -math.pi, math.tau / beams, range_max=reach)
    angles, ranges = pose.yaw + scan.angle_min + scan.angle_increment * np.arange(beams), scan.ranges
    if static:
        ranges = to_walls(pose, static, angles, reach)
    centres, radii = discs[:, :2] - pose[:2], discs[:, 2]
    along = np.column_stack([np.cos(angles), np.sin(angles)]) @ centres.T
    inside = radii**2 - (centres**2).sum(axis=1) + along**2
    hits = np.where((inside > 0) & (along > 0), along - np.sqrt(np.abs(inside)), np.inf)
    ranges = np.minimum(ranges, hits.min(axis=1, initial=np.inf)) + rng.normal(0, NOISE, beams)
    ranges[ranges < scan.range_min] = -np.inf
    ranges[ranges > scan.range_max] = np.inf
    return scan._replace(ranges=ranges.astype(np.float32))


def to_walls(pose: Pose, static: Map, angles: np.ndarray, reach: float) -> np.ndarray:
    column, row = np.subtract(pose[:2], static.origin) / static.resolution
    return _to_walls(static.walls, row, column, angles, reach / static.resolution) * static.resolution


def flawed(scan: Scan, rng: np.random.Generator) -> Scan:
    count, ranges = len(scan.ranges), scan.ranges.astype(float)
    with np.errstate(invalid="ignore"):
        steps = np.diff(ranges, append=ranges[0])
    veiled = (EDGE[0] < np.abs(steps)) & (np.abs(steps) < EDGE[1]) & (rng.random(count) < VEILING)
    ranges[veiled] += steps[veiled] * rng.random(np.count_nonzero(veiled))
    ranges += rng.normal(0, MORE_NOISE, count)
    ranges[rng.random(count) < DROPOUTS] = np.inf
    specks = rng.integers(count, size=rng.poisson(DUST))
    ranges[specks] = np.minimum(ranges[specks], rng.uniform(2 * scan.range_min, scan.range_max, len(specks)))
    return scan._replace(ranges=ranges.astype(np.float32))


@compiled
def _to_walls(walls: np.ndarray, row: float, column: float, angles: np.ndarray, reach: float) -> np.ndarray:
    """In cells."""
    ranges = np.full(len(angles), np.inf)
    for beam in range(len(angles)):
        up, right, depth = math.sin(angles[beam]), math.cos(angles[beam]), 0.0
        while depth < reach:
            y, x = row + up * depth, column + right * depth
            if 0 <= y < walls.shape[0] and 0 <= x < walls.shape[1] and walls[int(y), int(x)]:
                ranges[beam] = depth
                break
            depth += 0.7
    return ranges
