"""Compiled dynamics of a site. What is hidden is where the walkers go next, and whether somebody is behind a corner.

The first action takes up a speed. From then on the robot holds it, or gives it up and so ends the simulation. It must
give it up once it sees somebody behind a corner, or once the risk is more than the speed is worth.

Each speed is valued against the one below it, and not against a rival that the same people would hinder too. So
whatever makes a situation worse can only lower a value, and never raises the speed that is chosen.
"""

from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import inlined
from axpomcp_ros.models import futures
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import STEP, STEPS, WALKS, Situation
from axpomcp_ros.planning.bits import first, pick, second
from axpomcp_ros.planning.dynamics import ENDED, BeliefDynamics, StateDynamics, World

SURGE = 0.6  # seconds for which a higher speed must be expected to pay, to be worth taking up
SIMULATIONS = 48  # of the tuned search, times the square of the number of speeds; it is exact before that
# [course, (vx, vy, probability)]: the walkers keep their velocities, or change them by as much as is usual.
COURSES = np.vstack(
    [(0, 0, futures.SHARES[0]), futures.rings(futures.WALKERS_CHANGE[1:2], [1 - futures.SHARES[0]], [4])]
)
COURSE_CHANCES = COURSES[:, 2].copy()
OPEN = -1  # in place of the level, before the first action


class Tables(NamedTuple):
    robot: futures.Robot
    pay: np.ndarray  # [level]: the seconds that a second at it saves on the level below
    worthwhile: np.ndarray  # [level]: the highest chance of a near miss that it is worth
    # Scratch space, since the search comes by the same places again and again.
    worths: np.ndarray  # [step, level, course]; NaN until it is known
    hidden: np.ndarray  # [level]: the probability that somebody is behind a corner
    turns: np.ndarray  # [level]: how many outcomes have been drawn


# A belief is (step, level, course). A sampled state adds a uniform number, which says who is behind the corners.


@inlined
def worth(t: Tables, now: Situation, step: int, level: int, course: int) -> float:
    """The share of a step's pay that is left after the price of its risk, from -1 to 1."""
    if np.isnan(t.worths[step, level, course]):
        begins = step * STEP
        seconds = futures.sweep(t.robot, now, level, begins)
        in_view = futures.chance_in_view(t.robot, now, COURSES[course, 0], COURSES[course, 1], begins)
        unseen, somebody, _ = futures.chances_hidden(t.robot, now, seconds)
        left = max(1 - max(in_view, unseen) / t.worthwhile[level], -1.0)
        t.worths[step, level, course] = left if now.room[level] >= t.robot.mps[level] * begins + 0.01 else -1.0
        t.hidden[level] = somebody if step == 0 else t.hidden[level]
    return t.worths[step, level, course]


@inlined
def earn(t: Tables, now: Situation, belief: Any, action: int) -> tuple[float, int]:
    """The reward, and the level that the robot goes on at; 0 if it does not."""
    step, level, course = belief
    if level == OPEN:
        if action == 0:
            return 0.0, 0
        left = worth(t, now, 0, action, 0)
        return t.pay[action] * (STEP * left - (SURGE if action > now.level else 0.0)), action if left > 0 else 0
    if action < level or worth(t, now, step, level, course) <= 0:
        return 0.0, 0
    return t.pay[level] * STEP * worth(t, now, step, level, course), level if step + 1 < STEPS else 0


@inlined
def believe(t: Tables, now: Situation) -> tuple[int, int, int]:
    return 0, OPEN, 0


@inlined
def anybody_walks(now: Situation) -> bool:
    walkers = 0.0
    for who in range(len(now.people)):
        walkers += now.people[who, WALKS]
    return walkers > 0


@inlined
def observe(t: Tables, now: Situation, belief: Any, action: int, bits: np.uint64) -> tuple[Any, int, float]:
    """The first step shows what was hidden. Its outcomes are drawn in turn, so that chance misses none."""
    step, before, course = belief
    level = earn(t, now, belief, action)[1]
    if level == 0:
        return belief, ENDED, 1.0
    if before != OPEN:
        return (step + 1, level, course), 0, 1.0
    courses = len(COURSES) if anybody_walks(now) else 1
    turn = t.turns[level]
    t.turns[level] += 1
    if turn == courses and t.hidden[level] > 0:
        return belief, ENDED, t.hidden[level]
    course = turn % courses
    return (1, level, course), course, (1 - t.hidden[level]) * (COURSE_CHANCES[course] if courses > 1 else 1.0)


@inlined
def nothing(t: Tables, now: Situation, belief: Any) -> float:
    """The baseline gives the speed up."""
    return 0.0


@inlined
def gains(t: Tables, now: Situation, belief: Any, out: np.ndarray) -> None:
    for action in range(len(t.pay)):
        out[action] = earn(t, now, belief, action)[0]


@inlined
def key(t: Tables, now: Situation, belief: Any) -> np.uint64:
    step, level, course = belief
    return np.uint64((step * len(t.pay) + level) * len(COURSES) + course)


@inlined
def sample(t: Tables, now: Situation, bits: np.uint64) -> tuple[int, int, int, float]:
    return 0, OPEN, pick(COURSE_CHANCES, 0, len(COURSES), first(bits)), float(second(bits))


@inlined
def drive(t: Tables, now: Situation, state: Any, action: int, bits: np.uint64) -> tuple[Any, int, float]:
    step, before, course, uniform = state
    reward, level = earn(t, now, (step, before, course), action)
    if level == 0 or uniform < t.hidden[level]:
        return state, ENDED, reward
    return (step + 1, level, course, uniform), course, reward


@inlined
def hold(t: Tables, now: Situation, state: Any) -> float:
    """In place of random rollouts, the robot holds its speed for as long as that pays."""
    step, level, course, _ = state
    total = 0.0
    while level:
        reward, level = earn(t, now, (step, level, course), level)
        total, step = total + reward, step + 1
    return total


def world(model: Site, *, tuned: bool) -> World:
    levels = len(model.mps)
    tables = Tables(
        robot=futures.Robot.of(model.mps, model.file.clearance),
        pay=model.savings * model.mps,
        worthwhile=model.worthwhile * model.exposures,
        worths=np.zeros((STEPS, levels, len(COURSES))),
        hidden=np.zeros(levels),
        turns=np.zeros(levels, np.int64),
    )

    def root(belief: Any) -> Situation:
        tables.worths.fill(np.nan)
        tables.turns.fill(0)
        return model.situation_of(belief)

    exploration = float(tables.pay.max()) * STEP
    if tuned:
        dynamics = BeliefDynamics(believe, observe, nothing, gains, key)
        return World(dynamics, tables, root, exploration, len(COURSES), SIMULATIONS * levels**2, STEPS, stacked=True)
    return World(StateDynamics(sample, drive, hold), tables, root, exploration, len(COURSES), depth=STEPS, stacked=True)
