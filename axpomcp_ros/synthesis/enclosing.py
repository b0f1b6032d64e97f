"""Branch and bound over real ranges, for rules with several variables in one comparison.

It finds boxes that hold every optimal assignment. Most beliefs are accepted in all of them or rejected in all of them,
which leaves z3 only the few near the rule's boundary.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from axpomcp_ros.rules import formula
from axpomcp_ros.rules.formula import Comparison, Formula, linear
from axpomcp_ros.synthesis.problem import Clauses, Problem

REAL_LIMIT = 1e6  # of variables that share a comparison
GRID = 1e-6  # between their candidates
NO_LIMIT = 1e300  # of the other variables
SURE = 1e-7  # a margin, relative to the size of its terms, that neither rounding nor the solver's own margin can undo
FEW = 2  # undecided beliefs in a box that is not split further
MAX_ROUNDS = 200  # of splitting every box
MAX_WORK, CHUNK = 1 << 24, 1 << 16  # boxes times beliefs, in a round and at a time; past the first, z3 gets more to do

Ranges = dict[str, tuple[float, float]]


class Enclosure(NamedTuple):
    """What all optimal assignments have in common."""

    ranges: Ranges  # of the variables that share a comparison
    truths: list[np.ndarray]  # for each rule, [2, belief]: whether all accept it, and whether some may


def widest(problem: Problem) -> Enclosure:
    ranges = {variable: (-REAL_LIMIT, REAL_LIMIT) for variable in problem.variables if variable in problem.coupled}
    return Enclosure(ranges, [np.repeat([[False], [True]], len(rule.features), axis=1) for rule in problem.rules])


def truth_within(comparison: Comparison, features: np.ndarray, ranges: dict) -> np.ndarray:
    """[2, ...]: whether it holds throughout the ranges, and whether it may hold somewhere in them."""
    if not comparison.coefficients:
        return np.array([comparison.holds(features, {})] * 2)
    least = most = linear(comparison.constant, features)
    for variable, row in comparison.coefficients.items():
        low, high = (linear(row, features) * end for end in ranges[variable])
        low, high = np.minimum(low, high), np.maximum(low, high)
        least, most = least + low - SURE * np.abs(low), most + high + SURE * np.abs(high)
    return np.array([least > SURE, most >= -SURE])


def enclose(problem: Problem, deadline: float) -> Enclosure:
    limits = [REAL_LIMIT if variable in problem.coupled else NO_LIMIT for variable in problem.variables]
    # Boxes are [box, variable, end], on a scale that is linear near 0 and logarithmic far from it.
    boxes = np.arcsinh(np.outer(limits, [-1, 1]))[None]
    small, small_floors, fewest = boxes[:0], np.zeros(0), np.inf
    beliefs = sum(len(rule.features) for rule in problem.rules)
    for _ in range(MAX_ROUNDS):
        if not 0 < len(boxes) * beliefs <= MAX_WORK or time.monotonic() > deadline:
            break
        floors, _, undecided = np.hstack([_violations(problem, part) for part in _chunks(problem, boxes)])
        centres = np.repeat(boxes.mean(axis=2, keepdims=True), 2, axis=2)
        fewest = min(fewest, *(_violations(problem, part)[1].min() for part in _chunks(problem, centres)))
        promising = (floors <= fewest) & (floors < np.inf)
        done = promising & (undecided <= FEW)
        small, small_floors = np.concatenate([small, boxes[done]]), np.append(small_floors, floors[done])
        boxes = _halves(boxes[promising & ~done])

    left = np.concatenate([boxes, small[small_floors <= fewest]])
    if not len(left):
        return widest(problem)  # nothing meets `where`, as z3 will report
    return Enclosure(_ranges(problem, left), [_common_truths(problem, rule, left) for rule in problem.rules])


def _ranges(problem: Problem, boxes: np.ndarray) -> Ranges:
    ends = np.sinh(boxes).clip(-REAL_LIMIT, REAL_LIMIT) / GRID
    lows, highs = np.floor(ends[:, :, 0].min(axis=0)) * GRID, np.ceil(ends[:, :, 1].max(axis=0)) * GRID
    ranges = zip(problem.variables, lows.round(6).tolist(), highs.round(6).tolist(), strict=True)
    return {variable: (low, high) for variable, low, high in ranges if variable in problem.coupled}


def _common_truths(problem: Problem, rule: Clauses, boxes: np.ndarray) -> np.ndarray:
    everywhere, somewhere = np.ones(len(rule.features), bool), np.zeros(len(rule.features), bool)
    for part in _chunks(problem, boxes):
        surely, maybe = _truths(problem, rule.formula, rule.features, part)
        everywhere, somewhere = everywhere & surely.all(axis=0), somewhere | maybe.any(axis=0)
    return np.array([everywhere, somewhere])


def _chunks(problem: Problem, boxes: np.ndarray) -> Iterator[np.ndarray]:
    size = max(1, CHUNK // max(len(rule.features) for rule in problem.rules))
    return (boxes[first : first + size] for first in range(0, len(boxes), size))


def _truths(problem: Problem, each: Formula, features: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """[2, box, belief]: whether the formula holds throughout the box, and whether it may hold somewhere in it."""
    ends, shape = np.sinh(boxes)[..., None], (2, len(boxes), len(features))
    ranges = {variable: (ends[:, i, 0], ends[:, i, 1]) for i, variable in enumerate(problem.variables)}
    return formula.combine(
        each, lambda c: np.broadcast_to(truth_within(c, features, ranges).reshape(2, -1, len(features)), shape)
    )


def _violations(problem: Problem, boxes: np.ndarray) -> np.ndarray:
    """[3, box]: the fewest and the most that an assignment in the box can have, and the beliefs that it leaves open."""
    fewest, most, undecided = totals = np.zeros((3, len(boxes)))
    for rule in problem.rules:
        surely, maybe = _truths(problem, rule.formula, rule.features, boxes)
        open_ = maybe & ~surely
        settled = surely @ rule.unwanted.astype(float) + ~maybe @ rule.wanted.astype(float)
        fewest += settled + open_ @ np.minimum(rule.wanted, rule.unwanted).astype(float)
        most += settled + open_ @ np.maximum(rule.wanted, rule.unwanted).astype(float)
        undecided += open_.sum(axis=1)
    for constraint in problem.constraints:
        surely, maybe = _truths(problem, constraint, problem.nothing, boxes)[..., 0]
        fewest[~maybe], most[~surely] = np.inf, np.inf
    return totals


def _halves(boxes: np.ndarray) -> np.ndarray:
    """Each box, split across its longest side."""
    each, side = np.arange(len(boxes)), np.ptp(boxes, axis=2).argmax(axis=1)
    lower, upper = boxes.copy(), boxes.copy()
    lower[each, side, 1] = upper[each, side, 0] = boxes[each, side].mean(axis=1)
    return np.concatenate([lower, upper])
