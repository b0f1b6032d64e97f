"""Several lasers, and clouds."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scene import FAST, OPEN, SLOW, Scene, legs

from axpomcp_ros.api import InputError
from axpomcp_ros.perception.clouds import MAX_POINTS, read_cloud
from axpomcp_ros.simulation.lidar import Lidar
from axpomcp_ros.site.line import Pose

FRONT, REAR = Pose(0.5, 0.3, math.pi / 4), Pose(-0.5, -0.3, -3 * math.pi / 4)
AHEAD, BACK, LEFT, RIGHT = (FAST, 0), (-FAST, 0), (0, FAST, 0), (0, -FAST, 0)


def scanners(*mounts, degrees=270, spoil=lambda mount, scan: scan, every=(1, 1)):
    """Each sends in one of `every` so many ticks, and they take turns."""

    def sense(scene):
        for turn, (mount, ticks) in enumerate(zip(mounts, every, strict=False)):
            if (round(scene.time / scene.period) + turn) % ticks == 0:
                scan = scene.scan(mount)
                own = scan.ranges[180 - degrees // 2 : 181 + degrees // 2]
                scan = spoil(mount, scan._replace(ranges=own, angle_min=-math.radians(degrees / 2)))
                scene.driver.on_scan(scan, scene.time, mount)

    return sense


def cornered(tmp_path, **options):
    scene = Scene(tmp_path, **options)
    scene.sense, scene.shape = scanners(FRONT, REAR), legs
    return scene


def permitted_each_way(scene):
    return [scene.permitted(OPEN, way, seconds=0.8) for way in (AHEAD, BACK, LEFT, RIGHT)]


@pytest.mark.parametrize("way", [AHEAD, BACK, LEFT, RIGHT])
def test_two_corner_scanners_permit_top_speed_every_way_from_the_start(tmp_path, way):
    scene = cornered(tmp_path)
    scene.map.walls[:] = False  # in the open, where no beam ever has a return
    scene.driver.on_map(SimpleNamespace(info=grid_info(), data=[0]))
    assert scene.permitted(OPEN, way) == FAST


def grid_info():
    origin = SimpleNamespace(position=SimpleNamespace(x=0.0, y=0.0))
    return SimpleNamespace(origin=origin, height=1, width=1, resolution=0.05)


def blinded(which):
    return lambda mount, scan: scan._replace(ranges=scan.ranges * np.nan) if mount == which else scan


@pytest.mark.parametrize(
    ("failure", "speeds", "why"),
    [
        (scanners(FRONT), [FAST, SLOW, FAST, SLOW], "stopped"),
        (scanners(REAR), [SLOW, FAST, SLOW, FAST], "stopped"),
        (scanners(FRONT, REAR, spoil=blinded(FRONT)), [SLOW, FAST, SLOW, FAST], "no returns"),
    ],
    ids=["the rear one stops", "the front one stops", "the front one goes blind"],
)
def test_a_dead_scanner_slows_only_the_directions_that_it_alone_covered(tmp_path, failure, speeds, why):
    scene = cornered(tmp_path)
    scene.stay(1)
    scene.sense = failure
    assert permitted_each_way(scene) == speeds
    assert [why in reason for reason in scene.driver.sensors_left_out.values()] == [True]
    scene.sense = scanners(FRONT, REAR)
    assert (permitted_each_way(scene), scene.driver.sensors_left_out) == ([FAST] * 4, {})


def test_with_every_scanner_blind_the_fault_is_named(tmp_path):
    scene = cornered(tmp_path)
    scene.sense = scanners(FRONT, REAR, spoil=lambda mount, scan: blinded(mount)(mount, scan))
    assert (scene.permitted(), scene.cause) == (SLOW, "laser_blind")


def test_the_strip_between_two_scanners_that_look_to_the_sides_is_unseen(tmp_path):
    scene = Scene(tmp_path)
    scene.sense = scanners(Pose(0, 0.4, math.pi / 2), Pose(0, -0.4, -math.pi / 2), degrees=180)
    assert (scene.permitted(), scene.cause) == (SLOW, "unseen")


def test_a_wrong_pose_is_a_fault_with_two_scanners_too(tmp_path):
    scene = cornered(tmp_path, error=(2, 0, 0))
    assert (scene.permitted(seconds=2), scene.cause) == (SLOW, "wrong_map")


def test_a_scanner_that_is_mounted_otherwise_than_stated_is_left_out(tmp_path):
    scene = cornered(tmp_path)
    scene.sense = scanners(FRONT, REAR, spoil=lambda mount, scan: scan._replace(angle_min=0) if mount == REAR else scan)
    scene.stay(2)
    assert permitted_each_way(scene) == [FAST, SLOW, FAST, SLOW]


@pytest.mark.parametrize("every", [(2, 2), (2, 4), (4, 1)])
def test_somebody_who_passes_from_one_scanner_to_the_other_is_one_person(tmp_path, every):
    """They walk along the robot's right, from where only the front one sees to where only the rear one does."""
    scene = cornered(tmp_path, people=[(6.5, 6.6, -1.0, -0.55)])
    scene.period, scene.sense = 0.05, scanners(FRONT, REAR, every=every)
    scene.stay(1, command=(0, 0))
    ids = set()
    for _ in range(85):
        scene.tick(OPEN, (0, 0))
        (person,) = scene.driver.observer.sensors.people
        assert math.dist(person[:2], scene.people[0, :2]) < 0.4  # while it sees one leg, a scanner follows that
        ids.add(person[4])
    assert len(ids) == 1


