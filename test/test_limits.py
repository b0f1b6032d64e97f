"""A site's own limits."""

import math

import numpy as np
import pytest
from recordings import passes
from samples import known_floor
from scene import FAST, OPEN, SLOW, Scene, legs

from axpomcp_ros.api import Driver, InputError, Template
from axpomcp_ros.site.floor import map_of
from axpomcp_ros.site.line import Pose
from axpomcp_ros.studies.replay import replay

DOOR = "zones:\n  door: [[6, 5], [7, 5], [7, 6], [6, 6]]\n"
LIMITS = DOOR + "limits:\n  - {mps: 0.5, when: inside(door)}\n  - {mps: 0.8, when: person_distance < 1.5}\n"
SENTENCES = [
    "Never go over 0.5 m/s while the robot is inside door.",
    "Never go over 0.8 m/s while the distance to the nearest person is below 1.5 m.",
]
START = Pose(1, 5.5, 0)


def written(folder, text):
    (folder / "limits.yaml").write_text(text)
    return folder / "limits.yaml"


def limited(folder, text, **options):
    return Scene(folder, limits=written(folder, text), **options)


@pytest.mark.parametrize("mps", [0.15, 0.5, 1.0])
@pytest.mark.parametrize("late", [0, 2])
def test_the_robot_brakes_before_a_zone_and_no_sooner_than_it_must(tmp_path, mps, late):
    scene = limited(tmp_path, DOOR + f"limits: [{{mps: {mps}, when: inside(door)}}]")
    scene.late = late
    x, speed = scene.drive(START, 10).T
    assert speed[(x >= 6) & (x <= 7)] == pytest.approx(mps)
    assert speed[(x < 4.2) | (x > 9.5)] == pytest.approx(FAST)


def test_a_zone_that_is_thinner_than_a_step_is_not_missed(tmp_path):
    zone = "zones: {line: [[6, 0], [6.01, 0], [6.01, 9], [6, 9]]}\n"
    x, speed = limited(tmp_path, zone + "limits: [{mps: 0.4, when: inside(line)}]").drive(START, 8).T
    assert speed[np.abs(x - 6) < 0.06] == pytest.approx(0.4)


def test_a_long_nose_is_slow_as_it_comes_into_a_zone_and_a_tail_until_it_has_left(tmp_path):
    x, speed = limited(tmp_path, LIMITS, footprint="[[1,.3],[-1,.3],[-1,-.3],[1,-.3]]").drive(START, 9).T
    assert speed[(x >= 5) & (x <= 8)] == pytest.approx(0.5)


@pytest.mark.parametrize(("y", "slowest"), [(6.7, FAST), (5.9, 0.5)])
def test_a_zone_beside_the_way_costs_nothing(tmp_path, y, slowest):
    assert limited(tmp_path, LIMITS).drive(START._replace(y=y), 9)[:, 1].min() == pytest.approx(slowest)


def test_a_limit_may_hold_outside_a_zone(tmp_path):
    zone = "zones: {lane: [[0, 4], [6, 4], [6, 7], [0, 7]]}\n"
    x, speed = limited(tmp_path, zone + "limits: [{mps: 0.6, when: not inside(lane)}]").drive(START, 8).T
    assert (speed[x < 4].min(), speed[x >= 6].max()) == pytest.approx((FAST, 0.6))


@pytest.mark.parametrize(
    "person", [(6, 6.9, 0, 0), (12.5, 6.8, -1, 0), (2.5, 6.9, 0.5, 0)], ids=["stands", "comes", "goes"]
)
def test_the_robot_foresees_a_person(tmp_path, person):
    scene = limited(tmp_path, "limits: [{mps: 0.8, when: person_distance < 1.5}]", policy=lambda _: "fast", max_risk=1)
    scene.people, scene.shape = np.array([person], float), legs
    x, speed = scene.drive(START, 9).T
    own = np.array(person[:2]) + np.outer(3.1 + 0.1 * np.arange(len(x)), person[2:])
    near = np.hypot(own[:, 0] - x, own[:, 1] - 5.5) < 1.5 + 0.1
    assert (speed.max(), speed[near].max()) == pytest.approx((FAST, 0.8))


def test_a_limit_on_two_things_needs_both(tmp_path):
    text = DOOR + "limits: [{mps: 0.5, when: inside(door) and person_distance < 3}]"
    for people, speed in [((), FAST), ([(7, 7.5, 0, 0)], 0.5)]:
        assert limited(tmp_path, text, people=people).stay(3, Pose(6.5, 5.5, 0))[-1] == speed


def test_limits_can_be_loaded_while_driving_and_a_bad_file_leaves_the_old_ones(tmp_path):
    scene = Scene(tmp_path)
    assert scene.stay(3)[-1] == FAST
    scene.driver.load_limits(written(tmp_path, "limits: [{mps: 0.9}]"))
    assert (scene.tick(OPEN), scene.cause, scene.driver.verdict.reason) == (
        0.9,
        "limit",
        "a limit says never to go over 0.9 m/s",
    )
    with pytest.raises(InputError):
        scene.driver.load_limits(written(tmp_path, "limits: [{mps: fast}]"))
    assert scene.stay(1) == [0.9] * 10
    scene.driver.load_limits(None)
    assert scene.stay(1) == pytest.approx(np.minimum(0.9 + 0.05 * np.arange(1, 11), FAST))


