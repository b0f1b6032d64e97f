"""The robot's own shape, as perception needs it."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import inlined
from axpomcp_ros.models import field
from axpomcp_ros.models.footprint import Footprint, radius_of
from axpomcp_ros.models.situation import ROUND
from axpomcp_ros.perception.sensing import Sensing

SKIN = 0.05  # metres outside the outline in which a return is still the robot, for the noise of its range


class Body(NamedTuple):
    outline: np.ndarray = ROUND  # [corner, (x, y)]
    width: float = 0.0  # of the stopping field: the margin round the outline, or else the clearance
    core: float = 0.0  # metres from the centre within which a return is the robot, whatever the outline
    radius: float = 0.0  # to the outline's farthest corner

    def extent(self, direction: float) -> tuple[float, float]:
        """Metres from the centre to the edge of the field of a robot that stands: that way, and across it."""
        if not len(self.outline):
            return self.width, self.width
        cos, sin = math.cos(direction), math.sin(direction)
        ahead, aside = self.outline @ (cos, sin), self.outline @ (-sin, cos)
        return float(ahead.max()) + self.width, float(np.abs(aside).max()) + self.width


@inlined
def is_within(body: Body, x: float, y: float, metres: float) -> bool:
    """Whether a place in the robot's frame is on the robot, or no more than so many metres from it."""
    squared = x * x + y * y
    if squared < (body.core + metres) ** 2:
        return True
    near = len(body.outline) > 0 and squared < (body.radius + SKIN + metres) ** 2
    return near and field.from_outline(body.outline, x, y) < max(metres, SKIN)


def body_of(footprint: Footprint, settings: Sensing, clearance: float) -> Body:
    """`clearance` is for a robot with no footprint."""
    if not footprint:
        return Body(ROUND, float(clearance), settings.body_radius)
    return Body(np.array(footprint), settings.margin, settings.body_radius, radius_of(footprint))
