"""An imagined robot that drives a recording's path at a speed of its own, among the things that were recorded.

The laser saw only what was around the real robot. So once a ghost has gained a few metres on it, the ghost's clock
stands still until the recording has caught up. It so meets what stands once in each pass, and what moves at the rate
that its own speed would. A ghost that the shield holds back falls behind a faster recording, so that people pass it at
their own pace, and it catches up once its way is free.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from axpomcp_ros.calibration.playback import CRUMB, LEAP, PARKED, Planned
from axpomcp_ros.driving.driver import Driver
from axpomcp_ros.driving.shielded_planner import ShieldedPlanner
from axpomcp_ros.models.braking import TICK
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.perception.courses import SiteCourse
from axpomcp_ros.perception.near_misses import Moving, NearMisses
from axpomcp_ros.perception.paths import Motion, along_line
from axpomcp_ros.perception.view import View
from axpomcp_ros.site.line import Line, Pose

LEAD_SECONDS, LONGEST_LEAD = 2.0, 2.5  # how far a ghost may gain: at top speed, and in metres
LONGEST_LAG = 5.0  # metres by which it may fall behind
TRAIL = (
    round(LONGEST_LAG / CRUMB) + 5
)  # crumbs that are kept for that; a ghost that is further back leaves the rest out
CREEP = 0.1  # m/s at which it comes up to a stop
SHORTEST_STOP = 0.5  # seconds
SAME_PLACE = 0.05  # metres
STRETCH = 5.0  # metres for each entry of `times`


class Stop(NamedTuple):
    position: float
    seconds: float  # that it cost the recorded robot
    speed: float  # that this braked from, and took up again


class Interrupted(NamedTuple):
    level: int
    speed: float


class Way(NamedTuple):
    """What lies ahead of the recorded robot, and just behind it. Positions are metres from the recording's start."""

    line: Line
    start: float
    here: float  # of the crumb that the recorded robot has passed last
    crumbs: np.ndarray  # [crumb, (x, y, stamp)]
    stops: list[Stop]

    @staticmethod
    def of(plan: Planned, here: float, before: "Way | None") -> "Way | None":
        """The robot stopped wherever it took much longer than usual. How long it was parked is left out."""
        if len(plan.points) == 0:
            return None
        trail = before.crumbs[before.crumbs[:, 2] < plan.stamps[0]][-TRAIL:] if before else np.zeros((0, 3))
        if len(trail) and math.dist(trail[-1, :2], plan.points[0]) > LEAP:
            trail = trail[:0]
        crumbs = np.vstack([trail, np.column_stack([plan.points, plan.stamps])])
        line, intervals = Line.through(crumbs[:, :2].copy()), np.diff(crumbs[:, 2])
        assert line, "crumbs lie apart"
        start = here - float(line.positions[len(trail)])
        usual = max(float(np.median(intervals)), 1e-3)
        stops = [
            Stop(start + float(position), interval - usual if interval < PARKED else 0.0, CRUMB / usual)
            for position, interval in zip(line.positions, intervals.tolist(), strict=False)
            if interval > 1.5 * usual + SHORTEST_STOP
        ]
        return Way(line, start, here, crumbs, stops)


class Moment(NamedTuple):
    """One scan of the recording."""

    way: Way
    position: float  # of the recorded robot
    elapsed: float  # seconds since the scan before
    view: View
    progress: Progress | None  # None if the observer had nothing to report


def lead_of(driver: Driver) -> float:
    """On a route, evidence belongs to the place where the recorded robot is, so a ghost stays beside it."""
    return min(LEAD_SECONDS * driver.model.mps[-1], LONGEST_LEAD) if driver.model.has_sights else 0.0


