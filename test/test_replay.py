"""`replay`. Expected figures come from geometry, or from driving the simulated robot itself."""

import csv
import io
import re

import numpy as np
import pytest
from recordings import passes, simulated_messages, site_messages, write_bag
from samples import floor, known_floor, site
from scene import FAST, SLOW, Scene
from scipy import stats

from axpomcp_ros.api import Driver, InputError
from axpomcp_ros.calibration.events import Located
from axpomcp_ros.models.site_file import segment_at
from axpomcp_ros.simulation.drives import capped, recording, shielded
from axpomcp_ros.simulation.hall import calibrated, hall
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.floor import map_of
from axpomcp_ros.site.line import Pose
from axpomcp_ros.studies.drift import DriftTally
from axpomcp_ros.studies.outcomes import poisson_interval
from axpomcp_ros.studies.replay import replay


@pytest.mark.parametrize("recorded_at", [0.3, 1.2])
def test_a_box_in_the_way_is_one_near_miss_a_pass_with_no_shield_and_hardly_any_with_it(tmp_path, recorded_at):
    model, trace = known_floor(tmp_path), io.StringIO()
    found = replay(Driver(model), passes(map_of(model), lambda _: [(6, 5.9)], count=6, speed=recorded_at), trace=trace)
    assert found.metres == pytest.approx(60, abs=2)
    assert [each.seconds for each in found.constant] == pytest.approx([60 / mps for mps in model.mps], rel=0.08)
    assert [each.near_misses_per_km for each in found.constant] == pytest.approx([0, 100, 100], rel=0.2)
    # From behind, the recording does not show where the box ends, so a ghost now and then pulls away too soon.
    assert found.shielded.near_misses_per_km < 20
    assert all(x > 5.8 for x, _ in found.shielded.places)
    assert found.constant[-1].seconds * 1.2 < found.shielded.seconds < found.constant[0].seconds * 0.7
    rows = list(csv.DictReader(trace.getvalue().splitlines()))
    slowed = [row for row in rows if float(row["cap"]) == SLOW and row["cause"] == "planner"]
    assert len(slowed) >= 6
    assert all(3.5 < float(row["x"]) < 6.3 and abs(float(row["y"]) - 5.5) < 0.1 for row in slowed)
    first_ramp = [float(row["cap"]) for row in rows if float(row["cap"]) > SLOW][:10]
    assert first_ramp == pytest.approx(SLOW + 0.05 * np.arange(1, 11))  # no step of it is left out


def test_a_stop_costs_every_speed_its_time_but_parking_does_not(tmp_path):
    model = known_floor(tmp_path)

    def seconds(pause):
        def events():
            for event in passes(map_of(model), count=1):
                yield event._replace(stamp=event.stamp + pause * (event.stamp > 15))

        return replay(Driver(model), events()).constant[-1].seconds

    braking_and_starting = FAST / 2 / 1.0 + FAST / 2 / 0.5
    assert seconds(10) - seconds(0) == pytest.approx(10 + braking_and_starting, abs=1.2)
    assert seconds(600) - seconds(0) == pytest.approx(braking_and_starting, abs=1.0)


def test_a_slow_recording_foretells_the_speed_and_the_near_misses_of_real_drives(tmp_path):
    world = World(hall(tmp_path), people=8, seed=1)
    model = calibrated(world, 600)
    found = replay(Driver(model), recording(SiteRobot(world, 0), 900), max_risks=[0.0002])
    another_day = replay(Driver(model), recording(SiteRobot(world, 2), 900))  # each has only about nine near misses
    *_, free = capped(SiteRobot(world, 1), lambda: FAST, 3000)
    *_, held = shielded(SiteRobot(world, 1), Driver(model), 900)
    assert found.metres / found.shielded.seconds == pytest.approx(held.metres / held.seconds, rel=0.1)
    foretold = np.mean([each.constant[-1].near_misses_per_km for each in (found, another_day)])
    assert 0.5 < foretold / (1000 * free.collisions / free.metres) < 2
    assert 1000 * held.collisions / held.metres < found.shielded.near_misses_interval[1]
    assert found.trade_off[0.0002].seconds > 1.1 * found.shielded.seconds


def test_a_recording_at_full_speed_foretells_the_speed_too(tmp_path):
    world = World(hall(tmp_path), people=8, seed=1)
    found = replay(Driver(world.site), recording(SiteRobot(world, 0), 600, FAST))
    *_, held = shielded(SiteRobot(world, 0), Driver(world.site), 600)
    assert found.metres / found.shielded.seconds == pytest.approx(held.metres / held.seconds, rel=0.1)


@pytest.mark.parametrize("count", [0, 1, 7, 40])
def test_the_interval_leaves_a_fortieth_of_the_chance_on_each_side(count):
    low, high = poisson_interval(count)
    assert stats.poisson.cdf(count, high) == pytest.approx(0.025)
    assert stats.poisson.sf(count - 1, low) == pytest.approx(0.025) if count else low == 0


def drift(tmp_path, chances, minutes=40):
    """The model has somebody about in a tenth of the looks at (1, 1), and hardly ever at (9, 5)."""
    tally = DriftTally(known_floor(tmp_path, segments=[[1, 1, 0, 1, 0], [9, 5, 1, 0, 0]]))
    rng, segments = np.random.default_rng(0), [segment_at(1, 1), segment_at(9, 5), segment_at(5, 5)]
    for look in range(30 * minutes):
        tally.add_look((2.0 * look, dict(zip(segments, (rng.random(3) < [*chances, 1]).tolist(), strict=True))))
    return tally.result()


