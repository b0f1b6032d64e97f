import itertools

import numpy as np
import oracles
import pytest
from samples import segments, variant

from axpomcp_ros.models import load_model
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.policy import Answer, LocalPolicy, Status
from axpomcp_ros.rules import Template, load_template
from axpomcp_ros.synthesis.reachable import explore
from axpomcp_ros.synthesis.strategies import CONVERGED, EXHAUSTED, OUT_OF_BUDGET, synthesize


class Threshold:
    """A known policy: fast from a probability of clear of 0.8, and wrong at a given rate."""

    def __init__(self, model, noise=0.0):
        self.model, self.noise, self.asked = model, noise, 0

    def query(self, histories, seeds):
        self.asked += len(histories)
        rows = [self.model.features(self.model.replay(history)) for history in histories]
        slips = [np.random.default_rng(seed).random() < self.noise for seed in seeds]
        return [Answer(Status.OK, 2 * int((row[0] >= 0.8) != slip), row) for row, slip in zip(rows, slips, strict=True)]


def ask(model, policy, **options):
    return synthesize(Template(model, {"fast": "p(clear) >= x"}), policy, **options)


def nearest_reachable(model):
    """The reachable probabilities of clear on either side of 0.8, from counts of observations."""
    weights = [
        np.array([0.56, 0.21, 0.14]) ** f * np.array([0.44, 0.79, 0.86]) ** o for f in range(11) for o in range(11 - f)
    ]
    clear = np.array([w[0] / w.sum() for w in weights])
    return clear[clear < 0.8].max(), clear[clear >= 0.8].min()


def test_exploration_lists_every_reachable_belief(velocity):
    pool = explore(velocity, np.random.default_rng(0))
    assert (len(pool.features), pool.complete) == (124, True)
    assert pool.weights.sum() == pytest.approx(35)
    for index in (5, 60, 123):
        assert pool.features[index, :3] == pytest.approx(oracles.marginal(velocity, pool.history(index)))


def test_active_closes_in_on_the_true_threshold_and_stops(velocity):
    policy = Threshold(velocity)
    learner, (below, above) = ask(velocity, policy), nearest_reachable(velocity)
    assert learner.result.intervals["x"] == pytest.approx((below, above))
    assert learner.stopped_because == (CONVERGED if above - below < 0.02 else EXHAUSTED)
    assert learner.result.decisions == policy.asked < 100


def test_an_interval_with_no_reachable_belief_in_it_is_not_called_converged():
    model = variant(segments=segments(3))
    assert ask(model, Threshold(model)).stopped_because == EXHAUSTED


def test_a_noisy_planner_does_not_close_an_interval_falsely(velocity):
    found = [ask(velocity, Threshold(velocity, 0.1), seed=seed).result.strict.values["x"] for seed in range(10)]
    assert sum(x == pytest.approx(nearest_reachable(velocity)[1]) for x in found) >= 9


@pytest.mark.parametrize(("strategy", "budget"), list(itertools.product(["active", "steered", "passive"], [1, 13])))
def test_every_decision_counts_against_the_budget(velocity, strategy, budget):
    policy = Threshold(velocity)
    learner = ask(velocity, policy, strategy=strategy, budget=budget)
    assert (learner.stopped_because, policy.asked, learner.result.decisions) == (OUT_OF_BUDGET, budget, budget)


def test_steering_narrows_faster_than_watching(velocity):
    def width(strategy):
        fits = [
            ask(velocity, Threshold(velocity), strategy=strategy, budget=350, seed=seed).result for seed in range(12)
        ]
        return np.mean([np.diff(np.clip(each.intervals["x"], 0, 1)) for each in fits])

    assert width("steered") < width("passive")


def test_active_works_where_beliefs_cannot_be_listed():
    model = variant(links=[{"segments": [i, i + 1], "same": 0.8} for i in range(7)])
    assert not explore(model, np.random.default_rng(0)).complete
    learner = ask(model, Threshold(model))
    low, high = learner.result.intervals["x"]
    assert 0.795 < low < 0.8 <= high < 0.805
    assert learner.stopped_because == CONVERGED


def test_active_finds_when_to_sample_a_rock():
    model = load_model("rocksample_7_8")
    learner = synthesize(Template(model, {"sample": "here >= x"}), LocalPolicy(Planner(model)), budget=150)
    assert 0.5 < learner.result.strict.values["x"] < 1  # at or below a half, sampling loses on average


def test_tiger_rule_opens_after_three_more_roars_on_one_side():
    model = load_model("tiger")
    assert [oracles.tiger_q(lead).argmax() for lead in (2, 3)] == [0, 2]
    best = synthesize(load_template("tiger", model), LocalPolicy(Planner(model))).result
    assert best.intervals["x"] == pytest.approx([1 / (1 + (0.15 / 0.85) ** lead) for lead in (2, 3)])
