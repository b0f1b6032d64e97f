"""A laser scan, with its drivers' special values sorted out."""

import math
from typing import Any, NamedTuple

import numpy as np

USABLE = 0.2  # the share of a scan's beams that must be valid


class Beams(NamedTuple):
    """A scan in which a range is finite for a return, infinite for no return, and NaN where it is invalid."""

    ranges: np.ndarray
    first: float  # angle
    increment: float
    reach: float  # how far a beam with no return has seen
    too_close: np.ndarray  # the beams that hit something nearer than the laser can measure

    @property
    def usable(self) -> bool:
        return bool(np.count_nonzero(~np.isnan(self.ranges)) >= max(USABLE * len(self.ranges), 1))

    def mirrored(self) -> "Beams":
        return self._replace(first=-self.first, increment=-self.increment)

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
    # Zero is no return for some drivers and a failure for others. Among real returns it is the first.
    if np.count_nonzero(returns) >= USABLE * len(raw):
        ranges[raw == 0] = np.inf
    ranges[too_close] = nearest
    return Beams(ranges, float(scan.angle_min), float(scan.angle_increment), reach, too_close)
