"""How well rules describe recorded decisions, and which decisions they do not."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.site import Site
from axpomcp_ros.rules import Rules, formula
from axpomcp_ros.synthesis.problem import distinct
from axpomcp_ros.traces import Decisions


class Unexpected(NamedTuple):
    decision: int
    rule: int  # the action whose formula it violates
    accepted: bool  # by the formula, although the planner held back; otherwise the planner went against it
    distance: float  # from the rule's boundary: Hellinger, or on a site the shortfall


def f1(rules: Rules, action: int, decisions: Decisions) -> float | None:
    """Of the formula alone. None if no decision should be accepted."""
    labels, accepted = (rules.model.labels(action, decisions.actions), rules.accepts(action, decisions.features))
    return float(2 * (labels & accepted).sum() / (labels.sum() + accepted.sum())) if labels.any() else None


def unexpected(
    rules: Rules, decisions: Decisions, on_progress: Callable[[float], None] = lambda _: None
) -> list[Unexpected]:
    """Every violation, the farthest from its rule's boundary first."""
    from axpomcp_ros.synthesis.distance import hellinger, region  # brings SciPy

    found = []
    for done, action in enumerate(rules.template.formulas):
        accepted = rules.accepts(action, decisions.features)
        wrong = np.flatnonzero(accepted != rules.model.labels(action, decisions.actions))
        features, rows = distinct(decisions.features[wrong])
        other_side = {inside: region(rules, action, holding=not inside) for inside in set(accepted[wrong].tolist())}
        distances = []
        for row, inside in zip(features, rules.accepts(action, features).tolist(), strict=True):
            if isinstance(rules.model, Site):
                distances.append(abs(formula.depth(rules.template.formulas[action], row, rules.values)))
            else:
                distances.append(hellinger(rules, row, other_side[inside]))
            on_progress((done + len(distances) / len(features)) / len(rules.template.formulas))
        found += [
            Unexpected(int(i), action, bool(accepted[i]), distances[row]) for i, row in zip(wrong, rows, strict=True)
        ]
    return sorted(found, key=lambda each: -each.distance)
