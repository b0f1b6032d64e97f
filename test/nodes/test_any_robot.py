"""Several sensors, a footprint, a changing map and limits, through the real nodes."""

import json
import math
import signal

import numpy as np
import pytest
from axpomcp_ros.srv import LoadLimits
from diagnostic_msgs.msg import DiagnosticArray
from equipped_robot import MOUNTS, OUTLINE, EquippedRobot
from geometry_msgs.msg import Twist
from nav_msgs.msg import Path
from visualization_msgs.msg import Marker, MarkerArray

from axpomcp_ros.nodes.messages import RECENT
from axpomcp_ros.nodes.simulated_sensors import to_grid

LIMITS = "zones: {bay: [[2, 4], [5, 4], [5, 7], [2, 7]]}\nlimits: [{mps: 0.5, when: inside(bay)}]"


def start(robot, **shields):
    """With the robot file as the model."""
    graph, common = robot.graph, {"model": robot.file, "enable_stamped_cmd_vel": False}
    graph.start("planner", "robot", model=robot.file)
    graph.start("watchdog", "robot", enable_stamped_cmd_vel=False)
    graph.start("observer", "robot", pose_source="pose", sites=graph.folder / "hall.yaml", **common)
    return graph.start("shield", "robot", rules="none", **common, **shields)


def doctor(graph):
    process = graph.start("doctor", "robot", seconds=2, json_output=True)
    graph.wait(lambda: process.poll() is not None, "the doctor")
    findings = json.loads(graph.output(process).splitlines()[-1])["findings"]
    return [f"{each['level']}: {each['text']}".replace(graph.namespace, "") for each in findings]


def test_every_sensor_counts_and_one_that_dies_slows_only_its_own_side(graph):
    robot, reports = EquippedRobot(graph), graph.listen(DiagnosticArray, "diagnostics")
    graph.listen(Twist, "cmd_vel_out")
    graph.node.create_publisher(Path, "plan", RECENT)
    start(robot)
    robot.command = -1.2, 0.0
    for working, cause in [({"lidar"}, "permitted"), ({"front", "rear"}, "permitted"), ({"front"}, "unseen")]:
        robot.working = working
        graph.spin(0.7)
        robot.until(cause)
    robot.command = 1.2, 0.0
    robot.until("permitted")
    reports.clear()
    graph.wait(lambda: any("(rear)" in pair.key for each in reports for pair in each.status[0].values), "a warning")
    assert [text for text in doctor(graph) if text.startswith("FAULT")] == [
        "FAULT: watcher has sent nothing on /points",
        "FAULT: /scans (rear) is not used: it has stopped, or its stamps are far from the poses'",
    ]


def test_two_lasers_whose_places_are_not_known_are_not_guessed_at(graph):
    robot = EquippedRobot(graph, mounts={"lidar": MOUNTS["lidar"]})
    robot.working = {"front", "rear"}
    start(robot)
    graph.wait(lambda: any("state it in mounts" in graph.output(each) for each in graph.processes), "the error", 180)
    robot.until("no_progress", "stale_progress", "wrong_map")  # the last from one scan, before the second laser's came


def test_the_footprint_the_map_and_the_limits_change_while_it_drives(graph):
    robot, sent = EquippedRobot(graph), graph.listen(Twist, "cmd_vel_out")
    graph.node.create_publisher(Path, "plan", RECENT)
    shield, markers = start(robot, respawned=True), graph.listen(MarkerArray, "markers")
    graph.start("markers", "robot", model=robot.file, sites=graph.folder / "hall.yaml")

    def shown(name):
        newest = [each for array in markers[-3:] for each in array.markers if each.ns == name]
        return [each for each in newest if each.action == Marker.ADD]

    robot.until("permitted")
    graph.wait(lambda: shown("floor") and shown("footprint"), "the floor and the footprint")
    robot.outline = [[0, 0], [1, 1]]
    robot.until("invalid_footprint")

    (limits := graph.folder / "limits.yaml").write_text(LIMITS)
    assert graph.call(LoadLimits, "load_limits", path=str(limits)).success
    limits.write_text(LIMITS.replace("inside(bay)", "inside(bar)"))
    refusal = graph.call(LoadLimits, "load_limits", path=str(limits))
    assert (refusal.success, "did you mean 'bay'" in refusal.message, len(refusal.sentences)) == (False, True, 1)
    robot.outline, robot.command = (2 * np.array(OUTLINE)).tolist(), (0.0, 1.0)
    graph.wait(lambda: robot.until("limit").cap == 0.5, "the limit's speed")
    assert sent[-1].angular.z == pytest.approx(0.5 / math.hypot(1.7, 0.6), rel=1e-3)
    graph.wait(lambda: "bay" in [each.text for each in shown("zones")], "the zone")

    robot.command = 1.2, 0.0
    robot.maps.publish(to_grid(robot.map._replace(walls=robot.map.walls[:, :100])))
    graph.wait(lambda: not shown("floor"), "the floor to go")
    shield.send_signal(signal.SIGKILL)
    graph.spawn(shield.args)
    graph.spin(1)
    graph.wait(lambda: robot.until("limit").cap == 0.5, "the limit's speed")


def test_the_doctor_says_that_it_is_a_first_day_and_what_the_limits_are(graph):
    robot = EquippedRobot(graph)
    graph.listen(Twist, "cmd_vel_out")
    graph.node.create_publisher(Path, "plan", RECENT)
    robot.maps.publish(to_grid(robot.map._replace(walls=robot.map.walls[:, :100])))
    (limits := graph.folder / "limits.yaml").write_text(LIMITS)
    start(robot, limits=limits)
    robot.until("limit")
    findings = doctor(graph)
    assert [text for text in findings if text.startswith("FAULT")] == []
    assert "note: the observer has no site for the map on /map, so it drives as on a first day" in findings
    assert "ok: Never go over 0.5 m/s while the robot is inside bay." in findings
