"""POMCP over exact beliefs. Each simulation carries the whole belief, so rewards and probabilities are exact.

It therefore backs up expectations instead of samples, and histories that reach the same belief share a node. Values are
advantages over a baseline policy, so whatever has not been searched counts as 0.

An action is *solved* once all that can follow it is in the tree and solved. It is not tried again, and the search stops
when the root is solved.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from axpomcp_ros.files.machine_code import inlined
from axpomcp_ros.planning.bits import STRIDE, mix
from axpomcp_ros.planning.dynamics import ENDED, BeliefDynamics, Rates
from axpomcp_ros.planning.tree import MASKED, NO_NODE, ONE, ROOT, ZERO, Tree, add_node, arm, edge, remember, select

CERTAIN = np.float32(1 - 1e-6)  # a sum of all the observations' probabilities, but for rounding
SOLVED = np.float32(-np.inf)  # the bonus that keeps an action from being selected


@inlined
def find_or_add(tree: Tree, key: np.uint64) -> tuple[np.uint32, bool]:
    """The node of the belief with this key, and whether it is new."""
    known, count = tree.beliefs, tree.state[0].nodes
    last_slot = len(known.table) - 1
    slot = np.int64(mix(key) & np.uint64(last_slot))
    while 0 < known.table[slot] < count and known.slots[known.table[slot]] == slot:
        number = known.table[slot]
        if known.keys[number] == key:
            return np.uint32(number * tree.node_size), False
        slot = (slot + 1) & last_slot
    node = add_node(tree)
    if node != NO_NODE:
        known.table[slot], known.slots[count], known.keys[count] = count, slot, key
    return node, node != NO_NODE


@inlined
def revalue(tree: Tree, node: int, discount: np.float32) -> None:
    """The Bellman backup of each of the node's actions. It also finds those that are now solved."""
    known, best, all_solved = tree.beliefs, MASKED, True
    for action in range(tree.actions):
        taken = arm(node, action)
        future, solved_share = ZERO, known.ending[taken]
        for observation in range(tree.observations):
            followed = edge(tree, node, action, observation)
            child = tree.child[followed]
            if child != NO_NODE:
                future += known.chance[followed] * known.value[child]
                solved_share += known.chance[followed] if known.is_solved[child] else ZERO
        tree.q[taken] = known.gain[taken] + discount * future
        best = max(best, tree.q[taken])
        if solved_share >= CERTAIN:
            tree.bonus[taken] = SOLVED
        else:
            all_solved = False
    known.value[node], known.is_solved[node] = best, all_solved


@inlined
def back_up(tree: Tree, depth: int, discount: np.float32) -> None:
    for level in range(depth - 1, -1, -1):
        step = tree.path[np.uint64(level)]
        taken = arm(step.node, step.action)
        tree.visits[step.node] += ONE
        tree.tries[taken] += ONE
        tree.bonus[taken] = ONE / np.sqrt(tree.tries[taken] + ONE)  # the estimate counts as a try
        revalue(tree, step.node, discount)


def build(dynamics: BeliefDynamics) -> Callable[..., float]:
    """The search for these dynamics, ready for Numba to compile."""
    believe, observe, baseline, gains, key = dynamics

    @inlined
    def estimate(tables: Any, root: Any, belief: Any, tree: Tree, node: int) -> None:
        """A new node's values, if the baseline takes over after one action."""
        gains(tables, root, belief, tree.beliefs.gain[node:])
        best = MASKED
        for action in range(tree.actions):
            tree.q[arm(node, action)] = tree.beliefs.gain[arm(node, action)]
            tree.bonus[arm(node, action)] = ONE
            best = max(best, tree.q[arm(node, action)])
        tree.beliefs.value[node] = best

    @inlined
    def simulate(tables: Any, root: Any, tree: Tree, horizon: int, rates: Rates, random: np.uint64) -> np.uint64:
        known, simulation = tree.beliefs, np.uint32(tree.visits[ROOT] + ONE)
        belief = believe(tables, root)
        node, depth = np.uint32(ROOT), 0
        while True:
            # Select. What the best action has gained over the baseline, a neglected one may yet gain too.
            action = select(tree, node, rates.exploration + max(known.value[node], ZERO))
            random += STRIDE
            belief, observation, chance = observe(tables, root, belief, action, mix(random))
            remember(tree, depth, node, action, ZERO)
            depth += 1
            if observation == ENDED:
                known.ending[arm(node, action)] = chance
                break
            if depth == horizon:
                break
            followed = edge(tree, node, action, observation)
            node = tree.child[followed]
            if node == NO_NODE:
                # Expand, and estimate.
                node, is_new = find_or_add(tree, key(tables, root, belief))
                tree.child[followed], known.chance[followed] = node, chance
                if is_new:
                    estimate(tables, root, belief, tree, node)
                if is_new or node == NO_NODE:
                    break
            if known.is_solved[node] or known.last_simulation[node] == simulation:
                break  # nothing is left to learn there, or it is a cycle, which the backup does better
            known.last_simulation[node] = simulation
        back_up(tree, depth, rates.discount)
        return random

    def search(
        tables: Any, root: Any, tree: Tree, permitted: np.ndarray, horizon: int, rates: Rates, simulations: int
    ) -> float:
        """See `compiling.compiled`."""
        random, offset = tree.state[0].random, 0.0
        if tree.state[0].nodes == 0:
            estimate(tables, root, believe(tables, root), tree, add_node(tree))
            offset = baseline(tables, root, believe(tables, root))
            for action in range(tree.actions):
                if not permitted[action]:
                    tree.beliefs.gain[arm(ROOT, action)], tree.beliefs.ending[arm(ROOT, action)] = MASKED, ONE
            revalue(tree, ROOT, rates.discount)
        for _ in range(simulations):
            if tree.beliefs.is_solved[ROOT]:
                break
            random = simulate(tables, root, tree, horizon, rates, random)
        tree.state[0].random = random
        return offset

    return search
