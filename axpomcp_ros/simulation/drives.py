"""Drives of a simulated robot on a site, with no ROS."""

import math
from collections.abc import Callable, Iterator

from axpomcp_ros.calibration.events import Event, Located, Scanned
from axpomcp_ros.driving.driver import Driver
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.shield.gate import scaled
from axpomcp_ros.simulation.lidar import Lidar
from axpomcp_ros.simulation.site_robot import SiteRobot
from axpomcp_ros.site.line import Pose

PERIOD = 0.1  # seconds between scans
CORNERS = Pose(0.25, 0.25, math.pi / 4), Pose(-0.25, -0.25, -3 * math.pi / 4)

Rig = Callable[[SiteRobot, Driver], None]  # gives the driver what the robot's sensors see


def one_laser(robot: SiteRobot, driver: Driver) -> None:
    driver.on_scan(robot.scan(), robot.seconds)


def corner_scanners(robot: SiteRobot, driver: Driver) -> None:
    """Two of 270 degrees, at opposite corners."""
    for mount in CORNERS:
        scan = robot.scan(mount=mount)
        driver.on_scan(scan._replace(ranges=scan.ranges[45:316], angle_min=-3 * math.pi / 4), robot.seconds, mount)


def one_lidar(robot: SiteRobot, driver: Driver) -> None:
    driver.on_cloud(robot.cloud(Lidar()), robot.seconds, Lidar().origin)


def shielded(robot: SiteRobot, driver: Driver, seconds: float, rig: Rig = one_laser) -> Iterator[SiteRobot]:
    """Drives through `driver`, and gives the robot after each move."""
    way = None
    while robot.seconds < seconds:
        if robot.way is not way:
            way = robot.way
            driver.on_plan(robot.plan, robot.seconds)
        driver.on_pose(robot.estimate, robot.seconds)
        rig(robot, driver)
        forward, *_, turn = robot.follow()
        forward, turn = driver.limit((forward, turn), robot.seconds)
        robot.move((forward, 0.0, 0.0, 0.0, 0.0, turn), PERIOD)
        yield robot


def capped(robot: SiteRobot, cap: Callable[[], float], seconds: float) -> Iterator[SiteRobot]:
    """Drives no faster than `cap` says, and gives the robot after each move."""
    while robot.seconds < seconds:
        command = robot.follow()
        robot.move(scaled(command, min(1, cap() / command[0])) if command[0] else command, PERIOD)
        yield robot


def recording(robot: SiteRobot, seconds: float, mps: float | None = None) -> Iterator[Event]:
    """Of a drive with no shield at that speed, or else at the slowest."""
    for _ in capped(robot, lambda: mps or robot.site.mps[0], seconds):
        yield Located(robot.estimate, robot.seconds)
        yield Scanned(read_beams(robot.scan()), robot.seconds, None)
