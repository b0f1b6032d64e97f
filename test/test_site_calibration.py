import numpy as np
import pytest
from recordings import carmen_log, carmen_messages, passes, replayed, site_messages, write_bag, write_built_map
from samples import floor
from scene import FAST, Scene

from axpomcp_ros.api import Driver, InputError, load_model
from axpomcp_ros.calibration import site_tables
from axpomcp_ros.calibration.events import Located, Scanned
from axpomcp_ros.calibration.hindsight import Planned, with_plans
from axpomcp_ros.calibration.site_tally import SiteTally
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import segment_at
from axpomcp_ros.models.trip import FREE, OBSTACLE
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.simulation.drives import capped, recording, shielded
from axpomcp_ros.simulation.hall import calibrated, hall
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.floor import map_of
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map


def result(model, events):
    tally = SiteTally(model)
    tally.add_drive(events, Sensing())
    return site_tables.calibrate(tally)


@pytest.mark.parametrize("speed", [0.3, 0.7])
@pytest.mark.parametrize(("aside", "encounters"), [(0.4, 1), (0.9, 0)])
def test_a_box_within_the_clearance_is_one_near_miss_a_pass_at_speeds_never_driven(tmp_path, speed, aside, encounters):
    model = floor(tmp_path)
    found = result(model, passes(map_of(model), lambda _: [(6, 5.5 + aside)], speed=speed, count=6))
    # Each scan tries a tick's driving at each speed, so a pass of 10 m is tried several times over.
    passes_tried = 6 * np.array(model.mps[1:]) / speed
    assert found.near_misses[1:].sum(axis=1) / passes_tried == pytest.approx([encounters] * 2, abs=0.25)
    assert found.near_misses[1:, :OBSTACLE].sum() <= 0.25 * found.near_misses.sum()


def test_a_slow_drive_foretells_the_near_misses_of_a_fast_one(tmp_path):
    foretold, real = [], []
    for seed in range(3):
        world = World(hall(tmp_path), people=8, courtesy=0, seed=seed)
        found = result(world.site, recording(SiteRobot(world, 0), 500))
        *_, robot = capped(SiteRobot(world, 1), lambda: FAST, 1000)
        foretold.append(found.near_misses[2].sum() / found.metres[2].sum())
        real.append(robot.collisions / robot.metres)
    assert 1 / 1.6 < sum(foretold) / sum(real) < 1.6
    risks = Site(found.file).risks
    assert risks[1:].min() > 0
    assert min(np.diff(risks, axis=0).min(), np.diff(risks, axis=2).min()) >= 0


def test_each_segment_gets_its_own_prior_and_one_never_seen_is_taken_to_be_busy(tmp_path):
    model = floor(tmp_path)
    found = Site(result(model, passes(map_of(model), lambda t: [(10 + np.sin(t), 7 + 0.5 * np.cos(t))], count=6)).file)
    quiet, busy, never_seen = (found.chances(segment_at(*at)) @ found.busy for at in [(3, 5), (11, 7), (5, 1)])
    assert segment_at(5, 1) not in found.priors  # behind the rack
    assert quiet < 0.03 < 0.25 < busy <= never_seen == 0.5


def test_a_clean_site_comes_out_fast(tmp_path):
    world = World(hall(tmp_path), people=0)
    driver = Driver(calibrated(world, 600))
    *_, unlimited = capped(SiteRobot(world, 1), lambda: FAST, 300)
    *_, robot = shielded(SiteRobot(world, 1), driver, 300)
    assert robot.metres > 0.97 * unlimited.metres


def test_a_site_that_was_calibrated_empty_still_slows_for_somebody(tmp_path):
    model = floor(tmp_path)
    found = Site(result(model, passes(map_of(model))).file, folder=tmp_path)
    assert [Scene(tmp_path, model=found, people=people).permitted() for people in ([], [(3.6, 6.3, 0, 0)])] == [
        FAST,
        0.3,
    ]


def test_each_collision_that_the_laser_did_not_see_adds_one_near_miss(tmp_path):
    model = floor(tmp_path)
    without, marked = (result(model, passes(map_of(model), marks=marks)) for marks in ([], [4, 8]))
    assert (without.near_misses.sum(), marked.near_misses[1:, FREE].tolist()) == (0, [6, 6])
    assert (Site(marked.file).risks[1:, FREE] > 3 * Site(without.file).risks[1:, FREE]).all()


def test_a_laser_too_narrow_for_the_stopping_field_is_pointed_out(tmp_path):
    def narrowed(event):
        if not isinstance(event, Scanned):
            return event
        return event._replace(
            beams=event.beams._replace(ranges=np.where(abs(np.arange(360) - 180) < 45, event.beams.ranges, np.nan))
        )

    model = floor(tmp_path)
    assert "out of the laser's view" in result(model, map(narrowed, passes(map_of(model)))).notes[0]


def test_too_little_driving_is_refused(tmp_path):
    model = floor(tmp_path)
    with pytest.raises(InputError, match="too little driving: 10 m"):
        result(model, passes(map_of(model), count=1))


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
    assert result(model, [own, *passes(own)]).file.calibrated
    with pytest.raises(InputError, match="not the one that the site was made from"):
        result(model, [own._replace(origin=(0.5, 0.5)), *passes(own)])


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


def test_the_intel_lab_is_calibrated_and_replayed_on_a_map_built_from_its_poses(axpomcp, tmp_path, data):
    log = list(carmen_log(data / "laser" / "intel_corrected.clf.bz2"))
    write_built_map(tmp_path, log)
    write_bag(tmp_path / "bag", carmen_messages(log))
    axpomcp("site", "map.yaml", "--speeds", "0.3,0.7,1.2", "-o", "site.yaml")
    found = axpomcp("calibrate", "site.yaml", "bag", "-o", "site.yaml")
    driven = np.hypot(*np.diff([pose[:2] for _, pose, _ in log], axis=0).T).sum()
    assert found["metres"] == pytest.approx(driven, rel=0.05)
    assert "too far apart" in found["notes"][0]
    verdicts = list(replayed(Driver(load_model(tmp_path / "site.yaml")), log))
    assert not any(verdict.cause == "wrong_map" for verdict in verdicts)
    assert 0.5 < np.mean([verdict.permitted == 2 for verdict in verdicts]) < 0.95
