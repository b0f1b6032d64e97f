"""The simulator's two sources of observations: the model's tables, or a laser for the observer node to read."""

import math
from array import array
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose as PoseMessage
from nav_msgs.msg import OccupancyGrid, Odometry
from sensor_msgs.msg import LaserScan

from axpomcp_ros.models.route import Pose
from axpomcp_ros.msg import Observation, Progress
from axpomcp_ros.nodes.messages import LATCHED, RECENT, to_observation, to_stamp
from axpomcp_ros.simulation import laser
from axpomcp_ros.simulation.route_robot import SimulatedRobot
from axpomcp_ros.site.geometry import seconds
from axpomcp_ros.site.occupancy import Map


class Tables:
    """Stands in for the observer. `place` is the run and the step that the planner and the shield were told of."""

    def __init__(self, node: Any) -> None:
        self.observations = node.create_publisher(Observation, "observation", LATCHED)
        self.progress = node.create_publisher(Progress, "progress", RECENT)
        self.place, self.reported = (0, -1), 0.0

    def begin(self, robot: SimulatedRobot, rng: np.random.Generator) -> None:
        self.robot = robot

    def publish(self, time: float) -> None:
        run, stamp = self.robot.run, to_stamp(time)
        if self.place != (run.id, run.step):
            self.observations.publish(to_observation(run, stamp))
        self.place, self.reported = (run.id, run.step), time
        step, remaining = (Progress.OFF_ROUTE, 0.0) if self.robot.finished else (run.step, self.robot.remaining)
        self.progress.publish(Progress(stamp=stamp, run=run.id, step=step, remaining=remaining))


class Laser:
    """`place` is the observer's, as of the time in `reported`."""

    def __init__(self, node: Any, static: Map | None) -> None:
        self.static = static
        self.scans = node.create_publisher(LaserScan, "scan", RECENT)
        self.poses = node.create_publisher(Odometry, "pose", RECENT)
        node.create_subscription(Progress, "progress", self.on_progress, RECENT)
        self.place, self.reported = (0, -1), 0.0
        if static:
            grid = OccupancyGrid(data=array("b", (static.walls * np.int8(100)).tobytes()))
            grid.header.frame_id, grid.info.resolution, grid.info.origin = (
                "map",
                static.resolution,
                _pose(static.origin),
            )
            grid.info.height, grid.info.width = static.walls.shape
            node.create_publisher(OccupancyGrid, "map", LATCHED).publish(grid)

    def on_progress(self, message: Progress) -> None:
        self.place, self.reported = (message.run, message.step), seconds(message.stamp)

    def begin(self, robot: SimulatedRobot, rng: np.random.Generator) -> None:
        self.robot, self.rng = robot, rng
        self.clutter = laser.place_clutter(robot.model, robot.route, robot.difficulties, rng)

    def publish(self, time: float) -> None:
        seen = laser.cast(self.robot.pose, self.static, self.clutter, self.rng)
        scan = LaserScan(**seen._asdict() | {"ranges": array("f", seen.ranges.tobytes())})
        scan.angle_max = seen.angle_min + seen.angle_increment * (len(seen.ranges) - 1)
        odometry = Odometry(child_frame_id="base_link")
        odometry.pose.pose = _pose(self.robot.pose)
        for publisher, message, frame in [(self.scans, scan, "base_link"), (self.poses, odometry, "map")]:
            message.header.stamp, message.header.frame_id = to_stamp(time), frame
            publisher.publish(message)


def _pose(pose: Pose) -> PoseMessage:
    message = PoseMessage()
    message.position.x, message.position.y = float(pose.x), float(pose.y)
    message.orientation.z, message.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    return message