def test_in_doubt_even_a_limit_below_the_slowest_speed_holds(tmp_path):
    scene = limited(tmp_path, DOOR + "limits: [{mps: 0.1, when: inside(door)}]")
    assert scene.driver.limit((FAST, 0), 0)[0] == pytest.approx(0.1)
    assert scene.stay(3)[-1] == FAST
    scene.covariance = np.eye(6) * 100
    assert (scene.stay(0.2)[-1], scene.cause) == (0.1, "pose_uncertain")


def test_with_no_more_reports_the_robot_still_slows_for_a_zone(tmp_path):
    scene = limited(tmp_path, DOOR + "limits: [{mps: 0.1, when: inside(door)}]")
    scene.sense = lambda scene: scene.pose.x > 3 or scene.one_laser()
    x, speed = scene.drive(START, 6.2).T
    assert speed[x >= 6] == pytest.approx(0.1)


def test_a_limit_for_one_site_holds_unless_the_robot_is_known_to_be_on_another(tmp_path):
    from test_floors import grid, upstairs

    other = upstairs(tmp_path)
    scene = limited(tmp_path, "limits: [{mps: 0.5, site: upstairs}]", sites=[other])
    assert scene.stay(3)[-1] == FAST
    scene.driver.on_map(grid(scene.map.walls[:20]))
    assert scene.stay(1)[-1] == 0.5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (DOOR, "limits is missing"),
        (
            DOOR + "limits: [{mps: 0.5, when: inside(dor)}]",
            r"limits\[0\]: column 8: unknown zone 'dor'; did you mean 'door'",
        ),
        (DOOR + "limits: [{mps: 0.5, when: inside(0)}]", "unknown zone"),
        (DOOR + "limits: [{mps: 0.5, when: door}]", "inside.ZONE"),
        (DOOR + "limits: [{mps: 0.5, when: }]", "when has no value"),
        (DOOR + "limits: [{mps: 0.5, if: inside(door)}]", "unknown key 'if'"),
        (DOOR + "limits: [{mps: 0}]", "mps should be greater"),
        (DOOR + "limits: [{mps: 0.5, when: x > 3}]", "for a place, use inside"),
        (DOOR + "limits: [{mps: 0.5, when: 1 > 3}]", "never true"),
        (DOOR + "limits: [{mps: 0.5, site: attic}]", "unknown site 'attic'"),
        (DOOR + "  DOOR: [[0, 0], [1, 0], [1, 1]]\nlimits: []", "(?i)door"),
        ("zones: {a: [[0, 0], [1, 0], [0, 1], [1, 1]]}\nlimits: []", "zones.a crosses itself"),
        ("zones: {a: [[0, 0], [1, 1]]}\nlimits: []", "zones.a needs three or more corners"),
        ("zones: {a: [0, 0, 1, 1]}\nlimits: []", "zones.a is a list of corners"),
        (f"zones: {{a: {[[math.cos(i / 11), math.sin(i / 11)] for i in range(65)]}}}\nlimits: []", "limit of 64"),
        (f"zones: { {f'z{i}': [[0, 0], [1, 0], [1, 1]] for i in range(201)} }\nlimits: []", "at most 200"),
        (f"limits: {[{'mps': 1}] * 201}", "at most 200"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=rf"limits\.yaml: (?s:.*){words}" if "(?i)" not in words else words):
        Driver(known_floor(tmp_path), limits=written(tmp_path, text))


def test_limits_need_a_site_and_a_rule_cannot_name_a_zone(tmp_path):
    with pytest.raises(InputError, match="limits are for a site"):
        Driver("velocity", limits=written(tmp_path, LIMITS), assume_straight=True)
    with pytest.raises(InputError, match="zones belong in a file of limits"):
        Template(known_floor(tmp_path), {"fast": "not inside(door)"})


def test_check_says_the_limits_and_draws_a_zones_name_as_text(tmp_path, axpomcp):
    known_floor(tmp_path).file.save(tmp_path / "site.yaml")
    written(tmp_path, LIMITS.replace("  door", "  '<b>$x^$': [[1, 1], [2, 1], [2, 2]]\n  door"))
    assert (
        axpomcp("check", "site.yaml", "none", "--limits", "limits.yaml", "--report", "a.html")["sentences"] == SENTENCES
    )
    assert "The zones that the limits name" in (tmp_path / "a.html").read_text()


def test_replay_counts_what_a_limit_costs(tmp_path):
    model = known_floor(tmp_path)
    free, held = (
        replay(Driver(model, limits=limits), passes(map_of(model), count=3, speed=SLOW))
        for limits in (None, written(tmp_path, "limits: [{mps: 0.4}]"))
    )
    assert (held.causes["limit"] > 0.9, "limit" in free.causes) == (True, False)
    assert held.metres / held.shielded.seconds == pytest.approx(0.4, rel=0.1)


def test_somebody_whose_one_leg_hides_the_other_counts_for_a_limit(tmp_path):
    scene = limited(tmp_path, "limits: [{mps: 0.8, when: person_distance < 1.5}]")
    scene.furniture = np.array([(6, 6.9, 0.06)])
    x, speed = scene.drive(START, 9).T
    assert (speed[np.hypot(x - 6, 1.4) < 1.5].max(), len(scene.driver.people)) == pytest.approx((0.8, 0))
