"""A robot that is not round, held against a brute-force sweep of its outline."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.path import Path
from promise import SITE_RULES
from samples import known_floor
from scene import FAST, OPEN, SLOW, Scene, legs, stopping

from axpomcp_ros.api import InputError, Rules, Template
from axpomcp_ros.perception import fields
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.published_footprint import PublishedFootprint
from axpomcp_ros.site.line import Pose

LONG = np.array([(0.85, 0.3), (-0.85, 0.3), (-0.85, -0.3), (0.85, -0.3)])
CART = np.array(
    [(0.4, 0.3), (-0.5, 0.3), (-0.5, 0.5), (-1.7, 0.5), (-1.7, -0.5), (-0.5, -0.5), (-0.5, -0.3), (0.4, -0.3)]
)
MARGIN = 0.3
any_body = pytest.mark.parametrize("outline", [LONG, CART], ids=["long", "cart"])


def advanced(pose, command, seconds, steps=5):
    for _ in range(steps):
        pose = pose.then(Pose(*np.multiply(command, seconds / steps)))
    return pose


def distances(outline, pose, points):
    """From the outline, by points a centimetre or less apart along its edges."""
    corners = pose.place(outline)
    rim = np.linspace(corners, np.roll(corners, 1, axis=0), 171).reshape(-1, 2)
    return np.linalg.norm(rim[:, None] - points, axis=2).min(axis=0) * ~Path(corners).contains_points(points)


def swept_distances(outline, pose, command, seconds, points, steps=30):
    poses = [pose]
    for _ in range(steps):
        poses.append(advanced(poses[-1], command, seconds / steps))
    return np.min([distances(outline, each, points) for each in poses], axis=0)


def corner_speed(outline, command):
    return np.hypot(command[0] - command[2] * outline[:, 1], command[1] + command[2] * outline[:, 0]).max()


@any_body
def test_the_field_holds_all_that_the_outline_sweeps_and_little_more(outline):
    rng, body, swept, held = np.random.default_rng(0), Body(outline, MARGIN), 0, 0
    for _ in range(12):
        slip, curvature, length = rng.uniform(-math.pi, math.pi), rng.normal(0, 0.6), rng.uniform(0.1, 1.2)
        pose, points = Pose(1.0, 2.0, rng.uniform(-3, 3)), rng.uniform((-1.5, -0.5), (3.5, 4.5), (150, 2))
        gaps = swept_distances(outline, pose, (math.cos(slip), math.sin(slip), curvature), length, points)
        place, way = (1.0, 2.0, pose.yaw + slip), (math.cos(slip), math.sin(slip))
        inside = np.array([fields.holds_any(point[None], body, place, length, slip, curvature) for point in points])
        not_behind = pose.relative(points) @ way >= (outline @ way).min()
        assert inside[(gaps < MARGIN - 0.01) & not_behind].all()
        swept, held = swept + np.count_nonzero((gaps < MARGIN) & not_behind), held + np.count_nonzero(inside)
    assert 200 < swept <= held < 1.2 * swept


def drive(scene, outline, start, command, seconds):
    """A base that acts after 0.2 s, and whose fastest corner brakes at 1 m/s^2.

    Gives that corner's speed at each tick, with the least gap from the outline's sweep until it stands to a leg.
    """
    pose, share, sent, found = start, 0.0, [0.0, 0.0], []
    fastest, main = corner_speed(outline, command), np.abs(command).argmax()
    scene.stay(1, start, (0, 0, 0))
    for _ in range(round(seconds / 0.1)):
        scene.tick(pose, command)
        sent.append(scene.sent[main] / command[main])
        shins = legs(scene.people, scene.time)
        gap = swept_distances(outline, pose, command, stopping(share * fastest) / fastest, shins[:, :2], 6).min() - 0.06
        trailing = (outline @ command[:2]).min()
        behind = command[2] == 0 and (pose.relative(shins[:, :2]) @ command[:2] < trailing).all()
        found.append((share * fastest, math.inf if behind else gap))
        share = min(max(sent.pop(0), share - 0.1 / fastest), share + 0.05 / fastest)
        pose = advanced(pose, np.multiply(command, share), 0.1)
    return np.array(found).T


# The start, the command, and where the person is from the robot once it has gone 4.5 m.
DRIVES = {
    "ahead": (Pose(2, 5.5, 0), (FAST, 0, 0), (0.4, 0.4)),
    "in reverse": (Pose(2, 5.5, math.pi), (-FAST, 0, 0), (-1, 0.4)),
    "sideways": (Pose(1.5, 5.5, math.pi / 2), (0, -FAST, 0), (-0.8, 0)),
    "outside an arc": (Pose(2, 4.5, -0.4), (FAST, 0, 0.3), (0.4, -0.55)),
    "inside an arc": (Pose(2, 4.5, -0.4), (FAST, 0, 0.3), (0.4, 0.5)),
}


@any_body
@pytest.mark.parametrize("way", DRIVES)
@pytest.mark.parametrize("pace", [0, 0.3])
def test_whoever_holds_their_course_meets_a_slow_outline_whatever_the_planner_asks(tmp_path, outline, way, pace):
    start, command, beside = DRIVES[way]
    x, y, _ = advanced(start, command, 4.5 / FAST, 100).then(Pose(*beside, 0))
    rules = Rules(Template(known_floor(tmp_path), SITE_RULES), {})
    options = {"footprint": outline, "rules": rules, "policy": lambda features: "fast", "max_risk": 1}
    scene = Scene(tmp_path, people=[(x + 12.5 * pace, y, -pace, 0)], **options)
    scene.shape = legs
    scene.turn_once(start)
    speeds, gaps = drive(scene, outline, start, command, 8)
    assert speeds.max() > 0.9 * FAST
    assert speeds[gaps < MARGIN].max() == pytest.approx(SLOW)


@any_body
def test_no_corner_swings_past_somebody_faster_than_the_slowest_speed(tmp_path, outline):
    reach = np.hypot(*outline.T).max()
    scene, spin = Scene(tmp_path, people=[(5, 5.5 + reach + 0.2, 0, 0)], footprint=outline), (0, 0, 1.1 / reach)
    scene.shape = legs
    speeds, gaps = drive(scene, outline, Pose(5, 5.5, 0), spin, 14)
    assert speeds[gaps < MARGIN].max() == pytest.approx(SLOW)
    assert scene.sent[:2] == (0, 0)


def test_with_nobody_about_a_turn_is_not_slowed(tmp_path):
    scene = Scene(tmp_path, footprint=LONG)
    scene.turn_once(OPEN)
    for command in [(0, 0, 1.5), (FAST, 0, 0.4)]:
        scene.stay(3, OPEN, command)
        assert scene.sent == pytest.approx(command)
    scene.people = np.array([(OPEN.x - 2.7, OPEN.y + 1, 0, 0)])
    scene.stay(1, OPEN, (FAST, 0, 0.4))
    assert (scene.driver.verdict.permitted, corner_speed(LONG, scene.sent)) == pytest.approx((2, FAST))


def test_a_tail_does_not_swing_fast_where_nothing_sees(tmp_path):
    scene = Scene(
        tmp_path, footprint=LONG, laser=lambda scan: scan._replace(ranges=scan.ranges[80:281], angle_min=-1.745)
    )
    assert scene.permitted() == FAST
    scene.stay(1, OPEN, (0, 0, 1.5))
    assert (scene.cause, corner_speed(LONG, scene.sent)) == ("unseen", pytest.approx(SLOW))


def test_nor_at_something_that_stands(tmp_path):
    scene = Scene(tmp_path, footprint=LONG)
    scene.turn_once(OPEN)
    scene.put(1.8, 4.5, 2.9, 4.7)
    assert [scene.permitted(OPEN, command, 2) for command in [(FAST, 0, 0), (0, 0, 1.2)]] == [FAST, SLOW]


def test_with_no_evidence_the_corners_are_capped_all_the_same(tmp_path):
    driver = Scene(tmp_path, footprint=LONG).driver
    assert corner_speed(LONG, driver.limit((0, 0, 2), 0)) == pytest.approx(SLOW)


@pytest.mark.parametrize(("beside", "slowest"), [(0.5, SLOW), (0.75, FAST)])
def test_a_long_body_passes_a_crate_that_a_circle_round_it_would_not(tmp_path, beside, slowest):
    scene = Scene(tmp_path, footprint=LONG)
    scene.put(6, 5.5 + beside, 7, 6.5 + beside)
    x, speed = scene.drive(Pose(1.5, 5.5, 0), 8).T
    assert speed[(x > 6 - 0.85) & (x < 7)].max() == speed.min() == pytest.approx(slowest)


def test_what_is_just_behind_the_tail_does_not_slow_it(tmp_path):
    scene = Scene(tmp_path, footprint=LONG)
    scene.turn_once(OPEN)
    scene.put(1.7, 5.3, 1.95, 5.7)
    assert [scene.permitted(OPEN, command, 2) for command in [(FAST, 0), (-FAST, 0)]] == [FAST, SLOW]


def with_a_load(scene, graze=False):
    """Its four legs stand round the laser."""

    def sense(_):
        places = scene.pose.place(np.array([(x, y) for x in (-0.6, 0.6) for y in (-0.45, 0.45)]))
        scan = scene.scan(Pose(0, 0, 0), np.column_stack([places, np.full(4, 0.03)]))
        edges = np.flatnonzero((scan.ranges[:-1] < 1) & (scan.ranges[1:] > 2)) + 1
        scan.ranges[edges if graze else []] = 1.0
        scene.driver.on_scan(scan, scene.time)

    scene.sense = sense
    return [(0.65, 0.5), (-0.65, 0.5), (-0.65, -0.5), (0.65, -0.5)]


@pytest.mark.parametrize("graze", [False, True])
def test_a_loads_legs_are_the_robot_while_the_footprint_takes_them_in(tmp_path, graze):
    scene = Scene(tmp_path, footprint=LONG)
    loaded = with_a_load(scene, graze)
    assert scene.permitted(seconds=1) == SLOW
    scene.driver.on_footprint(loaded)
    assert (scene.permitted(seconds=2), len(scene.driver.observer.view.things.points)) == (FAST, 0)
    scene.driver.on_footprint([])
    assert scene.permitted(seconds=1) == SLOW


def test_a_wider_load_widens_the_field_and_the_cap_on_the_corners(tmp_path):
    scene = Scene(tmp_path)
    scene.put(4, 6.3, 5, 7)
    assert scene.permitted(seconds=1) == FAST
    scene.driver.on_footprint(wide := LONG * (1, 2.2))
    assert scene.permitted() == SLOW
    scene.tick(OPEN, (0.3, 0, 1))
    assert corner_speed(wide, scene.sent) == pytest.approx(SLOW)


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([(0, 0), (1, 1), (2, 2)], "not on one line"),
        ([(0, 0), (1, 1)], "three or more"),
        ([(0, 0), (1, math.nan), (1, 1)], "each with an x and a y"),
        ([0.5, 0.3], "each with an x and a y"),
        ("[[1, 0], [0", "not valid YAML"),
        (LONG * 1000, "is it in metres"),
        ([(math.cos(i), math.sin(i)) for i in range(65)], "limit of 64"),
    ],
)
def test_a_footprint_that_makes_no_sense_is_refused_and_the_old_one_stays(tmp_path, points, words):
    driver = Scene(tmp_path, footprint=LONG).driver
    with pytest.raises(InputError, match=words):
        driver.on_footprint(points)
    assert driver.observer.body.outline.tolist() == LONG.tolist()


def published(corners, pose):
    points = [SimpleNamespace(x=x, y=y) for x, y in pose.place(np.array(corners, float))]
    return SimpleNamespace(header=SimpleNamespace(frame_id="odom"), polygon=SimpleNamespace(points=points))


def test_a_published_footprint_that_lags_behind_a_moving_robot_changes_nothing():
    follower, start = PublishedFootprint(), Pose(3, 1, 0.7)
    assert np.array(follower.read(published(LONG, start), start)) == pytest.approx(LONG)
    poses = [start.then(Pose(metres, 0, 0)) for metres in (1, 1.1, 2, 2.1, 3)]
    assert follower.read(published(LONG, poses[0]), poses[1]) is None
    assert np.array(follower.read(published(CART, poses[2]), poses[3])) == pytest.approx(CART - (0.1, 0))
    assert follower.read(published(CART, poses[4]), poses[4]) is None
    assert np.array(follower.read(published(CART, poses[4]), poses[4])) == pytest.approx(CART)


def test_nav2s_circle_leaves_a_robot_round_and_a_new_shape_needs_a_pose():
    angles = np.arange(16) * math.tau / 16
    circle = 0.22 * np.column_stack([np.cos(angles), np.sin(angles)])
    follower = PublishedFootprint()
    assert follower.read(published(circle + 0.01 * np.sign(circle), OPEN), None) == ()
    with pytest.raises(InputError, match="pose is not known"):
        follower.read(published(LONG, OPEN), None)
