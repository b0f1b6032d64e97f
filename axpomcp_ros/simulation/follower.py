"""A path follower, and a base that does as it is told."""

import math

from axpomcp_ros.shield.gate import Command
from axpomcp_ros.site.line import Pose

TURN_RATE = 1.5  # rad/s
TURN_FIRST = 0.6  # radians off the way, beyond which the robot turns on the spot


def pursue(robot: Pose, target: Pose, speed: float, lookahead: float) -> Command:
    """Pure pursuit."""
    dx, dy = target.x - robot.x, target.y - robot.y
    error = math.remainder(math.atan2(dy, dx) - robot.yaw, math.tau)
    if abs(error) > TURN_FIRST:
        return 0.0, 0.0, 0.0, 0.0, 0.0, math.copysign(TURN_RATE, error)
    return speed, 0.0, 0.0, 0.0, 0.0, 2 * speed * math.sin(error) / max(math.hypot(dx, dy), lookahead)


def moved(robot: Pose, command: Command, seconds: float) -> Pose:
    x, y, *_, turn = command
    half = Pose(0, 0, turn * seconds / 2)
    return robot.then(half).then(Pose(x * seconds, y * seconds, 0)).then(half)
