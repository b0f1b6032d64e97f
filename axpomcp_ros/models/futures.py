"""Where people may go next, and how close that takes them to the stopping field. docs/sites.md has the method.

The field is everything ahead of the robot within the clearance of the straight line that it needs to stop.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled, inlined
from axpomcp_ros.models import situation
from axpomcp_ros.models.braking import TICK
from axpomcp_ros.models.situation import PROBABILITY, RADIUS, VX, VY, WALKS, WAY_POINTS, Situation, X, Y

# By how many m/s people leave their course within a second, in the Edinburgh Informatics Forum's tracks: the 25th,
# 65th, 87.5th and 97.5th percentiles, each of which stands for its share of the futures.
SHARES = 0.5, 0.3, 0.15, 0.05
WALKERS_CHANGE = 0.17, 0.42, 0.77, 1.26
STANDERS_CHANGE = 0.02, 0.09, 0.22, 0.5
VELOCITY_ERROR = 0.37  # m/s; of the tracker on real legs, at the 90th percentile
WALK = 1.2  # m/s
SETS_OFF = 0.07  # the chance that somebody who stands is about to walk; workers stand for less long than students
UNSEEN_RADIUS = (
    0.3  # metres of somebody behind a corner, with the step that they take before they are known for a person
)
USUAL_SECONDS = 1.2  # to slow down, from which on a corner's probability counts in full

# A future that only comes close counts in part: less by e for each so many metres, and so many more for each second.
CLOSE, CLOSE_GROWTH = 0.03, 0.1
FASTEST_CHANGE = 2.2  # m/s; whoever needs more to reach the field counts for nothing

POLE_NEARER = 0.15  # metres by which what is too thin to be a person may come inside the clearance
MOMENTS = 8  # of a manoeuvre
ACCELERATION = 0.5  # as a share of the deceleration
# At each moment, the field is a row of these. BACK is by how much a robot that is not yet up to speed may be behind.
TIME, AT_X, AT_Y, COS, SIN, LENGTH, BACK = range(7)


def rings(speeds: Sequence[float], shares: Sequence[float], counts: Sequence[int]) -> np.ndarray:
    """[future, (vx, vy, weight)]: changes of velocity, evenly spread over all directions."""
    return np.array(
        [
            (speed * math.cos(angle), speed * math.sin(angle), share / count)
            for ring, (speed, share, count) in enumerate(zip(speeds, shares, counts, strict=True))
            for angle in (np.arange(count) + ring % 2 / 2) * math.tau / count
        ]
    )


WALKING = rings(np.add(WALKERS_CHANGE, VELOCITY_ERROR).tolist(), SHARES, (8, 8, 12, 12))
STANDING = rings((*STANDERS_CHANGE, WALK), (*np.multiply(SHARES, 1 - SETS_OFF), SETS_OFF), (2, 4, 4, 8, 16))
STEPPING_OUT = rings([WALK], [1], [16])


class Robot(NamedTuple):
    mps: np.ndarray  # [level]
    clearance: float
    fields: np.ndarray  # [MOMENTS, 7]: scratch space for `sweep`

    @staticmethod
    def of(mps: Sequence[float], clearance: float) -> "Robot":
        return Robot(np.array(mps, float), float(clearance), np.zeros((MOMENTS, BACK + 1)))


@inlined
def stopping_distance(now: Situation, speed: float) -> float:
    return speed * now.reaction_time + speed**2 / (2 * now.deceleration)


@inlined
def sweep(robot: Robot, now: Situation, level: int, begins: float) -> float:
    """Fills `robot.fields`: the robot holds the speed until a tick after `begins`, and then brakes to its slowest.

    Times count from `begins`. Nothing before it brakes is changed by the choice. Gives the time at which it is slow.
    """
    top, brakes = robot.mps[level], now.late + TICK + now.reaction_time
    braking = (top - robot.mps[0]) / now.deceleration
    own = min(now.speed + ACCELERATION * now.deceleration * begins, top)
    for moment in range(MOMENTS):
        slowing = braking * moment / MOMENTS
        time, field = brakes + slowing, robot.fields[moment]
        gone = top * time - now.deceleration * slowing**2 / 2
        place = (top * begins + gone) / now.reach * (WAY_POINTS - 1)
        before = min(int(place), WAY_POINTS - 2)
        share, here, there = place - before, now.way[before], now.way[before + 1]
        direction = here[2] + share * ((there[2] - here[2] + math.pi) % math.tau - math.pi)
        field[AT_X], field[AT_Y] = here[X] + share * (there[X] - here[X]), here[Y] + share * (there[Y] - here[Y])
        field[TIME], field[COS], field[SIN] = time, math.cos(direction), math.sin(direction)
        field[LENGTH], field[BACK] = stopping_distance(now, top - now.deceleration * slowing), max(gone - own * time, 0)
    return brakes + braking


@inlined
def gap(robot: Robot, moment: int, x: float, y: float, radius: float) -> float:
    """From the field to a disc; negative inside. A disc is behind the robot once its centre is."""
    fields = robot.fields
    dx, dy = x - fields[moment, AT_X], y - fields[moment, AT_Y]
    along = dx * fields[moment, COS] + dy * fields[moment, SIN]
    across, width = abs(dy * fields[moment, COS] - dx * fields[moment, SIN]), robot.clearance + radius
    if along >= -fields[moment, BACK]:
        return math.sqrt(max(along - fields[moment, LENGTH], 0) ** 2 + across**2) - width
    return math.sqrt((along + fields[moment, BACK]) ** 2 + max(across - width, 0) ** 2)


@inlined
def leeway(robot: Robot, course: tuple, seconds: float, growth: float) -> float:
    """The least gap to a course of (x, y, vx, vy, radius), each divided by `seconds` plus `growth` times its time."""
    x, y, vx, vy, radius = course
    least = np.inf
    for moment in range(MOMENTS):
        time = robot.fields[moment, TIME]
        least = min(least, gap(robot, moment, x + vx * time, y + vy * time, radius) / (seconds + growth * time))
    return least


@inlined
def chance(robot: Robot, course: tuple, futures: np.ndarray) -> float:
    """That somebody who may leave a course by any of the `futures` gets into the field."""
    if leeway(robot, course, 0.0, 1.0) > FASTEST_CHANGE:
        return 0.0
    x, y, vx, vy, radius = course
    total = 0.0
    for future in range(len(futures)):
        changed = x, y, vx + futures[future, 0], vy + futures[future, 1], radius
        total += futures[future, 2] * math.exp(-max(leeway(robot, changed, CLOSE, CLOSE_GROWTH), 0))
    return total


@inlined
def course_of(person: np.ndarray, change_x: float, change_y: float, seconds: float) -> tuple:
    """After so many seconds. Only walkers change their velocity."""
    vx, vy = person[VX] + person[WALKS] * change_x, person[VY] + person[WALKS] * change_y
    return person[X] + vx * seconds, person[Y] + vy * seconds, vx, vy, person[RADIUS]


@inlined
def chance_in_view(robot: Robot, now: Situation, change_x: float, change_y: float, begins: float) -> float:
    """Of a near miss in the newest sweep, with anybody who is seen."""
    total = 0.0
    for who in range(len(now.people)):
        course = course_of(now.people[who], change_x, change_y, begins)
        total += chance(robot, course, WALKING if now.people[who, WALKS] else STANDING)
    return min(total, 1.0)


@inlined
def chances_hidden(robot: Robot, now: Situation, seconds: float) -> tuple[float, float, float]:
    """Of a near miss with somebody behind a corner; that they are there, within a walk; and of a near miss if so.

    Each is the highest of any one corner, since one person behind a rack shows as several. The fewer `seconds` the
    robot needs to slow down, the less floor behind the corner somebody can come from.
    """
    worst = likeliest = if_there = 0.0
    for corner in range(len(now.corners)):
        course = now.corners[corner, X], now.corners[corner, Y], 0.0, 0.0, UNSEEN_RADIUS
        if leeway(robot, course, 0.0, 1.0) < WALK:
            there, meets = now.corners[corner, PROBABILITY], chance(robot, course, STEPPING_OUT)
            worst, likeliest, if_there = max(worst, there * meets), max(likeliest, there), max(if_there, meets)
    return worst * min(seconds / USUAL_SECONDS, 1.0) ** 2, likeliest, if_there


@compiled
def measure(robot: Robot, now: Situation, exposures: np.ndarray) -> tuple[np.ndarray, float, float, float]:
    """[level above the slowest, measure], each rounded the cautious way; and the distance to the nearest person.

    Then two chances of a near miss at top speed: with anybody in view, and if somebody is behind the worst corner.
    """
    measures, in_view, if_there = np.zeros((len(robot.mps) - 1, situation.HIDDEN + 1)), 0.0, 0.0
    for level in range(1, len(robot.mps)):
        seconds, row = sweep(robot, now, level, 0.0), measures[level - 1]
        row[situation.ROOM], row[situation.STANDING_BERTH :] = (
            now.room[level],
            max(situation.FAR_AWAY, FASTEST_CHANGE * seconds),
        )
        for person in now.people:
            kind = situation.WALKING_BERTH if person[WALKS] else situation.STANDING_BERTH
            row[kind] = min(row[kind], seconds * leeway(robot, course_of(person, 0.0, 0.0, 0.0), 0.0, 1.0))
        for corner in now.corners:
            apart = leeway(robot, (corner[X], corner[Y], 0.0, 0.0, 0.0), 1.0, 0.0)
            row[situation.CORNER_GAP] = min(row[situation.CORNER_GAP], apart)
        for kind in range(situation.ROOM, situation.HIDDEN):
            row[kind] = max(math.floor(100 * row[kind]), 0) / 100
        in_view = chance_in_view(robot, now, 0.0, 0.0, 0.0)
        unseen, somebody, if_there = chances_hidden(robot, now, seconds)
        row[situation.RISK] = min(max(in_view, unseen) / exposures[level], 1.0)
        row[situation.HIDDEN] = math.ceil(1000 * somebody) / 1000
    nearest = situation.FAR_AWAY
    for person in now.people:
        nearest = min(nearest, math.hypot(person[X] - now.way[0, X], person[Y] - now.way[0, Y]) - person[RADIUS])
    return measures, max(math.floor(100 * nearest), 0) / 100, in_view, if_there


@compiled
def fill_room(robot: Robot, now: Situation, solids: np.ndarray, poles: np.ndarray, age: float) -> None:
    """From the returns of what stands. A pole counts only where the robot itself goes, and not in all of its field."""
    spacing, lost = now.reach / (WAY_POINTS - 1), now.deceleration * now.reaction_time
    now.room[:] = now.reach
    for point in range(1, WAY_POINTS):
        free = _free_ahead(now.way[point], solids, robot.clearance)
        if _free_ahead(now.way[point], poles, max(robot.clearance - POLE_NEARER, robot.clearance / 2)) <= spacing:
            free = 0.0
        allowed = max(math.sqrt(lost**2 + 2 * now.deceleration * free) - lost, robot.mps[0])
        for level in range(1, len(robot.mps)):
            top = robot.mps[level]
            if allowed < top:
                needs = top * (age + TICK + now.reaction_time) + (top**2 - allowed**2) / (2 * now.deceleration)
                now.room[level] = min(now.room[level], max(point * spacing - needs, 0.0))


@inlined
def _free_ahead(place: np.ndarray, points: np.ndarray, clearance: float) -> float:
    """The longest field at that place of the way which holds none of the points."""
    cos, sin, free = math.cos(place[2]), math.sin(place[2]), np.inf
    for i in range(len(points)):
        dx, dy = points[i, 0] - place[X], points[i, 1] - place[Y]
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        if along >= 0 and abs(across) < clearance:
            free = min(free, max(along - math.sqrt(clearance**2 - across**2), 0.0))
    return free
