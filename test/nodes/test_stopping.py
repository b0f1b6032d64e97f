"""The motors stop, and settings stick, whatever becomes of the shield's process."""

import math
import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from axpomcp_ros.msg import Progress
from axpomcp_ros.srv import LoadRules
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import Twist, TwistStamped
from rig import Rig
from samples import site

from axpomcp_ros.nodes import shield, watchdog
from axpomcp_ros.nodes.messages import RECENT
from axpomcp_ros.site.geometry import seconds

TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"


def sending_times(graph, kind):
    """(when, speed) of each command for the motors, by its sender's clock."""
    heard = []
    graph.node.create_subscription(
        kind,
        "cmd_vel_out",
        lambda message, info: heard.append(
            (info["source_timestamp"] / 1e9, getattr(message, "twist", message).linear.x)
        ),
        100,
    )
    return heard


@pytest.mark.parametrize(("kind", "number"), [(Twist, signal.SIGKILL), (TwistStamped, signal.SIGSTOP)])
def test_the_watchdog_stops_the_robot_within_half_a_second_and_is_no_rival(graph, kind, number):
    reports, heard = graph.listen(DiagnosticArray, "diagnostics"), sending_times(graph, kind)
    graph.start("watchdog", "robot", enable_stamped_cmd_vel=kind is TwistStamped)
    graph.wait(lambda: heard, "zeros while there is no shield at all")
    rig = Rig(graph, kind)

    def undisturbed():
        rig.drive_until(0.26)
        return min(rig.speeds[-30:]) == 0.26

    graph.wait(undisturbed, "the watchdog to leave a living shield alone")
    assert not any("rival" in report.status[0].message for report in reports[-1:])
    struck = time.time()
    rig.shield.send_signal(number)
    graph.wait(lambda: heard[-1][1] == 0, "the stop")
    assert min(when for when, speed in heard if when > struck and not speed) - struck < 0.5


def test_until_the_first_command_every_subscriber_gets_a_zero_however_late_it_joins(graph):
    rig = Rig(graph)
    graph.wait(lambda: rig.heard, "the first zero")

    def quiet():
        count = len(rig.heard)
        graph.spin(0.5)
        return len(rig.heard) == count

    graph.wait(quiet, "the zeros to end")
    late = graph.listen(Twist, "cmd_vel_out")
    assert graph.wait(lambda: late, "a zero for the late one")[0] == Twist()


def test_no_command_from_before_a_thaw_comes_out_however_long_dds_takes_to_deliver_it(graph):
    rig = Rig(graph)
    rig.drive_until(0.26)
    rig.commands = graph.node.create_publisher(Twist, "cmd_vel_in", 5000)  # it resends all that was not taken
    graph.spin(1)
    for _ in range(2):
        rig.shield.send_signal(signal.SIGSTOP)
        graph.spin(0.1)
        for _ in range(3000):
            rig.command(0.07)
        graph.spin(0.7)
        rig.shield.send_signal(signal.SIGCONT)
        graph.spin(3.5)
        rig.drive_until(0.26)
    assert 0.07 not in rig.speeds


@pytest.mark.parametrize(("loaded", "speed"), [("strict.yaml", 0.18), ("none", 0.26)])
def test_a_restarted_shield_keeps_what_load_rules_put_in_force(graph, loaded, speed):
    (graph.folder / "strict.yaml").write_text("rules: {fast: length > 5}")
    (graph.folder / "given.yaml").write_text("rules: {medium: length > 5}")
    rig = Rig(graph, rules=graph.folder / "given.yaml")
    assert graph.call(LoadRules, "load_rules", path=loaded if loaded == "none" else str(graph.folder / loaded)).success
    (graph.folder / "strict.yaml").unlink()
    rig.shield.kill()
    rig.shield.wait()
    rig.heard.clear()
    respawned = graph.spawn(rig.shield.args)
    rig.drive_until(speed)
    assert "Restarted with what load_rules" in graph.output(respawned)

    respawned.kill()  # and one that another process starts, as a new launch does, begins afresh
    rig.verdicts.clear()
    graph.spawn(
        [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:], timeout=8)", *rig.shield.args]
    )
    graph.wait(
        lambda: rig.permit() or any(verdict.cause == "rule" and not verdict.permitted for verdict in rig.verdicts), "it"
    )
    graph.wait(lambda: all(process.poll() is not None for process in graph.processes), "its end")


@pytest.mark.parametrize(("respawned", "speed"), [(False, 0.26), (True, 0.18)])
def test_a_stop_on_purpose_ends_the_loaded_rules_unless_a_launch_is_going_to_respawn_it(graph, respawned, speed):
    (graph.folder / "strict.yaml").write_text("rules: {fast: length > 5}")
    rig = Rig(graph, respawned=respawned)
    assert graph.call(LoadRules, "load_rules", path=str(graph.folder / "strict.yaml")).success
    graph.stop(rig.shield)
    process = graph.spawn(rig.shield.args)
    rig.drive_until(speed)
    assert ("Restarted with" in graph.output(process)) == respawned


