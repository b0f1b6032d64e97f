"""Tells a beam that found nothing from one that cannot see. Drivers, filters and mergers report the two alike."""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.sources import Fan

BEARINGS = 360  # of the robot's frame, at which a laser is judged however many beams it has
ALL_ROUND = math.radians(300)  # of a scan, beyond which it may be a merger's
NARROWEST = 15  # of those; fewer in a row are mere dropouts
LOST = 10  # of those in a silent run, that must have lost their return or have missed every wall
WIDE = 45  # that must miss the map's walls, if they have worked before; glass and moved racks are mostly narrower
SWIFTEST = 3.0  # m/s at which a return can move, with the robot's own speed
NEAR_RING, EDGE = 0.4, 1.0  # metres from the laser's nearest and farthest range, within which a return may well vanish
SUDDEN = 0.35  # seconds between scans, at most, for a return to count as lost
DOUBT = 5.0  # seconds for which missing walls count against a bearing that has worked before

_BEARING = np.dtype(
    [
        ("range", float),  # in the newest scan
        ("before", float),  # and in the one before
        ("doubt", float),  # seconds for which it stays dark
        ("misses", bool),  # a wall of the map, now
        ("answered", bool),  # ever
        ("missed", bool),  # a wall of the map, and has never answered
        ("lost", bool),  # its return, with many others at once, and has had none since
        ("faded", bool),  # its return, at the edge of a silent run that was there before: that is glass, or a gap
        ("dark", bool),
    ],
    align=True,
)


class Silence:
    """A run of beams with no return is dark, which is to say not free, if any of these holds.

    - Its returns were all lost at once.
    - The map has walls there, unless the silence has spread over them by degrees.
    - It has never had a return, and is not ahead. Robots have a laser in front, but the rest may be a merger's filling.
      That goes only for a scan that goes all round, and not for one from a scanner at a rear corner.
    """

    def __init__(self) -> None:
        self._bearings = np.zeros(BEARINGS, _BEARING)
        self._woken = 0  # dark bearings that have had their first return

    def forget_the_map(self) -> None:
        """What it said came of a wrong pose."""
        self._bearings["missed"], self._bearings["doubt"] = False, 0

    def update(self, fan: Fan, through_walls: np.ndarray, elapsed: float, turned: float, *, wary: bool) -> np.ndarray:
        """[beam]: whether it is dark. The fan is in the robot's frame, which has `turned` since the scan before.

        If `wary`, the beams ahead are not believed either, until silence elsewhere has turned out to be open space.
        """
        wary = wary and self._woken < NARROWEST
        dark, woken = _darken(self._bearings, fan, through_walls, abs(elapsed), abs(turned), wary)
        self._woken += woken
        return dark


@compiled
def _darken(
    bearings: np.ndarray, fan: Fan, through_walls: np.ndarray, elapsed: float, turned: float, wary: bool
) -> tuple[np.ndarray, int]:
    start, has_returns, woken = _sample(bearings, fan, through_walls)
    all_round = abs(fan.increment) * len(fan.ranges) > ALL_ROUND
    first = start  # runs are counted from a return, since one may lie across the scan's two ends
    for end in range(start, start + BEARINGS + 1):
        if end == start + BEARINGS or bearings[end % BEARINGS].range < math.inf:
            if end > first:
                _find_losses(bearings, first, end, fan, elapsed, turned)
                _judge(bearings, first, end, elapsed, WIDE if has_returns else NARROWEST, wary, all_round)
            first = end + 1
    dark, scale = np.zeros(len(fan.ranges), np.bool_), BEARINGS / math.tau
    for beam in range(len(dark)):
        if fan.ranges[beam] == math.inf:
            dark[beam] = bearings[math.floor((fan.first + beam * fan.increment) * scale + 0.5) % BEARINGS].dark
    return dark, woken


@compiled
def _sample(bearings: np.ndarray, fan: Fan, through_walls: np.ndarray) -> tuple[int, bool, int]:
    """Gives a bearing with a return; whether any is farther than a hand over the laser; and how many have woken."""
    whole_turn, start, has_returns, woken = math.tau / abs(fan.increment), 0, False, 0
    for index in range(BEARINGS):
        own, beam = bearings[index], (index * math.tau / BEARINGS - fan.first) / fan.increment + 0.5
        beam -= whole_turn * math.floor(beam / whole_turn)
        own.before, own.range, own.misses = own.range, math.nan, False
        if beam < len(fan.ranges):
            own.range, own.misses = fan.ranges[int(beam)], through_walls[int(beam)]
        if own.range < math.inf:
            start, has_returns = index, has_returns or own.range > fan.nearest + NEAR_RING
            woken += own.dark and not own.answered
            own.answered, own.doubt = True, 0
            own.missed = own.lost = own.faded = own.dark = False
    return start, has_returns, woken


@compiled
def _find_losses(bearings: np.ndarray, first: int, end: int, fan: Fan, elapsed: float, turned: float) -> None:
    """A return is lost if it was farther inside a silent run than it can have moved since."""

    def vanished(index: int) -> bool:
        was, inside = bearings[index % BEARINGS].before, min(index - first, end - 1 - index) * math.tau / BEARINGS
        return fan.nearest + NEAR_RING < was < fan.proven - EDGE and inside > turned + SWIFTEST * elapsed / was

    count = newly = 0
    for index in range(first, end):
        count, newly = count + vanished(index), newly + (bearings[index % BEARINGS].before < math.inf)
    for index in range(first, end):
        own = bearings[index % BEARINGS]
        own.lost |= count >= LOST and elapsed <= SUDDEN and vanished(index)
        own.faded |= newly < LOST and own.before < math.inf and own.misses


@compiled
def _judge(bearings: np.ndarray, first: int, end: int, elapsed: float, wide: int, wary: bool, all_round: bool) -> None:
    failed = missing = 0
    for index in range(first, end):
        own = bearings[index % BEARINGS]
        own.missed |= own.misses and not own.answered
        failed, missing = failed + (own.lost or own.missed), missing + (own.misses and not own.faded)
    for index in range(first, end):
        own = bearings[index % BEARINGS]
        own.doubt = DOUBT if missing >= wide else max(own.doubt - elapsed, 0)
        behind = BEARINGS / 4 < index % BEARINGS < 3 * BEARINGS / 4
        untried = not own.answered and (wary or (behind and all_round))
        own.dark = end - first >= NARROWEST and (failed >= LOST or own.doubt > 0 or untried)
