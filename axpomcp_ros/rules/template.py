"""A template has a formula for some of a model's actions. With a value for each variable, it is rules."""

import math
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.names import suggestion
from axpomcp_ros.models import Model
from axpomcp_ros.rules import formula
from axpomcp_ros.rules.formula import Formula, Values
from axpomcp_ros.rules.parser import parse

MAX_VARIABLES = 64
MAX_COMPARISONS = 500
LEAST_SHORTFALL, MOST_SHORTFALL = 1e-9, 1e9  # on a strict boundary, and of what is never permitted


class Auto(NamedTuple):
    """In place of a template for the `model`: the formulas are to be found too, each with at most `comparisons`."""

    model: Model
    comparisons: int | None = None


class Template:
    """Formulas with free variables, whose values `fit` or `synthesize` finds.

    Args:
        model: The model whose features the formulas name.
        rules: A formula for each action that has one, by its name or index, such as {"fast": "p(clear) >= x"}.
        where: A constraint on the variables, such as "x >= 0.5".
        fallback: The action that replaces a forbidden one, if the actions are not speeds.
    """

    def __init__(
        self, model: Model, rules: Mapping[str, str], *, where: str | None = None, fallback: str | None = None
    ) -> None:
        self.model, self.where_text = model, where
        self.texts: dict[int, str] = {}
        self.formulas: dict[int, Formula] = {}
        for name, text in rules.items():
            with located(f"rules.{name}"):
                action = model.action_index(name)
                if action in self.texts:
                    raise InputError(f"'{model.actions[action]}' has a rule already")
                if action == model.safe_action:
                    raise InputError("the slowest speed is always permitted, so it cannot have a rule")
                self.texts[action], self.formulas[action] = text, parse(text, model)
            if sum(len(formula.comparisons(each)) for each in self.formulas.values()) > MAX_COMPARISONS:
                raise InputError(f"rules has more than the limit of {MAX_COMPARISONS} comparisons")
        self.formulas = dict(sorted(self.formulas.items()))
        used = {variable for each in self.formulas.values() for variable in formula.variables(each)}
        if len(used) > MAX_VARIABLES:
            raise InputError(f"rules has more than the limit of {MAX_VARIABLES} variables")
        self.variables = tuple(sorted(used, key=lambda name: re.sub(r"\d+", lambda m: m[0].zfill(12), name)))
        with located("where"):
            self.where = parse(where, model, features=False) if where else None
            if self.where:
                self.require_variables(formula.variables(self.where))
        with located("fallback"):
            self.fallback = None if fallback is None else model.action_index(fallback)
            if model.safe_action is not None and self.fallback not in (None, model.safe_action):
                raise InputError("for speeds it is always the slowest")
            if self.fallback is None and len(self.formulas) == len(model.actions):
                raise InputError("is needed, since every action has a rule")

    def require_variables(self, names: Collection[str]) -> None:
        for name in sorted(set(names) - set(self.variables)):
            raise InputError(f"no rule uses '{name}'; {suggestion(name, self.variables)}")

    def allows(self, values: Values) -> np.ndarray:
        """Whether the values meet `where`, but for rounding."""
        if self.where is None:
            return np.array(True)
        nothing = np.zeros(len(self.model.feature_names))

        def met(comparison: formula.Comparison) -> np.ndarray:
            return comparison.holds(nothing, values) | (
                (not comparison.strict) & (comparison.margin(nothing, values) >= -1e-9)
            )

        return formula.combine(self.where, met)


class Rules:
    """A template with a value for each variable. Get them from `load_rules`, or as `Fit.strict`.

    Args:
        template: The formulas.
        values: By the variable's name.
        never: The actions that are forbidden outright, because no decision showed them.
    """

    def __init__(self, template: Template, values: Mapping[str, float], never: Collection[int] = ()) -> None:
        with located("values"):
            template.require_variables(values)
            for variable in template.variables:
                if math.isnan(values.get(variable, math.nan)):
                    raise InputError(f"{variable} has no value; write one, or run synthesize on this template")
            if not template.allows(values):
                raise InputError(f"they break the constraint '{template.where_text}'")
        self.template, self.model = template, template.model
        self.values, self.never = dict(values), frozenset(never)
        self._filled_in = {action: formula.filled_in(each, values) for action, each in template.formulas.items()}

    def accepts(self, action: int, features: np.ndarray) -> np.ndarray:
        """The truth of the action's formula alone, for one belief's features or rows of them."""
        return formula.holds(self._filled_in[action], features, self.values)

    def permits(self, action: int, features: np.ndarray) -> np.ndarray:
        """The same with `never`, and for actions that have no formula. `Shield` adds `max_risk` and slower speeds."""
        if action in self.never or action not in self.template.formulas:
            return np.full(features.shape[:-1], action not in self.never)
        return self.accepts(action, features)

    def shortfalls(self, features: np.ndarray) -> list[float]:
        """For each action, by how much its rule is not met; 0 if it is."""
        found = [0.0] * len(self.model.actions)
        for action in self.template.formulas.keys() | self.never:
            if not self.permits(action, features):
                depth = (
                    -math.inf if action in self.never else formula.depth(self._filled_in[action], features, self.values)
                )
                found[action] = min(max(-depth, LEAST_SHORTFALL), MOST_SHORTFALL)
        return found

    def condition(self, action: int) -> str | bool:
        return action not in self.never and formula.in_words(self.template.formulas[action], self.values)

    @property
    def comparisons(self) -> int:
        """In all the sentences."""
        formulas = [each for action, each in self.template.formulas.items() if action not in self.never]
        return sum(formula.size(each, self.values) for each in formulas)

    def sentences(self) -> list[str]:
        """One for each action that has a rule."""
        return [sentence for action in range(len(self.model.actions)) if (sentence := self.sentence(action))]

    def sentence(self, action: int) -> str:
        """Empty if it has no rule."""
        if action not in self.template.formulas and action not in self.never:
            return ""
        name, condition = self.model.actions[action], self.condition(action)
        if isinstance(condition, str):
            return f"Permit {name} only if {condition}."
        if action in self.never:
            return f"Never permit {name}: no decision gave evidence for it."
        return f"The rule puts no condition on {name}." if condition else f"Never permit {name}."
