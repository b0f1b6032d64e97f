"""Walls that come from a map as it changes, with several sites or with none."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from samples import known_floor
from scene import CELL, FAST, OPEN, SLOW, Scene, legs

from axpomcp_ros.api import Driver, InputError, Rules, Template, load_model
from axpomcp_ros.models.site import Site
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.map_file import load_map

ROBOT = "speeds: [0.3, 0.7, 1.2]\nclearance: 0.5\n"


def grid(walls, origin=(0.0, 0.0), value=100):
    place = SimpleNamespace(position=SimpleNamespace(x=origin[0], y=origin[1]))
    info = SimpleNamespace(origin=place, height=walls.shape[0], width=walls.shape[1], resolution=CELL)
    return SimpleNamespace(info=info, data=(walls * value).ravel())


def upstairs(folder, **changes):
    """The same building, with other things in it."""
    walls = np.pad(np.zeros((158, 238), bool), 1, constant_values=True)
    walls[130:150, 20:120] = walls[10:50, 150:220] = walls[20:40, 30:50] = True
    Image.fromarray(np.where(walls, 0, 254).astype(np.uint8)[::-1]).save(folder / "up.png")
    (folder / "up.yaml").write_text("image: up.png\nresolution: 0.05\norigin: [0, 0, 0]\n")
    own = {"map": "up.yaml", "walls": load_map(folder / "up.yaml").fingerprint}
    return Site(known_floor(folder, **changes).file.model_copy(update=own), "upstairs", folder)


def robot_file(folder, more=""):
    known_floor(folder)
    (folder / "robot.yaml").write_text(ROBOT + more)
    return folder / "robot.yaml"


@pytest.mark.parametrize("last", ["the map", "the pose", "neither"])
@pytest.mark.parametrize("has_site", [False, True])
def test_after_a_lift_ride_it_is_at_top_speed_again_within_three_seconds(tmp_path, last, has_site):
    other, there = upstairs(tmp_path), Pose(9, 4.5, math.pi)
    scene = Scene(tmp_path, sites=[other] if has_site else [])
    assert (scene.permitted(), scene.driver.site) == (FAST, "hall")
    scene.map = load_map(other.map_path)
    if last != "the map":
        scene.driver.on_map(other.map_path)
    scene.localiser = (lambda pose: OPEN) if last == "the pose" else scene.localiser
    scene.stay(0 if last == "neither" else 4, there, (0, 0))
    scene.driver.on_map(other.map_path) if last == "the map" else None
    scene.localiser = lambda pose: pose
    assert scene.stay(3, there)[-1] == FAST
    assert scene.driver.site == ("upstairs" if has_site else None)


def test_a_map_that_comes_again_does_not_end_a_wrong_pose(tmp_path):
    scene = Scene(tmp_path, error=(2, 0, 0))
    scene.stay(2)
    for _ in range(5):
        scene.driver.on_map(tmp_path / "map.yaml")
        assert scene.stay(0.3) == [SLOW] * 3


def test_each_floor_has_its_own_people_and_one_with_no_site_is_busy(tmp_path):
    scene = Scene(tmp_path, sites=[upstairs(tmp_path, prior=[1, 98, 1])])
    walls, found = scene.map.walls.copy(), []
    walls[28:60, 1:-1], walls[10:20, 20:220] = False, True
    for static in [tmp_path / "map.yaml", tmp_path / "up.yaml", grid(walls)]:
        scene.driver.on_map(static)
        scene.map = load_map(static) if isinstance(static, type(tmp_path)) else scene.map._replace(walls=walls)
        scene.stay(1, command=(0, 0))
        found.append([round(scene.measure("p", name)) for name in ("clear", "light", "heavy")])
    assert found == np.eye(3).tolist()


@pytest.mark.parametrize(
    ("changed", "site"),
    [
        (lambda walls: grid(walls, (0.04, -0.05)), "hall"),
        (lambda walls: grid(np.hstack([walls, walls])), "hall"),
        (lambda walls: grid(walls, value=70), "hall"),
        (lambda walls: grid(walls[:, :100]), None),
        (lambda walls: grid(walls, (1.0, 1.0)), None),
        (lambda walls: grid(walls | walls[::-1]), None),
        (lambda walls: grid(walls * 0), None),
    ],
    ids=["a rounded origin", "grown", "Cartographer's", "a part", "another origin", "more in it", "empty"],
)
def test_a_site_is_taken_only_if_the_map_is_of_its_floor(tmp_path, changed, site):
    scene = Scene(tmp_path)
    scene.driver.on_map(changed(scene.map.walls))
    assert scene.driver.site == site


def mapping(scene, every):
    """A map that has what the laser has hit so far, and is no larger than that."""
    cells, sense = np.zeros((200, 300), bool), scene.sense

    def sense_and_map(_):
        sense(scene)
        scan = scene.scan(Pose(0, 0, 0))
        hits = np.flatnonzero(scan.ranges < 5)
        angles = scan.angle_min + hits * scan.angle_increment
        points = scene.pose.place(scan.ranges[hits, None] * np.column_stack([np.cos(angles), np.sin(angles)]))
        cells[tuple((points[:, ::-1] / CELL + 20).astype(int).T)] = True
        if round(10 * scene.time) % every == 0:
            (low, left), (high, right) = np.argwhere(cells).min(axis=0), np.argwhere(cells).max(axis=0) + 1
            scene.driver.on_map(grid(cells[low:high, left:right], ((left - 20) * CELL, (low - 20) * CELL)))

    scene.sense = sense_and_map


@pytest.mark.parametrize("every", [10, 50])
def test_with_a_robot_file_alone_it_drives_at_top_speed_on_a_map_that_grows(tmp_path, every):
    scene = Scene(tmp_path, model=robot_file(tmp_path))
    mapping(scene, every)
    scene.driver.on_plan([(1, 5.5), (40, 5.5)])
    assert scene.drive(Pose(1, 5.5, 0), 9)[:, 1] == pytest.approx(FAST)
    assert scene.driver.site is None


def test_somebody_who_stands_until_they_are_mapped_does_not_become_a_wall(tmp_path):
    scene = Scene(tmp_path, model=robot_file(tmp_path), people=[(5, 7, 0, -0.7)])
    scene.shape = legs
    scene.driver.on_map(tmp_path / "map.yaml")
    scene.stay(2, Pose(1, 5.5, 0), (0, 0))
    scene.people[0, 3], walls = 0, scene.map.walls.copy()
    scene.stay(2, Pose(1, 5.5, 0), (0, 0))
    walls[108:117, 98:102] = True
    scene.driver.on_map(grid(walls))
    assert scene.meets(Pose(1, 5.5, 0), 4.6) == SLOW


def test_a_robot_file_shares_its_rules_with_its_sites_and_brings_its_footprint(tmp_path):
    path = robot_file(tmp_path, "footprint: [[1, 0.3], [-1, 0.3], [0, -0.3]]\nmargin: 0.2\n")
    rules = Rules(Template(known_floor(tmp_path), {"fast": "room(fast) > 1"}), {})
    driver = Driver(path, rules, sites=[known_floor(tmp_path)], margin=0.4)
    assert (len(driver.observer.body.outline), driver.observer.body.width, driver.site) == (3, 0.4, None)
    driver.on_map(tmp_path / "map.yaml")
    assert driver.site == "hall"


def test_what_cannot_serve_as_a_site_is_refused(tmp_path, axpomcp):
    hall = known_floor(tmp_path)
    for sites, words in [
        ([upstairs(tmp_path, clearance=0.6)], "make them all from one robot file"),
        ([upstairs(tmp_path, max_risk=0.01)], "make them all from one robot file"),
        ([upstairs(tmp_path, slowest_only=True)], "make them all from one robot file"),
        (["velocity"], "is not a site"),
        ([robot_file(tmp_path)], "has no floor"),
        ([Site(upstairs(tmp_path).file, "hall", tmp_path)], "twice"),
        ([hall] * 33, "limit of 32"),
    ]:
        with pytest.raises(InputError, match=words):
            Driver(hall, sites=sites)
    assert "axpomcp site" in axpomcp("calibrate", "robot.yaml", "bag", "-o", "out.yaml", fails=True)
    for text, words in [("scan: front", "needs speeds"), (ROBOT + "footprnt: []", "did you mean 'footprint'")]:
        (tmp_path / "robot.yaml").write_text(text)
        with pytest.raises(InputError, match=words):
            load_model(tmp_path / "robot.yaml")
