"""Lasers as their drivers send them."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from samples import known_floor
from scene import FAST, OPEN, SLOW, Scene, legs

from axpomcp_ros.api import Driver
from axpomcp_ros.simulation.laser import cast
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.map_file import load_map

START = Pose(1, 5.5, 0)
SWEEP, PARTS = 0.2, 60  # seconds of one scan, and the poses that it is cast from


def no_return_as(reading):
    return lambda scan: scan._replace(ranges=np.where(scan.ranges > 5, reading, scan.ranges), range_max=5.0)


@pytest.mark.parametrize("reading", [math.nan, 0.053, 0.0, 6.0])
def test_any_way_to_say_no_return_gives_top_speed_in_the_open_and_the_slowest_at_somebody(tmp_path, reading):
    scene = Scene(tmp_path, people=[(9, 5.5, 0, 0)], laser=no_return_as(reading))
    scene.shape = legs
    scene.turn_once(START)
    assert scene.drive(START, 6)[:, 1].min() == FAST
    assert scene.meets(START._replace(x=6), 9) == SLOW


@pytest.mark.parametrize(("stated", "speed"), [("auto", SLOW), ("invalid", FAST), ("beyond_reach", SLOW)])
def test_nan_ahead_is_open_space_from_the_start_only_if_the_robot_file_says_so(tmp_path, stated, speed):
    scene = Scene(tmp_path, laser=no_return_as(math.nan), no_return=stated)
    assert scene.permitted(seconds=2) == speed
    assert scene.driver.observer.sensors.suggestions == ({"no_return": "invalid"} if stated == "auto" else {})


@pytest.mark.parametrize("stated", ["auto", "invalid"])
def test_a_laser_that_sends_nan_for_no_return_is_still_caught_when_it_fails(tmp_path, stated):
    scene = Scene(tmp_path, laser=no_return_as(math.nan), no_return=stated)
    scene.turn_once(START)
    assert scene.permitted(START, seconds=2) == FAST
    scene.laser = lambda scan: no_return_as(math.nan)(scan._replace(ranges=scan.ranges + (np.arange(360) > 180) * 9))
    assert scene.permitted(START, seconds=0.2) == SLOW


def test_a_beam_count_that_varies_changes_nothing(tmp_path):
    scene = Scene(tmp_path, people=[(6, 3.6, 0, 1)])
    scene.shape = legs
    for _ in range(25):
        scene.beams = scene.rng.integers(440, 460)
        scene.tick(OPEN)
    assert (scene.driver.people, scene.driver.progress.fault) == (pytest.approx(scene.people, abs=0.2), None)


def circling(time, forward, turn):
    radius = forward / turn
    return OPEN.then(Pose(radius * math.sin(turn * time), radius * (1 - math.cos(turn * time)), turn * time))


def turning(folder, forward, turn, *, order="forward", stamped="start", period=SWEEP / 360, **parameters):
    """After six seconds with a laser of 5 Hz: the driver, and how many returns of each scan were off the walls."""
    driver, rng = Driver(known_floor(folder), **parameters), np.random.default_rng(0)
    static, unmapped = load_map(folder / "map.yaml"), []
    driver.on_pose(OPEN, 0.0)
    for begun in np.arange(0, 6, SWEEP):
        times = begun + (np.arange(PARTS) + 0.5) * SWEEP / PARTS
        poses = [circling(time, forward, turn) for time in (times if order == "forward" else times[::-1])]
        parts = [cast(pose, static, np.zeros((0, 3)), rng, 360, 8.0) for pose in poses]
        ranges = np.concatenate([np.split(part.ranges, PARTS)[index] for index, part in enumerate(parts)])
        for time in begun + np.arange(1, 5) * SWEEP / 4:
            driver.on_pose(circling(time, forward, turn), time)
        scan = SimpleNamespace(**parts[0]._asdict() | {"ranges": ranges, "time_increment": period})
        driver.on_scan(scan, begun if stamped == "start" else time)
        driver.limit((forward, turn), time)
        unmapped.append(len(driver.observer.view.things.points))
    return driver, unmapped


TURNS = [(0, 1.5), (0.8, -1.0)]
TIMINGS = [("forward", "start"), ("reversed", "start"), ("forward", "end"), ("reversed", "end")]


@pytest.mark.parametrize("motion", TURNS)
def test_a_scan_taken_while_turning_is_bent_if_it_has_no_time_increment(tmp_path, motion):
    assert np.mean(turning(tmp_path, *motion, period=0)[1]) > 10


@pytest.mark.parametrize("motion", TURNS)
@pytest.mark.parametrize(("order", "stamped"), TIMINGS)
def test_a_stated_timing_is_right_from_the_start(tmp_path, motion, order, stamped):
    driver, unmapped = turning(tmp_path, *motion, order=order, stamped=stamped, beam_order=order, stamped_at=stamped)
    assert np.mean(unmapped) < 1
    assert (driver.verdict.permitted, driver.observer.sensors.suggestions) == (2, {})


@pytest.mark.parametrize("motion", TURNS)
@pytest.mark.parametrize(("order", "stamped"), TIMINGS)
def test_any_timing_is_found_within_a_second_of_turning(tmp_path, motion, order, stamped):
    driver, unmapped = turning(tmp_path, *motion, order=order, stamped=stamped)
    odd = {"beam_order": order} if order == "reversed" else {}
    odd |= {"stamped_at": stamped} if stamped == "end" else {}
    assert np.mean(unmapped[5:]) < 1
    assert (driver.verdict.permitted, driver.observer.sensors.suggestions) == (2, odd)
