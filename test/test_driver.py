"""The whole chain on a site. Expected distances come from the geometry of braking."""

import contextlib
import math
from types import SimpleNamespace

import numpy as np
import pytest
from recordings import shielded_drive
from samples import floor, known_floor, site
from scene import FAST, MEDIUM, OPEN, SLOW, Scene, legs, stopping

from axpomcp_ros.api import Driver, InputError, Rules, Template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.simulation.drives import capped, shielded
from axpomcp_ros.simulation.laser import cast
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

LEFT_TURN = [(3, 5.5), (3.3, 5.5), (3.5, 5.7), (3.5, 7.5)]
BY_THE_RACK = Pose(8.2, 3.45, 0)  # whose end hides the floor to the right


def test_an_empty_floor_is_driven_at_top_speed_with_no_dip_between_segments(tmp_path):
    assert Scene(tmp_path).drive(Pose(1, 5.5, 0), 10)[:, 1].min() == FAST


@pytest.mark.parametrize("aside", [0.0, 0.4, -0.65])
@pytest.mark.parametrize("beams", [180, 1080])
def test_the_robot_is_slow_before_anything_enters_its_stopping_field_and_fast_again_after(tmp_path, aside, beams):
    scene = Scene(tmp_path, people=[(6, 5.5 + aside, 0, 0)])
    scene.beams = beams
    x, speed = scene.drive(Pose(1, 5.5, 0), 9.5).T
    gaps = np.hypot(np.maximum(6 - x - stopping(speed), 0), aside) - 0.2
    assert gaps[(x < 5.9) & (speed > SLOW + 1e-6)].min() > 0.5
    assert speed[(x < 3.3) | (x > 8.5)].min() == FAST


@pytest.mark.parametrize("aside", [0.0, 0.4, 0.8])
def test_slowing_for_what_has_long_been_in_sight_is_ramped_at_the_deceleration(tmp_path, aside):
    scene, pose = Scene(tmp_path, people=[(6, 5.5 + aside, 0, 0)]), Pose(1, 5.5, 0)
    sent = scene.stay(3, pose)
    while pose.x < 5.5:
        sent.append(scene.tick(pose))
        pose = pose._replace(x=pose.x + 0.1 * sent[-1])
    assert (max(sent), sent[-1]) == (FAST, SLOW)
    assert max(-np.diff(sent)) == pytest.approx(1.0 * 0.1, abs=1e-5)


def test_a_robot_that_is_only_setting_off_is_not_ramped_down_from_top_speed(tmp_path):
    scene = Scene(tmp_path, people=[(5.6, 5.5, 0, 0)], policy=top_speed)
    scene.stay(3, command=(0, 0))
    sent = [scene.tick(OPEN._replace(x=3 + 0.1 * tick)) for tick in range(7)]
    assert sent[0] == FAST
    assert set(sent) == {FAST, MEDIUM}


@pytest.mark.parametrize("news", ["somebody appears", "the laser fails", "stricter rules"])
def test_what_was_not_foreseen_applies_at_once(tmp_path, news):
    scene = Scene(tmp_path)
    assert scene.stay(3)[-1] == FAST
    if news == "stricter rules":
        scene.driver.gate.replace_shield(
            Shield(scene.driver.model, Rules(Template(scene.driver.model, {"medium": "0 > 1"}), {}))
        )
        assert scene.driver.limit((FAST, 0), scene.time + 0.01)[0] == pytest.approx(SLOW)
        return
    if news == "somebody appears":
        scene.people = np.array([(3.9, 5.5, 0.0, 0.0)])
    else:
        scene.laser = lambda scan: scan._replace(ranges=scan.ranges * np.nan)
    assert scene.tick(OPEN) == SLOW


