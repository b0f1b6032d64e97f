"""A laser scan, with its drivers' special values sorted out."""

import math
from typing import Any, NamedTuple

import numpy as np

USABLE = 0.2  # the share of a scan's beams that must be valid
LONGEST = 1.0  # seconds that a scan can take


class Beams(NamedTuple):
    """A scan in which a range is finite for a return, infinite for no return, and NaN where it is invalid."""

    ranges: np.ndarray
    first: float  # angle
    increment: float
    reach: float  # how far a beam with no return has seen
    too_close: np.ndarray  # the beams that hit something nearer than the laser can measure
    period: float = 0.0  # seconds from one beam to the next
    all_zero: bool = False  # as a dead laser may send, and so does an LDS-01 in the open

    @property
    def usable(self) -> bool:
        return bool(np.count_nonzero(~np.isnan(self.ranges)) >= max(USABLE * len(self.ranges), 1))

    def mirrored(self) -> "Beams":
        return self._replace(first=-self.first, increment=-self.increment)

    @property
    def duration(self) -> float:
        return self.period * (len(self.ranges) - 1)

    def straightened(self, turn_rate: float) -> "Beams":
        """As if the laser, which was turning, had taken it all at the moment of the middle beam."""
        first, increment = self.first - turn_rate * self.duration / 2, self.increment + turn_rate * self.period
        return self._replace(first=first, increment=increment) if increment * self.increment > 0 else self

    def towards(self, bearings: np.ndarray) -> np.ndarray:
        """The range at each bearing; NaN where the laser does not look."""
        beams = (((bearings - self.first) / self.increment + 0.5) % (math.tau / abs(self.increment))).astype(np.intp)
        return np.append(self.ranges, np.nan)[np.minimum(beams, len(self.ranges))]


def read_beams(scan: Any) -> Beams:
    """From a LaserScan, live or recorded, by REP 117 and the habits of drivers that do not follow it."""
    raw, nearest, reach = np.asarray(scan.ranges, float), float(scan.range_min), float(scan.range_max)
    sound = 0 <= nearest < reach and 0 < abs(scan.angle_increment) <= math.tau and math.isfinite(scan.angle_min)
    raw = raw if sound else raw[:0]
    returns, too_close = (raw >= nearest) & (raw > 0) & (raw < reach), raw == -np.inf
    ranges = np.where(returns, raw, np.where(raw >= reach, np.inf, np.nan))
    ranges[zeros := raw == 0] = np.inf  # `darkness` finds those that are failures
    ranges[too_close] = nearest
    period = float(getattr(scan, "time_increment", 0))
    period = period if abs(period) * len(raw) < LONGEST else 0.0  # also of NaN
    return Beams(
        ranges, float(scan.angle_min), float(scan.angle_increment), reach, too_close, period, bool(zeros.all())
    )
