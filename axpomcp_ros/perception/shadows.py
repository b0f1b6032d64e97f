"""What the laser cannot see."""

import math

import numpy as np

from axpomcp_ros.perception.compiling import compiled

SPACING = 0.2  # between the places along a shadow's edge
GAP = math.radians(15)  # of invalid beams in a row; fewer are mere dropouts


@compiled
def hiding_places(ranges: np.ndarray, first: float, increment: float, radius: float, reach: float) -> np.ndarray:
    """[place, (x, y)] in the laser's frame: where a person could stand just out of view, behind something's edge."""
    count = len(ranges)
    whole_turn = count * abs(increment) > math.tau - 1.5 * abs(increment)
    places, found = np.empty((8 * count, 2)), 0
    for lit in range(count):
        for side in (-1, 1):
            if not (whole_turn or 0 <= lit + side < count):
                continue
            depth = ranges[(lit + side) % count] + radius
            while depth < min(ranges[lit], reach) and found < len(places):  # never true of NaN
                width, beam = min(1.5 * radius / depth / abs(increment) + 1, count), 1  # in beams
                while beam <= width and not ranges[(lit + side * beam) % count] > depth:
                    beam += 1
                if beam > width:
                    angle = first + increment * lit + math.copysign(radius / depth, side * increment)
                    places[found, 0], places[found, 1] = depth * math.cos(angle), depth * math.sin(angle)
                    found += 1
                depth += SPACING
    return places[:found]


@compiled
def has_gap(ranges: np.ndarray, first: float, increment: float, low: float, high: float) -> bool:
    """Whether a GAP's width of the bearings from `low` to `high` has no valid beam."""
    step, dark = GAP / 15, 0.0
    for i in range(int((high - low) / step) + 1):
        beam = int(((low + i * step - first) / increment + 0.5) % (math.tau / abs(increment)))
        dark = 0.0 if beam < len(ranges) and not math.isnan(ranges[beam]) else dark + step
        if dark >= GAP - step / 2:
            return True
    return False