@pytest.mark.parametrize(
    ("velocity", "speed"), [(-1.2, SLOW), (1.2, FAST), (0, FAST)], ids=["coming", "going", "still"]
)
def test_where_somebody_is_heading_counts(tmp_path, velocity, speed):
    """Each ends up at the same place, 1.4 m beside the path."""
    scene = Scene(tmp_path, people=[(3.9, 6.9 - 0.5 * velocity, 0, velocity)])
    assert scene.permitted() <= MEDIUM if speed == SLOW else scene.permitted() == speed


@pytest.mark.parametrize(("plan", "slowed"), [(LEFT_TURN, True), ([(3, 5.5), (9, 5.5)], False), ([], False)])
def test_the_robot_looks_along_its_plan(tmp_path, plan, slowed):
    scene = Scene(tmp_path, people=[(3.5, 7, 0, 0)])
    scene.driver.on_plan(plan, scene.time)
    assert (scene.permitted() < FAST) == slowed


@pytest.mark.parametrize(
    "plan", [[], [(3, 7), (9, 7)], [(3, 5.5), (1, 5.5)], [(1, 5.5), (2.9, 5.5)]], ids=["none", "off", "astray", "ended"]
)
@pytest.mark.parametrize(("turn", "slowed"), [(2.5, True), (-2.5, False)])
def test_without_a_plan_that_it_follows_it_looks_along_the_arc_of_its_command(tmp_path, plan, turn, slowed):
    scene = Scene(tmp_path, people=[(3.5, 7, 0, 0)])
    scene.driver.on_plan(plan, scene.time)
    assert (scene.permitted(command=(FAST, turn)) < FAST) == slowed


def test_a_new_plan_counts_at_the_next_scan_and_costs_nothing_by_itself(tmp_path):
    scene = Scene(tmp_path, people=[(3.5, 7, 0, 0)])
    scene.stay(3)
    for end in (5.5, 4, 5):
        scene.driver.on_plan([(3, 5.5), (9, end)], scene.time)
        assert scene.tick(OPEN) == FAST
    scene.driver.on_plan(LEFT_TURN, scene.time)
    assert scene.tick(OPEN) < FAST


def test_reversing_looks_behind(tmp_path):
    scene = Scene(tmp_path, people=[(2.2, 5.5, 0, 0)])
    assert [scene.permitted(command=(speed, 0)) for speed in (FAST, -FAST)] == [FAST, SLOW]


def front_half(scan):
    return scan._replace(ranges=scan.ranges[90:271], angle_min=-math.pi / 2)


def left_masked(scan):
    return scan._replace(ranges=np.where(np.arange(360) > 180, np.nan, scan.ranges))


def dropouts(scan):
    return scan._replace(ranges=np.where(np.arange(360) % 7 < 2, np.nan, scan.ranges))


@pytest.mark.parametrize(
    ("laser", "command", "sight"),
    [
        (front_half, FAST, "free"),
        (front_half, -FAST, "unseen"),
        (left_masked, FAST, "unseen"),
        (dropouts, FAST, "free"),
        (lambda scan: scan._replace(range_max=1.2), FAST, "unseen"),
    ],
)
def test_a_stopping_field_that_is_out_of_view_means_the_slowest_speed(tmp_path, laser, command, sight):
    scene = Scene(tmp_path, laser=laser)
    assert (scene.permitted(command=(command, 0)), scene.sight) == (FAST if sight == "free" else SLOW, sight)


@pytest.mark.parametrize(
    "fields",
    [{"angle_increment": 1e-12}, {"angle_increment": 0}, {"angle_min": math.nan}, {"ranges": []}, {"ranges": [1]}],
)
def test_a_scan_that_makes_no_sense_means_the_slowest_speed(tmp_path, fields):
    assert Scene(tmp_path, laser=lambda scan: scan._replace(**fields)).permitted() == SLOW


