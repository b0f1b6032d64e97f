"""The journal, and what `report` and `calibrate` make of it."""

import math
from array import array
from types import SimpleNamespace

import numpy as np
import pytest
from journals import MONDAY, driven, keeping, matched, shifted, write_journal
from promise import SITE_RULES
from recordings import passes, write_bag
from samples import floor, known_floor
from scene import FAST, OPEN, SLOW, Scene, legs, stopping
from test_bags import drive

from axpomcp_ros.api import Driver, Rules, Template, load_model
from axpomcp_ros.calibration import site_tables
from axpomcp_ros.calibration.seen import Seen
from axpomcp_ros.calibration.site_tally import SiteTally
from axpomcp_ros.driving.blame import BLAMES
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import segment_at
from axpomcp_ros.simulation.hall import hall
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.floor import map_of
from axpomcp_ros.site.line import Pose
from axpomcp_ros.studies.fleet import Fleet
from axpomcp_ros.studies.replay import replay

START, DAY = Pose(1, 5.5, 0), 86_400


def fleet_of(kept):
    fleet = Fleet([])
    for kind, fields in kept:
        (fleet.add_entry if kind == "Journal" else fleet.add_near_miss)(SimpleNamespace(**fields))
    return fleet.finish()


@pytest.fixture(scope="module")
def shift(tmp_path_factory):
    """Ten minutes of a robot whose planner is reckless, with no rules to hold it."""
    site = hall(folder := tmp_path_factory.mktemp("hall"))
    site.file.save(folder / "hall.yaml")
    robot = SiteRobot(World(site, people=20, boxes=5, clutter=30, seed=2), 0)
    kept, truth = driven(robot, Driver(site, policy=lambda _: "fast", max_risk=1), 600)
    return SimpleNamespace(
        kept=shifted(kept, MONDAY), truth=np.add(truth, MONDAY), robot=robot, site=folder / "hall.yaml"
    )


def test_the_distance_the_time_and_the_near_misses_are_the_simulators(shift):
    fleet = fleet_of(shift.kept)
    assert (fleet.total.metres, fleet.total.seconds) == pytest.approx((shift.robot.metres, 600), rel=0.01)
    listed = [each.stamp for each in fleet.near_misses]
    assert matched(listed, shift.truth) >= max(0.75 * len(listed), 0.75 * len(shift.truth), 4)


def spoil_the_front(scene):
    scene.laser = lambda scan: scan._replace(ranges=np.where(abs(np.arange(360) - 180) < 20, np.nan, scan.ranges))


HINDRANCES = {
    "people": lambda scene: setattr(scene, "people", np.array([(6, 6.2, 0.0, 0.0)])),
    "obstacles": lambda scene: scene.put(6, 5.9, 7, 6.2),
    "limits": lambda scene: scene.driver.load_limits(scene.driver.model.folder / "limits.yaml"),
    "faults": spoil_the_front,
}


@pytest.mark.parametrize("blame", [*HINDRANCES, "corners"])
def test_the_time_lost_is_what_the_drive_took_longer_and_is_put_down_to_its_cause(tmp_path, blame):
    (tmp_path / "limits.yaml").write_text(
        "zones: {a: [[5, 0], [7, 0], [7, 9], [5, 9]]}\nlimits: [{mps: 0.5, when: inside(a)}]"
    )
    scene = Scene(tmp_path, model=floor(tmp_path, max_risk=0.01) if blame == "corners" else None)
    start = START._replace(y=3.7) if blame == "corners" else START
    HINDRANCES.get(blame, lambda _: None)(scene)
    scene.stay(3, start, (0, 0))
    scene.stay = lambda *_: None
    journal, kept = keeping(scene.driver)
    x, _ = scene.drive(start, 10.5).T
    journal.flush()
    lost = fleet_of(kept).total.lost
    assert lost.sum() == pytest.approx(0.1 * len(x) - (10.5 - 1) / FAST, abs=0.6)
    assert (lost.sum() > 0.7, lost[BLAMES.index(blame)] / lost.sum()) == pytest.approx((True, 1), abs=0.1)


