"""Compiled dynamics of RockSample. Its baseline policy tours the promising rocks in a fixed order."""

from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import inlined
from axpomcp_ros.models import Belief
from axpomcp_ros.models.rocksample import BAD, BLUNDER, FIRST_CHECK, GOOD, NOTHING, PRIZE, SAMPLE, RockSample
from axpomcp_ros.planning.bits import STRIDE, first, mix, tag
from axpomcp_ros.planning.dynamics import ENDED, BeliefDynamics, StateDynamics, World

EXPLORATION = 0.2 * PRIZE  # of the tuned search


class Tables(NamedTuple):
    discount: float
    moves: np.ndarray  # see RockSample
    rewards: np.ndarray
    rock_at: np.ndarray
    rock_cells: np.ndarray
    accuracy: np.ndarray
    tour: np.ndarray  # the rocks in the baseline's order
    reach: np.ndarray  # [cell, place in the tour]: the discount on getting there; the last place is the exit
    good: np.ndarray  # scratch: each rock's probability, which is 0 or 1 in a sampled state
    onward: np.ndarray  # scratch: the baseline's value at each place in the tour


class Root(NamedTuple):
    cell: int
    good: np.ndarray


@inlined
def believe(t: Tables, root: Root) -> int:
    for rock in range(len(t.good)):
        t.good[rock] = root.good[rock]
    return root.cell


@inlined
def sample(t: Tables, root: Root, bits: np.uint64) -> int:
    for rock in range(len(t.good)):
        t.good[rock] = 1.0 if first(mix(bits + np.uint64(rock) * STRIDE)) < root.good[rock] else 0.0
    return root.cell


@inlined
def reward(t: Tables, cell: int, action: int) -> float:
    rock = t.rock_at[cell]
    return PRIZE * (2 * t.good[rock] - 1) if action == SAMPLE and rock >= 0 else t.rewards[cell, action]


@inlined
def check(t: Tables, cell: int, rock: int, reading: int) -> float:
    """Takes a reading into `good`, and gives its probability."""
    if_good = t.accuracy[cell, rock] if reading == GOOD else 1 - t.accuracy[cell, rock]
    chance = t.good[rock] * if_good + (1 - t.good[rock]) * (1 - if_good)
    if chance > 0:
        t.good[rock] *= if_good / chance
    return chance


@inlined
def observe(t: Tables, root: Root, cell: int, action: int, bits: np.uint64) -> tuple[int, int, float]:
    if action >= FIRST_CHECK:
        rock = action - FIRST_CHECK
        right, good = t.accuracy[cell, rock], t.good[rock]
        reading = GOOD if first(bits) < good * right + (1 - good) * (1 - right) else BAD
        return cell, reading, check(t, cell, rock, reading)
    if action == SAMPLE and t.rock_at[cell] >= 0:
        t.good[t.rock_at[cell]] = 0
    return t.moves[cell, action], ENDED if t.moves[cell, action] < 0 else NOTHING, 1.0


@inlined
def act(t: Tables, root: Root, cell: int, action: int, bits: np.uint64) -> tuple[int, int, float]:
    earned = reward(t, cell, action)
    following, observation, _ = observe(t, root, cell, action, bits)
    return following, observation, earned


@inlined
def best_from(t: Tables, cell: int, place: int) -> float:
    value = 0.0
    for later in range(place, len(t.onward)):
        value = max(value, t.reach[cell, later] * t.onward[later])
    return value


@inlined
def tour(t: Tables, root: Root, cell: int) -> float:
    """At a rock, either sample it unchecked, or check it and sample it if it is good."""
    for place in range(len(t.tour) - 1, -1, -1):
        good, rest = t.good[t.tour[place]], best_from(t, t.rock_cells[t.tour[place]], place + 1)
        checked = t.discount * (good * (PRIZE + t.discount * rest) + (1 - good) * rest)
        t.onward[place] = max(checked, PRIZE * (2 * good - 1) + t.discount * rest)
    return best_from(t, cell, 0)


@inlined
def gains(t: Tables, root: Root, cell: int, out: np.ndarray) -> None:
    here = tour(t, root, cell)
    for action in range(t.moves.shape[1]):
        rock = action - FIRST_CHECK if action > SAMPLE else t.rock_at[cell]
        good, future = t.good[rock], 0.0
        if action < SAMPLE:
            future = best_from(t, t.moves[cell, action], 0) if t.moves[cell, action] >= 0 else 0.0
        elif rock < 0 or good == 0:
            future = here
        elif action == SAMPLE:
            t.good[rock] = 0
            future = tour(t, root, cell)
        else:
            for reading in (GOOD, BAD):
                t.good[rock] = good
                future += check(t, cell, rock, reading) * tour(t, root, cell)
        t.good[rock] = good
        out[action] = reward(t, cell, action) + t.discount * future - here


@inlined
def key(t: Tables, root: Root, cell: int) -> np.uint64:
    total = mix(np.uint64(cell))
    for rock in range(len(t.good)):
        total += tag(rock, t.good[rock])
    return total


def world(model: RockSample, *, tuned: bool) -> World:
    steps = np.abs(model.places[:, None] - model.file.rocks).sum(axis=2)  # [cell, rock]
    order: list[int] = []
    for _ in model.states:  # always on to the nearest rock
        cell = model.rock_cells[order[-1]] if order else model.initial().context
        order.append(next(int(rock) for rock in steps[cell].argsort(kind="stable") if rock not in order))
    tables = Tables(
        discount=model.discount,
        moves=model.moves,
        rewards=model.rewards,
        rock_at=model.rock_at,
        rock_cells=model.rock_cells,
        accuracy=model.accuracy,
        tour=np.array(order),
        reach=np.ascontiguousarray(
            model.discount ** np.column_stack([steps[:, order], model.file.size - 1 - model.places[:, 0]])
        ),
        good=np.zeros(len(order)),
        onward=np.full(len(order) + 1, PRIZE),
    )

    def root(belief: Belief) -> Any:
        return Root(belief.context, belief.weights)

    if tuned:
        return World(BeliefDynamics(believe, observe, tour, gains, key), tables, root, EXPLORATION)
    return World(StateDynamics(sample, act), tables, root, PRIZE - BLUNDER)
