"""What synthesis asks of the planner, how good its rules are, and how fast the fit is."""

import functools
import tempfile

import numpy as np
import z3
from joblib import Parallel, delayed
from measuring import DATA, NO_DATA, command, mean_and_error, median_time, timed
from samples import decisions

from axpomcp_ros.models import load_model
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.policy import LocalPolicy
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.rules import Template, load_template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.studies.evaluation import evaluate, record
from axpomcp_ros.synthesis.fit import fit
from axpomcp_ros.synthesis.scores import f1
from axpomcp_ros.synthesis.strategies import synthesize
from axpomcp_ros.traces import load_traces

MODEL = load_model("velocity")
PAPER, DEFAULT = load_template("paper", MODEL), load_template("default", MODEL)
SEEDS = range(10)


def learn(template, settings, seed, **options):
    return synthesize(template, LocalPolicy(Planner(MODEL, settings)), seed=seed, **options).result


def learn_all(template, settings, **options):
    return Parallel(2)(delayed(learn)(template, settings, seed, **options) for seed in SEEDS)


@functools.cache
def fresh(settings, runs):
    """Ordinary runs, on a seed that synthesis never uses."""
    halves = Parallel(2)(
        delayed(lambda s: record(Planner(MODEL, settings), runs // 2, seed=s))(s) for s in (1000, 1001)
    )
    return type(halves[0]).joined(halves)


def best_f1(found):
    """Over all thresholds of the paper's rule, by brute force."""
    beliefs, rows = np.unique(found.features[:, :3].round(9), axis=0, return_inverse=True)
    fast, total = np.bincount(rows.ravel(), found.actions == 2), np.bincount(rows.ravel())
    clear, light, heavy = (column >= np.append(column, np.inf)[:, None] for column in (beliefs * [1, 1, -1]).T)
    pairs = np.unique((clear[:, None] & light).reshape(-1, len(beliefs)), axis=0)
    singles = np.unique((clear[:, None] | heavy).reshape(-1, len(beliefs)), axis=0)
    return max((2 * ((single | pairs) @ fast) / ((single | pairs) @ total + fast.sum())).max() for single in singles)


def paper_rule():
    settings = Settings(search="textbook", simulations=2**15, exploration=103)
    test = fresh(settings, 400)
    yield "Best F1 that any thresholds of the paper's rule reach, `textbook` at 2^15", f"{best_f1(test):.3f}"
    fits = learn_all(PAPER, settings, budget=85)
    yield "F1 of `active` within 85 decisions", mean_and_error([f1(each.strict, 2, test) for each in fits])
    for strategy in ("active", "steered", "passive"):
        fits = learn_all(PAPER, settings, strategy=strategy, budget=175)
        yield f"F1 of `{strategy}` within 175 decisions", mean_and_error([f1(each.strict, 2, test) for each in fits])


def default_rule():
    fits, test = learn_all(DEFAULT, Settings()), fresh(Settings(), 400)
    scores = mean_and_error([f1(each.strict, 2, test) for each in fits])
    yield (
        "F1 for fast, `default` template and planner",
        f"{scores}, from {np.mean([each.decisions for each in fits]):.0f} decisions",
    )
    bare = evaluate(MODEL, runs=200).expected_return
    costs = [bare - evaluate(MODEL, shield=Shield(MODEL, each.strict), runs=200).expected_return for each in fits]
    yield "Return lost by shielding the default planner", f"mean {np.mean(costs):.4f}, worst {max(costs):.4f}"


def mistuned_planner():
    for power, runs in [(11, 200), (15, 20)]:
        settings = Settings(search="textbook", simulations=2**power, exploration=50)
        fits = learn_all(DEFAULT, settings)
        shields = {
            "unshielded": lambda _: None,
            "rules alone": lambda rules: Shield(MODEL, rules, max_risk=1),
            "`max_risk` alone": lambda _: Shield(MODEL, None),
            "both": lambda rules: Shield(MODEL, rules),
        }
        figures = []
        for name, make in shields.items():
            regrets = [
                evaluate(MODEL, settings, shield=make(each.strict), runs=runs, seed=100 + seed, jobs=2).regret
                for seed, each in enumerate(fits)
            ]
            figures.append(f"{name} {mean_and_error(regrets, 2)}")
        yield f"Regret of `textbook` at c = 50 and 2^{power}, with rules learned from it", "; ".join(figures)


def plain_z3(found):
    """One soft constraint for each decision, over real variables. It finds the count alone."""
    x1, x2, x3, x4 = z3.Reals("x1 x2 x3 x4")
    optimiser = z3.Optimize()
    for (clear, light, heavy, _), action in zip(found.features.tolist(), found.actions.tolist(), strict=True):
        rule = z3.Or(clear >= x1, heavy <= x2, z3.And(clear >= x3, light >= x4))
        goal = optimiser.add_soft(rule if action == 2 else z3.Not(rule))
    optimiser.check()
    return goal.value().as_long()


def recorded_fit():
    if not DATA.is_dir():
        yield "Fit", NO_DATA
        return
    path = DATA / "traces" / "velocity_100_runs.csv"
    found = load_traces(MODEL, path)
    ours, (theirs, violations) = median_time(lambda: fit(PAPER, found)), timed(lambda: plain_z3(found))
    figure = f"{ours:.2f} s, {theirs / ours:.0f} times faster than plain z3's {theirs:.1f} s"
    yield (
        "Exact fit of 3,500 recorded decisions",
        f"{figure}; violations {fit(PAPER, found).violations} and {violations}",
    )
    with tempfile.TemporaryDirectory() as folder:
        yield (
            "The same through `axpomcp fit`",
            f"{median_time(lambda: command('fit', 'velocity', 'paper', path, '-o', 'r.yaml', cwd=folder)):.2f} s",
        )


def noisy(count, flips):
    rng = np.random.default_rng(count)
    beliefs = rng.dirichlet([1, 1, 1], count)
    clear, light, heavy = (beliefs + rng.normal(0, 0.03, beliefs.shape)).T
    fast = ((clear >= 0.85) | (heavy <= 0.03) | ((clear >= 0.7) & (light >= 0.15))) ^ (rng.random(count) < flips)
    return decisions(np.column_stack([beliefs, np.ones(count)]), 2 * fast)


def noisy_fit():
    for count, flips in [(35_000, 0.02), (35_000, 0.2), (350_000, 0.02)]:
        seconds, best = timed(functools.partial(fit, PAPER, noisy(count, flips)))
        yield f"{count:,} distinct beliefs, blurred, {flips:.0%} flipped", f"{seconds:.1f} s, optimal: {best.optimal}"
    line = Template(MODEL, {"fast": "p(0) >= x1 + x2 * p(2)"})
    for count, flips in [(350, 0.02), (3500, 0.02), (350, 0.2)]:
        seconds, best = timed(functools.partial(fit, line, noisy(count, flips), time_limit=30))
        what = f"Two variables in one comparison: {count:,} beliefs, {flips:.0%} flipped"
        yield what, f"{seconds:.2f} s, optimal: {best.optimal}"


def default_synthesis():
    with tempfile.TemporaryDirectory() as folder:
        seconds = median_time(lambda: command("synthesize", "velocity", "default", "-o", "r.yaml", cwd=folder))
    yield "Default synthesis from the command line, warm", f"{seconds:.1f} s"


BENCHMARKS = [paper_rule, default_rule, mistuned_planner, recorded_fit, noisy_fit, default_synthesis]
