"""Decisions and a template, arranged for the solver: duplicates merged, and independent parts apart."""

from dataclasses import dataclass, field

import numpy as np

from axpomcp_ros.rules import Template, formula
from axpomcp_ros.rules.formula import Comparison, Formula, Junction, linear
from axpomcp_ros.synthesis.thresholds import Span, Thresholds, thresholds_of
from axpomcp_ros.traces import Decisions


@dataclass
class Clauses:
    """One formula, with a soft constraint for each distinct belief."""

    formula: Formula
    features: np.ndarray
    wanted: np.ndarray  # decisions there that it should accept
    unwanted: np.ndarray  # and reject


@dataclass
class Problem:
    """Rules and `where` constraints that share variables, and share none with the rest of the template."""

    variables: list[str]
    rules: list[Clauses]
    constraints: list[Formula]
    nothing: np.ndarray  # the features that constraints are tested on
    thresholds: dict[str, Thresholds] = field(default_factory=dict)
    spans: dict[Comparison, Span] = field(default_factory=dict)  # of comparisons with one variable
    coupled: set[str] = field(default_factory=set)  # variables that share a comparison
    tighter_upward: dict[str, bool] = field(default_factory=dict)  # whether a higher value accepts less

    def __post_init__(self) -> None:
        in_rules = [(c, rule.features) for rule in self.rules for c in formula.comparisons(rule.formula)]
        uses = in_rules + [(c, self.nothing) for each in self.constraints for c in formula.comparisons(each)]
        self.coupled = {variable for c, _ in uses if len(c.coefficients) > 1 for variable in c.coefficients}
        for variable in self.variables:
            own = [(c, features) for c, features in uses if list(c.coefficients) == [variable]]
            self.thresholds[variable], spans = thresholds_of(variable, own)
            self.spans.update(zip([c for c, _ in own], spans, strict=True))
            slopes = [
                np.sign(linear(c.coefficients[variable], np.vstack([features, self.nothing + 0.5]))).sum()
                for c, features in in_rules
                if variable in c.coefficients
            ]
            self.tighter_upward[variable] = bool(sum(slopes) <= 0)

    def violations(self, values: dict[str, float]) -> int:
        """Counted by evaluating the formulas, apart from the solver."""
        truths = [formula.holds(rule.formula, rule.features, values) for rule in self.rules]
        return sum(
            int(np.where(t, rule.unwanted, rule.wanted).sum()) for rule, t in zip(self.rules, truths, strict=True)
        )


def problems(template: Template, decisions: Decisions) -> list[Problem]:
    features, rows = distinct(decisions.features)
    pieces: list[Clauses | Formula] = []
    for action, each in template.formulas.items():
        labels = template.model.labels(action, decisions.actions)
        counts = [np.bincount(rows[chosen], minlength=len(features)) for chosen in (labels, ~labels)]
        pieces.append(Clauses(each, features, *counts))
    pieces += _conjuncts(template.where) if template.where else []

    groups: list[tuple[set[str], list[Clauses | Formula]]] = []
    for piece in pieces:
        names, members = formula.variables(piece.formula if isinstance(piece, Clauses) else piece), [piece]
        for other in [group for group in groups if group[0] & names]:
            groups = [group for group in groups if group is not other]
            names, members = names | other[0], other[1] + members
        groups.append((names, members))
    return [
        Problem(
            [variable for variable in template.variables if variable in names],
            [piece for piece in members if isinstance(piece, Clauses)],
            [piece for piece in members if not isinstance(piece, Clauses)],
            np.zeros((1, features.shape[1])),
        )
        for names, members in groups
    ]


def distinct(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, and each row's place among them."""
    whole = np.ascontiguousarray(features, float).view(f"V{8 * features.shape[1]}").ravel()
    _, first, rows = np.unique(whole, return_index=True, return_inverse=True)
    return features[first], rows


def _conjuncts(where: Formula) -> list[Formula]:
    if isinstance(where, Junction) and where.conjunctive:
        return [conjunct for part in where.parts for conjunct in _conjuncts(part)]
    return [where]
