"""A planar laser as a source: from what its driver sends to returns and free space, in the robot's frame."""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception import body
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.paths import Motion
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.sources import LEG, Fan, Returns, Sweep
from axpomcp_ros.site.geometry import Mount

FINEST = 0.03  # metres between the returns that are kept
SHORTEST_REACH = 3.5  # metres that any laser sees, if it says so
ROUGH = 0.08  # metres between neighbouring returns of one surface, from noise alone
SCANS_APART = 10  # a run of dropouts that chance gives once in so many scans is still mended
SLANT = 3.0  # times the beams' spacing on top of that, which takes in a surface that is met at 20 degrees

# What drivers send for a beam with no return, from REP 117's way to the one that is most easily a failure.
BEYOND_REACH, ZERO, NOT_A_RANGE = range(3)
STATED = {"beyond_reach": BEYOND_REACH, "zero": ZERO, "invalid": NOT_A_RANGE}
MANY = math.radians(15)  # of beams with one of these in a scan, which show that the driver uses it
SCATTERED = 0.06  # runs of returns for each beam, most of one beam, beyond which a silent beam says nothing
REMEMBERED = 100  # scans


class Laser:
    """A driver has one way to say that a beam had no return. Once it has shown which, the lesser ones are failures."""

    def __init__(self, settings: Sensing) -> None:
        self._stated = STATED.get(settings.no_return)
        self._since_used = [REMEMBERED] * len(STATED)  # scans
        self.no_return = NOT_A_RANGE  # the least of the ways that is believed
        self._farthest = 0.0  # of its returns

    @property
    def is_guessing(self) -> bool:
        """Whether it takes for no return what REP 117 calls invalid, and has not been told to."""
        return self._stated is None and self.no_return == NOT_A_RANGE

    @property
    def oddities(self) -> dict[str, str]:
        """The setting that would end its guessing, if there is anything to guess at."""
        return {"no_return": "invalid"} if self.is_guessing and self._since_used[NOT_A_RANGE] < REMEMBERED else {}

    def read(self, beams: Beams, mount: Mount, own: Body) -> Sweep:
        """What is behind the robot's own body is unseen."""
        *counts, scattered = _count_ways(beams.ranges, beams.nearest, beams.reach)
        for way, count in enumerate(counts):
            self._since_used[way] = 0 if count * abs(beams.increment) >= MANY else self._since_used[way] + 1
        used = (way for way, scans in enumerate(self._since_used) if scans < REMEMBERED)
        self.no_return = next(used, NOT_A_RANGE) if self._stated is None else self._stated
        x, y, yaw = mount.pose
        side = -1.0 if mount.upside_down else 1.0
        rays = x, y, yaw + side * beams.first, side * beams.increment, beams.nearest, beams.reach
        ranges, farthest = _read(Fan(beams.ranges, *rays, beams.reach), -1 if scattered else self.no_return, own)
        self._farthest = max(self._farthest, farthest)
        fan = Fan(ranges, *rays, min(max(self._farthest or math.inf, SHORTEST_REACH), beams.reach))
        only_zeros = self.no_return == ZERO and not self._farthest
        return Sweep(fan, beams.ranges, len(ranges), beams.period, self.is_guessing, only_zeros)


def deskewed(fan: Fan, period: float, velocity: Motion, farthest: float) -> tuple[Fan, Returns]:
    """As if it had all been taken at the moment of the middle beam. `period` is negative if the last came first."""
    first = fan.first - velocity.turn * period * (len(fan.ranges) - 1) / 2
    increment = fan.increment + velocity.turn * period
    if period and increment * fan.increment > 0:
        fan = fan._replace(first=first, increment=increment)
    ranges, *returns = _trace(fan, velocity.forward * period, velocity.sideways * period, farthest)
    return Fan(ranges, *fan[1:]), Returns(*returns)


@compiled
def _way(reading: float, nearest: float, reach: float) -> int:
    """In which a reading says that there was no return; -1 if there was one."""
    if reading >= reach:
        return BEYOND_REACH
    if reading == 0:
        return ZERO
    return -1 if reading >= nearest or reading == -math.inf else NOT_A_RANGE


@compiled
def _count_ways(readings: np.ndarray, nearest: float, reach: float) -> tuple[int, int, int, bool]:
    """The readings of each way; and whether the returns are so scattered that most beams must be failing."""
    beyond = zero = other = runs = 0
    answered = False
    for reading in readings:
        way = _way(reading, nearest, reach)
        beyond, zero, other = beyond + (way == BEYOND_REACH), zero + (way == ZERO), other + (way == NOT_A_RANGE)
        runs, answered = runs + (way < 0 and not answered), way < 0
    returns = len(readings) - beyond - zero - other
    return beyond, zero, other, runs > SCATTERED * len(readings) and returns < 2 * runs


