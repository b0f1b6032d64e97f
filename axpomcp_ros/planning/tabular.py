"""Compiled dynamics of tabular models. Their baseline is the value of acting with the state in view."""

from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.machine_code import inlined
from axpomcp_ros.models import Belief
from axpomcp_ros.models.tabular import Tabular
from axpomcp_ros.planning.bits import first, mix, second, tag
from axpomcp_ros.planning.dynamics import ENDED, BeliefDynamics, StateDynamics, World

# The tuned search explores by a share of what an action loses on average against the best, and by a share of the spread
# of the states' values. The baseline flatters whatever is searched less, the more so the more that the state matters.
EXPLORATION_BY_LOSS, EXPLORATION_BY_SPREAD = 0.1, 0.4
MAX_LAYER_CELLS = 20_000_000


class Tables(NamedTuple):
    states: int
    observations: int
    horizon: int  # 0 if there is none, and then the step does not matter
    rows: np.ndarray  # [action, state], flat like the rest: where its successors begin
    successors: np.ndarray
    chances: np.ndarray
    sensor: np.ndarray  # [action, next state, observation]
    rewards: np.ndarray  # [action, state]
    endings: np.ndarray  # [observation]
    values: np.ndarray  # [steps left - 1, state], not flat; the last layer serves for any more steps
    gains: np.ndarray  # [steps left - 1, state, action], likewise
    # Scratch space: the running simulation's belief, as its possible states and their weights.
    support: np.ndarray
    weights: np.ndarray
    reached: np.ndarray
    arrivals: np.ndarray  # [state]; all zero between steps


class Root(NamedTuple):
    step: int
    support: np.ndarray
    weights: np.ndarray


@inlined
def scan(chances: np.ndarray, start: int, end: int, uniform: np.float32) -> int:
    """A position drawn from chances[start:end]."""
    rest = uniform - chances[start]
    while rest >= 0 and start + 1 < end:
        start += 1
        rest -= chances[start]
    return start


@inlined
def sample(t: Tables, root: Root, bits: np.uint64) -> int:
    return np.int64(root.support[scan(root.weights, 0, len(root.weights), first(bits))])


@inlined
def emit(t: Tables, state: int, action: int, uniform: np.float32) -> int:
    start = (action * t.states + state) * t.observations
    return scan(t.sensor, start, start + t.observations, uniform) - start


@inlined
def move(t: Tables, root: Root, state: int, action: int, bits: np.uint64) -> tuple[int, int, float]:
    row = action * t.states + state
    state = np.int64(t.successors[scan(t.chances, t.rows[row], t.rows[row + 1], first(bits))])
    observation = emit(t, state, action, second(bits))
    return state, ENDED if t.endings[observation] else observation, t.rewards[row]


# A belief is (step, number of possible states), with `support` and `weights`.


@inlined
def believe(t: Tables, root: Root) -> tuple[int, int]:
    for i in range(len(root.support)):
        t.support[i], t.weights[i] = root.support[i], root.weights[i]
    return root.step, len(root.support)


@inlined
def chance_of_ending(t: Tables, action: int, found: int) -> float:
    """By any observation, from the first `found` states that were reached."""
    chance = 0.0
    for i in range(found):
        row = (action * t.states + t.reached[i]) * t.observations
        for observation in range(t.observations):
            chance += t.weights[i] * t.sensor[np.uint64(row + observation)] if t.endings[observation] else 0.0
    return chance


