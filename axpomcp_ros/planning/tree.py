"""The search tree: its memory, which is allocated once and used for every decision, and what both searches do to it."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import inlined

MAX_BYTES = 256 << 20  # a full tree stops growing, and the search goes on
CACHE_LINE = 64  # bytes
LOOKUP_BYTES = 28  # for each node that can be found by its belief

SEED_SPREAD = 0xD1342543DE82EF95  # keeps the streams of neighbouring seeds far apart

ROOT = 0
NO_NODE = 0  # the root is nobody's child, so its name is free for this

UNTRIED = np.float32(1e30)  # the Q-value that makes an action the next to be tried
MASKED = np.float32(-1e30)  # and the one that keeps it from ever being tried
ZERO, ONE = np.float32(0), np.float32(1)
ROOTS_OF_LOGS = np.sqrt(np.log(np.arange(1, 2**15 + 1))).astype(np.float32)  # by visits

STATE = np.dtype([("random", np.uint64), ("nodes", np.int64)])  # the generator's counter, and the nodes in use
STEP = np.dtype([("node", np.uint32), ("action", np.uint32), ("reward", np.float32)])


class Tree(NamedTuple):
    """A node's fields lie side by side in `memory`, so that a visit touches few cache lines.

    A node is named by where it begins there, and each field below is a view that begins at that field of the root.
    """

    visits: np.ndarray  # [node]
    q: np.ndarray  # [arm]: see `arm`
    tries: np.ndarray  # [arm]
    bonus: np.ndarray  # [arm]: UCB1's 1 / sqrt(tries)
    child: np.ndarray  # [edge]: see `edge`

    memory: np.ndarray
    node_size: int
    actions: int
    observations: int
    state: np.ndarray  # one STATE
    path: np.ndarray  # [depth]: the STEPs of the running simulation

    beliefs: Any  # Beliefs, for the search over exact beliefs; else None


class Beliefs(NamedTuple):
    """Further fields of each node, and a hash table that finds a node by its belief."""

    value: np.ndarray  # [node]: the highest of its Q-values
    last_simulation: np.ndarray  # [node]: the last one that came by
    is_solved: np.ndarray  # [node]: whether every action is
    gain: np.ndarray  # [arm]: the action's advantage over the baseline, if the baseline takes over after it
    ending: np.ndarray  # [arm]: the probability that the search ends with it; 0 until that has been seen
    chance: np.ndarray  # [edge]: the observation's probability

    table: np.ndarray  # [slot]: a node's number, by open addressing
    keys: np.ndarray  # [node number]
    slots: np.ndarray  # [node number]: its place in the table, which tells live entries from those of old decisions


def allocate(actions: int, observations: int, depth: int, nodes: int, *, exact: bool) -> Tree:
    edges = actions * observations
    sizes = {"visits": 1, "q": actions, "tries": actions, "bonus": actions, "child": edges}
    if exact:
        sizes |= {"value": 1, "last_simulation": 1, "is_solved": 1, "gain": actions, "ending": actions, "chance": edges}
    node_size = sum(sizes.values())
    nodes = min(nodes, MAX_BYTES // (4 * node_size + (LOOKUP_BYTES if exact else 0)))
    memory = _aligned(nodes * node_size)
    fields = {
        name: memory[start:].view(np.uint32 if name in ("child", "last_simulation", "is_solved") else np.float32)
        for name, start in zip(sizes, itertools.accumulate(sizes.values(), initial=0), strict=False)
    }
    beliefs = None
    if exact:
        beliefs = Beliefs(
            **{name: fields[name] for name in Beliefs._fields if name in fields},
            table=np.zeros(2 << nodes.bit_length(), np.uint32),
            keys=np.zeros(nodes, np.uint64),
            slots=np.zeros(nodes, np.uint32),
        )
    return Tree(
        **{name: fields[name] for name in Tree._fields if name in fields},
        memory=memory,
        node_size=node_size,
        actions=actions,
        observations=observations,
        state=np.zeros(1, STATE),
        path=np.zeros(depth, STEP),
        beliefs=beliefs,
    )


def clear(tree: Tree, seed: int) -> None:
    tree.state[0] = seed * SEED_SPREAD % 2**64, 0


def _aligned(cells: int) -> np.ndarray:
    memory = np.empty(cells + CACHE_LINE, np.uint32)
    first = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[first : first + cells]


# Indexes are unsigned, which spares Numba a test for negative ones.


@inlined
def arm(node: int, action: int) -> np.uint64:
    """The index of a node's action."""
    return np.uint64(node + action)


@inlined
def edge(tree: Tree, node: int, action: int, observation: int) -> np.uint64:
    """The index of what follows a node's action and an observation."""
    return np.uint64(node + action * tree.observations + observation)


@inlined
def add_node(tree: Tree) -> np.uint32:
    """A new node, or NO_NODE if the tree is full."""
    node = np.uint32(tree.state[0].nodes * tree.node_size)
    if node == len(tree.memory):
        return np.uint32(NO_NODE)
    tree.state[0].nodes += 1
    for i in range(tree.node_size):
        tree.memory[np.uint64(node + i)] = 0
    for action in range(tree.actions):
        tree.q[arm(node, action)] = UNTRIED
    return node


@inlined
def select(tree: Tree, node: int, exploration: np.float32) -> int:
    """The action with the highest upper confidence bound (UCB1).

    A bonus of -inf rules an action out. At a scale of 0 its score is NaN, which is never the highest either.
    """
    visits = tree.visits[node]
    root_of_log = ROOTS_OF_LOGS[np.uint32(visits)] if visits < len(ROOTS_OF_LOGS) else np.sqrt(np.log(visits + ONE))
    scale = exploration * root_of_log
    best, top = 0, MASKED
    for action in range(tree.actions):
        score = tree.q[arm(node, action)] + scale * tree.bonus[arm(node, action)]
        best = action if score > top else best
        top = score if score > top else top
    return best


@inlined
def remember(tree: Tree, depth: int, node: int, action: int, reward: float) -> None:
    """Adds a step to the running simulation's path."""
    step = tree.path[np.uint64(depth)]
    step.node, step.action, step.reward = node, action, reward
