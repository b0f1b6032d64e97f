"""Hellinger distance from a belief to a rule's boundary, and the authors' tolerance that rests on it."""

import itertools
import math

import numpy as np
from scipy import optimize

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.rules import Rules, formula
from axpomcp_ros.rules.formula import Comparison

MAX_PIECES = 256

Region = list[list[np.ndarray]]  # a union of polytopes, each given by rows with row . (features, 1) >= 0


def region(rules: Rules, action: int, *, holding: bool) -> Region:
    """The closure of where the action's formula holds, or of where it does not."""

    def half_space(comparison: Comparison) -> Region:
        row = comparison.with_values(rules.values)
        if isinstance(row, bool):
            return [[]] if row == holding else []
        return [[row if holding else -row]]

    def union(parts: list[Region]) -> Region:
        return [piece for part in parts for piece in part]

    def intersection(parts: list[Region]) -> Region:
        if math.prod(map(len, parts)) > MAX_PIECES:
            raise InputError(f"a formula has more than {MAX_PIECES} cases, too many to measure distances to")
        return [[row for piece in choice for row in piece] for choice in itertools.product(*parts)]

    joins = (intersection, union) if holding else (union, intersection)
    return formula.fold(rules.template.formulas[action], half_space, *joins)


def hellinger(rules: Rules, features: np.ndarray, target: Region) -> float:
    """From 0 to 1, or infinite if no change of the probabilities alone reaches `target`."""
    count = len(rules.model.states)
    p, nearest = features[:count], 0.0
    found = False
    for piece in target:
        rows = np.reshape(piece, (len(piece), len(features) + 1))
        overlap = _overlap(
            p, rows[:, :count], rows[:, count:-1] @ features[count:] + rows[:, -1], rules.model.exclusive
        )
        if overlap is not None:
            found, nearest = True, max(nearest, overlap)
    return math.sqrt(max(0.0, 1 - nearest)) if found else math.inf


def _overlap(p: np.ndarray, weights: np.ndarray, offsets: np.ndarray, exclusive: bool) -> float | None:
    """The highest Bhattacharyya coefficient of p and any q with weights @ q + offsets >= 0."""
    if (weights @ p + offsets >= 0).all():
        return 1.0
    if exclusive:
        # States that the rule treats alike keep their proportions, so they can be merged.
        weights, merged = np.unique(weights, axis=1, return_inverse=True)
        p, groups = np.bincount(merged.ravel(), p / p.sum()), np.ones((1, weights.shape[1]))
    else:
        groups = np.tile(np.eye(len(p)), 2)
        p, weights = np.append(p, 1 - p), np.hstack([weights, 0 * weights])
    scale = np.maximum(np.abs(weights).max(axis=1), 1e-300)
    weights, offsets, root = weights / scale[:, None], offsets / scale, np.sqrt(np.maximum(p, 0))

    def loss(r: np.ndarray) -> tuple[float, np.ndarray]:  # r is the square root of q
        parts = groups @ (root * r) + 1e-12
        return -parts.prod(), -parts.prod() / parts @ groups * root

    start = np.sqrt(p / 2 + 0.5 / (groups.T @ groups.sum(axis=1)))
    result = optimize.minimize(
        loss,
        start,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(p),
        constraints=[
            {"type": "eq", "fun": lambda r: groups @ r**2 - 1, "jac": lambda r: 2 * groups * r},
            {"type": "ineq", "fun": lambda r: weights @ r**2 + offsets, "jac": lambda r: 2 * weights * r},
        ],
        options={"ftol": 1e-12, "maxiter": 60},
    )
    q = result.x**2
    reached = (weights @ q + offsets).min() > -1e-6 and np.abs(groups @ q - 1).max() < 1e-6
    return float(-result.fun) if reached else None


class TolerantRules(Rules):
    """Rules that also permit an action within `tolerance` of where its formula holds. For studies only."""

    def __init__(self, rules: Rules, tolerance: float) -> None:
        super().__init__(rules.template, rules.values, rules.never)
        self.tolerance = tolerance
        self._regions = {action: region(rules, action, holding=True) for action in rules.template.formulas}

    def permits(self, action: int, features: np.ndarray) -> np.ndarray:
        """For one belief at a time."""
        permitted = super().permits(action, features)
        if permitted or action in self.never:
            return permitted
        return np.array(hellinger(self, features, self._regions[action]) < self.tolerance)
