"""What is round a robot on a site, and the names of what is measured of it."""

from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.braking import TICK, Braking
from axpomcp_ros.models.footprint import MAX_CORNERS

WAY_POINTS = 32
PERSON = 0.2  # radius, in metres
WALK = 1.2  # m/s
FAR_AWAY = 8.0  # metres; a distance, a berth or a gap if nothing is nearer

# A person is a row of these. WALKS is 1 or 0.
X, Y, VX, VY, RADIUS, WALKS = range(6)
PROBABILITY = 2  # after a corner's x and y: that somebody is behind it

# The planner looks ahead by so many steps of so many seconds.
STEPS, STEP = 4, 0.45

# What is measured for each speed above the slowest: its name in rules, its phrase and its unit.
MEASURES = {
    "risk": ("the near-miss risk at {}", ""),
    "room": ("the room to go on at {}", "m"),
    "standing_berth": ("the berth at {} round anybody who stands", "m"),
    "walking_berth": ("the berth at {} round anybody who walks", "m"),
    "corner_gap": ("the gap at {} to any blind corner", "m"),
    "hidden": ("the probability of somebody behind a corner that {} comes near", ""),
}
RISK, ROOM, STANDING_BERTH, WALKING_BERTH, CORNER_GAP, HIDDEN = range(len(MEASURES))
BRAKING = slice(ROOM, WALKING_BERTH + 1)  # if one of these is 0, something gets into the field


ROUND = np.zeros((0, 2))  # the outline of a robot that has no footprint
NO_SWING, NOBODY = np.zeros(3), np.zeros((0, 2))


class Situation(NamedTuple):
    """Metres and seconds, in any one frame, as of a scan."""

    way: np.ndarray  # [WAY_POINTS, (x, y, direction)], evenly spread from the robot on
    reach: float  # the length of the way
    people: np.ndarray  # [person, 6]; a vehicle takes several rows
    corners: np.ndarray  # [corner, (x, y, probability)]: where somebody could stand just out of view
    room: np.ndarray  # [level]: how far the robot can go on at that speed before it must brake for a thing
    speed: float  # as measured
    level: int  # that it is driven at, or is braking to
    late: float  # by which an order to brake would come later than a tick after the scan
    deceleration: float
    reaction_time: float
    outline: np.ndarray = ROUND  # [corner, (x, y)] in the robot's frame
    margin: float = 0.0  # round the outline
    slip: float = 0.0  # radians from where the robot faces to where it goes
    swing: np.ndarray = NO_SWING  # forward, sideways and turn for each metre of its fastest corner, in a tight turn
    suspects: np.ndarray = NOBODY  # [place, (x, y)] where something stands that may be somebody; only limits heed them

    def is_sound(self, levels: int) -> bool:
        """Compiled code checks no index, so whatever comes in a message is checked here."""
        shapes = self.way.shape == (WAY_POINTS, 3) and self.room.shape == (levels,) and self.swing.shape == (3,)
        total = sum(float(np.sum(part)) for part in self)
        numbers = bool(np.isfinite(total)) and min(self.reach, self.deceleration) >= 1e-3
        return (
            shapes
            and numbers
            and 0 <= min(self.late, self.reaction_time) <= self.late + self.reaction_time < 60
            and 0 <= self.level < levels
            and len(self.outline) <= MAX_CORNERS
            and self.margin >= 0
        )


def reach_of(top: float, braking: Braking, late: float) -> float:
    """The metres of the way that the planner needs."""
    return top * (late + TICK + (STEPS - 1) * STEP) + braking.distance(top)
