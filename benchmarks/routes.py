"""On a route: the observer's and calibration's speed, the honesty of its intervals, and what the chain gains."""

import math
import tempfile
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from measuring import DATA, NO_DATA, command, cost, mean_and_error, timed
from recordings import carmen_log, carmen_messages, drive, shielded_drive, simulated_messages, write_bag
from samples import site, tallied, write_map

from axpomcp_ros.api import Driver, load_model
from axpomcp_ros.calibration.route_tables import calibrate
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.simulation import laser
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.map_file import load_map

HALL = [(1, 0.7), (10.5, 0.7), (10.5, 7), (1, 7), (1, 4), (8, 4)]


def scans():
    with tempfile.TemporaryDirectory() as folder:
        static = load_map(write_map(Path(folder)))
    for steps in (35, 10_000):
        model = site([(1, 0.7), (10, 0.7), *((10 + 5 * (i % 2), 0.7 + 5 * i) for i in range(1, steps // 7))])
        observer, rng, times = Observer(model), np.random.default_rng(0), []
        observer.on_map(static)
        for tick, x in enumerate(np.linspace(1, 9.5, 600)):
            pose = Pose(x, 0.7, 0)
            scan = laser.cast(pose, static, np.array([[4.5, 1.0, laser.RADIUS]]), rng, 1080)
            seconds, _ = timed(
                lambda o=observer, s=scan, t=tick / 10, p=pose: (
                    o.on_scan(read_beams(s), t),
                    o.on_pose(p, t),
                    o.report(),
                )
            )
            times.append(seconds * 1e3)
        assert observer.run.step == 8
        yield (
            f"A scan of 1,080 beams and its pose, on {model.steps:,} subsegments",
            f"{np.mean(times):.2f} ms; 99th {np.percentile(times, 99):.2f} ms",
        )


def calibration_speed():
    with tempfile.TemporaryDirectory() as folder:
        folder, model = Path(folder), site(HALL)
        model.file.save(folder / "site.yaml")
        static = load_map(write_map(folder))
        recorded = list(simulated_messages(model, static, 1, period=0.1, beams=1080))
        for copies in (2, 20):
            bag = write_bag(folder / f"bag{copies}", recorded * copies)
            seconds, size = cost(f"calibrate site.yaml {bag.name} --map map.yaml -o out.yaml", folder)
            driven = copies * sum(topic == "/scan" for topic, _ in recorded) / 10
            figure = f"{driven / seconds:.0f} times real time, {size} MB"
            yield f"`calibrate` on {driven / 60:.0f} minutes of 1,080 beams at 10 Hz", figure


def covered(seed, passes, tables):
    found = calibrate(tallied(np.random.default_rng(seed), passes, **tables), collisions=True).intervals
    truth = np.array([tables["prior"], tables["obstacle"], *tables["collision"]])
    bounds = np.array(list(found.values()))
    return (bounds[:, 1] <= truth) & (truth <= bounds[:, 2])


def coverage():
    collision = [[0.002, 0.01, 0.03], [0.01, 0.056, 0.11], [0.02, 0.14, 0.25]]
    cases = {"well-separated": [0.1, 0.5, 0.9], "the paper's": [0.44, 0.79, 0.86]}
    for name, obstacle in cases.items():
        tables = {"prior": [0.5, 0.3, 0.2], "obstacle": obstacle, "collision": collision}
        hits = np.array(Parallel(2)(delayed(covered)(seed, 150, tables) for seed in range(40)))
        figure = (
            f"prior {hits[:, 0].mean():.0%}, observations {hits[:, 1].mean():.0%}, collisions {hits[:, 2:].mean():.0%}"
        )
        yield f"Truth inside the 90% intervals, {name} observation table (40 sets of 150 passes)", figure


def outcome(folder, policy, seed):
    truth, static, rng = (
        load_model(folder / "site.yaml"),
        load_map(folder / "map.yaml"),
        np.random.default_rng([7, seed]),
    )
    if policy == "shielded":
        driver = Driver(folder / "calibrated.yaml", folder / "rules.yaml", map=folder / "map.yaml")
        robot = shielded_drive(truth, static, rng, driver)
    else:
        *_, (robot, _) = drive(truth, None, rng, lambda _: truth.mps[policy], period=0.25, beams=4)
    return robot.seconds, robot.collisions


def whole_chain(runs=100):
    """The site's true tables are not the paper's, and the robot knows only what calibration finds."""
    with tempfile.TemporaryDirectory() as folder:
        folder = Path(folder)
        truth = site(HALL, prior=[6, 2, 2], observations={"free": [0.9, 0.4, 0.15], "obstacle": [0.1, 0.6, 0.85]})
        truth.file.save(folder / "site.yaml")
        site(HALL, calibrated=False).file.save(folder / "route.yaml")
        write_bag(
            folder / "bag", simulated_messages(truth, load_map(write_map(folder)), 30, levels=[2, 1, 2], period=0.25)
        )
        command(
            "calibrate",
            "route.yaml",
            "bag",
            "--map",
            "map.yaml",
            "--collision-topic",
            "bumper",
            "-o",
            "calibrated.yaml",
            cwd=folder,
        )
        command("synthesize", "calibrated.yaml", "default", "-o", "rules.yaml", cwd=folder)
        for name, policy in {"always slow": 0, "always fast": 2, "calibrated and shielded": "shielded"}.items():
            seconds, collisions = zip(
                *Parallel(2)(delayed(outcome)(folder, policy, seed) for seed in range(runs)), strict=True
            )
            yield (
                f"{runs} runs in the laser simulation, {name}",
                f"{mean_and_error(seconds, 0)} s, {mean_and_error(collisions, 2)} collisions",
            )


def intel_lab():
    if not DATA.is_dir():
        yield "Intel Research Lab", NO_DATA
        return
    with tempfile.TemporaryDirectory() as folder:
        write_bag(Path(folder, "bag"), carmen_messages(carmen_log(DATA / "laser" / "intel_corrected.clf.bz2")))
        route = command("route", "bag", "-o", "site.yaml", cwd=folder)
        found = command("calibrate", "site.yaml", "bag", "-o", "site.yaml", cwd=folder)
    yield (
        "Intel Research Lab",
        f"{math.floor(route['metres'])} m, {route['segments']} segments, "
        f"{found['subsegments']} of {route['subsegments']} subsegments observed, {found['unknown']} unknown",
    )
    for name, estimates in found["estimates"].items():
        cells = [
            f"{p:.2f} ({low:.2f} to {high:.2f})"
            for p, (low, high) in zip(estimates, found["intervals"][name], strict=True)
        ]
        yield f"Its {name} for clear, light and heavy", ", ".join(cells)
    yield (
        "Difficulties that it cannot tell apart",
        "; ".join(" and ".join(pair) for pair in found["indistinct"]) or "none",
    )


BENCHMARKS = [scans, calibration_speed, coverage, whole_chain, intel_lab]
