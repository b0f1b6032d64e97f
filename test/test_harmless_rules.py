"""Rules that fit the answers may still lose return. Expected values come from runs with and without the shield."""

import numpy as np
import pytest

from axpomcp_ros.api import (
    Feature,
    LocalPolicy,
    Planner,
    Shield,
    Tabular,
    evaluate,
    load_model,
    load_template,
    synthesize,
)

STATES = ["sound", "worn", "cracked", "gone"]
PAY = {"ship": [8, -15, -50, 0], "grind": [-12, 8, -12, 0], "weld": [-12, -12, 8, 0], "inspect": [-1, -1, -1, 0]}
FINDINGS = [[0.7, 0.15, 0.15], [0.2, 0.65, 0.15], [0.15, 0.15, 0.7], [1, 0, 0]]


def workshop(actions=tuple(PAY), pay=PAY):
    """A part is inspected until it is dealt with, and is then gone for good."""
    away, nothing = np.tile([0, 0, 0, 1], (4, 1)), np.tile([1, 0, 0], (4, 1))
    return Tabular(
        states=STATES,
        actions=actions,
        observations=["fine", "rough", "split"],
        transitions=[np.eye(4) if action == "inspect" else away for action in actions],
        sensor=[FINDINGS if action == "inspect" else nothing for action in actions],
        rewards=[pay[action] for action in actions],
        start=[0.5, 0.3, 0.2, 0],
        discount=0.95,
    )


def learned(model, template="auto", budget=300):
    return synthesize(load_template(template, model), LocalPolicy(Planner(model)), budget=budget)


def really_lost(model, rules):
    free, held = (evaluate(model, shield=shield, runs=300, jobs=1) for shield in (None, Shield(model, rules)))
    return free.expected_return - held.expected_return


def test_a_run_ends_in_an_absorbing_state_that_earns_nothing():
    model, paying = workshop(), workshop(pay=PAY | {"ship": [8, -15, -50, 1]})
    assert [each.update(each.initial(), action, 0).done for each, action in [(model, 0), (model, 3), (paying, 0)]] == [
        True,
        False,
        False,
    ]


def test_the_order_of_the_actions_changes_no_rule_and_the_rules_lose_little():
    one, other = (learned(workshop(actions)) for actions in (tuple(PAY), tuple(PAY)[::-1]))
    assert sorted(one.result.strict.sentences()) == sorted(other.result.strict.sentences())
    assert one.cost.lost < 0.1
    assert really_lost(one.model, one.result.strict) < 0.1


@pytest.mark.parametrize("order", [1, -1])
def test_a_tie_between_all_actions_is_no_evidence(order):
    """Being gone pays whatever is done, so the run goes on there."""
    model = workshop(tuple(PAY)[::order], {action: [*row[:3], 0.01] for action, row in PAY.items()})
    rules = learned(model).result.strict
    assert model.actions[rules.template.fallback] == "inspect"
    assert really_lost(model, rules) < 0.1


def test_rules_that_lose_much_are_not_called_converged(tmp_path):
    (template := tmp_path / "template.yaml").write_text("rules: {listen: 0 > 1}\nfallback: open_left")
    assert "lose much" in learned(load_model("tiger"), template).stopped_because
    assert learned(load_model("tiger")).stopped_because == "converged"


def test_what_rules_lose_is_about_what_runs_show(tmp_path):
    (template := tmp_path / "template.yaml").write_text("rules: {ship: p(gone) >= x}\nfallback: weld")
    learner = learned(workshop(), template)
    assert learner.cost.lost == pytest.approx(really_lost(learner.model, learner.result.strict), rel=0.3)


def test_a_constant_in_the_rewards_hides_no_loss(tmp_path):
    (template := tmp_path / "template.yaml").write_text("rules: {ship: p(gone) >= x}\nfallback: weld")
    assert learned(workshop(pay={action: np.add(row, 100) for action, row in PAY.items()}), template).cost.is_much


@pytest.mark.parametrize("twin", ["post", "truck"])
def test_a_twin_of_an_action_takes_nothing_from_its_rule(tmp_path, twin):
    (template := tmp_path / "template.yaml").write_text("rules: {ship: p(sound) >= x}\nfallback: inspect")
    assert learned(workshop((*PAY, twin), PAY | {twin: PAY["ship"]}), template, 100).result.strict.values["x"] < 1


@pytest.mark.parametrize("scale", [1e-12, 1e-6, 1e9])
def test_the_scale_of_a_feature_changes_no_rule(scale):
    def rule_at(scale):
        doubt = Feature("the doubt", lambda belief: scale * belief.weights[0] * belief.weights[1])
        model = Tabular(
            states=["calm", "rough"],
            actions=["sail", "look"],
            observations=["flat", "choppy"],
            transitions=[[[0.9, 0.1], [0.1, 0.9]]] * 2,
            sensor=[[[0.8, 0.2], [0.3, 0.7]]] * 2,
            rewards=[[1, -1], [0, 0]],
            discount=0.9,
            features={"doubt": doubt},
        )

        def policy(features):
            return "look" if features[2] >= 0.2 * scale else "sail"

        (text,) = synthesize(load_template("auto", model), policy, budget=200).result.strict.template.texts.values()
        *words, number = text.split()
        return words, float(number) / scale

    words, number = rule_at(1)
    assert (words[0], rule_at(scale)) == ("doubt", (words, pytest.approx(number)))
