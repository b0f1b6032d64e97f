"""Drops the comparisons of fitted rules that change no decision, by making their variables infinite."""

import itertools
import math

import numpy as np

from axpomcp_ros.rules import Rules, formula
from axpomcp_ros.traces import Decisions


def pruned(rules: Rules, decisions: Decisions) -> Rules:
    """No formula loses its last comparison: that a speed was always chosen is no reason to permit it everywhere."""
    template = rules.template

    def accepted(each: Rules) -> list[np.ndarray]:
        return [each.accepts(action, decisions.features) for action in template.formulas]

    def sizes(values: dict[str, float]) -> list[int]:
        return [formula.size(each, values) for each in template.formulas.values()]

    wanted = accepted(rules)
    for variable, end in itertools.product(template.variables[::-1] * 2, (math.inf, -math.inf)):
        values = rules.values | {variable: end}
        before, after = sizes(rules.values), sizes(values)
        shorter = sum(after) < sum(before) and all(new or not old for old, new in zip(before, after, strict=True))
        if (
            shorter
            and template.allows(values)
            and np.array_equal(accepted(trial := Rules(template, values, rules.never)), wanted)
        ):
            rules = trial
    return rules
