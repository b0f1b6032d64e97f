"""`plan` and `evaluate`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import progress, show, table
from axpomcp_ros.files.errors import InputError, located

if TYPE_CHECKING:
    from axpomcp_ros.models import History, Model


def plan(
    model: o.ModelName,
    more_history: Annotated[list[str] | None, Argument(metavar="STEP", help="More of --history, after spaces.")] = None,
    history: Annotated[
        list[str] | None,
        Option(metavar="ACTION:OBSERVATION,...", help="The steps so far, such as slow:free,slow:unknown."),
    ] = None,
    search: o.Search = o.SearchKind.tuned,
    simulations: o.Simulations = None,
    seconds: o.Seconds = None,
    exploration: o.Exploration = None,
    seed: o.Seed = 0,
    horizon: o.Horizon = None,
    json: o.Json = False,
) -> None:
    """Make one decision, and explain it."""
    from axpomcp_ros.models import load_model

    world, settings = (load_model(model, horizon=horizon), o.settings(search, simulations, seconds, exploration))
    with located("--history"):
        belief = world.replay(_history([*(history or []), *(more_history or [])], world))

    from axpomcp_ros.planning.planner import Planner

    decision = Planner(world, settings).decide(belief, seed=seed)
    features = world.features(belief).tolist()
    probabilities = dict(zip(world.states, features, strict=False))
    likeliest = sorted(probabilities, key=lambda state: -probabilities[state])[:12]
    if len(probabilities) > len(likeliest):
        likeliest = [state for state in likeliest if probabilities[state]]
    rows = list(zip(world.actions, decision.q.tolist(), decision.visits.tolist(), strict=True))
    content = {
        "action": world.actions[decision.action],
        "step": belief.step,
        "belief": probabilities,
        "features": features,
        "surprised": belief.surprised,
        "q": {name: q for name, q, _ in rows},
        "visits": {name: visits for name, _, visits in rows},
        "simulations": decision.simulations,
    }
    lines = [
        f"Step {belief.step}: {content['action']}",
        "Belief: " + ", ".join(f"{state} {p:.3g}" for state, p in probabilities.items() if state in likeliest),
    ]
    if belief.surprised:
        lines.append("An observation was impossible under the model; the belief restarted from it.")
    show(json, content, [*lines, *table([("action", "estimated return", "simulations"), *rows])])


def _history(words: list[str], model: "Model") -> "History":
    steps = []
    for word in ",".join(words).replace(" ", ",").split(","):
        if not word:
            continue
        action, colon, observation = word.rpartition(":")
        taken = model.action_index(action) if colon else model.safe_action
        if taken is None:
            raise InputError(f"write '{word}' as ACTION:OBSERVATION")
        steps.append((taken, model.observation_index(observation)))
    return steps


def evaluate(
    model: o.ModelName,
    rules: Annotated[
        str | None, Option(metavar="FILE|none", help="Shield with these rules; none applies max_risk alone.")
    ] = None,
    policy: o.OwnPolicy = None,
    max_risk: Annotated[float | None, Option(min=0, max=1, metavar="P", help="In place of the model's.")] = None,
    mask: Annotated[bool, Option("--mask", help="Shield by masking the search's root, as the authors do.")] = False,
    tolerance: o.Tolerance = 0,
    runs: Annotated[int, Option(metavar="N", help="Runs to average over.")] = 100,
    jobs: o.Jobs = 1,
    trace: Annotated[Path | None, Option(metavar="OUT.csv", help="Record every decision.")] = None,
    search: o.Search = o.SearchKind.tuned,
    simulations: o.Simulations = None,
    seconds: o.Seconds = None,
    exploration: o.Exploration = None,
    seed: o.Seed = 0,
    horizon: o.Horizon = None,
    json: o.Json = False,
) -> None:
    """Drive closed-loop runs, with no shield unless --rules is given."""
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models import load_model
    from axpomcp_ros.shield.decision import Shield, load_shield

    world, settings = (load_model(model, horizon=horizon), o.settings(search, simulations, seconds, exploration))
    if rules is None and (mask or tolerance or max_risk is not None):
        raise InputError("--mask, --tolerance and --max-risk need --rules, with a rule file or none")
    shield = None if rules is None else load_shield(rules, world, max_risk=max_risk)
    if shield and shield.rules and tolerance:
        from axpomcp_ros.synthesis.distance import TolerantRules

        shield = Shield(world, TolerantRules(shield.rules, tolerance), max_risk=max_risk)
    if trace:
        require_writable(trace, inputs=(model, rules or model, policy or model, *o.map_files(world.map_path)))

    from axpomcp_ros.studies import evaluation

    own = o.own_policy(policy) if policy else None
    with progress("Driving") as advance:
        result = evaluation.evaluate(
            world,
            settings,
            policy=own,
            shield=shield,
            mask=mask,
            runs=runs,
            seed=seed,
            jobs=jobs,
            trace=trace,
            on_progress=advance,
        )

    def estimate(mean: float | None, error: float | None) -> str:
        return f"{mean:.4f}" + (f" +/- {error:.4f}" if error is not None else "")

    def counts(by_name: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in by_name.items())

    rows = [
        ("expected return", estimate(result.expected_return, result.standard_error)),
        ("optimal return", result.optimal_return),
        ("regret", result.no_regret_because or estimate(result.regret, result.regret_standard_error)),
        (f"expected {world.risk_events}", result.expected_collisions),
        ("expected seconds", result.expected_seconds),
        ("actions", counts(result.actions)),
        ("overrides", counts(result.overrides_by_cause) or "0" if shield else "no shield"),
        ("simulations a second", None if policy else f"{result.simulations_per_second:,.0f}"),
    ]
    lines = [f"{result.runs:,} runs of {world.name}", *table([row for row in rows if row[1] is not None])]
    basis = world.basis
    show(json, dataclasses.asdict(result) | {"basis": basis}, [*lines, basis] if basis else lines)
