"""Policies from outside: plain functions, and objects that answer queries."""

from pathlib import Path

import numpy as np
import pytest

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.rules import Rules, Template, load_template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.studies.evaluation import evaluate
from axpomcp_ros.synthesis.strategies import synthesize

TIGER = load_model("tiger")
LISTEN, OPEN_LEFT, OPEN_RIGHT = map(TIGER.action_index, ("listen", "open_left", "open_right"))


def by_belief(b):
    return OPEN_RIGHT if b.weights[0] > 0.9 else OPEN_LEFT if b.weights[1] > 0.9 else LISTEN


def by_features(features, seed):
    return "open-right" if features[0] > 0.9 else "Open Left" if features[1] > 0.9 else "listen"


def by_history(history):
    lead = 0
    for action, heard in history:
        lead = lead + (1 if heard == 0 else -1) if action == LISTEN else 0
    return OPEN_RIGHT if lead >= 2 else OPEN_LEFT if lead <= -2 else LISTEN


class Asked:
    def query(self, histories, seeds):
        return [by_history(history) for history in histories]


POLICIES = [by_belief, by_features, by_history, Asked()]


@pytest.mark.parametrize("policy", POLICIES)
def test_each_form_is_explained(policy):
    rules = synthesize(load_template("tiger", TIGER), policy, budget=200).result.strict
    assert rules.values["x"] == pytest.approx(0.85**2 / (0.85**2 + 0.15**2))


def test_each_form_is_evaluated_and_earns_its_exact_value():
    first, *others = [evaluate(TIGER, policy=policy, runs=6).expected_return for policy in POLICIES]
    assert others == [first] * 3
    result = evaluate(TIGER, policy=by_belief, runs=200)
    # The values at leads of -1, 0 and 1 towards the truth: each is a step's cost, and then the next lead's value.
    right, wrong = 0.85, 0.15
    walk = [[1, -right, 0], [-wrong, 1, -right], [0, -wrong, 1]]
    exact = np.linalg.solve(walk, [-1 - 100 * wrong, -1, -1 + 10 * right])[1]
    assert result.expected_return == pytest.approx(exact, abs=3 * result.standard_error)


def test_a_reckless_policy_is_shielded():
    shield = Shield(TIGER, Rules(load_template("tiger", TIGER), {"x": 0.9}))
    result = evaluate(TIGER, policy=lambda belief: int(belief.weights[0] > 0.5) + OPEN_LEFT, shield=shield, runs=5)
    assert result.actions["listen"] == result.overrides > 0
    assert result.actions["open_left"] + result.actions["open_right"] == 5
    assert result.expected_return > 0


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (lambda belief: "lisen", "the policy's answer.*listen"),
        (lambda belief: 7, "the policy's answer"),
        (lambda belief: None, "the policy's answer"),
        (lambda state, time: 0, "parameters must be among belief, features, history, seed"),
        (3, "a policy is a function"),
    ],
)
def test_a_wrong_policy_is_named(policy, words):
    with pytest.raises(InputError, match=words):
        evaluate(TIGER, policy=policy, runs=1)
    with pytest.raises(InputError, match=words):
        synthesize(load_template("tiger", TIGER), policy)


def test_the_commands_take_a_policy_from_a_file_and_never_write_over_it(axpomcp, tmp_path):
    code = "def careful(features):\n    return 'fast' if features[0] >= 0.8 else 'slow'\n"
    (tmp_path / "mine.py").write_text(code)
    own = ["--policy", "mine.py:careful"]
    axpomcp("synthesize", "velocity", "auto", *own, "-o", "rules.yaml")
    result = axpomcp("evaluate", "velocity", *own, "--rules", "rules.yaml", "--runs", 5)
    assert result["actions"]["medium"] == result["overrides_by_cause"].get("max_risk", 0)
    assert result["actions"]["fast"] > 0
    assert "also an input" in axpomcp("synthesize", "velocity", "auto", *own, "-o", "mine.py", fails=True)
    assert "defines no 'policy'" in axpomcp("evaluate", "velocity", "--policy", "mine.py", fails=True)
    assert (tmp_path / "mine.py").read_text() == code


def test_active_asks_about_where_its_rules_lead_so_that_the_agent_is_not_stuck():
    battery = load_model(Path(__file__).parents[1] / "examples" / "battery.py")
    formulas = {"recharge": "p(short) >= x1", "drive": "at_charger <= 0 or p(enough) >= x2"}
    template = Template(battery, formulas, fallback="measure")

    def thrifty(features):
        enough, _, at_charger, *_ = features
        return "recharge" if at_charger and enough < 0.9 else "drive"

    shield = Shield(battery, synthesize(template, thrifty, budget=100).result.strict)
    assert evaluate(battery, policy=thrifty, shield=shield, runs=5).overrides == 0
