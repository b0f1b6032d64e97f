"""A rule's syntax tree. It has no negation: the parser turns `not` into the opposite comparisons."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar

import numpy as np

Values = Mapping[str, Any]  # a number for each variable, or arrays that broadcast against the beliefs
T = TypeVar("T")


class Variable(str):
    """A word of a sentence that stands for a value."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """constant + the sum of variable * coefficient > 0, or >= 0 unless `strict`.

    The constant and each coefficient are linear in the features: their weights, and then an offset.
    """

    constant: np.ndarray
    coefficients: dict[str, np.ndarray]
    strict: bool
    words: tuple[str, ...]

    def margin(self, features: np.ndarray, values: Values) -> np.ndarray:
        total = linear(self.constant, features)
        if not self.coefficients:
            return total
        with np.errstate(invalid="ignore", over="ignore"):
            for variable, row in self.coefficients.items():
                coefficient = linear(row, features)
                total = total + np.where(coefficient == 0, 0, coefficient * values[variable])  # 0 * inf is 0
        return total

    def holds(self, features: np.ndarray, values: Values) -> np.ndarray:
        margin = self.margin(features, values)
        return margin > 0 if self.strict else margin >= 0

    def with_values(self, values: Values) -> np.ndarray | bool:
        """Its weights and offset over the features alone, or its truth where they do not matter."""
        rows = self.coefficients
        if infinite := [np.sign(values[name]) * row for name, row in rows.items() if np.isinf(values[name])]:
            row = np.sum(infinite, axis=0)  # these outweigh the rest, and no feature is negative
            return row if row.min() < 0 < row.max() else bool(row.max() > 0)
        row = self.constant + sum(values[variable] * rows[variable] for variable in rows)
        return row if row[:-1].any() else bool(row[-1] > 0 if self.strict else row[-1] >= 0)


@dataclass(frozen=True)
class Junction:
    conjunctive: bool  # `and` rather than `or`
    parts: tuple["Formula", ...]


Formula = Comparison | Junction


def linear(row: np.ndarray, features: np.ndarray) -> np.ndarray:
    return features @ row[:-1] + row[-1]


def fold(
    formula: Formula,
    comparison: Callable[[Comparison], T],
    all_of: Callable[[list[T]], T],
    any_of: Callable[[list[T]], T],
) -> T:
    """Every reading of a formula is a fold: its truth, its z3 form, its sentence."""
    if isinstance(formula, Comparison):
        return comparison(formula)
    parts = [fold(part, comparison, all_of, any_of) for part in formula.parts]
    return all_of(parts) if formula.conjunctive else any_of(parts)


def combine(formula: Formula, truth: Callable[[Comparison], Any]) -> np.ndarray:
    """The formula's truth from its comparisons', over arrays."""
    return fold(formula, truth, lambda parts: reduce(np.bitwise_and, parts), lambda parts: reduce(np.bitwise_or, parts))


def holds(formula: Formula, features: np.ndarray, values: Values) -> np.ndarray:
    """For one belief's features, or for rows of them."""
    return combine(formula, lambda comparison: comparison.holds(features, values))


def depth(formula: Formula, features: np.ndarray, values: Values) -> float:
    """By how much the measure that matters would have to change, in its own unit, for the formula's truth to change.

    It is negative while the formula does not hold.
    """

    def of(comparison: Comparison) -> float:
        row = comparison.with_values(values)
        if isinstance(row, bool):
            return math.inf if row else -math.inf
        return float(linear(row, features) / np.abs(row[:-1]).max())

    return fold(formula, of, lambda all_: min(all_), lambda any_: max(any_))


def filled_in(formula: Formula, values: Values) -> Formula:
    """The same with each finite value in place of its variable, which is several times quicker to evaluate."""

    def comparison(each: Comparison) -> Formula:
        left = {name: row for name, row in each.coefficients.items() if np.isinf(values[name])}
        known = sum(values[name] * row for name, row in each.coefficients.items() if name not in left)
        return Comparison(each.constant + known, left, each.strict, each.words)

    return fold(
        formula, comparison, lambda all_: Junction(True, tuple(all_)), lambda any_: Junction(False, tuple(any_))
    )


def comparisons(formula: Formula) -> list[Comparison]:
    if isinstance(formula, Comparison):
        return [formula]
    return [comparison for part in formula.parts for comparison in comparisons(part)]


def variables(formula: Formula) -> set[str]:
    return {variable for comparison in comparisons(formula) for variable in comparison.coefficients}


def simplified(formula: Formula, comparison: Callable[[Comparison], Any], join: Callable[[bool, list], Any]) -> Any:
    """A fold in which comparisons may be True or False, and then drop out. `join` is told whether it is `and`."""

    def junction(conjunctive: bool, parts: list) -> Any:
        if any(part is (not conjunctive) for part in parts):
            return not conjunctive
        rest = [part for part in parts if part is not conjunctive]
        return conjunctive if not rest else rest[0] if len(rest) == 1 else join(conjunctive, rest)

    return fold(formula, comparison, lambda parts: junction(True, parts), lambda parts: junction(False, parts))


def size(formula: Formula, values: Values) -> int:
    """The comparisons that still matter, given the values."""

    def count(comparison: Comparison) -> Any:
        truth = comparison.with_values(values)
        return truth if isinstance(truth, bool) else [comparison]

    left = simplified(formula, count, lambda _, parts: [each for part in parts for each in part])
    return 0 if isinstance(left, bool) else len(left)


def in_words(formula: Formula, values: Values) -> str | bool:
    """The condition as a clause, or True or False if the values leave no condition."""

    def clause(comparison: Comparison) -> Any:
        if isinstance(truth := comparison.with_values(values), bool):
            return truth
        words = [f"{values[word]:.4g}" if isinstance(word, Variable) else word for word in comparison.words]
        return " ".join(words).replace("( ", "(").replace(" )", ")"), False

    def join(conjunctive: bool, parts: list) -> Any:
        texts = [f"({text})" if nested else text for text, nested in parts]
        return " and ".join(_with_ranges(texts)) if conjunctive else " or ".join(texts), True

    result = simplified(formula, clause, join)
    return result if isinstance(result, bool) else result[0]


def _with_ranges(clauses: list[str]) -> list[str]:
    """A lower bound that is followed by an upper bound on the same thing becomes one clause."""
    merged = clauses[:1]
    for clause in clauses[1:]:
        subject, _, low = merged[-1].partition(" is at least ")
        same, _, high = clause.partition(" is at most ")
        if low and high and subject == same and not subject.startswith("("):
            merged[-1] = f"{subject} is from {low} to {high}"
        else:
            merged.append(clause)
    return merged
