"""RViz markers for a route and for a site."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import SEGMENT, centre_of
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.msg import Belief, Progress, Verdict
from axpomcp_ros.nodes.messages import LATEST, RECENT
from axpomcp_ros.site.route import Route

EASY, HARD, UNSEEN = np.array([0.0, 0.62, 0.45]), np.array([0.84, 0.2, 0.0]), np.array([0.6, 0.6, 0.6])


class Scene(ABC):
    def __init__(self, model: SpeedModel) -> None:
        self.actions, self.steps = model.actions, model.steps
        self.verdict = Verdict(step=-1, cause="no verdict")

    def on_verdict(self, verdict: Verdict) -> None:
        if 0 <= verdict.permitted < len(self.actions) and verdict.step < self.steps:
            self.verdict = verdict

    @abstractmethod
    def redraw(self) -> None:
        """Has everything sent again."""

    @abstractmethod
    def markers(self) -> list[Marker]:
        """Those that have changed. One with no frame is in the map's."""

    def label(self, x: float, y: float) -> Marker:
        verdict = self.verdict
        lines = [self.actions[verdict.permitted], f"{verdict.cap:.2f}m/s", verdict.cause]
        text = "\n".join([*lines, "SHADOW"] if verdict.shadow else lines)
        label = _marker("speed", Marker.TEXT_VIEW_FACING, 0.3, np.array([0.1, 0.1, 0.1]), [], text=text)
        label.pose.position = Point(x=x, y=y + 0.9, z=0.5)
        return label


class SiteScene(Scene):
    """The segments that calibration saw, by their priors, and the permitted speed beside the robot."""

    def __init__(self, model: Site, base_frame: str) -> None:
        super().__init__(model)
        self.base_frame, self.due = base_frame, True
        self.floor = _marker("floor", Marker.CUBE_LIST, 0.95 * SEGMENT, UNSEEN, map(centre_of, model.priors))
        self.floor.colors = [_colour(_shade(prior), 0.35) for prior in model.priors.values()]
        self.floor.scale.z, self.floor.color.a = 0.01, 0.35

    def redraw(self) -> None:
        self.due = True

    def markers(self) -> list[Marker]:
        label = self.label(0.0, 0.0)
        label.header.frame_id, label.frame_locked = self.base_frame, True
        due, self.due = self.due, False
        return [self.floor, label] if due and self.floor.points else [label]


class RouteScene(Scene):
    """The route coloured by belief, the robot, the permitted speed and the overrides."""

    def __init__(self, model: Velocity, node: Any) -> None:
        super().__init__(model)
        self.model, self.route = model, Route(model)
        self.run_id, self.progress = 0, Progress(step=-1)
        self.colours: dict[int, np.ndarray] = {}  # by segment
        self.changed: set[int] = set()
        self.overridden: set[int] = set()  # steps
        node.create_subscription(Belief, "belief", self.on_belief, RECENT)
        node.create_subscription(Progress, "progress", lambda message: setattr(self, "progress", message), LATEST)

    def on_belief(self, belief: Belief) -> None:
        if belief.model != self.model.fingerprint or not 0 <= belief.step < self.steps:
            return
        if belief.run != self.run_id:
            self.run_id, self.colours, self.overridden = belief.run, {}, set()
            self.redraw()
        segment = self.model.segment_of[belief.step]
        self.colours[segment] = _shade(np.asarray(belief.features)[:-1])
        self.changed.add(segment)

    def on_verdict(self, verdict: Verdict) -> None:
        super().on_verdict(verdict)
        if self.verdict.cause in ("rule", "max_risk"):
            self.overridden.add(self.verdict.step)

    def redraw(self) -> None:
        self.changed.update(range(len(self.model.entries)))

    def markers(self) -> list[Marker]:
        changed, self.changed = self.changed, set()
        return [*map(self.segment, changed), *self.robot()]

    def segment(self, segment: int) -> Marker:
        line = self.route.line(*self.model.starts[segment : segment + 2])
        return _marker("route", Marker.LINE_STRIP, 0.12, self.colours.get(segment, UNSEEN), line, id=segment)

    def robot(self) -> list[Marker]:
        step, route = self.progress.step, self.route
        places = [route.pose_at(route.edges[each])[:2] for each in self.overridden]
        overrides = _marker("overrides", Marker.SPHERE_LIST, 0.25, np.array([0.8, 0.1, 0.7]), places)
        overrides.action = Marker.ADD if places else Marker.DELETE
        on_route = 0 <= step < self.steps and math.isfinite(self.progress.remaining)
        pose = route.pose_at(route.edges[step + 1] - self.progress.remaining if on_route else 0)
        body = _marker("robot", Marker.ARROW, 0.15, np.array([0.0, 0.45, 0.7]), [])
        body.action, body.scale.x = Marker.ADD if on_route else Marker.DELETE, 0.5
        body.pose.orientation.z, body.pose.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
        body.pose.position = Point(x=pose.x, y=pose.y, z=0.1)
        return [overrides, body, self.label(pose.x, pose.y)]


def _shade(chances: np.ndarray) -> np.ndarray:
    return EASY + (HARD - EASY) * np.nan_to_num(chances @ np.linspace(0, 1, len(chances))).clip(0, 1)


def _colour(shade: np.ndarray, opacity: float = 1.0) -> ColorRGBA:
    red, green, blue = shade.tolist()
    return ColorRGBA(r=red, g=green, b=blue, a=opacity)


def _marker(name: str, kind: int, size: float, shade: np.ndarray, points: Any, **fields: Any) -> Marker:
    marker = Marker(ns=name, type=kind, color=_colour(shade), **fields)
    marker.scale.x = marker.scale.y = marker.scale.z = size
    marker.points = [Point(x=float(x), y=float(y)) for x, y in points]
    return marker
