"""The launch files, wherever launch_ros is installed. It is on no package registry, so ./dev cannot add it."""

import importlib.util
import os
import re
import signal
import sys

import pytest
from axpomcp_ros.msg import RunSummary, Verdict
from axpomcp_ros.srv import LoadRules, SynthesizeRules
from equipped_robot import EquippedRobot
from geometry_msgs.msg import Twist
from rosgraph_msgs.msg import Clock
from samples import known_floor, segments, write_variant

from axpomcp_ros.nodes.messages import RECENT

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ros2launch"), reason="launch_ros is not installed")

# As apt's, it lacks what pip has put in a venv.
ROS2 = """
import sys
sys.modules.update(dict.fromkeys(["pydantic", "scipy", "numba", "z3", "typer", "PIL"]))
from ros2cli.cli import main
sys.exit(main())
"""


@pytest.fixture
def launch(graph):
    started = []

    def start(name, **arguments):
        words = [f"{key}:={value}" for key, value in ({"namespace": graph.namespace} | arguments).items()]
        file = ["axpomcp_ros", f"{name}.launch.py"] if isinstance(name, str) else [str(name)]
        started.append(graph.spawn([sys.executable, "-c", ROS2, "launch", *file, *words]))
        return started[-1]

    yield start
    for process in started:
        process.send_signal(signal.SIGINT)
        process.wait(30)
        assert "Traceback" not in graph.output(process)


@pytest.mark.parametrize("laser", ["false", "true"])
def test_simulation_drives_and_ends(graph, launch, laser):
    summaries, others = graph.listen(RunSummary, "run_summary"), graph.listen(Clock, "/clock")
    model = write_variant(graph.folder / "model.yaml", segments=segments(2))
    process = launch("simulation", model=model, rules="none", laser=laser, real_time_factor=50)
    graph.wait(lambda: summaries and process.poll() == 0, "the launch to end")
    assert summaries[0].late_steps == 0
    assert not others


def test_synthesis_writes_rules(graph, launch):
    launch("synthesis", output_folder=graph.folder, simulations=256)
    assert graph.call(SynthesizeRules, "synthesize_rules").path == str(graph.folder / "rules.yaml")


def pid_of_shield(graph, process):
    return int(re.findall(r"\[shield-\d\]: process started with pid \[(\d+)", graph.output(process))[-1])


def robot(graph, launch, **arguments):
    plain = {"model": "velocity", "rules": "none", "observer": "false", "enable_stamped_cmd_vel": "false"}
    verdicts, process = graph.listen(Verdict, "verdict"), launch("robot", **plain | arguments)
    graph.wait(lambda: verdicts, "the shield")
    return process, verdicts


def test_robot_respawns_a_killed_shield_with_the_rules_that_were_in_force(graph, launch):
    heard, (process, _) = graph.listen(Twist, "cmd_vel_shielded"), robot(graph, launch)
    (graph.folder / "strict.yaml").write_text("rules: {fast: length > 5}")
    assert graph.call(LoadRules, "load_rules", path=str(graph.folder / "strict.yaml")).success
    os.kill(pid_of_shield(graph, process), signal.SIGKILL)
    heard.clear()
    graph.wait(lambda: heard and "only if the length is above 5" in graph.output(process), "the new shield")
    assert heard[0] == Twist()


def test_a_shield_that_cannot_restart_stops_the_robot_and_fails_the_launch(graph, launch):
    (rules := graph.folder / "rules.yaml").write_text("rules: {fast: length > 5}")
    heard, (process, _) = graph.listen(Twist, "cmd_vel_shielded"), robot(graph, launch, rules=rules)
    graph.meet("watchdog")
    rules.write_text("rules: {")
    os.kill(pid_of_shield(graph, process), signal.SIGKILL)
    graph.spin(0.1)
    heard.clear()
    graph.wait(lambda: process.poll() is not None, "the launch to end")
    assert (process.returncode, heard[-1], graph.output(process).count("not valid YAML")) == (1, Twist(), 1)


@pytest.mark.parametrize("keys", [("/**", "/**/shield"), ("/**/shield", "/**")])
def test_a_launch_argument_always_wins(graph, launch, keys):
    values = {"/**": "{use_sim_time: true}", "/**/shield": "{shadow: true}"}
    (path := graph.folder / "params.yaml").write_text(
        "".join(f"{key}:\n  ros__parameters: {values[key]}\n" for key in keys)
    )
    _, verdicts = robot(
        graph, launch, axpomcp_params_file=path, use_sim_time="false", shadow="false", namespace=graph.namespace
    )
    assert not verdicts[-1].shadow
    assert verdicts[-1].stamp.sec > 10**9


