"""A site among people: near misses beside the slowdown zone's, what each part adds, and what it all costs."""

import contextlib
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
from joblib import Parallel, delayed
from measuring import DATA, command, cost, median_time
from PIL import Image
from recordings import site_messages, write_bag
from zones import SHAPES, best_at, drive_with_zone, outcome

from axpomcp_ros.api import Driver, load_model
from axpomcp_ros.models.site import Site
from axpomcp_ros.perception import fields, lookout, observer, things
from axpomcp_ros.perception.steps import steps_ahead
from axpomcp_ros.simulation.drives import recording, shielded
from axpomcp_ros.simulation.hall import SPEEDS, calibrated, hall
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.studies.replay import replay

HOUR, DAY = 3600, 3 * 3600  # of the slow drive, and of the judged one
CROWD = {"people": 6, "boxes": 5, "clutter": 30, "seed": 1}


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def without_looking_ahead():
    """Only the field as it stands counts, along the robot's heading."""

    def standing(speeds, braking, age):
        steps = steps_ahead(speeds, braking, age)
        count = len(steps.ends)
        lengths = np.array([braking.distance(speeds[min(step + 1, len(speeds) - 1)]) for step in range(count)])
        field = fields.Sweeps(np.arange(count), np.zeros(count), np.zeros(count), lengths)
        return steps._replace(fields=field, way=field, metres=np.append(np.zeros(2 * count), steps.ends))

    return mock.patch.object(observer, "steps_ahead", standing)


def without_motion():
    """Everybody is taken to stand still, and gets one berth."""

    def still(*scan):
        found = things.gather(*scan)
        found.people[:, [things.VX, things.VY, things.DRIFT]] = 0, 0, 0.3
        return found

    return mock.patch.object(lookout, "gather", still)


def without_belief():
    """Every segment is as busy as the site's average, whatever is seen there."""

    def average(site, *_):
        if not hasattr(site, "average"):
            site.average = np.mean([*site.priors.values()], axis=0)
        return site.average

    return mock.patch.object(Site, "chances", average)


def without_search():
    """The best speed for the first step alone. The shield still brakes for what its rules forbid further on."""
    situated = Site.situated

    def first_step(site, belief, progress):
        belief = situated(site, belief, progress)
        lengths, sights, segments, _ = belief.context
        alone = type(belief.context)(lengths[:1], sights[:1], segments[:1], len(site.mps) - 1)
        return belief._replace(weights=belief.weights[:1], context=alone)

    return mock.patch.object(Site, "situated", first_step)


PARTS = {
    "looking ahead": without_looking_ahead,
    "motion": without_motion,
    "the segment's belief": without_belief,
    "search, with a greedy choice in its place": without_search,
}


def judged(without=None, *, crowd=CROWD, seconds=DAY, max_risk=None):
    """A slow hour, calibration and synthesis, and then another day through Driver."""
    with scratch() as folder, PARTS[without]() if without else contextlib.nullcontext():
        world = World(hall(folder), **crowd)
        file = calibrated(world, HOUR).file
        file.model_copy(update={"max_risk": max_risk or file.max_risk}).save(folder / "site.yaml")
        command("synthesize", "site.yaml", "default", "-o", "rules.yaml", cwd=folder)
        robot = SiteRobot(world, 1)
        for _ in shielded(robot, Driver(folder / "site.yaml", folder / "rules.yaml"), seconds):
            pass
        return *outcome(robot), robot.collisions


def zoned(shape, ignore_walls=False, *, crowd=CROWD, seconds=DAY):
    with scratch() as folder:
        return drive_with_zone(World(hall(folder), **crowd), 1, seconds, shape, ignore_walls=ignore_walls)


