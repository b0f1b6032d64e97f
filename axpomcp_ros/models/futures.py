"""Where people may go next, and how close that takes them to the stopping field. docs/sites.md has the method."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import called, compiled, inlined
from axpomcp_ros.models import field, situation
from axpomcp_ros.models.braking import TICK
from axpomcp_ros.models.situation import PROBABILITY, RADIUS, VX, VY, WALK, WALKS, WAY_POINTS, Situation, X, Y

# By how many m/s people leave their course within a second, in the Edinburgh Informatics Forum's tracks: the 25th,
# 65th, 87.5th and 97.5th percentiles, each of which stands for its share of the futures.
SHARES = 0.5, 0.3, 0.15, 0.05
WALKERS_CHANGE = 0.17, 0.42, 0.77, 1.26
STANDERS_CHANGE = 0.02, 0.09, 0.22, 0.5
VELOCITY_ERROR = 0.37  # m/s; of the tracker on real legs, at the 90th percentile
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
    fields: np.ndarray  # [MOMENTS, field.COLUMNS]: scratch space

    @staticmethod
    def of(mps: Sequence[float], clearance: float) -> "Robot":
        return Robot(np.array(mps, float), float(clearance), np.zeros((MOMENTS, field.COLUMNS)))


@inlined
def stopping_distance(now: Situation, speed: float) -> float:
    return speed * now.reaction_time + speed**2 / (2 * now.deceleration)


@inlined
def width_of(robot: Robot, now: Situation) -> float:
    return now.margin if len(now.outline) else robot.clearance


@inlined
def place_at(now: Situation, metres: float) -> tuple[float, float, float]:
    """The x, y and direction of the way there."""
    place = metres / now.reach * (WAY_POINTS - 1)
    before = min(int(place), WAY_POINTS - 2)
    share, here, there = place - before, now.way[before], now.way[before + 1]
    direction = here[2] + share * ((there[2] - here[2] + math.pi) % math.tau - math.pi)
    return here[X] + share * (there[X] - here[X]), here[Y] + share * (there[Y] - here[Y]), direction


@called
def cover_way(robot: Robot, row: int, now: Situation, first: float, last: float) -> None:
    """Adds what the outline sweeps between so many metres of the way."""
    steps = int((last - first) / now.reach * WAY_POINTS) + 1
    for step in range(steps + 1):
        x, y, direction = place_at(now, first + (last - first) * step / steps)
        field.cover(robot.fields, row, now.outline, x, y, direction - now.slip)


@called
def cover_swing(robot: Robot, row: int, now: Situation, metres: float) -> None:
    """Adds what it sweeps in a turn that is too tight for the way to show, while a corner goes so far."""
    if now.swing[2]:
        pose = now.way[0, X], now.way[0, Y], now.way[0, 2] - now.slip
        field.cover_arc(robot.fields, row, now.outline, pose, (now.swing[0], now.swing[1], now.swing[2]), metres)
        robot.fields[row, field.SWINGS] = 1.0


@called
def sweep(robot: Robot, now: Situation, level: int, begins: float) -> float:
    """Fills `robot.fields`: the robot holds the speed until a tick after `begins`, and then brakes to its slowest.

    Times count from `begins`. Nothing before it brakes is changed by the choice. Gives the time at which it is slow.
    """
    top, brakes = robot.mps[level], now.late + TICK + now.reaction_time
    braking = (top - robot.mps[0]) / now.deceleration
    own = min(now.speed + ACCELERATION * now.deceleration * begins, top)
    for moment in range(MOMENTS):
        slowing = braking * moment / MOMENTS
        time, length = brakes + slowing, stopping_distance(now, top - now.deceleration * slowing)
        gone = top * time - now.deceleration * slowing**2 / 2
        metres, back = top * begins + gone, max(gone - own * time, 0)  # it may not yet be up to speed
        field.begin(robot.fields, moment, place_at(now, metres), length, width_of(robot, now))
        robot.fields[moment, field.TIME], robot.fields[moment, field.BACK] = time, back
        if len(now.outline):
            cover_way(robot, moment, now, metres - back, metres + length)
            if not begins:
                cover_swing(robot, moment, now, gone + length)
    return brakes + braking


@inlined
def leeway(robot: Robot, course: tuple, seconds: float, growth: float) -> float:
    """The least gap to a course of (x, y, vx, vy, radius), each divided by `seconds` plus `growth` times its time."""
    x, y, vx, vy, radius = course
    least = np.inf
    for moment in range(MOMENTS):
        time = robot.fields[moment, field.TIME]
        apart = field.gap(robot.fields, moment, x + vx * time, y + vy * time, radius)
        least = min(least, apart / (seconds + growth * time))
    return least


@called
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
    nearest, cos, sin = situation.FAR_AWAY, math.cos(now.way[0, 2] - now.slip), math.sin(now.way[0, 2] - now.slip)
    for person in now.people:
        dx, dy = person[X] - now.way[0, X], person[Y] - now.way[0, Y]
        apart = field.from_outline(now.outline, dx * cos + dy * sin, dy * cos - dx * sin)
        nearest = min(nearest, apart - person[RADIUS])
    return measures, max(math.floor(100 * nearest), 0) / 100, in_view, if_there


@compiled
def fill_room(robot: Robot, now: Situation, solids: np.ndarray, poles: np.ndarray, age: float) -> None:
    """From the returns of what stands. A pole counts only where the robot itself goes, and not in all of its field."""
    spacing, lost, width = now.reach / (WAY_POINTS - 1), now.deceleration * now.reaction_time, width_of(robot, now)
    nearer, free = max(width - POLE_NEARER, width / 2), np.inf
    now.room[:] = now.reach
    for point in range(WAY_POINTS - 1, 0, -1):
        if len(now.outline):
            field.begin(robot.fields, 0, place_at(now, point * spacing), 0.0, 0.0)
            cover_way(robot, 0, now, point * spacing, (point + 1) * spacing)
            free = 0.0 if _holds_any(robot, solids, width) or _holds_any(robot, poles, nearer) else free + spacing
        elif _free_ahead(now.way[point], poles, nearer) <= spacing:
            free = 0.0
        else:
            free = _free_ahead(now.way[point], solids, width)
        allowed = max(math.sqrt(lost**2 + 2 * now.deceleration * free) - lost, robot.mps[0])
        for level in range(1, len(robot.mps)):
            top = robot.mps[level]
            if allowed < top:
                needs = top * (age + TICK + now.reaction_time) + (top**2 - allowed**2) / (2 * now.deceleration)
                now.room[level] = min(now.room[level], max(point * spacing - needs, 0.0))
    for level in range(1, len(robot.mps) if now.swing[2] else 0):
        field.begin(robot.fields, 0, place_at(now, 0.0), 0.0, 0.0)
        top = robot.mps[level]
        cover_swing(robot, 0, now, top * (age + TICK + now.reaction_time) + stopping_distance(now, top))
        if _holds_any(robot, solids, width) or _holds_any(robot, poles, nearer):
            now.room[level] = 0.0


@inlined
def _holds_any(robot: Robot, points: np.ndarray, width: float) -> bool:
    """Whether the first of the robot's fields does, if it is widened by so much."""
    least = np.inf
    for i in range(len(points)):
        least = min(least, field.gap(robot.fields, 0, points[i, 0], points[i, 1], width))
    return least < 0


@inlined
def _free_ahead(place: np.ndarray, points: np.ndarray, clearance: float) -> float:
    """The longest field of a round robot at that place of the way which holds none of the points."""
    cos, sin, free = math.cos(place[2]), math.sin(place[2]), np.inf
    for i in range(len(points)):
        dx, dy = points[i, 0] - place[X], points[i, 1] - place[Y]
        along, across = dx * cos + dy * sin, dy * cos - dx * sin
        if along >= 0 and abs(across) < clearance:
            free = min(free, max(along - math.sqrt(clearance**2 - across**2), 0.0))
    return free
