"""Remembers what the sensors have lately seen to be free. Whatever is there now has moved, map or no map."""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.sources import Fan

MEMORY, FANS = 1.6, 10  # seconds, in which a slow shuffle leaves its own width; and the fans kept of them
BEARINGS = 720  # of the map's frame, in a kept fan
BESIDE, BEYOND = 0.1, 0.2  # metres round a place and past it that must be free, for the errors of two poses
WITNESSES = 2  # fans that must have seen a place free, since one may have had a dropout or a bad pose
TRUSTED = 0.8  # of its reach, up to which no return means that nothing is there; dark things fade first
STRIDE = 1.0  # metres that something may have gone straight away from the sensor
PARALLAX = 0.3  # metres to the side of the present line of sight, from where nobody could hide the same spot

SLIPPED, A_PERSON = 0.15, 20  # the share of the returns on walls that must seem to have moved, and the fewest
SWALLOWED = -1.0  # for a ray with no return where the map has a wall: something black or shiny may be anywhere on it

# What the past says of a return.
UNKNOWN, STAYED, MOVED = range(3)

_KEPT = np.dtype([("x", float), ("y", float), ("stamp", float), ("reach", float)])


class FreeSpace:
    """The fans may be of any sensors. Places are in the map frame."""

    def __init__(self) -> None:
        self._ranges = np.zeros((FANS + 1, BEARINGS), np.float32)  # a ring, and after it the newest fan
        self._fans = np.zeros(FANS + 1, _KEPT)
        self.forget()

    def forget(self) -> None:
        self._fans["stamp"] = -math.inf
        self._oldest, self._kept_at, self._stamp = 0, -math.inf, -math.inf

    def update(
        self, fan: Fan, through: np.ndarray, stamp: float, points: np.ndarray, on_walls: np.ndarray
    ) -> np.ndarray:
        """Takes a sensor's fan, and says of each of its returns whether it has STAYED or MOVED.

        `through` says which rays pass through the map's walls.
        """
        if stamp < self._stamp:
            self.forget()
        if self._stamp - self._kept_at >= MEMORY / FANS:
            self._ranges[self._oldest], self._fans[self._oldest] = self._ranges[FANS], self._fans[FANS]
            self._oldest, self._kept_at = (self._oldest + 1) % FANS, self._stamp
        self._stamp = stamp
        _keep(self._ranges, self._fans, fan, through, stamp)
        histories, slipped = _histories(self._ranges, self._fans, self._oldest, points, on_walls)
        if slipped:
            self._fans["stamp"][:FANS], histories[:] = -math.inf, UNKNOWN
        return histories

    def recall(self, x: float, y: float) -> tuple[bool, bool]:
        """Whether a place has lately had a return; and whether a ray at it from well aside had none at all."""
        return _recall(self._ranges, self._fans, x, y)


@compiled
def _keep(kept: np.ndarray, fans: np.ndarray, fan: Fan, through: np.ndarray, stamp: float) -> None:
    """Each bearing gets the shortest of the rays that overlap it, and 0 if none saw anything."""
    newest, ranges, scale = fans[FANS], kept[FANS], BEARINGS / math.tau
    newest.x, newest.y, newest.stamp, newest.reach = fan.x, fan.y, stamp, TRUSTED * fan.proven
    ranges[:] = math.nan
    half, first = min(abs(fan.increment), 0.1) * scale / 2, fan.first % math.tau
    for ray in range(len(fan.ranges)):
        middle, depth = (first + fan.increment * ray) * scale, fan.ranges[ray]
        if math.isnan(depth):
            continue
        if depth == math.inf and through[ray]:
            depth = SWALLOWED
        for each in range(math.floor(middle - half), math.floor(middle + half) + 1):
            bearing = each % BEARINGS
            ranges[bearing] = ranges[bearing] if ranges[bearing] < depth else depth
    for bearing in range(BEARINGS):
        ranges[bearing] = 0 if math.isnan(ranges[bearing]) else ranges[bearing]


@compiled
def _sight_line(fans: np.ndarray, row: int, x: float, y: float) -> tuple[int, float]:
    """The bearing and the distance from a kept fan to a place."""
    dx, dy = x - fans[row].x, y - fans[row].y
    return math.floor(math.atan2(dy, dx) / math.tau * BEARINGS) % BEARINGS, math.sqrt(dx * dx + dy * dy) + 1e-9


@compiled
def _recall(kept: np.ndarray, fans: np.ndarray, x: float, y: float) -> tuple[bool, bool]:
    now, returned, silent = fans[FANS], False, False
    for row in range(FANS):
        if now.stamp - fans[row].stamp <= 2 * MEMORY:
            bearing, distance = _sight_line(fans, row, x, y)
            aside = abs((fans[row].x - now.x) * (y - now.y) - (fans[row].y - now.y) * (x - now.x))
            from_aside = aside > PARALLAX * math.hypot(x - now.x, y - now.y)
            returned |= abs(kept[row, bearing] - distance) < 2 * BEYOND
            silent |= from_aside and (kept[row, bearing] == SWALLOWED or kept[row, bearing] == math.inf)
    return returned, silent


@compiled
def _shortest_beside(kept: np.ndarray, row: int, bearing: int, distance: float) -> float:
    """Of the rays that pass within BESIDE of a place."""
    shortest, spread = math.inf, min(int(BESIDE / distance / math.tau * BEARINGS + 0.5), BEARINGS // 8)
    for each in range(bearing - spread, bearing + spread + 1):
        shortest = min(shortest, kept[row, each % BEARINGS])
    return shortest


@compiled
def _was_free(kept: np.ndarray, fans: np.ndarray, row: int, bearing: int, distance: float) -> bool:
    far, depth = distance + BEYOND, kept[row, bearing]
    passed = far < (fans[row].reach if depth == math.inf else depth)
    return passed and _shortest_beside(kept, row, bearing, distance) > far


@compiled
def _histories(kept: np.ndarray, fans: np.ndarray, oldest: int, points: np.ndarray, on_walls: np.ndarray) -> tuple:
    """With whether the pose has slipped, so that the walls seem to have moved.

    The oldest fan that has anything to say comes first, so a return that stays costs one look.
    """
    found = np.full(len(points), UNKNOWN, np.int8)
    for i in range(len(points)):
        x, y, witnesses = points[i, 0], points[i, 1], 0
        for turn in range(oldest, oldest + FANS):
            row = turn % FANS
            if fans[FANS].stamp - fans[row].stamp > 1.5 * MEMORY:
                continue
            bearing, distance = _sight_line(fans, row, x, y)
            short = distance - kept[row, bearing]  # by which the ray stopped before the place
            if _was_free(kept, fans, row, bearing, distance):
                witnesses += 1
            elif abs(short) < BEYOND or abs(distance - _shortest_beside(kept, row, bearing, distance)) < BESIDE:
                if not witnesses:
                    found[i] = STAYED if fans[FANS].stamp - fans[row].stamp > MEMORY / 2 else UNKNOWN
                    break
            elif on_walls[i]:
                break
            elif 0 < short < STRIDE and kept[row, bearing] > 0:  # it may be what hid this place, if that has gone
                back = short / distance
                then = _sight_line(fans, FANS, x + back * (fans[row].x - x), y + back * (fans[row].y - y))
                witnesses += _was_free(kept, fans, FANS, *then)
            if witnesses == WITNESSES:
                found[i] = MOVED
                break
    walls = moved = 0
    for i in range(len(points)):
        walls, moved = walls + on_walls[i], moved + (on_walls[i] and found[i] == MOVED)
    return found, moved > max(SLIPPED * walls, A_PERSON)