def test_a_launch_argument_wins_over_any_order_of_keys_in_a_parameter_file(graph):
    (path := graph.folder / "params.yaml").write_text(
        "/**:\n  ros__parameters: {shadow: true}\n/**/shield:\n  ros__parameters: {shadow: true}\n"
    )
    rig = Rig(graph)
    graph.stop(rig.shield)
    program, script, *rest = rig.shield.args
    graph.spawn([program, script, "shadow=False", *rest, "--params-file", str(path)])
    rig.drive_until(0.26)
    assert not rig.verdicts[-1].shadow


def test_diagnostics_report_a_shield_that_nobody_listens_to_and_a_map_that_never_came(graph):
    reports = graph.listen(DiagnosticArray, "diagnostics")
    site([(0, 0), (4, 0)]).file.save(model := graph.folder / "route.yaml")
    graph.start("shield", "robot", model=model, rules="none")
    graph.start("observer", "robot", model=model, pose_source="pose")

    def reported(level, words):
        return any(each.status[0].level == level and words in each.status[0].message for each in reports)

    graph.wait(lambda: reported(DiagnosticStatus.ERROR, "nothing subscribes to"), "the bypass")
    graph.wait(lambda: reported(DiagnosticStatus.WARN, "no map has come on"), "the missing map")


def test_an_observer_with_another_model_is_named(graph):
    rig = Rig(graph)
    rig.drive_until(0.26)
    other = graph.node.create_publisher(Progress, "progress", RECENT)

    def named():
        other.publish(Progress(stamp=graph.node.get_clock().now().to_msg(), run=1, remaining=0.5, model="another"))
        return rig.verdicts[-1].cause == "wrong_model"

    graph.wait(named, "the verdict")
    assert (rig.verdicts[-1].permitted, "observer" in rig.verdicts[-1].reason) == (0, True)
    assert math.isclose(rig.verdicts[-1].cap, 0.1)


@pytest.mark.parametrize(("node", "module"), [("planner", "numba"), ("synthesis", "z3"), ("shield", "pydantic")])
def test_a_missing_dependency_gives_one_message_and_the_status_that_ends_a_launch(graph, node, module):
    (graph.folder / f"{module}.py").write_text(f"raise ModuleNotFoundError(\"No module named '{module}'\")")
    graph.environment["PYTHONPATH"] = f"{graph.folder}:{graph.environment['PYTHONPATH']}"
    process = graph.start(node, "simulation", model="velocity")
    assert process.wait(60) == 2
    (line,) = graph.output(process).splitlines()
    assert f"{node}: error: a dependency is missing or broken: No module named '{module}'" in line


def test_a_trace_that_cannot_be_written_does_not_stop_the_planner(graph):
    planner = graph.start("planner", "robot", model="velocity", trace=graph.folder / "gone" / "trace.csv")
    graph.wait(lambda: "Ready" in graph.output(planner), "the planner")
    assert "The trace stops here" in graph.output(planner)


@pytest.mark.parametrize("node", [shield, watchdog])
@pytest.mark.parametrize(("given", "used"), [({}, "UDPv4"), ({TRANSPORTS: "LARGE_DATA"}, "LARGE_DATA")])
def test_the_nodes_that_guard_the_motors_ask_for_udp_unless_the_user_chose(node, given, used, monkeypatch):
    asked = []
    monkeypatch.setattr(os, "environ", dict(given))
    monkeypatch.setattr(node, "run", lambda *_: asked.append(os.environ.get(TRANSPORTS)))
    node.main()
    assert asked == [used]


def test_with_the_profile_for_one_machine_the_shield_reads_no_peers_shared_memory(graph):
    rig = Rig(graph)
    rig.drive_until(0.26)
    mapped = Path(f"/proc/{rig.shield.pid}/maps").read_text()
    segments = set(re.findall(r"/dev/shm/fast(?:dds|rtps)_[0-9a-f]{16}\b", mapped))
    assert len(segments) <= 1  # its own


def test_a_home_folder_that_cannot_be_written_does_not_take_the_watchdog_away(graph):
    (graph.folder / "file").touch()
    graph.environment |= dict.fromkeys(["HOME", "ROS_HOME", "ROS_LOG_DIR"], str(graph.folder / "file" / "home"))
    heard, watchdog = graph.listen(Twist, "cmd_vel_out"), graph.start("watchdog", "robot", enable_stamped_cmd_vel=False)
    graph.wait(lambda: heard, "a zero")
    assert "file/home cannot be written" in graph.output(watchdog)


def test_a_ramp_down_that_repeats_its_stamp_goes_on_with_fresh_ones(graph):
    rig = Rig(graph, TwistStamped)
    rig.drive_until(0.1, permitted=False)
    message = TwistStamped()
    message.header.stamp = graph.node.get_clock().now().to_msg()
    for step in range(20):
        message.twist.linear.x = 0.1 - 0.004 * step
        rig.commands.publish(message)
        graph.spin(0.05)
    last = graph.wait(lambda: next((each for each in rig.heard if each.twist == message.twist), None), "the last")
    assert seconds(last.header.stamp) > seconds(message.header.stamp) + 0.9


def test_commands_that_stop_under_a_dead_simulated_clock_still_stop_the_robot(graph):
    rig = Rig(graph, use_sim_time=True)
    rig.drive_until(0.1, permitted=False)
    graph.wait(lambda: rig.speeds[-1] == 0, "a zero", 5)
