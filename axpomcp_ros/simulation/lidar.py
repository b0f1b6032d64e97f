"""A simulated 3D lidar: rings of rays against the floor, the ceiling, the walls of a map and upright cylinders."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.simulation.laser import DROPOUTS, to_walls
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

CEILING, NOISE, DUST = 3.0, 0.02, 3  # metres, metres, and the false returns in a cloud


class Lidar(NamedTuple):
    origin: tuple[float, float, float] = (0.0, 0.0, 0.5)
    rings: int = 16
    columns: int = 900
    spread: float = math.radians(15)  # above and below the level
    reach: float = 20.0

    def cast(
        self, robot: Pose, static: Map, cylinders: np.ndarray, rng: np.random.Generator, pitch: float = 0.0
    ) -> np.ndarray:
        """[point, (x, y, z)], as a robot has them that takes itself to be level.

        `cylinders` are [cylinder, (x, y, radius, bottom, top)].
        """
        sensor, height = robot.then(Pose(*self.origin[:2], 0.0)), self.origin[2]
        bearings = np.arange(self.columns) * math.tau / self.columns
        slopes = np.tan(np.linspace(-self.spread, self.spread, self.rings))
        true_slopes = slopes - math.tan(pitch) * np.cos(bearings)[:, None]
        walls = to_walls(sensor, static, sensor.yaw + bearings, self.reach)
        depths = _depths(walls, sensor.yaw + bearings, true_slopes, cylinders - (*sensor[:2], 0, 0, 0), height)
        depths.flat[rng.integers(depths.size, size=DUST)] *= rng.random(DUST)
        columns, rings = np.nonzero((depths < self.reach) & (rng.random(depths.shape) > DROPOUTS))
        depths = depths[columns, rings] + rng.normal(0, NOISE, len(rings))
        return (
            depths[:, None] * np.column_stack([np.cos(bearings)[columns], np.sin(bearings)[columns], slopes[rings]])
            + self.origin
        )


@compiled
def _depths(
    walls: np.ndarray, angles: np.ndarray, slopes: np.ndarray, cylinders: np.ndarray, height: float
) -> np.ndarray:
    """[column, ring], along the floor."""
    depths = np.empty_like(slopes)
    for column in range(len(angles)):
        for ring in range(slopes.shape[1]):
            slope = slopes[column, ring]
            depths[column, ring] = min(walls[column], abs((CEILING - height if slope > 0 else height) / slope))
        cos, sin = math.cos(angles[column]), math.sin(angles[column])
        for i in range(len(cylinders)):
            along, across = cylinders[i, 0] * cos + cylinders[i, 1] * sin, cylinders[i, 1] * cos - cylinders[i, 0] * sin
            if along <= 0 or abs(across) >= cylinders[i, 2]:
                continue
            half = math.sqrt(cylinders[i, 2] ** 2 - across**2)
            for ring in range(slopes.shape[1]):
                slope = slopes[column, ring]
                bottom, top = (cylinders[i, 3] - height) / slope, (cylinders[i, 4] - height) / slope
                enters = max(along - half, min(bottom, top), 0.0)
                if enters < min(along + half, max(bottom, top)):
                    depths[column, ring] = min(depths[column, ring], enters)
    return depths
