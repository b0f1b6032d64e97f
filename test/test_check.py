import csv
import html
import re

import numpy as np
import pytest
from samples import content, decisions, variant, write_variant

from axpomcp_ros.models import load_model
from axpomcp_ros.models.basis import odds
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.rules import Rules, Template, load_template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.studies import reproduction
from axpomcp_ros.studies.audit import audit
from axpomcp_ros.synthesis.distance import TolerantRules, hellinger, region

PAPER = {"x1": 0.9, "x2": 0.0, "x3": 0.8, "x4": 0.1}
STEPS = 400
SIMPLEX = np.array([(a, b, STEPS - a - b) for a in range(STEPS + 1) for b in range(STEPS + 1 - a)]) / STEPS


def test_the_papers_rule_permits_a_14_percent_risk_and_max_risk_closes_the_gap(velocity):
    found = audit(Rules(load_template("paper", velocity), PAPER))
    assert found.worst_risk == pytest.approx({"slow": 0.028, "medium": 0.11, "fast": 0.14})
    assert found.worst_belief["fast"]["light"] == pytest.approx(1)
    assert found.worst_risk_shielded == pytest.approx({"slow": 0.028, "medium": 0.025, "fast": 0.025})


@pytest.mark.parametrize(
    ("text", "risk"),
    [
        ("risk(fast) <= 0.01 * length", 0.014),
        ("p(clear) > 0.9", 0.025),
        ("p(clear) >= 0.8 and p(light) >= 3 * p(heavy)", 0.15 * 0.14 + 0.05 * 0.25),
        ("length > 1.25 and length < 1.35", None),
        ("p(clear) > 1", None),
    ],
)
def test_worst_risk_is_the_exact_maximum(velocity, text, risk):
    assert audit(Rules(Template(velocity, {"fast": text}), {})).worst_risk["fast"] == pytest.approx(risk, abs=1e-8)


def test_segments_too_short_to_earn_a_permit_are_named(velocity):
    # Three free readings in a row give 0.936, so only the fourth step of a segment can pass 0.9.
    found = audit(Rules(Template(velocity, {"medium": "p(clear) >= 0.9"}), {}))
    assert (found.always_slowest_segments, found.all_beliefs_tried) == ([0, 2, 3, 4], True)


def test_scores_and_binding_on_a_trace(velocity):
    beliefs = [[0.95, 0.05, 0, 1], [0.75, 0, 0.25, 1], [0.72, 0.28, 0, 1], [0.1, 0.9, 0, 1], [0.6, 0.4, 0, 1]]
    rules = Rules(Template(velocity, {"medium": "p(0) >= 0.99", "fast": "p(clear) >= 0.7"}), {})
    found = audit(rules, decisions(beliefs, [0] * 5))
    assert found.f1 == {"medium": None, "fast": None}
    found = audit(Rules(Template(velocity, {"fast": "p(clear) >= 0.7"}), {}), decisions(beliefs, [2, 2, 0, 2, 0]))
    assert found.f1 == {"fast": pytest.approx(2 / 3)}
    assert [(each["belief"]["clear"], each["accepted"]) for each in found.unexpected] == [(0.1, False), (0.72, True)]
    assert found.unexpected[0]["distance"] == pytest.approx((1 - 0.07**0.5 - 0.27**0.5) ** 0.5, abs=1e-5)
    assert (found.rules_bind["fast"], found.max_risk_binds["fast"]) == (0.4, 0.4)


def test_hellinger_distance_matches_a_fine_grid(velocity):
    rules, rng = Rules(load_template("paper", velocity), PAPER | {"x2": 0.02}), np.random.default_rng(0)
    c, m, h = SIMPLEX.T
    inside = (c >= 0.9) | (h <= 0.02) | ((c >= 0.8) & (m >= 0.1))
    for belief in [*rng.dirichlet([2, 0.7, 0.7], 40), np.array([0, 0, 1.0]), np.array([1.0, 0, 0])]:
        holds = bool(rules.accepts(2, np.append(belief, 1)))
        nearest = (1 - (np.sqrt(SIMPLEX[inside != holds]) @ np.sqrt(belief)).max()) ** 0.5
        found = hellinger(rules, np.append(belief, 1), region(rules, 2, holding=not holds))
        assert nearest - 0.012 <= found <= nearest + 1e-4


