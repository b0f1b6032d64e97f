import os
import signal
from pathlib import Path

import numpy as np
import oracles
import pytest
from axpomcp_ros.msg import Action, Belief, Observation, SynthesisProgress
from axpomcp_ros.srv import QueryPolicy, SynthesizeRules
from samples import write_variant

from axpomcp_ros.models import load_model
from axpomcp_ros.nodes.messages import LATCHED
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.policy import LocalPolicy
from axpomcp_ros.rules import load_rules, load_template
from axpomcp_ros.synthesis.strategies import synthesize


def start_synthesis(graph, **parameters):
    return graph.start("synthesis", "synthesis", model="velocity", output_folder=graph.folder / "out", **parameters)


def test_queries_leave_the_live_run_alone(graph, velocity):
    beliefs, actions = graph.listen(Belief, "belief"), graph.listen(Action, "action")
    observer = graph.node.create_publisher(Observation, "observation", LATCHED)
    observer.publish(Observation(run=7, speeds=[0] * 6, observations=[0] * 6))
    graph.start("planner", "robot", model="velocity")
    graph.wait(lambda: actions, "a decision")

    lengths, observations = [0, 2, 1, 35], [1, 1, 9] + [0] * 35
    response = graph.call(
        QueryPolicy, "query_policy", lengths=lengths, actions=[0] * 38, observations=observations, seeds=[0] * 4
    )
    assert list(response.statuses) == [response.OK, response.OK, response.INVALID, response.FINISHED]
    assert response.features[4:7] == pytest.approx(oracles.marginal(velocity, [(0, 1)] * 2))
    count = len(actions)
    graph.wait(lambda: len(actions) > count + 1, "the decision's repeats")
    assert {(action.run, action.step, action.speed, action.mps) for action in actions} == {(7, 6, 2, 0.26)}
    assert beliefs[-1].features[:3] == pytest.approx(oracles.marginal(velocity, [(0, 0)] * 6))

    too_many = graph.call(QueryPolicy, "query_policy", lengths=[0] * 10_001, seeds=[0] * 10_001)
    assert not too_many.success
    assert "at most 10,000" in too_many.message
    assert not graph.call(QueryPolicy, "query_policy", lengths=[3], seeds=[0]).success


def answering(planner):
    """The ids of the planner's children that answer queries."""
    children = [
        pid for task in Path(f"/proc/{planner.pid}/task").iterdir() for pid in (task / "children").read_text().split()
    ]
    return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes() != b""
    except OSError:
        return False


def test_the_process_for_queries_is_replaced_if_it_dies_and_ends_with_a_killed_planner(graph):
    planner = graph.start("planner", "robot", model="velocity", search="textbook", seconds=0.05)
    assert graph.call(QueryPolicy, "query_policy", lengths=[0], seeds=[0]).success
    (first,) = answering(planner)
    os.kill(first, signal.SIGKILL)
    assert "has ended" in graph.call(QueryPolicy, "query_policy", lengths=[0], seeds=[0]).message
    assert graph.call(QueryPolicy, "query_policy", lengths=[0], seeds=[0]).success

    (second,) = answering(planner)
    with pytest.raises(TimeoutError):
        graph.call(QueryPolicy, "query_policy", 0.5, lengths=[0] * 10_000, seeds=[0] * 10_000)
    planner.kill()
    graph.wait(lambda: not is_running(second), "the orphan to end", 10)


def test_the_service_gives_the_same_rules_as_the_library(graph, velocity):
    updates = graph.listen(SynthesisProgress, "synthesis_progress")
    graph.start("planner", "synthesis", model="velocity")
    start_synthesis(graph, planner_timeout=60)
    response = graph.call(SynthesizeRules, "synthesize_rules", 90, output="site.yaml", time_limit=90.0)
    assert response.success, response.message
    local = synthesize(load_template("default", velocity), LocalPolicy(Planner(velocity))).result
    assert load_rules(graph.folder / "out" / "site.yaml", velocity).values == local.strict.values
    graph.wait(lambda: updates and updates[-1].decisions == response.decisions, "the last progress")


def test_the_nodes_load_a_model_of_ones_own_and_find_rules_with_no_template(graph):
    (graph.folder / "mine.py").write_text("from axpomcp_ros.models.tabular import tiger")
    model = f"{graph.folder}/mine.py:tiger"
    graph.start("planner", "synthesis", model=model)
    graph.start("synthesis", "synthesis", model=model, output_folder=graph.folder / "out")
    response = graph.call(SynthesizeRules, "synthesize_rules", rule_template="auto", output="rules.yaml")
    assert response.success, response.message
    rules = load_rules(response.path, load_model("tiger"))
    assert [rules.permits(2, np.array([left, 1 - left])) for left in (0.5, 0.85, 0.9999)] == [False, False, True]


def test_the_planner_answers_for_a_model_that_is_given_as_functions(graph):
    graph.start("planner", "synthesis", model=Path(__file__).parents[2] / "examples" / "battery.py")
    response = graph.call(QueryPolicy, "query_policy", 120, lengths=[0], seeds=[0])
    assert list(response.statuses) == [response.OK], response.message


def test_synthesis_fails_clearly_and_keeps_the_old_file(graph):
    def failure(**request):
        response = graph.call(SynthesizeRules, "synthesize_rules", **request)
        assert not response.success
        return response.message

    (graph.folder / "out").mkdir()
    (graph.folder / "out" / "rules.yaml").write_text("rules: {fast: p(0) > 1}")
    (graph.folder / "out" / "notes.txt").write_text("mine")
    (graph.folder / "out" / "link").symlink_to(graph.folder)
    start_synthesis(graph, planner_timeout=2)
    assert "no planner offers" in failure()
    for output in ("../escape.yaml", str(graph.folder / "escape.yaml"), "link/escape.yaml", ""):
        assert "inside the output_folder" in failure(output=output)
    assert "is not a rule file" in failure(output="notes.txt")
    assert "longer than the limit" in failure(rule_template="x" * 100_000)

    planner = graph.start("planner", "synthesis", model=write_variant(graph.folder / "other.yaml", discount=0.9))
    graph.call(QueryPolicy, "query_policy")
    graph.wait(lambda: "the planner has another model" in failure(), "synthesis to find the planner")
    assert "budget must be" in failure(budget=10**9)
    planner.send_signal(signal.SIGSTOP)
    assert "time limit of 0.5 s" in failure(time_limit=0.5)
    assert (graph.folder / "out" / "rules.yaml").read_text() == "rules: {fast: p(0) > 1}"


def test_the_planner_can_mask_its_root_with_rules(graph):
    (graph.folder / "rules.yaml").write_text("rules: {fast: length > 5}")
    actions = graph.listen(Action, "action")
    observer = graph.node.create_publisher(Observation, "observation", LATCHED)
    observer.publish(Observation(run=7, speeds=[0] * 6, observations=[0] * 6))
    graph.start("planner", "robot", model="velocity", mask_rules=graph.folder / "rules.yaml")
    graph.wait(lambda: actions, "a decision")
    assert (actions[0].speed, actions[0].visits[2]) == (1, 0)
