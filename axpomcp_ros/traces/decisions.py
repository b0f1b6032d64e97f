"""Beliefs, and the action that the planner chose in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import Model

SUM_TOLERANCE = 0.02  # admits probabilities that a spreadsheet rounded to two places
ROUNDING = 0.0051  # and so does this, for a length


@dataclass(frozen=True)
class Decisions:
    """Beliefs, and the action that was chosen in each. Index it like an array to get a part."""

    features: np.ndarray  # [decision, feature]
    actions: np.ndarray  # [decision]
    runs: np.ndarray  # [decision]: the name of its run
    steps: np.ndarray  # [decision]: its place in that run, from 0

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Decisions":
        return Decisions(self.features[chosen], self.actions[chosen], self.runs[chosen], self.steps[chosen])

    @staticmethod
    def joined(parts: Sequence["Decisions"]) -> "Decisions":
        columns = ("features", "actions", "runs", "steps")
        return Decisions(*(np.concatenate([getattr(part, column) for part in parts]) for column in columns))


def features_of(
    model: Model, probabilities: np.ndarray, steps: np.ndarray, extras: list[np.ndarray], places: Sequence[object]
) -> np.ndarray:
    """Checks recorded beliefs against the model, and adds the other features. `places` name rows in errors."""

    def require(sound: Any, problem: str) -> None:
        if not sound.all():
            raise InputError(f"{places[int(sound.argmin())]}: {problem}")

    require(((probabilities >= 0) & (probabilities <= 1 + 1e-9)).all(axis=1), "a probability is not between 0 and 1")
    if model.exclusive:
        require(np.abs(probabilities.sum(axis=1) - 1) <= SUM_TOLERANCE, "the probabilities do not add up to 1")
    if known := model.extras_at(steps):
        require(
            steps < model.full_length, f"the step is beyond the route's {model.full_length} subsegments, counted from 0"
        )
        for name, recorded, own in zip(model.extras, extras, known, strict=False):
            require(np.abs(recorded - own) < ROUNDING, f"the {name} is not that of the model's step")
        extras = known
    return np.column_stack([probabilities, *extras])
