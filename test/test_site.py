"""Site files, and their beliefs."""

import math
import shutil

import numpy as np
import pytest
import yaml
from PIL import Image
from samples import known_floor, write_map

from axpomcp_ros.api import Driver, InputError, load_model
from axpomcp_ros.models.site_file import centre_of, segment_at
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.shield.permits import progress_fault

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


def test_rules_depend_on_the_robot_alone(tmp_path):
    own = known_floor(tmp_path).fingerprint
    assert known_floor(tmp_path, segments=[[1, 1, 0, 0, 1]], prior=[1, 1, 1], max_risk=0.1).fingerprint == own
    assert own not in [known_floor(tmp_path, **{key: 0.6}).fingerprint for key in ("clearance", "deceleration")]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"segments": [[1, 1, 1, 1]]}, r"segments\[0\], after its x and y, has 2 entries"),
        ({"segments": [[1, 1, 1, 1, 1], [0.5, 1.9, 1, 1, 1]]}, "same 2 m square"),
        ({"segments": [[1, 1, 2, -1, 1]]}, "negative"),
        ({"busy": [0.1, 0.2]}, "busy has 2 entries"),
        ({"format": 4}, "format"),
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


@pytest.mark.parametrize(
    "spoil",
    [
        lambda features: features[:-1],
        lambda features: (2.0, *features[1:]),
        lambda features: (*features[:-2], -1.0, 1.0),
        lambda features: (*features[:-2], math.nan, 1.0),
        lambda features: (*features[:-2], math.inf, 1.0),
    ],
)
def test_a_report_on_a_site_needs_every_feature_and_each_must_make_sense(tmp_path, spoil):
    model = known_floor(tmp_path)
    features = tuple(model.features(model.initial()))
    assert progress_fault(model, Progress(0, 1, 0, 0, features=features)) is None
    assert progress_fault(model, Progress(0, 1, 0, 0, features=spoil(features))).cause == "invalid_progress"
