"""Compiled dynamics of a site: the next steps of the trip, with a robot that takes time to brake and to speed up.

A speed commits the robot to as many steps as it has levels below it, since it could not stop any sooner. It runs the
risk of the worst of them, and earns the time that it saves over the slowest speed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import inlined
from axpomcp_ros.models import Belief
from axpomcp_ros.models.site import LOOKS, Site
from axpomcp_ros.planning.bits import first, mix, pick, second, tag
from axpomcp_ros.planning.dynamics import ENDED, BeliefDynamics, StateDynamics, World

SIMULATIONS = 256  # of the tuned search; a trip has a few steps, and there is a decision for every scan
ACCELERATION = 0.5  # as a share of the deceleration


class Tables(NamedTuple):
    mps: np.ndarray  # [speed]
    pay: np.ndarray  # [speed]
    costs: np.ndarray  # [speed, sight, difficulty]: the risk times the penalty
    busy: np.ndarray  # [difficulty]
    acceleration: float
    chances: np.ndarray  # [difficulty]: scratch space for the running simulation's belief about its segment


class Root(NamedTuple):
    """By step ahead."""

    lengths: np.ndarray
    sights: np.ndarray
    segments: np.ndarray
    chances: np.ndarray  # [step, difficulty]
    speed: float


# A state is (step, speed in m/s), with `chances`. In a sampled state, one difficulty has all the chance.


@inlined
def enter(t: Tables, root: Root, step: int) -> None:
    for d in range(len(t.busy)):
        t.chances[d] = root.chances[step, d]


@inlined
def rate(t: Tables, root: Root, step: int, level: int, informed: bool) -> float:
    """What a metre at a level earns. Unless `informed`, by the root's beliefs alone."""
    worst = 0.0
    for ahead in range(step, min(step + max(level, 1), len(root.lengths))):
        own, cost = informed and root.segments[ahead] == root.segments[step], 0.0
        for d in range(len(t.busy)):
            cost += (t.chances[d] if own else root.chances[ahead, d]) * t.costs[level, root.sights[ahead], d]
        worst = max(worst, cost)
    return t.pay[level] - worst


@inlined
def rate_between(t: Tables, root: Root, step: int, speed: float) -> float:
    level = 1
    while level < len(t.mps) - 1 and t.mps[level] < speed:
        level += 1
    share = (speed - t.mps[level - 1]) / (t.mps[level] - t.mps[level - 1])
    return (1 - share) * rate(t, root, step, level - 1, True) + share * rate(t, root, step, level, True)


@inlined
def move(t: Tables, root: Root, state: Any, level: int) -> tuple[float, float]:
    """The step's reward, and the speed at its end. Braking is free: the steps before have paid for it."""
    step, speed = state
    length, before = root.lengths[step], min(speed, t.mps[level])
    after = min(math.sqrt(before**2 + 2 * t.acceleration * length), t.mps[level])
    return length * (rate_between(t, root, step, before) + rate_between(t, root, step, after)) / 2, after


@inlined
def look(t: Tables, bits: np.uint64) -> tuple[int, float]:
    """Draws a look at the segment, and takes it into the belief. Gives it with its probability."""
    busy = 0.0
    for d in range(len(t.busy)):
        busy += t.chances[d] * t.busy[d]
    found = first(bits) < busy
    for d in range(len(t.busy)):
        t.chances[d] *= t.busy[d] / busy if found else (1 - t.busy[d]) / (1 - busy)
    return (1, busy) if found else (0, 1 - busy)


@inlined
def believe(t: Tables, root: Root) -> tuple[int, float]:
    enter(t, root, 0)
    return 0, root.speed


@inlined
def observe(t: Tables, root: Root, state: Any, level: int, bits: np.uint64) -> tuple[Any, int, float]:
    now, _ = state
    _, speed = move(t, root, state, level)
    step = now + 1
    if step == len(root.lengths):
        return state, ENDED, 1.0
    if root.segments[step] != root.segments[step - 1]:
        enter(t, root, step)
        return (step, speed), 0, 1.0
    observation, chance = look(t, bits)
    return (step, speed), observation, chance


@inlined
def best(t: Tables, root: Root, step: int) -> float:
    """The baseline takes each step at its own best speed, as if the robot could change speed at once."""
    top = -np.inf
    for level in range(len(t.mps)):
        top = max(top, rate(t, root, step, level, False))
    return root.lengths[step] * top


@inlined
def baseline(t: Tables, root: Root, state: Any) -> float:
    now, _ = state
    total = 0.0
    for step in range(now, len(root.lengths)):
        total += best(t, root, step)
    return total


@inlined
def gains(t: Tables, root: Root, state: Any, out: np.ndarray) -> None:
    step, _ = state
    usual = best(t, root, step)
    for level in range(len(t.mps)):
        out[level] = move(t, root, state, level)[0] - usual


@inlined
def key(t: Tables, root: Root, state: Any) -> np.uint64:
    step, speed = state
    total = mix(np.uint64(step)) + tag(len(t.busy), speed)
    for d in range(len(t.busy)):
        total += tag(d, t.chances[d])
    return total


@inlined
def draw(t: Tables, root: Root, step: int, bits: np.uint64) -> None:
    enter(t, root, step)
    drawn = pick(t.chances, 0, len(t.busy), second(bits))
    for d in range(len(t.busy)):
        t.chances[d] = 1.0 if d == drawn else 0.0


@inlined
def sample(t: Tables, root: Root, bits: np.uint64) -> tuple[int, float]:
    draw(t, root, 0, bits)
    return 0, root.speed


@inlined
def drive(t: Tables, root: Root, state: Any, level: int, bits: np.uint64) -> tuple[Any, int, float]:
    now, _ = state
    step = now + 1
    reward, speed = move(t, root, state, level)
    if step == len(root.lengths):
        return state, ENDED, reward
    observation = look(t, bits)[0]
    if root.segments[step] != root.segments[step - 1]:
        draw(t, root, step, bits)
    return (step, speed), observation, reward


def world(model: Site, *, tuned: bool) -> World:
    tables = Tables(
        mps=np.array(model.mps),
        pay=model.pay,
        costs=model.penalty * model.risks,
        busy=model.busy,
        acceleration=ACCELERATION * model.braking.deceleration,
        chances=np.zeros(len(model.busy)),
    )

    def root(belief: Belief) -> Root:
        lengths, sights, segments, level = belief.context
        return Root(np.array(lengths), np.array(sights), np.array(segments), belief.weights, model.mps[level])

    if tuned:
        dynamics = BeliefDynamics(believe, observe, baseline, gains, key)
        return World(dynamics, tables, root, float(model.pay[-1]), len(LOOKS), SIMULATIONS)
    return World(StateDynamics(sample, drive), tables, root, float(model.pay[-1]), len(LOOKS))
