import math
import signal

import pytest
import rclpy
from axpomcp_ros.srv import LoadRules
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from graph import Graph
from rig import Rig

from axpomcp_ros.nodes.messages import LATEST


@pytest.mark.parametrize(("kind", "number"), [(Twist, signal.SIGINT), (TwistStamped, signal.SIGTERM)])
def test_a_signal_sends_zero_first_and_leaves_no_traceback(graph, kind, number):
    rig = Rig(graph, kind)
    rig.drive_until(0.1, permitted=False)
    rig.drive_until(0.26)
    assert kind is Twist or rig.heard[-1].header.frame_id == "base_link"
    rig.shield.send_signal(number)
    graph.wait(lambda: rig.shield.poll() is not None and rig.speeds[-1] == 0, "the stop")
    assert rig.shield.returncode == 0
    assert "Traceback" not in graph.output(rig.shield)


def test_an_internal_error_sends_zero_first(graph):
    rig = Rig(graph)
    graph.stop(rig.shield)
    # The real node, with a fault that strikes on the first command at a turn rate of 2.
    script = graph.folder / "faulty.py"
    script.write_text(
        "from axpomcp_ros.nodes import shield\n"
        "limit = shield.Gate.limit\n"
        "shield.Gate.limit = lambda self, command, *rest: limit(self, command, *rest) if 1 / (command[5] - 2) else 0\n"
        "shield.main()\n"
    )
    process = graph.spawn([rig.shield.args[0], str(script), *rig.shield.args[2:]])
    rig.drive_until(0.26)
    rig.command(2.0)
    graph.wait(lambda: process.poll() is not None and rig.speeds[-1] == 0, "the stop")
    assert "ZeroDivisionError" in graph.output(process)


def test_it_brakes_as_the_robot_file_says_unless_a_parameter_is_more_cautious(graph):
    (facts := graph.folder / "facts.yaml").write_text("{deceleration: 0.25, reaction_time: 0.5}")
    rig = Rig(graph, robot_file=facts, reaction_time=0.75)
    graph.wait(lambda: rig.verdicts, "a verdict")
    assert (rig.verdicts[-1].deceleration, rig.verdicts[-1].reaction_time) == (0.25, 0.75)


def test_nan_and_silence_mean_zero_and_then_quiet(graph):
    rig = Rig(graph)
    rig.drive_until(0.26)
    rig.command(math.nan)
    graph.wait(lambda: rig.speeds[-1] == 0 and any(v.cause == "invalid_command" for v in rig.verdicts), "a stop")
    rig.drive_until(0.26)
    graph.wait(lambda: rig.speeds[-3:] == [0, 0, 0] and rig.verdicts[-1].cause == "stale_command", "the stops")
    count = len(rig.heard)
    graph.spin(0.6)
    assert len(rig.heard) == count


def test_commands_that_queued_up_while_it_was_frozen_are_stale(graph):
    rig = Rig(graph)
    rig.drive_until(0.26)
    rig.shield.send_signal(signal.SIGSTOP)
    graph.spin(0.1)
    for _ in range(5):
        rig.command(0.07)
    graph.spin(0.7)
    rig.heard.clear()
    rig.shield.send_signal(signal.SIGCONT)
    graph.wait(lambda: len(rig.heard) >= 5, "the backlog")
    assert 0.07 not in rig.speeds


def test_load_rules_swaps_them_or_keeps_the_old_ones(graph):
    rig = Rig(graph)
    (graph.folder / "strict.yaml").write_text("rules: {fast: length > 5}")
    (graph.folder / "other.yaml").write_text("rules: {fast: length > 0}\nmodel: '0123'")
    assert graph.call(LoadRules, "load_rules", path=str(graph.folder / "strict.yaml")).success
    for path in (graph.folder / "other.yaml", graph.folder, "", "x" * 100_000):
        response = graph.call(LoadRules, "load_rules", path=str(path))
        assert (response.success, response.sentences[0]) == (False, "Permit fast only if the length is above 5.")
    rig.drive_until(0.18)
    graph.wait(lambda: any(verdict.cause == "rule" for verdict in rig.verdicts), "the reason")
    assert max(rig.speeds) == 0.18


def test_diagnostics_report_shadow_mode_a_type_mismatch_and_a_rival(graph):
    reports = graph.listen(DiagnosticArray, "diagnostics")
    rig = Rig(graph, shadow=True)
    rig.drive_until(1.0, permitted=False)
    graph.node.create_publisher(Twist, "cmd_vel_out", LATEST)
    graph.start("simulator", "simulation", model="velocity", enable_stamped_cmd_vel=True)
    words = ["NOT PROTECTING", "rival publisher", "cmd_vel_in: simulator uses TwistStamped"]
    graph.wait(lambda: reports and all(word in reports[-1].status[0].message for word in words), "the diagnostics")
    assert reports[-1].status[0].level == DiagnosticStatus.ERROR
    assert rig.verdicts[-1].shadow


def test_diagnostics_leave_the_namespace_and_nav2s_recoveries_are_no_fault(graph):
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    behaviours = rclpy.create_node("behavior_server", namespace=graph.namespace, context=graph.context)
    for _ in range(3):  # Humble has one for each behaviour
        behaviours.create_publisher(Twist, "cmd_vel_out", LATEST)
    options = {"model": "velocity", "rules": "none", "enable_stamped_cmd_vel": False}
    graph.start("shield", "robot", remap={"/diagnostics": "/diagnostics"}, **options)

    def noted():
        own = [each.status[0] for each in reports if each.status[0].name.startswith(graph.namespace)]
        return next((status for status in own if "behavior_server" in status.values[-1].value), None)

    assert graph.wait(noted, "the diagnostics").level != DiagnosticStatus.ERROR


def test_two_robots_share_a_graph(graph):
    with Graph() as other:
        assert other.domain == graph.domain
        permitted, bystander = Rig(graph), Rig(other)
        bystander.drive_until(0.1, permitted=False)
        permitted.drive_until(0.26)
        bystander.heard.clear()
        bystander.drive_until(0.1, permitted=False)
        assert {verdict.cause for verdict in bystander.verdicts} <= {"no_progress", "stale_command"}
