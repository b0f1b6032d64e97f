"""From what is round the robot to the sight of each step ahead."""

import math

import numpy as np

from axpomcp_ros.models.trip import ASIDE, BLIND, CLOSE, FAR, FREE, NEAR, OBSTACLE, SHADED
from axpomcp_ros.perception import fields, shadows, things
from axpomcp_ros.perception.lookout import View
from axpomcp_ros.perception.steps import Steps
from axpomcp_ros.perception.walls import Walls

WALK = 1.0  # m/s at which somebody may move while they are not watched
# A step has the first of these sights whose margin, in units of the doubt about its course, something comes within.
SEEN = ((0.0, OBSTACLE), (0.6, CLOSE), (1.2, NEAR), (2.0, ASIDE), (3.0, FAR))
HIDDEN = ((0.5, BLIND), (0.9, SHADED))
FIELD_OF_VIEW = math.radians(80)  # to either side of the way that the robot goes, which must be seen
GAP = math.radians(15)  # of unseen rays in a row, at most; fewer are mere dropouts, or a post


class Sights:
    """Of one view, which is `age` seconds old. `clearance` is the stopping field's."""

    def __init__(self, view: View, walls: Walls | None, clearance: float, steps: Steps, age: float) -> None:
        self.view, self.steps, self._clearance, self._people = view, steps, clearance, view.things.people
        if age:
            self._people = self._people.copy()
            self._people[:, things.RADIUS] += WALK * age
        places = shadows.hiding_places(view.fan, things.PERSON, steps.ends[-1] + 1)
        places = places[~walls.near(places, things.PERSON)] if walls else places
        self._hidden = things.standing(places, things.PERSON, things.PERSON_DOUBT, WALK)

    def along(self, path: np.ndarray) -> tuple[int, ...]:
        """One for each step. `path` is where the robot is at the steps' `metres`, in the map frame."""
        _, _, solids, poles = self.view.things
        swept, way, clearance = self.steps.fields, self.steps.way, self._clearance
        kinds = [(each, swept, path) for each in (self._people, self._hidden, solids)]
        kinds.append((poles, way, path[len(swept.times) :]))
        nothing = [math.inf] * len(self.steps.ends)
        margins = [fields.margins(*kind, clearance).tolist() if len(kind[0]) else nothing for kind in kinds]
        return tuple(
            OBSTACLE
            if self.view.touched or solid <= 0 or pole <= 0
            else max(_graded(seen, SEEN), _graded(hidden, HIDDEN))
            for seen, hidden, solid, pole in zip(*margins, strict=True)
        )

    def field_is_out_of_view(self, direction: float) -> bool:
        """Straight ahead the field is long, so there a narrower gap than GAP can hold a person."""
        fan, length = self.view.fan, self.steps.longest_field
        tip, ahead = length + self._clearance, math.atan2(self._clearance, length)
        return (
            fan.reach < tip
            or shadows.has_gap(fan, direction - FIELD_OF_VIEW, direction + FIELD_OF_VIEW, GAP)
            or shadows.has_gap(fan, direction - ahead, direction + ahead, min(1.5 * things.PERSON / tip, GAP))
        )


def _graded(margin: float, grades: tuple[tuple[float, int], ...]) -> int:
    for limit, sight in grades:
        if margin <= limit:
            return sight
    return FREE
