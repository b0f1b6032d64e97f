"""Which actions a belief permits. The node, the root mask and evaluation all ask here."""

from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.models import Model
from axpomcp_ros.models.basis import odds
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.rules import Rules, load_rules
from axpomcp_ros.shield import causes

NO_RULES = "none"  # in place of a rule file: braking and max_risk alone
REMEMBERED = 1024  # beliefs whose objections are kept


class Objection(NamedTuple):
    """Why something is not permitted."""

    cause: str  # for programs: one of `causes`
    reason: str  # a sentence for people


IN_THE_FIELD = Objection(causes.OBSTACLE, "something is inside the stopping field, or about to be")


class Shield:
    """Says which actions a belief permits, and what to do in place of a forbidden one.

    Args:
        model: The model whose features it judges.
        rules: Rules for that model, or None for `max_risk` alone. On a site, braking always applies too.
        max_risk: In place of the model's: a probability for each step of a route, or each metre of a site.
    """

    def __init__(self, model: Model, rules: Rules | None, *, max_risk: float | None = None) -> None:
        if not (rules is None or isinstance(rules, Rules)):
            raise InputError("a Shield takes Rules; read a rule file with load_rules")
        if rules:
            model.require_alike(rules.model, "the rules")
        if max_risk is not None and not 0 <= max_risk <= 1:
            raise InputError(f"max_risk must be 0 to 1, but is {max_risk}")
        self.model, self.rules = model, rules
        self.max_risk = model.max_risk if max_risk is None else max_risk
        self._by_rules = {action: _objection_by(rules, action) for action in range(len(model.actions))} if rules else {}
        self._known: dict[bytes, list[Objection | None]] = {}

    def meets_rule(self, action: int, features: np.ndarray) -> np.ndarray:
        """The action's own rule alone, for one belief's features or rows of them."""
        if self.rules is None:
            return np.ones(features.shape[:-1], bool)
        return self.rules.permits(action, features)

    def meets_max_risk(self, action: int, features: np.ndarray) -> np.ndarray:
        """Likewise. A risk of NaN does not."""
        return np.minimum(self.model.risk_in(features, action), 1) <= self.max_risk

    def objections(self, features: np.ndarray) -> list[Objection | None]:
        """For each action, None if a belief with these features permits it."""
        key = features.tobytes()
        if key not in self._known:
            if len(self._known) >= REMEMBERED:
                self._known.clear()
            actions = range(len(self.model.actions))
            own = [self._own_objection(action, features) for action in actions]
            found = [next((own[each] for each in self.model.prerequisites(a) if own[each]), None) for a in actions]
            if all(found) and self.rules:
                found[self.rules.template.fallback or 0] = None
            self._known[key] = found
        return self._known[key]

    def permitted(self, features: np.ndarray) -> np.ndarray:
        """[action] of Booleans, as a mask for `Planner.decide`."""
        return np.array([objection is None for objection in self.objections(features)])

    def decide(self, features: np.ndarray, requested: int, q: np.ndarray | None = None) -> tuple[int, Objection | None]:
        """The action to execute, and the objection to the one requested, if there is any.

        Args:
            features: [feature], from `Model.features`.
            requested: The action that the planner chose.
            q: [action], the planner's Q-values. They choose the substitute, unless the actions are speeds.
        """
        objections = self.objections(features)
        if objections[requested] is None:
            return requested, None
        permitted = [action for action, objection in enumerate(objections) if objection is None]
        return self._substitute(permitted, q), objections[requested]

    def sentences(self) -> list[str]:
        """All that it enforces, in words."""
        sentences, model = self.rules.sentences() if self.rules else [], self.model
        if isinstance(model, SpeedModel) and model.has_sights:
            sentences.append(
                "Be down to the slowest speed before anything that holds its course is in the stopping field."
            )
        if isinstance(model, SpeedModel) and self.max_risk < 1:
            bound = f"{self.max_risk:g} or less ({odds(self.max_risk, model.risk_unit)})"
            sentences.append(f"Above the slowest speed, keep the {model.risk_phrase} to {bound}. {model.basis}")
        return sentences

    def rule_sentences(self) -> list[str]:
        """By action; empty for one that has no rule."""
        return [self.rules.sentence(action) if self.rules else "" for action in range(len(self.model.actions))]

    def _substitute(self, permitted: list[int], q: np.ndarray | None) -> int:
        if (action := self.model.substitute(permitted)) is not None:
            return action
        if q is not None and (rated := [action for action in permitted if not np.isnan(q[action])]):
            return max(rated, key=q.__getitem__)
        fallback = self.rules.template.fallback if self.rules else None
        return fallback if fallback in permitted else permitted[0]

    def _own_objection(self, action: int, features: np.ndarray) -> Objection | None:
        model, name = self.model, self.model.actions[action]
        if action == model.safe_action:
            return None
        if not model.can_brake(features, action):
            return IN_THE_FIELD
        if not self.meets_max_risk(action, features):
            risk = model.risk_in(features, action)
            return Objection(causes.MAX_RISK, f"the {model.risk_name} at {name} is {risk:.3g}, above {self.max_risk:g}")
        return None if self.rules is None or self.meets_rule(action, features) else self._by_rules[action]


def _objection_by(rules: Rules, action: int) -> Objection:
    name, condition = rules.model.actions[action], action in rules.template.formulas and rules.condition(action)
    if isinstance(condition, bool):
        return Objection(causes.RULE, f"the rules never permit {name}")
    return Objection(causes.RULE, f"{name} is permitted only if {condition}")


def load_shield(source: PathLike, model: Model, *, max_risk: float | None = None) -> Shield:
    """From a rule file, or from NO_RULES."""
    rules = None if str(source).lower() == NO_RULES else load_rules(source, model)
    return Shield(model, rules, max_risk=max_risk)
