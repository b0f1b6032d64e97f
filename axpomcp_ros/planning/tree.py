"""The search tree's memory, allocated once and used again for every decision."""

from typing import NamedTuple

import numpy as np

MAX_BYTES = 256 << 20  # a full tree stops growing, and the search goes on

# A node is a run of 32-bit cells: its visits, then these blocks, each with one cell for each action.
Q, COUNT, BONUS, GAIN = range(4)
RANDOM, USED = range(2)  # the entries of Tree.counters


class Tree(NamedTuple):
    """A node is named by the position of its first cell. The root is at 0, so a child of 0 is no child."""

    cells: np.ndarray  # float32
    links: np.ndarray  # the same memory as uint32, for the cells that name nodes
    actions: int
    observations: int
    edges: int  # where a node's children begin, [action, observation]; their probabilities follow
    width: int  # cells in a node
    counters: np.ndarray  # uint64
    path: np.ndarray  # [depth]: the nodes of the running simulation
    moves: np.ndarray  # [depth]: its actions
    rewards: np.ndarray  # [depth]
    table: np.ndarray  # open addressing, from a belief's key to its node's number
    keys: np.ndarray  # [node number]
    slots: np.ndarray  # [node number]: its place in the table, which tells live entries from old ones


def allocate(actions: int, observations: int, depth: int, nodes: int, *, exact: bool) -> Tree:
    """`exact` nodes also hold gains, probabilities, a value and a mark, and are found by their beliefs."""
    edges = 1 + (4 if exact else 3) * actions
    width = edges + (2 * actions * observations + 2 if exact else actions * observations)
    nodes = min(nodes, MAX_BYTES // (4 * width + 28 * exact))
    memory = np.empty(nodes * width + 16, np.float32)
    cells = memory[-memory.ctypes.data % 64 // 4 :][: nodes * width]  # starts on a cache line
    known = nodes if exact else 1
    return Tree(
        cells=cells,
        links=cells.view(np.uint32),
        actions=actions,
        observations=observations,
        edges=edges,
        width=width,
        counters=np.zeros(2, np.uint64),
        path=np.zeros(depth, np.uint32),
        moves=np.zeros(depth, np.uint32),
        rewards=np.zeros(depth, np.float32),
        table=np.zeros(2 << known.bit_length(), np.uint32),
        keys=np.zeros(known, np.uint64),
        slots=np.zeros(known, np.uint32),
    )