@pytest.mark.parametrize("upside_down", [False, True])
def test_the_lasers_mount_is_taken_into_account(tmp_path, upside_down):
    def laser(scan):
        return scan._replace(ranges=np.roll(scan.ranges[::-1], 1)) if upside_down else scan

    mount = {"laser_x": 0.2, "laser_y": 0.1, "laser_yaw": 2.0, "laser_upside_down": upside_down}
    scene = Scene(tmp_path, people=[(3.5, 7, 0, 0)], laser=laser, **mount)
    scene.mount = Pose(0.2, 0.1, 2.0)
    assert [scene.permitted(command=(FAST, turn)) < FAST for turn in (2.5, -2.5)] == [True, False]


@pytest.mark.parametrize(("prior", "slowed"), [([98, 1, 1], False), ([0, 0, 1], True)])
def test_a_blind_corner_slows_the_robot_only_where_it_is_usually_busy(tmp_path, prior, slowed):
    scene = Scene(tmp_path, model=known_floor(tmp_path, prior=prior))
    assert scene.permitted() == FAST
    assert (scene.permitted(BY_THE_RACK) < FAST, scene.sight) == (slowed, "blind")


def test_seeing_somebody_walk_about_makes_a_blind_corner_risky_for_a_while(tmp_path):
    scene = Scene(tmp_path, model=known_floor(tmp_path, prior=[8, 1, 1], max_risk=0.02), people=[(10.2, 4.4, 0, 0)])
    for _ in range(3):
        for velocity in (1.0, -1.0):
            scene.people[0, 2] = velocity
            scene.stay(1, BY_THE_RACK)
    scene.people = scene.people[:0]
    assert [scene.permitted(BY_THE_RACK, seconds=seconds) < FAST for seconds in (1.5, 22)] == [True, False]


def test_on_its_first_day_a_fast_robot_does_not_slow_for_a_corner_that_is_well_aside(tmp_path):
    model = floor(tmp_path, speeds=(0.3, 1.0, 2.0))
    scenes = {aside: Scene(tmp_path, model=model) for aside in (1.5, 0.5)}
    speeds = [scene.permitted(Pose(7, 3 + aside, 0), (2.0, 0), seconds=2) for aside, scene in scenes.items()]
    assert speeds[0] == 2.0 > speeds[1]


def test_a_pallet_in_the_stopping_field_still_means_the_slowest_speed(tmp_path):
    assert Scene(tmp_path, people=[(3.6, 5.9, 0, 0)]).permitted(seconds=35) == SLOW


def test_something_that_vanishes_right_beside_the_laser_is_still_there(tmp_path):
    scene = Scene(tmp_path, people=[(3.2, 5.88, 0, 0)])
    scene.stay(1)
    scene.people = scene.people[:0]
    assert [scene.permitted(seconds=seconds) for seconds in (0.5, 1)] == [SLOW, FAST]


def test_somebody_who_vanishes_at_the_laser_itself_is_there_for_longer(tmp_path):
    scene = Scene(tmp_path, people=[(6.26, 5.5, 0, 0)])
    scene.shape, middle = legs, OPEN._replace(x=6)
    scene.stay(1, middle)
    scene.people = scene.people[:0]
    assert [scene.permitted(middle, seconds=seconds) for seconds in (2.5, 1)] == [SLOW, FAST]


def test_what_has_a_persons_shape_only_for_a_moment_gets_no_berth(tmp_path):
    scene = Scene(tmp_path, people=[(4.2, 6.4, 0, 0)])
    berths = [(scene.tick(OPEN), scene.measure("standing_berth", "fast"))[1] for _ in range(6)]
    assert berths[0] == berths[1] == 8 > 1 > berths[-1]


@pytest.mark.parametrize("error", [(0, -0.25, 0), (0.18, 0.18, 0.03)])
def test_walls_stay_walls_when_the_localiser_is_a_quarter_of_a_metre_off(tmp_path, error):
    beside_the_rack = Pose(3, 3.45, 0)
    scene = Scene(tmp_path, error=(error[0], -error[1], error[2]))
    assert (scene.permitted(beside_the_rack, seconds=2), scene.measure("room", "fast") > 1) == (FAST, True)


