"""Every command from start to exit, on a usual input and on one ten times its size."""

import tempfile
from pathlib import Path

import numpy as np
from measuring import cost, median_time
from samples import segments, write_variant


def help_text():
    yield "`axpomcp --help`", f"{median_time(lambda: cost('--help', '.')):.2f} s"


def write_inputs(folder, scale):
    write_variant(folder / "long.yaml", segments=segments(*[5] * (200 * scale)))
    turns = np.random.default_rng(0).normal(0, 0.1, 10_000 * scale).cumsum()
    points = 0.1 * np.column_stack([np.cos(turns), np.sin(turns)]).cumsum(axis=0)
    np.savetxt(folder / "points.csv", points, fmt="%.3f", delimiter=",", header="x,y", comments="")
    smoother = "velocity_smoother: {ros__parameters: {max_velocity: [1.2, 0, 2]}}\n"
    monitor = "collision_monitor:\n  ros__parameters:\n    cmd_vel_in_topic: cmd_vel_smoothed\n"
    others = (f"    parameter_{i}: {i}\n" for i in range(3000 * scale))
    (folder / "nav2_params.yaml").write_text(smoother + monitor + "".join(others))
    states = 1000 * scale
    rows = (
        f"T: {a} : {s} : {(s + a) % states} 1\nR: {a} : {s} : * : * {s % 7 - a}\n"
        for a in range(4)
        for s in range(states)
    )
    head = f"discount: 0.95\nstates: {states}\nactions: 4\nobservations: 2\nstart: 0\nO: * uniform\n"
    (folder / "ring.pomdp").write_text(head + "".join(rows))


def scaling():
    lines = {
        "plan long.yaml": "1,000 subsegments",
        "plan ring.pomdp": "1,000 states",
        "evaluate velocity --runs {runs} --search textbook --trace trace.csv": "100 runs",
        "synthesize long.yaml default -o long_rules.yaml": "1,000 subsegments",
        "fit velocity paper trace.csv -o rules.yaml": "3,500 decisions",
        "fit velocity auto trace.csv -o auto.yaml": "3,500 decisions, with `auto`",
        "synthesize velocity auto --search textbook --budget {budget} -o auto.yaml": "1,000 decisions, with `auto`",
        "check velocity rules.yaml trace.csv --report report.html": "3,500 decisions, with a report",
        "check long.yaml long_rules.yaml": "1,000 subsegments",
        "route points.csv -o site.yaml": "10,000 points",
        "nav2 nav2_params.yaml -o shielded.yaml": "3,000 parameters",
    }
    costs = {}
    for scale in (1, 1, 10):  # the first round warms the compile cache
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), scale)
            costs[scale] = [cost(line.format(runs=100 * scale, budget=1000 * scale), folder) for line in lines]
    for (line, size), usual, large in zip(lines.items(), costs[1], costs[10], strict=True):
        figure = "{:.1f} s, {} MB; ten times that: {:.1f} s, {} MB".format(*usual, *large)
        yield f"`{line.split()[0]}`, {size}", figure


BENCHMARKS = [help_text, scaling]