def test_a_robot_that_is_put_elsewhere_or_stands_drives_no_distance(tmp_path):
    scene = Scene(tmp_path)
    journal, kept = keeping(scene.driver)
    scene.localiser = lambda pose: pose.then(Pose(*scene.rng.normal(0, 0.01, 2), 0))
    for pose in (OPEN, Pose(9, 5, 0)):
        scene.stay(10, pose, (0, 0))
    journal.flush()
    assert (fleet_of(kept).total.metres, fleet_of(kept).total.seconds) == pytest.approx((0, 20), abs=0.3)


def stepping_out(tmp_path):
    """Somebody appears a step from the way, and the planner asks for top speed all the same."""
    rules = Rules(Template(known_floor(tmp_path), SITE_RULES), {})
    scene = Scene(tmp_path, rules=rules, policy=lambda _: "fast")
    journal, kept = keeping(scene.driver)
    scene.shape, sense = legs, scene.sense

    def appear(_):
        if scene.pose.x > 4.6 and not len(scene.people):
            scene.people = np.array([(5.7, 6.5, 0, -1.0)])
        sense(scene)

    scene.sense = appear
    x, speed = scene.drive(START, 7).T
    journal.flush()
    return scene, fleet_of(kept), x, speed


def test_a_near_miss_has_its_place_its_speed_its_gap_and_what_each_rule_said(tmp_path):
    scene, fleet, x, speed = stepping_out(tmp_path)
    ticks = np.arange(len(x)) - np.argmax(x > 4.6)
    shins = np.array(
        [legs(np.array([(5.7, 6.5 - 0.1 * t, 0, -1.0)]), 103.1 + 0.1 * i)[:, :2] for i, t in enumerate(ticks)]
    )
    along, across = shins[..., 0] - x[:, None], shins[..., 1] - 5.5
    inside = np.hypot((along - stopping(speed)[:, None]).clip(0), across).min(axis=1) < 0.56
    first = np.argmax(inside & (ticks >= 0) & (speed > SLOW))
    (found,), (message,) = fleet.near_misses, fleet.accounts
    tick = round((found.stamp - 103.1) / 0.1)
    assert tick - first in (0, 1)
    gap = np.hypot(along[tick], across[tick]).min() - 0.06
    assert (found.x, found.y, found.speed, found.gap) == pytest.approx((x[tick], 5.5, speed[tick], gap), abs=0.06)
    assert found.seen_for == pytest.approx(0.1 * ticks[tick], abs=0.25)
    assert -message.track[0] == pytest.approx(5, abs=0.15)
    story = " ".join(found.account)
    assert "The planner asked for fast throughout" in story
    assert story.count("Not met from 0.") == 2
    assert scene.driver.alarm is None


def test_two_people_in_the_field_at_once_are_two_near_misses(tmp_path):
    model = known_floor(tmp_path)
    found = replay(Driver(model), passes(map_of(model), lambda _: [(6, 5.95), (6.2, 5.05)], count=1, speed=FAST))
    assert len(found.recorded.near_misses) == 2


def test_where_the_planner_asks_for_what_the_rules_forbid_the_farthest_outside_comes_first(tmp_path):
    rules = Rules(Template(known_floor(tmp_path), {"fast": "person_distance >= 2"}), {})
    for policy, expected in [(lambda _: "fast", [1.2, 0.7]), (lambda _: "medium", [])]:
        scene = Scene(tmp_path, rules=rules, policy=policy)
        journal, kept = keeping(scene.driver)
        for metres in (1.5, 1.0):
            scene.people = np.array([(OPEN.x - metres, OPEN.y, 0, 0)])
            scene.stay(1.5)
            journal.flush()
            scene.people = np.zeros((0, 4))
            scene.stay(4)
        assert [each.outside for each in fleet_of(kept).unexpected[:1]] == pytest.approx(expected[:1], abs=0.1)
        assert sorted({round(each.outside, 1) for each in fleet_of(kept).unexpected}, reverse=True) == expected