class Ghost:
    """It asks for `top` m/s. `shielded` may hold it back. The recording is played to `driver`."""

    def __init__(self, driver: Driver, top: float, shielded: ShieldedPlanner | None, seed: int) -> None:
        self._observer, self._top, self._shielded = driver.observer, top, shielded
        self._braking, self._acceleration = driver.gate.braking, driver.gate.limits.acceleration
        self._longest_lead, self._rng = lead_of(driver), np.random.default_rng(seed)
        self._near_misses = NearMisses(driver.model.mps[0])
        self._lead, self._waits, self._owed = 0.0, True, 0.0
        self._position = self._speed = self._clock = 0.0
        self._interrupted: Interrupted | None = None
        self._last_stop = -math.inf
        self._sent = deque([0.0] * round(self._braking.reaction_time / TICK))  # not yet acted on
        self.judged = 0.0  # metres in which the senses could be trusted
        self.near_misses: list[tuple[float, float]] = []  # their places
        self.times: dict[int, list[float]] = {}  # metres and seconds, for each stretch

    def follow(self, moment: Moment) -> None:
        self._position = max(self._position, moment.way.start)
        arrives = self._waits and self._longest_lead > 0
        if self._waits:
            if self._position > moment.position:
                return
            self._waits, self._owed, self._lead = False, TICK, self._longest_lead * self._rng.uniform(0.5, 1)
        else:
            self._owed += moment.elapsed
        end = moment.way.start + moment.way.line.length
        while (self._owed > TICK / 2 or self._must_catch_up(moment)) and self._position < end:
            self._tick(moment, arrives)
            self._owed, arrives = max(self._owed - TICK, -TICK / 2), False
        self._waits = self._position - moment.position > self._lead or self._position >= end

    def _must_catch_up(self, moment: Moment) -> bool:
        gate = self._shielded.gate if self._shielded and self._longest_lead else None
        held_back = gate is not None and gate.verdict.permitted < len(gate.model.mps) - 1
        return moment.position - self._position > (LONGEST_LAG if held_back else 0)

    def _tick(self, moment: Moment, arrives: bool) -> None:
        way, braking = moment.way, self._braking
        pose = way.line.pose_at(self._position - way.start)
        stop = next((each for each in way.stops if each.position > self._last_stop + SAME_PLACE), None)
        command = min(self._top, max(braking.fastest(stop.position - self._position), CREEP)) if stop else self._top
        self._clock += TICK
        self._sent.append(self._limited(command, moment, pose, arrives))
        slowest, fastest = self._speed - braking.deceleration * TICK, self._speed + self._acceleration * TICK
        self._speed = min(max(self._sent.popleft(), slowest), fastest)

        metres, seconds, stretch = self._speed * TICK, TICK, int(self._position // STRETCH)
        self._position += metres
        if stop and self._position >= stop.position:
            ramps = stop.speed / 2 * (1 / braking.deceleration + 1 / self._acceleration)
            self._last_stop, self._speed, seconds = stop.position, 0.0, seconds + max(stop.seconds - ramps, 0)
        if self._interrupted:
            return
        totals = self.times.setdefault(stretch, [0.0, 0.0])
        totals[0] += metres
        totals[1] += seconds
        if moment.progress and not moment.progress.fault:
            self._count(moment.view, moment.view.corrected(pose), arrives)
            self.judged += metres

    def _limited(self, command: float, moment: Moment, pose: Pose, arrives: bool) -> float:
        """A ghost that `arrives` at a later time may land in an encounter that it never began. That does not count."""
        if self._shielded is None:
            return command
        gate = self._shielded.gate
        before = Interrupted(gate.verdict.permitted, self._speed)
        progress = self._progress(moment, pose)
        limited = self._shielded.limit(Motion(command), self._clock, self._observer.run, progress)[0]
        lost = self._interrupted
        if lost and gate.verdict.permitted >= lost.level and self._speed >= min(lost.speed, command) - 1e-6:
            self._interrupted = None
        if arrives and not self._interrupted and gate.verdict.permitted < before.level:
            self._interrupted = before
        return limited

    def _count(self, view: View, pose: Pose, arrives: bool) -> None:
        counter, robot = self._near_misses, Moving(self._observer.body, self._braking, pose, Motion(self._speed))
        if arrives and robot.would_reach(view.things.bodies):
            counter.begun_unseen(self._clock)
        if counter.add(view.things.bodies, robot, self._clock):
            self.near_misses.append((pose.x, pose.y))

    def _progress(self, moment: Moment, pose: Pose) -> Progress | None:
        assert self._shielded
        way, view, progress = moment.way, moment.view, moment.progress
        if progress and self._longest_lead and not progress.fault:
            here = view._replace(robot=view.corrected(pose))

            def path(metres: np.ndarray) -> np.ndarray:
                return here.place(along_line(way.line, self._position - way.start, pose, 0.0, metres))

            verdict = self._shielded.gate.verdict
            assert isinstance(self._observer.course, SiteCourse)
            own = self._observer.course.progress_along(path, self._speed, min(verdict.driven, verdict.permitted))
            progress = own._replace(footprint=progress.footprint)
        return progress and progress._replace(stamp=self._clock)
