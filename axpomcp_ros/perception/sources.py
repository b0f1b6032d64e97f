"""What a sensor hands on: its returns, and the space that it has seen to be free. Nothing later asks its kind."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.site.line import Pose

LEG = 0.12  # metres across, at the height of a robot's laser
USABLE = 0.2  # the share of a fan's rays that must have seen something, if only free space


class Returns(NamedTuple):
    """In order along each surface, and no closer together than is of use."""

    points: np.ndarray  # [return, (x, y)]
    beams: np.ndarray  # how many measurements each stands for
    spacings: np.ndarray  # metres between neighbouring measurements there
    joined: np.ndarray  # whether it is on one surface with the return before
    touching: np.ndarray  # whether it was too close to measure

    def placed(self, pose: Pose) -> "Returns":
        return Returns(pose.place(self.points), *self[1:])


class Fan(NamedTuple):
    """Rays from one place, evenly spread. Each is free up to its range, and NaN where nothing was seen."""

    ranges: np.ndarray  # infinite for a ray that is free as far as the sensor reaches
    x: float
    y: float
    first: float  # angle
    increment: float
    nearest: float  # within which the sensor cannot measure
    reach: float  # as declared
    proven: float  # and as its returns have shown: many drivers declare more than the sensor can see

    def placed(self, pose: Pose) -> "Fan":
        x, y, first = pose.then(Pose(self.x, self.y, self.first))
        return Fan(self.ranges, x, y, first, self.increment, self.nearest, self.reach, self.proven)

    def towards(self, bearings: np.ndarray) -> np.ndarray:
        """The range at each bearing."""
        rays = (((bearings - self.first) / self.increment + 0.5) % (math.tau / abs(self.increment))).astype(np.intp)
        return np.append(self.ranges, np.nan)[np.minimum(rays, len(self.ranges))]

    def ends(self, within: float) -> np.ndarray:
        """[return, (x, y)] of the rays that end within so many metres."""
        rays = np.flatnonzero(self.ranges < within)
        ranges, angles = self.ranges[rays], self.first + self.increment * rays
        return np.column_stack([self.x + ranges * np.cos(angles), self.y + ranges * np.sin(angles)])

    def sees(self, points: np.ndarray) -> np.ndarray:
        """Whether a ray has passed each point."""
        dx, dy = points[:, 0] - self.x, points[:, 1] - self.y
        distances = np.hypot(dx, dy)
        return (self.towards(np.arctan2(dy, dx)) >= distances) & (distances <= self.reach)


class Sweep(NamedTuple):
    """What a source makes of one message, in the robot's frame, as if the robot stood."""

    fan: Fan
    scanned: np.ndarray  # the ranges as they came, to tell a repeated message by
    rays: int  # that are within the sensor's view at all
    period: float = 0.0  # seconds from one ray to the next, as declared
    # Of a laser, whose rays with no return may have failed:
    guessed: bool = False  # whether it takes for no return what REP 117 calls invalid, and has not been told to
    doubtful: bool = False  # whether it has sent only zeros so far, as a dead laser may, and an LDS-01 in the open
    # Of a cloud, for each ray:
    answered: np.ndarray | None = None  # whether it had any point, if only of the floor
    low: np.ndarray | None = None  # the range of something too low or flat for the fan; infinite if there is none

    @property
    def duration(self) -> float:
        return self.period * (len(self.fan.ranges) - 1)

    def is_usable(self, fan: Fan) -> bool:
        """Of its own fan, or of what is left of that."""
        return len(fan.ranges) - int(np.count_nonzero(np.isnan(fan.ranges))) >= max(USABLE * self.rays, 1)

    def with_what_is_low(self, fan: Fan) -> Fan:
        return fan if self.low is None else fan._replace(ranges=np.minimum(fan.ranges, self.low))
