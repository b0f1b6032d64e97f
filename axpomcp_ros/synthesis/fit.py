"""Exact MAX-SMT fit of a template to decisions."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import z3

from axpomcp_ros.files.text import PathLike
from axpomcp_ros.rules import Auto, Rules, Template, formula
from axpomcp_ros.rules.rule_file import Evidence, Intervals, RuleFile
from axpomcp_ros.synthesis.auto import Option, find_rules
from axpomcp_ros.synthesis.enclosing import REAL_LIMIT
from axpomcp_ros.synthesis.maxsmt import MaxSmt
from axpomcp_ros.synthesis.narrowing import narrow
from axpomcp_ros.synthesis.problem import Problem, problems
from axpomcp_ros.traces import Decisions


@dataclass(frozen=True)
class Fit:
    """Rules that have the fewest violations. Many values may tie for that."""

    strict: Rules  # of those, the ones that accept the fewest decisions; shield with these
    loose: Rules  # and the ones that accept the most
    intervals: Intervals  # each variable's range over all assignments with the fewest violations
    decisions: int
    violations: int  # of the strict rule, recounted outside the solver
    optimal: bool  # whether it is proved that no values have fewer
    options: dict[int, list[Option]] = field(default_factory=dict)  # from `auto`: each action's formulas by size

    def save(self, path: PathLike, *, source: str = "traces", stopped_because: str | None = None, **more: Any) -> None:
        """Writes a rule file at `path`. The other arguments fill in its evidence."""
        template, model = self.strict.template, self.strict.model
        RuleFile(
            model=model.fingerprint,
            rules={model.actions[action]: template.texts[action] for action in template.formulas},
            where=template.where_text,
            fallback=None if template.fallback is None else model.actions[template.fallback],
            values=self.strict.values,
            never=[model.actions[action] for action in sorted(self.strict.never)],
            loose=self.loose.values,
            intervals=self.intervals,
            stopped_because=stopped_because,
            evidence=Evidence(
                source=source, decisions=self.decisions, violations=self.violations, optimal=self.optimal, **more
            ),
        ).save(path, heading="\n".join(self.strict.sentences()))


def fit(template: Template | Auto, decisions: Decisions, *, time_limit: float = math.inf) -> Fit:
    """Finds the rules that disagree with the fewest decisions.

    Args:
        template: The formulas; or an `Auto`, to find those too.
        decisions: Such as from `load_traces`.
        time_limit: In seconds. Then it gives the best rules that it has, with `optimal` false.
    """
    if isinstance(template, Auto):
        return fit_auto(template, decisions, time_limit=time_limit)
    end, context = time.monotonic() + time_limit, z3.Context()
    strict: dict[str, float] = {}
    loose: dict[str, float] = {}
    intervals: Intervals = {}
    violations, optimal = 0, True
    parts = problems(template, decisions)
    for i, problem in enumerate(parts):
        deadline = time.monotonic() + (end - time.monotonic()) / (len(parts) - i)
        narrowed = narrow(problem, deadline)
        for with_margin in (False, True):  # a tie that only exact arithmetic can keep is of no use in a file
            solver = MaxSmt(problem, narrowed, deadline, context, with_margin=with_margin)
            tightest, loosest = solver.extreme(tight=True), solver.extreme(tight=False)
            agreed = problem.violations(tightest) == problem.violations(loosest) == solver.violations
            if agreed or not problem.coupled:
                break
        for values in (tightest, loosest):
            _extend_to_infinity(problem, values)
        for variable in problem.variables:
            ends = (*solver.interval(variable), tightest[variable], loosest[variable])
            intervals[variable] = (_unbounded(problem, variable, min(ends)), _unbounded(problem, variable, max(ends)))
        strict, loose = strict | tightest, loose | loosest
        violations += problem.violations(tightest)
        optimal &= solver.complete and agreed

    never = [action for action in template.formulas if not template.model.labels(action, decisions.actions).any()]
    order = template.variables
    return Fit(
        strict=Rules(template, {variable: strict[variable] for variable in order}, never),
        loose=Rules(template, {variable: loose[variable] for variable in order}),
        intervals={variable: intervals[variable] for variable in order},
        decisions=len(decisions),
        violations=violations,
        optimal=optimal,
    )


def fit_auto(
    auto: Auto,
    decisions: Decisions,
    weights: np.ndarray | None = None,
    as_good: np.ndarray | None = None,
    *,
    time_limit: float,
) -> Fit:
    """Its search is local, so its rules are optimal only if nothing violates them."""
    rules, options = find_rules(auto, decisions, weights, as_good, time_limit=time_limit)
    untied = decisions if as_good is None else decisions[as_good.sum(axis=1) == 1]
    violations = sum(problem.violations({}) for problem in problems(rules.template, untied))
    return Fit(rules, rules, {}, len(decisions), violations, not violations, options)


def require_satisfiable(template: Template | Auto) -> None:
    """Fails on a `where` that no values meet, before any decision is spent on it."""
    if isinstance(template, Template) and template.where:
        nothing = np.zeros(0, int)
        fit(template, Decisions(np.zeros((0, len(template.model.feature_names))), nothing, nothing, nothing))


def _extend_to_infinity(problem: Problem, values: dict[str, float]) -> None:
    """A threshold that only `where` ties to others is infinite if it stopped at the solver's limit."""
    rules = [c for rule in problem.rules for c in formula.comparisons(rule.formula) if len(c.coefficients) > 1]
    for variable in problem.coupled - {variable for c in rules for variable in c.coefficients}:
        trial = values | {variable: _unbounded(problem, variable, values[variable])}
        if all(formula.holds(constraint, problem.nothing[0], trial) for constraint in problem.constraints):
            values.update(trial)


def _unbounded(problem: Problem, variable: str, end: float) -> float:
    return math.copysign(math.inf, end) if variable in problem.coupled and abs(end) >= REAL_LIMIT else end