def test_the_report_is_by_day_and_by_robot_and_names_stay_text(shift, tmp_path, axpomcp):
    name = "<script>$x^$</script>"
    write_journal(tmp_path / "a", shift.kept + shifted(shift.kept[:20], DAY, run=7))
    write_journal(tmp_path / "b", shifted(shift.kept, DAY, run=8, robot=name, site=name), storage="sqlite3")
    result, one = axpomcp("report", "a", "b", "-o", "week.html", "--site", shift.site), fleet_of(shift.kept)
    assert (len(result["days"]), list(result["robots"])) == (2, [name, "r1"])
    assert result["robots"][name]["metres"] == pytest.approx(one.total.metres)
    assert result["metres"] == pytest.approx(sum(each["metres"] for each in result["days"].values()))
    assert result["seconds_lost"].keys() >= {"people", "corners", "limits", "faults"}
    assert result["near_misses"][0].keys() >= {"stamp", "robot", "x", "y", "speed", "gap"}
    page = (tmp_path / "week.html").read_text()
    assert ("<script" in page, page.count("The last five seconds")) == (False, len(result["near_misses"]))


def test_bags_that_overlap_count_once_and_one_that_is_cut_off_counts_as_far_as_it_goes(shift, tmp_path, axpomcp):
    entries = [each for each in shift.kept if each[0] == "Journal"]
    write_journal(tmp_path / "early", entries[:80])
    (late,) = write_journal(tmp_path / "late", entries[50:]).glob("*.mcap")
    result = axpomcp("report", "late", "early", "early", "-o", "a.html")
    assert result["metres"] == pytest.approx(fleet_of(entries).total.metres)
    assert ["near_miss too" in result["notes"][0], "counted once" in result["notes"][1]] == [True, True]
    late.write_bytes(late.read_bytes()[:-60])
    assert axpomcp("report", "late", "-o", "a.html")["metres"] == pytest.approx(fleet_of(entries[50:]).total.metres)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"format": 2}, "is of format 2, and this version"),
        ({"metres": math.nan}, "makes no sense"),
        ({"stamp": 1e18}, "makes no sense"),
        ({"verdicts": array("d", [0, 0, 0, 0, 9, 0, 0])}, "makes no sense"),
        ({"look_sizes": array("H", [9999])}, "makes no sense"),
    ],
)
def test_a_bag_of_another_version_or_of_nonsense_is_named(shift, tmp_path, axpomcp, changes, words):
    write_journal(tmp_path / "good", shift.kept[:1])
    write_journal(tmp_path / "odd", [(kind, fields | changes) for kind, fields in shift.kept[:1]])
    message = axpomcp("report", "good", "odd", "-o", "a.html", fails=True)
    assert (message.removeprefix("error: ").startswith("odd: "), words in message) == (True, True)


def test_a_bag_with_no_journal_is_told_what_to_record(tmp_path, axpomcp):
    write_bag(tmp_path / "scans", drive())
    assert "ros2 bag record" in axpomcp("report", "scans", "-o", "a.html", fails=True)


def test_a_bag_of_another_site_is_named_and_teaches_nothing(shift, tmp_path, axpomcp):
    entries = [each for each in shift.kept if each[0] == "Journal"]
    write_journal(tmp_path / "attic", shifted(entries, 0, site="attic", walls="0123"))
    (note,) = axpomcp("report", "attic", "-o", "a.html", "--site", shift.site)["notes"][:1]
    assert "attic has driving on attic, for which no --site fits" in note
    assert "but on attic" in axpomcp("calibrate", shift.site, "attic", "-o", "out.yaml", fails=True)


