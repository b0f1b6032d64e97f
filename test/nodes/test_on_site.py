"""A site through the real observer, planner, shield and simulator."""

import math
import time

import numpy as np
import pytest
from axpomcp_ros.msg import Action, NearMiss, People, RunSummary, Verdict
from axpomcp_ros.srv import SynthesizeRules
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped
from parked_robot import ParkedRobot
from recorder import recording
from rosgraph_msgs.msg import Clock
from samples import known_floor
from visualization_msgs.msg import MarkerArray

from axpomcp_ros.models import trip
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.examples import straight_on
from axpomcp_ros.nodes.messages import LATCHED, RECENT, follow_amcl, from_situation, to_progress, to_stamp
from axpomcp_ros.nodes.simulated_sensors import Laser
from axpomcp_ros.site.line import Pose


def test_rules_from_the_service_shield_a_robot_between_stations(graph):
    known_floor(graph.folder, segments=[[1, 1, 1, 0, 0], [3, 1, 0, 0, 1]]).file.save(
        model := graph.folder / "site.yaml"
    )
    (graph.folder / "stations.csv").write_text("x,y\n1,5\n11,5\n")
    summaries, verdicts = graph.listen(RunSummary, "run_summary"), graph.listen(Verdict, "verdict")
    actions, markers = graph.listen(Action, "action"), graph.listen(MarkerArray, "markers")
    for name in ("planner", "observer", "markers"):
        graph.start(name, "simulation", model=model)
    graph.start("synthesis", "synthesis", model=model, output_folder=graph.folder)
    graph.start("shield", "simulation", model=model, rules=graph.call(SynthesizeRules, "synthesize_rules").path)
    world = {"stations": graph.folder / "stations.csv", "people": 3, "trips": 4}
    graph.start("simulator", "simulation", model=model, real_time_factor=100, **world)
    graph.wait(lambda: summaries, "the drive")
    assert 38 < summaries[0].metres < 46
    assert summaries[0].late_steps == 0
    assert {verdict.driven for verdict in verdicts} == {action.speed for action in actions} == {0, 1, 2}
    floor = next(marker for array in markers for marker in array.markers if marker.ns == "floor")
    assert len(floor.points) == len(floor.colors) > 20


def test_markers_show_the_floor_by_belief_the_path_by_speed_and_who_is_tracked(graph):
    robot, arrays = (
        ParkedRobot(graph, segments=[[11, 1, 0, 0, 1], [3, 3, 1, 1, 1]]),
        graph.listen(MarkerArray, "markers"),
    )
    graph.start("markers", "robot", model=robot.options["model"])

    def newest(name):
        return next(
            (m for array in reversed(arrays) for m in array.markers if (m.ns, m.id) == (name, 0) and m.points), None
        )

    def redness(x, y):
        floor = newest("floor")
        return next(
            colour.r for point, colour in zip(floor.points, floor.colors, strict=True) if (point.x, point.y) == (x, y)
        )

    graph.wait(lambda: newest("tracks") and newest("path").colors[0].r == 0, "somebody, and a path at top speed")
    assert [(point.x, point.y) for point in newest("tracks").points] == [pytest.approx((3.5, 7), abs=0.15)]
    assert {round(point.y, 1) for point in newest("path").points} == {5.5}
    graph.wait(lambda: redness(3, 3) < 0.3, "quiet looks to turn a segment from its prior")  # 0.42 with no look
    assert redness(11, 1) > 0.8
    robot.turn = 2.5
    graph.wait(
        lambda: newest("path").colors[0].r > 0.4 and newest("path").points[-1].y > 6.5, "a slow path to the left"
    )


def test_a_situation_survives_its_message_and_one_that_makes_no_sense_is_dropped():
    situation = straight_on([0.3, 1.2], Braking(), people=[(1, 2, 0.5, 0, 0.2, 1)], corners=[(2, 1, 0.1)])

    def sent(**changes):
        return from_situation(
            to_progress(trip.Progress(1, 1, 0, 0, situation=situation._replace(**changes))).situation, 2
        )

    assert all(np.array_equal(*pair) for pair in zip(sent(), situation, strict=True))
    senseless = {
        "way": situation.way[:5],
        "people": np.ones(7),
        "corners": np.full(3, math.nan),
        "room": np.ones(1),
        "level": 2,
        "reach": 0.0,
        "late": -1.0,
        "deceleration": 0.0,
    }
    assert [name for name, value in senseless.items() if sent(**{name: value})] == []


def test_the_people_are_published_and_keep_their_ids(graph):
    ParkedRobot(graph)
    messages = graph.listen(People, "people")
    graph.wait(lambda: sum(bool(message.people) for message in messages) > 5, "somebody")
    (first,), (last,) = messages[-5].people, messages[-1].people
    assert (last.x, last.y, last.vx, last.vy, last.id) == pytest.approx((3.5, 7, 0, 0, first.id), abs=0.1)


def test_a_base_that_outruns_its_cap_is_a_fault(graph):
    robot = ParkedRobot(graph)
    robot.until(fast=True)
    begun = time.time()

    def rush():
        robot.pose = Pose(min(3 + 2 * (time.time() - begun), 11), 5.5, 0)

    graph.node.create_timer(0.01, rush)
    robot.until(fast=False, cause="base_too_fast")


