"""Where a run goes and what it records there: a model's own route, or anywhere on a site."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import plain
from axpomcp_ros.models import UNKNOWN
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import segment_at
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import OFF_ROUTE, UNSEEN, Progress, Trip
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.perception.corridor import Corridor
from axpomcp_ros.perception.looks import Looks
from axpomcp_ros.perception.paths import Motion, PlanFollower, along_line
from axpomcp_ros.perception.prospect import Driven, Prospect
from axpomcp_ros.perception.route_position import AT_START, RoutePosition
from axpomcp_ros.perception.run import Run
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.sights import sights_along
from axpomcp_ros.perception.steps import steps_ahead
from axpomcp_ros.perception.trust import Fault
from axpomcp_ros.perception.view import View
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.shield import causes
from axpomcp_ros.site.floor import Floors
from axpomcp_ros.site.line import Line, Pose
from axpomcp_ros.site.occupancy import Map
from axpomcp_ros.site.route import Route

OFF_MAP = causes.OFF_MAP, "the robot's pose is not on the site's map"
BAD_PLAN = causes.INVALID_PLAN, "the plan has a point that is not finite, or not on the site's map"
MAP_MARGIN = 1.0  # metres beyond the map's edge that still count as on it
FARTHEST = 1e9  # metres or radians; a pose beyond this is no pose

Path = Callable[[np.ndarray], np.ndarray]  # from metres ahead to [distance, (x, y, direction)] in the map frame


class Course(ABC):
    """`run` is the newest run, and stays after it has ended."""

    run: Run | None = None
    map: Map | None = None  # in force, on a site; at first its own
    site: Site | None = None  # that this map is of
    clearance: float  # of the stopping field, if the robot is round
    follows_poses = True  # whether a new pose is news, with no new scan

    def __init__(self) -> None:
        self.looks = Looks()  # which only a site takes

    @property
    def advice(self) -> str:
        """To add to the complaint that a recording has too little driving."""
        return ""

    def on_speed(self, level: int) -> None:
        return

    def on_map(self, static: Map) -> None:
        return

    def on_plan(self, points: np.ndarray, fault: Fault | None) -> None:
        return

    def on_pose(self, pose: Pose, elapsed: float) -> bool:
        """Whether it goes on from the pose before."""
        return elapsed > 0

    def after_pose(self) -> None:
        """Called once the scans up to the newest pose have been taken."""
        return

    def on_fault(self) -> None:
        """Called in place of `on_view` for a scan that cannot be believed."""
        return

    @abstractmethod
    def on_view(self, view: View, walls: Walls | None) -> None: ...

    @abstractmethod
    def path(self, robot: Pose, motion: Motion, metres: np.ndarray) -> np.ndarray:
        """[distance, (x, y, direction)] in the robot's frame."""

    @abstractmethod
    def survey(self, view: View, walls: Walls | None, path: Path, robot: Driven) -> None:
        """Judges the way ahead from a new view."""

    @abstractmethod
    def progress(self, stamp: float, pose: Pose, view: View | None) -> Progress | None:
        """From the newest pose, and the newest view, which has been surveyed."""


def course_of(model: SpeedModel, settings: Sensing, sites: Sequence[SpeedModel] = ()) -> Course:
    if isinstance(model, Site):
        return SiteCourse(model, settings, sites)
    if sites:
        raise InputError(f"{model.name} is a route, so it cannot be given sites")
    assert isinstance(model, Velocity)
    return RouteCourse(model, settings)


class SiteCourse(Course):
    """On a map that is of none of the sites, every place is taken to be busy, as on a first day."""

    run: Run
    follows_poses = False

    def __init__(self, model: Site, settings: Sensing, sites: Sequence[SpeedModel]) -> None:
        super().__init__()
        self._model, self._floors, self._follower = model, Floors(model, sites), PlanFollower(settings.max_offset)
        self.site, self.map = self._floors.first
        self.clearance, self.run = model.file.clearance, Run()
        self._plan: tuple[np.ndarray, Fault | None] = np.zeros((0, 2)), None  # as it came
        self._plan_fault: Fault | None = None
        self._prospect: Prospect | None = None
        self._progress: Progress | None = None

    def on_map(self, static: Map) -> None:
        before, self.site, self.map = self.site, self._floors.site_of(static), static
        if self.site is not before:
            self.looks = Looks()
            self.on_plan(*self._plan)

    def on_plan(self, points: np.ndarray, fault: Fault | None) -> None:
        self._plan = points, fault
        self._plan_fault = fault or (None if np.all(self._is_on_the_floor(*points.T)) else BAD_PLAN)
        self._follower.replan(Line.through(points) if len(points) and not self._plan_fault else None)

    def on_view(self, view: View, walls: Walls | None) -> None:
        if self.site and walls:
            self.looks.add(view, walls)

    def path(self, robot: Pose, motion: Motion, metres: np.ndarray) -> np.ndarray:
        return self._follower.ahead(robot, motion, metres)

    def survey(self, view: View, walls: Walls | None, path: Path, robot: Driven) -> None:
        self._prospect = Prospect(self._model, self._chances_at, view, walls, robot)
        self._progress = self.progress_along(path, robot.speed, robot.level)

    def progress_along(self, path: Path, speed: float, level: int) -> Progress:
        """Of the newest survey, for this robot or for one nearby."""
        assert self._prospect
        situation, features = self._prospect.along(path(self._prospect.metres), speed, level)
        return Progress(
            self._prospect.view.stamp,
            self.run.id,
            step=0,
            remaining=0.0,
            trip=Trip((situation.reach,), (int(self._model.sight_in(features)),)),
            model=self._model.fingerprint,
            features=tuple(features.tolist()),
            site=self.site.name if self.site else "",
            situation=situation,
        )

    def progress(self, stamp: float, pose: Pose, view: View | None) -> Progress | None:
        if view is None or self._progress is None:
            return None
        fault = self._plan_fault if self._is_on_the_floor(view.robot.x, view.robot.y) else OFF_MAP
        return self._progress._replace(fault=fault) if fault else self._progress

    def _chances_at(self, x: float, y: float) -> np.ndarray:
        segment = segment_at(x, y)
        return self.site.chances(segment, *self.looks.counts(segment)) if self.site else self._model.busiest

    def _is_on_the_floor(self, x: Any, y: Any) -> Any:
        """A map that is of no site may still be growing, so the robot may well be beyond it."""
        return self.map.contains(x, y, MAP_MARGIN) if self.site and self.map else np.hypot(x, y) < FARTHEST


