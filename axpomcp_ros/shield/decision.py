"""Which actions a belief permits. The node, the root mask and evaluation all ask here."""

from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.text import PathLike
from axpomcp_ros.models import Model
from axpomcp_ros.models.basis import odds
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.rules import Rules, load_rules

NO_RULES = "none"  # in place of a rule file: max_risk alone


class Objection(NamedTuple):
    cause: str  # one word, for programs
    reason: str  # for people


class Shield:
    """`rules` may be None, for `max_risk` alone. `max_risk` is the model's unless given."""

    def __init__(self, model: Model, rules: Rules | None, *, max_risk: float | None = None) -> None:
        self.model, self.rules = model, rules
        self.max_risk = max_risk if max_risk is not None else model.max_risk if isinstance(model, SpeedModel) else 1
        self._known: dict[bytes, list[Objection | None]] = {}

    def objections(self, features: np.ndarray) -> list[Objection | None]:
        """For each action, None if it is permitted. A speed is permitted only if every slower one is."""
        key = features.tobytes()
        if key not in self._known:
            if len(self._known) >= 1024:
                self._known.clear()
            found = [self._objection(action, features) for action in range(len(self.model.actions))]
            if self.model.ordered:
                for level in range(1, len(found)):
                    found[level] = found[level - 1] or found[level]
            elif all(found) and self.rules:
                found[self.rules.template.fallback or 0] = None
            self._known[key] = found
        return self._known[key]

    def permitted(self, features: np.ndarray) -> np.ndarray:
        return np.array([objection is None for objection in self.objections(features)])

    def decide(self, features: np.ndarray, requested: int, q: np.ndarray | None = None) -> tuple[int, Objection | None]:
        """The action to execute, and the objection to the one requested, if there is any."""
        objections = self.objections(features)
        if objections[requested] is None:
            return requested, None
        permitted = [action for action, objection in enumerate(objections) if objection is None]
        if self.model.ordered:
            return permitted[-1], objections[requested]
        if q is not None and (rated := [action for action in permitted if not np.isnan(q[action])]):
            return max(rated, key=q.__getitem__), objections[requested]
        fallback = self.rules.template.fallback if self.rules else None
        return fallback if fallback in permitted else permitted[0], objections[requested]

    def sentences(self) -> list[str]:
        sentences, model = self.rules.sentences() if self.rules else [], self.model
        if isinstance(model, SpeedModel) and self.max_risk < 1:
            bound = f"{self.max_risk:g} or less ({odds(self.max_risk, model.risk_unit)})"
            sentences.append(f"Above the slowest speed, keep the {model.risk_phrase} to {bound}. {model.basis}")
        return sentences

    def _objection(self, action: int, features: np.ndarray) -> Objection | None:
        model, name = self.model, self.model.actions[action]
        if isinstance(model, SpeedModel):
            if action == 0:
                return None
            risk = float(model.collision[action] @ features[:-1])
            if not min(risk, 1) <= self.max_risk:  # true of NaN too
                return Objection("max_risk", f"the {model.risk_name} at {name} is {risk:.3g}, above {self.max_risk:g}")
        if self.rules is None or self.rules.permits(action, features):
            return None
        condition = self.rules.condition(action)
        if isinstance(condition, bool):
            return Objection("rule", f"the rules never permit {name}")
        return Objection("rule", f"{name} is permitted only if {condition}")


def load_shield(source: PathLike, model: Model, *, max_risk: float | None = None) -> Shield:
    """From a rule file, or from NO_RULES."""
    rules = None if str(source).lower() == NO_RULES else load_rules(source, model)
    return Shield(model, rules, max_risk=max_risk)
