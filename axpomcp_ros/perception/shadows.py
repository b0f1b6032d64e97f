"""What the sensors cannot see."""

import math
from collections.abc import Sequence

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.sources import Fan

SPACING = 0.2  # between the places along a shadow's edge
FIELD_OF_VIEW = math.radians(80)  # to either side of the way that the robot goes, which must be seen
GAP = math.radians(15)  # of unseen rays in a row, at most; fewer are mere dropouts, or a post
PROBES = 15  # across the narrowest gap that counts
NEAR = 0.6  # metres ahead at which the view is tried too, since two sensors may leave a strip between them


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


def hidden_from_all(fans: Sequence[Fan], radius: float, reach: float) -> np.ndarray:
    """The hiding places of each fan that no other sees into."""
    if len(fans) == 1:
        return hiding_places(fans[0], radius, reach)
    found = []
    for index, fan in enumerate(fans):
        places = hiding_places(fan, radius, reach)
        places[:, 2] += index / 16  # so that the edges of two fans differ
        found.append(places[~np.any([other.sees(places) for other in fans if other is not fan], axis=0)])
    return np.concatenate(found)


def field_is_out_of_view(
    fans: Sequence[Fan], direction: float, length: float, extent: tuple[float, float], radius: float
) -> bool:
    """Straight ahead the field is long, so there a narrower gap than GAP can hold a person of that `radius`.

    Bearings are taken from the sensor that is farthest ahead. `extent` is that of the field of a robot that stands.
    """
    cos, sin = math.cos(direction), math.sin(direction)
    foremost = max(fans, key=lambda fan: fan.x * cos + fan.y * sin)
    tip, ahead = length + extent[0], math.atan2(extent[1], length + extent[0] - extent[1])
    spreads, gaps = (FIELD_OF_VIEW, ahead), (GAP, min(1.5 * radius / tip, GAP))
    counts = [int(2 * spread / gap * PROBES) + 1 for spread, gap in zip(spreads, gaps, strict=True)]
    seen = np.ones((2, max(counts), 2), bool)
    seen[0, : counts[0]] = seen[1, : counts[1]] = False
    for fan in fans:
        _probe(seen, fan, (foremost.x, foremost.y, float(direction), tip), spreads, gaps)
    return _has_gap(seen)


@compiled
def _probe(seen: np.ndarray, fan: Fan, view: tuple, spreads: tuple, gaps: tuple) -> None:
    """Marks in [spread, bearing, (near, far)] the places that the fan has a valid ray towards."""
    x, y, direction, tip = view
    for spread, i, far in np.ndindex(seen.shape):
        if not seen[spread, i, far]:
            angle, depth = direction - spreads[spread] + i * gaps[spread] / PROBES, tip if far else min(NEAR, tip)
            if x != fan.x or y != fan.y:
                dx, dy = x + depth * math.cos(angle) - fan.x, y + depth * math.sin(angle) - fan.y
                angle, depth = math.atan2(dy, dx), math.sqrt(dx * dx + dy * dy)
            ray = int(((angle - fan.first) / fan.increment + 0.5) % (math.tau / abs(fan.increment)))
            seen[spread, i, far] = ray < len(fan.ranges) and not math.isnan(fan.ranges[ray]) and depth <= fan.reach


@compiled
def _has_gap(seen: np.ndarray) -> bool:
    for spread in range(len(seen)):
        dark = 0
        for i in range(seen.shape[1]):
            dark = 0 if seen[spread, i, 0] and seen[spread, i, 1] else dark + 1
            if dark >= PROBES:
                return True
    return False
