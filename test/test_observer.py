import math

import numpy as np
import pytest
from recordings import carmen_log
from samples import site, write_map

from axpomcp_ros.models import UNKNOWN
from axpomcp_ros.models.trip import OFF_ROUTE
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.simulation import laser
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.map_file import load_map

FREE, OBSTACLE = 0, 1
STRAIGHT = [(0, 0), (4, 0)]
SQUARE = [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0)]


class World:
    def __init__(self, points, clutter=(), *, static=None, mount=None, beams=360, driver=lambda ranges: ranges):
        self.observer, self.clutter = (
            Observer(site(points)),
            np.reshape([(*at, laser.RADIUS) for at in clutter], (-1, 3)),
        )
        self.static, self.mount, self.beams, self.driver = static, mount or Mount(), beams, driver
        self.time, self.rng, self.steps, self.runs = 100.0, np.random.default_rng(0), [], []

    def at(self, pose):
        self.time += 0.1
        scan = laser.cast(pose.then(self.mount.pose), self.static, self.clutter, self.rng, self.beams)
        ranges = np.roll(scan.ranges[::-1], 1) if self.mount.upside_down else scan.ranges
        self.observer.on_scan(read_beams(scan._replace(ranges=self.driver(ranges))), self.time, self.mount)
        self.observer.on_pose(pose, self.time)
        progress, run = self.observer.report(), self.observer.run
        self.steps.append(progress and progress.step)
        self.runs += [run] if run and run not in self.runs else []
        return self.steps[-1]

    def along(self, begin, end, *, turned=0.0):
        """The steps reported on the way."""
        poses = [
            self.observer.course.route.pose_at(s) for s in np.linspace(begin, end, round(abs(end - begin) / 0.05) + 1)
        ]
        return {self.at(pose._replace(yaw=pose.yaw + turned)) for pose in poses}

    def observations(self):
        self.along(0, self.observer.course.route.length)
        return list(self.runs[0].observations)


@pytest.mark.parametrize("beams", [90, 359, 1080])
@pytest.mark.parametrize(
    "mount",
    [Mount(), Mount(Pose(0.2, 0.3, 0)), Mount(Pose(-0.1, 0, math.pi)), Mount(Pose(0.1, 0, 0.7), upside_down=True)],
)
def test_each_obstacle_counts_once_for_its_own_stretch(beams, mount):
    clutter = [(1.5, -0.35), (2.5, 0.8), (3.8, 0.2), (4.5, 0)]
    assert World(STRAIGHT, clutter, mount=mount, beams=beams).observations() == [FREE, OBSTACLE, FREE, OBSTACLE]


def test_an_obstacle_inside_a_corner_counts_for_one_side_only():
    assert World([(0, 0), (2, 0), (2, 2)], [(1.55, 0.2)]).observations() == [FREE, OBSTACLE, FREE, FREE]


def test_walls_count_only_without_the_map(tmp_path):
    static = load_map(write_map(tmp_path))
    blind, informed = (World([(3, 1), (6, 1)], [(4.5, 0.7)], static=static) for _ in range(2))
    informed.observer.on_map(static)
    assert (blind.observations(), informed.observations()) == ([OBSTACLE] * 3, [FREE, OBSTACLE, FREE])


@pytest.mark.parametrize(
    ("driver", "expected"),
    [
        (lambda r: np.where(np.isinf(r), 81.8, r), FREE),
        (lambda r: np.where(np.isinf(r), 0, r), FREE),
        (lambda r: r * np.nan, UNKNOWN),
        (lambda r: np.zeros_like(r), UNKNOWN),
        (lambda r: r[:0], UNKNOWN),
        (
            lambda r: np.where(
                np.random.default_rng(int(np.nan_to_num(r, posinf=0).sum() * 99)).random(360) < 0.85, np.nan, r
            ),
            UNKNOWN,
        ),
        (lambda r: np.where(np.abs(np.arange(360) - 180) < 165, np.nan, r), UNKNOWN),
        (lambda r: np.where(np.arange(360) == 180, -np.inf, r), OBSTACLE),
    ],
    ids=["huge", "zero", "all NaN", "all zero", "empty", "mostly NaN", "blind ahead", "too close"],
)
def test_special_ranges(tmp_path, driver, expected):
    world = World([(3, 0.8), (6, 0.8)], static=load_map(write_map(tmp_path)), driver=driver)
    assert world.observations() == [expected] * 3
    assert expected != UNKNOWN or set(world.steps) <= {None, OFF_ROUTE}


def test_a_start_in_the_middle_is_marked():
    world = World(STRAIGHT)
    assert world.along(1.5, 2.5) == {1, 2}
    assert (world.runs[0].first_step, list(world.runs[0].observations)) == (2, [UNKNOWN, FREE])


def test_leaving_and_rejoining_starts_a_new_run():
    world = World(STRAIGHT)
    world.along(0, 1.5)
    assert [world.at(Pose(1.5, y, 0)) for y in (0.2, 0.4, 0.6, 0.8, 0.6, 0.4)] == [1, 1, *[OFF_ROUTE] * 3, 1]
    assert [run.first_step for run in world.runs] == [0, 2]


@pytest.mark.parametrize("jump", [Pose(2.6, 0, 0), Pose(math.nan, 0, 0)])
def test_a_localisation_jump_ends_the_run(jump):
    world = World(STRAIGHT)
    world.along(0, 1.5)
    world.at(jump)
    world.at(Pose(2.6, 0, 0))
    assert [(run.first_step, run.step) for run in world.runs] == [(0, 1), (3, 2)]


