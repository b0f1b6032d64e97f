"""The parts of perception against exact geometry."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import write_map

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.perception import fields, shadows
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.laser import Laser
from axpomcp_ros.perception.lookout import Known, Lookout
from axpomcp_ros.perception.paths import Motion, PlanFollower, along_arc
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.steps import steps_ahead, sweeps
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.simulation.laser import Scan, cast
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Line, Pose
from axpomcp_ros.site.map_file import load_map
from axpomcp_ros.site.occupancy import Map


@pytest.mark.parametrize("origin", [(0, 0), (-3, 2)])
def test_nearness_to_a_wall_matches_brute_force_to_within_a_cell(origin):
    rng = np.random.default_rng(0)
    static = Map(rng.random((40, 60)) < 0.01, 0.05, origin)
    points, centres = rng.uniform(-0.5, 3.5, (2000, 2)) + origin, static.centres(np.flatnonzero(static.walls))
    distances, near = np.linalg.norm(points[:, None] - centres, axis=2).min(axis=1), Walls(static, 0.15).near(points)
    assert near[distances < 0.15 - 0.02].all()
    assert not near[distances > 0.15 + 0.07].any()
    assert 0.05 < near.mean() < 0.5


def test_a_map_too_fine_to_search_is_refused():
    with pytest.raises(InputError, match="too fine"):
        Walls(Map(np.zeros((2, 2), bool), 1e-6, (0, 0)), 0.15)


@pytest.mark.parametrize("error", [(0.25, 0, 0), (-0.15, 0.2, -0.04)])
def test_the_walls_correct_the_pose_and_somebody_beside_one_does_not_pull_it(tmp_path, error):
    lookout, rng, truth = Lookout(Sensing()), np.random.default_rng(0), Pose(10.2, 4, 2.0)
    laser, known = Laser(Sensing()), Known(Walls(static := load_map(write_map(tmp_path)), 0.15))
    for tick in range(10):
        scan = read_beams(cast(truth, static, np.array([(11.6, 4, 0.2)]), rng, 360, 8.0))
        view = lookout.see(laser.read(scan, Mount(), Body()), known, Pose(*np.add(truth, error)), tick / 10).view
    assert view.robot == pytest.approx(truth, abs=0.035)
    assert np.hypot(*(view.things.points - (11.6, 4)).T) == pytest.approx(0.2, abs=0.07)
    assert len(view.things.points) > 8


@pytest.mark.parametrize(("radius", "hides"), [(0.03, False), (0.5, True)])
def test_somebody_can_hide_behind_a_pillar_but_not_behind_a_pole(radius, hides):
    beams = read_beams(cast(Pose(0, 0, 0), None, np.array([(1.5, 0, radius)]), np.random.default_rng(0)))
    places = shadows.hiding_places(Laser(Sensing()).read(beams, Mount(), Body()).fan, 0.2, 3.0)
    assert bool(len(places)) == hides
    assert (np.abs(np.arctan2(places[:, 1], places[:, 0])) < math.asin(radius / 1.5)).all()


@pytest.mark.parametrize(
    "motion", [Motion(1, 0, 0), Motion(0.5, 0, 0.25), Motion(-0.5, 0, 0.4), Motion(0.3, 0.4, -0.3)]
)
def test_the_arc_is_where_the_command_leads(motion):
    pose, seconds = Pose(0, 0, 0), 1.5 / motion.speed
    for _ in range(2000):
        pose = pose.then(Pose(*np.multiply(motion, seconds / 2000)))
    assert along_arc(motion, np.array([1.5]))[0] == pytest.approx((*pose[:2], pose.yaw + motion.direction), abs=2e-3)


def test_a_plan_that_crosses_itself_is_followed_in_order():
    follower, plan = PlanFollower(0.5), Line.through(np.array([(0, 0), (4, 0), (4, 2), (2, 2), (2, -3.0)]))
    follower.replan(plan)
    for position in np.arange(0, 12, 0.1):
        robot = plan.pose_at(position)
        ahead = robot.place(follower.ahead(robot, Motion(), np.array([1.0]))[:, :2])
        assert ahead[0] == pytest.approx(plan.pose_at(position + 1)[:2], abs=1e-6)


def test_a_robot_beside_its_plan_is_expected_to_come_back_to_it():
    follower, robot = PlanFollower(0.5), Pose(1, 0.4, 0.2)
    follower.replan(Line.through(np.array([(0, 0), (9, 0.0)])))
    path = follower.ahead(robot, Motion(1), np.array([0, 0.75, 2]))
    assert robot.place(path[:, :2]) == pytest.approx(np.array([(1, 0.4), (1.75, 0.2), (3, 0)]))
    assert path[:, 2] + robot.yaw == pytest.approx([0.2, 0, 0])


def test_near_misses_match_the_distance_to_the_stopping_line():
    rng, swept = np.random.default_rng(0), sweeps([(0.4, 0), (0.4, 0)], 0.39, Braking(0.1, 0))
    for _ in range(300):
        path, points = rng.uniform(-1, 1, (2, 3)) * (1, 1, 3), rng.uniform(-1.5, 1.5, (2, 2))
        inside = []
        for pose, point in zip(path, points, strict=True):
            line = Pose(*pose).place(np.linspace((0, 0), (0.8, 0), 500))
            inside.append(np.hypot(*(line - point).T).min() < 0.5 and (point - line[0]) @ (line[1] - line[0]) > 0)
        assert fields.near_misses(points, np.array([(0, 1), (1, 2)]), swept, path, Body(width=0.5)).tolist() == inside


def test_a_scan_that_takes_time_is_placed_as_from_the_middle_of_the_way_driven():
    """A wall at x = 3, seen from a robot that goes from x = 0 to 0.2 while the beams sweep across it."""
    angles = np.radians(np.arange(-60, 61))
    scan = Scan((3 - np.linspace(0, 0.2, 121)) / np.cos(angles), angles[0], math.radians(1), range_max=8)
    beams = read_beams(scan)._replace(period=0.2 / 120)
    sweep = Laser(Sensing()).read(beams, Mount(), Body())
    view = Lookout(Sensing()).see(sweep, Known(), Pose(0.0, 0.0, 0.0), 0, Motion(1.0)).view
    assert view.things.points[:, 0] == pytest.approx(3)


@pytest.mark.parametrize("age", [0, 0.3])
def test_each_speeds_step_ends_where_the_robot_would_stop(age):
    ends, swept, *_ = steps_ahead((0.3, 0.7, 1.2), Braking(1.0, 0.2), age)
    assert ends[:2] == pytest.approx([0.7 * (0.5 + age) + 0.7**2 / 2, 1.2 * (0.5 + age) + 1.2**2 / 2])
    tips = [(swept.metres + swept.lengths)[swept.manoeuvres == step].max() for step in range(len(ends))]
    assert tips == pytest.approx(ends, abs=0.07)


def test_no_scan_waits_for_a_loop_to_be_compiled(tmp_path):
    """In a process of its own, since other tests compile too."""
    program = """
import sys, numba
from pathlib import Path
from samples import known_floor
from axpomcp_ros.api import Driver
from axpomcp_ros.simulation.drives import shielded
from axpomcp_ros.simulation.site_robot import SiteRobot, World

def compiled():
    modules = [module for name, module in sys.modules.items() if name.startswith("axpomcp_ros.perception")]
    loops = [each for module in modules for each in vars(module).values() if numba.extending.is_jitted(each)]
    return {(loop.__name__, signature) for loop in loops for signature in loop.signatures}

driver = Driver(site := known_floor(Path(sys.argv[1])))
before = compiled()
*_, robot = shielded(SiteRobot(World(site, people=8, clutter=9), 0), driver, 120)
assert len(before) > 10 and compiled() == before, compiled() - before
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=Path(__file__).parent, check=True)
