"""The doctor, on a graph that is wired as Nav2's is: the shield, a collision monitor, and a base."""

import json
import time
from types import SimpleNamespace

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import OccupancyGrid
from parked_robot import ParkedRobot
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock

from axpomcp_ros.nodes.messages import LATEST, to_stamp
from axpomcp_ros.nodes.simulated_sensors import Laser


def neighbour(graph, name, *, takes=(), gives=(), kind=Twist, qos=LATEST):
    node = rclpy.create_node(name, namespace=graph.namespace, context=graph.context, enable_rosout=False)
    for topic in takes:
        node.create_subscription(kind, topic, lambda _: None, qos)
    for topic in gives:
        node.create_publisher(kind, topic, qos)
    return node


def examine(graph, meanwhile=lambda: None, **options):
    """The exit status, and the text of the faults and of the rest."""
    process = graph.start("doctor", "robot", seconds=1.5, json_output=True, **options)
    graph.wait(lambda: meanwhile() or process.poll() is not None, "the doctor")
    findings = json.loads(graph.output(process).splitlines()[-1])["findings"]
    texts = [(each["level"] == "FAULT", each["text"].replace(graph.namespace, "")) for each in findings]
    return process.returncode, *("\n".join(text for bad, text in texts if bad == wanted) for wanted in (True, False))


def test_a_sound_robot_passes_and_each_way_round_the_shield_is_named(graph):
    robot = ParkedRobot(graph)
    Laser(graph.node, robot.map)
    graph.start("watchdog", "robot", enable_stamped_cmd_vel=False)
    nodes = [
        neighbour(graph, "collision_monitor", takes=["cmd_vel_out"], gives=["cmd_vel"]),
        neighbour(graph, "base", takes=["cmd_vel"]),
        neighbour(graph, "docking_server", gives=["cmd_vel"]),
        neighbour(graph, "rosbag2_recorder", takes=["cmd_vel", "cmd_vel_in"]),
    ]
    robot.until(fast=True)
    status, faults, rest = examine(graph)
    assert (status, faults) == (0, "")
    assert "/cmd_vel_in -> shield -> /cmd_vel_out -> collision_monitor -> /cmd_vel -> base" in rest
    assert all(words in rest for words in ["docking is not capped", "/scan arrives at", "/plan is wired rightly"])

    nodes += [
        neighbour(graph, "teleop", gives=["cmd_vel"]),
        neighbour(graph, "other_base", takes=["cmd_vel_in"]),
        neighbour(graph, "mux", takes=["cmd_vel", "cmd_vel_nav"]),
        neighbour(graph, "controller_server", gives=["cmd_vel_nav"]),
        neighbour(graph, "hasty", gives=["cmd_vel_in"], qos=qos_profile_sensor_data),
    ]
    robot.late = 3.0
    status, faults, _ = examine(graph, lambda: robot.plan([(3, 5.5), (9, 5.5)], frame="odom"))
    expected = [
        "rival publisher on /cmd_vel, which bypasses the shield: teleop",
        "other_base listens to /cmd_vel_in",
        "mux also takes /cmd_vel_nav from controller_server",
        "hasty sends best effort, but shield needs reliable",
        "/scan is stamped 3.0 s behind",
        "/pose is stamped 3.0 s behind",
        "/plan is in the frame 'odom'",
    ]
    assert (status, [words for words in expected if words not in faults]) == (1, [])


def test_a_node_that_dds_tells_of_late_is_not_called_missing(graph):
    robot = ParkedRobot(graph)
    Laser(graph.node, robot.map)
    graph.start("watchdog", "robot", enable_stamped_cmd_vel=False)
    robot.until(fast=True)
    late = SimpleNamespace(since=None, base=None)

    def appear():
        """Longer after the doctor has begun to listen than it listens for."""
        if late.since is None and "doctor_listening" in graph.node.get_node_names():
            late.since = time.monotonic()
        if late.since and not late.base and time.monotonic() - late.since > 3:
            late.base = neighbour(graph, "base", takes=["cmd_vel_out"])

    assert examine(graph, appear)[:2] == (0, "")


def test_the_habits_of_a_cheap_laser_are_suggested_for_the_robot_file(graph):
    robot = ParkedRobot(graph)
    scan, publish = robot.laser.scan, robot.laser.scans.publish
    robot.laser.scan = lambda: (seen := scan())._replace(ranges=np.nan_to_num(seen.ranges, posinf=np.nan))

    def stamped_at_its_end(message):
        message.time_increment = 0.4 / len(message.ranges)
        publish(message)

    robot.laser.scans.publish = stamped_at_its_end
    reports = graph.listen(DiagnosticArray, "diagnostics")
    graph.wait(lambda: any(each.status[0].name.endswith(": observer") for each in reports), "the observer's word")
    rest = examine(graph)[2]
    assert "put `no_return: invalid` in the robot file" in rest
    assert "put `stamped_at: end` in the robot file" in rest


