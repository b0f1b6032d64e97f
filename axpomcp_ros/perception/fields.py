"""The stopping field, and how it sweeps the floor when the robot goes on for a while and then brakes.

The field is everything ahead of the robot within the clearance of the straight line that it needs to stop.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.perception.compiling import compiled

TICK = 0.1  # seconds between chances to brake, and between the moments of a sweep
FURTHER_STEPS = 2  # beyond the top speed's own
SHORTEST_STEP = 0.25  # metres, of those
LEFT_BEHIND = 4.0  # how many times farther something counts that stands behind the robot

Moment = tuple[float, float, float]  # its time, metres and length


class Sweeps(NamedTuple):
    """Moments of several manoeuvres."""

    manoeuvres: np.ndarray  # [moment]: which one it belongs to
    times: np.ndarray  # seconds from now
    metres: np.ndarray  # that the robot has travelled by then
    lengths: np.ndarray  # of its field then


def sweeps(manoeuvres: Sequence[tuple[float, float]], slowest: float, braking: Braking) -> Sweeps:
    """Each manoeuvre is a speed, and the time at which the order to brake comes. It ends at the slowest speed."""
    return _table([_moments(speed, 0.0, ordered, slowest, braking) for speed, ordered in manoeuvres])


def steps_ahead(speeds: Sequence[float], braking: Braking) -> tuple[list[float], Sweeps]:
    """Cuts the way ahead into steps. Gives where each ends, and what the field sweeps if the robot takes it on.

    The first steps end where each speed above the slowest would stop, had it gone on for one more tick. So the
    robot is committed to as many steps as its speed has levels below it.
    """
    slowest, top, ends, steps = speeds[0], speeds[-1], [], []
    soonest = TICK + braking.reaction_time  # nothing that happens before is changed by what is decided now
    for speed in speeds[1:] or speeds:
        ends.append(speed * soonest + braking.distance(speed))
        # The robot may not be up to this speed yet, so its field begins where the slowest would be.
        slower = soonest, slowest * soonest, ends[-1] - slowest * soonest
        steps.append([slower, *_moments(speed, soonest, TICK, slowest, braking)])
    length = max(ends[-1] / 2, SHORTEST_STEP)
    for further in range(FURTHER_STEPS):
        ends.append(ends[-1] + length)
        begins, ordered = soonest + further * length / top, TICK + (further + 1) * length / top
        steps.append(_moments(top, begins, ordered, slowest, braking))
    return ends, _table(steps)


def _moments(speed: float, begins: float, ordered: float, slowest: float, braking: Braking) -> list[Moment]:
    brakes, moments = ordered + braking.reaction_time, []
    ends = brakes + (speed - slowest) / braking.deceleration
    for time in np.arange(begins, max(ends, begins + TICK) - 1e-6, TICK).tolist():
        slowed = braking.deceleration * max(time - brakes, 0)
        moments.append((time, speed * time - slowed**2 / (2 * braking.deceleration), braking.distance(speed - slowed)))
    return moments


def _table(manoeuvres: list[list[Moment]]) -> Sweeps:
    indexes = np.repeat(np.arange(len(manoeuvres)), [len(moments) for moments in manoeuvres])
    return Sweeps(indexes, *np.concatenate(manoeuvres).T.copy())


# A thing is a row of these. It may be off its course by `doubt` plus `drift` for each second, in metres.
X, Y, VX, VY, RADIUS, DOUBT, DRIFT = range(7)


@compiled
def margins(things: np.ndarray, swept: Sweeps, path: np.ndarray, clearance: float) -> np.ndarray:
    """For each manoeuvre, how close any thing comes to the field, in units of the doubt about where it will be.

    It is negative for a thing that will be inside. `path` is [moment, (x, y, direction)].
    """
    found = np.full(swept.manoeuvres[-1] + 1, np.inf)
    for moment in range(len(path)):
        time, length = swept.times[moment], swept.lengths[moment]
        cos, sin, closest = math.cos(path[moment, 2]), math.sin(path[moment, 2]), np.inf
        for i in range(len(things)):
            x = things[i, X] + things[i, VX] * time - path[moment, 0]
            y = things[i, Y] + things[i, VY] * time - path[moment, 1]
            along = x * cos + y * sin
            if along < 0 and things[i, VX] == things[i, VY] == 0:
                along *= LEFT_BEHIND
            gap = _gap(along, y * cos - x * sin, length, clearance)
            closest = min(closest, (gap - things[i, RADIUS]) / (things[i, DOUBT] + things[i, DRIFT] * time))
        found[swept.manoeuvres[moment]] = min(found[swept.manoeuvres[moment]], closest)
    return found


@compiled
def near_misses(points: np.ndarray, spans: np.ndarray, swept: Sweeps, path: np.ndarray, clearance: float) -> np.ndarray:
    """For each manoeuvre, whether anything was inside the field. `spans` has each moment's range of `points`."""
    found = np.zeros(swept.manoeuvres[-1] + 1, np.bool_)
    for moment in range(len(path)):
        cos, sin = math.cos(path[moment, 2]), math.sin(path[moment, 2])
        for i in range(spans[moment, 0], spans[moment, 1]):
            x, y = points[i, 0] - path[moment, 0], points[i, 1] - path[moment, 1]
            if _gap(x * cos + y * sin, y * cos - x * sin, swept.lengths[moment], clearance) < 0:
                found[swept.manoeuvres[moment]] = True
    return found


@compiled
def holds_any(points: np.ndarray, x: float, y: float, direction: float, length: float, clearance: float) -> bool:
    """Whether any of the points is inside the field of a robot at (x, y)."""
    cos, sin = math.cos(direction), math.sin(direction)
    for i in range(len(points)):
        dx, dy = points[i, 0] - x, points[i, 1] - y
        if _gap(dx * cos + dy * sin, dy * cos - dx * sin, length, clearance) < 0:
            return True
    return False


@compiled
def _gap(along: float, across: float, length: float, clearance: float) -> float:
    """From the field to a point in the robot's frame; negative inside."""
    if along >= 0:
        return math.sqrt(max(along - length, 0) ** 2 + across**2) - clearance
    return math.sqrt(along**2 + max(abs(across) - clearance, 0) ** 2)
