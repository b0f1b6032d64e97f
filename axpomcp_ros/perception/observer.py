"""From poses, plans and scans to a run's observations and progress. The node, `Driver` and calibration all use this."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from axpomcp_ros.models.braking import TICK, Braking
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import PERSON, reach_of
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import OFF_ROUTE, Progress
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.courses import Driven, course_of
from axpomcp_ros.perception.lookout import Lookout, View
from axpomcp_ros.perception.near_misses import NearMisses
from axpomcp_ros.perception.obedience import Obedience
from axpomcp_ros.perception.paths import AT_REST, Motion
from axpomcp_ros.perception.run import Run
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.shadows import field_is_out_of_view
from axpomcp_ros.perception.standstill import Standstill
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
WELL_ABOVE = 2.0  # times the forecast, from which near misses raise an alarm
UNFORESEEN = 0.0005  # near misses in a metre that are added to the forecast, since none foresees all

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
        self._use_braking(model.braking or Braking())
        self._level, self._fast_at = 0, -math.inf  # and the last scan at which it was above the slowest
        self._settling, self._step_length = 0, float(model.lengths.mean())
        self.near_misses = NearMisses(model.mps[0], self.course.clearance)
        self._map_fault: Fault | None = None
        self._poses: deque[tuple[float, Pose]] = deque(maxlen=256)
        self._waiting: deque[tuple[float, Beams, Mount]] = deque(maxlen=32)  # for a pose as new as they are
        self._scanned = -math.inf  # the newest scan's stamp
        self._surveyed: View | None = None
        self._measured, self._period = AT_REST, 0.0  # the robot's velocity at the newest scan, and the time before that
        self._risks = [0.0] * len(model.mps)  # by level, as of the newest report
        self.max_risk = model.max_risk  # until the shield has told its own
        self._reported = -math.inf, -math.inf  # the newest report's own stamp, and the one that it was sent with
        warm_up(model)

    @property
    def run(self) -> Run | None:
        return self.course.run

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

    def report(self, now: float = -math.inf) -> Progress | None:
        """The progress, if there is news. There is none with no pose, or once the laser has gone quiet.

        The scan's age is reckoned up to `now`, or to the newest pose if that is later.
        """
        if not self._poses:
            return None
        new_view = False
        if self.view and self.view is not self._surveyed:
            self._survey(self.view, max(now, self.newest_stamp) - self.view.taken)
            new_view = True
        fault = self._standstill.fault or self._map_fault or self._trust.fault or self._obedience.fault
        if not (new_view or fault or self.course.follows_poses):
            return None
        progress = self.course.progress(*self._poses[-1], self.view)
        if fault and (self._standstill.fault or not (progress and progress.fault)):
            progress = Progress(self._poses[-1][0], self.run.id if self.run else 0, OFF_ROUTE, 0.0, fault=fault)
        if progress and progress.features:
            features = np.array(progress.features)
            self._risks = [float(self.model.risk_in(features, level)) for level in range(len(self._risks))]
        own, sent = self._reported
        if progress is None or (progress.stamp == own and not new_view):
            return None
        self._reported = progress.stamp, sent + INSTANT if progress.stamp == own else progress.stamp
        return progress._replace(stamp=self._reported[1], model=self.model.fingerprint)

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
        self._settling = self._level if permitted is None else min(self._level, max(permitted, 0))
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
            self._use_braking(braking)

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

    def _use_braking(self, braking: Braking) -> None:
        self.braking = Braking(*map(float, braking))
        self.lookout.reach = reach_of(self.model.mps[-1], braking, 0.0)

    def _survey(self, view: View, age: float) -> None:
        age, period = (AGES[0] * round(min(max(each, 0), AGES[1]) / AGES[0]) for each in (age, self._period))
        direction, length = view.robot.yaw + self.motion.direction, self.braking.distance(self.model.mps[-1])
        length += (self.model.mps[-1] - self.model.mps[0]) * (age + TICK + self.braking.reaction_time)
        unseen = field_is_out_of_view(view.fan, direction, length, self.course.clearance, PERSON)
        robot = Driven(self.braking, float(self._measured.speed), self._settling, age, period, unseen)
        self._surveyed = view
        self.course.survey(view, self.lookout.walls, lambda metres: self.path(view, metres), robot)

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
        self._measured, self._period = self.velocity(stamp), elapsed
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
            motion, bodies = self._measured, view.things.bodies
            travelling = view.robot._replace(yaw=view.robot.yaw + motion.direction)
            speed = min(motion.speed, top)
            self.near_misses.allow(speed, elapsed, self._allowed(speed))
            if len(bodies):  # a robot that brakes is slower than its mean of late
                speed = min(speed, self._velocity(view.stamp, TICK).speed)
            self.near_misses.add(bodies, travelling, speed, self.braking, view.stamp)

    def _allowed(self, speed: float) -> float:
        """The near misses in a metre that raise no alarm. A route has no forecast but its bound."""
        bound = self.max_risk / self._step_length
        if not isinstance(self.model, Site):
            return bound
        level = self.model.level_of(speed)
        return min(WELL_ABOVE * (min(self._risks[level], self.model.worthwhile[level]) + UNFORESEEN), bound)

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
