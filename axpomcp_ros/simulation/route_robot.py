"""A simulated robot on a route with hidden difficulties. It moves only as it is commanded."""

import math
from typing import Any

import numpy as np

from axpomcp_ros.models.model import draw
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.perception.paths import nearest
from axpomcp_ros.perception.run import Run
from axpomcp_ros.shield.gate import Command
from axpomcp_ros.simulation.follower import moved, pursue
from axpomcp_ros.site.route import Route

LOOKAHEAD = 0.3  # m


def draw_difficulties(model: Velocity, rng: np.random.Generator) -> list[int]:
    """One for each segment, from the prior and its links."""
    memory: dict[int, int] = {}
    difficulties = []
    for entry in model.entries:
        row = memory[entry.first] if entry.previous >= 0 else 0
        difficulties.append(draw(entry.chance[row], rng))
        memory[entry.first] = int(entry.carry[row, difficulties[-1]])
    return difficulties


class RouteRobot:
    """One run. Its `run` holds observations drawn from the model's tables.

    A step driven at several speeds counts each by its share of the distance.
    """

    def __init__(self, model: Velocity, route: Route, rng: np.random.Generator) -> None:
        self.model, self.route, self._rng = model, route, rng
        self.difficulties = draw_difficulties(model, rng)
        self.run, self.pose, self.position = Run(), route.pose_at(0), 0.0
        self.seconds = self.expected_return = self.expected_collisions = 0.0
        self.collisions = 0
        self._belief = model.initial()
        self._fastest = 0  # in this step
        self._luck = rng.random()  # the risk that this step runs before it has its collision

    @property
    def finished(self) -> bool:
        return self.run.step == self.model.steps

    @property
    def remaining(self) -> float:
        return self.route.edges[self.run.step + 1] - self.position

    @property
    def summary(self) -> dict[str, Any]:
        figures = ("expected_return", "expected_collisions", "collisions", "seconds")
        return {name: getattr(self, name) for name in figures} | {"speeds": self.run.speeds, "metres": self.position}

    def follow(self) -> Command:
        """What a path follower would ask for: top speed towards a point ahead, or a turn on the spot."""
        return pursue(self.pose, self.route.pose_at(self.position + LOOKAHEAD), self.model.mps[-1], LOOKAHEAD)

    def move(self, command: Command, seconds: float) -> None:
        """Drives for `seconds`, or to the end of the step if that comes first."""
        speed, end = math.hypot(*command[:2]), self.route.edges[self.run.step + 1]
        seconds = min(seconds, (self.remaining + 1e-3) / speed) if speed else seconds
        self.pose = moved(self.pose, command, seconds)
        self.seconds += seconds
        if not speed:
            return
        ahead = self.position + speed * seconds + 2 * LOOKAHEAD
        reached = nearest(self.route, self.pose, self.position, ahead, near=self.position)[0]
        reached = end if reached > end - 1e-9 else reached
        self._account(self.model.level_of(speed), reached - self.position)
        self.position = reached
        if reached == end:
            observation = draw(self.model.sensor[self._fastest, self._difficulty], self._rng)
            self.run.finish_step(self._fastest, observation)
            self._belief = self.model.update(self._belief, self._fastest, observation)
            self._fastest, self._luck = 0, self._rng.random()

    @property
    def _difficulty(self) -> int:
        return self.difficulties[self.model.segment_of[self.run.step]]

    def _account(self, level: int, metres: float) -> None:
        model, belief = self.model, self._belief
        share = float(metres / model.lengths[belief.step])
        self.expected_return += share * model.discount**belief.step * model.reward(belief, level)
        self.expected_collisions += share * model.risk(belief, level)
        before, self._luck = self._luck, self._luck - share * model.collision[level, self._difficulty]
        if self._luck < 0 <= before:
            self.collisions += 1
        self._fastest = max(self._fastest, level)
