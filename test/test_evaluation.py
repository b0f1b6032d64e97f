import csv

import pytest
from samples import content, segments, variant

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.rules import Rules, Template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.studies.evaluation import evaluate
from axpomcp_ros.traces import load_traces

MISTUNED = Settings(search="textbook", simulations=256, exploration=50)


@pytest.mark.parametrize(("name", "optimum"), [("velocity", 1.6343), ("look_first", 25.5494), ("tiger", 5.1599)])
def test_default_planner_earns_the_optimum(name, optimum):
    result = evaluate(load_model(name), Settings(simulations=512), runs=400)
    assert result.expected_return == pytest.approx(optimum, abs=3 * result.standard_error)
    assert result.regret is None if name == "tiger" else result.regret < 0.01


def test_textbook_regret_is_the_reference_figure(velocity):
    result = evaluate(velocity, Settings(search="textbook", simulations=2048, exploration=103), runs=100)
    assert result.regret == pytest.approx(10.8, abs=3 * result.regret_standard_error)


def test_always_slowest_earns_the_reference_return(velocity):
    result = evaluate(velocity, MISTUNED, shield=Shield(velocity, None, max_risk=0), runs=400)
    assert result.actions["slow"] == result.decisions == 400 * 35
    assert result.expected_return == pytest.approx(1.0085, abs=3 * result.standard_error)
    assert result.regret == pytest.approx(1.6343 - 1.0085, abs=3 * result.regret_standard_error)


def test_jobs_change_nothing(velocity, tmp_path):
    results = [vars(evaluate(velocity, MISTUNED, runs=50, jobs=n, trace=tmp_path / f"{n}.csv")) for n in (1, 2)]
    assert results[0] | {"simulations_per_second": 0} == results[1] | {"simulations_per_second": 0}
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()


@pytest.mark.parametrize("mask", [False, True])
def test_trace_holds_only_permitted_speeds_and_fit_sees_the_requests(velocity, tmp_path, mask):
    shield = Shield(velocity, Rules(Template(velocity, {"fast": "p(clear) >= 0.95"}), {}))
    result = evaluate(velocity, MISTUNED, shield=shield, mask=mask, runs=40, trace=tmp_path / "trace.csv")
    rows = list(csv.DictReader((tmp_path / "trace.csv").read_text().splitlines()))
    assert {row["action"] for row in rows} == {"slow", "medium", "fast"}
    for row in rows:
        assert row["action"] == "slow" or 0.056 * float(row["p1"]) + 0.11 * float(row["p2"]) <= 0.025
        assert row["action"] != "fast" or float(row["p0"]) >= 0.95
    assert result.overrides == sum(row["action"] != row["requested"] for row in rows)
    assert (result.overrides == 0) == mask
    read = load_traces(velocity, tmp_path / "trace.csv")
    assert [velocity.actions[action] for action in read.actions] == [row["requested"] for row in rows]


def test_an_interrupted_study_leaves_the_old_trace_whole(velocity, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "trace.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        evaluate(velocity, runs=3, trace=tmp_path / "trace.csv", on_progress=interrupt)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("metres", [135, 1000])
def test_time_and_collisions_cover_the_whole_route(metres):
    only = [content()["speeds"][0] | {"collision": [0.01] * 3}]
    found = evaluate(variant(speeds=only, segments=segments(metres)), Settings(simulations=4), runs=1)
    assert (found.expected_collisions, found.expected_seconds) == pytest.approx((0.01 * metres, metres / 0.1))


def test_a_shield_refuses_what_would_silently_leave_it_without_effect(velocity):
    tiger = load_model("tiger")
    for max_risk in (25, -1, float("nan")):
        with pytest.raises(InputError, match="max_risk must be 0 to 1"):
            Shield(velocity, None, max_risk=max_risk)
    with pytest.raises(InputError, match="load_rules"):
        Shield(velocity, "rules.yaml")
    with pytest.raises(InputError, match="other features or actions"):
        Shield(tiger, Rules(Template(velocity, {"fast": "p(clear) > 0.9"}), {}))
    with pytest.raises(InputError, match="other features or actions"):
        evaluate(tiger, shield=Shield(velocity, None))
