"""A simulated robot that drives between stations on a site, among people. Its near misses come from geometry alone."""

import math
from collections import deque
from typing import Any

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.site import Site
from axpomcp_ros.perception.paths import nearest
from axpomcp_ros.shield.gate import ZERO, Command
from axpomcp_ros.simulation import crowd, laser, lidar
from axpomcp_ros.simulation.clutter import cylinders, out_of_date, scatter
from axpomcp_ros.simulation.follower import moved, pursue
from axpomcp_ros.simulation.ways import Ways
from axpomcp_ros.site.floor import map_of
from axpomcp_ros.site.line import Line, Pose

RADIUS = 0.35  # metres
STATIONS = 8  # if none are given
ACCELERATION = 0.5  # m/s^2
NEAREST_TARGET, ARRIVED = 0.5, 0.15  # metres
REST = 1.5  # seconds from reaching a station until it sets off again
LOOKAHEAD = 4  # in reaction times; any less, and the robot weaves
LASER_RANGE, CENTRE = 8.0, Pose(0.0, 0.0, 0.0)
PITCH = math.radians(2)  # by which it rocks as it drives
POSE_ERROR, CORRECTIONS = np.array([0.03, 0.03, 0.008]), 0.25  # the localiser's, and metres between its jumps
ENCOUNTER = 3.0  # seconds within which near misses with one person are one


class World:
    """What stays from day to day: the walls, the stations as [station, (x, y)], and where people gather.

    `map` is the site's, and `floor` what has become of it.
    """

    def __init__(
        self,
        site: Site,
        *,
        people: int,
        boxes: int = 0,
        clutter: int = 0,
        courtesy: float = 0.6,
        stations: np.ndarray | None = None,
        seed: int = 0,
    ) -> None:
        self.site, self.map, self.seed = site, map_of(site), seed
        self.people, self.boxes, self.clutter, self.courtesy = people, boxes, clutter, courtesy
        self.floor = out_of_date(self.map, np.random.default_rng([seed, 5]))
        assert self.floor.floor is not None
        self.drivable = self.floor._replace(floor=self.floor.floor & ~self.map.walls)  # the robot plans on its map too
        self.ways = ways = Ways(self.drivable, RADIUS, np.zeros((0, 3)))
        if stations is None:
            roomy = ways.places[ways.room >= np.median(ways.room)]
            stations = np.random.default_rng([seed, 0]).choice(roomy, STATIONS)
        for x, y in stations:
            if math.dist((x, y), ways.places[ways.nearest(x, y)]) > 2 * RADIUS:
                raise InputError(f"the robot cannot get to the station at ({x:g}, {y:g})")
        self.stations = stations


