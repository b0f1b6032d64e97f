"""When each beam of a scan was measured. Several drivers send their ranges last first, or stamp the scan's end."""

import itertools
from typing import NamedTuple

import numpy as np

from axpomcp_ros.perception.laser import deskewed
from axpomcp_ros.perception.paths import Motion
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.sources import Fan
from axpomcp_ros.perception.walls import CHECKED_RANGE, Walls
from axpomcp_ros.site.line import Pose

TELLING = 0.03  # radians that the robot must turn in one scan; less hardly moves a wall by a cell
ON_THE_WALL = 0.05  # metres
CONVINCING, SETTLED = 0.1, 3.0  # leads, in whole scans' returns, for a timing to be used, and for the trials to end


class Timing(NamedTuple):
    beam_order: str
    stamped_at: str

    def period(self, declared: float) -> float:
        return -declared if self.beam_order == "reversed" else declared

    def middle(self, duration: float) -> float:
        """Seconds from the stamp to the middle beam."""
        return -abs(duration) / 2 if self.stamped_at == "end" else duration / 2


class SweepTiming:
    """While the robot turns, it tries each timing that the settings leave open, and keeps the one that fits the map."""

    def __init__(self, settings: Sensing) -> None:
        orders = ["forward", "reversed"] if settings.beam_order == "auto" else [settings.beam_order]
        stamps = ["start", "end"] if settings.stamped_at == "auto" else [settings.stamped_at]
        self._open = [Timing(*each) for each in itertools.product(orders, stamps)]
        self._scores = np.zeros(len(self._open))
        self.timing = self._open[0]

    @property
    def is_settled(self) -> bool:
        return len(self._open) == 1

    @property
    def oddities(self) -> dict[str, str]:
        """The settings that state where this timing is not the message's own."""
        return {key: value for key, value in self.timing._asdict().items() if value in ("reversed", "end")}

    def try_on(self, fan: Fan, period: float, robot: Pose, velocity: Motion, walls: Walls) -> None:
        """`robot` is the pose at the scan's stamp."""
        duration = period * (len(fan.ranges) - 1)
        if self.is_settled or abs(velocity.turn * duration) < TELLING:
            return
        for index, timing in enumerate(self._open):
            points = deskewed(fan, timing.period(period), velocity, CHECKED_RANGE)[1].points
            placed = velocity.carries(robot, timing.middle(duration)).place(points)
            self._scores[index] += np.count_nonzero(walls.near(placed, ON_THE_WALL)) / max(len(points), 1)
        *_, second, best = self._scores.argsort(kind="stable")
        if self._scores[best] - self._scores[self._open.index(self.timing)] > CONVINCING:
            self.timing = self._open[best]
        if self._scores[best] - self._scores[second] > SETTLED:
            self._open = [self.timing]
