"""Compiled dynamics of velocity models.

Their baseline policy ignores further observations: it holds the best single speed to the end of the
segment that it is inside, and the slowest from there on.
"""

from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import inlined
from axpomcp_ros.models import Belief
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.planning.bits import first, mix, pick, second, tag
from axpomcp_ros.planning.dynamics import ENDED, BeliefDynamics, StateDynamics, World

EXPLORATION = 1.0  # of the tuned search, in units of the most that one step can gain
ANY = -1  # in place of an observation: all of them


class Tables(NamedTuple):
    difficulties: int
    observations: int
    penalty: np.float32
    discount: float
    run_length: int
    pay: np.ndarray  # [speed]
    collision: np.ndarray  # [speed, difficulty], flat like the rest
    sensor: np.ndarray  # [speed, difficulty, observation]
    lengths: np.ndarray  # [step]
    opens: np.ndarray  # [step]: the segment that begins there, or 0
    metres_left: np.ndarray  # [step]: discounted, to the segment's end; 0 at its start
    steps_left: np.ndarray  # [step]: likewise
    # By segment: see models.links.Entry.
    begin: np.ndarray  # of its cells in `chance` and `carry`
    previous: np.ndarray
    slot: np.ndarray  # of its group's memory in `memory` and `changed`
    leaves: np.ndarray
    chance: np.ndarray
    carry: np.ndarray
    # Scratch space.
    memory: np.ndarray  # at the root
    changed: np.ndarray  # memory that the running simulation has left behind
    drawn: np.ndarray  # [segment]: the same, for a sampled state
    cells: np.ndarray  # the running simulation's belief
    marginal: np.ndarray  # [difficulty]


class Root(NamedTuple):
    step: int
    segment: int
    cells: np.ndarray


# A sampled state is (step, difficulty). A later segment's difficulty is drawn when it is reached.


@inlined
def sample(t: Tables, root: Root, bits: np.uint64) -> tuple[int, int]:
    cell = pick(root.cells, 0, len(root.cells), first(bits))
    t.drawn[root.segment] = t.carry[t.begin[root.segment] + cell]
    return root.step, np.int64(np.uint32(cell) % np.uint32(t.difficulties))


@inlined
def drive(t: Tables, root: Root, state: Any, speed: int, bits: np.uint64) -> tuple[Any, int, np.float32]:
    step, difficulty = state
    case = np.uint64(speed * t.difficulties + difficulty)
    loss = t.penalty if first(bits) < t.collision[case] else np.float32(0)
    reward = t.pay[np.uint64(speed)] * t.lengths[np.uint64(step)] - loss
    observation = pick(t.sensor, np.int64(case) * t.observations, t.observations, second(bits))
    segment = t.opens[np.uint64(step + 1)]
    if segment:
        more = mix(bits)
        row = t.begin[segment]
        previous = t.previous[segment]
        if previous >= root.segment:
            row += t.drawn[previous] * t.difficulties
        elif previous >= 0:
            row += pick(t.memory, t.slot[segment], t.leaves[previous], second(more)) * t.difficulties
        difficulty = pick(t.chance, row, t.difficulties, first(more))
        t.drawn[segment] = t.carry[np.uint64(row + difficulty)]
    # Unsigned, the observation cannot be ENDED, so the compiler drops it from rollouts.
    return (step + 1, difficulty), np.int64(np.uint16(observation)), reward


# A belief is (step, segment, hash of the memory that it has left behind), with `cells` and `marginal`.


@inlined
def marginalise(t: Tables, segment: int) -> None:
    for d in range(t.difficulties):
        t.marginal[d] = t.cells[d]
    for row in range(t.difficulties, t.begin[segment + 1] - t.begin[segment], t.difficulties):
        for d in range(t.difficulties):
            t.marginal[d] += t.cells[row + d]


@inlined
def believe(t: Tables, root: Root) -> tuple[int, int, np.uint64]:
    for i in range(len(root.cells)):
        t.cells[i] = root.cells[i]
    marginalise(t, root.segment)
    return root.step, root.segment, np.uint64(0)


@inlined
def advance(t: Tables, root: Root, state: Any) -> tuple[int, int, np.uint64]:
    """One step on, and into the next segment if it begins there."""
    step, segment, left = state
    if t.opens[step + 1]:
        slot, size = t.slot[segment], t.leaves[segment]
        if size:
            for m in range(size):
                t.changed[slot + m] = 0
            for i in range(t.begin[segment + 1] - t.begin[segment]):
                t.changed[slot + t.carry[t.begin[segment] + i]] += t.cells[i]
            for m in range(size):
                left += tag(len(t.cells) + slot + m, t.changed[slot + m])
        segment += 1
        slot, previous = t.slot[segment], t.previous[segment]
        for m in range(t.leaves[previous] if previous >= 0 else 1):
            weight = 1.0
            if previous >= root.segment:
                weight = t.changed[slot + m]
                left -= tag(len(t.cells) + slot + m, weight)
            elif previous >= 0:
                weight = t.memory[slot + m]
            for i in range(m * t.difficulties, (m + 1) * t.difficulties):
                t.cells[i] = weight * t.chance[t.begin[segment] + i]
    marginalise(t, segment)
    return step + 1, segment, left