BRINGUP = """
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace, SetParameter

def generate_launch_description():
    path = get_package_share_directory("axpomcp_ros") + "/launch/robot.launch.py"
    ours = IncludeLaunchDescription(path, launch_arguments=[("model", "velocity"), ("rules", "none")])
    pushed = [PushRosNamespace(LaunchConfiguration("namespace")), SetParameter("autostart", True), ours]
    theirs = {{"map": "/maps/a floor.yaml", "params_file": "{parameters}", "use_sim_time": "False", "scan": "laser"}}
    declared = [DeclareLaunchArgument(name, default_value=value) for name, value in theirs.items()]
    kept = lambda context: print("kept:", theirs.items() <= context.launch_configurations.items(), flush=True)
    return LaunchDescription([*{order}, OpaqueFunction(function=kept)])
"""


@pytest.mark.parametrize("order", ["[ours, *declared]", "[*declared, ours]", "[*declared, GroupAction(pushed)]"])
def test_it_can_be_included_in_a_bringup_that_has_nav2s_arguments(graph, launch, order):
    (parameters := graph.folder / "nav2.yaml").write_text("/**: {ros__parameters: {controller_frequency: 20.0}}")
    (bringup := graph.folder / "bringup.launch.py").write_text(BRINGUP.format(order=order, parameters=parameters))
    (facts := graph.folder / "facts.yaml").write_text(
        "{cmd_vel_out: motors, map_topic: walls, enable_stamped_cmd_vel: no}"
    )
    heard = graph.listen(Twist, "motors")
    process = launch(bringup, robot_file=facts, observer="false")
    graph.meet("shield", "planner", "watchdog", "markers")
    graph.wait(lambda: heard, "zeros on the robot file's topic")
    assert "kept: True" in graph.output(process)
    assert process.poll() is None


def test_the_robot_files_braking_reaches_the_shield(graph, launch):
    (facts := graph.folder / "facts.yaml").write_text("{deceleration: 0.25, reaction_time: 0.75}")
    _, verdicts = robot(graph, launch, robot_file=facts)
    assert (verdicts[-1].deceleration, verdicts[-1].reaction_time) == (0.25, 0.75)


def test_the_shields_parameters_in_nav2s_argument_are_not_dropped_silently(graph, launch):
    (path := graph.folder / "params.yaml").write_text("/**: {ros__parameters: {deceleration: 0.2}}")
    process = launch("robot", model="velocity", rules="none", params_file=path)
    assert process.wait(60) == 1
    assert "as axpomcp_params_file" in graph.output(process)


def test_a_bad_robot_file_ends_the_launch(graph, launch):
    (facts := graph.folder / "facts.yaml").write_text("{decelaration: 0.25}")
    process = launch("robot", model="velocity", rules="none", robot_file=facts)
    assert (process.wait(60), "did you mean 'deceleration'" in graph.output(process)) == (1, True)


def test_a_bad_rule_file_ends_the_launch(graph, launch):
    process = launch("robot", model="velocity", rules="missing.yaml", observer="false")
    assert process.wait(60) == 1
    assert graph.output(process).count("missing.yaml: cannot be read") == 1


def test_simulation_on_a_site_starts_the_observer_by_itself(graph, launch):
    known_floor(graph.folder).file.save(model := graph.folder / "site.yaml")
    summaries = graph.listen(RunSummary, "run_summary")
    process = launch("simulation", model=model, rules="none", people=1, trips=2, real_time_factor=50)
    graph.wait(lambda: summaries and process.poll() == 0, "the launch to end")
    assert summaries[0].metres / summaries[0].seconds > 0.4


def test_a_robot_file_is_all_that_a_launch_needs(graph, launch):
    equipped = EquippedRobot(graph)
    launch("robot", robot_file=equipped.file, pose_source="pose")
    equipped.until("permitted")


def test_sites_and_limits_reach_the_nodes_and_tf_gives_each_sensors_place(graph, launch):
    from tf2_msgs.msg import TFMessage

    equipped, sent = EquippedRobot(graph, mounts=None), graph.listen(Twist, "cmd_vel_out")
    tf = graph.node.create_publisher(TFMessage, "tf", RECENT)
    graph.node.create_timer(0.05, lambda: tf.publish(TFMessage(transforms=equipped.transforms())))
    equipped.frame, equipped.outline, equipped.command = "odom", [[2, 0], [0, 0.3], [0, -0.3]], (0.0, 1.0)
    (limits := graph.folder / "limits.yaml").write_text("limits: [{mps: 0.25, site: hall}]")
    launch("robot", robot_file=equipped.file, sites=graph.folder / "hall.yaml", rules="none", limits=limits)
    equipped.until("limit")
    graph.wait(lambda: sent and sent[-1].angular.z == pytest.approx(0.25 / 2, rel=1e-3), "the long nose to be capped")
    equipped.working, equipped.command = {"rear"}, (-1.2, 0.0)
    graph.spin(1)
    graph.wait(lambda: equipped.until("limit").permitted == 2, "the rear scanner to serve alone")
