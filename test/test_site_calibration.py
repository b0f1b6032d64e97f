import numpy as np
import pytest
from recordings import carmen_log, carmen_messages, passes, replayed, site_messages, write_bag, write_built_map
from samples import floor
from scene import FAST, Scene

from axpomcp_ros.api import Driver, InputError, load_model
from axpomcp_ros.calibration import site_tables
from axpomcp_ros.calibration.events import Located, Scanned
from axpomcp_ros.calibration.playback import Planned, with_plans
from axpomcp_ros.calibration.site_tally import SiteTally
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import segment_at
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.simulation.drives import capped, shielded
from axpomcp_ros.simulation.hall import calibrated, hall
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.floor import map_of
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map


def tallied(model, events):
    tally = SiteTally(model)
    tally.add_drive(events, Sensing())
    return tally


def result(model, events):
    return site_tables.calibrate(tallied(model, events))


def walker(time):
    return [(10 + np.sin(time), 7 + 0.5 * np.cos(time))]


def busy_at(site, *place):
    return site.chances(segment_at(*place)) @ site.busy


def added(model, events):
    return Site(result(model, events), folder=model.folder)


def test_a_fast_drive_teaches_as_much_as_a_slow_one_of_the_same_duration(tmp_path):
    model = floor(tmp_path)
    slow, fast = (
        added(model, passes(map_of(model), walker, speed=mps, count=count)) for mps, count in [(0.3, 4), (1.2, 16)]
    )
    assert [busy_at(fast, *at) for at in [(3, 5), (11, 7)]] == pytest.approx(
        [busy_at(slow, *at) for at in [(3, 5), (11, 7)]], abs=0.05
    )


def test_a_quiet_night_does_not_undo_the_day_and_the_rules_stay_valid(tmp_path):
    model = floor(tmp_path)
    day = added(model, passes(map_of(model), walker, count=6))
    night, both = (added(each, passes(map_of(model), count=6)) for each in (model, day))
    assert busy_at(night, 11, 7) < 0.25 * busy_at(day, 11, 7)
    assert busy_at(both, 11, 7) == pytest.approx(busy_at(day, 11, 7), rel=0.03)
    assert both.recorded.minutes == pytest.approx(2 * day.recorded.minutes, abs=0.1)
    assert both.fingerprint == day.fingerprint == model.fingerprint


def test_a_drive_that_is_given_twice_counts_once(tmp_path):
    model = floor(tmp_path)
    once, tally = added(model, passes(map_of(model), walker)), tallied(model, passes(map_of(model), walker))
    tally.add_drive(passes(map_of(model), walker), Sensing())
    assert site_tables.calibrate(tally) == result(once, passes(map_of(model), walker)) == once.file
    assert "counts once" in site_tables.notes(tally)[0]


def test_no_calibration_shrinks_the_berth_round_somebody_in_view(tmp_path):
    model = floor(tmp_path)
    night = added(model, passes(map_of(model), lambda _: [(x, 6.3) for x in range(2, 11)]))
    tracks = [
        Scene(tmp_path, model=each, people=[(6, 6.45, 0, 0)]).drive(Pose(1, 5.5, 0), 8) for each in (model, night)
    ]
    assert tracks[0][:, 1].min() < FAST
    assert tracks[1] == pytest.approx(tracks[0])


def test_each_segment_gets_its_own_prior_and_one_never_seen_is_taken_to_be_busy(tmp_path):
    model = floor(tmp_path)
    found = added(model, passes(map_of(model), walker, count=6))
    quiet, busy, never_seen = (found.chances(segment_at(*at)) @ found.busy for at in [(3, 5), (11, 7), (5, 1)])
    assert segment_at(5, 1) not in found.priors  # behind the rack
    assert quiet < 0.03 < 0.25 < busy <= never_seen == 0.5


def test_a_clean_site_comes_out_fast(tmp_path):
    world = World(hall(tmp_path), people=0)
    driver = Driver(calibrated(world, 600))
    *_, unlimited = capped(SiteRobot(world, 1), lambda: FAST, 300)
    *_, robot = shielded(SiteRobot(world, 1), driver, 300)
    assert robot.metres > 0.97 * unlimited.metres


def test_a_marked_collision_makes_its_place_busy(tmp_path):
    model = floor(tmp_path)
    without, marked = (added(model, passes(map_of(model), marks=marks)) for marks in ([], [5]))
    assert (marked.recorded.near_misses, marked.recorded.places) == (3, [(5, 5.5)])
    assert busy_at(without, 5, 5) < 0.05 < 0.2 < busy_at(marked, 5, 5)


