import numpy as np
import pytest
from recordings import carmen_log, carmen_messages, simulated_messages, write_bag
from samples import COLLISION, OBSTACLE, PRIOR, content, segments, site, tallied, variant
from scipy.stats import beta

from axpomcp_ros.calibration.route_tables import calibrate
from axpomcp_ros.calibration.route_tally import RouteTally
from axpomcp_ros.models import load_model
from axpomcp_ros.shield.decision import Shield


def test_em_recovers_known_tables_with_no_labels():
    result = calibrate(tallied(np.random.default_rng(0), 1000), collisions=True)
    assert result.file.calibrated
    assert result.file.prior == pytest.approx(PRIOR, abs=0.06)
    assert result.file.observations["obstacle"] == pytest.approx(OBSTACLE, abs=0.05)
    assert np.array([speed.collision for speed in result.file.speeds]) == pytest.approx(np.array(COLLISION), abs=0.05)
    assert result.indistinct == []


def test_labelled_segments_give_laplaces_estimate_and_the_beta_interval():
    tally = RouteTally(variant(segments=segments(1, 1, 1)), {0: 0, 1: 1, 2: 2})
    for segment, obstacles in enumerate([10, 50, 90]):
        for reading in range(100):
            tally.add_step(segment, 0, reading < obstacles, False)
            tally.end_pass()
    found = calibrate(tally, collisions=False).intervals["obstacle"]
    assert found[0] == pytest.approx(np.array([11, 51, 91]) / 102)
    assert found[1:] == pytest.approx(beta.ppf([[0.05], [0.95]], [11, 51, 91], [91, 51, 11]), abs=0.01)


def test_labelled_passes_count_towards_the_prior():
    result = calibrate(tallied(np.random.default_rng(0), 600, steps=1, labelled=True), collisions=False)
    assert result.file.prior == pytest.approx(PRIOR, abs=0.05)


def test_it_says_when_two_difficulties_look_alike():
    result = calibrate(
        tallied(np.random.default_rng(0), 200, obstacle=[0.1, 0.8, 0.8], labelled=True), collisions=False
    )
    assert result.indistinct == [("light", "heavy")]


def test_no_risk_is_kept_from_the_paper():
    """With no collisions recorded, each comes from the near misses: Laplace's rule, and a tenth for passing clutter."""
    tally = RouteTally(variant(segments=segments(1, 1, 1)), {0: 0, 1: 1, 2: 2})
    for segment, (obstacles, near_misses) in enumerate([(0, 0), (49, 4), (98, 19)]):
        for step in range(98):
            tally.add_step(segment, 0, step < obstacles, False, [2] if step < near_misses else [])
            tally.end_pass()
    slow, medium, fast = (speed.collision for speed in calibrate(tally, collisions=False).file.speeds)
    assert slow == [0, 0, 0]
    assert medium == pytest.approx(0.01 + 0.1 * 0.18 / 0.26 * np.array([0.01, 0.5, 0.99]), rel=1e-3)
    assert fast == pytest.approx([0.01 + 0.001, 0.05 + 0.05, 0.2 + 0.099], rel=1e-3)


def test_one_slow_drive_with_no_collision_topic_makes_a_clean_aisle_fast_and_a_cluttered_one_slow(axpomcp, tmp_path):
    route = site([(0, 0), (12, 0), (12, 6)]).file.model_dump(exclude_none=True)["segments"]
    own = [segment | {"prior": prior} for segment, prior in zip(route, [[1, 0, 0], [0, 0, 1]], strict=True)]
    truth = variant(segments=own, observations={"free": [1, 1, 0], "obstacle": [0, 0, 1]})
    variant(segments=route, calibrated=False).file.save(tmp_path / "route.yaml")
    write_bag(tmp_path / "bag", simulated_messages(truth, None, 10, period=0.5, beams=180))
    axpomcp("calibrate", "route.yaml", "bag", "-o", "route.yaml")
    model = load_model(tmp_path / "route.yaml")
    permitted = [Shield(model, None).permitted(model.features(model.replay([(0, seen)] * 6))) for seen in (0, 1)]
    assert model.calibrated
    assert [each.tolist() for each in permitted] == [[True, True, True], [True, False, False]]


@pytest.mark.parametrize("levels", [1, 3])
@pytest.mark.parametrize("collision", [np.zeros((3, 3)), np.array(COLLISION)[::-1, ::-1]], ids=["none", "reversed"])
def test_risks_are_never_zero_and_always_in_order(levels, collision):
    file = calibrate(tallied(np.random.default_rng(1), 60, collision=collision, levels=levels), collisions=True).file
    table = np.array([speed.collision for speed in file.speeds])
    assert table.min() > 0
    assert min(np.diff(table, axis=0).min(), np.diff(table).min(), np.diff(file.observations["obstacle"]).min()) >= 0


