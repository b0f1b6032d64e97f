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


def test_a_robot_that_is_pushed_or_steered_by_hand_is_no_fault(tmp_path):
    scene = Scene(tmp_path)
    for x in np.arange(1, 7, 0.2):
        scene.tick(START._replace(x=x), (0, 0))
    assert scene.permitted(START._replace(x=7)) == FAST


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
