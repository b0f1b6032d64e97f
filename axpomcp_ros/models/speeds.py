"""What routes and sites share: speed levels, and the risk of each."""

import bisect
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from axpomcp_ros.models.basis import Recorded
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.model import Belief, Model
from axpomcp_ros.models.robot_file import RobotFile
from axpomcp_ros.models.trip import Progress


class SpeedModel(Model):
    """Its actions are speed levels, slowest first. Its features begin with probabilities, and end with a length."""

    safe_action = 0
    actions_steer = False
    functions: tuple[str, ...] = ("p", "risk")
    risk_name = "collision risk"
    risk_unit = "step"
    has_sights = False  # whether its risks depend on what the laser sees ahead
    braking: Braking | None = None  # if the risks hold for one way of braking only
    robot_file: RobotFile | None = None  # if the model was made from that alone, with no floor

    calibrated: bool
    trusted: bool  # whether a robot may go above its slowest speed with it
    recorded: Recorded | None
    max_risk: float
    mps: list[float]
    lengths: np.ndarray  # [step]
    steps: int

    @abstractmethod
    def with_max_risk(self, max_risk: float) -> "SpeedModel":
        """A copy, as if its file said so. Rules for the one hold for the other."""

    @property
    def risk_phrase(self) -> str:
        return f"{self.risk_name} of a {self.risk_unit}"

    @property
    def full_length(self) -> int:
        return self.steps

    def length_in(self, features: np.ndarray) -> np.ndarray:
        """For one belief's features, or rows of them."""
        return features[..., -1]

    def prerequisites(self, action: int) -> Sequence[int]:
        """A speed is permitted only if every slower one is."""
        return range(action + 1)

    def substitute(self, permitted: Sequence[int]) -> int:
        return max(permitted)

    @abstractmethod
    def accepts(self, progress: Progress) -> bool:
        """Whether it fits the model."""

    def has_all_evidence(self, step: int, first_step: int) -> bool:
        """Whether a run that began at `first_step` has seen everything that bears on `step`."""
        return True

    def decides_alone(self, belief: Belief) -> bool:
        """Whether the features say all that a decision from this belief answers to, so that rules can explain it."""
        return True

    def risk(self, belief: Belief, action: int) -> float:
        return float(self.risk_in(self.features(belief), action))

    def level_of(self, mps: float) -> int:
        """The slowest level that covers a measured speed, or the fastest if none does."""
        return min(bisect.bisect_left(self.mps, mps - 1e-9), len(self.mps) - 1)
