"""From what is round the robot to the situation along its way, on a site."""

import numpy as np

from axpomcp_ros.models.braking import TICK, Braking
from axpomcp_ros.models.futures import WALK, fill_room
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import segment_at
from axpomcp_ros.models.situation import PERSON, WAY_POINTS, Situation, reach_of
from axpomcp_ros.perception import shadows, things
from axpomcp_ros.perception.lookout import View
from axpomcp_ros.perception.looks import Looks
from axpomcp_ros.perception.walls import Walls

SHARES = np.linspace(0, 1, WAY_POINTS)


class Prospect:
    """Of one view, which is `age` seconds old and came `period` seconds after the one before.

    `unseen` says that part of the stopping field is out of view.
    """

    def __init__(
        self,
        model: Site,
        looks: Looks,
        view: View,
        walls: Walls,
        braking: Braking,
        age: float,
        period: float,
        unseen: bool,
    ) -> None:
        self._model, self._looks, self._view, self._braking, self._age = model, looks, view, braking, age
        self._unseen = unseen
        top, clearance = model.mps[-1], model.file.clearance
        self._late = age + max(period - TICK, 0.0)
        self._reach = reach_of(top, braking, self._late)
        self.metres = self._reach * SHARES  # at which `along` needs the way
        self._people = things.aged(view.things.people, age)
        self._committed = round((top * TICK + braking.distance(top)) / self.metres[1])  # that point of the way
        self._within = clearance + WALK * (self._late + TICK + braking.seconds(top, model.mps[0]))  # of the way
        places = shadows.hiding_places(view.fan, PERSON, self._reach + self._within)
        self._places = places[~walls.near(places, PERSON)]

    def along(self, way: np.ndarray, speed: float, level: int) -> tuple[Situation, np.ndarray]:
        """With its features. `way` is in the map frame."""
        model, found = self._model, self._view.things
        corners = shadows.corners(self._places, way, self._committed, self._within)
        for corner, (x, y, _) in zip(corners, corners.tolist(), strict=True):
            corner[2] = model.behind_a_corner(self._chances_at(x, y))
        room = np.zeros(len(model.mps))
        situation = Situation(way, self._reach, self._people, corners, room, speed, level, self._late, *self._braking)
        if not (self._unseen or self._view.touched):
            fill_room(model.robot, situation, found.solids, found.poles, self._age)
        chances = self._chances_at(*way[self._committed, :2].tolist())
        return situation, model.measure(situation, chances, unseen=self._unseen)

    def _chances_at(self, x: float, y: float) -> np.ndarray:
        segment = segment_at(x, y)
        return self._model.chances(segment, *self._looks.counts(segment))
