"""What a sensor cannot see."""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.sources import Fan

SPACING = 0.2  # between the places along a shadow's edge
FIELD_OF_VIEW = math.radians(80)  # to either side of the way that the robot goes, which must be seen
GAP = math.radians(15)  # of unseen rays in a row, at most; fewer are mere dropouts, or a post


@compiled
def hiding_places(fan: Fan, radius: float, reach: float) -> np.ndarray:
    """[place, (x, y, edge)]: where a person could stand just out of view, behind something's edge."""
    ranges, increment, count = fan.ranges, fan.increment, len(fan.ranges)
    whole_turn = count * abs(increment) > math.tau - 1.5 * abs(increment)
    places, found = np.empty((8 * count, 3)), 0
    for lit in range(count):
        for side in (-1, 1):
            if not (whole_turn or 0 <= lit + side < count):
                continue
            depth = ranges[(lit + side) % count] + radius
            opening = min(ranges[lit], ranges[(lit - side) % count])  # one ray alone is a dropout, or a crack
            while depth < min(opening, reach) and found < len(places):  # never true of NaN
                width, beam = min(1.5 * radius / depth / abs(increment) + 1, count), 1  # in beams
                while beam <= width and not ranges[(lit + side * beam) % count] > depth:
                    beam += 1
                if beam > width:
                    angle = fan.first + increment * lit + math.copysign(radius / depth, side * increment)
                    x, y = fan.x + depth * math.cos(angle), fan.y + depth * math.sin(angle)
                    places[found, 0], places[found, 1], places[found, 2] = x, y, lit + side / 4
                    found += 1
                depth += SPACING
    return places[:found]


@compiled
def corners(places: np.ndarray, way: np.ndarray, committed: int, within: float) -> np.ndarray:
    """Of each edge that comes `within` so many metres of the way, the place nearest to its `committed` part."""
    found, count, least = np.empty_like(places), 0, math.inf
    for i in range(len(places)):
        near = nearest = math.inf
        for point in range(1, len(way)):
            near = min(near, (places[i, 0] - way[point, 0]) ** 2 + (places[i, 1] - way[point, 1]) ** 2)
            nearest = near if point <= max(committed, 1) else nearest
        if near > within**2:
            continue
        if not count or found[count - 1, 2] != places[i, 2]:
            count, least = count + 1, math.inf
        if nearest < least:
            found[count - 1], least = places[i], nearest
    return found[:count]


def field_is_out_of_view(fan: Fan, direction: float, length: float, clearance: float, radius: float) -> bool:
    """Straight ahead the field is long, so there a narrower gap than GAP can hold a person of that `radius`."""
    tip, ahead = length + clearance, math.atan2(clearance, length)
    return (
        fan.reach < tip
        or _has_gap(fan, direction - FIELD_OF_VIEW, direction + FIELD_OF_VIEW, GAP)
        or _has_gap(fan, direction - ahead, direction + ahead, min(1.5 * radius / tip, GAP))
    )


@compiled
def _has_gap(fan: Fan, low: float, high: float, width: float) -> bool:
    """Whether that `width` of the bearings from `low` to `high` is unseen."""
    step, dark = width / 15, 0.0
    for i in range(int((high - low) / step) + 1):
        ray = int(((low + i * step - fan.first) / fan.increment + 0.5) % (math.tau / abs(fan.increment)))
        dark = 0.0 if ray < len(fan.ranges) and not math.isnan(fan.ranges[ray]) else dark + step
        if dark >= width - step / 2:
            return True
    return False
