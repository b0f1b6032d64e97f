"""From poses, plans and scans to a run's observations and progress. The node, `Driver` and calibration all use this."""

import math
from collections.abc import Sequence

import numpy as np

from axpomcp_ros.models.braking import TICK, Braking
from axpomcp_ros.models.footprint import Footprint
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import PERSON, reach_of
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import OFF_ROUTE, Progress
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.body import Body, body_of
from axpomcp_ros.perception.courses import FARTHEST, course_of
from axpomcp_ros.perception.near_misses import NearMisses
from axpomcp_ros.perception.obedience import Obedience
from axpomcp_ros.perception.paths import AT_REST, Motion
from axpomcp_ros.perception.poses import POSE_GAP, Poses
from axpomcp_ros.perception.prospect import Driven
from axpomcp_ros.perception.run import Run
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.sensors import TIME_JUMP, Reading, Sensors
from axpomcp_ros.perception.shadows import field_is_out_of_view
from axpomcp_ros.perception.standstill import Standstill
from axpomcp_ros.perception.trust import POSE_UNCERTAIN, Fault
from axpomcp_ros.perception.view import AT_ONCE, View
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.perception.warming import warm_up
from axpomcp_ros.perception.witness import Witness
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

MAX_YAW_ERROR = 1.0  # radians, as a standard deviation
VARIANCES = 0, 7, 35  # of x, y and yaw, on the diagonal of a pose's covariance
MEASURED_OVER = 0.3  # seconds of poses that give the robot's own velocity
AGES = 0.05, 1.0  # seconds: the steps in which a scan's age is counted, and the most; the shield drops an older one
INSTANT = 1e-6  # by which a report that has only a newer scan is dated after the one before
WELL_ABOVE = 2.0  # times the forecast, from which near misses raise an alarm
UNFORESEEN = 0.0005  # near misses in a metre that are added to the forecast, since none foresees all


