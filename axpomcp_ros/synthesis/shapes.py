"""Finds, for each number of comparisons, a formula that best tells where one action is chosen.

A formula is an `or` of clauses, each an `and` of comparisons of a measure with a number. The search is local: it adds a
comparison or a clause to the best formula of each size, and then puts each comparison in turn where it does most good.
"""

import math
import time
from typing import NamedTuple

import numpy as np

from axpomcp_ros.synthesis.measures import Measure

LONGEST_CLAUSE = 4  # comparisons in a clause that is added at once
SAME = 1e-7  # values that are closer than this cannot be parted
PATIENCE = 4  # sizes in a row that gain nothing, after which the search ends
WIDER_GAP = 1e-7  # of two comparisons that do as well, the one with more room around it wins by this
TIED = 1e-6  # before that, the earlier measure wins by this


class Test(NamedTuple):
    """A comparison. `place` is its cut among the beliefs, in the measure's rising order."""

    measure: int
    place: int
    at_least: bool


Clause = tuple[Test, ...]
Shape = tuple[Clause, ...]


class Candidate(NamedTuple):
    shape: Shape
    f1: float

    @property
    def size(self) -> int:
        return sum(map(len, self.shape))


class Search:
    """`wanted` and `unwanted` weigh, for each belief, the decisions that the formula should accept and reject."""

    def __init__(self, measures: list[Measure], wanted: np.ndarray, unwanted: np.ndarray) -> None:
        self.measures, self._weights, self._total = measures, np.array([wanted, unwanted], float), float(wanted.sum())
        values = np.array([measure.values for measure in measures])
        self._order = values.argsort(axis=1, kind="stable")
        self._ranks = self._order.argsort(axis=1)
        self._sorted = np.take_along_axis(values, self._order, axis=1)
        gaps = np.diff(self._sorted, axis=1)
        room = WIDER_GAP * gaps / np.ptp(values, axis=1)[:, None] - TIED * np.arange(len(measures))[:, None] / len(
            measures
        )
        self._bonus = np.where(gaps > SAME, room, -np.inf)

    def path(self, most: int, deadline: float = math.inf) -> list[Candidate]:
        """Formulas of rising size and F1, of up to `most` comparisons."""
        best: dict[int, Candidate] = {0: Candidate((), 0.0)}
        found: list[Candidate] = []
        for size in range(most + 1):
            if size not in best:
                continue
            candidate = self._polished(best[size])
            if size and (not found or candidate.f1 > found[-1].f1 + 1e-9):
                found.append(candidate)
            if found and (found[-1].f1 >= 1 - 1e-9 or size - found[-1].size >= PATIENCE or time.monotonic() > deadline):
                break
            for larger in self._larger(candidate.shape):
                if larger.size not in best or larger.f1 > best[larger.size].f1:
                    best[larger.size] = larger
        return found

    def text(self, shape: Shape) -> str:
        clauses = [" and ".join(map(self._comparison, sorted(clause))) for clause in shape]
        bracketed = [
            f"({text})" if len(clause) > 1 and len(shape) > 1 else text
            for text, clause in zip(clauses, shape, strict=True)
        ]
        return " or ".join(bracketed)

    def _comparison(self, test: Test) -> str:
        measure, values = self.measures[test.measure], self._sorted[test.measure]
        low, high = values[test.place : test.place + 2].tolist()
        if measure.counted:
            return measure.compared(test.at_least, f"{high if test.at_least else low:.0f}")
        return measure.compared(test.at_least, _roundest(low, high, test.at_least))

    def _holds(self, test: Test) -> np.ndarray:
        return (self._ranks[test.measure] > test.place) == test.at_least

    def _all(self, clause: Clause) -> np.ndarray:
        return np.all([np.ones(self._ranks.shape[1], bool), *map(self._holds, clause)], axis=0)

    def _any(self, shape: Shape) -> np.ndarray:
        return np.any([np.zeros(self._ranks.shape[1], bool), *map(self._all, shape)], axis=0)

    def _scored(self, shape: Shape) -> Candidate:
        right, wrong = self._weights @ self._any(shape)
        return Candidate(shape, float(2 * right / (self._total + right + wrong)))

    def _best_test(self, others: Shape, clause: Clause, *, alone: bool = False) -> Test:
        """To add to a clause, for the best F1 beside the other clauses; or `alone`, over just what those leave."""
        covered = self._any(others)
        below = (self._weights * (self._all(clause) & ~covered))[:, self._order].cumsum(axis=2)
        sides = np.stack([below[..., :-1], below[..., -1:] - below[..., :-1]], axis=1)  # [weight, side, measure, place]
        right, wrong = self._weights @ covered
        if alone:  # precision counts double, since further clauses can make up for what this one misses
            scores = sides[0] / (0.25 * (self._total - right) + sides[0] + sides[1] + 1e-300)
        else:
            scores = 2 * (right + sides[0]) / (self._total + right + wrong + sides[0] + sides[1])
        side, measure, place = np.unravel_index((scores + self._bonus).argmax(), scores.shape)
        return Test(int(measure), int(place), bool(side))

    def _larger(self, shape: Shape) -> list[Candidate]:
        shapes = [(*shape, (self._best_test(shape, ()),))]
        for i, clause in enumerate(shape):
            others = shape[:i] + shape[i + 1 :]
            shapes.append((*others, (*clause, self._best_test(others, clause))))
        growing: Clause = ()
        for _ in range(LONGEST_CLAUSE):
            growing += (self._best_test(shape, growing, alone=True),)
            shapes.append((*shape, growing))
        return list(map(self._scored, shapes))

    def _polished(self, candidate: Candidate) -> Candidate:
        before = -1.0
        while candidate.f1 > before + 1e-9:
            before = candidate.f1
            for i, j in [(i, j) for i, clause in enumerate(candidate.shape) for j in range(len(clause))]:
                shape = candidate.shape
                clause, others = shape[i], shape[:i] + shape[i + 1 :]
                test = self._best_test(others, clause[:j] + clause[j + 1 :])
                moved = self._scored((*shape[:i], (*clause[:j], test, *clause[j + 1 :]), *shape[i + 1 :]))
                candidate = moved if moved.f1 >= candidate.f1 else candidate
        return candidate


def _roundest(low: float, high: float, at_least: bool) -> str:
    """The number with the fewest digits between two values. It keeps to the half that is nearer to what is accepted."""
    middle, safe = (low + high) / 2, (high - low) / 1000
    first, last = (middle, high - safe) if at_least else (low + safe, middle)
    for digits in range(-15, 18):
        number = round((first + last) / 2, digits)
        if first <= number <= last:
            return f"{number + 0.0:.15g}"
    return repr(middle)
