"""The simulator's sources of observations: a route's tables, or a laser for the observer node to read."""

import math
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose as PoseMessage
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from sensor_msgs.msg import LaserScan

from axpomcp_ros.msg import Observation, Progress
from axpomcp_ros.nodes.messages import LATCHED, RECENT, to_observation, to_stamp
from axpomcp_ros.simulation import laser
from axpomcp_ros.simulation.route_robot import RouteRobot
from axpomcp_ros.simulation.site_robot import SiteRobot
from axpomcp_ros.site.geometry import seconds
from axpomcp_ros.site.line import Line, Pose
from axpomcp_ros.site.occupancy import Map


class Tables:
    """Stands in for the observer. `place` is the run and the step that the planner and the shield were told of."""

    def __init__(self, node: Any) -> None:
        self.observations = node.create_publisher(Observation, "observation", LATCHED)
        self.progress = node.create_publisher(Progress, "progress", RECENT)
        self.place, self.reported = (0, -1), 0.0

    def begin(self, robot: RouteRobot) -> None:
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
        self.scans = node.create_publisher(LaserScan, "scan", RECENT)
        self.poses = node.create_publisher(Odometry, "pose", RECENT)
        node.create_subscription(Progress, "progress", self.on_progress, RECENT)
        self.place, self.reported = (0, -1), 0.0
        if static:
            node.create_publisher(OccupancyGrid, "map", LATCHED).publish(to_grid(static))

    def on_progress(self, message: Progress) -> None:
        self.place, self.reported = (message.run, message.step), seconds(message.stamp)

    def begin(self, pose: Callable[[], Pose], scan: Callable[[], laser.Scan]) -> None:
        self.pose, self.scan = pose, scan

    def publish(self, time: float) -> None:
        scan, odometry = to_scan(self.scan()), Odometry(child_frame_id="base_link")
        odometry.pose.pose = _pose(self.pose())
        for publisher, message, frame in [(self.scans, scan, "base_link"), (self.poses, odometry, "map")]:
            message.header.stamp, message.header.frame_id = to_stamp(time), frame
            publisher.publish(message)


class Navigator:
    """Publishes a site robot's plan: at each new goal, and every second, as Nav2 does."""

    def __init__(self, node: Any) -> None:
        self.plans = node.create_publisher(Path, "plan", RECENT)
        self.way: Line | None = None
        self.planned = 0.0

    def publish(self, robot: SiteRobot, time: float) -> None:
        if robot.way is self.way and time - self.planned < 1:
            return
        self.way, self.planned = robot.way, time
        plan = Path(poses=[PoseStamped(pose=_pose(Pose(x, y, 0))) for x, y in robot.plan.tolist()])
        plan.header.stamp, plan.header.frame_id = to_stamp(time), "map"
        self.plans.publish(plan)


def to_scan(seen: laser.Scan) -> LaserScan:
    scan = LaserScan(**seen._asdict() | {"ranges": array("f", seen.ranges.tobytes())})
    scan.angle_max = seen.angle_min + seen.angle_increment * (len(seen.ranges) - 1)
    return scan


def to_grid(static: Map) -> OccupancyGrid:
    grid = OccupancyGrid(data=array("b", (static.walls * np.int8(100)).tobytes()))
    grid.header.frame_id, grid.info.resolution = "map", static.resolution
    grid.info.origin = _pose(Pose(*static.origin, 0.0))
    grid.info.height, grid.info.width = static.walls.shape
    return grid


def _pose(pose: Pose) -> PoseMessage:
    message = PoseMessage()
    message.position.x, message.position.y = float(pose.x), float(pose.y)
    message.orientation.z, message.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
    return message