def test_a_robot_that_runs_on_after_the_stop_is_a_loud_error(graph):
    reports, robot = graph.listen(DiagnosticArray, "diagnostics"), ParkedRobot(graph)
    robot.until(fast=True)
    begun = time.time()
    graph.node.create_timer(0.01, lambda: setattr(robot, "pose", Pose(3 + 0.5 * (time.time() - begun), 5.5, 0)))
    graph.spin(0.6)
    robot.commands = graph.node.create_publisher(robot.commands.msg_type, "elsewhere", RECENT)
    robot.until(fast=False, cause="not_stopped")
    graph.wait(lambda: [each for each in reports if "not_stopped" in each.status[0].message], "the diagnostic")
    assert {each.status[0].level for each in reports if "not_stopped" in each.status[0].message} == {
        DiagnosticStatus.ERROR
    }
    assert "THE ROBOT HAS NOT STOPPED" in graph.output(robot.shield)


@pytest.mark.parametrize("qos", [LATCHED, RECENT], ids=["latched before", "sent later"])
def test_amcls_pose_reaches_a_restarted_observer(graph, qos):
    amcl, heard = graph.node.create_publisher(PoseWithCovarianceStamped, "amcl_pose", qos), []
    amcl.publish(PoseWithCovarianceStamped())
    follow_amcl(graph.node, heard.append)
    assert graph.wait(lambda: heard or (qos is RECENT and amcl.publish(PoseWithCovarianceStamped())), "the pose")


def test_near_misses_above_the_bound_raise_a_diagnostic(graph):
    reports, robot = graph.listen(DiagnosticArray, "diagnostics"), ParkedRobot(graph)
    robot.until(fast=True)

    def newest():
        return next((each.status[0] for each in reversed(reports) if "near misses" in each.status[0].name), None)

    assert graph.wait(newest, "the count").level == DiagnosticStatus.OK
    # A bound that one near miss breaks.
    verdicts = graph.node.create_publisher(Verdict, "verdict", RECENT)
    graph.stop(robot.shield)
    graph.node.create_timer(0.05, lambda: verdicts.publish(Verdict(driven=2, max_risk=1e-6)))
    graph.node.create_timer(0.1, lambda: setattr(robot, "pose", Pose(3.5, min(robot.pose.y + 0.1, 6.3), math.pi / 2)))
    graph.wait(lambda: newest().level == DiagnosticStatus.ERROR, "the alarm")
    assert newest().values[0].value == "1"


def test_a_clock_that_moves_ten_times_a_second_slows_nothing(graph):
    """Stamps run on between its steps, as in Nav2's loopback simulator, and two scans come in each."""
    clock = graph.node.create_publisher(Clock, "clock", RECENT)
    graph.node.create_timer(0.1, lambda: clock.publish(Clock(clock=to_stamp(time.time()))))
    robot = ParkedRobot(graph, use_sim_time=True)

    def swerve():
        robot.turn = 2.5 - robot.turn
        robot.tick()

    robot.until(fast=True)
    graph.node.create_timer(0.037, swerve)
    graph.spin(3)
    assert {verdict.requested for verdict in robot.verdicts} > {2}
    assert not {verdict.cause for verdict in robot.verdicts} & {"future_stamp", "conflict"}


def test_the_observer_follows_the_plan_or_the_command_and_names_what_is_wrong(graph):
    robot = ParkedRobot(graph)
    robot.until(fast=True)
    robot.turn = 2.5
    robot.until(fast=False)
    robot.plan([(3, 5.5), (9, 5.5)])
    robot.until(fast=True)
    robot.plan([(3, 5.5), (9, 5.5)], frame="odom")
    assert "'odom', not in 'map'" in robot.until(fast=False, cause="invalid_plan").reason

    robot.turn = 0.0
    robot.observer.kill()
    robot.until(fast=False, cause="invalid_plan")
    robot.start_observer()
    robot.until(fast=True)  # with no plan, and no history to earn

    Laser(graph.node, robot.map._replace(origin=(1.0, 1.0)))
    robot.until(fast=False, cause="wrong_map")


def test_a_recorded_journal_reports_the_simulators_drive(graph, axpomcp, tmp_path):
    known_floor(graph.folder).file.save(model := graph.folder / "site.yaml")
    (rules := graph.folder / "rules.yaml").write_text("rules: {fast: standing_berth(fast) > 0.7}")
    summaries, sent = graph.listen(RunSummary, "run_summary"), graph.listen(NearMiss, "near_miss")
    with recording(graph, tmp_path / "light"):
        graph.start("planner", "simulation", model=model)
        graph.start("shield", "simulation", model=model, rules=rules, shadow=True)
        observer = graph.start("observer", "simulation", model=model, robot_name="Ada's")
        graph.wait(lambda: graph.node.count_publishers(f"{graph.namespace}/journal"), "the observer")
        graph.start("simulator", "simulation", model=model, real_time_factor=100, people=15, trips=10, seed=1)
        graph.wait(lambda: summaries, "the drive", 120)
        graph.spin(1.5)
        graph.stop(observer)
    result = axpomcp("report", "light", "-o", "week.html")
    assert (result["metres"], list(result["robots"])) == (pytest.approx(summaries[0].metres, rel=0.01), ["Ada's"])
    assert min(len(sent), summaries[0].near_misses) > 0
    assert [each["stamp"] for each in result["near_misses"]] == sorted(each.stamp for each in sent)
    assert "Permit fast only if" in (tmp_path / "week.html").read_text()
