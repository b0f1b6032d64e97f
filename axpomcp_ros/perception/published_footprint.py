"""From a costmap's published_footprint to the robot's outline.

A costmap publishes it where the robot was a moment ago, in the costmap's own frame. So while the robot moves, only its
shape can be believed, and where that lies on the robot is taken afresh whenever the robot stands.
"""

from typing import Any

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.footprint import Footprint, footprint_of, polygon_of
from axpomcp_ros.perception.mounting import frame_of
from axpomcp_ros.site.line import Pose

SAME = 0.01  # metres
CIRCLE, PADDED = 16, 0.03  # the corners that Nav2 makes of a robot_radius, and metres by which padding dents that


class PublishedFootprint:
    def __init__(self) -> None:
        self._before = np.zeros((0, 2))  # the last, as it came
        self._taken: np.ndarray | None = None  # and the one in force

    def read(self, message: Any, robot: Pose | None) -> Footprint | None:
        """None if it is no news. `robot` is in the frame of the PolygonStamped, if that is known.

        Nav2's circle gives no corners, so a round robot keeps its clearance.
        """
        taken, self._taken = self._taken, None  # after an error, any sound one is news
        corners = [(point.x, point.y) for point in message.polygon.points]
        points = np.array(polygon_of(corners, "the published footprint")) if corners else np.zeros((0, 2))
        stands, self._before = _alike(points, self._before), points
        same_shape = taken is not None and _alike(_shape(points), _shape(taken))
        if same_shape and not (stands and robot):
            self._taken = taken
            return None
        if not corners or _is_a_circle(points):
            footprint: Footprint = ()
        elif robot is None:
            raise InputError(f"the footprint is in {frame_of(message)[:80]!r}, in which the robot's pose is not known")
        else:
            footprint = footprint_of(robot.relative(points).round(3))
        self._taken = points
        return footprint


def _shape(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points[:, None] - points, axis=2)


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    return one.shape == other.shape and bool((np.abs(one - other) < SAME).all())


def _is_a_circle(points: np.ndarray) -> bool:
    return len(points) == CIRCLE and np.ptp(np.linalg.norm(points - points.mean(axis=0), axis=1)) < PADDED