def test_scans_from_another_place_give_the_slowest_speed_until_they_fit_again(tmp_path):
    scene = Scene(tmp_path)
    own, larger = scene.map, np.zeros((260, 340), bool)
    larger[[0, -1]] = larger[:, [0, -1]] = True
    scene.stay(3, command=(0, 0))
    scene.map = Map(larger, 0.05, (-2.5, -2.5))
    assert (scene.permitted(command=(0, 0), seconds=1), scene.cause) == (SLOW, "wrong_map")
    scene.map = own
    assert scene.permitted(command=(0, 0), seconds=3) == FAST


def test_a_crowd_is_not_taken_for_a_wrong_map(tmp_path):
    ring = [(3 + 1.5 * math.cos(angle), 5.5 + 1.5 * math.sin(angle), 0, 0) for angle in np.arange(0, 6.2, 0.25)]
    scene = Scene(tmp_path, people=ring)
    scene.stay(2)
    assert scene.driver.progress.fault is None


@pytest.mark.parametrize("point", [(80, 5), (math.nan, 5)])
def test_a_plan_off_the_map_is_named_until_a_sound_one_comes(tmp_path, point):
    scene = Scene(tmp_path)
    scene.driver.on_plan([(3, 5.5), point], scene.time)
    assert (scene.permitted(), scene.cause) == (SLOW, "invalid_plan")
    scene.driver.on_plan([(3, 5.5), (9, 5.5)], scene.time)
    assert scene.permitted() == FAST
    with pytest.raises(InputError, match=r"list of \(x, y\)"):
        scene.driver.on_plan([1, 2, 3], scene.time)


@pytest.mark.parametrize(
    ("error", "cause"),
    [((50, 0, 0), "off_map"), ((math.nan, 0, 0), "stale_progress"), ((1e300, 0, 0), "stale_progress")],
)
def test_a_pose_that_is_nowhere_on_the_site_gives_the_slowest_speed(tmp_path, error, cause):
    scene = Scene(tmp_path)
    scene.stay(3)
    scene.error = np.array(error)
    assert (scene.permitted(seconds=0.7), scene.cause) == (SLOW, cause)


def test_without_scans_the_robot_is_slow_within_half_a_second(tmp_path):
    scene = Scene(tmp_path)
    scene.stay(3)
    scene.driver.on_pose(OPEN, scene.time + 0.51)
    assert scene.driver.limit((FAST, 0.6), scene.time + 0.51) == pytest.approx((SLOW, 0.15))


def test_a_new_site_drives_at_once_and_slows_for_somebody(tmp_path):
    scene = Scene(tmp_path, model=floor(tmp_path), people=[(7, 5.8, 0, 0)])
    assert (scene.permitted(), scene.meets(Pose(1, 5.5, 0), 7)) == (FAST, SLOW)


def top_speed(features):
    return "fast"


@pytest.mark.parametrize("speeds", [(0.3, 0.7, 1.2), (0.1, 0.2, 1.0, 1.05), (0.1, 0.18, 0.26)])
@pytest.mark.parametrize(("max_risk", "x", "cause"), [(1, 0.69, "obstacle"), (0.001, 0.9, "max_risk")])
def test_the_shield_holds_a_policy_that_always_asks_for_top_speed(tmp_path, speeds, max_risk, x, cause):
    top, model = speeds[-1], known_floor(tmp_path, speeds=speeds)
    scene = Scene(
        tmp_path,
        model=model,
        people=[(3 + x + 0.1 * top + stopping(top), 5.5, 0, 0)],
        policy=top_speed,
        max_risk=max_risk,
    )
    assert (scene.permitted() < top, scene.cause, scene.driver.verdict.requested) == (True, cause, len(speeds) - 1)