def near_misses():
    run = Parallel(2)
    unlimited, *zones = run(
        [delayed(zoned)(None), *(delayed(zoned)(shape, ignore) for ignore in (False, True) for shape in SHAPES)]
    )
    crawl = SPEEDS[0], 0.0  # always at the slowest speed, where nothing counts
    yield "No limit", f"{unlimited[0]:.2f} m/s, {unlimited[1]:.1f} near misses in a km"
    cases = {"The whole chain": {}, **{f"Without {part}": {"without": part} for part in PARTS}}
    cases["With `max_risk` 0.002"] = {"max_risk": 0.002}
    for name, (speed, rate, count) in zip(cases, run(delayed(judged)(**case) for case in cases.values()), strict=True):
        plain, mapped = (
            best_at([unlimited, crawl, *each], speed) for each in (zones[: len(SHAPES)], zones[len(SHAPES) :])
        )
        beside = f"the zone has {plain:.1f}, and {mapped:.1f} if it ignores walls"
        yield name, f"{speed / unlimited[0]:.0%} of that speed, {rate:.2f} in a km ({count} in all); {beside}"


def tight_bound():
    """What is hidden counts for more, the fewer near misses are allowed."""
    cases = {"the whole chain": None, "without the segment's belief": "the segment's belief"}
    found = Parallel(2)(delayed(judged)(part, max_risk=0.004) for part in cases.values())
    for name, (speed, rate, count) in zip(cases, found, strict=True):
        yield f"With `max_risk` 0.004, {name}", f"{speed:.2f} m/s, {rate:.2f} in a km ({count} in all)"


def empty():
    nobody = {"crowd": {"people": 0, "seed": 1}, "seconds": HOUR}
    (top, _), (speed, *_) = Parallel(2)([delayed(zoned)(None, **nobody), delayed(judged)(**nobody)])
    yield "The hall empty, calibrated empty", f"{speed / top:.1%} of the speed with no limit"


def write_large_map(folder):
    """The hall in the corner of a floor of 300 by 300 m that is full of such halls."""
    shades = np.tile(np.asarray(Image.open(folder / "hall.png")), (19, 11))[-6000:, :6000]
    Image.fromarray(shades).save(folder / "large.png")
    (folder / "large.yaml").write_text("image: large.png\nresolution: 0.05\norigin: [0, 0, 0]\n")


def cpu():
    with scratch() as folder:
        world = World(hall(folder), **CROWD)
        file = calibrated(world, HOUR / 6).file
        file.save(folder / "site.yaml")
        command("synthesize", "site.yaml", "default", "-o", "rules.yaml", cwd=folder)
        write_large_map(folder)
        seconds, size = cost("site large.yaml --speeds 0.3,0.7,1.2 -o large_site.yaml", folder)
        yield "`site` on 300 by 300 m", f"{seconds:.1f} s, {size} MB"
        others = [[x, y, 9, 1, 1] for x in range(31, 300, 2) for y in range(1, 300, 2)]
        large = {"map": "large.yaml", "walls": load_model(folder / "large_site.yaml").file.walls}
        file.model_copy(update=large | {"segments": file.segments + others}).save(folder / "large_site.yaml")
        for name, model in {"the hall": "site.yaml", "300 by 300 m": "large_site.yaml"}.items():
            for beams in (360, 1080, 4320):
                driver, robot, times = Driver(folder / model, folder / "rules.yaml"), SiteRobot(world, 1), []
                for tick in range(6000):
                    scan, plan, (forward, *_, turn) = robot.scan(beams), robot.plan, robot.follow()
                    begun = time.process_time()
                    if tick % 10 == 0:
                        driver.on_plan(plan, robot.seconds)
                    driver.on_pose(robot.estimate, robot.seconds)
                    driver.on_scan(scan, robot.seconds)
                    forward, turn = driver.limit((forward, turn), robot.seconds)
                    times.append(1000 * (time.process_time() - begun))
                    robot.move((forward, 0, 0, 0, 0, turn), 0.1)
                assert robot.metres / robot.seconds > 0.6
                figure = f"{np.mean(times):.2f} ms; 99th {np.percentile(times, 99):.2f} ms"
                yield f"The whole chain on a scan of {beams:,} beams, {name}", figure