@compiled
def _read(fan: Fan, no_return: int, own: Body) -> tuple[np.ndarray, float]:
    """The ranges, and the farthest return."""
    count, farthest = len(fan.ranges), 0.0
    ranges, on_the_robot = np.empty(count), np.zeros(count, np.bool_)
    beyond_the_body = max(own.core, own.radius + body.SKIN) + math.hypot(fan.x, fan.y)
    for beam in range(count):
        way = _way(fan.ranges[beam], fan.nearest, fan.reach)
        if way >= 0:
            ranges[beam] = math.inf if way <= no_return else math.nan
            continue
        depth = ranges[beam] = max(fan.ranges[beam], fan.nearest)
        if depth < beyond_the_body:
            angle = fan.first + fan.increment * beam
            x, y = fan.x + depth * math.cos(angle), fan.y + depth * math.sin(angle)
            on_the_robot[beam] = body.is_within(own, x, y, 0.0)
        farthest = farthest if on_the_robot[beam] else max(farthest, depth)
    unseen = on_the_robot.copy()
    for beam in range(1, count - 1):  # a beam that grazes the robot would be a return that never goes away
        if on_the_robot[beam - 1] != on_the_robot[beam + 1]:
            unseen[beam] |= _is_veil(ranges[beam - 1], ranges[beam], ranges[beam + 1], abs(fan.increment))
    ranges[unseen] = math.nan
    return ranges, farthest


@compiled
def _alike(one: float, other: float, spacing: float) -> bool:
    """Whether two ranges, `spacing` radians apart, can be of one surface."""
    return abs(one - other) <= ROUGH + SLANT * min(one, other) * spacing  # never of no return


@compiled
def _mend_dropouts(ranges: np.ndarray, spacing: float) -> None:
    """A gap in a surface, is closed if it is far narrower than a leg, or no longer than dropouts often are."""
    returns = singles = 0
    for beam in range(2, len(ranges)):
        returns += ranges[beam] < math.inf
        singles += not ranges[beam - 1] < math.inf and _alike(ranges[beam - 2], ranges[beam], 2 * spacing)
    often = math.log(SCANS_APART * returns) / math.log(max(returns / singles, 2)) if singles else 1
    last = -1
    for beam in range(len(ranges)):
        if not ranges[beam] < math.inf:
            continue
        gap = beam - last - 1
        narrow = gap <= max(often, 1) or gap * spacing * ranges[beam] < LEG / 3
        if last >= 0 and gap and narrow and _alike(ranges[last], ranges[beam], (gap + 1) * spacing):
            ranges[last + 1 : beam] = (ranges[last] + ranges[beam]) / 2
        last = beam


@compiled
def _is_veil(before: float, depth: float, after: float, spacing: float) -> bool:
    """A beam that grazes an edge reads somewhere between what it half hits and what is behind."""
    between = before < depth < after < math.inf or after < depth < before < math.inf
    return between and not _alike(before, depth, spacing) and not _alike(depth, after, spacing)


@compiled
def _trace(fan: Fan, creep_x: float, creep_y: float, farthest: float) -> tuple:
    """The fan's ranges and the fields of its Returns, for a robot that creeps on by so much from beam to beam."""
    count, spacing, measured = len(fan.ranges), abs(fan.increment), fan.ranges.copy()
    _mend_dropouts(measured, spacing)
    start = 0  # at an edge, since a surface may lie across the two ends of a whole turn
    while count * spacing > math.tau - 0.1 and start < count - 1:
        if not _alike(measured[start - 1], measured[start], spacing):
            break
        start += 1

    ranges, points, spacings = measured.copy(), np.empty((count, 2)), np.empty(count)
    beams, joined, touching = np.ones(count, np.int64), np.empty(count, np.bool_), np.empty(count, np.bool_)
    found, previous = 0, math.nan  # the range of the beam before, if it gave a return
    for turn in range(start, start + count):
        beam = turn if turn < count else turn - count
        depth = measured[beam]
        if not depth <= farthest or (
            0 < beam < count - 1 and _is_veil(measured[beam - 1], depth, measured[beam + 1], spacing)
        ):
            previous = math.nan
            continue
        angle, from_middle = fan.first + fan.increment * beam, beam - (count - 1) / 2
        cos, sin = math.cos(angle), math.sin(angle)
        x, y = fan.x + depth * cos + creep_x * from_middle, fan.y + depth * sin + creep_y * from_middle
        ranges[beam] = depth + (creep_x * cos + creep_y * sin) * from_middle
        goes_on, previous = _alike(previous, depth, spacing), depth
        if goes_on and (x - points[found - 1, 0]) ** 2 + (y - points[found - 1, 1]) ** 2 < FINEST**2:
            beams[found - 1] += 1
            continue
        points[found, 0], points[found, 1], spacings[found] = x, y, depth * spacing
        joined[found], touching[found] = goes_on, depth <= fan.nearest
        found += 1
    return ranges, points[:found], beams[:found], spacings[:found], joined[:found], touching[:found]