def test_somebody_who_is_lost_between_two_scanners_is_still_there(tmp_path):
    scene = Scene(tmp_path, people=[(5, 5.4, 0, 0)])
    scene.shape, scene.sense = legs, scanners(Pose(0.25, 0.25, math.pi / 4), Pose(-0.25, -0.25, -3 * math.pi / 4))
    x, speed = scene.drive(Pose(1, 5.5, 0), 7).T
    assert speed[(x > 4.4) & (x < 5.2)] == pytest.approx(SLOW)


def test_a_person_whom_two_lasers_see_is_no_more_of_a_risk(tmp_path):
    def risk(*mounts):
        scene = Scene(tmp_path, people=[(5, 6.9, 0, 0)])
        scene.sense = scanners(*mounts, degrees=358)
        scene.stay(2)
        return scene.measure("risk", "fast")

    assert risk(Pose(0, 0.1, 0), Pose(0, -0.1, 0)) == pytest.approx(risk(Pose(0, 0, 0)), rel=0.3)


def test_what_one_scanner_cannot_see_behind_is_no_corner_if_the_other_can(tmp_path):
    def gap(*mounts):
        scene = Scene(tmp_path)
        scene.put(4, 6.2, 4.05, 7)
        scene.sense = scanners(*mounts, degrees=358)
        scene.stay(1)
        return scene.measure("corner_gap", "fast")

    assert gap(Pose(0, 0, 0)) < 1 < gap(Pose(0, 0, 0), Pose(2.5, 1, 0))


def test_a_slow_front_scanner_counts_as_late_however_quick_the_rear_one_is(tmp_path):
    scene = cornered(tmp_path)
    scene.period, scene.sense = 0.05, scanners(FRONT, REAR, every=(6, 1))
    for way, late in [(AHEAD, 0.2), (BACK, 0.0)]:
        scene.stay(1, command=way)
        assert scene.driver.progress.situation.late == pytest.approx(late)


def test_a_ninth_sensor_is_refused_until_another_has_long_gone(tmp_path):
    scene = Scene(tmp_path)
    scene.tick(OPEN)
    scan = scene.scan(Pose(0, 0, 0))
    for x in range(1, 8):
        scene.driver.on_scan(scan, scene.time, (x, 0, 0))
    with pytest.raises(InputError, match="limit of 8"):
        scene.driver.on_scan(scan, scene.time, (9, 0, 0))
    scene.driver.on_scan(scan, scene.time + 11, (9, 0, 0))