def test_light_bags_teach_where_people_gather_and_count_once_however_often_they_are_given(shift, tmp_path, axpomcp):
    write_journal(tmp_path / "week", shift.kept)
    result = axpomcp("calibrate", shift.site, "week", "-o", "once.yaml")
    axpomcp("calibrate", shift.site, "week", "week", "-o", "twice.yaml")
    axpomcp("calibrate", "once.yaml", "week", "-o", "again.yaml")
    once, *others = (load_model(tmp_path / f"{name}.yaml") for name in ("once", "twice", "again"))
    assert [each.file for each in others] == [once.file] * 2
    assert result["metres"] == pytest.approx(shift.robot.metres, rel=0.01)
    haunts = {segment_at(*shift.robot.crowd._ways.places[spot]) for spots in shift.robot.crowd._spots for spot in spots}
    busy = {segment: prior @ once.busy for segment, prior in once.priors.items()}
    there, elsewhere = ([busy[each] for each in busy if (each in haunts) == wanted] for wanted in (True, False))
    assert np.mean(there) > 2 * np.mean(elsewhere)


A, B = segment_at(1, 1), segment_at(9, 1)


def hours(site, run, begins, count, shares):
    """Of looks at two segments, which find somebody in those shares of the minutes."""
    for number in range(60 * count):
        busy = [number % 20 < 20 * share for share in shares]
        looks = {"look_times": np.arange(30.0) * 2, "look_sizes": np.full(30, 2), "segments": np.tile([A, B], 30)}
        heading = {"run": run, "number": number, "stamp": MONDAY + begins + 60 * number, "walls": site.file.walls}
        yield SimpleNamespace(**looks, **heading, busy=np.tile(busy, 30), site="hall", metres=40.0, seconds=60.0)


def learnt(site, *spells):
    """The site after each batch of spells in turn, and how busy it then takes the two segments to be."""
    for batch in spells:
        tally = SiteTally(site)
        for spell in batch:
            tally.add_journal(hours(site, *spell))
        site = Site(site_tables.calibrate(tally), folder=site.folder)
    return [float(site.chances(segment) @ site.busy) for segment in (A, B)]


DAY_SHIFT, NIGHT = (1, 0, 4, (0.8, 0)), (2, DAY / 2, 8, (0.05, 0))


@pytest.mark.parametrize(
    "batches",
    [[[DAY_SHIFT, NIGHT]], [[DAY_SHIFT], [NIGHT]], [[DAY_SHIFT], [(2, 90 * DAY, 8, (0, 0))]]],
    ids=["together", "afterwards", "months later"],
)
def test_a_quiet_night_does_not_make_the_day_shift_bold(tmp_path, batches):
    assert learnt(floor(tmp_path), *batches) == pytest.approx(learnt(floor(tmp_path), [DAY_SHIFT]), rel=0.05, abs=0.002)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(("days", "old_share"), [(0.25, 1 / 2), (14, 1 / 3), (28, 1 / 5)])
def test_older_days_fade_by_half_in_two_weeks(tmp_path, together, days, old_share):
    moved = 2, days * DAY, 4, (0, 0.8)
    old, new = learnt(floor(tmp_path), *([[moved, DAY_SHIFT]] if together else [[DAY_SHIFT], [moved]]))
    assert old / (old + new) == pytest.approx(old_share, abs=0.02)


def test_what_has_been_seen_matches_a_set():
    rng, seen, numbers = np.random.default_rng(0), Seen(), set()
    for number in rng.integers(200, size=400).tolist():
        assert seen.is_new("run", number) == (number not in numbers)
        numbers.add(number)
        seen = Seen(seen)
    assert not any(seen.is_new("run", number) for number in numbers)


def test_replay_lists_the_recorded_robots_own_near_misses(tmp_path):
    model = known_floor(tmp_path)
    found = replay(Driver(model), passes(map_of(model), lambda _: [(6, 5.9)], count=3, speed=FAST)).recorded
    assert [each.speed for each in found.near_misses] == pytest.approx([FAST] * 3, abs=0.05)
