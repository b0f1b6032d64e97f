"""From one scan to what is round the robot."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.clusters import cluster, small_surfaces
from axpomcp_ros.perception.contact import Contact
from axpomcp_ros.perception.free_space import FreeSpace
from axpomcp_ros.perception.holes import NOWHERE, Holes
from axpomcp_ros.perception.laser import Laser, deskewed
from axpomcp_ros.perception.paths import AT_REST, Motion, placed
from axpomcp_ros.perception.rivals import Rivals
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.silence import Silence
from axpomcp_ros.perception.sources import Fan, Returns
from axpomcp_ros.perception.sweep_timing import SweepTiming
from axpomcp_ros.perception.things import Things, gather
from axpomcp_ros.perception.tracks import Tracks
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

RANGE = 8.0  # metres within which returns are used, unless the robot needs more to stop
JUMP, FASTEST = 0.1, 4.0  # metres or radians from one scan to the next, and as much more in a second as a robot can go


class View(NamedTuple):
    """A scan that has been placed. Everything is in the map frame."""

    stamp: float
    taken: float  # the time of its middle beam
    scanned: np.ndarray  # the ranges as they came
    fan: Fan
    usable: bool  # whether enough of its beams are valid
    misplaced: bool  # see `rivals`
    reported: Pose  # the robot, according to its localiser
    robot: Pose  # and according to the walls
    things: Things
    walkers: np.ndarray  # [person, (x, y, vx, vy, id)] of those who have been seen to move
    touched: bool  # see `contact`

    def place(self, path: np.ndarray) -> np.ndarray:
        """[point, (x, y, direction)], given in the robot's frame."""
        return placed(path, *self.robot)

    def corrected(self, pose: Pose) -> Pose:
        """Another pose of the localiser's, moved as the walls have moved the robot's."""
        x, y, yaw = self.reported
        return self.robot.then(Pose(0, 0, -yaw).then(Pose(pose.x - x, pose.y - y, pose.yaw)))


class Lookout:
    """`reach` is how far ahead the robot's steps go."""

    def __init__(self, settings: Sensing) -> None:
        self.settings, self.reach = settings, 0.0
        self.walls: Walls | None = None
        self._rivals: Rivals | None = None
        self.laser, self.sweep = Laser(settings), SweepTiming(settings)
        self._silence, self._holes = Silence(), Holes()
        self._contact = Contact(settings.body_radius)
        self._free_space, self.tracks = FreeSpace(), Tracks()
        self._correction = Pose(0.0, 0.0, 0.0)
        self._stamp, self._robot = -math.inf, Pose(0.0, 0.0, 0.0)  # at the scan before

    @property
    def suggestions(self) -> dict[str, str]:
        """Facts about the laser that its scans show, and that the settings do not state yet."""
        found = self.laser.oddities | self.sweep.oddities
        return {key: value for key, value in found.items() if getattr(self.settings, key) == "auto"}

    def use_map(self, static: Map) -> None:
        self.walls = Walls(static, self.settings.wall_margin)
        self._rivals = Rivals(self.walls)

    def see(self, beams: Beams, pose: Pose, mount: Mount, stamp: float, velocity: Motion = AT_REST) -> View:
        """`pose` is the localiser's, at the stamp."""
        elapsed, self._stamp = stamp - self._stamp, stamp
        still = self.laser.ranges(beams, mount)
        if self.walls:
            self.sweep.try_on(still, beams.period, self._aligned(pose), velocity, self.walls)
        middle = self.sweep.timing.middle(beams.duration)
        own_fan, own = deskewed(still, self.sweep.timing.period(beams.period), velocity, max(RANGE, 2 * self.reach))
        reported = velocity.carries(pose, middle)

        robot = self._align(reported, own)
        turned = self._turn_to(robot, elapsed)
        fan, returns = own_fan.placed(robot), own.placed(robot)
        through = self._check_pose(fan, own_fan, reported, elapsed)
        dark = self._darken(fan, still, through, turned, elapsed)

        on_walls = self._on_walls(returns, fan)
        histories = self._free_space.update(fan, through, stamp, returns.points, on_walls)
        clusters, members = cluster(returns, on_walls, histories, fan.x, fan.y)
        owners = self.tracks.update(clusters, fan, elapsed)
        things = gather(
            returns.points, members, clusters, owners, self.tracks.rows, self._in_holes(fan), (fan.x, fan.y)
        )
        touched = self._contact.update(returns.points, members, clusters, robot)
        usable = still.is_usable and (not dark or fan.is_usable)
        scan = stamp, stamp + middle, beams.ranges, fan, usable, self._misplaced
        return View(*scan, reported, robot, things, self.tracks.walkers, touched)

    @property
    def _misplaced(self) -> bool:
        return self._rivals is not None and self._rivals.misplaced

    def _aligned(self, pose: Pose) -> Pose:
        x, y, yaw = self._correction
        return Pose(pose.x + x, pose.y + y, pose.yaw + yaw)

    def _align(self, reported: Pose, own: Returns) -> Pose:
        if self.walls:
            self._correction = self.walls.correction(reported, own.points, self._correction)
        return self._aligned(reported)

    def _turn_to(self, robot: Pose, elapsed: float) -> float:
        """Radians since the scan before. After a jump of the pose, that is anything, and the past is out of place."""
        before, self._robot = self._robot, robot
        turned = math.remainder(robot.yaw - before.yaw, math.tau)
        if max(math.dist(before[:2], robot[:2]), abs(turned)) <= JUMP + FASTEST * elapsed:
            return turned
        self._free_space.forget()
        return math.pi

    def _check_pose(self, fan: Fan, own_fan: Fan, reported: Pose, elapsed: float) -> np.ndarray:
        """[ray]: whether it passes through a wall."""
        if not (self.walls and self._rivals):
            return np.zeros(len(fan.ranges), bool)
        through, fit = self.walls.contradicted(fan)
        self._rivals.update(fit, own_fan.placed(reported), reported.yaw, abs(elapsed))
        return through

    def _darken(self, fan: Fan, still: Fan, through: np.ndarray, turned: float, elapsed: float) -> bool:
        """Takes from the fan the beams that have seen nothing, rather than free space. Says whether there are any."""
        if self._misplaced:
            self._silence.forget_the_map()
        wary = self.laser.is_guessing if self.walls else self.laser.is_in_doubt
        dark = self._silence.update(still, through, elapsed, turned, wary=wary)
        fan.ranges[dark] = math.nan
        return bool(dark.any())

    def _on_walls(self, returns: Returns, fan: Fan) -> np.ndarray:
        if self.walls is None:
            return np.zeros(len(returns.points), bool)
        return self.walls.explain(returns, small_surfaces(returns), fan) & ~returns.touching

    def _in_holes(self, fan: Fan) -> np.ndarray:
        if self.walls is None:
            return NOWHERE
        return self._holes.update(fan, self.reach + 1, self.walls, self._free_space)
