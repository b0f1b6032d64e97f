"""Simulated drives and recorded logs as ROS 2 bags, written with no ROS."""

import bz2
import math

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from axpomcp_ros.driving.pilot import Pilot
from axpomcp_ros.models.route import Pose, Route
from axpomcp_ros.perception.corridor import read_beams
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.shield.gate import Gate
from axpomcp_ros.shield.timing import Now
from axpomcp_ros.simulation import laser
from axpomcp_ros.simulation.route_robot import SimulatedRobot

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


def scan_message(stamp, scan):
    last = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
    fields = scan.angle_min, last, scan.angle_increment, 0.0, 0.0, scan.range_min, scan.range_max
    return make(
        "sensor_msgs/LaserScan", header(stamp, "laser"), *fields, np.float32(scan.ranges), np.zeros(0, np.float32)
    )


def write_bag(path, messages, *, storage="mcap"):
    """`messages` are (topic, message), and are recorded in that order."""
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()]) as bag:
        connections = {}
        for order, (topic, message) in enumerate(messages):
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, message.__msgtype__, typestore=STORE)
            bag.write(connections[topic], 10**9 + order * 10**7, STORE.serialize_cdr(message, message.__msgtype__))
    return path


def drive(model, static, rng, speed, *, period=0.2, mount=CENTRE, beams=360):
    """One run. Yields the robot and its scan before each move; `speed(robot)` caps the follower."""
    robot = SimulatedRobot(model, Route(model), rng)
    robot.clutter = laser.place_clutter(model, robot.route, robot.difficulties, rng)
    while True:
        yield robot, laser.cast(robot.pose.then(mount), static, robot.clutter, rng, beams)
        if robot.finished:
            return
        command = robot.follow()
        ratio = min(1, speed(robot) / command[0]) if command[0] else 1
        robot.move(tuple(part * ratio for part in command), period)


def shielded_drive(truth, static, rng, shield, *, period=0.25):
    """The observer, the planner and the gate as their nodes join them, in a world that follows `truth`."""
    model = shield.model
    observer, pilot, gate = Observer(model), Pilot(Planner(model)), Gate(shield)
    observer.corridor.use_map(static)
    now = Now(100, 100)

    def speed(_):
        return gate.limit((model.mps[-1], 0, 0, 0, 0, 0), now)[0]

    for robot, scan in drive(truth, static, rng, speed, period=period, beams=180):
        now = Now(now.ros + period, now.steady + period)
        observer.on_speed(gate.verdict.driven)
        observer.on_scan(read_beams(scan), now.ros)
        observer.on_pose(robot.pose, now.ros)
        run, progress = observer.run, observer.progress
        pilot.on_history(run.id, run.first_step, np.array(run.speeds), np.array(run.observations))
        gate.on_progress(*progress[1:], progress.stamp, now)
        if pilot.plan:
            gate.on_belief(run.id, run.step, model.fingerprint, model.features(pilot.plan.belief), now.ros, now)
            gate.on_action(run.id, run.step, model.fingerprint, pilot.plan.decision.action, now.ros, now)
    return robot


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
            yield "/scan", scan_message(stamp, scan)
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


def carmen_messages(path):
    for stamp, pose, scan in carmen_log(path):
        yield "/scan", scan_message(stamp, scan)
        yield "/pose", pose_message(stamp, pose)
