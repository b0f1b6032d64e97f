"""A model of one's own: a machine that wears out unseen, and rattles more as it does."""

import numpy as np

from axpomcp_ros.api import LocalPolicy, Planner, Simulated, Template, evaluate, synthesize

RUN, REPAIR = 0, 1
OUTPUT = np.array([1.0, 0.5, -2.0])  # of a step, by wear
RATTLE = np.array([0.1, 0.5, 0.9])


def start():
    return np.array([0])  # a state is an array of integers


def step(state, action):
    if action == REPAIR:
        state[0] = 0
        return -3.0
    reward = OUTPUT[state[0]]
    if state[0] < 2 and np.random.random() < 0.15:
        state[0] += 1
    return reward


def likelihood(state, action, observation):
    return RATTLE[state[0]] if observation == 1 else 1 - RATTLE[state[0]]


machine = Simulated(
    states=["new", "worn", "broken"],
    actions=["run", "repair"],
    observations=["quiet", "rattle"],
    discount=0.9,
    start=start,
    step=step,
    likelihood=likelihood,
    label=lambda state: state[0],
)

if __name__ == "__main__":
    print(f"Expected return: {evaluate(machine, runs=20).expected_return:.2f}")
    template = Template(machine, {"repair": "p(broken) >= x"})
    print(*synthesize(template, LocalPolicy(Planner(machine)), budget=200).result.strict.sentences())
