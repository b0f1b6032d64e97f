"""Rules with no template, beside scikit-learn's decision tree on the same features."""

import functools
import itertools
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from measuring import DATA, NO_DATA, timed
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from axpomcp_ros.models import load_model
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.policy import LocalPolicy
from axpomcp_ros.rules import Auto
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.studies.evaluation import evaluate, record
from axpomcp_ros.synthesis.strategies import synthesize
from axpomcp_ros.traces import Decisions

SEEDS = range(10)
BUDGET = 1000  # the default; the tree gets four times as many decisions
LEAVES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
DRIVEN = 2000  # decisions of each seed, with the rules and without

model_of = functools.cache(load_model)


def ordinary(planner, count, seed):
    """That many decisions of ordinary runs."""
    runs, found = [], 0
    for number in itertools.count(seed * 100_000):
        runs.append(record(planner, 1, seed=number))
        if (found := found + len(runs[-1])) >= count:
            return Decisions.joined(runs)[:count]


def mean_f1(model, test, accepted):
    """Over the actions that have rules and that the test shows. `accepted` is [decision] for each of them."""
    labels = {action: model.labels(action, test.actions) for action in accepted}
    return np.mean([f1_score(labels[action], accepted[action]) for action in accepted if labels[action].any()])


def one_seed(source, seed):
    model = model_of(source)
    planner = Planner(model)
    seconds, learner = timed(lambda: synthesize(Auto(model), LocalPolicy(planner), budget=BUDGET, seed=seed))
    rules = learner.result.strict
    train, test = ordinary(planner, 4 * BUDGET, 100 + seed), ordinary(planner, 2 * BUDGET, 200 + seed)
    ruled = list(rules.template.formulas)
    runs = max(20, int(DRIVEN * (test.steps == 0).mean()))
    trees = []
    for leaves in LEAVES:
        tree = DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0).fit(train.features, train.actions)
        said = tree.predict(test.features)
        trees.append(
            (mean_f1(model, test, {each: model.labels(each, said) for each in ruled}), tree.get_n_leaves() - 1)
        )
    ours = (
        mean_f1(model, test, {action: rules.accepts(action, test.features) for action in ruled}),
        rules.comparisons,
        learner.result.decisions,
        seconds,
        evaluate(model, shield=Shield(model, rules), runs=runs, seed=300 + seed).expected_return,
        evaluate(model, runs=runs, seed=300 + seed).expected_return,
    )
    return ours, trees


def compare(source):
    ours, trees = map(np.array, zip(*Parallel(2)(delayed(one_seed)(str(source), seed) for seed in SEEDS), strict=True))
    f1, comparisons, decisions, seconds, shielded, bare = ours.mean(axis=0)
    tree_f1, tree_size = max(trees.mean(axis=0).tolist(), key=lambda each: round(each[0], 3))
    error = (ours[:, -2] - ours[:, -1]).std(ddof=1) / len(SEEDS) ** 0.5
    yield (
        f"`auto` on `{Path(source).name}`",
        f"F1 {f1:.3f} in {comparisons:.1f} comparisons, from {decisions:.0f} decisions in {seconds:.1f} s; "
        f"the tree: {tree_f1:.3f} in {tree_size:.1f}; return {shielded:.3f} ± {error:.3f} against {bare:.3f}",
    )


def tiger():
    return compare("tiger")


def velocity():
    return compare("velocity")


def look_first():
    return compare("look_first")


def rocksample():
    return compare("rocksample_7_8")


def network():
    return compare(DATA / "pomdp" / "network.pomdp") if DATA.is_dir() else [("network.pomdp", NO_DATA)]


def battery():
    return compare(Path(__file__).parents[1] / "examples" / "battery.py")


BENCHMARKS = [tiger, velocity, look_first, rocksample, network, battery]
