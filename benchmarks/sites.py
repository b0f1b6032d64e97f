"""A site among people: near misses beside the slowdown zone's, what each part adds, and what it all costs."""

import contextlib
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from measuring import DATA, command, cost, median_time
from PIL import Image
from recordings import site_messages, write_bag
from zones import SHAPES, best_at, drive_with_zone, outcome

from axpomcp_ros.api import Driver, LocalPolicy, Planner, load_model, load_template, load_traces, synthesize
from axpomcp_ros.simulation.drives import capped, recording, shielded
from axpomcp_ros.simulation.hall import SPEEDS, calibrated, hall
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.studies.evaluation import record
from axpomcp_ros.studies.replay import replay
from axpomcp_ros.synthesis.scores import f1
from axpomcp_ros.traces.csv_trace import append_to

HOUR, DAY = 3600, 2 * 3600  # the second is how long a judged drive is
CROWD = {"people": 6, "boxes": 5, "clutter": 30, "seed": 1}


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def greedy(model):
    """The fastest speed that is worth its risk now, with no thought of what follows."""

    def policy(features):
        risks = [model.risk_in(features, level) for level in range(1, len(model.mps))]
        return int(np.cumprod(np.less(risks, model.worthwhile[1:])).sum())

    return policy


def without_belief(site):
    """Every segment is as busy as the site's average, whatever is seen there."""
    average = np.mean([*site.priors.values()], axis=0)
    site.chances = lambda *_: average
    return site


# From the calibrated site, the same on its first day, and the rules.
DRIVERS = {
    "The whole chain": lambda site, _, rules: Driver(site, rules),
    "With `max_risk` 0.02": lambda site, _, rules: Driver(site.with_max_risk(0.02), rules),
    "On the first day, with no rules": lambda _, new, rules: Driver(new),
    "With no rules": lambda site, _, rules: Driver(site),
    "A greedy choice in place of the search, with no rules": lambda site, _, rules: Driver(site, policy=greedy(site)),
    "Without the segment's belief": lambda site, _, rules: Driver(without_belief(site), rules),
    "Always asking for top speed, held by the rules": lambda site, _, rules: always_fast(site, rules),
    "The same, held by braking alone": lambda site, _, rules: always_fast(site, None),
}


def always_fast(site, rules):
    return Driver(site, rules, policy=lambda features: "fast", max_risk=1)


def prepare(folder, speeds):
    """Half an hour at top speed, calibration and synthesis."""
    new = hall(folder, speeds)
    new.file.save(folder / "new.yaml")
    calibrated(World(new, **CROWD), HOUR / 2, mps=speeds[-1]).file.save(folder / "site.yaml")
    command("synthesize", "new.yaml", "default", "-o", "rules.yaml", cwd=folder)


def judged(folder, name):
    """Another day through Driver: the speed, the near misses in a km and in all, and the dips in a km."""
    site, new = load_model(folder / "site.yaml"), load_model(folder / "new.yaml")
    robot, driver = SiteRobot(World(new, **CROWD), 1), DRIVERS[name](site, new, folder / "rules.yaml")
    levels = np.array([driver.verdict.permitted for _ in shielded(robot, driver, DAY)])
    changes = np.sign(np.diff(levels)[np.diff(levels) != 0])
    return *outcome(robot), robot.collisions, 1000 * np.sum(np.diff(changes) > 0) / robot.metres


def zoned(shape, ignore_walls=False, *, speeds=SPEEDS):
    with scratch() as folder:
        return drive_with_zone(World(hall(folder, speeds), **CROWD), 1, DAY, shape, ignore_walls=ignore_walls)


def parts_at(speeds, names):
    with scratch() as folder:
        prepare(folder, speeds)
        jobs = [delayed(zoned)(None, speeds=speeds), *(delayed(judged)(folder, name) for name in names)]
        (top, unlimited), *found = Parallel(2)(jobs)
    yield f"No limit at {speeds[-1]:g} m/s", f"{top:.2f} m/s, {unlimited:.1f} near misses in a km"
    for name, (speed, rate, count, dips) in zip(names, found, strict=True):
        yield name, f"{speed / top:.1%} of that speed, {rate:.2f} in a km ({count} in all), {dips:.0f} dips in a km"


def parts():
    yield from parts_at(SPEEDS, list(DRIVERS))
    yield from parts_at((0.3, 1.0, 2.0), ["The whole chain", "Without the segment's belief"])


def zones():
    unlimited, *found = Parallel(2)(
        [delayed(zoned)(None), *(delayed(zoned)(shape, ignore) for ignore in (False, True) for shape in SHAPES)]
    )
    crawl = SPEEDS[0], 0.0  # always at the slowest speed, where nothing counts
    for share in (0.85, 0.87, 0.88, 0.89):
        plain, mapped = (
            best_at([unlimited, crawl, *each], share * unlimited[0])
            for each in (found[: len(SHAPES)], found[len(SHAPES) :])
        )
        yield f"The zone at {share:.0%} of the speed", f"{plain:.1f} in a km, and {mapped:.1f} if it ignores walls"


def rules():
    """F1 against the planner's own decisions on another day, with no rules in force."""
    with scratch() as folder:
        model = hall(folder)
        driver, planner = Driver(model), LocalPolicy(Planner(model))
        driver.live.trace = append_to(folder / "trace.csv", model, print)
        for _ in shielded(SiteRobot(World(model, **CROWD), 1), driver, HOUR / 3):
            pass
        driven, sampled = load_traces(model, folder / "trace.csv"), record(Planner(model), 300, seed=99)
    for strategy, budget in [("active", 50), ("passive", 200), ("active", 250), ("passive", 1000)]:
        template, scores = load_template("default", model), []
        for seed in range(5):
            found = synthesize(template, planner, strategy=strategy, budget=budget, seed=seed).result.strict
            scores.append([f1(found, level, decisions) for decisions in (driven, sampled) for level in (1, 2)])
        yield (
            f"`{strategy}`, {budget:,} decisions",
            "F1 of medium and fast on a drive {:.3f} and {:.3f}; on sample trips {:.3f} and {:.3f}".format(
                *np.mean(scores, axis=0)
            ),
        )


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
    """What `replay` says from a slow hour and from half an hour at top speed, beside driving that day; and drift."""
    with scratch() as folder:
        world = World(hall(folder), **CROWD)
        model = calibrated(world, HOUR)
        *_, held = shielded(SiteRobot(world, 0), Driver(model), HOUR)
        *_, free = capped(SiteRobot(world, 0), lambda: SPEEDS[-1], HOUR)
        for how, seconds, mps in [("slow", HOUR, SPEEDS[0]), ("at top speed", HOUR / 2, SPEEDS[-1])]:
            found = replay(Driver(model), recording(SiteRobot(world, 0), seconds, mps))
            for name, said, robot in [("no shield", found.constant[-1], free), ("shielded", found.shielded, held)]:
                (low, high), (speed, rate) = said.near_misses_interval, outcome(robot)
                near_misses = f"{said.near_misses_per_km:.1f} in a km ({low:.1f} to {high:.1f}) against {rate:.1f}"
                yield (
                    f"Recorded {how}; {name}",
                    f"{found.metres / said.seconds:.2f} m/s against {speed:.2f}; {near_misses}",
                )
        for name, people in [("Another ordinary day", 6), ("Three times the people", 18)]:
            day = recording(SiteRobot(World(world.site, **CROWD | {"people": people}), 2), HOUR)
            yield name, replay(Driver(model), day).drift.sentence


BENCHMARKS = [parts, zones, rules, cpu, long_plans, commands, foretold]
