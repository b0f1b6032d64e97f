"""Silver and Veness's POMCP. Each simulation follows one sampled state, and its return is averaged into the tree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from axpomcp_ros.files.machine_code import inlined
from axpomcp_ros.planning.bits import STRIDE, below, mix
from axpomcp_ros.planning.dynamics import ENDED, Rates, StateDynamics
from axpomcp_ros.planning.tree import MASKED, NO_NODE, ONE, ROOT, ZERO, Tree, add_node, arm, edge, remember, select


@inlined
def back_up(tree: Tree, depth: int, value: np.float32, discount: np.float32) -> None:
    """Averages the return from each step of the path into that step's Q-value."""
    for level in range(depth - 1, -1, -1):
        step = tree.path[np.uint64(level)]
        taken = arm(step.node, step.action)
        value = step.reward + discount * value
        tries = tree.tries[taken] + ONE
        mean = tree.q[taken] if tries > ONE else ZERO
        tree.visits[step.node] += ONE
        tree.tries[taken] = tries
        tree.bonus[taken] = ONE / np.sqrt(tries)
        tree.q[taken] = mean + (value - mean) / tries


def build(dynamics: StateDynamics) -> Callable[..., float]:
    """The search for these dynamics, ready for Numba to compile."""
    sample, step, baseline, seed = dynamics
    has_baseline, has_generator = baseline is not None, seed is not None

    @inlined
    def roll_out(
        tables: Any, root: Any, state: Any, steps: int, actions: int, discount: np.float32, random: Any
    ) -> Any:
        """The return of random actions."""
        value, weight = ZERO, ONE
        for _ in range(steps):
            random += STRIDE
            bits = mix(random)
            state, observation, reward = step(tables, root, state, below(bits, actions), bits)
            value += weight * np.float32(reward)
            weight *= discount
            if observation == ENDED:
                break
        return value, random

    @inlined
    def simulate(tables: Any, root: Any, tree: Tree, horizon: int, rates: Rates, random: np.uint64) -> np.uint64:
        random += STRIDE
        state = sample(tables, root, mix(random))
        node, depth, value = np.uint32(ROOT), 0, ZERO
        while True:
            # Select.
            action = select(tree, node, rates.exploration)
            random += STRIDE
            state, observation, reward = step(tables, root, state, action, mix(random))
            remember(tree, depth, node, action, reward)
            depth += 1
            if observation == ENDED or depth == horizon:
                break
            followed = edge(tree, node, action, observation)
            node = tree.child[followed]
            if node == NO_NODE:
                # Expand, and estimate.
                tree.child[followed] = add_node(tree)
                if has_baseline:
                    value = np.float32(baseline(tables, root, state))
                else:
                    value, random = roll_out(tables, root, state, horizon - depth, tree.actions, rates.discount, random)
                break
        back_up(tree, depth, value, rates.discount)
        return random

    def search(
        tables: Any, root: Any, tree: Tree, permitted: np.ndarray, horizon: int, rates: Rates, simulations: int
    ) -> float:
        """See `compiling.compiled`."""
        random = tree.state[0].random
        if tree.state[0].nodes == 0:
            add_node(tree)
            if has_generator:
                seed(tables, root, mix(random))
            for action in range(tree.actions):
                if not permitted[action]:
                    tree.q[arm(ROOT, action)] = MASKED
        for _ in range(simulations):
            random = simulate(tables, root, tree, horizon, rates, random)
        tree.state[0].random = random
        return 0.0

    return search