def lidar(sensor=None, *, pitch=lambda scene: 0.0, things=(), keep=lambda points: points):
    """`things` are further (x, y, radius, bottom, top)."""
    sensor = sensor or Lidar()

    def sense(scene):
        shins, trunks = legs(scene.people, scene.time), scene.people[:, :2]
        cylinders = [*((*shin, 0, 0.85) for shin in shins), *((*each, 0.2, 0.85, 1.7) for each in trunks), *things]
        points = sensor.cast(scene.pose, scene.map, np.reshape(cylinders, (-1, 5)), scene.rng, pitch(scene))
        scene.driver.on_cloud(keep(points), scene.time, sensor.origin)

    return sense


SENSORS = {
    "16 rings": Lidar(),
    "coarse": Lidar(columns=360, reach=8),
    "low": Lidar((0.3, 0, 0.25)),
    "high": Lidar((0, 0, 1.9), rings=32, spread=math.radians(40)),
}
any_lidar = pytest.mark.parametrize("sensor", SENSORS.values(), ids=SENSORS)


@any_lidar
@pytest.mark.parametrize("pitch", [-2, 2, None])
def test_the_floor_is_no_obstacle_to_a_robot_that_pitches(tmp_path, sensor, pitch):
    scene = Scene(tmp_path)
    scene.sense = lidar(sensor, pitch=lambda scene: math.radians(pitch or 2 * math.sin(4 * scene.time)))
    assert scene.drive(Pose(1, 5.5, 0), 8)[:, 1] == pytest.approx(FAST)
    assert not len(scene.driver.people)


@any_lidar
def test_a_lidar_slows_the_robot_for_somebody_and_finds_a_walkers_velocity(tmp_path, sensor):
    scene = Scene(tmp_path, people=[(6, 5.6, 0, 0)])
    scene.sense = lidar(sensor)
    assert scene.meets(Pose(1, 5.5, 0), 5.4) == SLOW
    scene.people = np.array([(9, 4, -0.6, 0.8)])
    scene.stay(2.5, Pose(5.4, 5.5, 0), (0, 0))
    assert np.abs(scene.driver.people - scene.people).max(axis=1).min() < 0.3


@pytest.mark.parametrize(("height", "slowest"), [(0.6, FAST), (1.2, SLOW)])
def test_a_cloud_is_cut_to_the_robots_height(tmp_path, height, slowest):
    scene = Scene(tmp_path, height=height)
    scene.sense = lidar(Lidar(rings=64, spread=math.radians(40)), things=[(6, 5.5, 0.6, 0.9, 1.1)])
    assert scene.drive(Pose(1, 5.5, 0), 7)[:, 1].min() == pytest.approx(slowest)


@pytest.mark.parametrize(("beside", "slowest"), [(0, SLOW), (1.15, FAST)])
def test_a_pallet_below_the_lidar_is_something_that_stands(tmp_path, beside, slowest):
    scene = Scene(tmp_path)
    scene.sense, seen = lidar(Lidar(spread=math.radians(30)), things=[(6, 5.5 + beside, 0.5, 0, 0.17)]), []
    sense = scene.sense
    scene.sense = lambda scene: seen.append(len(scene.driver.people)) or sense(scene)
    assert (scene.drive(Pose(1, 5.5, 0), 7)[:, 1].min(), max(seen)) == pytest.approx((slowest, 0))


def test_the_robots_own_mast_is_the_robot(tmp_path):
    square = [(0.4, 0.3), (-0.4, 0.3), (-0.4, -0.3), (0.4, -0.3)]
    for footprint, speed in [((), SLOW), (square, FAST)]:
        scene = Scene(tmp_path, footprint=footprint)
        scene.sense = lidar(things=[(OPEN.x + 0.3, OPEN.y + 0.25, 0.02, 0, 1.5)])
        assert scene.permitted(seconds=1) == speed


