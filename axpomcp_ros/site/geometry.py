"""From the poses and transforms of ROS messages, live or recorded, to the plane."""

import math
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.site.line import Pose


class Mount(NamedTuple):
    """Where the laser is on the robot."""

    pose: Pose = Pose(0.0, 0.0, 0.0)
    upside_down: bool = False
    tilt: float = 0.0  # radians between its plane and the floor


def matrix(position: Any, rotation: Any) -> np.ndarray:
    """4 by 4, from anything with x, y, z, and a quaternion. One of all zeros gives NaN.

    It runs for every transform of a bag, and SciPy's `Rotation` takes five times as long.
    """
    x, y, z, w = rotation.x, rotation.y, rotation.z, rotation.w
    s = 2 / (x * x + y * y + z * z + w * w or math.nan)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), position.x],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), position.y],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), position.z],
            [0, 0, 0, 1],
        ]
    )


def flattened(transform: np.ndarray) -> Mount:
    pose = Pose(float(transform[0, 3]), float(transform[1, 3]), math.atan2(transform[1, 0], transform[0, 0]))
    upright = float(transform[2, 2])
    return Mount(pose, upright < 0, math.acos(min(abs(upright), 1)))


def pose_of(message: Any) -> Pose:
    """Of a Pose, Odometry, PoseStamped or PoseWithCovarianceStamped."""
    while hasattr(message, "pose"):
        message = message.pose
    return flattened(matrix(message.position, message.orientation)).pose


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def between(first: Pose, second: Pose, share: float) -> Pose:
    turn = math.remainder(second.yaw - first.yaw, math.tau)
    return Pose(
        first.x + share * (second.x - first.x), first.y + share * (second.y - first.y), first.yaw + share * turn
    )
