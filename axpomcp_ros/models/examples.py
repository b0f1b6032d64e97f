"""Situations to ask the planner about with no robot. They depend on the robot's facts alone, and not on its floor."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from axpomcp_ros.models.braking import TICK, Braking
from axpomcp_ros.models.situation import PERSON, PROBABILITY, WALKS, WAY_POINTS, Situation, reach_of

COUNT = 1000  # of each kind
BENDS = 0.3  # the share of the ways that do
TURN = 0.6  # rad/s, as a standard deviation
PACES = 0.4, 1.8  # m/s


def straight_on(
    mps: list[float], braking: Braking, *, people: ArrayLike = (), corners: ArrayLike = (), curvature: float = 0.0
) -> Situation:
    """A robot at top speed that sets off along x from the origin, with nothing that stands in its way."""
    reach = reach_of(mps[-1], braking, 0.0)
    metres = np.linspace(0, reach, WAY_POINTS)
    turns = curvature * metres
    points = metres * np.sinc(turns / math.tau) * np.exp(0.5j * turns)
    way, room = np.column_stack([points.real, points.imag, turns]), np.full(len(mps), reach)
    around = np.array(people, float).reshape(-1, WALKS + 1), np.array(corners, float).reshape(-1, PROBABILITY + 1)
    return Situation(way, reach, *around, room, mps[-1], len(mps) - 1, 0.0, *braking)


def examples(mps: list[float], clearance: float, braking: Braking) -> Iterator[Situation]:
    """Each has one thing near the way: somebody who stands, a walker, or up to three corners."""
    rng, top = np.random.default_rng(0), mps[-1]
    seconds, ahead = TICK + braking.seconds(top, mps[0]), top * TICK + braking.distance(top)

    def places(count: int, walk: float) -> np.ndarray:
        around = clearance + PERSON + walk * seconds
        return rng.uniform((-clearance, -around), (ahead + around, around), (count, 2))

    def bend() -> float:
        return rng.normal(0, TURN / max(top, 1.0)) if rng.random() < BENDS else 0.0

    for _ in range(COUNT):
        yield straight_on(mps, braking, people=[(*places(1, 1.0)[0], 0, 0, PERSON, 0)], curvature=bend())
        heading = rng.uniform(0, math.tau)
        velocity = rng.uniform(*PACES) * np.array([math.cos(heading), math.sin(heading)])
        walker = *(places(1, 1.5)[0] - velocity * seconds / 2), *velocity, PERSON, 1
        yield straight_on(mps, braking, people=[walker], curvature=bend())
        corners = [(x, y, 1) for x, y in places(int(rng.integers(1, 4)), 0.5)]
        yield straight_on(mps, braking, corners=corners, curvature=bend())
