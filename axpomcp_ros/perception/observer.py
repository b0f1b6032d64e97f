"""From poses, plans and scans to a run's observations and progress. The node, `Driver` and calibration all use this."""

import math
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import OFF_ROUTE, UNSEEN, Progress, Trip
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.courses import course_of
from axpomcp_ros.perception.lookout import Lookout, View
from axpomcp_ros.perception.near_misses import NearMisses
from axpomcp_ros.perception.obedience import Obedience
from axpomcp_ros.perception.paths import AT_REST, Motion
from axpomcp_ros.perception.run import Run
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.sights import Sights
from axpomcp_ros.perception.standstill import Standstill
from axpomcp_ros.perception.steps import steps_ahead
from axpomcp_ros.perception.trust import Fault, Trust
from axpomcp_ros.perception.warming import warm_up
from axpomcp_ros.shield import causes
from axpomcp_ros.site.geometry import Mount, between
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

TIME_JUMP = 1.0  # seconds back, beyond which a stamp is a new timeline rather than a late message
POSE_GAP = 0.5  # the longest that a scan's pose is interpolated across
FARTHEST = 1e9  # metres or radians; a pose beyond this is no pose
MAX_YAW_ERROR = 1.0  # radians, as a standard deviation
VARIANCES = 0, 7, 35  # of x, y and yaw, on the diagonal of a pose's covariance
MEASURED_OVER = 0.3  # seconds of poses that give the robot's own velocity
AGES = 0.05, 1.0  # seconds: the steps in which a scan's age is counted, and the most; the shield drops an older one
INSTANT = 1e-6  # by which a report that has only a newer scan is dated after the one before

OTHER_MAP = causes.WRONG_MAP, "the map that was received is not the one that the site was made from"


