"""Simulated drives and recorded logs as ROS 2 bags, written with no ROS."""

import bz2
import math

import numpy as np
from PIL import Image
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from axpomcp_ros.calibration.events import Collided, Located, Scanned
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.simulation import laser
from axpomcp_ros.simulation.drives import capped
from axpomcp_ros.simulation.route_robot import RouteRobot
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.route import Route

CENTRE = Pose(0, 0, 0)
STORE = get_typestore(Stores.ROS2_JAZZY)


def make(kind, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(stamp, frame):
    return make("std_msgs/Header", make("builtin_interfaces/Time", int(stamp), int(stamp % 1 * 1e9)), frame)


def turned(yaw):
    return make("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))


def pose_message(stamp, pose, frame="map"):
    place = make("geometry_msgs/Pose", make("geometry_msgs/Point", pose.x, pose.y, 0.0), turned(pose.yaw))
    return make("geometry_msgs/PoseStamped", header(stamp, frame), place)


def tf_message(stamp, parent, child, pose):
    move = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", pose.x, pose.y, 0.0), turned(pose.yaw))
    return make("tf2_msgs/TFMessage", [make("geometry_msgs/TransformStamped", header(stamp, parent), child, move)])


def scan_message(stamp, scan, frame="base_link"):
    last = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
    fields = scan.angle_min, last, scan.angle_increment, 0.0, 0.0, scan.range_min, scan.range_max
    return make(
        "sensor_msgs/LaserScan", header(stamp, frame), *fields, np.float32(scan.ranges), np.zeros(0, np.float32)
    )


def cloud_message(stamp, points, frame):
    fields = [make("sensor_msgs/PointField", name, 4 * i, 7, 1) for i, name in enumerate("xyz")]
    data = np.ascontiguousarray(points, np.float32).view(np.uint8).ravel()
    return make(
        "sensor_msgs/PointCloud2", header(stamp, frame), 1, len(points), fields, False, 12, len(data), data, True
    )


def footprint_message(stamp, points, frame):
    corners = [make("geometry_msgs/Point32", x, y, 0.0) for x, y in points]
    return make("geometry_msgs/PolygonStamped", header(stamp, frame), make("geometry_msgs/Polygon", corners))


def write_bag(path, messages, *, storage="mcap", gap=0.01):
    """`messages` are (topic, message), and are recorded in that order, `gap` seconds apart."""
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()]) as bag:
        connections = {}
        for order, (topic, message) in enumerate(messages):
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, message.__msgtype__, typestore=STORE)
            bag.write(
                connections[topic], 10**9 + round(order * gap * 1e9), STORE.serialize_cdr(message, message.__msgtype__)
            )
    return path


def drive(model, static, rng, speed, *, period=0.2, mount=CENTRE, beams=360):
    """One run. Yields the robot and its scan before each move; `speed(robot)` caps the follower."""
    robot = RouteRobot(model, Route(model), rng)
    robot.clutter = laser.place_clutter(model, robot.route, robot.difficulties, rng)
    while True:
        yield robot, laser.cast(robot.pose.then(mount), static, robot.clutter, rng, beams)
        if robot.finished:
            return
        command = robot.follow()
        ratio = min(1, speed(robot) / command[0]) if command[0] else 1
        robot.move(tuple(part * ratio for part in command), period)


def shielded_drive(truth, static, rng, driver, *, period=0.25):
    """A route's run through the whole chain, in a world that follows `truth`."""
    now = 100

    def speed(_):
        return driver.limit((driver.model.mps[-1], 0), now)[0]

    for robot, scan in drive(truth, static, rng, speed, period=period, beams=180):
        now += period
        driver.on_scan(scan, now)
        driver.on_pose(robot.pose, now)
    return robot


def passes(static, discs=lambda _: [], *, count=3, speed=0.3, y=5.5, marks=()):
    """From x = 1 to 11, so many times. `discs` gives the (x, y) of those that are there at a time."""
    rng, time = np.random.default_rng(0), 0.0
    for done in range(count):
        for x in np.arange(1 + done / count * speed / 10, 11, speed / 10):
            time, pose = time + 0.1, Pose(x, y, 0.0)
            there = np.reshape([(*at, 0.2) for at in discs(time)], (-1, 3))
            yield Located(pose, time)
            yield Scanned(read_beams(laser.cast(pose, static, there, rng, 360, 8.0)), time, None)
            if any(abs(x - mark) < speed / 5 for mark in marks):
                yield Collided()


def site_messages(robot, seconds):
    """A slow drive on a site."""
    for _ in capped(robot, lambda: robot.site.mps[0], seconds):
        yield "/pose", pose_message(100 + robot.seconds, robot.estimate)
        yield "/scan", scan_message(100 + robot.seconds, robot.scan())