class RouteCourse(Course):
    def __init__(self, model: Velocity, settings: Sensing) -> None:
        super().__init__()
        if model.file.segments[0].path is None and not settings.assume_straight:
            raise InputError(f"{model.name}: its segments have no path; make a model with `axpomcp route`")
        names = [plain(name) for name in model.observations]
        if sorted(names) != ["free", "obstacle"]:
            raise InputError(f"{model.name}: the observer needs just the observations 'free' and 'obstacle'")
        self.model, self.route, self.settings, self.clearance = model, Route(model), settings, settings.corridor
        self.codes = {False: names.index("free"), True: names.index("obstacle"), None: UNKNOWN}
        self.place = RoutePosition(self.route, settings, model.mps[-1])
        self._corridor = Corridor(self.route, settings)
        self._trip = Trip()
        self._speed = self._level = 0  # the highest in this step, and the newest

    @property
    def advice(self) -> str:
        return self.place.breaks.advice

    def on_speed(self, level: int) -> None:
        self._level, self._speed = level, max(self._speed, level)

    def on_pose(self, pose: Pose, elapsed: float) -> bool:
        place, finite = self.place, math.isfinite(sum(pose))
        if place.position is not None and elapsed > 0 and finite:
            place.follow(pose, elapsed)
        else:
            place.lose("the poses' stamps went back" if finite else "a pose was not finite")
        if place.position is not None:
            return True
        if finite:
            place.join(pose)
        if (position := place.position) is not None:
            step = self.route.step_at(position)
            begun = position - self.route.edges[step] > min(AT_START, self.model.lengths[step] / 2)
            self.run, self._speed = Run(step, step + 1 if begun else step), self._level
            self._corridor.forget()
        return False

    def after_pose(self) -> None:
        run, position = self.run, self.place.position
        if run is None or position is None:
            return
        arrived = position >= self.place.end
        while run.step < (self.model.steps if arrived else self.route.step_at(position)):
            run.finish_step(self._speed, self.codes[self._corridor.obstacle(run.step)])
            self._speed = self._level
        if arrived:
            self.place.position = None

    def on_fault(self) -> None:
        self._corridor.doubt()

    def on_view(self, view: View, walls: Walls | None) -> None:
        if self.run and self.place.position is not None:
            self._corridor.add(view, walls, self.run.step, self.place.position)

    def path(self, robot: Pose, motion: Motion, metres: np.ndarray) -> np.ndarray:
        return along_line(self.route, self.place.actual, robot, motion.direction, metres)

    def survey(self, view: View, walls: Walls | None, path: Path, robot: Driven) -> None:
        steps = steps_ahead(tuple(self.model.mps), robot.braking, robot.age)
        sights = sights_along(path(steps.metres), view, steps, robot.body, robot.age)
        self._trip = Trip(steps.ends, (UNSEEN,) * len(sights) if robot.unseen else sights)

    def progress(self, stamp: float, pose: Pose, view: View | None) -> Progress | None:
        place, run, edges = self.place, self.run, self.route.edges
        if run is None or place.position is None or not place.forward:
            return Progress(stamp, run.id if run else 0, OFF_ROUTE, 0.0)
        if view is None or abs(stamp - view.stamp) > self.settings.scan_timeout:
            return None
        if place.actual < edges[self.model.starts[self.model.segment_of[run.step]]]:
            return Progress(stamp, run.id, OFF_ROUTE, 0.0)  # it has slipped back into the last segment
        since_scan = math.dist(pose[:2], view.reported[:2])
        trip = self._trip._replace(ends=tuple(max(end - since_scan, 0.0) for end in self._trip.ends))
        return Progress(stamp, run.id, run.step, edges[run.step + 1] - place.position, trip)
