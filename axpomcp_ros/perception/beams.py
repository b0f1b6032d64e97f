"""A laser scan, as its driver sent it."""

import math
from typing import Any, NamedTuple

import numpy as np

LONGEST = 1.0  # seconds that a scan can take


class Beams(NamedTuple):
    ranges: np.ndarray  # with the driver's own special values
    first: float  # angle
    increment: float
    nearest: float  # that the laser can measure
    reach: float
    period: float = 0.0  # seconds from one beam to the next, as declared

    @property
    def duration(self) -> float:
        return self.period * (len(self.ranges) - 1)


def read_beams(scan: Any) -> Beams:
    """From a LaserScan, live or recorded. One that makes no sense has no beams."""
    ranges, nearest, reach = np.array(scan.ranges, float).ravel(), float(scan.range_min), float(scan.range_max)
    sound = 0 <= nearest < reach and 0 < abs(scan.angle_increment) <= math.tau and math.isfinite(scan.angle_min)
    period = float(getattr(scan, "time_increment", 0))
    period = period if abs(period) * len(ranges) < LONGEST else 0.0  # also of NaN
    return Beams(
        ranges if sound else ranges[:0], float(scan.angle_min), float(scan.angle_increment), nearest, reach, period
    )
