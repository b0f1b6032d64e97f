"""The launch files, wherever launch_ros is installed. It is on no package registry, so ./dev cannot add it."""

import importlib.util
import os
import re
import signal
import sys

import pytest
from axpomcp_ros.msg import RunSummary
from axpomcp_ros.srv import SynthesizeRules
from geometry_msgs.msg import Twist
from samples import segments, write_variant

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ros2launch"), reason="launch_ros is not installed")


@pytest.fixture
def launch(graph):
    started = []

    def start(name, **arguments):
        words = [f"{key}:={value}" for key, value in ({"namespace": graph.namespace} | arguments).items()]
        ros2 = [sys.executable, "-c", "import sys; from ros2cli.cli import main; sys.exit(main())"]
        started.append(graph.spawn([*ros2, "launch", "axpomcp_ros", f"{name}.launch.py", *words]))
        return started[-1]

    yield start
    for process in started:
        process.send_signal(signal.SIGINT)
        process.wait(30)
        assert "Traceback" not in graph.output(process)


@pytest.mark.parametrize("laser", ["false", "true"])
def test_simulation_drives_and_ends(graph, launch, laser):
    summaries = graph.listen(RunSummary, "run_summary")
    model = write_variant(graph.folder / "model.yaml", segments=segments(2))
    process = launch("simulation", model=model, rules="none", laser=laser, real_time_factor=50)
    graph.wait(lambda: summaries and process.poll() == 0, "the launch to end")
    assert summaries[0].late_steps == 0


def test_synthesis_writes_rules(graph, launch):
    launch("synthesis", output_folder=graph.folder, simulations=256)
    assert graph.call(SynthesizeRules, "synthesize_rules").path == str(graph.folder / "rules.yaml")


def test_robot_respawns_a_killed_shield(graph, launch):
    heard = graph.listen(Twist, "cmd_vel_shielded")
    process = launch("robot", model="velocity", rules="none", observer="false", enable_stamped_cmd_vel="false")
    graph.wait(lambda: heard, "the shield's first stop")
    os.kill(
        int(re.search(r"\[shield-\d\]: process started with pid \[(\d+)", graph.output(process))[1]), signal.SIGKILL
    )
    heard.clear()
    graph.wait(lambda: heard, "the new shield's stop")
    assert heard[0] == Twist()


def test_a_bad_rule_file_ends_the_launch(graph, launch):
    process = launch("robot", model="velocity", rules="missing.yaml", observer="false")
    process.wait(60)
    assert graph.output(process).count("missing.yaml: cannot be read") == 1
