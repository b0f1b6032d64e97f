"""A base that does not do as it is told is a named fault, and one that does never is."""

import numpy as np
import pytest
from scene import FAST, SLOW, Scene

from axpomcp_ros.site.line import Pose

START = Pose(1, 5.5, 0)


def passing_somebody(folder, **options):
    return Scene(folder, people=[(7, 5.9, 0, 0)], **options)


def test_a_base_that_outruns_its_cap_is_slow_before_it_meets_anybody(tmp_path):
    scene = passing_somebody(tmp_path)
    assert (scene.meets(START, 7, gain=1.5), scene.cause) == (pytest.approx(1.5 * SLOW), "base_too_fast")


def test_a_base_that_brakes_far_worse_than_stated_is_named(tmp_path):
    scene = passing_somebody(tmp_path)
    scene.drive(START, 8.5, deceleration=0.25)
    assert (scene.cause, scene.driver.verdict.permitted) == ("weak_brakes", 0)


@pytest.mark.parametrize("base", [{}, {"gain": 1.1}, {"gain": 0.5}, {"deceleration": 0.8}, {"deceleration": 3}])
def test_a_base_that_is_about_as_stated_is_no_fault_although_its_pose_jumps(tmp_path, base):
    scene = passing_somebody(tmp_path)
    scene.localiser = lambda pose: np.add(pose, (0.15 * (int(scene.time * 2) % 2), 0, 0))
    assert scene.drive(START, 10.5, **base)[-1, 1] == pytest.approx(base.get("gain", 1) * FAST)


def after_a_zero(scene, speed, deceleration, turn=0.0):
    """The cause in each tick, for a base that slows down so."""
    scene.drive(START, 3, gain=speed / FAST)
    pose, causes = scene.pose, []
    for _ in range(5 if turn else 0):
        pose = Pose(pose.x + 0.1 * speed, pose.y, pose.yaw + 0.1 * turn)
        scene.tick(pose, (speed, turn))
    for tick in range(30):
        now = max(speed - deceleration * max(0.1 * tick - 0.2, 0), 0)
        pose = Pose(pose.x + 0.1 * now, pose.y, pose.yaw + 0.1 * turn)
        scene.tick(pose, (0, 0))
        causes.append(scene.cause)
    return causes


@pytest.mark.parametrize(("speed", "turn"), [(FAST, 0), (SLOW, 0), (0.15, 0), (0.1, 1.0)])
def test_a_robot_that_moves_against_a_zero_is_named_within_a_second_and_until_it_stops(tmp_path, speed, turn):
    scene = Scene(tmp_path)
    assert set(after_a_zero(scene, speed, 0, turn)[9:]) == {"not_stopped"}
    assert scene.permitted(scene.pose, (0, 0)) == FAST


@pytest.mark.parametrize("deceleration", [1, 5])
@pytest.mark.parametrize("speed", [FAST, SLOW])
def test_a_robot_that_brakes_as_stated_has_stopped_whatever_its_pose_does(tmp_path, speed, deceleration):
    scene = Scene(tmp_path)
    scene.localiser = lambda pose: pose + scene.rng.normal(0, (0.02, 0.02, 0.01)) + (0.2 * int(scene.time % 2), 0, 0)
    assert "not_stopped" not in after_a_zero(scene, speed, deceleration)


@pytest.mark.parametrize(("insisting", "fault"), [(True, True), (False, False)])
def test_once_it_has_rested_and_the_zeros_have_ended_a_joystick_may_drive_it(tmp_path, insisting, fault):
    scene = Scene(tmp_path)
    observer, scene.driver.limit = scene.driver.observer, lambda *_: (0, 0)
    observer.on_stop(stopping=True, insisting=insisting)
    for x in [1] * 10 + [*np.arange(1, 3, 0.1)]:
        scene.tick(START._replace(x=x))
    assert bool(observer.report().fault) == fault


@pytest.mark.parametrize(("forward", "turn"), [(0, 1), (0.15, 0)], ids=["a spin", "docking"])
def test_what_takes_over_straight_after_the_stop_is_no_fault(tmp_path, forward, turn):
    scene = Scene(tmp_path)
    scene.drive(START, 3, gain=0.4)
    observer, pose, scene.driver.limit = scene.driver.observer, scene.pose, lambda *_: (0, 0)
    observer.on_stop(stopping=True, insisting=False)
    for tick in range(30):
        pose = pose.then(Pose(0.1 * max(0.48 - 0.1 * tick, forward), 0, 0.1 * turn * (tick > 2)))
        scene.tick(pose)
        assert not observer.report().fault


def test_a_robot_that_stops_and_then_swings_round_has_not_run_on(tmp_path):
    scene = Scene(tmp_path)
    scene.drive(START, 3, gain=SLOW / FAST)
    for tick in range(20):
        scene.tick(scene.pose._replace(yaw=0.1 * tick), (0, 0))
        assert scene.cause != "not_stopped"


def test_a_recording_need_not_keep_to_the_cap(tmp_path):
    scene = passing_somebody(tmp_path, recorded=True)
    scene.drive(START, 7, gain=1.5)
    assert scene.cause != "base_too_fast"


def test_the_fault_lasts_four_times_longer_when_it_returns(tmp_path):
    scene, seconds = Scene(tmp_path), []
    for start in (START, START._replace(x=5)):
        scene.drive(start, start.x + 4, gain=1.5)
        speeds = scene.stay(50, scene.pose)
        seconds.append(speeds.count(SLOW) / 10)
    assert seconds == pytest.approx([10, 40], abs=2)
