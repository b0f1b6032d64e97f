"""The exact optimum of a velocity model with independent segments, by dynamic programming.

Nothing seen in one segment bears on the next, so each is solved alone, over the beliefs that it can reach.
"""

import math

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import Belief, Model
from axpomcp_ros.models.velocity import Velocity

MAX_BELIEFS = 300_000


class NoExactSolution(InputError):
    """The model is of another kind, or too large."""


class Optimum:
    def __init__(self, model: Model) -> None:
        if not isinstance(model, Velocity) or model.file.links:
            raise NoExactSolution("the exact solver takes velocity models with independent segments")
        self.model = model
        self._segments = range(model.segment_of[model.run_length - 1] + 1)  # those that a run reaches
        self._q: dict[tuple[int, bytes], np.ndarray] = {}
        # If speed does not change what is sensed, the best speed for this step is the best.
        self._greedy = bool((model.sensor == model.sensor[0]).all())
        if not self._greedy:
            self._require_small()

    def value(self) -> float:
        """The optimal expected return of a run."""
        self._require_small()
        starts = [self.model.enter(segment, {}) for segment in self._segments]
        return sum(self.model.discount**belief.step * self._within_segment(belief).max() for belief in starts)

    def loss(self, belief: Belief, action: int) -> float:
        """V*(b) - Q*(b, a). Its discounted sum along a run estimates the regret."""
        if self._greedy:
            q = self._rewards(belief.step, belief.weights)[0].tolist()
        else:
            q = self._within_segment(belief).tolist()
        return max(q) - q[action]

    def _end(self, step: int) -> int:
        return min(self.model.starts[self.model.segment_of[step] + 1], self.model.run_length)

    def _require_small(self) -> None:
        logs = self.model.log_sensor.reshape(-1, len(self.model.states))
        kinds = len({tuple(row) for row in logs.tolist() if min(row) < max(row)})
        lengths = [self._end(self.model.starts[s]) - self.model.starts[s] for s in self._segments]
        # A belief is fixed by how often each kind of evidence was seen.
        silent = len(logs) > sum(min(row) < max(row) for row in logs.tolist())
        if sum(math.comb(n + kinds + silent - 1, n - 1) for n in lengths) > MAX_BELIEFS:
            raise NoExactSolution(f"the model is too large for the exact solver: over {MAX_BELIEFS:,} beliefs")

    def _rewards(self, step: int, beliefs: np.ndarray) -> np.ndarray:
        model = self.model
        return model.pay * model.lengths[step] - model.penalty * beliefs.dot(model.collision.T)

    def _within_segment(self, belief: Belief) -> np.ndarray:
        """Each action's optimal return up to the segment's end."""
        key = belief.step, _rounded(belief.weights).tobytes()
        if key not in self._q:
            self._solve(belief.step, belief.weights)
        return self._q[key]

    def _solve(self, first: int, beliefs: np.ndarray) -> None:
        layers = []
        for step in range(first, self._end(first)):
            joint = np.einsum("bd,ado->baod", beliefs, self.model.sensor)
            chances = joint.sum(axis=3)
            following = (joint / np.maximum(chances, 1e-300)[..., None]).reshape(-1, beliefs.shape[1])
            _, kept, children = np.unique(_rounded(following), axis=0, return_index=True, return_inverse=True)
            layers.append((step, beliefs, chances, children.reshape(chances.shape)))
            beliefs = following[kept]
        values = np.zeros(len(beliefs))
        for step, beliefs, chances, children in reversed(layers):
            q = self._rewards(step, beliefs) + self.model.discount * (chances * values[children]).sum(axis=2)
            self._q.update(((step, row.tobytes()), own) for row, own in zip(_rounded(beliefs), q, strict=True))
            values = q.max(axis=1)


def _rounded(beliefs: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(beliefs, 1e-300)).round(7) + 0.0