def test_a_policy_gets_the_features_and_is_obeyed_where_it_asks_for_less(tmp_path):
    distance = known_floor(tmp_path).term("person_distance").weights
    scene = Scene(tmp_path, people=[(3, 7.5, 0, 0)], policy=lambda features: 1 if features @ distance < 2 else 2)
    assert [(scene.permitted(OPEN._replace(x=x)), scene.cause) for x in (3, 5)] == [
        (MEDIUM, "planner"),
        (FAST, "speeding_up"),
    ]


@pytest.mark.parametrize("policy", [lambda features: 7, lambda features: "warp", lambda features: 1 / 0])
def test_a_broken_policy_gives_the_slowest_speed_and_is_logged_once(tmp_path, policy, caplog):
    scene = Scene(tmp_path, policy=policy)
    assert (max(scene.stay(1)), scene.cause, caplog.text.count("The policy has failed")) == (SLOW, "invalid_action", 1)


def test_a_policy_that_answers_to_histories_drives_a_route_but_not_a_site(tmp_path):
    asked = []
    policy = SimpleNamespace(query=lambda histories, seeds: [asked.append(len(histories[0])) or "medium"])
    route = site([(0, 0), (6, 0)], prior=[1000, 1, 1])
    assert max(shielded_drive(route, None, np.random.default_rng(0), Driver(route, policy=policy)).run.speeds) == 1
    assert asked == list(range(route.steps))
    with pytest.raises(InputError, match="must be a function"):
        Driver(known_floor(tmp_path), policy=policy)


def test_rules_hold_on_the_whole_site_and_the_verdict_says_why(tmp_path):
    (tmp_path / "rules.yaml").write_text("rules: {fast: corner_gap(fast) >= 0.6}")
    scene = Scene(tmp_path, rules=tmp_path / "rules.yaml")
    assert [scene.permitted(), scene.permitted(BY_THE_RACK)] == [FAST, MEDIUM]
    assert (scene.cause, "any blind corner is at least 0.6 m" in scene.driver.verdict.reason) == ("rule", True)
    scene = Scene(tmp_path, people=[(3.8, 5.5, 0, 0)])
    scene.stay(1)
    assert "the planner asks for slow: something is inside the stopping field" in scene.driver.verdict.reason


def test_between_the_scans_of_a_slow_laser_what_is_driven_comes_out_of_the_room(tmp_path):
    scene = Scene(tmp_path, policy=top_speed, max_risk=1)
    scene.put(5, 5, 5.2, 6)
    assert scene.stay(3)[-1] == FAST
    assert 0.13 < scene.measure("room", "fast") < 0.24
    causes = []
    for tick in range(1, 5):
        scene.driver.limit((FAST, 0), scene.time + 0.1 * tick)
        causes.append(scene.cause)
    assert causes == ["permitted", "permitted", "short_sight", "short_sight"]


def test_a_slow_laser_widens_the_berth(tmp_path):
    berths = []
    for period in (0.1, 0.2):
        scene = Scene(tmp_path, people=[(5.5, 5.5, 0, 0)])
        scene.period = period
        scene.stay(2)
        berths.append(scene.measure("standing_berth", "fast"))
    assert berths[0] - berths[1] == pytest.approx(0.1 * FAST, abs=0.04)


@pytest.mark.parametrize(("aside", "radius", "slowed"), [(0.25, 0.02, True), (0.45, 0.02, False), (0.85, 0.4, True)])
def test_a_pole_may_come_a_little_nearer_than_what_could_be_somebody(tmp_path, aside, radius, slowed):
    scene = Scene(tmp_path)
    scene.beams, scene.furniture = 1080, np.array([(5, 5.5 + aside, radius)])
    assert (scene.drive(Pose(1, 5.5, 0), 6)[:, 1].min() < FAST) == slowed


def test_a_misspelt_parameter_is_refused(tmp_path):
    with pytest.raises(InputError, match="did you mean 'laser_x'"):
        Driver(known_floor(tmp_path), lazer_x=0.2)


