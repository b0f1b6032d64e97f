"""The whole product on this machine: synthesise rules from a mistuned planner, then drive without and with them."""

import signal
import sys
from typing import Any

from axpomcp_ros.cli.output import table
from axpomcp_ros.models.loading import load_velocity
from axpomcp_ros.msg import RunSummary, Verdict
from axpomcp_ros.nodes.processes import Graph
from axpomcp_ros.srv import SynthesizeRules

MISTUNED: dict[str, Any] = {"model": "velocity", "search": "textbook", "exploration": 50, "simulations": 4096}
SEED = 3  # of the hidden clutter, which is the same for both drives; four of the eight segments are clear


def drive(graph: Graph, **shield: Any) -> tuple[RunSummary, list[Verdict]]:
    summaries, verdicts = graph.listen(RunSummary, "run_summary"), graph.listen(Verdict, "verdict")
    nodes = [
        graph.start("planner", "simulation", **MISTUNED),
        graph.start("shield", "simulation", model="velocity", **shield),
        graph.start("simulator", "simulation", model="velocity", seed=SEED, real_time_factor=1000),
    ]
    graph.wait(lambda: summaries or any(node.poll() is not None for node in nodes), "the drive", 120)
    graph.wait(lambda: summaries, "the drive's summary", 1)
    graph.stop(*nodes)
    if summaries[0].late_steps:
        sys.exit(f"The planner was late in {summaries[0].late_steps} steps, so the drive proves nothing.")
    return summaries[0], list(verdicts)


def demonstrate(graph: Graph) -> None:
    names = load_velocity("velocity").actions
    print("1. Synthesis queries a deliberately mistuned planner (textbook POMCP, c = 50) over ROS 2.")
    nodes = [
        graph.start("planner", "synthesis", **MISTUNED),
        graph.start("synthesis", "synthesis", model="velocity", output_folder=graph.folder),
    ]
    rules = graph.call(SynthesizeRules, "synthesize_rules", 120, budget=300)
    graph.stop(*nodes)
    if not rules.success:
        sys.exit(f"Synthesis failed: {rules.message}")
    print(*(f"  {sentence}" for sentence in rules.sentences), sep="\n")
    print(f"  ({rules.decisions} decisions; stopped: {rules.stopped_because})")

    print("\n2. That planner drives the paper's route unshielded: no rules, and max_risk 1.")
    unshielded, _ = drive(graph, rules="none", max_risk=1)

    print("\n3. It drives the same route, with the same clutter, shielded.")
    shielded, verdicts = drive(graph, rules=rules.path)
    overrides = {v.step: v for v in verdicts if v.cause in ("rule", "max_risk")}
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