def test_what_is_missing_or_of_the_wrong_kind_is_named(graph):
    robot = ParkedRobot(graph, use_sim_time=True)
    graph.node.destroy_publisher(robot.laser.scans)
    robot.laser.scans = graph.node.create_publisher(robot.laser.scans.msg_type, "front_scan", LATEST)
    graph.node.destroy_publisher(robot.commands)
    robot.commands = graph.node.create_publisher(Twist, "elsewhere", LATEST)
    nodes = [
        neighbour(graph, "map_server", gives=["map"], kind=OccupancyGrid),
        neighbour(graph, "smoother", gives=["cmd_vel_in"], kind=TwistStamped),
        neighbour(graph, "base", takes=["cmd_vel"]),
    ]
    graph.meet("observer", "planner", "shield", *(node.get_name() for node in nodes))
    graph.wait(lambda: robot.plans.get_subscription_count(), "the observer")
    status, faults, _ = examine(graph)
    expected = [
        "watchdog is not running",
        "nothing arrives on /clock",
        "nothing publishes /scan; these have a LaserScan: /front_scan",
        "map_server is volatile",
        "smoother uses TwistStamped, but shield uses Twist",
        "nothing subscribes to /cmd_vel_out",
        "base takes /cmd_vel, which the shield's commands do not reach",
        "no progress arrives",
    ]
    assert (status, [words for words in expected if words not in faults]) == (1, [])


def test_no_shield_is_a_fault(graph):
    assert examine(graph)[0] == 1


def test_an_inactive_nav2_is_named_in_place_of_its_symptoms(graph):
    ParkedRobot(graph).until(fast=True)
    monitor = neighbour(graph, "collision_monitor")
    inactive = GetState.Response(current_state=State(id=State.PRIMARY_STATE_INACTIVE, label="inactive"))
    monitor.create_service(GetState, "~/get_state", lambda *_: inactive)
    graph.executor.add_node(monitor)
    status, faults, _ = examine(graph)
    assert (status, faults.count("\n"), "collision_monitor is inactive" in faults) == (1, 0, True)


def test_doubled_nodes_are_named_but_a_second_watchdog_is_no_fault(graph):
    robot = ParkedRobot(graph)
    Laser(graph.node, robot.map)
    nodes = [neighbour(graph, "base", takes=["cmd_vel_out"])]
    for _ in range(2):
        graph.start("watchdog", "robot", enable_stamped_cmd_vel=False)
    robot.until(fast=True)
    graph.wait(lambda: graph.node.count_publishers(f"{graph.namespace}/cmd_vel_out") == 3, "both watchdogs")
    assert examine(graph)[:2] == (0, "")
    nodes.append(neighbour(graph, "observer"))
    status, faults, _ = examine(graph)
    assert (status, faults.count("\n"), "runs: observer" in faults) == (1, 0, True)


def test_a_slow_simulator_costs_no_speed_and_a_paused_or_doubled_clock_is_named(graph):
    clock, simulated = graph.node.create_publisher(Clock, "clock", LATEST), SimpleNamespace(time=100.0, step=0.015)
    robot = ParkedRobot(graph, use_sim_time=True)
    graph.start("watchdog", "robot", enable_stamped_cmd_vel=False, use_sim_time=True)
    publish, robot.laser.publish = robot.laser.publish, lambda _: None

    def advance():
        """A laser of 5 Hz, at 0.3 of real time."""
        before, simulated.time = simulated.time, simulated.time + simulated.step
        clock.publish(Clock(clock=to_stamp(simulated.time)))
        if simulated.time // 0.2 > before // 0.2:
            publish(simulated.time)

    graph.node.create_timer(0.05, advance)
    robot.until(fast=True)
    robot.verdicts.clear()
    assert "the simulator runs at 0." in "".join(examine(graph)[1:])
    simulated.step = 0
    assert examine(graph)[1] == "the simulator is paused: /clock stands still"
    assert {verdict.permitted for verdict in robot.verdicts} == {2}
    other = neighbour(graph, "other_simulator", gives=["clock"], kind=Clock)
    assert examine(graph)[1] == f"{other.get_name()} and watcher each publish /clock; stop all but one"