class Observer:
    """Messages may come in any order. Making one compiles its loops or loads them, so no scan ever waits for that.

    `sites` are those of other floors.
    """

    def __init__(self, model: SpeedModel, settings: Sensing | None = None, sites: Sequence[SpeedModel] = ()) -> None:
        self.model, self.settings = model, settings or Sensing()
        self.course, self.sensors = course_of(model, self.settings, sites), Sensors(self.settings)
        if self.course.map:
            self.sensors.use_map(self.course.map)
        self.on_footprint(())
        self.poses, self.motion = Poses(), AT_REST
        self._obedience, self._standstill = Obedience(model.mps[-1]), Standstill()
        self._use_braking(model.braking or Braking())
        self._level, self._fast_at = 0, -math.inf  # and the last scan at which it was above the slowest
        self._settling, self._step_length = 0, float(model.lengths.mean())
        self.near_misses = NearMisses(model.mps[0])
        self.witness, self.forecast = Witness(self.near_misses, model.mps[-1]), 0.0  # of the near misses so far
        self.unshielded = False  # whether the robot goes as fast as it likes, as a recorded one does
        self._pose_fault: Fault | None = None
        self._surveyed: View | None = None
        self.measured = AT_REST  # the robot's velocity
        self._measured_at: View | None = None
        self._risks = [0.0] * len(model.mps)  # by level, as of the newest report
        self.max_risk = model.max_risk  # until the shield has told its own
        self._reported = -math.inf, -math.inf  # the newest report's own stamp, and the one that it was sent with
        warm_up(model)

    @property
    def run(self) -> Run | None:
        return self.course.run

    @property
    def view(self) -> View | None:
        """The newest."""
        return self.sensors.view

    @property
    def walls(self) -> Walls | None:
        return self.sensors.known.walls

    @property
    def body(self) -> Body:
        return self.sensors.known.body

    @property
    def reach(self) -> float:
        """How far ahead the robot's way goes."""
        return self.sensors.known.reach

    def velocity(self, stamp: float) -> Motion:
        """The robot's own, as its poses show it."""
        return self.poses.velocity(stamp, MEASURED_OVER)

    def report(self, now: float = -math.inf) -> Progress | None:
        """The progress, if there is news. There is none with no pose, or once every sensor has gone quiet.

        A scan's age is reckoned up to `now`, or to the newest pose if that is later.
        """
        if not self.poses:
            return None
        new_view = False
        if self.view and self.view is not self._surveyed:
            self._survey(self.view, max(now, self.poses.newest_stamp))
            new_view = True
        fault = self._standstill.fault or self._footprint_fault or self._senses_fault or self._obedience.fault
        if not (new_view or fault or self.course.follows_poses):
            return None
        progress = self.course.progress(*self.poses[-1], self.view)
        if fault and (self._standstill.fault or not (progress and progress.fault)):
            progress = Progress(self.poses.newest_stamp, self.run.id if self.run else 0, OFF_ROUTE, 0.0, fault=fault)
        if progress and progress.features:
            features = np.array(progress.features)
            self._risks = [float(self.model.risk_in(features, level)) for level in range(len(self._risks))]
        own, sent = self._reported
        if progress is None or (progress.stamp == own and not new_view):
            return None
        self._reported = progress.stamp, sent + INSTANT if 0 <= sent - progress.stamp < AT_ONCE else progress.stamp
        return progress._replace(stamp=self._reported[1], model=self.model.fingerprint, footprint=self.footprint)

    def path(self, view: View, metres: np.ndarray) -> np.ndarray:
        """[distance, (x, y, direction)] in the map frame: where the robot goes next."""
        return view.place(self.course.path(view.reported, self.motion, metres))

    def on_map(self, static: Map) -> None:
        self.sensors.use_map(static)
        self.course.on_map(static)

    def on_footprint(self, footprint: Footprint, fault: Fault | None = None) -> None:
        """With no corners, the robot has the shape that the settings state. A `fault` holds until the next one."""
        self.footprint, self._footprint_fault = footprint or self.settings.footprint, fault
        body = body_of(self.footprint, self.settings, self.course.clearance)
        self.sensors.known = self.sensors.known._replace(body=body)

    def on_covariance(self, covariance: Sequence[float]) -> None:
        """The localiser's own, as the 36 entries of a ROS pose. It holds until the next one."""
        x, y, yaw = (covariance[i] for i in VARIANCES)
        most = self.settings.max_pose_error**2
        self._pose_fault = None if x <= most and y <= most and yaw <= MAX_YAW_ERROR**2 else POSE_UNCERTAIN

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

    def on_scan(self, reading: Reading, stamp: float, mount: Mount | None = None, name: str = "") -> None:
        """A laser's, or a cloud. A sensor with no `name` is known by its place."""
        if not isinstance(reading, Beams):
            mount = Mount(Pose(*reading.origin[:2], 0.0))
        elif not len(reading.ranges):
            return
        mount = mount or self.settings.mount
        if math.isfinite(stamp + sum(mount.pose)):
            self.sensors.add(reading, stamp, mount, name)
            self._use_scans()

    def on_pose(self, pose: Pose, stamp: float) -> None:
        last = self.poses.newest_stamp
        if last - TIME_JUMP < stamp <= last or not math.isfinite(stamp):
            return
        if not all(abs(part) < FARTHEST for part in pose):
            pose = Pose(math.nan, math.nan, math.nan)
        if not self.course.on_pose(pose, stamp - last):
            self.poses.clear()
            self.sensors.forget()
        self.poses.append((stamp, pose))
        self._use_scans()
        self.course.after_pose()

    @property
    def _senses_fault(self) -> Fault | None:
        return self._pose_fault or self.sensors.fault

    def _use_braking(self, braking: Braking) -> None:
        self.braking = Braking(*map(float, braking))
        self.sensors.known = self.sensors.known._replace(reach=reach_of(self.model.mps[-1], braking, 0.0))

    def _survey(self, view: View, now: float) -> None:
        lateness = self.sensors.lateness(view.robot.yaw + self.motion.direction, now)
        age, period = (AGES[0] * round(min(max(each, 0), AGES[1]) / AGES[0]) for each in lateness)
        speed, unseen = float(self.measured.speed), self._is_out_of_view(view, age)
        robot = Driven(self.body, self.braking, self.motion, speed, self._settling, age, period, unseen)
        self._surveyed = view
        self.course.survey(view, self.walls, lambda metres: self.path(view, metres), robot)

    def _is_out_of_view(self, view: View, age: float) -> bool:
        """Part of the stopping field. A body that swings round moves backwards too."""
        slowest, top, ahead = self.model.mps[0], self.model.mps[-1], self.motion.direction
        length = self.braking.distance(top) + (top - slowest) * (age + TICK + self.braking.reaction_time)
        return any(
            field_is_out_of_view(view.fans, view.robot.yaw + direction, length, self.body.extent(direction), PERSON)
            for direction in ([ahead, ahead + math.pi] if self.motion.swings(self.body.radius) else [ahead])
        )

    def _use_scans(self) -> None:
        for own in self.sensors.see(self.poses, driven=self._level > 0, direction=self.motion.direction):
            view, elapsed = self.view, 0.0
            assert view
            if view.follows(self._measured_at):
                elapsed = min(abs(view.stamp - (self._measured_at or view).stamp), POSE_GAP)
                self.measured, self._measured_at = self.velocity(view.stamp), view
                self._obedience.check(view, self.braking)
                self._standstill.check(view, self.braking)
            if self._senses_fault:
                self.course.on_fault()
            else:
                self.course.on_view(view, self.walls)
                self._count_near_miss(own, elapsed)

    def _count_near_miss(self, view: View, elapsed: float) -> None:
        """Only while the shield lets the robot go fast, or it brakes from that: a jump of the pose is no speed."""
        top = self.model.mps[-1]
        self._fast_at = view.stamp if self._level or self.unshielded else self._fast_at
        counts = abs(view.stamp - self._fast_at) <= self.braking.reaction_time + top / self.braking.deceleration
        self.witness.follow(view, self.body, self.braking)
        if counts:
            self.witness.watch(view, lambda: self.sensors.people, self.body, self.braking)
            speed, bound, before = (
                min(self.measured.speed, top),
                self.max_risk / self._step_length,
                self.near_misses.metres,
            )
            forecast = self._forecast(speed)
            self.near_misses.allow(speed, elapsed, min(WELL_ABOVE * forecast, bound))
            self.forecast += min(forecast, bound) * (self.near_misses.metres - before)

    def _forecast(self, speed: float) -> float:
        """Of the near misses in a metre. A route has none but its bound."""
        if not isinstance(self.model, Site):
            return math.inf
        level = self.model.level_of(speed)
        return float(min(self._risks[level], self.model.worthwhile[level])) + UNFORESEEN
