"""The quantities that `auto` may compare with a number. Where two explain as much, the earlier is taken."""

import itertools
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models import Model
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import MEASURES
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.rules.parser import quoted

MOST_STATES = 48  # whose probabilities are tried: those that vary most
FEW_STATES = 8  # with no more, sums of probabilities are tried too


class Measure(NamedTuple):
    text: str  # as in a formula
    values: np.ndarray  # [belief]
    per: str = ""  # a feature that the number is multiplied by
    counted: bool = False  # it takes whole numbers only, as a row does

    def compared(self, at_least: bool, number: str) -> str:
        return f"{self.text} {'>=' if at_least else '<='} {number}{f' * {self.per}' if self.per else ''}"


def measures(model: Model, features: np.ndarray, action: int) -> list[Measure]:
    """For the rule of one action. `features` are [belief, feature]."""
    found: list[Measure] = []

    def term(name: str, argument: str | None = None) -> Measure:
        text = name if argument is None else f"{name}({quoted(argument)})"
        return Measure(text, features @ model.term(name, argument).weights)

    states, extras = list(model.states), list(model.extras)
    if isinstance(model, Site):  # a risk or a sight cannot be checked with a tape measure
        found = [term(kind, model.actions[action]) for kind in MEASURES if kind != "risk"]
        states, extras = list(model.file.difficulties), ["person_distance"]
    elif isinstance(model, SpeedModel):
        risk = term("risk", model.actions[action])
        found.append(
            Measure(risk.text, risk.values / model.length_in(features), "length") if np.ptp(model.lengths) else risk
        )
    elif len(states) > MOST_STATES:
        varying = np.argsort(-model.probabilities(features).std(axis=0), kind="stable")[:MOST_STATES]
        states = [states[index] for index in sorted(varying)]
    found += [each._replace(counted=bool((each.values % 1 == 0).all())) for each in map(term, extras)]
    singles = [term("p", state) for state in states]
    found += singles
    if model.exclusive and 3 < len(states) <= FEW_STATES:
        # Of a sum and its complement, the shorter says the same.
        for size in range(2, len(states) // 2 + 1):
            groups = itertools.combinations(singles, size) if size == 2 else [singles[:size], singles[-size:]]
            found += [
                Measure(" + ".join(each.text for each in group), np.sum([each.values for each in group], axis=0))
                for group in groups
            ]
    return [measure for measure in found if np.ptp(measure.values) > 1e-9 * np.abs(measure.values).max()]
