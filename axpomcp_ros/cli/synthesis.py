"""`synthesize` and `fit`."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import progress, show, table
from axpomcp_ros.files.errors import InputError, located

if TYPE_CHECKING:
    from axpomcp_ros.models import Model
    from axpomcp_ros.rules import Auto, Template
    from axpomcp_ros.synthesis.fit import Fit


class Strategy(str, Enum):
    active = "active"
    steered = "steered"
    passive = "passive"


def synthesize(
    model: o.ModelName,
    template: o.TemplateName,
    output: o.Output,
    strategy: Annotated[
        Strategy, Option(case_sensitive=False, help="steered is the paper's Active XPOMCP; passive is XPOMCP.")
    ] = Strategy.active,
    budget: Annotated[int, Option(metavar="DECISIONS", help="The most to ask of the planner.")] = 1000,
    comparisons: o.Comparisons = None,
    policy: o.OwnPolicy = None,
    search: o.Search = o.SearchKind.tuned,
    simulations: o.Simulations = None,
    seconds: o.Seconds = None,
    exploration: o.Exploration = None,
    seed: o.Seed = 0,
    horizon: o.Horizon = None,
    json: o.Json = False,
) -> None:
    """Query the planner, fit a template to its answers, and write a rule file."""
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models import load_model

    world, settings = (load_model(model, horizon=horizon), o.settings(search, simulations, seconds, exploration))
    form = _template(template, world, comparisons)
    require_writable(output, inputs=(model, policy or model, *o.map_files(world.map_path)))

    from axpomcp_ros.planning.planner import Planner
    from axpomcp_ros.planning.policy import LocalPolicy
    from axpomcp_ros.synthesis import strategies
    from axpomcp_ros.synthesis.cost import sentence_of
    from axpomcp_ros.synthesis.fit import require_satisfiable

    with located(template):
        require_satisfiable(form)
    asked = o.own_policy(policy) if policy else LocalPolicy(Planner(world, settings))
    with progress("Asking the planner") as advance:
        learner = strategies.synthesize(
            form,
            asked,
            strategy=strategy.value,
            budget=budget,
            seed=seed,
            on_fit=lambda f: advance(f.decisions / budget),
        )
    learner.save(output)
    content, lines = _describe(learner.result)
    ending = f"Stopped: {learner.stopped_because}. Wrote {output}."
    content |= {"stopped_because": learner.stopped_because, "return_lost": learner.cost and learner.cost.lost}
    show(json, content, [*lines, sentence_of(learner.cost), ending])


def fit(
    model: o.ModelName,
    template: o.TemplateName,
    traces: Annotated[list[Path], Argument(metavar="TRACE...", help="CSV traces or XES logs, plain or gzipped.")],
    output: o.Output,
    time_limit: Annotated[
        float, Option(min=0, metavar="SECONDS", help="Then the best rule so far is written, marked as not optimal.")
    ] = 60,
    comparisons: o.Comparisons = None,
    horizon: o.Horizon = None,
    json: o.Json = False,
) -> None:
    """Fit a template to recorded decisions, and write a rule file."""
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models import load_model
    from axpomcp_ros.synthesis.fit import fit as solve
    from axpomcp_ros.traces import load_traces

    world = load_model(model, horizon=horizon)
    form = _template(template, world, comparisons)
    require_writable(output, inputs=(model, *traces, *o.map_files(world.map_path)))
    with progress("Fitting"):
        decisions = load_traces(world, *traces)
        with located(template):
            best = solve(form, decisions, time_limit=time_limit)
    best.save(output)
    content, lines = _describe(best)
    show(json, content, [*lines, f"Wrote {output}."])


def _template(name: str, model: "Model", comparisons: int | None) -> "Template | Auto":
    from axpomcp_ros.rules import Auto, load_template

    template = load_template(name, model)
    if isinstance(template, Auto):
        return template._replace(comparisons=comparisons)
    if comparisons:
        raise InputError("--comparisons is for the template auto; another template says how many it has")
    return template


def _describe(best: "Fit") -> tuple[dict[str, Any], list[str]]:
    strict, loose = best.strict, best.loose.values
    content = {
        "decisions": best.decisions,
        "violations": best.violations,
        "optimal": best.optimal,
        "values": strict.values,
        "loose": loose,
        "intervals": best.intervals,
        "never": [strict.model.actions[action] for action in sorted(strict.never)],
        "sentences": strict.sentences(),
        "comparisons": strict.comparisons,
        "options": {
            strict.model.actions[action]: [each._asdict() for each in options]
            for action, options in best.options.items()
        },
    }
    rows = [
        (name, value, loose[name], "{:.6g} to {:.6g}".format(*best.intervals[name]))
        for name, value in strict.values.items()
    ]
    sizes = [
        (strict.model.actions[action], each.comparisons, f"{each.f1:.3f}", "chosen" if each.chosen else "")
        for action, options in best.options.items()
        for each in options
    ]
    quality = "the fewest possible" if best.optimal else "NOT proved to be the fewest"
    return content, [
        *strict.sentences(),
        *(table([("variable", "strict", "loose", "interval"), *rows]) if rows else []),
        *(table([("action", "comparisons", "F1", ""), *sizes]) if sizes else []),
        f"{best.violations:,} violations in {best.decisions:,} decisions, {quality}.",
    ]
