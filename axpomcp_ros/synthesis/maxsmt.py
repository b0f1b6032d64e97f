"""z3's part of a fit: the fewest violations, and then the extremes among the assignments that have them.

`Optimize` is used for weighted Booleans alone. It returns wrong optima for real objectives with strict
bounds, so every extreme is found by bisection over finite candidates.
"""

import bisect
import functools
import math
import time
from collections.abc import Callable
from typing import Any

import z3

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.synthesis.enclosing import GRID
from axpomcp_ros.synthesis.encoding import Encoding, Sums, at_most, join, number
from axpomcp_ros.synthesis.narrowing import Narrowed
from axpomcp_ros.synthesis.problem import Problem

MAX_PATTERNS = 64


class MaxSmt:
    """After the deadline no check succeeds, so every method gives the best that is known by then."""

    def __init__(
        self, problem: Problem, narrowed: Narrowed, deadline: float, context: Any, *, with_margin: bool
    ) -> None:
        self.problem, self.deadline, self.context = problem, deadline, context
        self.complete = narrowed.complete
        self.model: Any = None
        self._boolean = functools.cache(lambda name: z3.Bool(name, context))
        self._truth = z3.BoolVal(True, context)
        if not narrowed.boxes:
            raise InputError("where: no values meet these constraints")
        self.encoding = encoding = Encoding(problem, narrowed.boxes, narrowed.enclosure)
        self.solver = z3.Solver(ctx=context) if problem.coupled else z3.SolverFor("QF_FD", ctx=context)
        self.solver.set(ctrl_c=False)  # or z3 would take the signal for itself, and the fit would go on
        hard = f"{encoding.text}(assert with_margin)" if with_margin else encoding.text
        self.solver.from_string(hard)

        if not self._satisfy(self._near(narrowed), timed=False) and not self._satisfy("true", timed=False):
            raise InputError("where: no values meet these constraints")
        self._minimise(hard)
        self.violations = encoding.settled + self._total(encoding.violated)
        self._require(at_most(encoding.violated, self.violations - encoding.settled))
        if problem.coupled:
            self._list_optima()
            if self._satisfy("with_margin"):
                self._require("with_margin")
        self._optimum = self.model

    def extreme(self, *, tight: bool) -> dict[str, float]:
        """The optimal assignment that accepts the fewest decisions, or the most; then variable by variable."""
        self.solver.push()
        self.model = self._optimum
        counted = [(name if tight else f"(not {name})", weight) for name, weight in self.encoding.accepted]
        while self._satisfy(at_most(counted, self._total(counted) - 1)):
            pass
        self._require(at_most(counted, self._total(counted)))
        upward = {variable: up == tight for variable, up in self.problem.tighter_upward.items()}
        for variable in self.problem.variables:
            self._push(variable, upward[variable])
        self.solver.pop()
        return {variable: self._value(variable, upward[variable]) for variable in self.problem.variables}

    def interval(self, variable: str) -> tuple[float, float]:
        ends = []
        for upward in (False, True):
            self.solver.push()
            self.model = self._optimum
            self._push(variable, upward)
            self.solver.pop()
            ends.append(self._value(variable, upward))
        return ends[0], ends[1]

    def _near(self, narrowed: Narrowed) -> str:
        """The best assignment that narrowing met, as far as the encoding's cuts tell it apart."""
        parts = [
            self.encoding.past(variable, cut) if cut < cell else f"(not {self.encoding.past(variable, cut)})"
            for variable, (cell, _) in (narrowed.best or {}).items()
            for cut in self.encoding.cuts[variable]
        ]
        return join(True, parts)

    def _minimise(self, hard: str) -> None:
        violated = self.encoding.violated
        optimiser = z3.Optimize(ctx=self.context)
        optimiser.from_string(hard + "".join(f"(assert-soft (not {name}) :weight {w})" for name, w in violated))
        optimiser.set(timeout=self._milliseconds(), ctrl_c=False)
        outcome = optimiser.check()
        self.complete &= outcome == z3.sat
        try:
            found = optimiser.model()
        except z3.Z3Exception:
            return
        # A model from an interrupted search may be partial, so only its Booleans are taken, and checked.
        if self._total(violated, found) < self._total(violated):
            self.complete &= self._satisfy(self._pattern(found), timed=False)

    def _list_optima(self) -> None:
        """Spells out which beliefs each optimum accepts. Bisection then needs no new proof of optimality."""
        patterns = [self._pattern(self.model)]
        while self._satisfy(f"(not {join(False, patterns)})"):
            if len(patterns) == MAX_PATTERNS:
                return
            patterns.append(self._pattern(self.model))
        self._require(join(False, patterns))

    def _pattern(self, model: Any) -> str:
        return join(True, [name if self._true(name, model) else f"(not {name})" for name, _ in self.encoding.accepted])

    def _push(self, variable: str, upward: bool) -> None:
        """Moves a variable as far as it goes, and holds it there."""
        cuts, sign = self.encoding.cuts[variable], 1 if upward else -1
        literals = [self.encoding.past(variable, cut) for cut in cuts]
        chain = ["true", *(literals if upward else [f"(not {name})" for name in reversed(literals)])]

        def reached() -> int:
            return self._position(variable) if upward else len(cuts) - self._position(variable)

        self._bisect(chain.__getitem__, reached, len(cuts))
        if variable in self.problem.coupled:
            real, order = self.encoding.real(variable), ">=" if upward else "<="
            low, high = self.encoding.ranges[variable]
            edge = max(low, min(high, self._edge(variable, upward)))
            if self._satisfy(at_edge := f"({order} {real} {number(edge)})"):
                self._require(at_edge)
                return
            self._bisect(
                lambda step: f"({order} {real} {number(round(sign * step * GRID, 6))})",
                lambda: math.ceil(sign * self._real(variable) / GRID) - 2,
                math.floor(sign * edge / GRID),
            )

    def _bisect(self, reaching: Callable[[int], str], reached: Callable[[], int], last: int) -> None:
        low, high = reached(), last
        middle = high  # an unbounded variable is common, and so is one that cannot move
        while low < high:
            if self._satisfy(reaching(middle)):
                low = max(middle, reached())
                middle = (low + high + 1) // 2
            else:
                middle, high = low + 1 if high == last else (low + middle) // 2, middle - 1
        self._require(reaching(low))

    def _value(self, variable: str, upward: bool) -> float:
        return self._real(variable) if variable in self.problem.coupled else self._edge(variable, upward)

    def _real(self, variable: str) -> float:
        real = z3.Real(self.encoding.real(variable), self.context)
        return float(self.model.eval(real, model_completion=True).as_fraction())

    def _position(self, variable: str) -> int:
        """How many of its encoded cuts the variable is past."""
        cuts = self.encoding.cuts[variable]
        return bisect.bisect_left(cuts, True, key=lambda cut: not self._true(self.encoding.past(variable, cut)))

    def _edge(self, variable: str, upward: bool) -> float:
        thresholds, position = self.problem.thresholds[variable], self._position(variable)
        ends = [-1, *self.encoding.cuts[variable], len(thresholds.at)]
        return thresholds.edge(ends[position + 1] if upward else ends[position] + 1, upward)

    def _true(self, literal: str, model: Any = None) -> bool:
        name = literal.removeprefix("(not ").removesuffix(")")
        value = (self.model if model is None else model).eval(self._boolean(name), model_completion=True)
        return value.eq(self._truth) == (name == literal)

    def _total(self, sums: Sums, model: Any = None) -> int:
        return sum(weight for literal, weight in sums if self._true(literal, model))

    def _require(self, constraint: str) -> None:
        self.solver.from_string(f"(assert {constraint})")

    def _milliseconds(self) -> int:
        return int(max(1, min(1e3 * (self.deadline - time.monotonic()), 2**31)))

    def _satisfy(self, constraint: str, *, timed: bool = True) -> bool:
        """Whether the constraint can be met too. If so, `model` meets it."""
        if timed and time.monotonic() > self.deadline:
            self.complete = False
            return False
        self.solver.push()
        self._require(constraint)
        self.solver.set(timeout=self._milliseconds() if timed else 2**31)
        outcome = self.solver.check()
        if outcome == z3.sat:
            self.model = self.solver.model()
        self.solver.pop()
        self.complete &= outcome != z3.unknown
        return bool(outcome == z3.sat)