def test_among_people_most_near_misses_go_and_most_speed_stays(tmp_path):
    world = World(known_floor(tmp_path), people=2, boxes=1)
    *_, unlimited = capped(SiteRobot(world, 1), lambda: FAST, 900)
    *_, robot = shielded(SiteRobot(world, 1), Driver(world.site), 900)
    assert unlimited.collisions > 20
    assert robot.collisions < unlimited.collisions / 8
    assert robot.metres > 0.7 * unlimited.metres


def test_a_route_runs_through_the_same_chain_and_slows_for_what_is_in_the_stopping_field():
    route = site([(0, 0), (6, 0)], prior=[1000, 1, 1])
    driver, rng, speeds = Driver(route), np.random.default_rng(0), []
    for tick in range(40):
        pose, box = Pose(0.026 * tick, 0, 0), [(0.026 * 30 + 0.55, 0.1, 0.1)] if tick >= 30 else []
        driver.on_pose(pose, tick / 10)
        driver.on_scan(cast(pose, None, np.reshape(box, (-1, 3)), rng), tick / 10)
        speeds.append(round(driver.limit((1, 0), tick / 10)[0], 6))
    assert (speeds[29], speeds[30], driver.verdict.cause) == (0.26, 0.1, "obstacle")


def test_a_routes_run_is_fast_only_once_its_evidence_is_good():
    route = site([(0, 0), (6, 0)], observations={"free": [1, 0.1, 0.1], "obstacle": [0, 0.9, 0.9]})
    truth = site([(0, 0), (6, 0)], prior=[1, 0, 0], observations={"free": [1, 1, 1], "obstacle": [0, 0, 0]})
    speeds = shielded_drive(truth, None, np.random.default_rng(0), Driver(route)).run.speeds
    assert (speeds[0], speeds[-2]) == (0, 2)


def spoilt_scan(scene, **fields):
    scan = cast(OPEN, scene.map, np.zeros((0, 3)), scene.rng, 360, 8.0)
    return SimpleNamespace(**scan._asdict() | fields)


INPUTS = {
    "command": lambda scene, bad: scene.driver.limit((bad, bad), scene.time),
    "command's stamp": lambda scene, bad: scene.driver.limit((FAST, 0), bad),
    "pose": lambda scene, bad: scene.driver.on_pose((bad, bad, bad), scene.time + 0.05),
    "pose's stamp": lambda scene, bad: scene.driver.on_pose(OPEN, bad),
    "covariance": lambda scene, bad: scene.driver.on_pose(OPEN, scene.time + 0.05, np.full(36, bad)),
    "scan": lambda scene, bad: scene.driver.on_scan(spoilt_scan(scene, time_increment=bad), scene.time + 0.05),
    "scan's stamp": lambda scene, bad: scene.driver.on_scan(spoilt_scan(scene), bad),
}


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf, 1e300])
@pytest.mark.parametrize("where", INPUTS)
def test_one_absurd_number_neither_lifts_the_cap_nor_holds_it_down_for_ever(tmp_path, where, bad):
    scene = Scene(tmp_path)
    scene.stay(3)
    with contextlib.suppress(InputError):
        INPUTS[where](scene, bad)
    assert max(scene.stay(4, command=(5, 0))) == FAST
    assert scene.driver.limit((5, 0), scene.time + 2)[0] == pytest.approx(SLOW)


def test_it_takes_rules_as_synthesis_gives_them_but_only_for_its_own_model(tmp_path):
    model = known_floor(tmp_path)
    rules = Rules(Template(model, {"fast": "0 > 1"}), {})
    assert Scene(tmp_path, model=model, rules=rules).permitted(seconds=3) == MEDIUM
    with pytest.raises(InputError, match="another model"):
        Driver(floor(tmp_path, clearance=0.6), rules)
