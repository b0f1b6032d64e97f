import itertools
import math

import numpy as np
import pytest
from samples import decisions

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.rules import Template, load_rules, load_template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.synthesis import enclosing, narrowing
from axpomcp_ros.synthesis.fit import fit
from axpomcp_ros.traces import load_traces

# Each template, and what it means in plain NumPy: (medium, fast, where) from the belief and the variables.
CASES = {
    "paper": (
        {"fast": "p(0) >= x1 or p(2) <= x2 or (p(0) >= x3 and p(1) >= x4)"},
        None,
        lambda c, m, h, n, a, b, x, y: (None, (c >= a) | (h <= b) | ((c >= x) & (m >= y)), True),
    ),
    "shared": (
        {"medium": "p(0) > x1 or p(2) < x2", "fast": "p(0) > x1 and p(1) <= x2"},
        "x1 >= 0.25",
        lambda c, m, h, n, a, b: ((c > a) | (h < b), (c > a) & (m <= b), a >= 0.25),
    ),
    "both ways": (
        {"fast": "p(0) >= x1 and not p(1) > x1 and (p(2) != x2 or length > 1)"},
        None,
        lambda c, m, h, n, a, b: (None, (c >= a) & (m <= a) & ((h != b) | (n > 1)), True),
    ),
    "apart": (
        {"medium": "p(2) <= x1 * length", "fast": "p(1) + p(2) <= x2 * length"},
        "x2 <= 0.125 or x2 >= 0.5",
        lambda c, m, h, n, a, b: (h <= a * n, m + h <= b * n, (b <= 0.125) | (b >= 0.5)),
    ),
    "tied by where": (
        {"medium": "p(0) >= x1", "fast": "p(0) >= x2 or p(1) <= x3"},
        "x2 >= x1 + 0.25",
        lambda c, m, h, n, a, b, x: (c >= a, (c >= b) | (m <= x), b >= a + 0.25),
    ),
}


def sample(rng, count, parts=8):
    """Beliefs on a grid that floats hold exactly, so that ties are common and brute force is exact."""
    beliefs = rng.multinomial(parts, rng.dirichlet([1, 1, 1], count)) / parts
    speeds = np.digitize(beliefs[:, 0] + rng.normal(0, 0.2, count), [0.4, 0.65])
    return decisions(np.column_stack([beliefs, rng.choice([1, 2], count)]), speeds)


def count(meaning, found, values):
    """Violations and accepted decisions; infinite where `where` fails. Values may be columns of candidates."""
    *truths, allowed = meaning(*found.features.T, *values)
    pairs = [(truth, found.actions >= level) for level, truth in enumerate(truths, 1) if truth is not None]
    violations = sum((truth != label).sum(axis=-1) for truth, label in pairs)
    return np.where(np.squeeze(allowed), violations, np.inf), sum(truth.sum(axis=-1) for truth, _ in pairs)


