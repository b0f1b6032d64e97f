"""Rules on a site: what synthesis finds, what `check` proves of them, and traces."""

import re

import numpy as np
import pytest
from samples import floor, known_floor
from scene import FAST, SLOW, Scene, stopping

from axpomcp_ros.api import (
    InputError,
    LocalPolicy,
    Planner,
    Rules,
    Shield,
    Template,
    audit,
    load_template,
    load_traces,
    synthesize,
)
from axpomcp_ros.site.line import Pose
from axpomcp_ros.studies.evaluation import record
from axpomcp_ros.studies.floor_views import distance_rows
from axpomcp_ros.synthesis.scores import f1
from axpomcp_ros.traces.csv_trace import append_to

BERTHS = {"fast": "standing_berth(fast) >= 0.6 and walking_berth(fast) >= 0.9"}


@pytest.fixture(scope="module")
def learnt(tmp_path_factory):
    """On a site's first day."""
    model = floor(tmp_path_factory.mktemp("site"))
    return synthesize(load_template("default", model), LocalPolicy(Planner(model)), budget=300).result.strict


def test_the_default_rules_are_short_in_metres_and_explain_other_decisions(learnt):
    fresh = record(Planner(learnt.model), 30, seed=9)
    assert min(f1(learnt, level, fresh) for level in (1, 2)) > 0.97
    for sentence in learnt.sentences():
        assert 2 <= len(re.findall("is at (?:least|most)", sentence)) <= 4
        assert (len(re.findall(r"\d m\b", sentence)) >= 2, "risk" in sentence) == (True, False)


def test_they_hold_on_the_same_site_once_it_is_calibrated_and_alone_give_a_person_a_berth(learnt, tmp_path):
    def slowest(rules):
        scene = Scene(tmp_path, people=[(6, 6.4, 0, 0)], rules=rules, policy=lambda features: "fast", max_risk=1)
        return scene.drive(Pose(1, 5.5, 0), 8)[:, 1].min()

    assert slowest(learnt) < slowest(None) == FAST


def test_auto_uses_the_same_measures(tmp_path):
    model = floor(tmp_path)
    rules = synthesize(load_template("auto", model), LocalPolicy(Planner(model)), budget=400).result.strict
    assert all("berth" in text and "risk" not in text for text in rules.template.texts.values())
    assert f1(rules, 2, record(Planner(model), 30, seed=9)) > 0.95


def test_check_proves_the_walking_speed_that_the_rules_hold_against(tmp_path):
    model = known_floor(tmp_path)
    proved = audit(Rules(Template(model, BERTHS), {})).guarantees
    seconds = 0.1 + 0.2 + (FAST - SLOW) / 1.0
    assert proved["fast"] == pytest.approx({"seconds": seconds, "standing": 0.6 / seconds, "walking": 0.9 / seconds})
    assert (proved["medium"]["standing"], proved["medium"]["walking"]) == (0, 0)
    loophole = audit(Rules(Template(model, {"fast": f"{BERTHS['fast']} or p(clear) > 0.9", "medium": "0 > 1"}), {}))
    assert loophole.guarantees == {"medium": None, "fast": None}
    loophole = audit(Rules(Template(model, {"fast": f"{BERTHS['fast']} or p(clear) > 0.9"}), {}))
    assert loophole.guarantees["fast"]["standing"] == 0


def test_rules_get_credit_only_for_what_they_change(tmp_path):
    model = known_floor(tmp_path)
    idle, strict = (
        audit(Rules(Template(model, {"fast": text}), {})) for text in ("risk(fast) <= 0.04", "risk(fast) <= 0.001")
    )
    assert idle.rules_bind["fast"] == 0 < idle.max_risk_binds["fast"] == pytest.approx(strict.max_risk_binds["fast"])
    assert strict.rules_bind["fast"] > 0.05


def test_the_table_of_distances_is_what_a_tape_measure_gives(tmp_path):
    _, (_, _, ahead), (_, _, beside), *_ = distance_rows(Shield(known_floor(tmp_path), None, max_risk=1))
    assert float(ahead.removesuffix(" m")) == pytest.approx(0.3 * FAST + stopping(FAST) + 0.5 + 0.2, abs=0.03)
    assert float(beside.removesuffix(" m")) == pytest.approx(0.5 + 0.2, abs=0.03)


def test_the_report_draws_each_rule_and_says_what_it_guarantees(axpomcp, tmp_path):
    known_floor(tmp_path).file.save(tmp_path / "site.yaml")
    (tmp_path / "rules.yaml").write_text(f"rules: {BERTHS}")
    assert axpomcp("check", "site.yaml", "rules.yaml", "--report", "r.html")["guarantees"]["fast"][
        "standing"
    ] == pytest.approx(0.5)
    page = (tmp_path / "r.html").read_text()
    assert (page.count('alt="Where somebody rules out a speed"'), "setting off at under 0.5 m/s" in page) == (2, True)


def test_the_slowest_speed_has_no_berth(tmp_path):
    with pytest.raises(InputError, match="always permitted, so it has no room"):
        Template(known_floor(tmp_path), {"fast": "room(slow) > 1"})


def test_a_live_trace_is_read_back_and_ranked_by_how_far_outside_the_rules_it_was(tmp_path):
    scene, path = Scene(tmp_path, people=[(6, 5.9, 0, 0)], policy=lambda features: "fast"), tmp_path / "trace.csv"
    model = scene.driver.model
    scene.driver.live.trace = append_to(path, model, pytest.fail)
    scene.drive(Pose(1, 5.5, 0), 7)
    decisions = load_traces(model, path)
    distances = decisions.features @ model.term("person_distance").weights
    assert distances[distances < 8].max() == pytest.approx(np.hypot(5, 0.4) - 0.2, abs=0.06)
    found = [each["distance"] for each in audit(Rules(Template(model, BERTHS), {}), decisions).unexpected]
    assert (found[0], found == sorted(found, reverse=True), found[-1] < 0.2) == (pytest.approx(0.6), True, True)
    path.write_text(path.read_text().replace("room(fast)", "rooms"))
    with pytest.raises(InputError, match=r"no column 'room\(fast\)'"):
        load_traces(model, path)