def within(degrees):
    return lambda points: points[np.abs(np.arctan2(points[:, 1], points[:, 0])) < math.radians(degrees)]


@pytest.mark.parametrize(
    ("keep", "cause"),
    [
        (within(40), "unseen"),
        (lambda points: points[:0], "laser_blind"),
        (lambda points: points * np.nan, "laser_blind"),
    ],
    ids=["a sector", "none", "NaN"],
)
@pytest.mark.parametrize("from_the_start", [False, True])
def test_where_a_cloud_has_no_points_nothing_is_seen(tmp_path, keep, cause, from_the_start):
    scene = Scene(tmp_path)
    scene.map.walls[:] = False
    scene.driver.on_map(SimpleNamespace(info=grid_info(), data=[0]))
    scene.sense = lidar()
    assert from_the_start or scene.permitted() == FAST
    scene.sense = lidar(keep=keep)
    assert (scene.permitted(), scene.cause) == (SLOW, cause)


def test_a_cloud_whose_floor_was_taken_out_will_do(tmp_path):
    scene = Scene(tmp_path, people=[(6, 5.6, 0, 0)])
    scene.sense = lidar(keep=lambda points: points[points[:, 2] > 0.2])
    assert scene.permitted(Pose(1, 5.5, 0)) == FAST
    assert scene.meets(Pose(1, 5.5, 0), 5.4) == SLOW


def test_a_camera_sees_what_is_above_the_lasers_plane(tmp_path):
    scene = Scene(tmp_path)
    camera = lidar(Lidar(rings=48, spread=math.radians(30)), things=[(6, 5.5, 0.6, 0.7, 0.75)], keep=within(30))
    scene.sense = lambda scene: (scene.one_laser(), camera(scene))
    x, speed = scene.drive(Pose(1, 5.5, 0), 5.2).T
    assert (speed[x < 3].min(), speed[x > 4.9].max()) == pytest.approx((FAST, SLOW))


def message(points, *, kind="<f4", padding=0, rows=1, names="xyz"):
    layout = np.dtype([("ring", "u2"), *((name, kind) for name in names), ("time", "u1")])
    table = np.zeros((rows, len(points) // rows + padding), layout)
    for name, column in zip(names, points.T, strict=True):
        table[name][:, : len(points) // rows] = column.reshape(rows, -1)
    fields = [SimpleNamespace(name=name, offset=layout.fields[name][1], datatype=7 + ("8" in kind)) for name in names]
    shape = {"height": rows, "width": len(points) // rows, "point_step": layout.itemsize, "row_step": table.strides[0]}
    return SimpleNamespace(fields=fields, data=table.tobytes(), is_bigendian=">" in kind, **shape)


@pytest.mark.parametrize("layout", [{}, {"kind": ">f4"}, {"kind": "<f8"}, {"rows": 3, "padding": 2}])
def test_a_cloud_is_read_in_any_layout(layout):
    points = np.arange(36.0).reshape(12, 3)
    assert read_cloud(message(points, **layout), np.eye(4)).points.T.tolist() == points.tolist()


def test_a_cloud_that_cannot_be_used_is_refused_with_the_cause(tmp_path):
    points, driver = np.zeros((4, 3)), Scene(tmp_path).driver
    short, huge = message(points), message(points)
    short.data, huge.width = short.data[:-9], MAX_POINTS + 1
    for bad, words in [(short, "less data"), (huge, "limit of 1,000,000"), (message(points, names="xyw"), "no such z")]:
        with pytest.raises(InputError, match=words):
            read_cloud(bad, np.eye(4))
    for bad, origin, words in [
        (points[:, :2], (0, 0, 1), "shape"),
        (points, (0, math.nan, 1), "finite"),
        ("x", 0, "list"),
    ]:
        with pytest.raises(InputError, match=words):
            driver.on_cloud(bad, 0, origin)
