"""The baseline: a slowdown rectangle, as in Nav2's collision monitor."""

import itertools

import numpy as np

from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.simulation.drives import capped
from axpomcp_ros.simulation.site_robot import SiteRobot

# Metres ahead and to either side, and how much further ahead an outer zone gives the middle speed.
SHAPES = list(itertools.product((1.3, 1.7, 2.2), (0.55, 0.75, 1.1), (0.0, 0.8)))


def outcome(robot):
    """The mean speed, and the near misses in a km."""
    return robot.metres / robot.seconds, 1000 * robot.collisions / robot.metres


def drive_with_zone(world, day, seconds, shape, *, ignore_walls):
    """With no `shape`, nothing limits the robot."""
    robot, walls = SiteRobot(world, day), Walls(world.map, 0.15)
    slow, middle, top = world.site.mps

    def cap():
        if shape is None:
            return top
        (length, width, outer), scan = shape, robot.scan()
        beams = np.flatnonzero(scan.ranges < length + outer + width)
        angles, ranges = scan.angle_min + scan.angle_increment * beams, np.maximum(scan.ranges[beams], 0)
        points = np.column_stack([ranges * np.cos(angles), ranges * np.sin(angles)])
        ahead, aside = (points[~walls.near(robot.pose.place(points))] if ignore_walls else points).T
        ahead = ahead[(ahead > 0) & (np.abs(aside) < width)]
        return slow if (ahead < length).any() else middle if (ahead < length + outer).any() else top

    for _ in capped(robot, cap, seconds):
        pass
    return outcome(robot)


def best_at(outcomes, speed):
    """The fewest near misses that any shape gives at that speed or more, between the neighbouring shapes."""
    front = []
    for own_speed, rate in sorted(outcomes, reverse=True):
        if not front or rate < front[-1][1]:
            front.append((own_speed, rate))
    return float(np.interp(speed, *np.transpose(front[::-1])))
