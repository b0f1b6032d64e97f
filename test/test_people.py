"""`Driver.people`, against the courses that the people were given."""

import numpy as np
import pytest
from samples import site, write_map
from scan_sets import RealScans
from scene import OPEN, Scene, legs

from axpomcp_ros.perception.things import VX, VY
from axpomcp_ros.simulation.laser import flawed
from axpomcp_ros.site.line import Pose

STAND = (0, 0)


def among_legs(folder, *people, **options):
    scene = Scene(folder, people=people, **options)
    scene.shape = legs
    return scene


def watch(scene, seconds, start=OPEN, speed=0.0):
    """[person, (x, y, vx, vy, id)] after each scan, with the truth, from a robot that goes along x."""
    for tick in range(round(seconds / scene.period)):
        scene.tick(start._replace(x=start.x + speed * tick * scene.period), STAND)
        yield scene.driver.observer.sensors.people, scene.people.copy()


@pytest.mark.parametrize("hertz", [5, 10, 20, 40])
@pytest.mark.parametrize(
    "walker",
    [(7.5, 5.0, -1.0, 0), (2, 6.8, 1.4, 0), (6, 3.6, 0, 0.9), (1, 3.8, 0, 0.9)],
    ids=["coming", "overtaking", "crossing", "across the scan's ends"],
)
def test_two_legs_are_one_person_with_a_steady_velocity(tmp_path, hertz, walker):
    scene = among_legs(tmp_path, walker)
    scene.period, scene.laser = 1 / hertz, lambda scan: flawed(scan, scene.rng)
    seen = list(watch(scene, 4, speed=0.3))[round(1.2 * hertz) :]
    assert {len(people) for people, _ in seen} == {1}
    errors = np.vstack([people[:, :4] - truth for people, truth in seen])
    assert np.hypot(*errors[:, :2].T).max() < 0.3
    assert np.median(np.hypot(*errors[:, 2:].T)) < 0.2
    assert len({people[0, 4] for people, _ in seen}) == 1


def test_two_who_pass_each_other_stay_who_they_are(tmp_path):
    seen = list(watch(among_legs(tmp_path, (5, 3.6, 0, 1), (5.8, 7.4, 0, -1)), 3.6))
    early, late = (dict(zip(people[:, 4], np.sign(people[:, 3]), strict=True)) for people, _ in (seen[10], seen[-1]))
    assert (early, sorted(early.values())) == (late, [-1, 1])


def test_somebody_who_steps_out_from_behind_the_rack_is_known_at_once(tmp_path):
    scene, beside_the_rack = among_legs(tmp_path, (9.5, 2.0, 0, 0)), Pose(7, 3.6, 0)
    list(watch(scene, 2, beside_the_rack))
    assert not len(scene.driver.people)
    scene.people[0, 3] = 1.2
    shown = [
        (len(scene.driver.observer.view.things.points), len(people)) for people, _ in watch(scene, 1, beside_the_rack)
    ]
    first_return, first_person = np.argmax(np.array(shown) > 0, axis=0)
    assert 0 < first_return <= first_person <= first_return + 1


def test_somebody_who_has_stood_for_a_minute_is_still_the_same_person(tmp_path):
    scene = among_legs(tmp_path, (5, 4, 0, 1))
    *_, (walking, _) = watch(scene, 2)
    scene.people[0, 3] = 0
    *_, (standing, truth) = watch(scene, 60)
    assert standing == pytest.approx(np.append(truth, walking[0, 4])[None], abs=0.1)


@pytest.mark.parametrize("place", [(5, 6), (4, 6.55)], ids=["apart", "seen as one surface"])
def test_somebody_who_was_never_seen_to_move_is_known_by_their_legs(tmp_path, place):
    *_, (people, truth) = watch(among_legs(tmp_path, (*place, 0, 0)), 1)
    assert people[:, :4] == pytest.approx(truth, abs=0.1)


def test_they_stay_a_person_while_one_leg_hides_the_other(tmp_path):
    scene = among_legs(tmp_path, (5, 6, 0, 0))
    list(watch(scene, 2))
    scene.shape = lambda *_: [(5, 5.9, 0.06)]
    *_, (people, _) = watch(scene, 5)
    assert len(people) == 1


def test_a_track_that_is_left_behind_on_a_chairs_leg_is_no_person(tmp_path):
    scene = among_legs(tmp_path, (4, 4, 0, 1))
    scene.furniture, scene.beams = np.array([(4, 5.9, 0.015)]), 1080
    list(watch(scene, 1.7))
    scene.people[0, 3] = 0
    list(watch(scene, 1))
    scene.people = scene.people[:0]
    *_, (people, _) = watch(scene, 3)
    assert not len(people)


