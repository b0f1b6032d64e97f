"""Tells a beam that found nothing from one that has failed. Many drivers report the two alike."""

import math

import numpy as np

from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.compiling import compiled

WIDE = math.radians(45)  # of beams that must be in doubt together; walls end and people pass a little at a time
NARROW = math.radians(15)  # the same, when the whole scan has no return
NEAREST, EDGE = 0.6, 1.0  # metres; returns that are nearer, or this close to the laser's reach, may well vanish
SUDDEN = 0.35  # seconds between scans, at most, for a return to count as lost
DOUBT = 5.0  # seconds for which a missing wall counts against a beam
UNTIL_A_RETURN = math.inf  # a doubt that time does not end


class Darkness:
    """A run of beams with no return is dark if their returns were all lost at once, or if the map has walls there.

    Lost beams stay dark until they give a return again.
    """

    def __init__(self) -> None:
        self._before = np.zeros(0)  # the last scan's ranges
        self._doubt = np.zeros(0)  # [beam]: seconds for which it stays dark

    def update(self, beams: Beams, through_walls: np.ndarray, elapsed: float) -> np.ndarray:
        """[beam]: whether it is dark."""
        if len(self._before) != len(beams.ranges):
            self._before, self._doubt = beams.ranges, np.zeros(len(beams.ranges))
        before, self._before = self._before if 0 < elapsed <= SUDDEN else beams.ranges, beams.ranges
        fan = abs(beams.increment), beams.reach, min(abs(elapsed), DOUBT)
        _darken(self._doubt, beams.ranges, before, through_walls, *fan)
        return self._doubt > 0


@compiled
def _darken(
    doubt: np.ndarray,
    ranges: np.ndarray,
    before: np.ndarray,
    through_walls: np.ndarray,
    spacing: float,
    reach: float,
    elapsed: float,
) -> None:
    count, start, has_returns = len(ranges), 0, False
    for beam in range(count):
        if ranges[beam] < math.inf:
            start, has_returns = beam, has_returns or ranges[beam] > NEAREST
            doubt[beam] = 0
    first = start  # runs are counted from a return, since one may lie across the scan's two ends
    for end in range(start, start + count + 1):
        if end < start + count and not ranges[end % count] < math.inf:
            continue
        lost = missing = 0.0
        for beam in range(first, end):
            lost += spacing if NEAREST < before[beam % count] < reach - EDGE else 0
            missing += spacing if through_walls[beam % count] else 0
        if lost >= WIDE:
            fresh = UNTIL_A_RETURN
        elif missing >= (WIDE if has_returns else NARROW):
            fresh = DOUBT
        else:
            fresh = 0.0
        for beam in range(first, end):
            doubt[beam % count] = max(fresh, doubt[beam % count] - elapsed) if (end - first) * spacing >= WIDE else 0
        first = end + 1
