"""From one scan to the sight of each step ahead."""

import functools
import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.trip import ASIDE, BLIND, CLOSE, FAR, FREE, NEAR, OBSTACLE, SHADED
from axpomcp_ros.perception import fields, shadows, tracks
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.compiling import compiled
from axpomcp_ros.perception.darkness import Darkness
from axpomcp_ros.perception.fields import Sweeps
from axpomcp_ros.perception.fixtures import Fixtures
from axpomcp_ros.perception.paths import AT_REST, Motion
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

RANGE = 8.0  # metres within which returns are used, unless the robot needs more to stop
FINEST = 0.03  # metres between the returns that are kept

FIXTURE_DOUBT = 0.04  # metres
HIDDEN_DRIFT = 1.0  # m/s at which somebody may come out of hiding
# A step has the first of these sights whose margin, in units of the doubt about its course, something comes within.
SEEN = ((0.0, OBSTACLE), (0.6, CLOSE), (1.2, NEAR), (2.0, ASIDE), (3.0, FAR))
HIDDEN = ((0.5, BLIND), (0.9, SHADED))
FIELD_OF_VIEW = math.radians(80)  # to either side of the way that the robot goes, which the laser must see


class Fit(NamedTuple):
    """Of a scan to the map, as shares of its beams."""

    through: float  # that pass through a wall
    returns: float  # that end on something
    ending: float  # that end on a wall
    dark: float  # that were taken to have failed


class View(NamedTuple):
    """A scan that has been placed. Arrays are [point, (x, y, ...)] in the map frame."""

    stamp: float
    scanned: np.ndarray  # the ranges as they came
    beams: Beams  # as if the laser were upright and at rest, with those that have failed made invalid
    reported: Pose  # the robot, according to its localiser
    robot: Pose  # and according to the walls
    laser: Pose
    things: np.ndarray  # see `fields`: the unmapped returns, and then the tracks that have just gone out of view
    returns: int  # how many of those are returns
    people: np.ndarray  # the tracks that are new, or have been seen to move
    fit: Fit

    @property
    def points(self) -> np.ndarray:
        return np.ascontiguousarray(self.things[: self.returns, :2])

    def place(self, path: np.ndarray) -> np.ndarray:
        """[point, (x, y, direction)], given in the robot's frame."""
        placed = np.add(path, (0, 0, self.robot.yaw), order="C")
        placed[:, :2] = self.robot.place(path[:, :2])
        return placed

    def corrected(self, pose: Pose) -> Pose:
        """Another pose of the localiser's, moved as the walls have moved the robot's."""
        x, y, yaw = self.reported
        return self.robot.then(Pose(0, 0, -yaw).then(Pose(pose.x - x, pose.y - y, pose.yaw)))

    def sees(self, points: np.ndarray) -> np.ndarray:
        """Whether a valid beam has passed each point."""
        dx, dy = points[:, 0] - self.laser.x, points[:, 1] - self.laser.y
        distances = np.hypot(dx, dy)
        ranges = self.beams.towards(np.arctan2(dy, dx) - self.laser.yaw)
        return (ranges >= distances) & (distances <= self.beams.reach)


