"""A problem as SMT-LIB text, which z3 reads far faster than it builds terms through Python.

A variable is a chain of Booleans, one for each cut that matters. Only variables that share a comparison
are also real numbers. No name from a user's file reaches the text.
"""

import itertools
from collections import defaultdict
from fractions import Fraction

import numpy as np

from axpomcp_ros.rules import formula
from axpomcp_ros.rules.formula import Comparison, Formula, linear
from axpomcp_ros.synthesis.enclosing import Enclosure, truth_within
from axpomcp_ros.synthesis.narrowing import Box, bounds
from axpomcp_ros.synthesis.problem import Problem

MARGIN = (
    1e-9  # that comparisons of real variables keep from the boundary when `with_margin` holds, so that floats agree
)

Sums = list[tuple[str, int]]  # Booleans and their weights


def number(value: float | np.ndarray) -> str:
    top, bottom = Fraction(repr(abs(float(value)))).as_integer_ratio()
    return f"(/ {top} {bottom})" if value >= 0 else f"(- (/ {top} {bottom}))"


def join(conjunctive: bool, parts: list[str]) -> str:
    return f"({'and true' if conjunctive else 'or false'} {' '.join(parts)})"


def at_most(sums: Sums, limit: int) -> str:
    if not sums or limit < 0:
        return "true" if limit >= 0 else "false"
    return f"((_ pble {limit} {' '.join(str(weight) for _, weight in sums)}) {' '.join(name for name, _ in sums)})"


class Encoding:
    """The assignments within `boxes` and `enclosure`. Beliefs that all of them treat alike are left out."""

    def __init__(self, problem: Problem, boxes: list[Box], enclosure: Enclosure) -> None:
        self.problem, self.ranges = problem, enclosure.ranges
        self.cuts: dict[str, list[int]] = {}  # those that have a Boolean
        self.violated: Sums = []
        self.accepted: Sums = []
        self.settled = 0  # violations that no choice within the boxes avoids
        self._used: dict[str, set[int]] = {variable: set() for variable in problem.variables}
        self._hull = {v: (min(box[v][0] for box in boxes), max(box[v][1] for box in boxes)) for v in problem.variables}
        self._hard = [join(False, [self.inside(box) for box in boxes])]
        self._hard += [self._text(constraint, problem.nothing, 0, False) for constraint in problem.constraints]
        names = self._soft_constraints(boxes, enclosure)
        for variable in problem.variables:
            names += self._chain(variable)
        lines = [f"(declare-const {name} Bool)" for name in ["with_margin", *names]]
        lines += [f"(declare-const {self.real(variable)} Real)" for variable in sorted(problem.coupled)]
        self.text = "\n".join(lines + [f"(assert {each})" for each in self._hard])

    def real(self, variable: str) -> str:
        return f"r{self.problem.variables.index(variable)}"

    def past(self, variable: str, cut: int) -> str:
        self._used[variable].add(cut)
        return f"c{self.problem.variables.index(variable)}_{cut}"

    def inside(self, box: Box) -> str:
        parts = [self.past(variable, first - 1) for variable, (first, _) in box.items() if first]
        thresholds = self.problem.thresholds
        parts += [f"(not {self.past(v, last)})" for v, (_, last) in box.items() if last < len(thresholds[v].at)]
        return join(True, parts)

    def _soft_constraints(self, boxes: list[Box], enclosure: Enclosure) -> list[str]:
        weights: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2, int))
        for rule, (all_accept, some_accept) in zip(self.problem.rules, enclosure.truths, strict=True):
            rows = np.arange(len(rule.features))
            surely, maybe = bounds(self.problem, rule, self._hull, rows)[0]
            rest = rows[surely != maybe]
            everywhere, somewhere = np.ones(len(rest), bool), np.zeros(len(rest), bool)
            for box in boxes:
                here = bounds(self.problem, rule, box, rest)[0]
                everywhere, somewhere = everywhere & here[0], somewhere | here[1]
            surely[rest], maybe[rest] = everywhere, somewhere
            self.settled += int(rule.unwanted[surely].sum() + rule.wanted[~maybe].sum())
            for row in rows[surely != maybe].tolist():
                text = self._text(rule.formula, rule.features, row, True)
                if all_accept[row] == some_accept[row]:  # so it is no matter of choice, but a hard constraint
                    truth = "true" if all_accept[row] else "false"
                    self._hard.append(f"(= {text} {truth})")
                    text = truth
                weights[text] += (rule.wanted[row], rule.unwanted[row])
        for i, (text, pair) in enumerate(weights.items()):
            wanted, unwanted = pair.tolist()
            self._hard.append(f"(= d{i} {text})")
            self.accepted.append((f"d{i}", wanted + unwanted))
            self.settled += min(wanted, unwanted)
            if wanted != unwanted:
                self.violated.append((f"(not d{i})" if wanted > unwanted else f"d{i}", abs(wanted - unwanted)))
        return [name for name, _ in self.accepted]

    def _text(self, each: Formula, features: np.ndarray, row: int, soft: bool) -> str:
        def comparison(c: Comparison) -> str | bool:
            if c in self.problem.spans:
                variable, span = next(iter(c.coefficients)), self.problem.spans[c]
                low, high, (first, last) = int(span.low[row]), int(span.high[row]), self._hull[variable]
                if low > last or high < first or (low <= first and last <= high):
                    return low <= first and last <= high
                return self.past(variable, low - 1) if low > first else f"(not {self.past(variable, high)})"
            if not c.coefficients:
                return bool(c.holds(features[row], {}))
            surely, maybe = truth_within(c, features[row], self.ranges)
            if surely == maybe:
                return bool(surely)
            slopes = {variable: linear(weights, features[row]) for variable, weights in c.coefficients.items()}
            terms = [f"(* {number(slope)} {self.real(variable)})" for variable, slope in slopes.items()]
            total = f"(+ {number(linear(c.constant, features[row]))} {' '.join(terms)})"
            if any(slopes.values()) and (soft or c.strict):
                clear = f"(or (>= {total} {number(MARGIN)}) (<= {total} {number(-MARGIN)}))"
                self._hard.append(f"(=> with_margin {clear})")
            return f"({'>' if c.strict else '>='} {total} 0.0)"

        result = formula.simplified(each, comparison, join)
        return str(result).lower()

    def _chain(self, variable: str) -> list[str]:
        cuts = self.cuts[variable] = sorted(self._used[variable])
        names = [self.past(variable, cut) for cut in cuts]
        self._hard += [f"(=> {higher} {lower})" for lower, higher in itertools.pairwise(names)]
        if variable in self.problem.coupled:
            real, own = self.real(variable), self.problem.thresholds[variable]
            low, high = self.ranges[variable]
            self._hard.append(f"(<= {number(low)} {real} {number(high)})")
            for name, cut in zip(names, cuts, strict=True):
                self._hard.append(f"(= {name} ({'>' if own.open[cut] else '>='} {real} {number(own.at[cut])}))")
                safe = f"(ite {name} (>= {real} {number(own.above[cut])}) (<= {real} {number(own.below[cut])}))"
                self._hard.append(f"(=> with_margin {safe})")
        return names
