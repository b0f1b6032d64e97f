"""The POMCP kernel: select by UCB1, expand one node, estimate its value, back up.

Over sampled states it is Silver and Veness's search. Where the dynamics carry a whole belief through
each simulation, rewards and observation probabilities are exact, so it backs up expectations instead of
samples, and histories that reach the same belief share a node.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from axpomcp_ros.planning.bits import STRIDE, below, inlined, mix
from axpomcp_ros.planning.dynamics import ENDED, Dynamics
from axpomcp_ros.planning.tree import BONUS, COUNT, GAIN, RANDOM, USED, Q, Tree

UNTRIED = np.float32(1e30)
MASKED = np.float32(-1e30)
ONE = np.float32(1)
LOGS = np.sqrt(np.log(np.arange(1, 257))).astype(np.float32)  # most nodes have few visits


@inlined
def cell(tree: Tree, node: int, block: int, action: int) -> np.uint64:
    return np.uint64(node + 1 + block * tree.actions + action)


@inlined
def select(tree: Tree, node: int, exploration: np.float32) -> int:
    visits = tree.cells[np.uint64(node)]
    scale = exploration * (LOGS[np.uint32(visits)] if visits < len(LOGS) else np.sqrt(np.log(visits + ONE)))
    best, top = 0, MASKED
    for action in range(tree.actions):
        score = tree.cells[cell(tree, node, Q, action)] + scale * tree.cells[cell(tree, node, BONUS, action)]
        best = action if score > top else best
        top = score if score > top else top
    return best


@inlined
def grow(tree: Tree) -> int:
    """A new node, or 0 if the tree is full."""
    node = np.int64(tree.counters[USED]) * tree.width
    if node == len(tree.cells):
        return 0
    tree.counters[USED] += np.uint64(1)
    for i in range(tree.width):
        tree.links[np.uint64(node + i)] = 0
    for action in range(tree.actions):
        tree.cells[cell(tree, node, Q, action)] = UNTRIED
    return node


@inlined
def find(tree: Tree, key: np.uint64) -> tuple[int, bool]:
    """The node of the belief with this key, grown if need be, and whether it is new."""
    last, used = len(tree.table) - 1, np.int64(tree.counters[USED])
    slot = np.int64(mix(key) & np.uint64(last))
    while True:
        number = tree.table[slot]
        if not (0 < number < used and tree.slots[number] == slot):
            break
        if tree.keys[number] == key:
            return np.int64(number) * tree.width, False
        slot = (slot + 1) & last
    node = grow(tree)
    if node:
        tree.table[slot], tree.slots[used], tree.keys[used] = used, slot, key
    return node, node > 0


@inlined
def count(tree: Tree, node: int, action: int, offset: np.float32) -> np.float32:
    """Records a visit, and gives the action's count."""
    tree.cells[np.uint64(node)] += ONE
    tries = tree.cells[cell(tree, node, COUNT, action)] + ONE
    tree.cells[cell(tree, node, COUNT, action)] = tries
    tree.cells[cell(tree, node, BONUS, action)] = ONE / np.sqrt(tries + offset)
    return tries


@inlined
def average(tree: Tree, node: int, action: int, value: np.float32) -> None:
    """The Monte Carlo backup."""
    tries = count(tree, node, action, np.float32(0))
    mean = tree.cells[cell(tree, node, Q, action)] if tries > ONE else np.float32(0)
    tree.cells[cell(tree, node, Q, action)] = mean + (value - mean) / tries


@inlined
def expect(tree: Tree, node: int, discount: np.float32) -> None:
    """The Bellman backup. Values are advantages over the baseline, so a missing child counts as 0."""
    best = MASKED
    for action in range(tree.actions):
        future = np.float32(0)
        for observation in range(tree.observations):
            edge = np.uint64(node + tree.edges + action * tree.observations + observation)
            child = tree.links[edge]
            if child:
                chance = tree.cells[edge + np.uint64(tree.actions * tree.observations)]
                future += chance * tree.cells[np.uint64(child + tree.width - 1)]
        q = tree.cells[cell(tree, node, GAIN, action)] + discount * future
        tree.cells[cell(tree, node, Q, action)] = q
        best = max(best, q)
    tree.cells[np.uint64(node + tree.width - 1)] = best