@pytest.mark.parametrize("narrowed", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_fit_matches_brute_force(velocity, monkeypatch, case, narrowed):
    monkeypatch.setattr(narrowing, "SMALL", 0 if narrowed else 10**6)
    monkeypatch.setattr(narrowing, "LEAF", 1)
    rules, where, meaning = CASES[case]
    template = Template(velocity, rules, where=where)
    step = 1 / 8 if case == "paper" else 1 / 16 if case == "tied by where" else 1 / 32
    axis = np.arange(-0.25 - step * (case != "paper") * 4, 1.5, step)
    candidates = np.array(list(itertools.product(axis, repeat=len(template.variables))))
    for seed in range(8):
        found = sample(np.random.default_rng(seed), 5 + 8 * seed)
        violations, accepted = count(meaning, found, candidates.T[..., None])
        optimal, best = violations == violations.min(), fit(template, found)
        assert (best.violations, best.optimal) == (violations.min(), True)
        assert count(meaning, found, best.strict.values.values()) == (violations.min(), accepted[optimal].min())
        assert count(meaning, found, best.loose.values.values()) == (violations.min(), accepted[optimal].max())
        for column, (low, high) in zip(candidates[optimal].T, best.intervals.values(), strict=True):
            if case != "tied by where":  # where a variable's range depends on how far the grid goes
                assert column.min() == pytest.approx(max(low, axis[0]), abs=step + 1e-9)
                assert column.max() == pytest.approx(min(high, axis[-1]), abs=step + 1e-9)
            assert low - 1e-6 <= column.min() <= column.max() <= high + 1e-6


def test_narrowing_agrees_with_z3_alone_on_noisy_beliefs(velocity, monkeypatch):
    template = load_template("paper", velocity)
    for seed in range(4):
        found, results = sample(np.random.default_rng(seed), 120, parts=1000), []
        for small in (0, 10**6):
            monkeypatch.setattr(narrowing, "SMALL", small)
            best = fit(template, found)
            results.append((best.violations, best.strict.values, best.loose.values, best.intervals))
        assert results[0] == results[1]


@pytest.mark.parametrize(
    ("rules", "where"),
    [
        ({"fast": "p(0) >= x1 + x2 * p(2)"}, None),
        ({"fast": "p(0) > x1 + x2 * p(2) and length < 2"}, "x2 >= 0 and x1 + x2 <= 2"),
        ({"medium": "p(0) >= x1", "fast": "p(0) >= x1 + x2 or p(1) <= x3"}, None),
    ],
)
@pytest.mark.parametrize("parts", [8, 1000])
def test_enclosing_agrees_with_z3_alone(velocity, monkeypatch, rules, where, parts):
    template, found, results = Template(velocity, rules, where=where), sample(np.random.default_rng(0), 30, parts), []
    monkeypatch.setattr(enclosing, "MAX_WORK", 1 << 17)
    for small in (0, 10**6):
        monkeypatch.setattr(narrowing, "SMALL", small)
        results.append(fit(template, found))
    enclosed, alone = results
    assert (enclosed.violations, enclosed.optimal) == (alone.violations, True)
    assert np.array([*enclosed.intervals.values()]) == pytest.approx(np.array([*alone.intervals.values()]), abs=1e-5)


@pytest.mark.parametrize("small", [0, 10**6], ids=["enclosed", "z3 alone"])
@pytest.mark.parametrize("seed", range(4))
def test_a_comparison_with_several_variables_matches_brute_force(velocity, monkeypatch, seed, small):
    monkeypatch.setattr(narrowing, "SMALL", small)
    found = sample(np.random.default_rng(seed), 25, parts=1000)
    best = fit(Template(velocity, {"fast": "p(0) >= x1 + x2 * p(2)"}), found)
    clear, heavy, fast = found.features[:, 0], found.features[:, 2], found.actions == 2
    # Some best line passes next to two of the beliefs.
    slopes = [
        (clear[i] - clear[j]) / (heavy[i] - heavy[j]) for i in range(25) for j in range(i) if heavy[i] != heavy[j]
    ]
    heights = [clear - (slope + tilt) * heavy for slope in slopes for tilt in (-1e-7, 1e-7)]
    fewest = min(((each >= np.append(each, np.inf)[:, None]) != fast).sum(axis=1).min() for each in heights)
    assert (best.violations, best.optimal) == (fewest, True)
    assert ((clear >= best.strict.values["x1"] + best.strict.values["x2"] * heavy) != fast).sum() == fewest


def test_saved_values_classify_as_the_solver_did(velocity, tmp_path):
    rng = np.random.default_rng(0)
    for _ in range(30):
        features = np.column_stack([rng.dirichlet([5, 1, 1], 20), rng.choice([0.6, 0.9, 1.15], 20)])
        risks = 0.14 * features[:, 1] + 0.25 * features[:, 2]
        fast = risks / features[:, 3] < np.median(risks / features[:, 3])
        fit(load_template("default", velocity), decisions(features, 2 * fast)).save(tmp_path / "rules.yaml")
        rules = load_rules(tmp_path / "rules.yaml", velocity)
        assert (risks <= rules.values["x2"] * features[:, 3]).tolist() == fast.tolist()
        assert [rules.permits(2, row) for row in features] == fast.tolist()


@pytest.mark.parametrize(("where", "value"), [(None, -math.inf), ("x2 >= 0", 0), ("x2 <= x1", -math.inf)])
def test_an_action_with_no_evidence_is_forbidden(velocity, tmp_path, where, value):
    texts = {"medium": "risk(medium) <= x1", "fast": "risk(fast) <= x2"}
    fit(Template(velocity, texts, where=where), decisions([[0.9, 0.1, 0, 1]], [1])).save(tmp_path / "rules.yaml")
    rules = load_rules(tmp_path / "rules.yaml", velocity)
    assert rules.values["x2"] == value
    assert rules.sentences()[1] == "Never permit fast: no decision gave evidence for it."
    assert Shield(velocity, rules).decide(np.array([1.0, 0, 0, 1]), 2)[0] == 1


@pytest.mark.parametrize("text", ["p(0) >= x1 or p(1) >= x2", "p(0) >= x1 + x2 * p(2)"])
def test_at_the_time_limit_the_best_rule_is_marked_not_optimal(velocity, text):
    found = sample(np.random.default_rng(0), 300, parts=1000)
    best = fit(Template(velocity, {"fast": text}), found, time_limit=0)
    assert not best.optimal
    assert best.violations == (best.strict.accepts(2, found.features) != (found.actions == 2)).sum()


@pytest.mark.parametrize("size", [5, 500])
def test_constraints_that_nothing_meets_are_an_error(velocity, size):
    template = Template(velocity, {"fast": "p(0) >= x1 or p(1) >= x2"}, where="x1 > x2 and x2 > 0.5 and x1 < 0.4")
    with pytest.raises(InputError, match="no values meet"):
        fit(template, sample(np.random.default_rng(0), size, parts=1000))


@pytest.mark.parametrize(
    ("name", "template", "trace", "violations", "total"),
    [
        ("velocity", "paper", "velocity_10_runs.xes.gz", 13, 350),
        ("velocity", "paper", "velocity_100_runs.csv", 60, 3500),
        ("tiger", "tiger", "tiger_c60.xes.gz", 126, 3622),
    ],
)
def test_the_authors_traces_give_the_reference_counts(data, name, template, trace, violations, total):
    model = load_model(name)
    best = fit(load_template(template, model), load_traces(model, data / "traces" / trace))
    assert (best.violations, best.decisions, best.optimal) == (violations, total, True)
    assert name != "tiger" or best.strict.values["x"] == pytest.approx(0.957377, abs=5e-7)
