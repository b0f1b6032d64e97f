"""RViz markers: the route coloured by belief, the robot, the permitted speed and the overrides."""

import math
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from axpomcp_ros.files.schema import Schema
from axpomcp_ros.models.loading import load_velocity
from axpomcp_ros.models.route import Route
from axpomcp_ros.msg import Belief, Progress, Verdict
from axpomcp_ros.nodes.adapter import Adapter, run
from axpomcp_ros.nodes.messages import LATEST, RECENT

EASY, HARD, UNSEEN = np.array([0.0, 0.62, 0.45]), np.array([0.84, 0.2, 0.0]), np.array([0.6, 0.6, 0.6])
PERIOD = 4  # ticks


class Parameters(Schema):
    model: str
    map_frame: str = "map"


class MarkersNode(Adapter):
    def __init__(self) -> None:
        super().__init__("markers")
        self.settings = self.read(Parameters)
        self.model = load_velocity(self.settings.model)
        self.route = Route(self.model)
        self.run_id, self.ticks, self.listeners = 0, 0, 0
        self.colours: dict[int, np.ndarray] = {}  # by segment
        self.changed: set[int] = set()
        self.overridden: set[int] = set()  # steps
        self.verdict, self.progress = Verdict(step=-1, cause="no verdict"), Progress(step=-1)
        self.publisher = self.create_publisher(MarkerArray, "markers", RECENT)
        self.create_subscription(Belief, "belief", self.on_belief, RECENT)
        self.create_subscription(Verdict, "verdict", self.on_verdict, RECENT)
        self.create_subscription(Progress, "progress", lambda message: setattr(self, "progress", message), LATEST)

    def on_belief(self, belief: Belief) -> None:
        if belief.model != self.model.fingerprint or not 0 <= belief.step < self.model.steps:
            return
        if belief.run != self.run_id:
            self.run_id, self.colours, self.overridden = belief.run, {}, set()
            self.changed.update(range(len(self.model.entries)))
        chances, segment = np.asarray(belief.features)[:-1], self.model.segment_of[belief.step]
        self.colours[segment] = EASY + (HARD - EASY) * np.nan_to_num(chances @ np.linspace(0, 1, len(chances))).clip(
            0, 1
        )
        self.changed.add(segment)

    def on_verdict(self, verdict: Verdict) -> None:
        if 0 <= verdict.permitted < len(self.model.actions) and verdict.step < self.model.steps:
            self.verdict = verdict
            if verdict.cause in ("rule", "max_risk"):
                self.overridden.add(verdict.step)

    def tick(self) -> None:
        self.ticks += 1
        before, self.listeners = self.listeners, self.publisher.get_subscription_count()
        # A long route is sent whole only now and then, and to a new listener.
        if self.listeners > before or self.ticks % (25 * PERIOD) == 0:
            self.changed.update(range(len(self.model.entries)))
        if self.listeners and self.ticks % PERIOD == 0:
            self.publisher.publish(MarkerArray(markers=[*map(self.segment, self.changed), *self.robot()]))
            self.changed.clear()

    def segment(self, segment: int) -> Marker:
        line = self.route.line(*self.model.starts[segment : segment + 2])
        return self.marker("route", Marker.LINE_STRIP, 0.12, self.colours.get(segment, UNSEEN), line, id=segment)

    def robot(self) -> list[Marker]:
        verdict, step, route = self.verdict, self.progress.step, self.route
        places = [route.pose_at(route.edges[each])[:2] for each in self.overridden]
        overrides = self.marker("overrides", Marker.SPHERE_LIST, 0.25, np.array([0.8, 0.1, 0.7]), places)
        overrides.action = Marker.ADD if places else Marker.DELETE
        on_route = 0 <= step < self.model.steps and math.isfinite(self.progress.remaining)
        pose = route.pose_at(route.edges[step + 1] - self.progress.remaining if on_route else 0)
        body = self.marker("robot", Marker.ARROW, 0.15, np.array([0.0, 0.45, 0.7]), [])
        body.action, body.scale.x = Marker.ADD if on_route else Marker.DELETE, 0.5
        body.pose.orientation.z, body.pose.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
        text = (
            f"{self.model.actions[verdict.permitted]}\n{verdict.cap:.2f}m/s\n{verdict.cause}"
            + "\nSHADOW" * verdict.shadow
        )
        label = self.marker("speed", Marker.TEXT_VIEW_FACING, 0.3, np.array([0.1, 0.1, 0.1]), [], text=text)
        body.pose.position = Point(x=pose.x, y=pose.y, z=0.1)
        label.pose.position = Point(x=pose.x, y=pose.y + 0.9, z=0.5)
        return [overrides, body, label]

    def marker(self, name: str, kind: int, size: float, colour: np.ndarray, points: Any, **fields: Any) -> Marker:
        red, green, blue = colour.tolist()
        marker = Marker(ns=name, type=kind, color=ColorRGBA(r=red, g=green, b=blue, a=1.0), **fields)
        marker.header.frame_id = self.settings.map_frame
        marker.scale.x = marker.scale.y = marker.scale.z = size
        marker.points = [Point(x=float(x), y=float(y)) for x, y in points]
        return marker


def main() -> None:
    run("markers", MarkersNode)