@inlined
def observe(t: Tables, root: Root, state: Any, action: int, bits: np.uint64) -> tuple[Any, int, float]:
    step, size = state
    if step + 1 == t.horizon:
        return state, ENDED, 1.0
    found = 0
    for i in range(size):
        row, weight = np.uint64(action * t.states + t.support[i]), t.weights[i]
        for entry in range(t.rows[row], t.rows[row + np.uint64(1)]):
            successor = t.successors[np.uint64(entry)]
            t.reached[np.uint64(found)] = successor
            found += 1 if t.arrivals[successor] == 0 else 0
            t.arrivals[successor] += weight * t.chances[np.uint64(entry)] + 1e-300
    for i in range(found):
        t.weights[i], t.arrivals[t.reached[i]] = t.arrivals[t.reached[i]], 0
    observation = emit(t, np.int64(t.reached[scan(t.weights, 0, found, first(bits))]), action, second(bits))
    if t.endings[observation]:
        return state, ENDED, chance_of_ending(t, action, found)
    size, chance = 0, 0.0
    for i in range(found):
        weight = t.weights[i] * t.sensor[np.uint64((action * t.states + t.reached[i]) * t.observations + observation)]
        t.support[np.uint64(size)], t.weights[np.uint64(size)] = t.reached[i], weight
        size += 1 if weight > 0 else 0
        chance += weight
    for i in range(size):
        t.weights[i] /= chance
    return (step + 1, size), observation, chance


@inlined
def layer(t: Tables, step: int) -> int:
    return min(t.horizon - step, len(t.values)) - 1 if t.horizon else 0


@inlined
def informed(t: Tables, root: Root, state: Any) -> float:
    step, size = state
    value = 0.0
    for i in range(size):
        value += t.weights[i] * t.values[layer(t, step), t.support[i]]
    return value


@inlined
def gains(t: Tables, root: Root, state: Any, out: np.ndarray) -> None:
    step, size = state
    table = t.gains[layer(t, step)]
    for action in range(table.shape[1]):
        gain = 0.0
        for i in range(size):
            gain += t.weights[i] * table[t.support[i], action]
        out[action] = gain


@inlined
def key(t: Tables, root: Root, state: Any) -> np.uint64:
    step, size = state
    total = mix(np.uint64(step if t.horizon else 0))
    for i in range(size):
        total += tag(np.int64(t.support[i]), t.weights[i])
    return total


def informed_q(model: Tabular) -> np.ndarray:
    """[steps left - 1, state, action] by value iteration; with no horizon, the last layer alone."""
    goes_on = (model.sensor @ ~model.endings).ravel()  # [action, next state]
    moves = model.transitions.copy()
    actions = np.repeat(np.arange(moves.shape[0]) // len(model.states), np.diff(moves.indptr))
    moves.data *= model.discount * goes_on[actions * len(model.states) + moves.indices]
    layers = [model.rewards]
    for _ in range((model.horizon or 3 * model.run_length) - 1):
        q = model.rewards + (moves @ layers[-1].max(axis=0)).reshape(model.rewards.shape)
        if np.abs(q - layers[-1]).max() <= 1e-9 * np.abs(q).max():
            break
        layers = [*layers, q] if model.horizon else [q]
        if len(layers) * q.size > MAX_LAYER_CELLS:
            raise InputError(f"horizon times states times actions is above the limit of {MAX_LAYER_CELLS:,}")
    return np.ascontiguousarray(np.transpose(layers, (0, 2, 1)))


def world(model: Tabular, *, tuned: bool) -> World:
    size = len(model.states)
    q = informed_q(model) if tuned else np.zeros((1, 1, 1))
    values = q.max(axis=2)
    tables = Tables(
        states=size,
        observations=len(model.observations),
        horizon=model.horizon or 0,
        rows=model.transitions.indptr.astype(np.int64),
        successors=model.transitions.indices.astype(np.uint32),
        chances=model.transitions.data,
        sensor=model.sensor.ravel(),
        rewards=model.rewards.ravel(),
        endings=model.endings,
        values=values,
        gains=q - values[..., None],
        support=np.zeros(size + 1, np.uint32),
        weights=np.zeros(size + 1),
        reached=np.zeros(size + 1, np.uint32),
        arrivals=np.zeros(size),
    )

    def root(belief: Belief) -> Root:
        support = np.flatnonzero(belief.weights)
        return Root(belief.step, support, belief.weights[support])

    if tuned:
        exploration = EXPLORATION_BY_LOSS * -tables.gains[-1].mean() + EXPLORATION_BY_SPREAD * np.ptp(values[-1])
        return World(BeliefDynamics(believe, observe, informed, gains, key), tables, root, exploration)
    return World(StateDynamics(sample, move), tables, root, float(np.ptp(model.rewards)))
