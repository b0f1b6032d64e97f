"""What a sensor cannot see."""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.sources import Fan

SPACING = 0.2  # between the places along a shadow's edge


@compiled
def hiding_places(fan: Fan, radius: float, reach: float) -> np.ndarray:
    """[place, (x, y)]: where a person could stand just out of view, behind something's edge."""
    ranges, increment, count = fan.ranges, fan.increment, len(fan.ranges)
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
                    angle = fan.first + increment * lit + math.copysign(radius / depth, side * increment)
                    places[found, 0], places[found, 1] = (
                        fan.x + depth * math.cos(angle),
                        fan.y + depth * math.sin(angle),
                    )
                    found += 1
                depth += SPACING
    return places[:found]


@compiled
def has_gap(fan: Fan, low: float, high: float, width: float) -> bool:
    """Whether that `width` of the bearings from `low` to `high` is unseen."""
    step, dark = width / 15, 0.0
    for i in range(int((high - low) / step) + 1):
        ray = int(((low + i * step - fan.first) / fan.increment + 0.5) % (math.tau / abs(fan.increment)))
        dark = 0.0 if ray < len(fan.ranges) and not math.isnan(fan.ranges[ray]) else dark + step
        if dark >= width - step / 2:
            return True
    return False
