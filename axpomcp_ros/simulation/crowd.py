"""Simulated people, on two legs. They gather in a few parts of the floor, walk and linger there, and may give way."""

import math

import numpy as np
from scipy import ndimage

from axpomcp_ros.simulation.ways import Ways
from axpomcp_ros.site.line import Pose

RADIUS, WAIST, HEIGHT = 0.2, 0.85, 1.7  # metres
HAUNTS, SPOTS, SPREAD = 4, 8, 3.0  # parts of the floor, the places in each that people go to, and metres between them
LOYALTY = 0.95  # the chance that the next walk stays in the same part
PACE, PAUSE = (0.8, 1.5), (2.0, 12.0)  # m/s, and seconds at each spot
LINGERING, LONG_PAUSE = 0.1, (30.0, 90.0)  # the share of the pauses that are long, and their seconds
INSTANT, GETTING_UP = 0.02, 0.2  # seconds between the places of a walk; and over which its pace changes
SHINS, HIPS, STEP = (0.05, 0.07), 0.1, 0.6  # metres: a shin's radius, its offset to the side, and one step
WARY = 0.9  # metres from the robot's next two seconds of travel, within which they give way
SIDESTEP, RETURN = 0.6, 2.0  # m/s at which they get out of its way, and seconds in which they come back


class Crowd:
    """`habits` fixes where people gather, and `rng` what they do there. Places are complex numbers.

    `courtesy` is the share of the walks on which somebody gives way to the robot.
    """

    def __init__(
        self, ways: Ways, people: int, courtesy: float, habits: np.random.Generator, rng: np.random.Generator
    ) -> None:
        self._ways, self._rng, self._courtesy = ways, rng, courtesy
        centres = ways.places[habits.integers(len(ways.places), size=HAUNTS)]
        self._spots = [[ways.nearest(*habits.normal(centre, SPREAD / 2)) for _ in range(SPOTS)] for centre in centres]
        self._haunts = [person % HAUNTS for person in range(people)]
        self._goals = [int(rng.choice(self._spots[haunt])) for haunt in self._haunts]
        self._courteous = np.zeros(people, bool)
        self._walks = [self._next_walk(person) for person in range(people)]
        self._elapsed, self._walked, self._speeds = np.zeros((3, people))
        self._places, self._aside = np.array([walk[0] for walk in self._walks], complex), np.zeros(people, complex)
        self._facing = np.exp(1j * rng.uniform(0, math.tau, people))
        self._shins = rng.uniform(*SHINS, people)

    @property
    def legs(self) -> np.ndarray:
        """[person, side, (x, y, radius)]. One stays on the ground while the other swings past it."""
        swing = STEP / 2 * (2 * np.abs(self._walked / STEP % 2 - 1) - 1) * np.minimum(self._speeds / PACE[0], 1)
        places = self._places[:, None] + np.outer(self._facing * (swing + 1j * HIPS), (1, -1))
        return np.stack([places.real, places.imag, np.repeat(self._shins[:, None], 2, axis=1)], axis=2)

    @property
    def cylinders(self) -> np.ndarray:
        """[cylinder, (x, y, radius, bottom, top)]: the legs, and a trunk above them."""
        legs, places = self.legs.reshape(-1, 3), self._places
        trunks = np.column_stack([places.real, places.imag, np.tile((RADIUS, WAIST, HEIGHT), (len(places), 1))])
        return np.vstack([np.column_stack([legs, np.tile((0, WAIST), (len(legs), 1))]), trunks])

    def move(self, seconds: float, robot: Pose, speed: float) -> None:
        away = self._away_from(robot, speed)
        giving_way = self._courteous & (np.abs(away) < WARY)
        self._elapsed += np.where(giving_way, seconds / 3, seconds)
        on_their_way = np.array([self._on_the_way(person) for person in range(len(self._walks))], complex)
        aside = self._aside * math.exp(-seconds / RETURN) + giving_way * SIDESTEP * seconds * np.exp(
            1j * np.angle(away)
        )
        there = on_their_way + aside
        self._aside = np.where(self._ways.has_room(there.real, there.imag), aside, self._aside * 0.8)
        steps = on_their_way + self._aside - self._places
        self._places, self._speeds = self._places + steps, np.abs(steps) / seconds
        self._walked += np.abs(steps)
        self._facing = np.where(self._speeds > 0.2, np.exp(1j * np.angle(steps)), self._facing)

    def _away_from(self, robot: Pose, speed: float) -> np.ndarray:
        heading = complex(math.cos(robot.yaw), math.sin(robot.yaw))
        own = (self._places - complex(robot.x, robot.y)) / heading
        return (own - own.real.clip(0, 2 * abs(speed))) * heading

    def _on_the_way(self, person: int) -> complex:
        instant = round(self._elapsed[person] / INSTANT)
        if instant >= len(self._walks[person]):
            self._walks[person], self._elapsed[person], instant = self._next_walk(person), 0, 0
        return self._walks[person][instant]

    def _next_walk(self, person: int) -> np.ndarray:
        """[instant], with the pause at its end."""
        rng, start = self._rng, self._goals[person]
        if rng.random() > LOYALTY:
            self._haunts[person] = int(rng.integers(HAUNTS))
        self._goals[person] = int(rng.choice(self._spots[self._haunts[person]]))
        self._courteous[person] = rng.random() < self._courtesy
        way, pace = self._ways.between(start, self._goals[person]), rng.uniform(*PACE)
        pause = rng.uniform(*(LONG_PAUSE if rng.random() < LINGERING else PAUSE))
        if way is None:
            return np.full(round(pause / INSTANT), complex(*self._ways.places[start]))
        metres = (np.arange(-3 * GETTING_UP, way.length / pace + pause, INSTANT) * pace).clip(0, way.length)
        return way.points_at(ndimage.gaussian_filter1d(metres, GETTING_UP / INSTANT, mode="nearest")) @ (1, 1j)