def build(dynamics: Dynamics) -> Callable[..., float]:
    """The search for one kind of dynamics, ready for Numba. It prunes the branches that they do not take."""
    start, step, baseline, gains, key, seed = dynamics
    exact, guided, seeded = gains is not None, baseline is not None, seed is not None

    @inlined
    def prepare(tables: Any, root: Any, state: Any, tree: Tree, node: int) -> None:
        gains(tables, root, state, tree.cells, cell(tree, node, GAIN, 0))
        for action in range(tree.actions):
            tree.cells[cell(tree, node, BONUS, action)] = ONE
        expect(tree, node, np.float32(0))

    def search(
        tables: Any,
        root: Any,
        tree: Tree,
        permitted: np.ndarray,
        horizon: int,
        discount: np.float32,
        exploration: np.float32,
        simulations: int,
    ) -> float:
        """Adds simulations to the tree. On an empty tree, gives what to add to its root's Q-values."""
        counter, offset = tree.counters[RANDOM], 0.0
        if not tree.counters[USED]:
            grow(tree)
            if seeded:
                seed(tables, root, mix(counter))
            if exact:
                prepare(tables, root, start(tables, root, counter), tree, 0)
                offset = baseline(tables, root, start(tables, root, counter))
            for action in range(tree.actions):
                if not permitted[action]:
                    tree.cells[cell(tree, 0, GAIN if exact else Q, action)] = MASKED
                    tree.cells[cell(tree, 0, Q, action)] = MASKED

        for _ in range(simulations):
            counter += STRIDE
            state = start(tables, root, mix(counter))
            node, depth, value = 0, 0, np.float32(0)
            mark = np.uint32(tree.cells[0] + ONE)

            while True:
                # What the best action has gained over the baseline, a neglected one may yet gain too.
                gained = max(tree.cells[np.uint64(node + tree.width - 1)], np.float32(0)) if exact else np.float32(0)
                action = select(tree, node, exploration + gained)
                counter += STRIDE
                state, observation, outcome = step(tables, root, state, action, mix(counter))
                tree.path[depth], tree.moves[depth], tree.rewards[depth] = node, action, outcome
                depth += 1
                if observation == ENDED or depth == horizon:
                    break
                edge = np.uint64(node + tree.edges + action * tree.observations + observation)
                node = np.int64(tree.links[edge])
                if exact:
                    if not node:
                        node, new = find(tree, key(tables, root, state))
                        if new:
                            prepare(tables, root, state, tree, node)
                        tree.links[edge] = node
                        tree.cells[edge + np.uint64(tree.actions * tree.observations)] = outcome
                        break
                    if tree.links[node + tree.width - 2] == mark:
                        break  # a cycle: the backup does better than going round it
                    tree.links[node + tree.width - 2] = mark
                elif not node:
                    tree.links[edge] = grow(tree)
                    break

            if exact:
                for level in range(depth - 1, -1, -1):
                    count(tree, np.int64(tree.path[level]), np.int64(tree.moves[level]), ONE)
                    expect(tree, np.int64(tree.path[level]), discount)
                continue

            if guided:
                if observation != ENDED and depth < horizon:
                    value = np.float32(baseline(tables, root, state))
            else:
                weight = ONE
                for _ in range(depth, horizon):
                    if observation == ENDED:
                        break
                    counter += STRIDE
                    bits = mix(counter)
                    state, observation, outcome = step(tables, root, state, below(bits, tree.actions), bits)
                    value += weight * np.float32(outcome)
                    weight *= discount
            for level in range(depth - 1, -1, -1):
                value = tree.rewards[level] + discount * value
                average(tree, np.int64(tree.path[level]), np.int64(tree.moves[level]), value)

        tree.counters[RANDOM] = counter
        return offset

    return search
