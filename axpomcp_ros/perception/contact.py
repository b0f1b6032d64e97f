"""Something large that is right up against the robot may reach over or under the sensor, as forks and loads do."""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception import body
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.clusters import BODY
from axpomcp_ros.site.line import Pose

TOUCHING = 0.25  # metres from the robot's body
CLEAR = 0.6  # metres that the robot must then go, before it is believed to be past


class Contact:
    def __init__(self) -> None:
        self._place: tuple[float, float] | None = None  # of the robot, when it was last touched

    def update(self, points: np.ndarray, members: np.ndarray, clusters: np.ndarray, own: Body, robot: Pose) -> bool:
        """Whether something wider than a person touches the robot, or did so only just now.

        `points` are in the robot's frame.
        """
        if _touches(points, members, clusters, own):
            self._place = robot.x, robot.y
        elif self._place and math.dist(self._place, robot[:2]) > CLEAR:
            self._place = None
        return self._place is not None


@compiled
def _touches(points: np.ndarray, members: np.ndarray, clusters: np.ndarray, own: Body) -> bool:
    for i in range(len(points)):
        wide = members[i] >= 0 and clusters[members[i]].width > BODY
        if wide and body.is_within(own, points[i, 0], points[i, 1], TOUCHING):
            return True
    return False
