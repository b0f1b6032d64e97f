"""A robot must cross 14 cells on a battery whose charge it cannot see. Three of the cells have a charger.

The problem is a short form of Battery, from Mazzi, Castellini and Farinelli, Artificial Intelligence, 2023.

    axpomcp synthesize examples/battery.py auto -o battery_rules.yaml
"""

import numpy as np

from axpomcp_ros.api import Feature, Simulated

CELL, CHARGE = 0, 1  # the parts of a state
DRIVE, MEASURE, RECHARGE = 0, 1, 2
NOTHING, OVER, FIRST_READING = 0, 1, 2
CHARGERS, GOAL, FULL = (3, 7, 11), 14, 10


def to_next_stop(cell):
    for charger in CHARGERS:
        if charger > cell:
            return charger - cell
    return GOAL - cell


def start():
    return np.array([0, np.random.randint(3, FULL + 1)])


def step(state, action):
    if action == MEASURE:
        return -0.1
    if action == RECHARGE:
        if state[CELL] in CHARGERS:
            state[CHARGE] = FULL
        return -3.0
    state[CELL] += 1
    if np.random.random() < 0.8:
        state[CHARGE] -= 1
    if state[CELL] == GOAL:
        return 20.0
    return -30.0 if state[CHARGE] == 0 else 0.0


def likelihood(state, action, observation):
    if state[CELL] >= GOAL or state[CHARGE] <= 0:
        return 1.0 if observation == OVER else 0.0
    if action != MEASURE:
        return 1.0 if observation == NOTHING else 0.0
    if observation < FIRST_READING:
        return 0.0
    return 0.8 if observation == FIRST_READING + state[CHARGE] else 0.2 / FULL


def label(state):
    return 0 if state[CHARGE] > to_next_stop(state[CELL]) else 1


def model(**options):
    return Simulated(
        name="battery",
        states=["enough", "short"],
        actions=["drive", "measure", "recharge"],
        observations=["nothing", "over", *(f"reads_{charge}" for charge in range(FULL + 1))],
        endings=["over"],
        discount=0.95,
        start=start,
        step=step,
        likelihood=likelihood,
        label=label,
        features={
            "at_charger": Feature("the number of chargers here", lambda belief: belief.context[0, CELL] in CHARGERS),
            "cell": Feature("the cell", lambda belief: belief.context[0, CELL]),
            "charge": Feature("the mean charge", lambda belief: belief.weights @ belief.context[:, CHARGE]),
        },
        **options,
    )
