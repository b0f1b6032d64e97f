import runpy
from pathlib import Path

import numpy as np
import pytest

from axpomcp_ros.models.tabular import Tabular
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.planning.simulated import Simulated

WEAR = np.array([[0.85, 0.15, 0], [0, 0.85, 0.15], [0, 0, 1]])
SOUND = np.array([[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]])


@pytest.fixture(scope="module")
def machine():
    return runpy.run_path(Path(__file__).parents[1] / "examples" / "own_model.py")["machine"]


def test_particles_follow_the_exact_filter_on_a_long_run(machine):
    rng, belief, exact = np.random.default_rng(0), machine.initial(), np.array([1.0, 0, 0])
    for step in range(300):
        action = int(step % 12 == 11)
        exact = np.array([1.0, 0, 0]) if action else exact @ WEAR
        observation = int(rng.random() < exact @ SOUND[:, 1])
        exact = exact * SOUND[:, observation] / (exact @ SOUND[:, observation])
        belief = machine.update(belief, action, observation)
        assert machine.features(belief) == pytest.approx(exact, abs=0.08)


def test_functions_and_tables_give_the_same_decisions(machine):
    tables = Tabular(
        states=machine.states,
        actions=machine.actions,
        observations=machine.observations,
        transitions=[WEAR, [[1, 0, 0]] * 3],
        sensor=[SOUND, SOUND],
        rewards=[[1, 0.5, -2], [-3] * 3],
        start=[1, 0, 0],
        discount=0.9,
    )
    for model in (machine, tables):
        planner = Planner(model, Settings(simulations=20_000))
        assert [planner.decide(model.replay([(0, heard)] * 6)).action for heard in (0, 1)] == [0, 1]
        assert planner.decide(model.initial(), seed=3).q.tolist() == planner.decide(model.initial(), seed=3).q.tolist()


def test_a_state_that_never_changes_does_not_die_out():
    model = Simulated(
        states=["heads", "tails"],
        actions=["look"],
        observations=["heads", "tails", "edge"],
        discount=0.9,
        start=lambda: np.array([np.random.randint(2)]),
        step=lambda state, action: 0.0,
        likelihood=lambda state, action, seen: 0.0 if seen == 2 else 0.9 if seen == state[0] else 0.1,
        label=lambda state: state[0],
        particles=1000,
    )
    belief = model.replay([(0, 0)] * 60 + [(0, 2)] + [(0, 1)] * 60)
    assert belief.surprised
    assert model.features(belief) == pytest.approx([0.5, 0.5], abs=0.06)