def test_distance_between_independent_probabilities():
    model = load_model("rocksample_7_8")
    rules = Rules(Template(model, {"east": "p(2) <= 0.1"}), {})
    found = hellinger(rules, model.features(model.initial()), region(rules, 2, holding=True))
    assert found == pytest.approx((1 - 0.05**0.5 - 0.45**0.5) ** 0.5, abs=1e-5)


def test_tolerance_widens_a_rule_but_never_max_risk(velocity):
    rules = Rules(Template(velocity, {"fast": "p(clear) >= 0.95"}), {})
    near, risky = np.array([0.92, 0.08, 0, 1]), np.array([0.85, 0, 0.15, 1])
    assert [Shield(velocity, each).permitted(near)[2] for each in (rules, TolerantRules(rules, 0.1))] == [False, True]
    assert Shield(velocity, TolerantRules(rules, 1)).decide(risky, 2)[1].cause == "max_risk"


def test_report_is_self_contained_and_names_stay_text(axpomcp, tmp_path):
    name = "<script>alert($\\x$)</script>"
    write_variant(
        tmp_path / "m.yaml",
        difficulties=[name, "b", "c"],
        speeds=[*content()["speeds"][:2], content()["speeds"][2] | {"name": name}],
    )
    axpomcp("synthesize", "m.yaml", "paper", "-o", "r.yaml", "--budget", 60)
    axpomcp("evaluate", "m.yaml", "--runs", 5, "--trace", "t.csv", "--search", "textbook")
    found = axpomcp("check", "m.yaml", "r.yaml", "t.csv", "--report", "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page
    assert html.escape(name) in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 2
    assert found["f1"].keys() == {name}
    assert found["violations"] == axpomcp("check", "m.yaml", "r.yaml", "t.csv")["violations"] > 0


def test_fit_command_writes_infinite_values_as_valid_json(axpomcp, tmp_path):
    (tmp_path / "t.csv").write_text("run,step,p0,p1,p2,action\n0,0,1,0,0,slow\n")
    assert axpomcp("fit", "velocity", "default", "t.csv", "-o", "r.yaml")["values"] == {"x1": -np.inf, "x2": -np.inf}
    assert "also an input" in axpomcp("fit", "velocity", "default", "t.csv", "-o", "t.csv", fails=True)


def test_reproduce_covers_every_strategy_and_budget(tmp_path, monkeypatch):
    monkeypatch.setattr(reproduction, "RUNS", [5, 10])
    reproduction.reproduce(tmp_path, Settings(simulations=256), seeds=2, test_runs=40, tolerance=0.1)
    rows = list(csv.DictReader((tmp_path / "figure1.csv").read_text().splitlines()))
    assert [(row["strategy"], row["runs"]) for row in rows] == [
        (s, r) for s in ("active", "steered", "passive") for r in ("5", "10")
    ]
    assert all(1.0 < float(row["return"]) <= 1.6344 for row in rows)  # between always slowest and the optimum
    assert float(rows[1]["f1"]) > 0.9
    assert (tmp_path / "figure1.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("risk", "unit", "words"),
    [
        (2.5e-5, "metre", "1 in 40 km"),
        (0.04, "metre", "1 in 25 m"),
        (2.5e-5, "step", "1 in 40,000 steps"),
        (0, "step", "none"),
    ],
)
def test_a_risk_is_said_so_that_a_person_can_judge_it(risk, unit, words):
    assert odds(risk, unit) == words


def test_a_proof_says_what_it_rests_on_and_shows_a_small_risk():
    speeds = [speed | {"collision": [0, 0, 2.5e-5]} for speed in content()["speeds"]]
    found = audit(Rules(Template(variant(calibrated=False, speeds=speeds), {"fast": "p(clear) >= 0"}), {}))
    assert "NOT calibrated" in found.basis
    assert found.risk_rows()[-1][1] == "2.5e-05 (1 in 40,000 steps)"
    assert "does not say how much data" in Shield(variant(), None).sentences()[-1]