class Lookout:
    """`clearance` is the stopping field's, and `reach` how far ahead its steps go."""

    def __init__(self, settings: Sensing, clearance: float) -> None:
        self.settings, self.clearance = settings, clearance
        self.walls: Walls | None = None
        self.reach = 0.0
        self.tracks, self._stamp = tracks.Tracks(), -math.inf
        self._fixtures, self._correction = Fixtures(), np.zeros(3)
        self._darkness = Darkness()
        self._hidden_in: View | None = None
        self._hidden = np.zeros(0)

    def use_map(self, static: Map) -> None:
        self.walls = Walls(static, self.settings.wall_margin)

    def see(self, beams: Beams, reported: Pose, mount: Mount, stamp: float, velocity: Motion = AT_REST) -> View:
        """`reported` is the robot's pose at the middle beam."""
        elapsed, self._stamp = stamp - self._stamp, stamp
        beams = (beams.mirrored() if mount.upside_down else beams).straightened(velocity.turn)
        fan = beams.first + mount.pose.yaw, beams.increment, max(RANGE, 2 * self.reach)
        creep = velocity.forward * beams.period, velocity.sideways * beams.period
        own, touching = _returns(beams.ranges, beams.too_close, fan, mount.pose[:2], creep, self.settings.body_radius)
        if self.walls:
            self._correction = self.walls.correction(reported, own, self._correction)
        robot = Pose(*(self._correction + reported).tolist())
        laser, points = robot.then(mount.pose), robot.place(own)
        through, returns, ending, scanned = np.zeros(len(beams.ranges), bool), 0.0, 0.0, beams.ranges
        if self.walls:
            points = points[touching | ~self.walls.near(points)]
            through, returns, ending = self.walls.contradicted(laser, beams)
        dark = self._darkness.update(beams, through, elapsed)
        if beams.all_zero and not self.walls:
            dark[:] = True  # only a map can show that there really is nothing around
        fit = Fit(np.count_nonzero(through) / len(dark), returns, ending, np.count_nonzero(dark) / len(dark))
        beams = beams._replace(ranges=np.where(dark, np.nan, scanned)) if fit.dark else beams
        fixed = self._fixtures.update(points, laser, beams, stamp)
        followed = self.tracks.update(points[~fixed], laser.x, laser.y, beams.increment, elapsed)
        things = np.concatenate([_standing(points[fixed], 0, FIXTURE_DOUBT, 0), followed])
        return View(stamp, scanned, beams, reported, robot, laser, things, len(points), self.tracks.people, fit)

    def sights(self, view: View, swept: Sweeps, path: np.ndarray) -> tuple[int, ...]:
        """One for each manoeuvre. `path` is where the robot is at each of their moments, in the map frame."""
        if self._hidden_in is not view:
            self._hidden_in, self._hidden = view, self._hiding(view)
        margins = (fields.margins(each, swept, path, self.clearance).tolist() for each in (view.things, self._hidden))
        return tuple(max(_graded(a, SEEN), _graded(b, HIDDEN)) for a, b in zip(*margins, strict=True))

    def _hiding(self, view: View) -> np.ndarray:
        """As things: where somebody could be without being seen."""
        beams = view.beams
        places = shadows.hiding_places(beams.ranges, beams.first, beams.increment, tracks.PERSON, self.reach + 1)
        places = view.laser.place(places)
        if self.walls:
            places = places[~self.walls.near(places, tracks.PERSON)]
        return _standing(places, tracks.PERSON, tracks.DOUBT, HIDDEN_DRIFT)

    def field_is_out_of_view(self, view: View, direction: float, length: float) -> bool:
        beams, bearing = view.beams, direction - view.laser.yaw
        dark = shadows.has_gap(
            beams.ranges, beams.first, beams.increment, bearing - FIELD_OF_VIEW, bearing + FIELD_OF_VIEW
        )
        return dark or beams.reach < length + self.clearance


@functools.cache
def warm_up() -> None:
    """Compiles every loop, or loads it from the cache."""
    lookout, swept = Lookout(Sensing(), 0.5), fields.steps_ahead([0.5, 1.0], Braking())[1]
    lookout.use_map(Map(np.zeros((2, 2), bool), 1.0, (0.0, 0.0)))
    beams = Beams(np.ones(8), 0.0, 0.1, 2.0, np.zeros(8, bool))
    view = lookout.see(beams, Pose(0.0, 0.0, 0.0), Sensing().mount, 0.0)
    lookout.sights(view, swept, np.zeros((len(swept.times), 3)))
    lookout.field_is_out_of_view(view, 0.0, 1.0)
    fields.holds_any(view.points, 0.0, 0.0, 0.0, 1.0, 0.5)


def _standing(points: np.ndarray, radius: float, doubt: float, drift: float) -> np.ndarray:
    """As things for `fields`."""
    things = np.empty((len(points), fields.DRIFT + 1))
    things[:, :2], things[:, 2:] = points, (0, 0, radius, doubt, drift)
    return things


def _graded(margin: float, grades: tuple[tuple[float, int], ...]) -> int:
    for limit, sight in grades:
        if margin <= limit:
            return sight
    return FREE


@compiled
def _returns(
    ranges: np.ndarray, too_close: np.ndarray, fan: tuple, laser: tuple, creep: tuple, body: float
) -> tuple[np.ndarray, np.ndarray]:
    """[return, (x, y)] in the robot's frame, thinned out; and whether each was too close to measure.

    The robot moves by `creep` from one beam to the next.
    """
    first, increment, farthest = fan
    points, touching, count = np.empty((len(ranges), 2)), np.empty(len(ranges), np.bool_), 0
    for beam in range(len(ranges)):
        if not ranges[beam] <= farthest:
            continue
        x = laser[0] + ranges[beam] * math.cos(first + increment * beam)
        y = laser[1] + ranges[beam] * math.sin(first + increment * beam)
        if x**2 + y**2 < body**2:
            continue
        from_middle = beam - (len(ranges) - 1) / 2
        x, y = x + creep[0] * from_middle, y + creep[1] * from_middle
        repeats = count > 0 and (x - points[count - 1, 0]) ** 2 + (y - points[count - 1, 1]) ** 2 < FINEST**2
        if too_close[beam] or not repeats:
            points[count, 0], points[count, 1], touching[count] = x, y, too_close[beam]
            count += 1
    return points[:count], touching[:count]
