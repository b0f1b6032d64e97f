import math

import pytest
from axpomcp_ros.msg import RunSummary
from geometry_msgs.msg import Twist
from samples import segments, write_variant


def fastest_at_the_motor(graph, *, bypass):
    """A planner that always wants fast drives a route on which the rules forbid it."""
    model = write_variant(graph.folder / "model.yaml", segments=segments(2, 1), collision_penalty=0, max_risk=1)
    (graph.folder / "rules.yaml").write_text("rules: {fast: p(clear) >= 0.99}")
    commands, summaries = graph.listen(Twist, "cmd_vel_out"), graph.listen(RunSummary, "run_summary")
    common = {"model": model, "enable_stamped_cmd_vel": False}
    graph.start("planner", "simulation", model=model)
    graph.start("shield", "simulation", rules=graph.folder / "rules.yaml", **common)
    graph.wait(lambda: commands, "the shield's first stop")
    wiring = {"cmd_vel_in": "cmd_vel_out"} if bypass else {}
    simulator = graph.start("simulator", "simulation", remap=wiring, real_time_factor=50, **common)
    graph.wait(lambda: summaries, "the drive")
    assert simulator.wait(20) == 0
    return max(math.hypot(c.linear.x, c.linear.y) for c in commands), max(summaries[0].speeds)


def test_forbidden_speed_never_reaches_the_motor(graph):
    assert fastest_at_the_motor(graph, bypass=False) == (pytest.approx(0.18), 1)


def test_that_check_fails_when_the_shield_is_bypassed(graph):
    assert fastest_at_the_motor(graph, bypass=True) == (pytest.approx(0.26), 2)


def test_a_missing_planner_cannot_pass_for_a_careful_one(graph):
    model = write_variant(graph.folder / "model.yaml", segments=segments(3, length=0.2))
    summaries = graph.listen(RunSummary, "run_summary")
    graph.start("shield", "simulation", model=model, rules="none")
    simulator = graph.start(
        "simulator", "simulation", model=model, real_time_factor=50, start_timeout=2, verdict_timeout=0.1
    )
    graph.wait(lambda: summaries, "the drive")
    assert (summaries[0].late_steps, list(summaries[0].speeds)) == (3, [0, 0, 0])
    assert simulator.wait(20) == 1


@pytest.mark.parametrize(
    ("node", "parameters", "message"),
    [
        ("shield", {}, "rules is missing"),
        ("shield", {"rules": "missing.yaml"}, "missing.yaml: cannot be read"),
        ("shield", {"rules": "none", "max_risk": True}, "shield-0.yaml): max_risk should be a valid number"),
        ("shield", {"rules": "none", "model": "tiger"}, "needs a velocity model"),
        ("planner", {"simulatons": 5}, "planner-0.yaml): unknown key 'simulatons'; did you mean 'simulations'?"),
        ("synthesis", {"model": "missing.yaml"}, "missing.yaml: cannot be read"),
        ("simulator", {"period": 0}, "simulator-0.yaml): period should be greater"),
    ],
)
def test_bad_input_stops_start_up_with_one_message(graph, node, parameters, message):
    process = graph.start(node, "simulation", **{"model": "velocity"} | parameters)
    assert process.wait(60) == 2
    (line,) = graph.output(process).splitlines()
    assert message in line
