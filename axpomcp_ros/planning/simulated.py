"""A model of one's own, given as a few Python functions. Its belief is a set of weighted particles."""

import contextlib
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numba
import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.features import Feature, phrases_of, values_of
from axpomcp_ros.models.model import UNKNOWN, Belief, Model, digest
from axpomcp_ros.planning.bits import first
from axpomcp_ros.planning.dynamics import ENDED, StateDynamics, World
from axpomcp_ros.planning.own_functions import compiled, register_helpers

TRIALS = 20  # of each action, in search of a fraction


class Simulated(Model):
    """A model that is given as functions. Its beliefs are weighted particles.

    Numba compiles the functions and those that they call, so all of them use numbers, arrays and `np.random`.

    Args:
        states, actions, observations: Their names. Everywhere else, each is an index into these.
        discount: For each step, above 0 and at most 1.
        horizon: The steps in a run. A discount of 1 needs it.
        name: For messages.
        particles: How many states a belief holds.
        start: () -> a state drawn from the prior, as a one-dimensional array of integers.
        step: (state, action) -> reward. It changes the state in place.
        likelihood: (new state, action, observation) -> the observation's probability.
        label: (state) -> an index into `states`, whose probabilities are the features for rules.
        baseline: (state) -> the value of some simple policy, which the tuned search uses in place of rollouts.
        endings: The observations that end a run.
        features: By name, further features for rules. These are not compiled.
    """

    def __init__(
        self,
        *,
        states: Sequence[str],
        actions: Sequence[str],
        observations: Sequence[str],
        discount: float,
        start: Callable[[], np.ndarray],
        step: Callable[[np.ndarray, int], float],
        likelihood: Callable[[np.ndarray, int, int], float],
        label: Callable[[np.ndarray], int],
        baseline: Callable[[np.ndarray], float] | None = None,
        endings: Collection[str] = (),
        horizon: int | None = None,
        features: Mapping[str, Feature] | None = None,
        particles: int = 4096,
        name: str = "simulated",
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
        start, state = compiled("start", start)
        if not (isinstance(state, np.ndarray) and state.ndim == 1 and state.dtype.kind in "iub"):
            found = (
                f"a {state.ndim}-dimensional array of {state.dtype}" if isinstance(state, np.ndarray) else repr(state)
            )
            raise InputError(
                f"start must give a one-dimensional array of integers, but gives {found}; count a quantity in small "
                "units, such as millimetres"
            )
        state = state.astype(np.int64)
        _refuse_fractions(step, state, len(actions))
        step, _ = compiled("step", step, state.copy(), 0)
        likelihood, _ = compiled("likelihood", likelihood, state, 0, 0)
        label, _ = compiled("label", label, state)
        baseline = baseline and compiled("baseline", baseline, state)[0]
        self._functions = [function for function in (step, likelihood, label, baseline) if function]
        self._endings = np.zeros(len(observations), bool)
        self._endings[[self.observation_index(ending) for ending in endings]] = True
        self._dynamics = _dynamics(step, likelihood, self._endings, baseline)
        count = len(observations)

        @numba.njit
        def draw_all() -> Any:
            np.random.seed(0)
            return [start() for _ in range(particles)]

        @numba.njit
        def step_all(before: np.ndarray, action: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            np.random.seed(seed)
            after, rewards, chances = before.copy(), np.empty(len(before)), np.empty((len(before), count))
            for i in range(len(before)):
                rewards[i] = step(after[i], action)
                for observation in range(count):
                    chances[i, observation] = likelihood(after[i], action, observation)
            return after, rewards, chances

        self._step_all = step_all
        self._label_all = numba.njit(lambda all_: np.array([label(state) for state in all_]))
        self._initial = Belief(0, np.full(particles, 1 / particles), np.array(draw_all(), np.int64))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker process compiles the functions anew."""
        self.__dict__.update(state)
        for function in self._functions:
            register_helpers(function.py_func)

    def _outcomes(self, belief: Belief, action: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every particle's next state, reward and observation probabilities. A history always gives the same."""
        after, rewards, chances = self._step_all(belief.context, action, belief.step + 1)
        if not (np.abs(chances.sum(axis=1) - 1) < 1e-3).all() or chances.min() < 0:
            raise InputError(f"{self.name}: the likelihoods after '{self.actions[action]}' do not add up to 1")
        return after, rewards, chances

    @cached_property
    def fingerprint(self) -> str:
        """Taken from what the functions do on the first step."""
        samples = [part for action in range(len(self.actions)) for part in self._outcomes(self._initial, action)]
        names = self.states, self.actions, self.observations, self.discount, self.horizon, *self.extras
        return digest(repr(names), *samples)

    def initial(self) -> Belief:
        return self._initial

    def update(self, belief: Belief, action: int, observation: int) -> Belief:
        particles, _, chances = self._outcomes(belief, action)
        weights, surprised = belief.weights, False
        if observation == UNKNOWN:
            ended = not (weights @ chances)[~self._endings].any()
        else:
            ended, posterior = self._endings[observation], weights * chances[:, observation]
            if surprised := not posterior.any():
                # No particle explains it: forget the weights, and failing that, the observation.
                posterior = chances[:, observation] if chances[:, observation].any() else weights
            weights = posterior / posterior.sum()
        if weights @ weights > 2 / len(weights):
            particles, weights = _resampled(particles, weights, np.random.default_rng(belief.step))
        step = belief.step + 1
        return Belief(step, weights, particles, bool(ended) or step == self.horizon, surprised)

    def features(self, belief: Belief) -> np.ndarray:
        labels = self._label_all(belief.context)
        if not 0 <= labels.min() <= labels.max() < len(self.states):
            raise InputError(f"{self.name}: label must give an index into the {len(self.states)} states")
        return np.append(np.bincount(labels, belief.weights, len(self.states)), values_of(self._features, belief))

    def key(self, belief: Belief) -> Hashable:
        """Beliefs with the same features may lead to quite different places, so the particles' moments count too."""
        moments = [belief.weights @ belief.context, belief.weights @ np.square(belief.context, dtype=float)]
        return super().key(belief), np.array(moments, np.float32).tobytes()

    def reward(self, belief: Belief, action: int) -> float:
        return float(belief.weights @ self._outcomes(belief, action)[1])

    def predict(self, belief: Belief, action: int) -> np.ndarray:
        return belief.weights @ self._outcomes(belief, action)[2]

    def world(self, *, tuned: bool) -> World:
        rewards = [self._outcomes(self._initial, action)[1] for action in range(len(self.actions))]
        dynamics = self._dynamics if tuned else self._dynamics._replace(baseline=None)
        scratch = self._initial.context[0].copy()
        # A return sums many noisy rewards, so it spreads more than any one of them.
        steps = (self.discount ** np.arange(self.run_length)).sum() if tuned else 1
        exploration = float(np.ptp(rewards) or 1) * steps**0.5
        return World(dynamics, scratch, lambda belief: (belief.context, belief.weights.cumsum()), exploration)


def _refuse_fractions(step: Callable[[np.ndarray, int], float], state: np.ndarray, actions: int) -> None:
    """Compiled, a step would cut a fraction short without a word. So it is first tried as plain Python."""
    outside = np.random.get_state()
    for action in list(range(actions)) * TRIALS:
        trial = state.astype(object)
        with contextlib.suppress(Exception):  # compiling it says what else is wrong
            getattr(step, "py_func", step)(trial, action)
        if any(value != int(value) for value in trial):
            np.random.set_state(outside)
            raise InputError(f"step makes the state {trial.tolist()}, but a state holds integers; use smaller units")
    np.random.set_state(outside)


def _resampled(particles: np.ndarray, weights: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Where there is room, every distinct state keeps a particle and its weight, so none dies out."""
    states, kinds = np.unique(particles[weights > 0], axis=0, return_inverse=True)
    mass = np.bincount(kinds.ravel(), weights[weights > 0])
    kept = 1 if len(states) <= len(weights) // 2 else 0  # particles that each state is sure of
    draws = len(weights) - kept * len(states)
    copies = kept + np.diff(np.floor(mass.cumsum() / mass.cumsum()[-1] * draws + rng.random()), prepend=0).astype(int)
    shares = np.maximum(mass, 1e-200) / np.maximum(copies, 1) if kept else np.full(len(states), 1 / draws)
    return np.repeat(states, copies, axis=0), np.repeat(shares, copies)


def _dynamics(step: Any, likelihood: Any, endings: np.ndarray, baseline: Any) -> StateDynamics:
    # A user's functions may make arrays. They would inherit from the search that reference counting is off.
    allocating = numba.njit(_nrt=True)

    @allocating
    def sample(scratch: np.ndarray, root: Any, bits: np.uint64) -> int:
        particles, totals = root
        chosen = np.searchsorted(totals, first(bits) * totals[-1], side="right")
        for i in range(len(scratch)):
            scratch[i] = particles[chosen, i]
        return 0

    @allocating
    def act(scratch: np.ndarray, root: Any, state: int, action: int, bits: np.uint64) -> tuple[int, int, float]:
        reward, observation = float(step(scratch, action)), 0
        rest = first(bits) - likelihood(scratch, action, 0)
        while rest >= 0 and observation + 1 < len(endings):
            observation += 1
            rest -= likelihood(scratch, action, observation)
        return state, ENDED if endings[observation] else observation, reward

    return StateDynamics(
        sample=sample,
        step=act,
        baseline=baseline and allocating(lambda scratch, root, state: baseline(scratch)),
        seed=allocating(lambda scratch, root, bits: np.random.seed(np.uint32(bits))),
    )