def test_somebody_who_walks_with_a_shoulder_on_the_wall_is_no_wall(tmp_path):
    seen = list(watch(among_legs(tmp_path, (2, 7.75, 1, 0)), 2.5))[5:]
    errors = np.vstack([people[0, :4] - truth for people, truth in seen])
    assert errors.mean(axis=0) == pytest.approx(0, abs=0.15)


def test_somebody_who_walks_out_of_view_is_still_expected_for_a_moment(tmp_path):
    scene = among_legs(tmp_path, (5, 4, 0, 1))
    list(watch(scene, 1.5))
    scene.people = scene.people[:0]
    expected = [people for people, _ in watch(scene, 1.2)]
    assert expected[4][:, :2] == pytest.approx(np.array([(5, 6)]), abs=0.15)
    assert not len(expected[-1])


@pytest.mark.parametrize("velocity", [(-1.5, 0), (0, 1)], ids=["head on", "crossing"])
def test_a_forklift_is_followed(tmp_path, velocity):
    scene, centre = Scene(tmp_path), np.array([9.5, 5.5] if velocity[0] else [6.0, 4.0])
    for _ in range(25):
        centre += np.multiply(velocity, 0.1)
        box = np.tile(centre, 2) + np.array([-0.8, -0.5, 0.8, 0.5])
        scene.put(*box)
        scene.tick(OPEN, STAND)
        scene.put(*box, there=False)
    assert np.hypot(*(scene.driver.people[:, :2] - centre).T).max() < 1.1
    assert scene.driver.people[:, 2:].mean(axis=0) == pytest.approx(velocity, abs=0.3)


def furnished(folder, **options):
    scene, rng = Scene(folder, **options), np.random.default_rng(1)
    tables = [(x + dx, y + dy, 0.02) for x, y in [(3, 6.6), (7, 3.7)] for dx in (0, 1.2) for dy in (0, 0.7)]
    chairs = [(x + dx, y + dy, 0.015) for x, y in [(5, 6.5), (5.7, 6.9), (4, 4)] for dx in (0, 0.4) for dy in (0, 0.4)]
    scene.furniture, scene.laser = np.array(tables + chairs), lambda scan: flawed(scan, rng)
    scene.put(8, 6.6, 10.5, 7.4)
    scene.put(5.5, 3.9, 6.1, 4.5)
    return scene


@pytest.mark.parametrize("hertz", [5, 10, 40])
def test_furniture_racks_and_boxes_stand_still_while_the_robot_drives_by(tmp_path, hertz):
    scene = furnished(tmp_path)
    scene.period, scene.localiser = 1 / hertz, lambda pose: pose + scene.rng.normal(0, (0.02, 0.02, 0.005))
    views = [scene.driver.observer.view for _ in watch(scene, 8, Pose(1, 5.5, 0), 1.2)]
    moving = sum(view.things.people[:, [VX, VY]].any(axis=1).sum() for view in views)
    assert moving < 0.02 * sum(len(view.things.points) for view in views)
    assert not any(len(view.walkers) for view in views)


@pytest.mark.parametrize("jump", [(0.3, 0, 0), (0, -0.35, 0.05), (0.1, 0.2, -0.1)])
def test_a_jump_of_the_pose_sets_nothing_walking(tmp_path, jump):
    scene = furnished(tmp_path)
    scene.stay(3, command=STAND)
    scene.error = np.array(jump)
    assert not any(len(scene.driver.observer.view.walkers) for _ in watch(scene, 3))


def test_nor_does_one_where_there_is_no_map_to_show_it(tmp_path):
    write_map(tmp_path)
    scene = furnished(tmp_path, model=site([(0.5, 5.5), (11.5, 5.5)]))
    scene.stay(3, command=STAND)
    scene.error = np.array([0.7, 0.3, 0])
    assert not any(scene.driver.observer.view.things.people[:, [VX, VY]].any() for _ in watch(scene, 1))


@pytest.mark.parametrize(("name", "error"), [("passers_by", 0.25), ("walker_1", 0.14), ("walker_6", 0.14)])
def test_real_legs_are_followed(tmp_path, data, name, error):
    errors, found = RealScans(data / "scans" / f"{name}.npz").follow_walkers(tmp_path)
    assert np.median(errors) < error
    assert np.mean(np.not_equal(found, 1)) < 0.02
