"""From poses and scans to a run's observations and progress. The node and calibration both use this."""

import math
from collections import deque
from typing import NamedTuple

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import plain
from axpomcp_ros.models import UNKNOWN
from axpomcp_ros.models.route import Pose, Route
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.perception.corridor import Beams, Corridor
from axpomcp_ros.perception.route_position import AT_START, Tracker
from axpomcp_ros.perception.run import Run
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.geometry import Mount, between

OFF_ROUTE = -1
TIME_JUMP = 1.0  # seconds back, beyond which a stamp is a new timeline rather than a late message
POSE_GAP = 0.5  # the longest that a scan's pose is interpolated across


class Progress(NamedTuple):
    stamp: float
    run: int
    step: int  # or OFF_ROUTE
    remaining: float


class Observer:
    """`run` is the newest run, and stays after it has ended. Messages may come in any order."""

    def __init__(self, model: Velocity, settings: Sensing | None = None) -> None:
        settings = settings or Sensing()
        if model.file.segments[0].path is None and not settings.assume_straight:
            raise InputError(f"{model.name}: its segments have no path; make a model with `axpomcp route`")
        names = [plain(name) for name in model.observations]
        if sorted(names) != ["free", "obstacle"]:
            raise InputError(f"{model.name}: the observer needs just the observations 'free' and 'obstacle'")
        self.model, self.route, self.settings = model, Route(model), settings
        self.codes = {False: names.index("free"), True: names.index("obstacle"), None: UNKNOWN}
        self.tracker = Tracker(self.route, self.settings, model.mps[-1])
        self.corridor = Corridor(self.route, self.settings)
        self.run: Run | None = None
        self._speed = self._level = 0  # the highest in this step, and the newest
        self._poses: deque[tuple[float, Pose]] = deque(maxlen=256)
        self._waiting: deque[tuple[float, Beams, Mount]] = deque(maxlen=32)  # for a pose as new as they are
        self._scanned = -math.inf  # the newest scan's stamp
        self._sighted = -math.inf  # and the newest usable one's

    @property
    def progress(self) -> Progress | None:
        """None while there is no pose, or the laser has gone quiet."""
        if not self._poses:
            return None
        stamp, tracker, run = self._poses[-1][0], self.tracker, self.run
        if run is None or tracker.position is None or not tracker.forward:
            return Progress(stamp, run.id if run else 0, OFF_ROUTE, 0.0)
        if abs(stamp - self._sighted) > self.settings.scan_timeout:
            return None
        if tracker.actual < self.route.edges[self.model.starts[self.model.segment_of[run.step]]]:
            return Progress(stamp, run.id, OFF_ROUTE, 0.0)  # it has slipped back into the last segment
        return Progress(stamp, run.id, run.step, self.route.edges[run.step + 1] - tracker.position)

    def on_speed(self, level: int) -> None:
        """The level that the robot is driven at now."""
        self._level = min(max(level, 0), len(self.model.actions) - 1)
        self._speed = max(self._speed, self._level)

    def on_scan(self, beams: Beams, stamp: float, mount: Mount | None = None) -> None:
        if self._scanned - TIME_JUMP < stamp <= self._scanned:
            return  # late, or a duplicate
        self._scanned = stamp
        self._sighted = stamp if beams.usable else self._sighted
        self._waiting.append((stamp, beams, mount or self.settings.mount))
        self._use_scans()

    def on_pose(self, pose: Pose, stamp: float) -> None:
        tracker, last = self.tracker, self._poses[-1][0] if self._poses else -math.inf
        if last - TIME_JUMP < stamp <= last:
            return
        if tracker.position is not None:
            if stamp > last and math.isfinite(sum(pose)):
                tracker.follow(pose, stamp - last)
            else:
                tracker.position = None
        if tracker.position is None:
            self._poses.clear()  # no scan is placed by a pose from before the break
        self._poses.append((stamp, pose))
        if tracker.position is None:
            self._join(pose)
        self._use_scans()
        self._finish_steps()

    def _join(self, pose: Pose) -> None:
        if math.isfinite(sum(pose)):
            self.tracker.join(pose)
        if (position := self.tracker.position) is not None:
            step = self.route.step_at(position)
            begun = position - self.route.edges[step] > min(AT_START, self.model.lengths[step] / 2)
            self.run, self._speed = Run(step, step + int(begun)), self._level
            self.corridor.forget()

    def _use_scans(self) -> None:
        while self._waiting and self._poses:
            stamp, beams, mount = self._waiting[0]
            if self._poses[-1][0] < stamp <= self._scanned:
                return
            self._waiting.popleft()
            if self.run and self.tracker.position is not None and (pose := self._pose_at(stamp)):
                self.corridor.add(beams, pose, mount, self.run.step, self.tracker.position)

    def _pose_at(self, stamp: float) -> Pose | None:
        later = None
        for time, pose in reversed(self._poses):
            if time <= stamp:
                if later and later[0] - time <= POSE_GAP:
                    return between(pose, later[1], (stamp - time) / (later[0] - time))
                return pose if stamp - time < 0.05 else None
            later = time, pose
        return None

    def _finish_steps(self) -> None:
        run, position = self.run, self.tracker.position
        if run is None or position is None:
            return
        arrived = position >= self.tracker.end
        while run.step < (self.model.steps if arrived else self.route.step_at(position)):
            run.finish_step(self._speed, self.codes[self.corridor.obstacle(run.step)])
            self._speed = self._level
        if arrived:
            self.tracker.position = None
