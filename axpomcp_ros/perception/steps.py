"""Cuts the way ahead on a route into steps, and plays out the robot taking each on and then braking."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.braking import TICK, Braking
from axpomcp_ros.perception.fields import Sweeps

FURTHER_STEPS = 2  # beyond the top speed's own
SHORTEST_STEP = 0.25  # metres, of those
PIECE = 0.25  # metres of the way that count as straight

Moment = tuple[float, float, float]  # its time, metres and length


class Steps(NamedTuple):
    ends: tuple[float, ...]  # metres from where the scan was taken
    fields: Sweeps  # what the stopping field sweeps if the robot takes each on
    way: Sweeps  # and where the robot itself goes, until it is down to its slowest speed
    metres: np.ndarray  # of each moment of those two


def sweeps(manoeuvres: Sequence[tuple[float, float]], slowest: float, braking: Braking) -> Sweeps:
    """Each manoeuvre is a speed, and the time at which the order to brake comes. It ends at the slowest speed."""
    return _table([_moments(speed, 0.0, ordered, slowest, braking) for speed, ordered in manoeuvres])


@functools.lru_cache(maxsize=256)
def steps_ahead(speeds: tuple[float, ...], braking: Braking, age: float = 0.0) -> Steps:
    """From a scan that is `age` seconds old.

    The first steps end where each speed above the slowest would stop, had it gone on for one more tick. So the
    robot is committed to as many steps as its speed has levels below it.
    """
    slowest, top, ends, swept, slowed = speeds[0], speeds[-1], [], [], []
    ordered = age + TICK
    soonest = ordered + braking.reaction_time  # nothing that happens before is changed by what is decided now
    for speed in speeds[1:] or speeds:
        ends.append(speed * soonest + braking.distance(speed))
        slowed.append(speed * ordered + braking.distance(speed, slowest))
        # The robot may not be up to this speed yet, so its field begins where the slowest would be.
        slower = soonest, slowest * soonest, ends[-1] - slowest * soonest
        swept.append([slower, *_moments(speed, soonest, ordered, slowest, braking)])
    length = max(ends[-1] / 2, SHORTEST_STEP)
    for further in range(FURTHER_STEPS):
        ends.append(ends[-1] + length)
        slowed.append(slowed[-1] + length)
        begins, later = soonest + further * length / top, ordered + (further + 1) * length / top
        swept.append(_moments(top, begins, later, slowest, braking))
    fields, way = _table(swept), _table(list(map(_pieces, [slowest * age, *slowed], slowed)))
    return Steps(tuple(ends), fields, way, np.concatenate([fields.metres, way.metres]))


def _moments(speed: float, begins: float, ordered: float, slowest: float, braking: Braking) -> list[Moment]:
    brakes, moments = ordered + braking.reaction_time, []
    ends = brakes + (speed - slowest) / braking.deceleration
    for time in np.arange(begins, max(ends, begins + TICK) - 1e-6, TICK).tolist():
        slowed = braking.deceleration * max(time - brakes, 0)
        moments.append((time, speed * time - slowed**2 / (2 * braking.deceleration), braking.distance(speed - slowed)))
    return moments


def _pieces(start: float, end: float) -> list[Moment]:
    count = math.ceil((end - start) / PIECE)
    return [(0.0, start + (end - start) * piece / count, (end - start) / count) for piece in range(count)]


def _table(manoeuvres: list[list[Moment]]) -> Sweeps:
    indexes = np.repeat(np.arange(len(manoeuvres)), [len(moments) for moments in manoeuvres])
    return Sweeps(indexes, *np.concatenate(manoeuvres).T.copy())
