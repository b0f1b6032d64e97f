"""Wrong evidence gives the slowest speed within 1.5 s and names itself; healthy evidence never does."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from recordings import carmen_messages, write_bag
from samples import known_floor, site, write_map
from scene import FAST, SLOW, Scene
from scipy.spatial.transform import Rotation

from axpomcp_ros.api import Driver
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.simulation.drives import capped
from axpomcp_ros.simulation.hall import hall
from axpomcp_ros.simulation.laser import Scan, cast
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.geometry import flattened, matrix
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

LEFT = np.arange(360) > 180
SPEEDS = [{"name": str(mps), "mps": mps, "reward_per_metre": mps, "collision": [0, 0, 0]} for mps in (SLOW, 0.7, FAST)]
ROUTINE = ("permitted", "planner", "speeding_up", "rule", "max_risk")


def scene_of(kind, folder, **options):
    if kind == "site":
        return Scene(folder, **options)
    route, path = site([(0.5, 5.5), (11.5, 5.5)], speeds=SPEEDS), write_map(folder)
    return Scene(folder, model=route, map=path if kind == "route" else None, **options)


def ranges(change):
    def strike(scene):
        scene.laser = lambda scan: scan._replace(ranges=change(scan.ranges))

    return strike


def repeated_scan(scene):
    scans = []
    scene.laser = lambda scan: (scans.append(scan), scans[0])[1]


def frozen_pose(scene):
    poses = []
    scene.localiser = lambda pose: (poses.append(pose), poses[0])[1]


def setting(name, value):
    return lambda scene: setattr(scene, name, value)


FAULTS = {
    "only Inf": (ranges(lambda r: r + np.inf), {"laser_blind"}),
    "only range_max": (ranges(lambda r: np.full(360, 8.0)), {"laser_blind"}),
    "only zeros": (ranges(lambda r: np.zeros(360)), {"laser_blind"}),
    "only NaN": (ranges(lambda r: r * np.nan), {"laser_blind"}),
    "half NaN": (ranges(lambda r: np.where(LEFT, np.nan, r)), {"unseen"}),
    "half zeros": (ranges(lambda r: np.where(LEFT, 0, r)), {"unseen", "laser_blind"}),
    "half Inf": (ranges(lambda r: np.where(LEFT, np.inf, r)), {"unseen", "laser_blind"}),
    "beside the robot masked": (ranges(lambda r: np.where(abs(np.arange(360) - 245) < 12, np.nan, r)), {"unseen"}),
    "one scan repeated": (repeated_scan, {"laser_frozen"}),
    "pose frozen": (frozen_pose, {"pose_frozen", "wrong_map"}),
    "huge covariance": (setting("covariance", 100 * np.eye(6)), {"pose_uncertain"}),
    "unknown heading": (setting("covariance", np.diag([0, 0, 0, 0, 0, 4])), {"pose_uncertain"}),
    "NaN covariance": (setting("covariance", np.full(36, np.nan)), {"pose_uncertain"}),
}
AGAINST_THE_MAP = {
    "pose 2 m back": (setting("error", np.array([-2, 0, 0])), {"wrong_map"}),
    "pose 1.5 m aside": (setting("error", np.array([0, -1.5, 0])), {"wrong_map", "off_route"}),
    "laser turned": (setting("mount", Pose(0, 0, math.pi / 2)), {"wrong_map"}),
    "laser backwards": (setting("mount", Pose(0, 0, math.pi)), {"wrong_map"}),
}
CASES = [(kind, name) for kind in ("site", "route", "route with no map") for name in FAULTS]
CASES += [(kind, name) for kind in ("site", "route") for name in AGAINST_THE_MAP]


def onwards(scene, x, seconds):
    """At 0.5 m/s whatever is let through, so that the hall is long enough."""
    return [scene.tick(Pose(x + 0.05 * tick, 5.5, 0)) for tick in range(round(10 * seconds))]


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_wrong_evidence_gives_the_slowest_speed_and_the_robot_recovers(tmp_path, kind, name):
    strike, causes = (FAULTS | AGAINST_THE_MAP)[name]
    scene = scene_of(kind, tmp_path)
    healthy = dict(vars(scene))
    assert onwards(scene, 0.5, 3)[-1] == FAST
    strike(scene)
    assert max(onwards(scene, 2, 8)[14:]) == SLOW
    assert scene.cause in causes
    vars(scene).update(healthy | {"time": scene.time})
    if kind == "site" or not name.startswith("pose"):
        assert onwards(scene, 6, 4)[-1] == FAST
    else:  # the pose jumps, so the route's run ends; the next lap is fast again
        assert onwards(scene, 0.5, 4)[-1] == FAST


@pytest.mark.parametrize("name", ["only Inf", "only zeros", "half zeros", "half NaN", "laser turned"])
@pytest.mark.parametrize("kind", ["site", "route"])
def test_a_laser_that_is_wrong_from_the_start_is_caught_by_the_map(tmp_path, kind, name):
    scene = scene_of(kind, tmp_path)
    (FAULTS | AGAINST_THE_MAP)[name][0](scene)
    assert max(onwards(scene, 0.5, 8)) == SLOW


def test_a_frozen_pose_is_caught_in_a_corridor_where_every_scan_looks_the_same():
    walls = np.zeros((50, 2000), bool)
    walls[[0, -1]] = True
    static, rng, speeds = Map(walls, 0.05, (-50, -1.25)), np.random.default_rng(0), []
    driver = Driver(site([(0, 0), (30, 0)], speeds=SPEEDS))
    driver.observer.on_map(static)
    for tick in range(60):
        driver.on_pose((0.1 * min(tick, 30), 0, 0), tick / 10)
        driver.on_scan(cast(Pose(0.1 * tick, 0, 0), static, np.zeros((0, 3)), rng, 360, 8.0), tick / 10)
        speeds.append(driver.limit((FAST, 0), tick / 10)[0])
    assert (speeds[30], max(speeds[45:]), driver.verdict.cause) == (FAST, pytest.approx(SLOW), "pose_frozen")


@pytest.mark.parametrize(("noise", "speed"), [(0, FAST), (0.005, SLOW)])
def test_the_same_scan_all_along_a_plain_corridor_is_healthy_only_if_it_has_no_noise(noise, speed):
    driver, angles = Driver(site([(0, 0), (30, 0)], speeds=SPEEDS)), np.radians(np.arange(360) - 179.5)
    scan = Scan(
        1.2 / np.abs(np.sin(angles)) + np.random.default_rng(0).normal(0, noise, 360), angles[0], math.tau / 360
    )
    for tick in range(40):
        driver.on_pose((0.1 * tick, 0, 0), tick / 10)
        driver.on_scan(scan, tick / 10)
        sent = driver.limit((FAST, 0), tick / 10)[0]
    assert sent == pytest.approx(speed)


@pytest.mark.parametrize("command", [(0, 0), (FAST, 0)], ids=["at rest", "held by something else"])
def test_standing_is_healthy_even_with_a_laser_that_has_no_noise(tmp_path, command):
    scene = Scene(tmp_path)
    repeated_scan(scene)
    assert scene.permitted(command=command, seconds=5) == FAST


def test_a_driver_that_sends_each_scan_twice_is_healthy(tmp_path):
    scene, scans = Scene(tmp_path), []
    scene.laser = lambda scan: (scans.append(scan), scans[(len(scans) - 1) // 2 * 2])[1]
    assert onwards(scene, 0.5, 6)[-1] == FAST


def test_the_covariance_that_amcl_starts_with_is_healthy(tmp_path):
    scene = Scene(tmp_path)
    scene.covariance = np.diag([0.25, 0.25, 1e6, 1e6, 1e6, 0.07])
    assert scene.permitted() == FAST


def lds(scan):
    return scan._replace(ranges=np.where(scan.ranges > 3.5, 0, scan.ranges), range_max=3.5)


def posts(scan):
    return scan._replace(ranges=np.where(np.arange(360) % 90 // 4 == 11, -np.inf, scan.ranges))


def doubted(folder, *, people=0, laser=lambda scan: scan, error=(0, 0, 0), **parameters):
    """Over five minutes in the large hall, the share of scans with a fault or with the field out of view."""
    own = hall(folder)
    (folder / "small").mkdir()
    tables = known_floor(folder / "small").file.model_dump(include={"calibrated", "speeds", "prior"})
    model = type(own)(type(own.file)(**own.file.model_dump() | tables), "hall", folder)
    driver, robot, faults = (
        Driver(model, recorded=True, **parameters),
        SiteRobot(World(own, people=people, boxes=3), 0),
        [],
    )
    for _ in capped(robot, lambda: FAST, 300):
        driver.on_pose(np.add(robot.pose, error), robot.seconds)
        driver.on_scan(laser(robot.scan()), robot.seconds)
        driver.limit(robot.follow()[::5], robot.seconds)
        faults.append(driver.verdict.cause not in ROUTINE or "unseen" in driver.verdict.reason)
    return np.mean(faults)


@pytest.mark.parametrize(
    "case",
    [
        {"people": 40},
        {"error": (0.18, -0.18, 0.02), "people": 4},
        {"laser": lds, "people": 4},
        {"laser": lds, "error": (0, 0.25, 0)},
        {"laser": posts, "body_radius": 0.25},
    ],
    ids=["crowd", "localisation error", "LDS-01", "LDS-01 and error", "posts"],
)
def test_healthy_sensors_lose_under_one_percent_of_the_time(tmp_path, case):
    assert doubted(tmp_path, **case) < 0.01


def test_the_robots_own_posts_are_no_obstacle(tmp_path):
    assert [Scene(tmp_path, laser=posts, body_radius=radius).permitted() for radius in (0, 0.25)] == [SLOW, FAST]


@pytest.mark.parametrize(("name", "message"), [("only Inf", "gives no returns"), ("half NaN", "0 of them with enough")])
def test_calibration_refuses_a_faulty_laser(axpomcp, tmp_path, name, message):
    scene, rng = scene_of("route", tmp_path), np.random.default_rng(0)
    FAULTS[name][0](scene)
    scene.driver.model.file.save(tmp_path / "route.yaml")
    poses = [Pose(x, 5.5, 0.0) for x in np.arange(0.5, 11.5, 0.05)]
    scans = [scene.laser(cast(pose, scene.map, np.zeros((0, 3)), rng, 360, 8.0)) for pose in poses]
    write_bag(tmp_path / "bag", carmen_messages(zip(100 + np.arange(len(poses)) / 10, poses, scans, strict=True)))
    assert message in axpomcp("calibrate", "route.yaml", "bag", "--map", "map.yaml", "-o", "out.yaml", fails=True)


@pytest.mark.parametrize(
    ("roll", "pitch", "cause"), [(0, 3, None), (180, -3, None), (0, 8, "laser_tilted"), (170, 0, "laser_tilted")]
)
def test_a_tilted_laser_is_refused(tmp_path, roll, pitch, cause):
    x, y, z, w = Rotation.from_euler("xy", [roll, pitch], degrees=True).as_quat()
    mount = flattened(matrix(SimpleNamespace(x=0, y=0, z=0.2), SimpleNamespace(x=x, y=y, z=z, w=w)))
    scene = Scene(tmp_path)
    observer = scene.driver.observer
    scene.driver.on_scan = lambda scan, stamp: observer.on_scan(
        read_beams(scan), stamp, mount._replace(upside_down=False)
    )
    assert (scene.permitted(), scene.cause) == (SLOW, cause) if cause else scene.permitted() == FAST
