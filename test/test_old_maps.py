"""Neither a flawed laser nor a map that is out of date costs speed."""

import math

import numpy as np
import pytest
from scene import FAST, SLOW, Scene

from axpomcp_ros.simulation.laser import flawed
from axpomcp_ros.site.line import Pose

START = Pose(1, 5.5, 0)


def dust(scan, rng):
    scan.ranges[rng.integers(len(scan.ranges))] = rng.uniform(0.3, 3)
    return scan


def dropouts(share):
    return lambda scan, rng: scan._replace(ranges=np.where(rng.random(len(scan.ranges)) < share, np.inf, scan.ranges))


@pytest.mark.parametrize("flaw", [dust, dropouts(0.03), dropouts(0.15), flawed], ids=["dust", "3%", "15%", "all"])
def test_a_flawed_laser_keeps_top_speed(tmp_path, flaw):
    scene = Scene(tmp_path)
    scene.laser = lambda scan: flaw(scan, scene.rng)
    assert scene.drive(START, 10)[:, 1].mean() > 0.98 * FAST


def test_a_beam_that_grazes_an_edge_puts_nothing_in_the_way(tmp_path):
    def veiled(scan):
        steps = np.diff(np.minimum(scan.ranges, 8), prepend=np.nan)
        return scan._replace(ranges=scan.ranges - np.where(np.abs(steps) > 0.5, steps / 2, 0))

    scene = Scene(tmp_path, laser=veiled)
    scene.stay(3, Pose(10, 3.5, math.pi))
    assert not len(scene.driver.observer.view.things.points)


def pushed_back(scene):
    scene.put(2, 2.6, 9, 3, there=False)


def sticks_out(scene):
    scene.put(3, 3, 4.2, 3.3)
    scene.put(6, 3, 7.5, 3.25)


def half_gone(scene):
    scene.put(2, 1.4, 6, 3, there=False)


def all_gone(scene):
    scene.put(2, 1.4, 9, 3, there=False)


def new_racks(scene):
    for x in (1, 4, 7):
        scene.put(x, 5.3, x + 2.7, 6.3)


@pytest.mark.parametrize("change", [pushed_back, sticks_out, half_gone, all_gone, new_racks])
def test_stock_that_is_not_where_the_map_has_it_costs_no_speed(tmp_path, change):
    scene = Scene(tmp_path)
    change(scene)
    scene.turn_once(Pose(1, 4.1, 0))
    assert scene.drive(Pose(1, 4.1, 0), 8)[:, 1].min() == FAST


@pytest.mark.parametrize("room_behind", [False, True])
def test_a_glass_front_is_no_wrong_map_and_no_blind_laser(tmp_path, room_behind):
    scene = Scene(tmp_path)
    scene.map = scene.map._replace(walls=np.pad(scene.map.walls, ((0, 40), (0, 0))))
    scene.put(4, 7.9, 7, 8, there=False)
    scene.put(0, 9.5, 12, 9.6, there=room_behind)
    scene.turn_once(START)
    assert scene.drive(START, 10)[:, 1].mean() > 0.98 * FAST


def test_a_laser_that_is_turned_round_stays_caught_where_an_aisle_looks_alike_both_ways(tmp_path):
    scene = Scene(tmp_path, laser=lambda scan: scan._replace(range_max=3.5))
    scene.mount = Pose(0, 0, math.pi)
    speeds = [scene.tick(Pose(x, 5.5, 0)) for x in np.arange(1, 11, 0.03)]
    assert (max(speeds), scene.cause) == (SLOW, "wrong_map")
