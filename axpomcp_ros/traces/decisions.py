"""Beliefs, and the action that the planner chose in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import Model
from axpomcp_ros.models.speeds import SpeedModel

SUM_TOLERANCE = 0.02  # admits probabilities that a spreadsheet rounded to two places


@dataclass(frozen=True)
class Decisions:
    features: np.ndarray  # [decision, feature]
    actions: np.ndarray
    runs: np.ndarray
    steps: np.ndarray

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
    if isinstance(model, SpeedModel):
        require(steps < model.steps, f"the step is beyond the route's {model.steps} subsegments, counted from 0")
        for recorded in extras:
            require(np.abs(recorded - model.lengths[steps]) < 0.0051, "the length is not that of the model's step")
        extras = [model.lengths[steps]]
    return np.column_stack([probabilities, *extras])
