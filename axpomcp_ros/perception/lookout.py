"""From one sensor's scan to what is round the robot."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.clusters import cluster, small_surfaces
from axpomcp_ros.perception.contact import Contact
from axpomcp_ros.perception.free_space import FreeSpace
from axpomcp_ros.perception.holes import NOWHERE, Holes
from axpomcp_ros.perception.laser import deskewed
from axpomcp_ros.perception.paths import AT_REST, Motion
from axpomcp_ros.perception.rivals import Rivals
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.silence import Silence
from axpomcp_ros.perception.sources import Fan, Returns, Sweep
from axpomcp_ros.perception.sweep_timing import SweepTiming
from axpomcp_ros.perception.things import gather
from axpomcp_ros.perception.tracks import Tracks
from axpomcp_ros.perception.view import View
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.site.line import Pose

RANGE = 8.0  # metres within which returns are used, unless the robot needs more to stop
JUMP, FASTEST = 0.1, 4.0  # metres or radians from one scan to the next, and as much more in a second as a robot can go
AGREEMENT = 0.1, 0.1, 0.03  # metres and radians by which a sensor's alignment may differ from the leading sensor's


class Known(NamedTuple):
    """What all of a robot's sensors go by."""

    walls: Walls | None = None
    body: Body = Body()
    reach: float = 0.0  # of the way ahead
    correction: Pose | None = None  # of the localiser's pose, by the sensor that leads; None for that one


class Scan(NamedTuple):
    """One that has been placed."""

    view: View
    taken: float  # the time of its middle beam
    ranges: np.ndarray  # as they came
    usable: bool  # whether enough of its beams are valid
    misplaced: bool  # see `rivals`

    @property
    def fan(self) -> Fan:
        return self.view.fans[0]


class Lookout:
    def __init__(self, settings: Sensing) -> None:
        self.sweep, self.tracks = SweepTiming(settings), Tracks()
        self._silence, self._holes, self._contact, self._free_space = Silence(), Holes(), Contact(), FreeSpace()
        self._rivals = Rivals()
        self.correction = Pose(0.0, 0.0, 0.0)
        self._stamp, self._robot = -math.inf, Pose(0.0, 0.0, 0.0)  # at the scan before

    def on_another_floor(self) -> None:
        self._rivals, self._holes, self.correction = Rivals(), Holes(), Pose(0.0, 0.0, 0.0)
        self._silence.forget_the_map()

    def see(self, sweep: Sweep, known: Known, pose: Pose, stamp: float, velocity: Motion = AT_REST) -> Scan:
        """`pose` is the localiser's, at the stamp."""
        walls, elapsed, self._stamp = known.walls, stamp - self._stamp, stamp
        if walls:
            self.sweep.try_on(sweep.fan, sweep.period, self._aligned(pose), velocity, walls)
        middle, farthest = self.sweep.timing.middle(sweep.duration), max(RANGE, 2 * known.reach)
        own_fan, own = deskewed(sweep.fan, self.sweep.timing.period(sweep.period), velocity, farthest)
        reported = velocity.carries(pose, middle)

        robot = self._align(reported, own, known)
        turned = self._turn_to(robot, elapsed)
        fan, returns = own_fan.placed(robot), own.placed(robot)
        through = self._check_pose(fan, own_fan, reported, walls, elapsed)
        dark = self._darken(fan, sweep, through, turned, elapsed, mapped=walls is not None)

        on_walls = _on_walls(returns, fan, walls)
        histories = self._free_space.update(sweep.with_what_is_low(fan), through, stamp, returns.points, on_walls)
        clusters, members = cluster(returns, on_walls, histories, fan.x, fan.y)
        underneath = self.tracks.cover(known.body, robot, fan)
        owners = self.tracks.update(clusters, fan, elapsed)
        solids = self._other_solids(fan, sweep, known)
        things = gather(returns.points, members, clusters, owners, self.tracks.rows, solids, (fan.x, fan.y))
        touched = self._contact.update(own.points, members, clusters, known.body, robot)
        view = View(stamp, reported, robot, (fan,), things, self.tracks.walkers, touched or underneath)
        usable = sweep.is_usable(fan if dark else sweep.fan)
        return Scan(view, stamp + middle, sweep.scanned, usable, self._rivals.misplaced)

    def _aligned(self, pose: Pose) -> Pose:
        x, y, yaw = self.correction
        return Pose(pose.x + x, pose.y + y, pose.yaw + yaw)

    def _align(self, reported: Pose, own: Returns, known: Known) -> Pose:
        """A sensor that sees few walls must not move what it sees against the robot, so it keeps near the leader."""
        if known.walls and known.correction:
            self.correction = known.correction
            rest = known.walls.correction(self._aligned(reported), own.points, Pose(0.0, 0.0, 0.0))
            parts = zip(known.correction, rest, AGREEMENT, strict=True)
            self.correction = Pose(*(led + min(max(more, -most), most) for led, more, most in parts))
        elif known.walls:
            self.correction = known.walls.correction(reported, own.points, self.correction)
        return self._aligned(reported)

    def _turn_to(self, robot: Pose, elapsed: float) -> float:
        """Radians since the scan before. After a jump of the pose, that is anything, and the past is out of place."""
        before, self._robot = self._robot, robot
        turned = math.remainder(robot.yaw - before.yaw, math.tau)
        if max(math.dist(before[:2], robot[:2]), abs(turned)) <= JUMP + FASTEST * elapsed:
            return turned
        self._free_space.forget()
        return math.pi

    def _check_pose(self, fan: Fan, own_fan: Fan, reported: Pose, walls: Walls | None, elapsed: float) -> np.ndarray:
        """[ray]: whether it passes through a wall."""
        if walls is None:
            return np.zeros(len(fan.ranges), bool)
        through, fit = walls.contradicted(fan)
        self._rivals.update(walls, fit, own_fan.placed(reported), reported.yaw, abs(elapsed))
        return through

    def _darken(
        self, fan: Fan, sweep: Sweep, through: np.ndarray, turned: float, elapsed: float, *, mapped: bool
    ) -> bool:
        """Takes from the fan the beams that have seen nothing, rather than free space. Says whether there are any."""
        if self._rivals.misplaced:
            self._silence.forget_the_map()
        wary = sweep.guessed or (sweep.doubtful and not mapped)
        dark = self._silence.update(sweep.fan, through, elapsed, turned, wary=wary)
        if sweep.answered is not None:
            dark &= ~sweep.answered
        fan.ranges[dark] = math.nan
        return bool(dark.any())

    def _other_solids(self, fan: Fan, sweep: Sweep, known: Known) -> np.ndarray:
        """[place, (x, y)] of what is too low for the fan, and of what gives no return."""
        low = NOWHERE if sweep.low is None else fan._replace(ranges=sweep.low).ends(known.reach + known.body.radius + 1)
        if known.walls is None:
            return low
        holes = self._holes.update(fan, known.reach + 1, known.walls, self._free_space)
        return np.vstack([holes, low[~known.walls.near(low)]]) if len(low) else holes


def _on_walls(returns: Returns, fan: Fan, walls: Walls | None) -> np.ndarray:
    if walls is None:
        return np.zeros(len(returns.points), bool)
    return walls.explain(returns, small_surfaces(returns), fan) & ~returns.touching
