"""Rules with no template. The policies are known functions, so the right rules are known too."""

import itertools

import numpy as np
import pytest
from samples import decisions

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.rules import Auto, Rules, Template, load_rules
from axpomcp_ros.studies.evaluation import PolicyAgent, record
from axpomcp_ros.synthesis.fit import fit
from axpomcp_ros.synthesis.pruning import pruned
from axpomcp_ros.synthesis.scores import f1
from axpomcp_ros.synthesis.strategies import synthesize


def beliefs(seed, count=1500):
    return np.column_stack([np.random.default_rng(seed).dirichlet([1, 1, 1], count), np.ones(count)])


SHAPES = {
    1: lambda clear, light, heavy: heavy <= 0.2,
    2: lambda clear, light, heavy: (light >= 0.3) & (light <= 0.6),
    3: lambda clear, light, heavy: (heavy >= 0.6) | ((clear >= 0.4) & (light >= 0.25)),
}


@pytest.mark.parametrize("size", SHAPES)
@pytest.mark.parametrize("noise", [0, 0.03])
def test_it_recovers_a_formula_and_does_not_describe_noise(velocity, size, noise):
    train, test = beliefs(0), beliefs(1)
    slips = np.random.default_rng(2).random(len(train)) < noise
    best = fit(Auto(velocity), decisions(train, 2 * (SHAPES[size](*train.T[:3]) ^ slips)))
    assert f1(best.strict, 2, decisions(test, 2 * SHAPES[size](*test.T[:3]))) > 0.98
    assert [each.comparisons for each in best.options[2] if each.chosen] == [size]
    assert best.optimal == (not noise)


PLANTED = {  # by the fewest comparisons that say it; `even` takes two
    4: lambda even, other, column, row: even & ((column <= 1) | (column >= 5)),
    5: lambda even, other, column, row: even & (row >= 2) & ((column <= 2) | (other >= 0.5)),
    6: lambda even, other, column, row: even & (((column <= 2) & (row <= 2)) | ((column >= 4) & (row >= 4))),
}


@pytest.mark.parametrize("size", PLANTED)
@pytest.mark.parametrize("seed", range(3))
def test_a_condition_that_all_cases_share_is_said_once(size, seed):
    rocks, rng = load_model("rocksample_7_8"), np.random.default_rng(seed)
    features = np.column_stack([rng.choice([0, 0.5, 1], (600, 8)), rng.integers(7, size=(600, 2)), np.zeros(600)])
    north = PLANTED[size](features[:, 0] == 0.5, *features[:, [1, 8, 9]].T)
    best = fit(Auto(rocks), decisions(features, np.where(north, *map(rocks.action_index, ("north", "east")))))
    assert (best.violations, best.strict.comparisons) == (0, size)


@pytest.mark.parametrize("seed", range(5))
def test_one_comparison_is_as_good_as_any_that_brute_force_finds(velocity, seed):
    features, rng = beliefs(seed, 60), np.random.default_rng(seed)
    fast = rng.random(60) < features[:, seed % 3]
    columns = [*features.T[:3], features[:, :3] @ velocity.collision[2]]
    accepted = [
        sign * each >= cut for each, sign in itertools.product(columns, (1, -1)) for cut in np.sort(sign * each)[1:]
    ]
    most = max(2 * (each & fast).sum() / (each.sum() + fast.sum()) for each in accepted)
    found = decisions(features, 2 * fast)
    assert f1(fit(Auto(velocity, comparisons=1), found).strict, 2, found) == pytest.approx(most)


def test_a_speed_that_was_never_chosen_is_never_permitted(velocity):
    features = beliefs(0, 100)
    rules = fit(Auto(velocity), decisions(features, (features[:, 0] > 0.5).astype(int))).strict
    assert not any(rules.permits(2, row) for row in [*features, np.array([1.0, 0, 0, 1])])


def cautious(belief):
    left, right = belief.weights
    return "open_right" if left > 0.9 else "open_left" if right > 0.9 else "listen"


def test_it_explains_a_plain_function_from_few_questions(tmp_path):
    tiger = load_model("tiger")
    learner = synthesize(Auto(tiger), cautious)
    learner.save(tmp_path / "rules.yaml")
    rules, fresh = load_rules(tmp_path / "rules.yaml", tiger), record(PolicyAgent(tiger, cautious), 3, seed=5)
    assert [f1(rules, tiger.action_index(door), fresh) for door in ("open_left", "open_right")] == [1, 1]
    assert (rules.comparisons, learner.stopped_because) == (2, "converged")
    assert len(learner.decisions) < 100


def test_whole_numbers_are_compared_with_whole_numbers_and_two_bounds_make_a_range():
    rocks = load_model("rocksample_7_8")
    features = np.array([[0.5] * 8 + [column, 0, 0] for column in range(7)] * 5)
    actions = np.where(np.isin(features[:, 8], (2, 3, 4)), rocks.action_index("north"), rocks.action_index("east"))
    sentences = fit(Auto(rocks), decisions(features, actions)).strict.sentences()
    assert sentences[0] == "Permit north only if the rover's column is from 2 to 4."


def test_steering_needs_a_template(velocity):
    with pytest.raises(InputError, match="steered needs a template"):
        synthesize(Auto(velocity), lambda belief: 0, strategy="steered")


def test_a_comparison_that_changes_no_decision_is_dropped(velocity):
    template = Template(velocity, {"fast": "p(clear) >= x1 and p(light) >= x2"})
    seen = decisions([[0.9, 5e-5, 0.09995, 1], [0.85, 0.1, 0.05, 1], [0.5, 0.3, 0.2, 1]], [2, 2, 0])
    rules = pruned(Rules(template, {"x1": 0.85, "x2": 5e-5}), seen)
    assert rules.sentences() == ["Permit fast only if the probability of clear is at least 0.85."]
    assert rules.permits(2, np.array([1.0, 0, 0, 1]))


def test_synthesis_drops_them_too(velocity):
    template = Template(velocity, {"fast": "p(clear) >= x1 and p(light) >= x2"})
    assert synthesize(template, lambda features: 2 * (features[0] >= 0.8)).result.strict.comparisons == 1


def test_the_last_comparison_stays_though_it_changes_no_decision(velocity):
    rules = Rules(Template(velocity, {"fast": "p(clear) >= x"}), {"x": 0.9})
    assert pruned(rules, decisions([[0.9, 0.1, 0, 1]], [2])).values == {"x": 0.9}


def test_the_commands_write_rules_that_check_can_prove_things_about(axpomcp):
    axpomcp("evaluate", "velocity", "--runs", 10, "--trace", "trace.csv")
    for words in (["synthesize", "velocity", "auto"], ["fit", "velocity", "auto", "trace.csv"]):
        assert axpomcp(*words, "-o", "rules.yaml")["comparisons"] == 2
        checked = axpomcp("check", "velocity", "rules.yaml", "trace.csv")
        assert checked["f1"]["fast"] > 0.98
        assert checked["worst_risk"]["fast"] < 0.1