def test_a_crossing_does_not_mislead_and_an_ambiguous_start_gets_no_permit():
    crossing = World([(0, 0), (4, 0), (4, 2), (2, 2), (2, -2)])
    assert crossing.observations() == [FREE] * 12
    assert [step for step in crossing.steps if step >= 0] == sorted(step for step in crossing.steps if step >= 0)
    assert World(SQUARE + SQUARE[1:]).along(4, 5) == {OFF_ROUTE}


def test_there_and_back_along_one_aisle():
    world = World([(0, 0), (3, 0), (0, 0)], [(1.5, 0.3)])
    assert world.observations() == [FREE, OBSTACLE, FREE, FREE, OBSTACLE, FREE]


@pytest.mark.parametrize("lane", [0, 0.3])
def test_where_a_route_doubles_back_an_obstacle_counts_for_both_legs(lane):
    way = [(0, 0), (3, 0), (3, lane), (0, lane)] if lane else [(0, 0), (3, 0), (0, 0)]
    seen = World(way, [(2.5, -0.1)]).observations()
    assert (seen[2], seen[-3], seen[0], seen[-1]) == (OBSTACLE, OBSTACLE, FREE, FREE)


def test_a_robot_that_slips_back_into_the_last_segment_gets_no_permit_for_this_one():
    world = World([(0, 0), (2, 0), (2, 2)])
    world.along(0, 2.05)
    assert [world.at(Pose(2, 0.05, 0.8)), world.at(Pose(1.95, 0, 0.8))] == [2, OFF_ROUTE]


@pytest.mark.parametrize(("reach", "expected"), [(3.5, FREE), (0.3, UNKNOWN)])
def test_a_stretch_is_free_only_if_most_of_each_of_its_lanes_was_seen(reach, expected):
    """The short laser sees the middle lane whole, and never the outer ones."""
    world = World(STRAIGHT)
    on_scan = world.observer.on_scan
    world.observer.on_scan = lambda beams, *rest: on_scan(beams._replace(reach=reach), *rest)
    assert world.observations() == [expected] * 4


def test_a_stretch_of_which_only_the_beginning_was_seen_is_unknown():
    world = World(STRAIGHT)
    on_scan = world.observer.on_scan
    world.observer.on_scan = lambda beams, *rest: on_scan(beams._replace(reach=0.45), *rest)
    world.along(0, 0.9)
    world.observer.on_scan = lambda *_: None
    world.along(0.9, 2.2)
    assert list(world.runs[0].observations) == [FREE, UNKNOWN]


def test_driving_backwards_has_no_permit_and_repeats_no_observation():
    world = World(STRAIGHT, [(1.5, 0.3)])
    world.along(0, 2.5)
    world.along(2.5, 2.3)
    assert world.along(2.3, 1.2) == {OFF_ROUTE}
    assert world.along(1.2, 4) == {OFF_ROUTE, 2, 3}
    assert [list(run.observations) for run in world.runs] == [[FREE, OBSTACLE, FREE, FREE]]
    assert World(STRAIGHT).along(4, 0, turned=math.pi) == {OFF_ROUTE}


def test_the_end_gives_no_permit_and_each_lap_is_a_new_run():
    ended = World(STRAIGHT)
    ended.along(0, 3.8)
    assert ended.along(3.8, 3.7) | ended.along(3.7, 4) == {OFF_ROUTE}
    assert [run.step for run in ended.runs] == [4]
    laps = World(SQUARE)
    for _ in range(3):
        laps.along(0, 11.95)
    assert [(run.first_step, run.step) for run in laps.runs] == [(0, 12)] * 3
    assert len({run.id for run in laps.runs}) == 3


def test_late_stamps_are_dropped_and_a_jump_back_starts_anew():
    world = World(STRAIGHT)
    world.along(0, 1.5)
    world.observer.on_pose(Pose(3.5, 0, 0), world.time - 0.3)
    assert world.along(1.5, 1.6) == {1}
    world.time -= 60
    assert world.at(Pose(0, 0, 0)) is None  # its scan came while the poses were still on the old timeline
    assert world.along(0, 0.5) == {0}
    assert len(world.runs) == 2


def test_progress_stops_when_the_laser_does():
    world = World(STRAIGHT)
    world.along(0, 0.5)
    world.observer.on_pose(Pose(0.55, 0, 0), world.time + 0.5)
    assert world.observer.report() is None


def test_a_step_records_its_highest_speed():
    world = World(STRAIGHT)
    for level, begin, end in [(2, 0, 0.5), (0, 0.5, 1.5), (1, 1.5, 2.1)]:
        world.observer.on_speed(level)
        world.along(begin, end)
    assert list(world.runs[0].speeds) == [2, 1]


def test_raw_intel_log_gives_progress_only_where_its_pose_is_on_that_step(data):
    model = site([pose[:2] for _, pose, _ in carmen_log(data / "laser" / "intel_corrected.clf.bz2")])
    observer, poses, on_route = Observer(model), {}, 0
    for stamp, pose, scan in carmen_log(data / "laser" / "intel_raw.clf.bz2"):
        poses.setdefault(stamp, pose)
        observer.on_scan(read_beams(scan), stamp)
        observer.on_pose(pose, stamp)
        if (progress := observer.report()) and progress.step != OFF_ROUTE:
            place = observer.course.route.pose_at(observer.course.route.edges[progress.step + 1] - progress.remaining)
            assert math.dist(place[:2], poses[stamp][:2]) <= 0.5 + 0.15
            on_route += 1
    assert 0 < on_route < len(poses) / 2  # odometry drifts off the corrected route