@pytest.mark.parametrize(("storage", "as_tf"), [("mcap", True), ("sqlite3", False)])
def test_a_bag_goes_through_the_observer(axpomcp, tmp_path, storage, as_tf):
    speeds = [speed | {"collision": [0, 0, 0] if i < 2 else [1, 1, 1]} for i, speed in enumerate(content()["speeds"])]
    sensor = {"free": [1, 1, 0], "obstacle": [0, 0, 1]}
    route = site([(0, 0), (4, 0), (4, 4)]).file.model_dump(exclude_none=True)["segments"]
    route = [segment | {"prior": prior} for segment, prior in zip(route, [[1, 0, 0], [0, 0, 1]], strict=True)]
    truth = variant(segments=route, observations=sensor, speeds=speeds)
    truth.file.save(tmp_path / "site.yaml")
    write_bag(tmp_path / "bag", simulated_messages(truth, None, 4, levels=[1, 2], as_tf=as_tf), storage=storage)
    result = axpomcp("calibrate", "site.yaml", "bag", "-o", "site.yaml", "--collision-topic", "bumper")
    assert (result["runs"], result["subsegments"], result["unknown"]) == (4, 32, 0)
    assert result["estimates"]["obstacle"][::2] == pytest.approx([1 / 18, 17 / 18])
    assert result["estimates"]["collision at medium"][0] < 0.2 < 0.7 < result["estimates"]["collision at fast"][0]
    assert "those that would do: /bumper" in axpomcp(
        "calibrate", "site.yaml", "bag", "-o", "x.yaml", "--collision-topic", "bump", fails=True
    )


def test_a_damaged_bag_or_another_site_is_refused(axpomcp, tmp_path):
    site([(50, 50), (60, 50)]).file.save(tmp_path / "site.yaml")
    write_bag(tmp_path / "bag", simulated_messages(site([(0, 0), (2, 0)]), None, 1))
    assert "0 subsegments driven" in axpomcp("calibrate", "site.yaml", "bag", "-o", "out.yaml", fails=True)
    (file,) = (tmp_path / "bag").glob("*.mcap")
    file.write_bytes(file.read_bytes()[:5000])
    assert "`mcap recover`" in axpomcp("calibrate", "site.yaml", "bag", "-o", "out.yaml", fails=True)


def test_the_intel_lab_goes_from_a_bag_to_rules(axpomcp, tmp_path, data):
    write_bag(tmp_path / "bag", carmen_messages(carmen_log(data / "laser" / "intel_corrected.clf.bz2")))
    route = axpomcp("route", "bag", "-o", "site.yaml")
    found = axpomcp("calibrate", "site.yaml", "bag", "-o", "site.yaml")
    assert (found["runs"], found["subsegments"]) == (1, route["subsegments"])
    assert load_model(tmp_path / "site.yaml").file.calibrated
    assert axpomcp("synthesize", "site.yaml", "default", "-o", "rules.yaml")["never"] == []


@pytest.mark.parametrize(
    ("driven", "message"),
    [([(12, 0), (0, 0)], "against the route's direction"), ([(0, 9), (12, 9)], "in the route's frame")],
)
def test_a_drive_that_yields_nothing_is_told_why(tmp_path, axpomcp, driven, message):
    site([(0, 0), (12, 0)]).file.save(tmp_path / "route.yaml")
    write_bag(tmp_path / "drive", simulated_messages(site(driven), None, 1, levels=[2], beams=90))
    assert message in axpomcp("calibrate", "route.yaml", "drive", "-o", "out.yaml", fails=True)


def test_runs_that_break_off_are_given_their_cause_and_a_dead_bumper_buys_no_speed(tmp_path, axpomcp):
    site([(0, 0), (20, 0)]).file.save(tmp_path / "route.yaml")
    harmless = [speed | {"collision": [0, 0, 0]} for speed in content()["speeds"]]
    weaving = site([(0, 0), (8, 0), (10, 1), (12, 0), (20, 0)], speeds=harmless)
    write_bag(tmp_path / "drive", simulated_messages(weaving, None, 3, levels=[2], beams=90))
    alone = axpomcp("calibrate", "route.yaml", "drive", "-o", "out.yaml")
    assert any(
        "3 because the robot strayed from the route by more than max_offset, first at (9.0" in n for n in alone["notes"]
    )
    dead = axpomcp("calibrate", "route.yaml", "drive", "-o", "out.yaml", "--collision-topic", "bumper")
    assert dead["risks"] == alone["risks"]
    assert dead["risks"]["fast"][-1] > max(0.025, dead["risks"]["slow"][-1])
    assert "Nothing was marked on bumper" in dead["notes"][-1]
