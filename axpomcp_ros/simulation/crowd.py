"""Simulated people. They gather in a few parts of the floor, walk about there, and ignore the robot."""

import numpy as np

from axpomcp_ros.simulation.ways import Ways

RADIUS = 0.2  # metres
HAUNTS, SPOTS, SPREAD = 4, 8, 3.0  # parts of the floor, the places in each that people go to, and metres between them
LOYALTY = 0.95  # the chance that the next walk stays in the same part
PACE, PAUSE = (0.8, 1.5), (2.0, 12.0)  # m/s, and seconds at each spot
INSTANT = 0.02  # seconds between the places of a walk


class Crowd:
    """`habits` fixes where people gather, and `rng` what they do there."""

    def __init__(self, ways: Ways, people: int, habits: np.random.Generator, rng: np.random.Generator) -> None:
        self._ways, self._rng = ways, rng
        centres = ways.places[habits.integers(len(ways.places), size=HAUNTS)]
        self._spots = [[ways.nearest(*habits.normal(centre, SPREAD / 2)) for _ in range(SPOTS)] for centre in centres]
        self._haunts = [person % HAUNTS for person in range(people)]
        self._goals = [int(rng.choice(self._spots[haunt])) for haunt in self._haunts]
        self._walks = [self._next_walk(person) for person in range(people)]
        self._elapsed = np.zeros(people)
        self.places = np.reshape([walk[0] for walk in self._walks], (people, 2))

    def move(self, seconds: float) -> None:
        self._elapsed += seconds
        for person, instant in enumerate((self._elapsed / INSTANT).round().astype(int).tolist()):
            if instant >= len(self._walks[person]):
                self._walks[person], self._elapsed[person], instant = self._next_walk(person), 0, 0
            self.places[person] = self._walks[person][instant]

    def _next_walk(self, person: int) -> np.ndarray:
        """[instant, (x, y)], with the pause at its end."""
        rng, start = self._rng, self._goals[person]
        if rng.random() > LOYALTY:
            self._haunts[person] = int(rng.integers(HAUNTS))
        self._goals[person] = int(rng.choice(self._spots[self._haunts[person]]))
        way, pace, pause = self._ways.between(start, self._goals[person]), rng.uniform(*PACE), rng.uniform(*PAUSE)
        if way is None:
            return np.tile(self._ways.places[start], (round(pause / INSTANT), 1))
        return way.points_at(np.minimum(np.arange(0, way.length / pace + pause, INSTANT) * pace, way.length))