def test_a_site_that_is_held_to_its_slowest_speed_drives_once_it_is_calibrated(tmp_path):
    model = floor(tmp_path, slowest_only=True)
    assert [Scene(tmp_path, model=each).permitted() for each in (model, added(model, passes(map_of(model))))] == [
        0.3,
        FAST,
    ]


def test_a_laser_too_narrow_for_the_stopping_field_is_pointed_out(tmp_path):
    def narrowed(event):
        if not isinstance(event, Scanned):
            return event
        return event._replace(
            beams=event.beams._replace(ranges=np.where(abs(np.arange(360) - 180) < 45, event.beams.ranges, np.nan))
        )

    model = floor(tmp_path)
    assert "out of the laser's view" in site_tables.notes(tallied(model, map(narrowed, passes(map_of(model)))))[0]


def test_a_recording_that_is_too_short_is_refused(tmp_path):
    model = floor(tmp_path)
    with pytest.raises(InputError, match="too short: 8 s"):
        result(model, passes(map_of(model), count=1, speed=1.2))


@pytest.mark.parametrize(("size", "message"), [((6.2, 7), "sees through the map's walls"), ((1, 5.25), "is not on it")])
def test_a_drive_somewhere_else_is_refused(tmp_path, size, message):
    """In a hall that is larger all round, or in a corridor that the map does not have."""
    walls = np.zeros((round(size[0] / 0.05 * 2), round(size[1] / 0.05 * 2)), bool)
    walls[[0, -1]] = walls[:, [0, -1]] = True
    with pytest.raises(InputError, match=message):
        result(floor(tmp_path), passes(Map(walls, 0.05, (6 - size[1], 5.5 - size[0]))))


def test_a_recorded_map_that_is_not_the_sites_is_refused(tmp_path):
    model = floor(tmp_path)
    own = map_of(model)
    assert result(model, [own, *passes(own)]).segments
    with pytest.raises(InputError, match="the map in it is of another floor"):
        result(model, [other := own._replace(origin=(0.5, 0.5)), *passes(other)])


def test_a_parked_robot_holds_back_only_half_a_minute_of_its_recording():
    read = []

    def parked():
        for tick in range(5000):
            read.append(tick)
            yield Located(Pose(1, 1, 0), tick / 10)

    events = (event for event in with_plans(parked(), 3) if not isinstance(event, Planned))
    assert max(len(read) - done for done, _ in enumerate(events)) <= 302


def test_calibrate_takes_a_bag_and_its_result_finds_the_map_from_another_folder(axpomcp, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "other").mkdir()
    model = floor(tmp_path)
    model.file.save(tmp_path / "site.yaml")
    write_bag(tmp_path / "bag", site_messages(SiteRobot(World(model, people=1), 0), 120))
    found = axpomcp("calibrate", "site.yaml", "bag", "-o", "out/site.yaml", "--map", "map.yaml")
    assert 25 < found["metres"] <= 120 * 0.3
    assert Driver(tmp_path / "out/site.yaml").model.calibrated
    other = hall(tmp_path / "other").map_path
    assert "is not the map" in axpomcp("calibrate", "site.yaml", "bag", "-o", "x.yaml", "--map", other, fails=True)
    assert "also an input" in axpomcp("calibrate", "site.yaml", "bag", "-o", "map.yaml", fails=True)


def test_scans_too_far_apart_to_show_motion_teach_nothing_and_the_intel_lab_is_driven_all_the_same(
    axpomcp, tmp_path, data
):
    log = list(carmen_log(data / "laser" / "intel_corrected.clf.bz2"))
    write_built_map(tmp_path, log)
    write_bag(tmp_path / "bag", carmen_messages(log))
    axpomcp("site", "map.yaml", "--speeds", "0.3,0.7,1.2", "-o", "site.yaml")
    found = axpomcp("calibrate", "site.yaml", "bag", "-o", "site.yaml")
    driven = np.hypot(*np.diff([pose[:2] for _, pose, _ in log], axis=0).T).sum()
    assert found["metres"] == pytest.approx(driven, rel=0.05)
    assert ("too far apart" in found["notes"][0], found["segments"]) == (True, 0)
    verdicts = list(replayed(Driver(load_model(tmp_path / "site.yaml")), log))
    assert not any(verdict.cause == "wrong_map" for verdict in verdicts)
    assert 0.5 < np.mean([verdict.permitted > 0 for verdict in verdicts]) < 0.95
