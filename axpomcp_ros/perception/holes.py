"""Finds what gives no return, such as dark trousers, by the hole that it leaves in a wall behind."""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.clusters import BODY
from axpomcp_ros.perception.free_space import FreeSpace
from axpomcp_ros.perception.sources import LEG, Fan
from axpomcp_ros.perception.walls import Walls

WIDEST = math.radians(60)  # of a hole; a leg any nearer is against the robot
NEAREST_WALL = 2.0  # metres; close up, black and shiny surfaces make such holes themselves
SCANS = 3  # in a row that must show it, which dropouts do not
WIDTHS = np.geomspace(LEG, BODY, 5)  # that are tried for what makes the hole
NOWHERE = np.zeros((0, 2))

HOLE = np.dtype(
    [
        ("bearing", float),
        ("width", float),  # radians
        ("beside", float),  # the nearer of the ranges at its two sides
        ("scans", int),  # in a row that have had it
        ("taken", bool),  # for somebody
    ],
    align=True,
)


class Holes:
    """A hole is the wall's own, as with glass, if the same spot was silent from elsewhere too.

    If not, it is taken for somebody where the spot has lately had a return, or is no wider than a person.
    """

    def __init__(self) -> None:
        self._holes = np.zeros(0, HOLE)

    def update(self, fan: Fan, farthest: float, walls: Walls, past: FreeSpace) -> np.ndarray:
        """[place, (x, y)] where what makes a hole may be, up to `farthest`."""
        self._holes, places = _follow_gaps(fan, LEG / farthest, self._holes), NOWHERE
        ranges = walls.ranges_towards(fan.x, fan.y, self._holes["bearing"].copy(), fan.proven - BODY).tolist()
        for index, (behind, hole) in enumerate(zip(ranges, self._holes.tolist(), strict=True)):
            bearing, width, beside, scans, known = hole
            if scans < SCANS:
                continue
            flush = max(NEAREST_WALL, 0.8 * beside) < behind < 1.5 * beside  # so the map's wall is really there
            in_a_wall = LEG / width < behind < math.inf and (known or flush)
            taken = in_a_wall and _is_somebody(fan, bearing, behind, past, likely=known or behind * width <= BODY)
            if taken != known:
                self._holes["taken"][index] = taken
            if taken:
                depths = WIDTHS[behind * width > WIDTHS] / (width + abs(fan.increment))  # it may be a ray wider
                places = np.vstack([places, np.outer(depths, (math.cos(bearing), math.sin(bearing))) + fan[1:3]])
        return places


def _is_somebody(fan: Fan, bearing: float, behind: float, past: FreeSpace, *, likely: bool) -> bool:
    """`behind` is the range of the map's wall, and `likely` the answer if the past has none."""
    returned, silent_from_aside = past.recall(fan.x + behind * math.cos(bearing), fan.y + behind * math.sin(bearing))
    return returned or (likely and not silent_from_aside)


@compiled
def _follow_gaps(fan: Fan, narrowest: float, before: np.ndarray) -> np.ndarray:
    """The runs of silent rays that have a return on either side, each with what is known of it from `before`."""
    count, spacing = len(fan.ranges), abs(fan.increment)
    holes, found, last = np.zeros(count // 2 + 1, HOLE), 0, -1
    for turn in range(2 * count if count * spacing > math.tau - 0.1 else count):
        depth = fan.ranges[turn if turn < count else turn - count]
        if depth == math.inf:
            continue
        width = (turn - last - 0.5) * spacing  # half a ray more than is silent, which errs on the near side
        if last >= 0 and turn > last + 1 and narrowest <= width <= WIDEST and not math.isnan(depth):
            hole, found = holes[found], found + 1
            hole.bearing, hole.width = fan.first + fan.increment * (last + turn) / 2, width
            hole.beside, hole.scans = min(depth, fan.ranges[last]), 1
            for old in before:
                apart = abs((hole.bearing - old.bearing + math.pi) % math.tau - math.pi)
                if apart <= 2 * min(width, old.width) and width / 3 < old.width < 3 * width:  # as legs cross and part
                    hole.scans, hole.taken = max(hole.scans, old.scans + 1), hole.taken or old.taken
        if turn >= count:
            break
        last = -1 if math.isnan(depth) else turn
    return holes[:found]