def simulated_messages(model, static, runs, *, seed=0, levels=(0,), as_tf=False, period=0.2, beams=360):
    """Runs at each of `levels` in turn. As TF, the laser looks backwards from behind the robot's centre."""
    stamp, mount, drift = 100.0, Pose(-0.1, 0, math.pi) if as_tf else Pose(0, 0, 0), Pose(3, -2, 0)
    yield "/bumper", make("std_msgs/Bool", False)
    if as_tf:
        yield "/tf_static", tf_message(0, "base_link", "laser", mount)
    for run in range(runs):
        cap, collisions, rng = model.mps[levels[run % len(levels)]], 0, np.random.default_rng([seed, run])
        for robot, scan in drive(model, static, rng, lambda _, cap=cap: cap, period=period, mount=mount, beams=beams):
            stamp, pose = stamp + period, robot.pose
            if robot.collisions > collisions:
                collisions = robot.collisions
                yield "/bumper", make("std_msgs/Bool", True)
            yield "/scan", scan_message(stamp, scan, "laser" if as_tf else "base_link")
            if as_tf:
                yield "/tf", tf_message(stamp + 1, "map", "odom", drift)
                yield "/tf", tf_message(stamp, "odom", "base_link", Pose(pose.x - drift.x, pose.y - drift.y, pose.yaw))
            else:
                yield "/pose", pose_message(stamp, pose)


def carmen_log(path):
    """(stamp, pose, scan) for each FLASER line, in the log's order."""
    with bz2.open(path, "rt") as lines:
        for words in (line.split() for line in lines if line.startswith("FLASER")):
            count = int(words[1])
            scan = laser.Scan(np.array(words[2 : 2 + count], float), -math.pi / 2, math.pi / count, 0.0, 80.0)
            yield float(words[-1]) + 1000, Pose(*map(float, words[2 + count : 5 + count])), scan


def corrected_raw_log(folder):
    """The Intel lab's raw scans, each at the last corrected pose moved on by odometry."""
    corrected, raw = (list(carmen_log(folder / f"intel_{name}.clf.bz2")) for name in ("corrected", "raw"))
    fixes, fix = {scan.ranges.tobytes(): pose for _, pose, scan in corrected}, None
    for stamp, odometry, scan in raw:
        if known := fixes.get(scan.ranges.tobytes()):
            fix = known.then(Pose(0, 0, -odometry.yaw)).then(Pose(-odometry.x, -odometry.y, 0))
        if fix:
            yield stamp, fix.then(odometry), scan


def write_built_map(folder, log, cell=0.05):
    """A map from scans at known poses. A cell is a wall if a fifth of the beams that reach it end there."""
    ends, passes = [], []
    for _, pose, scan in log:
        ranges = scan.ranges[seen := scan.ranges < 20]
        angles = (pose.yaw + scan.angle_min + scan.angle_increment * np.arange(len(seen)))[seen]
        rays, depths = np.column_stack([np.cos(angles), np.sin(angles)]), np.arange(0, 20, cell)
        ends.append(pose[:2] + rays * ranges[:, None])
        passes.append((pose[:2] + rays[:, None] * depths[:, None])[depths < ranges[:, None] - 2 * cell])
    ends, passes = np.concatenate(ends), np.concatenate(passes)
    origin = ends.min(axis=0) - 1
    edges = [np.arange(low, high + 1, cell) for low, high in zip(origin, ends.max(axis=0), strict=True)]
    hits, misses = (np.histogram2d(*points.T, edges)[0].T for points in (ends, passes))
    shades = np.where(hits > 0.25 * misses, 0, np.where(misses > 0, 254, 205)).astype(np.uint8)
    Image.fromarray(shades[::-1]).save(folder / "map.png")
    (folder / "map.yaml").write_text(
        f"image: map.png\nresolution: {cell}\norigin: [{origin[0]}, {origin[1]}, 0]\nfree_thresh: 0.19\n"
    )


def replayed(driver, log, reach=5.0):
    """The verdict at each scan of a log, for a robot that asks for top speed along the way that it went on to take."""
    log, goal = list(log), 0
    places = np.array([pose[:2] for _, pose, _ in log])
    for tick, (stamp, pose, scan) in enumerate(log):
        if tick % 5 == 0:
            way, goal = [places[tick]], tick
            while goal < len(log) - 1 and 0.3 * len(way) < reach:
                goal += 1
                way += [places[goal]] if math.dist(places[goal], way[-1]) > 0.3 else []
            driver.on_plan(way, stamp)
        driver.on_pose(pose, stamp)
        driver.on_scan(scan, stamp)
        driver.limit((driver.model.mps[-1], 0), stamp)
        yield driver.verdict


def carmen_messages(log):
    for stamp, pose, scan in log:
        yield "/scan", scan_message(stamp, scan)
        yield "/pose", pose_message(stamp, pose)