def long_plans():
    with scratch() as folder:
        world = World(hall(folder), **CROWD)
        calibrated(world, HOUR / 6).file.save(folder / "site.yaml")
        start = "from axpomcp_ros.api import Driver; Driver('site.yaml')"
        seconds = median_time(lambda: subprocess.run([sys.executable, "-c", start], cwd=folder, check=True))
        yield "Start of a program, to its first `Driver`", f"{seconds:.1f} s"
        driver, robot = Driver(folder / "site.yaml"), SiteRobot(world, 1)
        scan, stamps = robot.scan(360), itertools.count()
        for count in (1000, 100_000):
            there_and_back = np.resize(np.vstack([robot.plan, robot.plan[::-1]]), (count, 2))

            def replan(plan=there_and_back):
                stamp = next(stamps) / 10
                driver.on_plan(plan, stamp)
                driver.on_pose(robot.pose, stamp)
                driver.on_scan(scan, stamp)
                driver.limit((1.0, 0.0), stamp)

            yield f"A scan with a new plan of {count:,} points", f"{1000 * median_time(replan, 21):.2f} ms"


def commands():
    with scratch() as folder:
        site = hall(folder)
        site.file.save(folder / "site.yaml")
        if DATA.is_dir():
            seconds, size = cost(f"site {DATA}/nav2/warehouse.yaml --speeds 0.3,0.7,1.2 -o warehouse.yaml", folder)
            yield "`site` on Nav2's warehouse", f"{seconds:.1f} s, {size} MB"
        for minutes in (12, 120):
            write_bag(folder / f"bag{minutes}", site_messages(SiteRobot(World(site, **CROWD), 0), 60 * minutes))
            seconds, size = cost(f"calibrate site.yaml bag{minutes} -o calibrated.yaml", folder)
            yield (
                f"`calibrate` on {minutes} minutes at 10 Hz",
                f"{60 * minutes / seconds:.0f} times real time, {size} MB",
            )
            seconds, size = cost(f"replay calibrated.yaml bag{minutes}", folder)
            yield f"`replay` on {minutes} minutes", f"{60 * minutes / seconds:.0f} times real time, {size} MB"
        seconds, size = cost("replay calibrated.yaml bag120 --report report.html", folder)
        yield "The same with a report and its trade-off", f"{7200 / seconds:.0f} times real time, {size} MB"
        for line in ("synthesize calibrated.yaml default -o rules.yaml", "check calibrated.yaml rules.yaml"):
            yield f"`{line.split()[0]}` on that site", "{:.1f} s, {} MB".format(*cost(line, folder))


def foretold():
    """What `replay` says from the slow hour, beside three hours of another day; and drift, on further hours."""
    with scratch() as folder:
        world = World(hall(folder), **CROWD)
        model = calibrated(world, HOUR)
        found = replay(Driver(model), recording(SiteRobot(world, 0), HOUR))
        *_, robot = shielded(SiteRobot(world, 1), Driver(model), DAY)
        for name, said, (speed, rate) in [
            ("No shield", found.constant[-1], zoned(None)),
            ("Shielded", found.shielded, outcome(robot)),
        ]:
            low, high = said.near_misses_interval
            near_misses = f"{said.near_misses_per_km:.1f} in a km ({low:.1f} to {high:.1f}) against {rate:.1f}"
            yield name, f"{found.metres / said.seconds:.2f} m/s against {speed:.2f} driven; {near_misses}"
        for name, people in [("Another ordinary day", 6), ("Three times the people", 18)]:
            day = recording(SiteRobot(World(world.site, **CROWD | {"people": people}), 2), HOUR)
            yield name, replay(Driver(model), day).drift.sentence


BENCHMARKS = [near_misses, tight_bound, empty, cpu, long_plans, commands, foretold]
