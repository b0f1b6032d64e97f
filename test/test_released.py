"""Files that a release wrote must go on giving what they gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from recordings import site_messages, write_bag
from scene import FAST, SLOW, Scene

from axpomcp_ros.api import InputError, load_model, load_rules, load_traces
from axpomcp_ros.models.site_file import segment_at
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.line import Pose

FOLDER = Path(__file__).with_name("released") / "format_1"
CASES = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=[case["command"] for case in CASES])
def test_format_1_files_give_what_they_gave(axpomcp, case):
    found = axpomcp(*(FOLDER / word if (FOLDER / word).is_file() else word for word in case["command"].split()))
    for key, value in case["gives"].items():
        assert found[key] == pytest.approx(value)


@pytest.fixture
def format_2(tmp_path):
    return Path(shutil.copytree(FOLDER.with_name("format_2"), tmp_path, dirs_exist_ok=True))


def test_a_site_of_format_2_keeps_all_that_it_knew_of_its_floor_and_says_what_has_changed(format_2, caplog):
    old, model = yaml.safe_load((format_2 / "calibrated.yaml").read_text()), load_model(format_2 / "calibrated.yaml")
    assert [("format 2" in record.message, record.message.count("\n")) for record in caplog.records] == [(True, 0)]
    assert len(model.priors) == len(old["segments"]) == 252
    for x, y, *prior in old["segments"]:
        assert model.chances(segment_at(x, y)) == pytest.approx(np.divide(prior, sum(prior)))
    assert model.recorded.model_dump(mode="json") == old["recorded"]
    assert (model.mps, model.max_risk, *model.braking) == ([0.3, 0.7, 1.2], 0.04, 1, 0.2)


@pytest.mark.parametrize("rules", ["rules.yaml", "written_rules.yaml"])
def test_rules_and_traces_of_format_2_are_checked(format_2, axpomcp, rules):
    found = axpomcp("check", "calibrated.yaml", rules, "trace.csv")
    assert found["decisions"] == 64
    assert found["worst_risk"]["fast"] == pytest.approx(yaml.safe_load((format_2 / rules).read_text())["values"]["x2"])


def test_a_trace_of_format_2_keeps_its_probabilities_and_its_decisions(format_2):
    model, rows = load_model(format_2 / "calibrated.yaml"), (format_2 / "trace.csv").read_text().splitlines()[1:]
    decisions, cells = load_traces(model, format_2 / "trace.csv"), np.array([row.split(",") for row in rows])
    assert model.probabilities(decisions.features) == pytest.approx(cells[:, 2:29].astype(float))
    assert [model.actions[action] for action in decisions.actions] == cells[:, -1].tolist()


@pytest.mark.parametrize(
    ("site", "rules", "free"),
    [
        ("calibrated.yaml", "rules.yaml", FAST),
        ("calibrated.yaml", "written_rules.yaml", FAST),
        ("uncalibrated.yaml", None, SLOW),
    ],
)
def test_a_site_of_format_2_drives_as_it_did(format_2, site, rules, free):
    scene, lane = Scene(format_2, model=load_model(format_2 / site), rules=rules and format_2 / rules), Pose(20, 11, 0)
    assert scene.permitted(lane, seconds=3) == free
    scene.people = np.array([(20.9, 11, 0.0, 0.0)])
    assert scene.permitted(lane) == SLOW


def test_its_rules_still_open_once_it_is_calibrated_again(format_2, axpomcp):
    write_bag(
        format_2 / "drive", site_messages(SiteRobot(World(load_model(format_2 / "calibrated.yaml"), people=0), 0), 30)
    )
    axpomcp(
        "calibrate", "calibrated.yaml", "drive", "-o", "again.yaml", "--robot", "robot.yaml", "--set", "body_radius=0"
    )
    assert yaml.safe_load((format_2 / "again.yaml").read_text())["format"] == 3
    assert len(load_rules(format_2 / "rules.yaml", load_model(format_2 / "again.yaml")).sentences()) == 2
    assert "another model" in axpomcp("check", "uncalibrated.yaml", "rules.yaml", fails=True)
    (path := format_2 / "again.yaml").write_text(path.read_text().replace("deceleration: 1.0", "deceleration: 0.5"))
    assert "another model" in axpomcp("check", "again.yaml", "rules.yaml", fails=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("    far:", "    afar:", "needs just free"), ("[1.0, 1.0, 1.0]", "[1.0]", "has 1 entr")],
)
def test_a_damaged_site_of_format_2_names_the_key(format_2, old, new, message):
    (path := format_2 / "calibrated.yaml").write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_model(path)
