"""What routes and sites share: speed levels, and the risk of each."""

import bisect
import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.names import index_of
from axpomcp_ros.models.basis import Recorded, basis
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.model import Belief, Model, Term
from axpomcp_ros.models.trip import Progress


class Ahead(NamedTuple):
    """A step that the robot is in, or is coming to."""

    metres: float  # until it begins
    features: np.ndarray | None  # None if nothing can be said of it
    next_segment: bool = False  # of a route: its evidence comes only once the robot is there


class SpeedModel(Model):
    """Its actions are speed levels, slowest first. Its features are the states' probabilities, and then a length."""

    safe_action = 0
    actions_steer = False
    functions = ("p", "risk")
    risk_name = "collision risk"
    risk_unit = "step"
    has_sights = False  # whether its risks depend on what the laser sees ahead
    braking: Braking | None = None  # if the risks hold for one way of braking only

    calibrated: bool
    recorded: Recorded | None
    max_risk: float
    mps: list[float]
    pay: np.ndarray  # [speed]: what a metre earns
    penalty: float  # what a collision, or a near miss, costs
    collision: np.ndarray  # [speed, state]
    lengths: np.ndarray  # [step]
    steps: int

    @abstractmethod
    def ahead(self, belief: Belief, progress: Progress, first_step: int) -> Iterator[Ahead]:
        """The steps from the robot on, on present evidence. The run has seen those from `first_step` on."""

    @abstractmethod
    def with_max_risk(self, max_risk: float) -> "SpeedModel":
        """A copy, as if its file said so. Rules for the one hold for the other."""

    @property
    def risk_phrase(self) -> str:
        return f"{self.risk_name} of a {self.risk_unit}"

    @property
    def basis(self) -> str:
        return basis(self.calibrated, self.recorded)

    @property
    def full_length(self) -> int:
        return self.steps

    def features_from(self, probabilities: np.ndarray, length: float) -> np.ndarray:
        features = np.empty(len(self.states) + 1)
        features[:-1], features[-1] = probabilities, length
        return features

    def length_in(self, features: np.ndarray) -> np.ndarray:
        """For one belief's features, or rows of them."""
        return features[..., -1]

    def fits_step(self, features: Sequence[float], step: int) -> bool:
        """Whether the probabilities add up to 1, and the length is that step's."""
        *probabilities, length = features
        return abs(sum(probabilities) - 1) <= 1e-6 and math.isclose(length, self.lengths[step])

    def extras_at(self, steps: np.ndarray) -> list[np.ndarray]:
        return [np.append(self.lengths, np.nan)[np.minimum(steps, self.steps)]]

    def risk_in(self, features: np.ndarray, action: int) -> np.ndarray:
        return self.probabilities(features) @ self.collision[action]

    def prerequisites(self, action: int) -> Sequence[int]:
        """A speed is permitted only if every slower one is."""
        return range(action + 1)

    def substitute(self, permitted: Sequence[int]) -> int:
        return max(permitted)

    def situated(self, belief: Belief, progress: Progress) -> Belief:
        """The belief to plan from, once `progress` is known too."""
        return belief

    def accepts(self, progress: Progress) -> bool:
        """Whether it names a place that the model has."""
        return progress.step < self.steps and 0 <= progress.remaining <= self.lengths[progress.step] * 1.001

    def has_all_evidence(self, step: int, first_step: int) -> bool:
        """Whether a run that began at `first_step` has seen everything that bears on `step`."""
        return True

    def decides_alone(self, belief: Belief) -> bool:
        """Whether the features say all that a decision from this belief answers to, so that rules can explain it."""
        return True

    def risk(self, belief: Belief, action: int) -> float:
        return float(self.risk_in(self.features(belief), action))

    def term(self, name: str, argument: str | int | None = None) -> Term:
        if name == "risk" and argument is not None:
            speed = index_of(argument, self.actions, "speed")
            return Term(self.features_from(self.collision[speed], 0), f"the {self.risk_name} at {self.actions[speed]}")
        return super().term(name, argument)

    def level_of(self, mps: float) -> int:
        """The slowest level that covers a measured speed, or the fastest if none does."""
        return min(bisect.bisect_left(self.mps, mps - 1e-9), len(self.mps) - 1)