@inlined
def observe(t: Tables, root: Root, state: Any, speed: int, bits: np.uint64) -> tuple[Any, int, float]:
    _, segment, _ = state
    case = speed * t.difficulties + pick(t.marginal, 0, t.difficulties, first(bits))
    observation = pick(t.sensor, case * t.observations, t.observations, second(bits))
    column = speed * t.difficulties * t.observations + observation
    chance = 0.0
    for d in range(t.difficulties):
        chance += t.marginal[d] * t.sensor[np.uint64(column + d * t.observations)]
    for row in range(0, t.begin[segment + 1] - t.begin[segment], t.difficulties):
        for d in range(t.difficulties):
            t.cells[np.uint64(row + d)] *= t.sensor[np.uint64(column + d * t.observations)] / chance
    step, segment, left = advance(t, root, state)
    # Where nothing that was done since the root bears on what follows, the search can stop.
    independent = segment > root.segment and left == 0 and t.previous[segment] < root.segment
    if independent or step == len(t.lengths):
        return (step, segment, left), ENDED, 1.0
    return (step, segment, left), observation, chance


@inlined
def reward(t: Tables, step: int, speed: int) -> float:
    risk = 0.0
    for d in range(t.difficulties):
        risk += t.marginal[d] * t.collision[speed * t.difficulties + d]
    return t.pay[speed] * t.lengths[step] - t.penalty * risk


@inlined
def holding(t: Tables, step: int, speed: int, observation: int) -> float:
    """What the best held speed gains over the slowest from `step` on, weighted by the chance of
    `observation` at `speed`."""
    best = 0.0
    for held in range(1, len(t.pay)):
        gain, earned = 0.0, (t.pay[held] - t.pay[0]) * t.metres_left[step]
        for d in range(t.difficulties):
            weight = t.sensor[(speed * t.difficulties + d) * t.observations + observation] if observation != ANY else 1
            risk = t.collision[held * t.difficulties + d] - t.collision[d]
            gain += t.marginal[d] * weight * (earned - t.penalty * risk * t.steps_left[step])
        best = max(best, gain)
    return best


@inlined
def baseline(t: Tables, root: Root, state: Any) -> float:
    now, _, _ = state
    value, weight = holding(t, now, 0, ANY), 1.0
    for step in range(now, min(now + t.run_length, len(t.lengths))):
        value += weight * reward(t, step, 0)
        weight *= t.discount
        state = advance(t, root, state)
    return value


@inlined
def gains(t: Tables, root: Root, state: Any, out: np.ndarray) -> None:
    # The slowest speed's value after this step is the same for every action, and cancels.
    step, _, _ = state
    here = reward(t, step, 0) + holding(t, step, 0, ANY)
    for speed in range(len(t.pay)):
        future = 0.0
        for observation in range(t.observations):
            future += holding(t, step + 1, speed, observation)
        out[speed] = reward(t, step, speed) + t.discount * future - here


@inlined
def key(t: Tables, root: Root, state: Any) -> np.uint64:
    step, segment, total = state
    for i in range(t.begin[segment + 1] - t.begin[segment]):
        total += tag(i, t.cells[i])
    return total + mix(np.uint64(step))


def world(model: Velocity, *, tuned: bool) -> World:
    entries = model.entries
    sizes: dict[int, int] = {}
    for entry in entries:
        sizes[entry.first] = max(sizes.get(entry.first, 0), entry.leaves)
    slots = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    opens = np.zeros(model.steps + 1, np.uint32)
    opens[model.starts[:-1]] = range(len(entries))
    metres_left, steps_left = np.zeros((2, model.steps + 1))
    for step in np.flatnonzero(opens[:-1] == 0)[:0:-1]:
        metres_left[step] = model.lengths[step] + model.discount * metres_left[step + 1]
        steps_left[step] = 1 + model.discount * steps_left[step + 1]
    tables = Tables(
        difficulties=len(model.states),
        observations=len(model.observations),
        penalty=np.float32(model.penalty),
        discount=model.discount,
        run_length=model.run_length,
        pay=model.pay.astype(np.float32),
        collision=model.collision.astype(np.float32).ravel(),
        sensor=model.sensor.ravel(),
        lengths=model.lengths.astype(np.float32),
        opens=opens,
        metres_left=metres_left,
        steps_left=steps_left,
        begin=np.cumsum([0, *(entry.chance.size for entry in entries)]),
        previous=np.array([entry.previous for entry in entries]),
        slot=np.array([slots[entry.first] for entry in entries]),
        leaves=np.array([entry.leaves for entry in entries]),
        chance=np.concatenate([entry.chance.ravel() for entry in entries]),
        carry=np.concatenate([entry.carry.ravel() for entry in entries]),
        memory=np.zeros(sum(sizes.values())),
        changed=np.zeros(sum(sizes.values())),
        drawn=np.zeros(len(entries), np.int64),
        cells=np.zeros(max(entry.chance.size for entry in entries)),
        marginal=np.zeros(len(model.states)),
    )

    def root(belief: Belief) -> Root:
        for group, weights in belief.context.memories.items():
            tables.memory[slots[group] : slots[group] + len(weights)] = weights
        return Root(belief.step, model.segment_of[belief.step], belief.weights.ravel())

    if tuned:
        return World(
            BeliefDynamics(believe, observe, baseline, gains, key), tables, root, EXPLORATION * _best_gain(model)
        )
    return World(StateDynamics(sample, drive), tables, root, model.penalty + np.abs(model.pay).max())


def _best_gain(model: Velocity) -> float:
    rewards = model.pay[:, None] * model.lengths.mean() - model.penalty * model.collision
    return float((rewards - rewards[0]).max())
