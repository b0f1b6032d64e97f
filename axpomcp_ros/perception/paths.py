"""Where the robot is about to go: along a line that it follows, or else along the arc of its command."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.site.line import Line, Pose

CHORD = 0.2  # metres to either side over which a line's heading is taken, since plans on a grid zigzag
REJOIN = 1.5  # metres in which a robot that is beside its line comes back to it
STRAIGHTEN = 0.6  # and in which it turns to the line's heading
ASTRAY = math.radians(60)  # between the way that the robot is sent and the plan, beyond which it is not following
CREEP = 0.02  # m/s; a slower command says nothing about the way


class Motion(NamedTuple):
    """A velocity, in the robot's frame."""

    forward: float = 0.0
    sideways: float = 0.0
    turn: float = 0.0

    @property
    def speed(self) -> float:
        return math.hypot(self.forward, self.sideways)

    @property
    def direction(self) -> float:
        return math.atan2(self.sideways, self.forward) if self.speed > CREEP else 0.0

    def swings(self, radius: float) -> bool:
        """Whether a corner that far out moves more by the turn than the centre does."""
        return abs(self.turn) * radius > max(self.speed, CREEP)

    def carries(self, robot: Pose, seconds: float) -> Pose:
        """Where it takes the robot in a moment."""
        return robot.then(Pose(self.forward * seconds, self.sideways * seconds, self.turn * seconds))


AT_REST = Motion()


def along_arc(motion: Motion, metres: np.ndarray) -> np.ndarray:
    """[distance, (x, y, direction of travel)], in the robot's frame. After a quarter turn it goes straight on."""
    curvature = motion.turn / motion.speed if motion.speed > CREEP else 0.0
    bent = np.minimum(metres, math.pi / 2 / max(abs(curvature), 1e-9))
    turns, straight = curvature * bent, metres - bent
    chords, middle, last = bent * np.sinc(turns / math.tau), motion.direction + turns / 2, motion.direction + turns
    x, y = chords * np.cos(middle) + straight * np.cos(last), chords * np.sin(middle) + straight * np.sin(last)
    return np.column_stack([x, y, last])


def along_line(line: Line, position: float, robot: Pose, direction: float, metres: np.ndarray) -> np.ndarray:
    """The same for a robot at `position` on a line, that sets off in `direction`."""
    return _along(line.points, line.positions, *map(float, (position, *robot, direction)), metres)


def nearest(line: Line, pose: Pose, low: float, high: float, *, near: float) -> tuple[float, float, float]:
    """The position between `low` and `high` that fits the pose best, its distance, and the line's heading.

    Heading counts a little, and so does being `near`, which tells the two ways of a hairpin apart.
    """
    return _nearest(line.points, line.positions, *map(float, (*pose, low, high, near)))


@compiled
def _nearest(
    points: np.ndarray, positions: np.ndarray, x: float, y: float, yaw: float, low: float, high: float, near: float
) -> tuple[float, float, float]:
    least, best = math.inf, (math.nan, math.nan, math.nan)
    for piece in range(_piece_at(positions, low), _piece_at(positions, high) + 1):
        begins, span = positions[piece], positions[piece + 1] - positions[piece]
        vx, vy = points[piece + 1, 0] - points[piece, 0], points[piece + 1, 1] - points[piece, 1]
        dx, dy = x - points[piece, 0], y - points[piece, 1]
        share = (dx * vx + dy * vy) / max(vx * vx + vy * vy, 1e-18)
        share = min(max(share, (low - begins) / span, 0.0), (high - begins) / span, 1.0)
        position, distance = begins + share * span, math.sqrt((dx - share * vx) ** 2 + (dy - share * vy) ** 2)
        heading = math.atan2(vy, vx)
        cost = distance - 0.1 * math.cos(heading - yaw) + 0.1 * abs(position - near)
        if cost < least:
            least, best = cost, (position, distance, heading)
    return best


@compiled
def _piece_at(positions: np.ndarray, position: float) -> int:
    """Beyond either end, it is the piece at that end."""
    return int(np.searchsorted(positions[1:-1], position, side="right"))


@compiled
def placed(path: np.ndarray, x: float, y: float, yaw: float) -> np.ndarray:
    """A path that is given in the frame of a robot with this pose."""
    found, cos, sin = np.empty((len(path), 3)), math.cos(yaw), math.sin(yaw)
    for i in range(len(path)):
        found[i, 0] = x + cos * path[i, 0] - sin * path[i, 1]
        found[i, 1] = y + sin * path[i, 0] + cos * path[i, 1]
        found[i, 2] = yaw + path[i, 2]
    return found


@compiled
def _along(
    points: np.ndarray,
    positions: np.ndarray,
    position: float,
    x: float,
    y: float,
    yaw: float,
    direction: float,
    metres: np.ndarray,
) -> np.ndarray:
    facing = complex(math.cos(yaw), -math.sin(yaw))

    def at(place: float) -> complex:
        """In the robot's frame. Beyond either end, the line goes straight on."""
        piece = _piece_at(positions, place)
        share = (place - positions[piece]) / (positions[piece + 1] - positions[piece])
        start, end = complex(points[piece, 0], points[piece, 1]), complex(points[piece + 1, 0], points[piece + 1, 1])
        return (start + share * (end - start) - complex(x, y)) * facing

    beside = at(position)
    turned = (direction - cmath.phase(at(position + CHORD) - beside) + math.pi) % math.tau - math.pi
    path = np.empty((len(metres), 3))
    for i in range(len(metres)):
        place = position + metres[i]
        point = at(place) - beside * max(1 - metres[i] / REJOIN, 0)
        heading = cmath.phase(at(place + CHORD) - at(max(place - CHORD, position)))
        path[i, 0], path[i, 1], path[i, 2] = (
            point.real,
            point.imag,
            heading + turned * max(1 - metres[i] / STRAIGHTEN, 0),
        )
    return path


class PlanFollower:
    """Knows where on its plan the robot is. A plan may be computed and never driven, so the command must agree."""

    def __init__(self, max_offset: float) -> None:
        self.max_offset = max_offset
        self.plan: Line | None = None
        self._position = 0.0

    def replan(self, plan: Line | None) -> None:
        self.plan, self._position = plan, 0.0

    def ahead(self, robot: Pose, motion: Motion, metres: np.ndarray) -> np.ndarray:
        position = self._locate(robot, motion)
        if self.plan is None or position is None:
            return along_arc(motion, metres)
        return along_line(self.plan, position, robot, motion.direction, metres)

    def _locate(self, robot: Pose, motion: Motion) -> float | None:
        if self.plan is None:
            return None
        sent = robot._replace(yaw=robot.yaw + motion.direction)
        # Nearby first, so that a plan which crosses itself cannot mislead.
        position, offset, _ = nearest(self.plan, sent, self._position - 1, self._position + 2, near=self._position)
        if offset > self.max_offset:
            (positions,), (offsets,), _ = self.plan.project(np.array([robot[:2]]))
            position, offset = float(positions[offsets.argmin()]), float(offsets.min())
        if offset > self.max_offset or position >= self.plan.length:
            return None
        self._position = position
        here, there = self.plan.pose_at(position), self.plan.pose_at(position + 2 * CHORD)
        astray = abs(math.remainder(math.atan2(there.y - here.y, there.x - here.x) - sent.yaw, math.tau)) > ASTRAY
        return None if astray and motion.speed > CREEP else position
