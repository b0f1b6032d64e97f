"""The beliefs that a model can reach, each with a history that leads there."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from axpomcp_ros.models import Belief, History, Model


@dataclass(frozen=True)
class Reachable:
    features: np.ndarray  # [belief, feature]
    weights: np.ndarray  # expected visits in a run of random actions
    steps: np.ndarray
    origins: list[tuple[int, int, int]]  # the belief before, or -1, with the action and the observation
    complete: bool  # whether these are all that there are, rather than a sample

    def history(self, index: int) -> History:
        moves = []
        while (origin := self.origins[index])[0] >= 0:
            index = origin[0]
            moves.append(origin[1:])
        return moves[::-1]


def explore(
    model: Model, rng: np.random.Generator, *, updates: int = 12_000, actions: Sequence[int] | None = None
) -> Reachable:
    """Breadth first, merging equal beliefs. A step with more branches than its share of `updates` samples them."""
    actions = range(len(model.actions)) if actions is None else actions
    depth = model.full_length
    start = model.initial()
    known: dict[Hashable, int] = {model.key(start): 0}
    features, weights, steps, origins = [model.features(start)], [1.0], [0], [(-1, -1, -1)]
    layer: list[tuple[int, Belief]] = [(0, start)]
    complete = True
    for step in range(1, depth):
        if not layer:
            break
        chances = np.array([[model.predict(belief, action) for action in actions] for _, belief in layer])
        flow = (chances * np.array([weights[index] for index, _ in layer])[:, None, None] / len(actions)).ravel()
        # Early steps may take more than an even share, since many models run out of new beliefs soon.
        share = max(2, 3 * updates // (depth - step + 2))
        if np.count_nonzero(flow) > share:
            flow, complete = systematic(flow, share, rng) * flow.sum() / share, False
        following, branches = [], np.flatnonzero(flow)
        updates -= len(branches)
        for branch, parent, choice, observation in zip(
            branches, *np.unravel_index(branches, chances.shape), strict=True
        ):
            before, belief = layer[parent]
            belief = model.update(belief, actions[choice], int(observation))
            if belief.done:
                continue
            index = known.setdefault(model.key(belief), len(known))
            if index == len(weights):
                features.append(model.features(belief))
                weights.append(0.0)
                steps.append(step)
                origins.append((before, actions[choice], int(observation)))
                following.append((index, belief))
            weights[index] += flow[branch]
        layer = following
    return Reachable(np.array(features), np.array(weights), np.array(steps), origins, complete)


def systematic(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """How often each index is drawn in `count` evenly spread draws."""
    totals = weights.cumsum()
    return np.diff(np.floor(totals / totals[-1] * count + rng.random()), prepend=0).astype(int)
