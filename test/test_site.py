"""Site files, their beliefs, and the search and the rules on them."""

import itertools
import math
import shutil

import numpy as np
import pytest
import yaml
from PIL import Image
from samples import RISKS, known_floor, write_map

from axpomcp_ros.api import Driver, InputError, load_model
from axpomcp_ros.driving.live_planner import LivePlanner
from axpomcp_ros.models.site_file import centre_of, segment_at
from axpomcp_ros.models.trip import ASIDE, BLIND, FREE, SIGHTS, Progress, Trip
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.shield.permits import progress_fault
from axpomcp_ros.traces import load_traces
from axpomcp_ros.traces.csv_trace import append_to

BUSY = np.array([0.002, 0.1, 0.5])


@pytest.mark.parametrize("target", ["map.yaml", "map.pgm"])
@pytest.mark.parametrize(
    "line",
    [
        "synthesize site.yaml default -o",
        "fit site.yaml default trace.csv -o",
        "evaluate site.yaml --trace",
        "check site.yaml rules.yaml --report",
        "calibrate site.yaml drive -o",
        "replay site.yaml drive --report",
        "route waypoints.csv --map map.yaml -o",
    ],
)
def test_no_output_replaces_a_map(axpomcp, tmp_path, line, target):
    known_floor(tmp_path).file.save(tmp_path / "site.yaml")
    (tmp_path / "rules.yaml").write_text("rules: {fast: p(free) > 0.5}")
    (tmp_path / "drive").mkdir()
    (tmp_path / "drive" / "drive_0.mcap").write_bytes(b"never read")
    assert "is also an input" in axpomcp(*line.split(), target, fails=True)


def test_site_cuts_the_floor_and_finds_its_map_from_anywhere(axpomcp, tmp_path):
    for name in ("robot/maps", "robot/models"):
        (tmp_path / name).mkdir(parents=True)
    made = axpomcp("site", write_map(tmp_path / "robot/maps"), "--speeds", "0.2, 0.5", "-o", "robot/models/s.yaml")
    assert (made["segments"], made["stopping_distance"]) == (6 * 4, pytest.approx(0.5 * 0.2 + 0.125))
    assert Image.open(tmp_path / made["preview"]).width > 1000
    shutil.move(tmp_path / "robot", tmp_path / "moved")
    model = Driver(tmp_path / "moved/models/s.yaml").model
    assert (model.actions, model.calibrated) == (("slow", "fast"), False)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--speeds 0.5", "two or more rising numbers"),
        ("--speeds 0.7,0.3", "two or more rising numbers"),
        ("--speeds 0,3,0,7", "two or more rising numbers"),
        ("--speeds slow,fast", "two or more rising numbers"),
        ("--speeds 0.3,70", "speeds[1].mps should be less than or equal to 10"),
        ("--speeds 0.3,0.7 --deceleration 0", "deceleration should be greater"),
        ("--speeds 0.3,0.7 --max-risk 0", "max_risk should be greater"),
        ("--speeds 0.3,0.7 --clearance nan", "clearance should be"),
        ("--speeds 0.3,0.7 --preview map.pgm", "is also an input"),
    ],
)
def test_facts_that_no_robot_has_are_refused(axpomcp, tmp_path, words, message):
    assert message in axpomcp("site", write_map(tmp_path), *words.split(), "-o", "site.yaml", fails=True)
    assert not (tmp_path / "site.yaml").exists()


@pytest.mark.parametrize(
    ("change", "message"), [(("0.05", "5"), "more than the limit"), (("0.25", "0"), "no free cell")]
)
def test_a_map_that_is_too_large_or_has_no_floor_is_refused(axpomcp, tmp_path, change, message):
    path = write_map(tmp_path)
    path.write_text(path.read_text().replace(*change))
    assert message in axpomcp("site", path, "--speeds", "0.3,0.7", "-o", "site.yaml", fails=True)


