"""Any discrete POMDP that can be written out as tables."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.features import Feature, phrases_of, values_of
from axpomcp_ros.models.model import UNKNOWN, Belief, Model, digest

SUM_TOLERANCE = 0.002
FLOOR = 1e-200  # a state that is possible never rounds to impossible


class Tabular(Model):
    """A model that is given as tables. Its beliefs are exact, and its features are each state's probability.

    Args:
        states, actions, observations: Their names. Everywhere else, each is an index into these.
        discount: For each step, above 0 and at most 1.
        horizon: The steps in a run. A discount of 1 needs it.
        name: For messages.
        transitions: For each action, a [state, next state] matrix, dense or sparse.
        sensor: [action, next state, observation].
        rewards: [action, state], expected.
        start: [state]; uniform if left out.
        endings: The observations that end a run.
        features: By name, further features for rules.
    """

    def __init__(
        self,
        *,
        states: Sequence[str],
        actions: Sequence[str],
        observations: Sequence[str],
        transitions: Any,
        sensor: Any,
        rewards: Any,
        discount: float,
        start: Any = None,
        horizon: int | None = None,
        endings: Collection[str] = (),
        features: Mapping[str, Feature] | None = None,
        name: str = "tabular",
    ) -> None:
        self._features = dict(features or {})
        super().__init__(
            name=name,
            states=states,
            actions=actions,
            observations=observations,
            discount=discount,
            horizon=horizon,
            extras=phrases_of(self._features),
        )
        size = len(states)
        self.rewards = _table("rewards", rewards, (len(actions), size))
        self.sensor = _table("sensor", sensor, (len(actions), size, len(observations)))
        self.start = _table("start", np.full(size, 1 / size) if start is None else start, (size,))
        matrices = [sparse.csr_matrix(matrix, dtype=float, copy=True) for matrix in transitions]
        if [matrix.shape for matrix in matrices] != [(size, size)] * len(actions):
            raise InputError(f"transitions needs {len(actions)} matrices of {size} by {size}")
        for action, matrix, emissions in zip(actions, matrices, self.sensor, strict=True):
            matrix.eliminate_zeros()
            totals = _totals(matrix, f"the transitions of action '{action}' from state", states)
            matrix.data /= np.repeat(totals, np.diff(matrix.indptr))
            emissions /= _totals(emissions, f"the observations of action '{action}' in state", states)[:, None]
        self.start /= _totals(self.start[None], "the probabilities of", ["start"])
        self.transitions = sparse.vstack(matrices, format="csr")  # [action * states + state, next state]
        self.transitions.sort_indices()
        self._forward = [matrix.T.tocsr() for matrix in matrices]
        self.endings = np.zeros(len(observations), bool)
        # States that no action leaves or earns anything in, which is how a .pomdp file ends a run.
        final = np.all([matrix.diagonal() == 1 for matrix in matrices], axis=0) & ~self.rewards.any(axis=0)
        self._going_on = ~final if final.any() and not final.all() else None
        self.endings[[self.observation_index(ending) for ending in endings]] = True

    @cached_property
    def fingerprint(self) -> str:
        names = repr((self.states, self.actions, self.observations, self.discount, self.horizon, *self.extras))
        moves = self.transitions
        tables = self.sensor, self.rewards, self.start, self.endings
        return digest(names, moves.data, moves.indices, moves.indptr, *tables)

    def initial(self) -> Belief:
        return Belief(0, self.start)

    def update(self, belief: Belief, action: int, observation: int) -> Belief:
        weights, surprised = self._forward[action] @ belief.weights, False
        if observation == UNKNOWN:
            ended = not (weights @ self.sensor[action])[~self.endings].any()
        else:
            ended, likelihood = self.endings[observation], self.sensor[action, :, observation]
            posterior = weights * likelihood
            if surprised := not posterior.any():
                # What was believed is refuted, so the observation alone decides.
                posterior = likelihood if likelihood.any() else weights
            weights = np.where(posterior > 0, np.maximum(posterior / posterior.sum(), FLOOR), 0.0)
        step = belief.step + 1
        ended = ended or (self._going_on is not None and not weights[self._going_on].any())
        return Belief(step, weights, done=bool(ended) or step == self.horizon, surprised=surprised)

    def features(self, belief: Belief) -> np.ndarray:
        return np.append(belief.weights, values_of(self._features, belief)) if self._features else belief.weights

    def reward(self, belief: Belief, action: int) -> float:
        return float(self.rewards[action] @ belief.weights)

    def predict(self, belief: Belief, action: int) -> np.ndarray:
        return self._forward[action] @ belief.weights @ self.sensor[action]


def tiger() -> Tabular:
    """The tiger problem as XPOMCP's authors run it: opening a door ends the run."""
    return Tabular(
        name="tiger",
        states=["tiger_left", "tiger_right"],
        actions=["listen", "open_left", "open_right"],
        observations=["roar_left", "roar_right", "treasure", "tiger"],
        transitions=[np.eye(2)] * 3,
        sensor=[[[0.85, 0.15, 0, 0], [0.15, 0.85, 0, 0]], [[0, 0, 0, 1], [0, 0, 1, 0]], [[0, 0, 1, 0], [0, 0, 0, 1]]],
        rewards=[[-1, -1], [-100, 10], [10, -100]],
        discount=1,
        horizon=100,
        endings=["treasure", "tiger"],
    )


def _table(key: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    table = np.array(values, dtype=float, order="C")
    if table.shape != shape:
        raise InputError(f"{key} has shape {table.shape}, but needs {shape}")
    if not (np.abs(table) <= 1e12).all():
        raise InputError(f"{key} holds a number that is not finite, or is beyond 1e12")
    return table


def _totals(rows: Any, what: str, names: Sequence[str]) -> np.ndarray:
    """Each row's sum, which must be 1 but for rounding."""
    totals = np.asarray(rows.sum(axis=1)).ravel()
    negative = np.asarray((rows < 0).sum(axis=1)).ravel() > 0
    for row in np.flatnonzero(negative | ~(np.abs(totals - 1) <= SUM_TOLERANCE))[:1]:
        fault = "include a negative one" if negative[row] else f"add up to {totals[row]:g}, not 1"
        raise InputError(f"{what} '{names[row]}' {fault}")
    return totals
