"""Finds, for each number of comparisons, a formula that best tells where one action is chosen.

A formula joins comparisons of a measure with a number by `and` and `or`, with one level of brackets. The search is
local: it grows the best formulas of each size in a few ways, and then puts each comparison where it does most good.
"""

import math
import time
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from axpomcp_ros.synthesis.measures import Measure

LONGEST_CLAUSE = 4  # comparisons in a clause that is added at once
SAME = 1e-7  # of a measure's largest value; closer ones cannot be parted
PATIENCE = 4  # sizes in a row that gain too little, after which the search ends
ROUNDING = 1e-9  # a gain in F1 that is none
WIDER_GAP = 1e-7  # of two comparisons that do as well, the one with more room around it wins by this
TIED = 1e-6  # before that, the earlier measure wins by this


class Test(NamedTuple):
    """A comparison. `place` is its cut among the beliefs, in the measure's rising order."""

    measure: int
    place: int
    at_least: bool


class Join(NamedTuple):
    conjunctive: bool  # `and` rather than `or`
    parts: tuple["Shape", ...]


Shape = Test | Join
Path = tuple[int, ...]  # to a part of a shape: the part to take at each level
ALWAYS, NEVER = Join(True, ()), Join(False, ())


class Candidate(NamedTuple):
    shape: Shape
    f1: float

    @property
    def size(self) -> int:
        return sum(isinstance(part, Test) for _, part in _parts(self.shape))


class Search:
    """`wanted` and `unwanted` weigh, for each belief, the decisions that the formula should accept and reject."""

    def __init__(self, measures: list[Measure], wanted: np.ndarray, unwanted: np.ndarray) -> None:
        self.measures, self._weights, self._total = measures, np.array([wanted, unwanted], float), float(wanted.sum())
        values = np.array([measure.values for measure in measures])
        self._order = values.argsort(axis=1, kind="stable")
        self._ranks = self._order.argsort(axis=1)
        self._sorted = np.take_along_axis(values, self._order, axis=1)
        gaps = np.diff(self._sorted, axis=1)
        lateness = np.arange(len(measures))[:, None] / len(measures)
        room = WIDER_GAP * gaps / np.ptp(values, axis=1)[:, None] - TIED * lateness
        self._bonus = np.where(gaps > SAME * np.abs(values).max(axis=1)[:, None], room, -np.inf)

    def path(self, most: int, least_gain: float, deadline: float = math.inf) -> list[Candidate]:
        """Formulas of rising size and F1, of up to `most` comparisons, while each more adds about `least_gain`."""
        # For each size, the best `or` of `and`s and the best `and` of `or`s. Neither grows into the other.
        best = {(1, False): self._scored(self._best_test(NEVER, ()))}
        found: list[Candidate] = []
        for size in range(1, most + 1):
            leaders = [self._polished(each) for each in best.values() if each.size == size]
            if not leaders:
                continue
            leader = max(leaders, key=lambda each: each.f1)
            if not found or leader.f1 > found[-1].f1 + ROUNDING:
                found.append(leader)
            worthwhile = max(found, key=lambda each: each.f1 - least_gain * each.size)
            if found[-1].f1 >= 1 - ROUNDING or size - worthwhile.size >= PATIENCE or time.monotonic() > deadline:
                break
            grown = [_flattened(shape) for each in leaders for shape in self._larger(each.shape)]
            for larger in map(self._scored, filter(_is_shallow, grown)):
                kind = larger.size, _is_and_of_ors(larger.shape)
                if kind not in best or larger.f1 > best[kind].f1:
                    best[kind] = larger
        return found

    def text(self, shape: Shape) -> str:
        if isinstance(shape, Test):
            return self._comparison(shape)
        tests = sorted(part for part in shape.parts if isinstance(part, Test))
        bracketed = [f"({self.text(part)})" for part in shape.parts if isinstance(part, Join)]
        return (" and " if shape.conjunctive else " or ").join([*map(self.text, tests), *bracketed])

    def _comparison(self, test: Test) -> str:
        measure, values = self.measures[test.measure], self._sorted[test.measure]
        low, high = values[test.place : test.place + 2].tolist()
        if measure.counted:
            return measure.compared(test.at_least, f"{high if test.at_least else low:.0f}")
        return measure.compared(test.at_least, _roundest(low, high, test.at_least))

    def _holds(self, shape: Shape) -> np.ndarray:
        """For each belief."""
        if isinstance(shape, Test):
            return (self._ranks[shape.measure] > shape.place) == shape.at_least
        operator = np.logical_and if shape.conjunctive else np.logical_or
        return reduce(operator, map(self._holds, shape.parts), np.full(self._ranks.shape[1], shape.conjunctive))

    def _scored(self, shape: Shape) -> Candidate:
        right, wrong = self._weights @ self._holds(shape)
        return Candidate(shape, float(2 * right / (self._total + right + wrong)))

    def _best_test(self, shape: Shape, path: Path, *, alone: bool = False) -> Test:
        """To stand at the path, for the shape's best F1; or `alone`, for the best over what the rest leaves out."""
        covered = self._holds(_replaced(shape, path, NEVER))
        at_stake = self._holds(_replaced(shape, path, ALWAYS)) & ~covered
        below = (self._weights * at_stake)[:, self._order].cumsum(axis=2)
        sides = np.stack([below[..., :-1], below[..., -1:] - below[..., :-1]], axis=1)  # [weight, side, measure, place]
        right, wrong = self._weights @ covered
        if alone:  # precision counts double, since further clauses can make up for what this one misses
            scores = sides[0] / (0.25 * (self._total - right) + sides[0] + sides[1] + 1e-300)
        else:
            scores = 2 * (right + sides[0]) / (self._total + right + wrong + sides[0] + sides[1])
        side, measure, place = np.unravel_index((scores + self._bonus).argmax(), scores.shape)
        return Test(int(measure), int(place), bool(side))

    def _with(self, shape: Shape, path: Path, *, conjunctive: bool, alone: bool = False) -> Shape:
        """The part at the path, joined to the best further comparison. That comparison is at (*path, 1)."""
        opened = _replaced(shape, path, Join(conjunctive, (_part_at(shape, path), ALWAYS)))
        return _replaced(opened, (*path, 1), self._best_test(opened, (*path, 1), alone=alone))

    def _larger(self, shape: Shape) -> Iterator[Shape]:
        # One more comparison: for the whole, or for one of its parts.
        yield self._with(shape, (), conjunctive=True)
        yield self._with(shape, (), conjunctive=False)
        if isinstance(shape, Join):
            for index in range(len(shape.parts)):
                yield self._with(shape, (index,), conjunctive=not shape.conjunctive)
        # "... and (a or b)", where either alone would leave out too much.
        narrowed = self._with(shape, (), conjunctive=True, alone=True)
        yield self._with(narrowed, (1,), conjunctive=False)
        # "... or (a and b and c)", where fewer would let in too much.
        widened = self._with(shape, (), conjunctive=False, alone=True)
        for _ in range(LONGEST_CLAUSE - 1):
            widened = self._with(widened, (1,), conjunctive=True, alone=True)
            yield widened

    def _polished(self, candidate: Candidate) -> Candidate:
        paths = [path for path, part in _parts(candidate.shape) if isinstance(part, Test)]
        before = -1.0
        while candidate.f1 > before + ROUNDING:
            before = candidate.f1
            for path in paths:
                moved = self._scored(_replaced(candidate.shape, path, self._best_test(candidate.shape, path)))
                candidate = moved if moved.f1 >= candidate.f1 else candidate
        return candidate