def test_a_changed_map_is_refused_with_the_way_to_accept_it(tmp_path):
    known_floor(tmp_path).file.save(path := tmp_path / "site.yaml")
    before = load_model(path)
    (tmp_path / "map.pgm").write_bytes((tmp_path / "map.pgm").read_bytes()[:-300] + bytes(300))
    with pytest.raises(InputError, match="not the map that this site was made from") as caught:
        Driver(path)
    path.write_text(yaml.safe_dump(before.file.model_dump() | yaml.safe_load(str(caught.value).split("`")[1])))
    assert Driver(path).model.fingerprint == before.fingerprint


def test_rules_depend_on_the_tables_alone(tmp_path):
    own = known_floor(tmp_path).fingerprint
    assert known_floor(tmp_path, segments=[[1, 1, 0, 0, 1]], prior=[1, 1, 1], max_risk=0.1).fingerprint == own
    assert own not in [known_floor(tmp_path, **{key: 0.6}).fingerprint for key in ("clearance", "deceleration")]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"segments": [[1, 1, 1, 1]]}, r"segments\[0\], after its x and y, has 2 entries"),
        ({"segments": [[1, 1, 1, 1, 1], [0.5, 1.9, 1, 1, 1]]}, "same 2 m square"),
        ({"segments": [[1, 1, 2, -1, 1]]}, "negative"),
        ({"sights": {"free": 1}}, "needs just free, shaded"),
        ({"busy": [0.1, 0.2]}, "busy has 2 entries"),
        ({"format": 3}, "format"),
    ],
)
def test_a_damaged_site_file_names_the_key(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        known_floor(tmp_path, **changes)


def test_every_place_is_in_one_segment_whose_centre_is_within_a_metre_each_way():
    for point in np.random.default_rng(0).normal(0, 1, (200, 2)) * np.repeat([5, 5e6], 100)[:, None]:
        assert np.abs(centre_of(segment_at(*point)) - point).max() <= 1


def test_the_belief_is_bayess_rule_over_the_looks(tmp_path):
    model = known_floor(tmp_path, segments=[[-3, 5, 6, 3, 1]])
    weights = np.array([6, 3, 1]) * (1 - BUSY) ** 4 * BUSY**2
    assert model.chances(segment_at(-2.1, 4.2), 4, 2) == pytest.approx(weights / weights.sum())
    assert model.chances(segment_at(9, 9)) == pytest.approx([0.98, 0.01, 0.01])


def exact_q(trip, chances, step, speed, belief):
    """Each speed's value by expectimax, from the manual's account of what the planner earns."""
    mps, risks = [0.3, 0.7, 1.2], np.array([RISKS[sight] for sight in SIGHTS])
    lengths, penalty = np.diff([0, *trip.ends]), (1 / 0.3 - 1 / 1.2) / 0.04
    beliefs = [
        belief if segment == trip.segments[step] else own for segment, own in zip(trip.segments, chances, strict=True)
    ]
    worst = [
        max((beliefs[i] @ risks[trip.sights[i]] for i in range(step, step + level) if i < 4), default=0)
        for level in range(3)
    ]
    rates, values = 1 / 0.3 - 1 / np.array(mps) - penalty * np.array(worst), []
    for top in mps:
        before = min(speed, top)
        after = min(math.sqrt(before**2 + lengths[step]), top)
        value = lengths[step] * np.interp([before, after], mps, rates).mean()
        if step < 3 and trip.segments[step + 1] != trip.segments[step]:
            value += max(exact_q(trip, chances, step + 1, after, chances[step + 1]))
        elif step < 3:
            for joint in (belief * BUSY, belief * (1 - BUSY)):
                value += joint.sum() * max(exact_q(trip, chances, step + 1, after, joint / joint.sum()))
        values.append(value)
    return values


def random_trips(model, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        sights = rng.choice(len(SIGHTS), 4, p=np.array([6, 4, 4, 3, 2, 1, 0, 1, 0]) / 21)
        segments = rng.integers(2, size=4).cumsum()
        quiet, busy = (tuple(rng.integers(most, size=5)[segments].tolist()) for most in (5, 2))
        trip = Trip((0.6, 1.3, 2, 2.7), tuple(sights.tolist()), tuple(segments.tolist()), quiet, busy, rng.integers(3))
        belief = model.situated(model.initial(), Progress(0, 1, 0, 0, trip))
        yield belief, exact_q(trip, belief.weights, 0, model.mps[trip.speed], belief.weights[0])


@pytest.mark.parametrize(("search", "share"), [("tuned", 0.001), ("textbook", 0.1)])
def test_the_search_on_a_trip_matches_expectimax(tmp_path, search, share):
    """Its regret is at most this share of a random choice's."""
    model = known_floor(tmp_path, prior=[2, 1, 1])
    planner = Planner(model, Settings(search=search))
    cases = [(planner.decide(belief).action, q) for belief, q in random_trips(model, 60)]
    assert np.mean([max(q) - q[action] for action, q in cases]) < share * np.mean(
        [max(q) - np.mean(q) for _, q in cases]
    )
    assert {action for action, _ in cases} == {0, 1, 2}


def test_with_enough_simulations_its_value_is_exact(tmp_path):
    model = known_floor(tmp_path, prior=[2, 1, 1])
    planner = Planner(model, Settings(simulations=4096))
    for belief, q in random_trips(model, 20):
        assert planner.decide(belief).q.max() == pytest.approx(max(q), abs=1e-3)


def test_one_rule_file_serves_the_site_and_check_proves_its_bound(axpomcp, tmp_path):
    segments = [[1 + 2 * i, 1, 2**i, 1, 1] for i in range(6)]
    known_floor(tmp_path, segments=segments, max_risk=0.01).file.save(tmp_path / "site.yaml")
    found = axpomcp("synthesize", "site.yaml", "default", "-o", "rules.yaml")
    assert (found["violations"], found["never"]) == (0, [])
    # Medium and fast are equally risky here, so each is worth any risk up to max_risk.
    assert 0.005 <= found["values"]["x2"] <= 0.01
    checked = axpomcp("check", "site.yaml", "rules.yaml", "--report", "report.html")
    assert checked["worst_risk_shielded"]["fast"] == pytest.approx(found["values"]["x2"], abs=1e-8)
    (tmp_path / "loose.yaml").write_text("rules: {fast: p(heavy) <= 0.5 and p(blind) + p(free) >= 1}")
    checked = axpomcp("check", "site.yaml", "loose.yaml")
    assert checked["worst_risk"]["fast"] == pytest.approx((0.02 + 0.1) / 2)
    assert checked["worst_risk_shielded"]["fast"] == pytest.approx(0.01)


@pytest.mark.parametrize("changes", [{"segments": (0,)}, {"quiet": (0, -1)}, {"ends": (1,), "sights": (0,)}])
def test_a_trip_on_a_site_needs_its_segments_and_a_step_for_each_speed(tmp_path, changes):
    model, trip = known_floor(tmp_path), Trip((1, 2), (0, 0), (0, 0), (0, 0), (0, 0))
    assert progress_fault(model, Progress(0, 1, 0, 0, trip)) is None
    assert progress_fault(model, Progress(0, 1, 0, 0, trip._replace(**changes))).cause == "invalid_progress"


def test_a_live_trace_holds_the_decisions_that_one_steps_features_explain(tmp_path):
    model = known_floor(tmp_path, prior=[0, 0, 1])
    live = LivePlanner(Planner(model), trace=append_to(tmp_path / "trace.csv", model, pytest.fail))
    for stamp, sights in zip(itertools.count(), [(FREE, FREE), (FREE, ASIDE), (BLIND, BLIND), (FREE, FREE)]):
        live.on_progress(Progress(stamp, 1, 0, 0, Trip((1, 2), sights, (0, 0), (0, 0), (0, 0), 2)))
    recorded = load_traces(model, tmp_path / "trace.csv")
    assert recorded.actions.tolist() == [2, 0]
    assert recorded.features @ model.term("p", "blind").weights == pytest.approx([0, 1])
