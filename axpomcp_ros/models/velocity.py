"""Velocity regulation: a route of segments, each with a hidden difficulty."""

import json
import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.names import index_of, plain
from axpomcp_ros.models import links
from axpomcp_ros.models.basis import basis
from axpomcp_ros.models.model import UNKNOWN, Belief, History, Term, digest
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.models.velocity_file import SensorTable, VelocityFile


class Context(NamedTuple):
    """The rest of a belief whose weights are the current segment's cells, [memory, difficulty]."""

    logs: np.ndarray  # of the weights; these never underflow, so no length of segment collapses the belief
    marginal: np.ndarray  # [difficulty]
    memories: dict[int, np.ndarray]  # of the other groups with a link ahead, by their first segment


class Ahead(NamedTuple):
    """A step that the robot is in, or is coming to."""

    metres: float  # until it begins
    features: np.ndarray | None  # None if nothing can be said of it
    next_segment: bool = False  # of a route: its evidence comes only once the robot is there


class Velocity(SpeedModel):
    """Features: the probability of each difficulty in the current segment, and the subsegment's length."""

    def __init__(self, file: VelocityFile, name: str = "velocity") -> None:
        counts = [len(segment.lengths) for segment in file.segments]
        super().__init__(
            name=name,
            states=file.difficulties,
            actions=[speed.name for speed in file.speeds],
            observations=list(file.observations),
            discount=file.discount,
            horizon=sum(counts),
            extras={"length": "the length"},
        )
        self.file = file
        self.calibrated, self.recorded, self.max_risk = file.calibrated, file.recorded, file.max_risk
        self.trusted, self.penalty = file.calibrated, file.collision_penalty
        self.mps = [speed.mps for speed in file.speeds]
        self.pay = np.array([speed.reward_per_metre for speed in file.speeds])
        self.collision = np.array([speed.collision for speed in file.speeds])  # [speed, difficulty]
        self.sensor = np.array([self._sensor(s.observations or file.observations) for s in file.speeds])
        self.lengths = np.concatenate([segment.lengths for segment in file.segments])  # [step]
        self.steps = len(self.lengths)
        self.segment_of: list[int] = np.repeat(np.arange(len(counts)), counts).tolist()
        self.starts: list[int] = np.cumsum([0, *counts]).tolist()  # each segment's first step, then the end
        self.priors = _normalised(np.array([segment.prior or file.prior for segment in file.segments]))
        pairs = {(min(link.segments), max(link.segments)): link.same for link in file.links}
        self.entries = links.entries(self.priors, pairs)
        self.log_sensor = _log(self.sensor.transpose(0, 2, 1))  # [speed, observation, difficulty]

    def _sensor(self, table: SensorTable) -> np.ndarray:
        """[difficulty, observation], in the model's order of observations."""
        rows = {plain(name): row for name, row in table.items()}
        return _normalised(np.array([rows[plain(name)] for name in self.observations]).T)

    @cached_property
    def fingerprint(self) -> str:
        # Defaults are left out, so that a new optional key leaves old fingerprints as they were.
        content = self.file.model_dump(exclude={"max_risk", "recorded"}, exclude_defaults=True)
        return digest(json.dumps([self.observations, content], sort_keys=True))

    @property
    def basis(self) -> str:
        return basis(self.calibrated, self.recorded)

    def with_max_risk(self, max_risk: float) -> "Velocity":
        return Velocity(self.file.model_copy(update={"max_risk": max_risk}), self.name)

    def initial(self) -> Belief:
        return self.enter(0, {})

    def enter(self, segment: int, memories: dict[int, np.ndarray]) -> Belief:
        """The belief at a segment's start."""
        entry, memories = self.entries[segment], dict(memories)
        cells = entry.chance if entry.previous < 0 else memories.pop(entry.first)[:, None] * entry.chance
        return Belief(self.starts[segment], cells, Context(_log(cells), cells.sum(axis=0), memories))

    def update(self, belief: Belief, action: int, observation: int) -> Belief:
        cells, (logs, marginal, memories), surprised = belief.weights, belief.context, False
        if observation != UNKNOWN:
            evidence = self.log_sensor[action, observation]
            posterior = logs + evidence
            if surprised := bool((top := posterior.max()) == -np.inf):
                # What was believed is refuted, so the observation alone decides.
                posterior = evidence + np.zeros_like(logs)
                top = posterior.max()
            if top > -np.inf:
                logs = posterior - top
                cells = np.exp(logs)
                cells /= cells.sum()
                marginal = cells.sum(axis=0)
        step, segment = belief.step + 1, self.segment_of[belief.step]
        if step == self.steps or self.segment_of[step] == segment:
            return Belief(step, cells, Context(logs, marginal, memories), step == self.steps, surprised)
        entry = self.entries[segment]
        if entry.leaves:
            memories = {**memories, entry.first: np.bincount(entry.carry.ravel(), cells.ravel(), entry.leaves)}
        return self.enter(segment + 1, memories)._replace(surprised=surprised)

    def replay(self, history: History, start: Belief | None = None) -> Belief:
        if start is None and not self.file.links and 0 < len(history) <= self.steps:
            # Earlier segments have no bearing, so the cost does not grow along the route.
            start = self.enter(self.segment_of[len(history) - 1], {})
            self.require_known(history)
            history = history[start.step :]
        return super().replay(history, start)

    def features(self, belief: Belief) -> np.ndarray:
        return self.features_from(belief.context.marginal, self.lengths[min(belief.step, self.steps - 1)])

    def features_from(self, probabilities: np.ndarray, length: float) -> np.ndarray:
        features = np.empty(len(self.states) + 1)
        features[:-1], features[-1] = probabilities, length
        return features

    def fits_step(self, features: Sequence[float], step: int) -> bool:
        """Whether the probabilities add up to 1, and the length is that step's."""
        *probabilities, length = features
        return abs(sum(probabilities) - 1) <= 1e-6 and math.isclose(length, self.lengths[step])

    def extras_at(self, steps: np.ndarray) -> list[np.ndarray]:
        return [np.append(self.lengths, np.nan)[np.minimum(steps, self.steps)]]

    def risk_in(self, features: np.ndarray, action: int) -> np.ndarray:
        return self.probabilities(features) @ self.collision[action]

    def term(self, name: str, argument: str | int | None = None) -> Term:
        if name == "risk" and argument is not None:
            speed = index_of(argument, self.actions, "speed")
            return Term(self.features_from(self.collision[speed], 0), f"the {self.risk_name} at {self.actions[speed]}")
        return super().term(name, argument)

    def accepts(self, progress: Progress) -> bool:
        """Whether it names a place that the model has."""
        return progress.step < self.steps and 0 <= progress.remaining <= self.lengths[progress.step] * 1.001

    def reward(self, belief: Belief, action: int) -> float:
        return float(self.pay[action] * self.lengths[belief.step]) - self.penalty * self.risk(belief, action)

    def predict(self, belief: Belief, action: int) -> np.ndarray:
        return belief.context.marginal.dot(self.sensor[action])

    def key(self, belief: Belief) -> Hashable:
        parts = [belief.weights, *belief.context.memories.values()]
        return belief.step, b"".join(part.astype(np.float32).tobytes() for part in parts)

    def ahead(self, belief: Belief, progress: Progress, first_step: int) -> Iterator[Ahead]:
        """The steps from the robot on, on present evidence. The run has seen those from `first_step` on."""
        segment, start, end = self.segment_of[belief.step], 0.0, progress.remaining
        while not belief.done:
            features = self.features(belief) if self.has_all_evidence(belief.step, first_step) else None
            yield Ahead(start, features, self.segment_of[belief.step] != segment)
            belief = self.update(belief, 0, UNKNOWN)
            start, end = end, end + float(self.lengths[min(belief.step, self.steps - 1)])
        yield Ahead(start, None, next_segment=True)

    def has_all_evidence(self, step: int, first_step: int) -> bool:
        segment = self.segment_of[step]
        first = self.entries[segment].first
        return self.starts[segment if first < 0 else first] >= first_step


def _normalised(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(rows / rows.sum(axis=-1, keepdims=True))


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(values, out=np.full(values.shape, -np.inf), where=values > 0)