def _parts(shape: Shape, path: Path = ()) -> Iterator[tuple[Path, Shape]]:
    """The shape itself, and all that is in it."""
    yield path, shape
    if isinstance(shape, Join):
        for index, part in enumerate(shape.parts):
            yield from _parts(part, (*path, index))


def _part_at(shape: Shape, path: Path) -> Shape:
    return dict(_parts(shape))[path]


def _replaced(shape: Shape, path: Path, new: Shape) -> Shape:
    if not path:
        return new
    assert isinstance(shape, Join)
    parts = list(shape.parts)
    parts[path[0]] = _replaced(parts[path[0]], path[1:], new)
    return Join(shape.conjunctive, tuple(parts))


def _is_and_of_ors(shape: Shape) -> bool:
    return isinstance(shape, Join) and shape.conjunctive and any(isinstance(part, Join) for part in shape.parts)


def _is_shallow(shape: Shape) -> bool:
    """Whether it has no brackets within brackets, which a sentence cannot carry."""
    return all(len(path) <= 2 for path, _ in _parts(shape))


def _flattened(shape: Shape) -> Shape:
    """Without the brackets that change nothing."""
    if isinstance(shape, Test):
        return shape
    parts: list[Shape] = []
    for part in map(_flattened, shape.parts):
        parts += part.parts if isinstance(part, Join) and part.conjunctive == shape.conjunctive else [part]
    return parts[0] if len(parts) == 1 else Join(shape.conjunctive, tuple(parts))


def _roundest(low: float, high: float, at_least: bool) -> str:
    """The number with the fewest digits between two values. It keeps to the half that is nearer to what is accepted."""
    middle, safe = (low + high) / 2, (high - low) / 1000
    first, last = (middle, high - safe) if at_least else (low + safe, middle)
    for digits in range(-15, 300):
        number = round((first + last) / 2, digits)
        if first <= number <= last:
            return f"{number + 0.0:.15g}"
    return repr(middle)
