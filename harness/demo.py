"""The whole product on this machine: synthesise rules from a mistuned planner, then drive without and with them.

Then the same on a site, among people.
"""

import logging
import multiprocessing
import signal
import sys
from pathlib import Path
from typing import Any

from axpomcp_ros.msg import RunSummary, Verdict
from axpomcp_ros.srv import SynthesizeRules
from graph import Graph

from axpomcp_ros.cli.output import table
from axpomcp_ros.models.loading import load_speed_model
from axpomcp_ros.shield import causes

MISTUNED: dict[str, Any] = {"model": "velocity", "search": "textbook", "exploration": 50, "simulations": 4096}
SEED = 3  # of the hidden clutter, which is the same for both drives; four of the eight segments are clear
CROWD: dict[str, Any] = {"people": 6, "boxes": 5, "clutter": 30, "seed": 1}
SLOW_MINUTES, TRIPS = 15, 12


def synthesise(graph: Graph, **request: Any) -> str:
    """Gives the rule file's path."""
    rules = graph.call(SynthesizeRules, "synthesize_rules", 120, budget=300, **request)
    graph.forget("synthesize_rules")
    if not rules.success:
        sys.exit(f"Synthesis failed: {rules.message}")
    print(*(f"  {sentence}" for sentence in rules.sentences), sep="\n")
    print(f"  ({rules.decisions} decisions; stopped: {rules.stopped_because})")
    return str(rules.path)


def simulate(graph: Graph, **world: Any) -> RunSummary:
    summaries, others = graph.listen(RunSummary, "run_summary"), [n for n in graph.processes if n.poll() is None]
    nodes = [graph.start("simulator", "simulation", real_time_factor=1000, **world), *others]
    graph.wait(lambda: summaries or any(node.poll() is not None for node in nodes), "the drive", 120)
    graph.wait(lambda: summaries, "the drive's summary", 1)
    graph.stop(nodes[0])
    if summaries[0].late_steps:
        sys.exit(f"The planner was late in {summaries[0].late_steps} steps, so the drive proves nothing.")
    return summaries[0]


def drive(graph: Graph, **shield: Any) -> tuple[RunSummary, list[Verdict]]:
    verdicts = graph.listen(Verdict, "verdict")
    nodes = [
        graph.start("planner", "simulation", **MISTUNED),
        graph.start("shield", "simulation", model="velocity", **shield),
    ]
    summary = simulate(graph, model="velocity", seed=SEED)
    graph.stop(*nodes)
    return summary, list(verdicts)


def on_the_route(graph: Graph) -> None:
    names = load_speed_model("velocity").actions
    print("1. Synthesis queries a deliberately mistuned planner (textbook POMCP, c = 50) over ROS 2.")
    nodes = [
        graph.start("planner", "synthesis", **MISTUNED),
        graph.start("synthesis", "synthesis", model="velocity", output_folder=graph.folder),
    ]
    rules = synthesise(graph)
    graph.stop(*nodes)

    print("\n2. That planner drives the paper's route unshielded: no rules, and max_risk 1.")
    unshielded, _ = drive(graph, rules="none", max_risk=1)

    print("\n3. It drives the same route, with the same clutter, shielded.")
    shielded, verdicts = drive(graph, rules=rules)
    overrides = {v.step: v for v in verdicts if v.cause in (causes.RULE, causes.MAX_RISK)}
    for verdict in list({v.reason: v for v in overrides.values()}.values())[:5]:
        change = f"{names[verdict.requested]} lowered to {names[verdict.permitted]}"
        print(f"  step {verdict.step:2}: {change}: {verdict.reason}")
    print(f"  ({len(overrides)} of {len(shielded.speeds)} steps overridden)\n")

    rows: list[tuple[object, ...]] = [
        ("", "expected return", "collisions", "expected collisions", "seconds", "steps above slow")
    ]
    for name, s in {"unshielded": unshielded, "shielded": shielded}.items():
        faster = sum(speed > 0 for speed in s.speeds)
        rows.append(
            (name, f"{s.expected_return:.2f}", s.collisions, f"{s.expected_collisions:.2f}", round(s.seconds), faster)
        )
    print(*table(rows), sep="\n")
    if not any(shielded.speeds):
        sys.exit("The shielded robot never went above the slowest speed, so the rules are of no use.")


def prepare_site(folder: Path) -> None:
    """Calibrates the hall from a slow drive, and leaves the site's planner compiled."""
    from axpomcp_ros.planning.planner import Planner
    from axpomcp_ros.simulation.hall import calibrated, hall
    from axpomcp_ros.simulation.site_robot import World

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the demo ends this process itself
    logging.disable(logging.WARNING)  # of compiling, which would interrupt the story
    site = calibrated(World(hall(folder), **CROWD), 60 * SLOW_MINUTES, day=1)
    site.file.save(folder / "hall.yaml")
    Planner(site)


def on_the_site(graph: Graph) -> None:
    model = graph.folder / "hall.yaml"
    print(f"\n4. A warehouse with {CROWD['people']} people has been calibrated from {SLOW_MINUTES} slow minutes.")
    graph.start("planner", "simulation", model=model)
    graph.start("observer", "simulation", model=model)
    synthesis = graph.start("synthesis", "synthesis", model=model, output_folder=graph.folder)
    rules = synthesise(graph, output="hall_rules.yaml")
    graph.stop(synthesis)

    print(f"\n5. On another day the robot makes {TRIPS} trips between stations, unshielded and then shielded.\n")
    rows: list[tuple[object, ...]] = [("", "metres", "seconds", "near misses")]
    for name, shadow in {"unshielded": True, "shielded": False}.items():
        shield = graph.start("shield", "simulation", model=model, rules=rules, shadow=shadow)
        summary = simulate(graph, model=model, trips=TRIPS, **CROWD)
        graph.stop(shield)
        rows.append((name, round(summary.metres), round(summary.seconds), summary.near_misses))
    print(*table(rows), sep="\n")


def demonstrate(graph: Graph) -> None:
    preparation = multiprocessing.get_context("spawn").Process(target=prepare_site, args=[graph.folder], daemon=True)
    preparation.start()
    try:
        on_the_route(graph)
        preparation.join()
    finally:
        preparation.terminate()
    if preparation.exitcode:
        sys.exit("The site could not be calibrated.")
    on_the_site(graph)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    try:
        with Graph() as graph:
            demonstrate(graph)
    except TimeoutError as error:
        sys.exit(f"The demo failed: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
