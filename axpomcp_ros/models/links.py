"""The prior over all segments' difficulties, in the order in which the robot meets them.

Segments joined by links form a group. A group's *memory* is the joint difficulty of its passed
segments that still have a link ahead. A segment's difficulty depends on the past through that memory
alone, so the belief is exact and stays small on any length of route.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing

MAX_CELLS = 20_000  # joint difficulties held at once for one group
MAX_TOTAL_CELLS = 5_000_000

Links = dict[tuple[int, int], float]
Factor = tuple[tuple[int, ...], np.ndarray]  # segments, and their joint prior over the product of their priors


class Entry(NamedTuple):
    """How a segment is entered. Its *cells* are the pairs (memory, difficulty)."""

    chance: np.ndarray  # [memory, difficulty]; each row adds up to 1
    carry: np.ndarray  # [memory, difficulty]: the memory that this cell leaves behind
    previous: int = -1  # the group's segment before this one
    first: int = -1  # the group's first segment; -1 for a segment with no links
    leaves: int = 0  # size of the memory left behind; 0 if no later segment needs it


def entries(priors: np.ndarray, links: Links) -> list[Entry]:
    """One Entry for each row of `priors`, which is [segment, difficulty]."""
    nothing = np.zeros((1, priors.shape[1]), np.int64)
    result = [Entry(prior[None], nothing) for prior in priors]
    total = 0
    for members, own in _groups(links):
        # Without a loop, the joint prior is a product over the links.
        scopes = [{pair: same} for pair, same in own.items()] if len(own) < len(members) else [own]
        for segment, entry in _eliminate(members, [_fit(priors, scope) for scope in scopes], priors):
            result[segment] = entry
            total += entry.chance.size
            if total > MAX_TOTAL_CELLS:
                raise InputError(f"links: they need more than the limit of {MAX_TOTAL_CELLS:,} table cells")
    return result


def _groups(links: Links) -> list[tuple[list[int], Links]]:
    parent: dict[int, int] = {}

    def root(segment: int) -> int:
        while (above := parent.setdefault(segment, segment)) != segment:
            parent[segment] = segment = parent[above]
        return segment

    for a, b in links:
        parent[root(a)] = root(b)
    groups: dict[int, Links] = defaultdict(dict)
    for pair, same in links.items():
        groups[root(pair[0])][pair] = same
    return [(sorted({segment for pair in own for segment in pair}), own) for own in groups.values()]


def _grid(segments: list[int], difficulties: int) -> dict[int, np.ndarray]:
    """Each segment's difficulty in every joint cell, the last segment varying fastest."""
    if difficulties ** len(segments) > MAX_CELLS or len(segments) > 30:
        raise InputError(
            f"links: segments {listing([str(s) for s in segments])} must be tracked together, which needs "
            f"more than the limit of {MAX_CELLS:,} joint difficulties; link neighbours in a chain instead"
        )
    return dict(zip(segments, np.indices((difficulties,) * len(segments)).reshape(len(segments), -1), strict=True))


def _fit(priors: np.ndarray, links: Links) -> Factor:
    """The least committal joint prior that keeps each segment's prior and each link's probability."""
    segments = sorted({segment for pair in links for segment in pair})
    grid = _grid(segments, priors.shape[1])
    margins = [(grid[segment], priors[segment]) for segment in segments]
    margins += [((grid[a] == grid[b]).astype(int), np.array([1 - same, same])) for (a, b), same in links.items()]
    independent = np.prod([priors[segment][grid[segment]] for segment in segments], axis=0)
    joint = independent.copy()
    for _ in range(2000):  # iterative proportional fitting
        error = 0.0
        for labels, wanted in margins:
            found = np.bincount(labels, joint, len(wanted))
            error = max(error, np.abs(found - wanted).max())
            joint *= _ratio(wanted, found)[labels]
        if error < 1e-12:
            break
    if error > 1e-3:
        raise InputError(
            f"links: no prior gives segments {listing([str(s) for s in segments])} both their own priors and "
            "these probabilities of being the same"
        )
    return tuple(segments), _ratio(joint, independent).reshape((priors.shape[1],) * len(segments))


def _eliminate(members: list[int], factors: list[Factor], priors: np.ndarray) -> list[tuple[int, Entry]]:
    """Variable elimination from the group's last segment to its first."""
    difficulties = priors.shape[1]
    ending = defaultdict(list)
    for factor in factors:
        ending[factor[0][-1]].append(factor)
    after: list[int] = []  # the segments in the memory after this one
    ahead = np.ones(1)
    result = []
    for segment, previous in reversed(list(zip(members, [-1, *members], strict=False))):
        before = sorted({*after, *(s for scope, _ in ending[segment] for s in scope)} - {segment})
        grid = _grid([*before, segment], difficulties)
        carry = np.zeros_like(grid[segment])
        for kept in after:
            carry = carry * difficulties + grid[kept]
        table = priors[segment][grid[segment]] * ahead[carry]
        for scope, ratios in ending[segment]:
            table *= ratios[tuple(grid[s] for s in scope)]
        table = table.reshape(-1, difficulties)
        totals = table.sum(axis=1, keepdims=True)
        # A memory that the prior rules out can still be reached by recovering from an impossible observation.
        chance = np.where(totals > 0, _ratio(table, totals), priors[segment])
        leaves = len(ahead) if after else 0
        result.append((segment, Entry(chance, carry.reshape(table.shape), previous, members[0], leaves)))
        after, ahead = before, totals.ravel() / totals.max()
    return result


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.inf)
