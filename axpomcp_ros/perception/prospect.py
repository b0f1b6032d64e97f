"""From what is round the robot to the situation along its way, on a site."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.braking import TICK, Braking
from axpomcp_ros.models.footprint import fastest_part
from axpomcp_ros.models.futures import fill_room
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import NO_SWING, PERSON, WALK, WAY_POINTS, Situation, reach_of
from axpomcp_ros.perception import shadows, things
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.paths import Motion
from axpomcp_ros.perception.view import View
from axpomcp_ros.perception.walls import Walls

SHARES = np.linspace(0, 1, WAY_POINTS)

Chances = Callable[[float, float], np.ndarray]  # of each difficulty, at a place


class Driven(NamedTuple):
    """The robot's own state at a scan."""

    body: Body
    braking: Braking
    command: Motion
    speed: float  # as measured
    level: int  # that it is driven at, or is braking to
    age: float  # of the scan, in seconds
    period: float  # since the scan before
    unseen: bool  # whether part of its field is out of view


class Prospect:
    """Of one view."""

    def __init__(self, model: Site, chances_at: Chances, view: View, walls: Walls | None, robot: Driven) -> None:
        self._model, self._chances_at, self.view, self._robot = model, chances_at, view, robot
        top, braking, body = model.mps[-1], robot.braking, robot.body
        self._late = robot.age + max(robot.period - TICK, 0.0)
        self._reach = reach_of(top, braking, self._late)
        self.metres = self._reach * SHARES  # at which `along` needs the way
        self._people = things.aged(view.things.people, robot.age)
        self._committed = round((top * TICK + braking.distance(top)) / self.metres[1])  # that point of the way
        walk = WALK * (self._late + TICK + braking.seconds(top, model.mps[0]))
        self._within = body.radius + body.width + walk  # of the way
        places = shadows.hidden_from_all(view.fans, PERSON, self._reach + self._within)
        self._places = places[~walls.near(places, PERSON)] if walls else places

    def along(self, way: np.ndarray, speed: float, level: int) -> tuple[Situation, np.ndarray]:
        """With its features. `way` is in the map frame."""
        model, robot, found = self._model, self._robot, self.view.things
        corners = shadows.corners(self._places, way, self._committed, self._within)
        for corner, (x, y, _) in zip(corners, corners.tolist(), strict=True):
            corner[2] = model.behind_a_corner(self._chances_at(x, y))
        room, own = np.zeros(len(model.mps)), (speed, level, self._late, *robot.braking)
        shape = robot.body.outline, robot.body.width, robot.command.direction, _swing(robot.body, robot.command)
        situation = Situation(way, self._reach, self._people, corners, room, *own, *shape, found.suspects)
        if not (robot.unseen or self.view.touched):
            fill_room(model.robot, situation, found.solids, found.poles, robot.age)
        chances = self._chances_at(*way[self._committed, :2].tolist())
        return situation, model.measure(situation, chances, unseen=robot.unseen)


def _swing(body: Body, command: Motion) -> np.ndarray:
    if not command.swings(body.radius):
        return NO_SWING
    return np.array(command) / fastest_part(body.outline.tolist(), *command)