class Observer:
    """Messages may come in any order. Making one compiles its loops or loads them, so no scan ever waits for that."""

    def __init__(self, model: SpeedModel, settings: Sensing | None = None) -> None:
        self.model, self.settings = model, settings or Sensing()
        self.course = course_of(model, self.settings)
        self.lookout = Lookout(self.settings)
        if self.course.map:
            self.lookout.use_map(self.course.map)
        self.view: View | None = None  # the newest
        self.motion, self._trust, self._obedience = AT_REST, Trust(), Obedience(model.mps[-1])
        self._standstill = Standstill()
        self._cut_steps(model.braking or Braking())
        self._level, self._fast_at = 0, -math.inf  # and the last scan at which it was above the slowest
        self._settling = 0
        self.near_misses = NearMisses(model.mps[0], self.course.clearance)
        self._map_fault: Fault | None = None
        self._poses: deque[tuple[float, Pose]] = deque(maxlen=256)
        self._waiting: deque[tuple[float, Beams, Mount]] = deque(maxlen=32)  # for a pose as new as they are
        self._scanned = -math.inf  # the newest scan's stamp
        self._sights: Sights | None = None  # of the view that the next two are from
        self._trip, self._end_points = Trip(), np.zeros((0, 2))
        self._reported = -math.inf, -math.inf  # the newest report's own stamp, and the one that it was sent with
        warm_up()

    @property
    def run(self) -> Run | None:
        return self.course.run

    @property
    def step_ends(self) -> tuple[float, ...]:
        """Metres from where the newest scan was taken."""
        return self._steps.ends

    @property
    def people(self) -> np.ndarray:
        """[person, (x, y, vx, vy, id)] in the map frame, as of the newest scan."""
        return self.lookout.tracks.people

    @property
    def waits_for_pose(self) -> bool:
        """Whether a scan is newer than every pose."""
        return bool(self._waiting)

    @property
    def newest_stamp(self) -> float:
        """Of the poses."""
        return self._poses[-1][0] if self._poses else -math.inf

    def velocity(self, stamp: float) -> Motion:
        """The robot's own, as its poses show it."""
        return self._velocity(stamp, MEASURED_OVER)

    def alarm(self, max_risk: float) -> str | None:
        """A sentence, if the robot's near misses are significantly more than that bound allows."""
        return self.near_misses.excess(max_risk / float(self.model.lengths.mean()))

    def report(self, now: float = -math.inf) -> Progress | None:
        """The progress, if there is news. There is none with no pose, or once the laser has gone quiet.

        The scan's age is reckoned up to `now`, or to the newest pose if that is later.
        """
        if not self._poses:
            return None
        new_view = False
        if self.view and not (self._sights and self._sights.view is self.view):
            self._survey(self.view, max(now, self.newest_stamp) - self.view.taken)
            new_view = True
        fault = self._standstill.fault or self._map_fault or self._trust.fault or self._obedience.fault
        if not (new_view or fault or self.course.follows_poses):
            return None
        progress = self.course.progress(*self._poses[-1], self.view, self._trip, self._end_points)
        if fault and (self._standstill.fault or not (progress and progress.fault)):
            progress = Progress(self._poses[-1][0], self.run.id if self.run else 0, OFF_ROUTE, 0.0, fault=fault)
        own, sent = self._reported
        if progress is None or (progress.stamp == own and not new_view):
            return None
        self._reported = progress.stamp, sent + INSTANT if progress.stamp == own else progress.stamp
        return progress._replace(stamp=self._reported[1], model=self.model.fingerprint)

    def report_along(self, path: Callable[[np.ndarray], np.ndarray], driven: int, permitted: int) -> Progress | None:
        """The newest report of a site, for a robot nearby that takes another `path` and has these levels."""
        trip, end_points = self._trip_along(path(self._steps.metres), _settling(driven, permitted))
        if UNSEEN in self._trip.sights:
            trip = trip._replace(sights=self._trip.sights)
        return self.course.progress(*self._poses[-1], self.view, trip, end_points)

    def path(self, view: View, metres: np.ndarray) -> np.ndarray:
        """[distance, (x, y, direction)] in the map frame: where the robot goes next."""
        return view.place(self.course.path(view.reported, self.motion, metres))

    def on_map(self, static: Map) -> None:
        """A route takes its walls from here. A site has its own, and checks that they are the same."""
        if self.course.map:
            self._map_fault = None if self.course.map.resembles(static) else OTHER_MAP
        else:
            self.lookout.use_map(static)

    def on_covariance(self, covariance: Sequence[float]) -> None:
        """The localiser's own, as the 36 entries of a ROS pose. It holds until the next one."""
        x, y, yaw = (covariance[i] for i in VARIANCES)
        most = self.settings.max_pose_error**2
        self._trust.pose_is_uncertain = not (x <= most and y <= most and yaw <= MAX_YAW_ERROR**2)

    def on_plan(self, points: np.ndarray, fault: Fault | None = None) -> None:
        """[point, (x, y)] in the map frame. It holds until the next one; with no points, there is no plan."""
        self.course.on_plan(points, fault)

    def on_command(self, motion: Motion) -> None:
        self.motion = motion if math.isfinite(sum(motion)) else AT_REST

    def on_speed(self, level: int, permitted: int | None = None) -> None:
        """The level that the robot is driven at now. It may be braking to the `permitted` one."""
        self._level = min(max(level, 0), len(self.model.actions) - 1)
        self._settling = self._level if permitted is None else _settling(self._level, permitted)
        self.course.on_speed(self._level)

    def on_cap(self, cap: float | None) -> None:
        """In m/s; or None while the robot is not driven through the shield."""
        self._obedience.cap = cap

    def on_stop(self, *, stopping: bool, insisting: bool) -> None:
        """Whether the shield's last command was zero, and whether such commands keep coming."""
        self._standstill.on_command(stopping=stopping, insisting=insisting)

    def on_braking(self, braking: Braking) -> None:
        """As the shield reckons with it. What no robot could have is ignored."""
        if braking != self.braking and 0.01 <= braking.deceleration < math.inf and 0 <= braking.reaction_time <= 10:
            self._cut_steps(braking)

    def on_scan(self, beams: Beams, stamp: float, mount: Mount | None = None) -> None:
        if self._scanned - TIME_JUMP < stamp <= self._scanned or not (len(beams.ranges) and math.isfinite(stamp)):
            return  # late, a duplicate, or empty
        self._scanned = stamp
        self._waiting.append((stamp, beams, mount or self.settings.mount))
        self._use_scans()

    def on_pose(self, pose: Pose, stamp: float) -> None:
        last = self._poses[-1][0] if self._poses else -math.inf
        if last - TIME_JUMP < stamp <= last or not math.isfinite(stamp):
            return
        if not all(abs(part) < FARTHEST for part in pose):
            pose = Pose(math.nan, math.nan, math.nan)
        if not self.course.on_pose(pose, stamp - last):
            self._poses.clear()  # no scan is placed by a pose from before the break
            self.view = None
        self._poses.append((stamp, pose))
        self._use_scans()
        self.course.after_pose()

    def _cut_steps(self, braking: Braking) -> None:
        self.braking, self._steps = braking, steps_ahead(tuple(self.model.mps), braking, 0.0)
        self.lookout.reach = self._steps.ends[-1]

    def _survey(self, view: View, age: float) -> None:
        age = AGES[0] * round(min(max(age, 0), AGES[1]) / AGES[0])
        self._steps = steps = steps_ahead(tuple(self.model.mps), self.braking, age)
        self._sights = Sights(view, self.lookout.walls, self.course.clearance, steps, age)
        path = self.path(view, steps.metres)
        self._trip, self._end_points = self._trip_along(path, self._settling)
        if self._sights.field_is_out_of_view(view.robot.yaw + self.motion.direction):
            self._trip = self._trip._replace(sights=(UNSEEN,) * len(steps.ends))

    def _trip_along(self, path: np.ndarray, level: int) -> tuple[Trip, np.ndarray]:
        """With the points at which its steps end."""
        assert self._sights
        ends = self._sights.steps.ends
        return Trip(ends, self._sights.along(path), speed=level), path[-len(ends) :, :2]

    def _use_scans(self) -> None:
        while self._waiting and self._poses:
            stamp, beams, mount = self._waiting[0]
            if self._poses[-1][0] < stamp <= self._scanned:
                return
            self._waiting.popleft()
            pose = self._pose_at(stamp)
            if pose and math.isfinite(sum(pose) + sum(mount.pose)):
                self._use_scan(beams, pose, mount, stamp)

    def _use_scan(self, beams: Beams, pose: Pose, mount: Mount, stamp: float) -> None:
        ended = stamp + self.lookout.sweep.timing.middle(beams.duration) + abs(beams.duration) / 2
        velocity = self._velocity(ended, abs(beams.duration)) if beams.duration else AT_REST
        elapsed = min(abs(stamp - self.view.stamp), POSE_GAP) if self.view else 0.0
        self.view = view = self.lookout.see(beams, pose, mount, stamp, velocity)
        self._trust.check(view, mount, driven=self._level > 0, direction=self.motion.direction)
        self._obedience.check(view, self.braking)
        self._standstill.check(view, self.braking)
        if self._trust.fault:
            self.course.on_fault()
        else:
            self.course.on_view(view, self.lookout.walls)
            self._count_near_miss(view, elapsed)

    def _count_near_miss(self, view: View, elapsed: float) -> None:
        """Only while the shield lets the robot go fast, or it brakes from that: a jump of the pose is no speed."""
        top = self.model.mps[-1]
        self._fast_at = view.stamp if self._level else self._fast_at
        if abs(view.stamp - self._fast_at) <= self.braking.reaction_time + top / self.braking.deceleration:
            motion = self.velocity(view.stamp)
            travelling = view.robot._replace(yaw=view.robot.yaw + motion.direction)
            self.near_misses.add(
                view.things.bodies, travelling, min(motion.speed, top), self.braking, view.stamp, elapsed
            )

    def _velocity(self, until: float, seconds: float) -> Motion:
        """Over those seconds; or over the last ones, if the poses do not yet go so far."""
        until, seconds = min(until, self._poses[-1][0]), max(seconds, 0.1)
        before, after = self._pose_at(until - seconds), self._pose_at(until)
        if not (before and after and math.isfinite(sum(before) + sum(after))):
            return AT_REST
        turn = math.remainder(after.yaw - before.yaw, math.tau)
        x, y, _ = Pose(0, 0, -before.yaw - turn / 2).then(Pose(after.x - before.x, after.y - before.y, 0))
        return Motion(x / seconds, y / seconds, turn / seconds)

    def _pose_at(self, stamp: float) -> Pose | None:
        later = None
        for time, pose in reversed(self._poses):
            if time <= stamp:
                if later and later[0] - time <= POSE_GAP and math.isfinite(sum(pose) + sum(later[1])):
                    return between(pose, later[1], (stamp - time) / (later[0] - time))
                return pose if stamp - time < 0.05 else None
            later = time, pose
        return None


def _settling(driven: int, permitted: int) -> int:
    """The level that a trip begins at: the one that the robot is driven at, or is braking to."""
    return min(driven, max(permitted, 0))
