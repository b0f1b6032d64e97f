"""Space is free only if it has been seen to be. The shield never stops, so meeting somebody slowly is right."""

import numpy as np
import pytest
from scene import FAST, OPEN, SLOW, Scene, legs, stopping

from axpomcp_ros.simulation.laser import cast
from axpomcp_ros.site.line import Pose

START = Pose(1, 5.5, 0)


def bearings(scan):
    return scan.angle_min + scan.angle_increment * np.arange(len(scan.ranges))


def sector(reading, low, high):
    """A laser whose beams from `low` to `high` radians off the heading, on either side, read so."""

    def laser(scan):
        off = np.abs(bearings(scan))
        return scan._replace(ranges=np.where((low <= off) & (off < high), reading, scan.ranges))

    return laser


def standing_at(folder, x, y=5.5, **options):
    scene = Scene(folder, people=[(x, y, 0, 0)], **options)
    scene.shape = legs
    return scene


def test_somebody_in_the_way_is_met_slowly(tmp_path):
    assert standing_at(tmp_path, 7).meets(START, 7) == SLOW


@pytest.mark.parametrize("half_width", [0.1, 0.5])
def test_the_sector_behind_the_robots_own_load_is_unseen(tmp_path, half_width):
    scene = standing_at(tmp_path, 7, laser=sector(0.15, 0, half_width), body_radius=0.22)
    assert (scene.meets(START, 7), scene.sight) == (SLOW, "unseen")


@pytest.mark.parametrize("reading", [0, np.inf])
def test_a_sector_that_dies_is_unseen_although_the_beam_count_varies(tmp_path, reading):
    scene = Scene(tmp_path)

    def permitted():
        for _ in range(20):
            scene.beams = scene.rng.integers(447, 454)
            scene.tick(OPEN._replace(x=1))  # from here, the wall ahead is out of reach
        return scene.permitted(OPEN._replace(x=1), seconds=0.1)

    assert permitted() == FAST
    scene.laser = sector(reading, 0, 0.8)
    assert permitted() == SLOW


@pytest.mark.parametrize("filling", [np.inf, 4.0])
def test_what_a_merger_fills_in_behind_the_robot_is_unseen(tmp_path, filling):
    def laser(scan):
        """With a reach of 3 m, so that no wall of the map is missed."""
        return sector(filling, np.pi / 2, 4)(scan._replace(range_max=3.0))

    scenes = {speed: Scene(tmp_path, laser=laser) for speed in (FAST, -FAST)}
    assert [scene.permitted(Pose(6, 5.5, 0), (speed, 0)) for speed, scene in scenes.items()] == [FAST, SLOW]


def with_dark_trousers(scene):
    def laser(scan):
        bare = cast(scene.pose, scene.map, np.zeros((0, 3)), scene.rng, scene.beams, 8.0)
        return scan._replace(ranges=np.where(scan.ranges < bare.ranges - 0.1, np.inf, scan.ranges))

    scene.laser = laser
    return scene


@pytest.mark.parametrize("x", [7.5, 9, 10.5])
def test_dark_trousers_are_found_by_the_hole_that_they_leave_in_a_wall(tmp_path, x):
    assert with_dark_trousers(standing_at(tmp_path, x)).meets(START._replace(x=4.5), x - 0.3) == SLOW


def test_somebody_who_comes_nearer_than_the_laser_can_measure_is_still_there(tmp_path):
    def laser(scan):
        return scan._replace(ranges=np.where(scan.ranges < 0.45, np.inf, scan.ranges), range_min=0.45)

    scene = standing_at(tmp_path, 5.3, laser=laser)
    scene.people[0, 2] = -1
    scene.stay(2)
    scene.people[0, 2] = 0
    scene.stay(0.2)
    assert not len(scene.driver.observer.view.things.points)
    assert max(scene.stay(10)) == SLOW
    scene.people[0, 2] = 1
    assert scene.permitted(seconds=4) == FAST


def test_somebody_is_seen_where_a_mapped_pallet_used_to_be(tmp_path):
    scene = standing_at(tmp_path, 7, 2.95)
    scene.put(5.5, 1.4, 9, 3, there=False)
    assert scene.meets(Pose(1, 3.4, 0), 7) == SLOW


def test_somebody_who_has_long_stood_beside_the_way_keeps_a_persons_berth(tmp_path):
    scene = standing_at(tmp_path, 4.2, 6.3)
    assert scene.permitted(seconds=1) == scene.permitted(seconds=60) < FAST


def test_a_box_in_that_place_needs_none(tmp_path):
    scene = Scene(tmp_path)
    scene.put(3.9, 6.15, 4.7, 6.9)
    assert scene.permitted(seconds=2) == FAST


def test_a_box_in_the_way_is_met_slowly(tmp_path):
    scene = Scene(tmp_path)
    scene.put(7, 5.8, 7.8, 6.6)
    x, speed = scene.drive(START, 7).T
    gaps = np.hypot(np.maximum(7 - x - stopping(speed), 0), 0.3)
    assert speed[gaps < 0.5 - 0.02].max() == pytest.approx(SLOW)  # its corner lies between two beams


def test_a_tables_leg_in_the_way_is_passed_slowly(tmp_path):
    scene = Scene(tmp_path)
    scene.furniture = np.array([(7, 5.8, 0.02)])
    x, speed = scene.drive(START, 7).T
    assert speed[np.hypot(7 - x, 0.3) < 0.5 - 0.15].max() == pytest.approx(SLOW)


def test_a_return_that_is_too_close_to_measure_is_no_wall_even_beside_one(tmp_path):
    scene = Scene(tmp_path, laser=lambda scan: scan._replace(range_min=0.4))
    beside_the_rack = Pose(3, 3.5, 0)
    assert scene.permitted(beside_the_rack) == FAST
    scene.laser = lambda scan: scan._replace(
        ranges=np.where(abs(np.arange(360) - 105) < 10, -np.inf, scan.ranges), range_min=0.4
    )
    assert scene.permitted(beside_the_rack) == SLOW


def test_something_wide_that_is_right_against_the_robot_counts_until_it_is_well_past(tmp_path):
    scene = Scene(tmp_path)
    scene.put(2, 5.7, 2.9, 6.2)
    assert scene.permitted(seconds=2) == SLOW
    assert [scene.permitted(OPEN._replace(x=x)) for x in (3.3, 3.7)] == [SLOW, FAST]


def test_a_scans_age_counts_as_reaction_time(tmp_path):
    scene = Scene(tmp_path, people=[(7.06, 5.5, 0, 0)])
    scene.shape, scene.late = lambda *_: [(7.06, 5.5, 0.06)], 4
    assert scene.meets(START, 7) == SLOW
    assert scene.driver.progress.situation.late == pytest.approx(0.4)


def test_somebody_beside_the_way_may_have_set_off_since_an_old_scan(tmp_path):
    fresh, old = (standing_at(tmp_path, 4, 6.95) for _ in range(2))
    old.late = 3
    assert old.permitted(seconds=2) < fresh.permitted(seconds=2) == FAST
