"""Where the rules that fit nearly as well as the best one disagree. That is where an answer teaches most."""

import math

import numpy as np

from axpomcp_ros.models.model import draw
from axpomcp_ros.rules import Template, formula
from axpomcp_ros.rules.formula import linear
from axpomcp_ros.synthesis.fit import Fit
from axpomcp_ros.synthesis.problem import distinct
from axpomcp_ros.traces import Decisions

SWEEPS = 10
CANDIDATES = 128  # values weighed for a variable at a time
# The most that one answer counts, in log odds. So no single answer settles a belief.
TRUST = 1.5


def doubt(best: Fit, decisions: Decisions, beliefs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row of `beliefs`, from 0 to 0.5: the weight of the minority among near-best rules.

    The rules are drawn by Gibbs sampling, each weighted down for every decision that it violates.
    """
    template = best.strict.template
    features, rows = distinct(np.vstack([decisions.features, beliefs]) * _named(template))
    asked, rows = rows[: len(decisions)], rows[len(decisions) :]
    costs = {  # of accepting each belief rather than rejecting it
        action: np.bincount(asked, np.where(template.model.labels(action, decisions.actions), -1.0, 1.0), len(features))
        for action in template.formulas
    }
    noise = (best.violations + 1) / (len(decisions) * len(costs) + 2)
    trust = min(TRUST, max(0.5, math.log(max(1 - noise, 1e-9) / noise)))

    votes: dict[int, list[np.ndarray]] = {action: [] for action in template.formulas}
    for values in (dict(best.strict.values), dict(best.loose.values)):
        for variable in template.variables * SWEEPS:
            candidates = _candidates(template, variable, values, features, rng)
            trial = values | {variable: candidates[:, None]}
            truths = {
                action: formula.holds(each, features, trial)
                for action, each in template.formulas.items()
                if variable in formula.variables(each)
            }
            cost = np.sum([truth @ costs[action] for action, truth in truths.items()], axis=0)
            cost[~np.broadcast_to(template.allows(trial), (len(candidates), 1))[:, 0]] = np.inf
            weights = np.exp(-trust * (cost - cost.min()))
            for action, truth in truths.items():
                votes[action].append(weights @ truth / weights.sum())
            values[variable] = candidates[draw(weights, rng)]

    result = np.zeros(len(features))
    for action, cast in votes.items():
        if cast:
            share = np.mean(cast, axis=0)
            between = best.strict.accepts(action, features) != best.loose.accepts(action, features)
            result = np.max([result, np.minimum(share, 1 - share), np.where(between, 0.1, 0)], axis=0)
    return result[rows]


def _named(template: Template) -> np.ndarray:
    """[feature]: whether any rule looks at it. Beliefs that differ in no such feature need to be judged only once."""
    comparisons = [comparison for each in template.formulas.values() for comparison in formula.comparisons(each)]
    return np.any([row[:-1] for each in comparisons for row in (each.constant, *each.coefficients.values())], axis=0)


def _candidates(
    template: Template, variable: str, values: dict[str, float], features: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The variable's present value, and one in each gap between the places where some belief changes sides."""
    places = []
    for each in template.formulas.values():
        for comparison in formula.comparisons(each):
            if variable in comparison.coefficients:
                with np.errstate(all="ignore"):
                    rest = comparison.margin(features, values | {variable: 0.0})
                    places.append(-rest / linear(comparison.coefficients[variable], features))
    found = np.concatenate(places)
    found = np.unique(found[np.abs(found) < 1e30].astype(np.float32)).astype(float)
    ends = [found[0] - 1, found[-1] + 1] if len(found) else []
    gaps = (found[1:] + found[:-1]) / 2
    if len(gaps) > CANDIDATES:
        # Half are the gaps nearest to the present value, so that a narrow optimum is not stepped over.
        near = max(0, gaps.searchsorted(values[variable]) - CANDIDATES // 4)
        gaps = np.union1d(gaps[near : near + CANDIDATES // 2], rng.choice(gaps, CANDIDATES // 2, replace=False))
    return np.concatenate([[values[variable]], ends, gaps])