@pytest.mark.parametrize(
    ("chances", "minutes", "kind", "place"),
    [
        ((0.12, 0.002), 40, "fits", None),
        ((1 - 0.9**3, 0.006), 40, "busier", (1, 1)),
        ((0.02, 0), 40, "quieter", (1, 1)),
        ((0.01, 0.11), 40, "moved", (9, 5)),
        ((0.9, 0.9), 4, "too_short", None),
    ],
)
def test_drift_says_how_a_day_differs_and_where(tmp_path, chances, minutes, kind, place):
    found = drift(tmp_path, chances, minutes)
    assert (found.kind, found.flagged, found.places[0][:2] if found.places else None) == (kind, bool(place), place)
    assert found.never_seen == pytest.approx(1 / 3)
    assert kind != "busier" or found.people == pytest.approx(3, rel=0.15)


@pytest.mark.parametrize(("every", "alarmed"), [(32, True), (1000, False)])
def test_the_running_robot_raises_an_alarm_when_its_near_misses_are_well_above_the_forecast(tmp_path, every, alarmed):
    """Now and then somebody darts in front of it. Every 32 s is 26 in a km, which `max_risk` alone would allow."""
    scene, count = Scene(tmp_path, recorded=True), 0
    for tick in range(20 * 80):
        pose = Pose(1 + 0.12 * (tick % 80), 5.5, 0)
        appears = tick % round(every * 10) == 20
        scene.people, count = np.array([(pose.x + 0.6, 5.5, 0.0, 0.0)] * appears).reshape(-1, 4), count + appears
        scene.tick(pose)
    assert scene.driver.observer.near_misses.count == count
    assert bool(scene.driver.alarm) == alarmed


def test_the_command_writes_its_figures_and_a_self_contained_report(tmp_path, axpomcp):
    floor(tmp_path, slowest_only=True).file.save(tmp_path / "site.yaml")
    write_bag(tmp_path / "drive", site_messages(SiteRobot(World(floor(tmp_path), people=2), 0), 170))
    plain = axpomcp("replay", "site.yaml", "drive")
    assert plain["seconds_shielded"] == pytest.approx(plain["constant"][0]["seconds"], rel=0.02)
    assert "NOT calibrated" in plain["notes"][1]
    assert axpomcp("calibrate", "site.yaml", "drive", "-o", "<i>.yaml")["changes"] == []
    found = axpomcp("replay", "<i>.yaml", "drive", "--report", "r.html", "--trade-off", "t.png", "--trace", "t.csv")
    assert found["seconds"] <= found["seconds_shielded"] < plain["seconds_shielded"]
    assert found["trade_off"][0]["seconds"] > found["trade_off"][-1]["seconds"]
    assert found["near_misses_per_km_shielded_interval"][1] > found["near_misses_per_km_shielded"]
    page = (tmp_path / "r.html").read_text()
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"] * 5
    assert ("<i>" in page, "1.2 m/s" in page, "never saw" in page) == (False, True, True)
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")

    (tmp_path / "rules.yaml").write_text("rules: {fast: risk(fast) <= 0.01}")
    assert "3 minutes of recordings" in axpomcp("check", "<i>.yaml", "rules.yaml", "--report", "c.html")["basis"]
    assert re.findall("<h2>(.*?)</h2>", (tmp_path / "c.html").read_text())[:3] == [
        "Permitted speed at a blind corner",
        "How busy each place is",
        "The rules",
    ]
    write_bag(tmp_path / "crowd", site_messages(SiteRobot(World(floor(tmp_path), people=12), 0), 170))
    changes = " ".join(axpomcp("calibrate", "<i>.yaml", "crowd", "-o", "again.yaml")["changes"])
    assert ("Segments that are busier" in changes, "run synthesize again" in changes) == (True, False)


def test_a_route_is_replayed_too(tmp_path, axpomcp):
    model = site([(1, 5.5), (11, 5.5)], prior=[999, 1, 1])
    found = replay(Driver(model), passes(None, lambda _: [(6, 5.9)], count=2, speed=0.1))
    assert found.constant[-1].seconds == pytest.approx(20 / 0.26, rel=0.05)
    assert 1.1 * 20 / 0.26 < found.shielded.seconds < 0.7 * 20 / 0.1
    assert found.constant[-1].near_misses_per_km == pytest.approx(100, rel=0.1)
    assert all(x > 6.1 for x, _ in found.shielded.places)  # a route keeps no margin as it pulls away
    model.file.save(tmp_path / "route.yaml")
    write_bag(tmp_path / "drive", simulated_messages(model, None, 1, beams=90))
    usual = axpomcp("replay", "route.yaml", "drive", "--report", "r.html")
    assert usual["drift"] is None
    (tmp_path / "robot.yaml").write_text("{deceleration: 0.05, reaction_time: 2}")
    sluggish = axpomcp("replay", "route.yaml", "drive", "--robot", "robot.yaml")
    assert sluggish["seconds_shielded"] > usual["seconds_shielded"]


def test_a_recording_with_no_driving_is_refused(tmp_path):
    with pytest.raises(InputError, match="too little driving"):
        replay(Driver(known_floor(tmp_path)), [Located(Pose(3, 5, 0), 0.1 * tick) for tick in range(50)])
