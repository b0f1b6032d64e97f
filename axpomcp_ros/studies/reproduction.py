"""The paper's Figure 1: interval widths, F1 and shielded return against the runs spent, for each strategy."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from axpomcp_ros.files.text import replacing
from axpomcp_ros.models.loading import load_speed_model
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.planning.exact import Optimum
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.policy import LocalPolicy
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.rules import load_template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.studies import figures
from axpomcp_ros.studies.evaluation import record
from axpomcp_ros.synthesis.distance import TolerantRules
from axpomcp_ros.synthesis.fit import Fit, fit
from axpomcp_ros.synthesis.scores import f1
from axpomcp_ros.synthesis.strategies import STRATEGIES, synthesize
from axpomcp_ros.traces import Decisions

RUNS = range(5, 70, 5)
MEASURES = {
    **{f"width_x{i}": f"Interval of x{i}" for i in range(1, 5)},
    "decisions": "Decisions asked",
    "f1": "F1 on fresh runs",
    "return": "Return, the paper's shield",
    "return_with_max_risk": "Return, with max_risk too",
}


def reproduce(
    folder: Path,
    settings: Settings,
    *,
    seeds: int = 10,
    test_runs: int = 300,
    tolerance: float = 0,
    seed: int = 0,
    jobs: int | None = None,
    on_progress: Callable[[float], None] = lambda _: None,
) -> list[dict[str, Any]]:
    """Writes figure1.csv and figure1.png. Gives the CSV's rows: each measure's mean and standard error."""
    fresh = record(Planner(load_speed_model("velocity"), settings), test_runs, seed=seed + seeds)
    trials = (delayed(_trial)(name, seed + i, settings, fresh, tolerance) for name in STRATEGIES for i in range(seeds))
    results = []
    for result in Parallel(jobs, return_as="generator")(trials):
        results.append(result)
        on_progress(len(results) / (len(STRATEGIES) * seeds))
    table = np.reshape(results, (len(STRATEGIES), seeds, len(RUNS), len(MEASURES)))
    means, errors = table.mean(axis=1), table.std(axis=1, ddof=1) / seeds**0.5

    rows = []
    for s, strategy in enumerate(STRATEGIES):
        for r, runs in enumerate(RUNS):
            rows.append({"strategy": strategy, "runs": runs})
            for name, mean, error in zip(MEASURES, means[s, r].tolist(), errors[s, r].tolist(), strict=True):
                rows[-1] |= {name: round(mean, 5), f"{name}_error": round(error, 5)}
    with replacing(folder / "figure1.csv") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    figures.save(_plot(means, errors), folder / "figure1.png")
    return rows


def _trial(strategy: str, seed: int, settings: Settings, fresh: Decisions, tolerance: float) -> list[list[float]]:
    """A run is as many decisions as the route has steps. A strategy that has stopped keeps its last rule."""
    model = load_speed_model("velocity")
    template, policy = load_template("paper", model), LocalPolicy(Planner(model, settings))
    learner = synthesize(template, policy, strategy=strategy, budget=RUNS[-1] * model.steps, seed=seed)
    asked, fits = learner.decisions, {each.decisions: each for each in learner.fits}
    sizes = [min(runs * model.steps, len(asked)) for runs in RUNS]
    measured = {size: _measure(fits.get(size) or fit(template, asked[:size]), fresh, tolerance) for size in set(sizes)}
    return [measured[size] for size in sizes]


def _measure(best: Fit, fresh: Decisions, tolerance: float) -> list[float]:
    widths = [float(np.diff(np.clip(ends, 0, 1))[0]) for ends in best.intervals.values()]
    rules = TolerantRules(best.strict, tolerance) if tolerance else best.strict
    returns = [shielded_return(Shield(rules.model, rules, max_risk=bound), fresh) for bound in (1, None)]
    return [*widths, best.decisions, f1(best.strict, 2, fresh) or 0, *returns]


def shielded_return(shield: Shield, fresh: Decisions) -> float:
    """Speed does not change what this model senses, so a shield can be applied to runs after they are driven.

    The optimum less the regret is the same mean as the runs' own returns, with far less noise.
    """
    model = shield.model
    assert isinstance(model, Velocity)
    executed = [
        shield.decide(row, action)[0] for row, action in zip(fresh.features, fresh.actions.tolist(), strict=True)
    ]
    rewards = fresh.features[:, -1:] * model.pay - model.penalty * fresh.features[:, :-1] @ model.collision.T
    losses = model.discount**fresh.steps * (rewards.max(axis=1) - rewards[np.arange(len(fresh)), executed])
    return float(Optimum(model).value() - losses.sum() * model.steps / len(fresh))


@figures.styled()
def _plot(means: np.ndarray, errors: np.ndarray) -> Figure:
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    for m, (axes, title) in enumerate(zip(figure.subplots(2, 4).flat, MEASURES.values(), strict=True)):
        for s, strategy in enumerate(STRATEGIES):
            axes.errorbar(RUNS, means[s, :, m], errors[s, :, m], marker=".", capsize=2, linewidth=1, label=strategy)
        axes.set(title=title, xlabel="budget, in runs")
    figure.axes[list(MEASURES).index("decisions")].legend()
    return figure