class SiteRobot:
    """One day, of `trips` trips. The base brakes and reacts as the site says."""

    def __init__(self, world: World, day: int, trips: float = math.inf) -> None:
        self.world, self.site, self.trips_left = world, world.site, trips
        self._rng, crowd_rng, self._noise = (np.random.default_rng([world.seed, day, part]) for part in (1, 2, 3))
        self.standing = scatter(world.floor, world.ways, world.boxes, world.clutter, self._rng)
        self._ways = Ways(world.drivable, RADIUS, self.standing)
        footpaths, habits = Ways(world.floor, crowd.RADIUS, self.standing), np.random.default_rng([world.seed, 4])
        self.crowd = crowd.Crowd(footpaths, world.people, world.courtesy, habits, crowd_rng)
        self._stations = list(dict.fromkeys(self._ways.nearest(x, y) for x, y in world.stations))
        if len(self._stations) < 2:
            raise InputError("the robot needs two stations or more, in different places")
        self._goal, self._position = self._stations[0], 0.0
        self._set_off()
        self.pose, self.speed = self.way.pose_at(0), 0.0
        self.seconds, self.metres, self._arrived = 0.0, 0.0, -math.inf
        self._error, self._corrected_at = np.zeros(3), 0.0
        self.collisions = 0  # near misses
        self._commands: deque[tuple[float, Command]] = deque([(0.0, ZERO)])  # and when each takes effect
        self._met = np.full(world.people, -math.inf)

    @property
    def finished(self) -> bool:
        return self.trips_left <= 0

    @property
    def estimate(self) -> Pose:
        """The pose, as a localiser gives it."""
        return Pose(*(self._error + self.pose).tolist())

    @property
    def plan(self) -> np.ndarray:
        """[point, (x, y)] from the robot to its goal."""
        passed = self.way.positions.searchsorted(self._position, side="right")
        return np.vstack([self.way.pose_at(self._position)[:2], self.way.points[passed:]])

    @property
    def summary(self) -> dict[str, Any]:
        return {"seconds": self.seconds, "metres": self.metres, "near_misses": self.collisions}

    def scan(self, beams: int = 360, mount: Pose = CENTRE) -> laser.Scan:
        discs = np.vstack([self.crowd.legs.reshape(-1, 3), self.standing])
        scan = laser.cast(self.pose.then(mount), self.world.floor, discs, self._noise, beams, LASER_RANGE)
        return laser.flawed(scan, self._noise)

    def cloud(self, sensor: lidar.Lidar) -> np.ndarray:
        """[point, (x, y, z)] in the robot's frame, which does not know that it rocks."""
        things, pitch = np.vstack([self.crowd.cylinders, cylinders(self.standing)]), PITCH * math.sin(self.metres * 3)
        return sensor.cast(self.pose, self.world.floor, things, self._noise, pitch)

    def follow(self) -> Command:
        """What a path follower would ask for: top speed, less what it needs to stop at the station."""
        if self.seconds < self._arrived + REST:
            return ZERO
        left = self.way.length - self._position
        speed = min(self.site.mps[-1], math.sqrt(self.site.braking.deceleration * left))
        ahead = max(NEAREST_TARGET, self.speed * LOOKAHEAD * self.site.braking.reaction_time)
        return pursue(self.pose, self.way.pose_at(self._position + ahead), speed, ahead)

    def move(self, command: Command, seconds: float) -> None:
        braking = self.site.braking
        self._commands.append((self.seconds + braking.reaction_time, command))
        while len(self._commands) > 1 and self._commands[1][0] <= self.seconds + 1e-9:
            self._commands.popleft()
        wanted, *_, turn = self._commands[0][1]
        self.speed = min(max(wanted, self.speed - braking.deceleration * seconds), self.speed + ACCELERATION * seconds)
        turn = turn * self.speed / wanted if wanted else turn  # the base keeps to the curve that it was given
        self.pose = moved(self.pose, (self.speed, 0.0, 0.0, 0.0, 0.0, turn), seconds)
        self.seconds, self.metres = self.seconds + seconds, self.metres + abs(self.speed) * seconds
        if self.metres - self._corrected_at >= CORRECTIONS:
            self._error, self._corrected_at = 0.9 * self._error + self._noise.normal(0, 0.44 * POSE_ERROR), self.metres
        self.crowd.move(seconds, self.pose, self.speed)
        self._count_near_misses()
        self._position = nearest(self.way, self.pose, self._position, self._position + 1, near=self._position)[0]
        if self.way.length - self._position < ARRIVED:
            self.trips_left, self._arrived = self.trips_left - 1, self.seconds
            self._set_off()

    def _set_off(self) -> None:
        start = self._goal
        self._goal = int(self._rng.choice([station for station in self._stations if station != start]))
        way = self._ways.between(start, self._goal)
        assert way
        self.way: Line = way
        self._position = 0.0

    def _count_near_misses(self) -> None:
        """A leg that no wall hides is within the clearance of the line that the robot needs to stop."""
        if self.speed <= self.site.mps[0] + 1e-9:
            return
        legs = self.crowd.legs.reshape(-1, 3)
        along, across = self.pose.relative(legs[:, :2]).T
        gaps = np.hypot((along - self.site.braking.distance(self.speed)).clip(0), across) - legs[:, 2]
        for leg in np.flatnonzero((along > 0) & (gaps < self.site.file.clearance)):
            person, sight_line = leg // 2, np.linspace(self.pose[:2], legs[leg, :2], 100)
            if not self.world.floor.has_wall(*sight_line.T).any():
                if self.seconds - self._met[person] > ENCOUNTER:
                    self.collisions += 1
                self._met[person] = self.seconds
