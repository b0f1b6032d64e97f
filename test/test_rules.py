import math
import re

import numpy as np
import pytest
from samples import variant

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.rules import Rules, Template, load_rules, load_template
from axpomcp_ros.shield.decision import Shield


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("p(clear) >= x1", lambda c, m, h, n: c >= 0.4),
        ("not (p(0) > x1 AND P('Heavy') <= X2)", lambda c, m, h, n: not (c > 0.4 and h <= 0.2)),
        ("x2 < p(light) ≤ x1 or length == 1", lambda c, m, h, n: 0.2 < m <= 0.4 or n == 1),
        ("not x2 < p(1) < x1 and length != 1", lambda c, m, h, n: not 0.2 < m < 0.4 and n != 1),
        ("risk(fast) <= x2 * length / 2", lambda c, m, h, n: 0.14 * m + 0.25 * h <= 0.1 * n),
        ("(x1 + 1) * (p(0) - p(1)) - (p(2) - x2) > -x1", lambda c, m, h, n: 1.4 * (c - m) - h + 0.2 > -0.4),
    ],
)
def test_formula_means_what_it_says(velocity, text, meaning):
    rng, template = np.random.default_rng(0), Template(velocity, {"fast": text})
    features = np.column_stack([rng.dirichlet([1, 1, 1], 300), rng.choice([0.6, 1, 1.4], 300)])
    rules = Rules(template, {name: {"x1": 0.4, "x2": 0.2}[name] for name in template.variables})
    assert rules.accepts(2, features).tolist() == [meaning(*row) for row in features]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p(claer) >= x1", "column 3: unknown state 'claer'; did you mean 'clear'?"),
        ("risk(fast) <= x * lenght", "column 19: unknown feature 'lenght'; did you mean 'length'?"),
        ("p(3) >= x", "unknown state '3'"),
        ("p(0) >= 0,9", "write decimals with a point"),
        ("p(0) = x", "compare with <="),
        ("p(0)", "expected a comparison"),
        ("p(0) * p(1) >= x", "must be linear"),
        ("x1 * x2 >= p(0)", "must be linear"),
        ("risk(fast) / length <= x", "divide only by a number"),
        ("__import__('os').system('true') > 0", "expected a number"),
        ("not " * 60 + "p(0) > x", "deeper than the limit"),
        ("p(0) > x or " * 400, "longer than the limit"),
    ],
    ids=lambda text: text[:24],
)
def test_formula_errors_point_at_the_place(velocity, text, message):
    with pytest.raises(InputError, match=f"^rules.fast: .*{re.escape(message)}"):
        Template(velocity, {"fast": text})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules: {slow: p(0) > x}", "rules.slow: the slowest speed is always permitted"),
        ("rules: {fast: p(0) > x, 2: p(1) > x}", "'fast' has a rule already"),
        ("rules: {fast: p(0) > x}", "values: x has no value"),
        ("rules: {fast: p(0) > x}\nvalues: {x: nan}", "values: x has no value"),
        ("rules: {fast: p(0) > x}\nvalues: {x: 1, x1: 2}", "no rule uses 'x1'"),
        ("rules: {fast: p(0) > x}\nvalues: {x: 0.1}\nwhere: x >= 0.5", "they break the constraint"),
        ("rules: {fast: p(0) > x}\nwhere: p(0) > x", "where: column 1: 'where' constrains the variables"),
        ("rules: {fast: p(0) > 1}\nmodel: abc", "made for another model"),
        ("rules: {fast: p(0) > 1}\nFormat: 2", "this version reads 1"),
        ("rules: {}", "rules is empty"),
        ("", "must hold one YAML document"),
    ],
)
def test_bad_rule_file_is_refused(velocity, tmp_path, text, message):
    (tmp_path / "rules.yaml").write_text(text)
    with pytest.raises(InputError, match=f"rules.yaml: .*{re.escape(message)}"):
        load_rules(tmp_path / "rules.yaml", velocity)


def test_sentences_leave_out_what_infinite_values_switch_off(velocity):
    rules = Rules(load_template("paper", velocity), {"x1": math.inf, "x2": 0.01, "x3": 0.8, "x4": -math.inf})
    assert rules.sentences() == [
        "Permit fast only if the probability of heavy is at most 0.01 or the probability of clear is at least 0.8."
    ]


def test_default_template_takes_any_speed_names(velocity):
    speeds = [
        speed.model_dump() | {"name": n} for speed, n in zip(velocity.file.speeds, ["0.1", "or", "it's 2"], strict=True)
    ]
    rules = Rules(load_template("default", variant(speeds=speeds)), {"x1": 0.05, "x2": 0.05})
    assert [rules.permits(level, np.array([0.6, 0, 0.4, 1])) for level in (1, 2)] == [True, False]


@pytest.mark.parametrize(
    ("belief", "requested", "executed", "cause"),
    [
        ([1, 0, 0], 2, 2, None),
        ([1, 0, 0], 0, 0, None),
        ([0.8, 0.2, 0], 2, 1, "max_risk"),
        ([0.97, 0, 0.03], 2, 0, "rule"),  # fast has no rule of its own, but medium's fails
        ([0, 0, 1], 0, 0, None),
        ([math.nan] * 3, 2, 0, "max_risk"),
    ],
)
def test_a_speed_needs_every_slower_level_to_be_permitted(velocity, belief, requested, executed, cause):
    shield = Shield(velocity, Rules(Template(velocity, {"medium": "p(heavy) <= 0.02"}), {}))
    action, objection = shield.decide(np.array([*belief, 1]), requested)
    assert (action, objection and objection.cause) == (executed, cause)


def test_a_forbidden_unordered_action_becomes_the_best_permitted_or_the_fallback():
    tiger = load_model("tiger")
    shield, belief = Shield(tiger, Rules(load_template("tiger", tiger), {"x": 0.9})), np.array([0.95, 0.05])
    assert shield.decide(belief, 1, np.array([1.0, 3, 2]))[0] == 2
    assert shield.decide(belief, 1, np.array([2.0, 3, 1]))[0] == 0
    assert shield.decide(belief, 1)[0] == 0
