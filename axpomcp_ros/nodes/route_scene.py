"""RViz markers for a route: its segments by belief, the robot, the permitted speed and the overrides."""

import math

import numpy as np
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker

from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.msg import Belief, Progress, Verdict
from axpomcp_ros.nodes.messages import RECENT
from axpomcp_ros.nodes.scene import GREY, Feed, Scene, by_difficulty, marker
from axpomcp_ros.shield import causes
from axpomcp_ros.site.route import Route


class RouteScene(Scene):
    has_history = True

    def __init__(self, model: Velocity) -> None:
        super().__init__(model, len(model.entries))
        self.model, self.route = model, Route(model)
        self.run_id, self.progress = 0, Progress(step=-1)
        self.colours: dict[int, np.ndarray] = {}  # by segment
        self.overridden: set[int] = set()  # steps

    def feeds(self) -> list[Feed]:
        own = (Belief, "belief", self.on_belief, RECENT), (Progress, "progress", self.on_progress, RECENT)
        return [*super().feeds(), *own]

    def on_progress(self, progress: Progress) -> None:
        self.progress = progress

    def on_belief(self, belief: Belief) -> None:
        if belief.model != self.model.fingerprint or not 0 <= belief.step < self.steps:
            return
        if belief.run != self.run_id:
            self.run_id, self.colours, self.overridden = belief.run, {}, set()
            self.redraw()
        segment = self.model.segment_of[belief.step]
        self.colours[segment] = by_difficulty(self.model.probabilities(np.asarray(belief.features)))
        self.changed.add(segment)

    def on_verdict(self, verdict: Verdict) -> None:
        super().on_verdict(verdict)
        if self.verdict.cause in (causes.RULE, causes.MAX_RISK):
            self.overridden.add(self.verdict.step)

    def part(self, segment: int) -> Marker:
        line = self.route.line(*self.model.starts[segment : segment + 2])
        return marker("route", Marker.LINE_STRIP, 0.12, self.colours.get(segment, GREY), line, id=segment)

    def live(self) -> list[Marker]:
        step, route = self.progress.step, self.route
        places = [route.pose_at(route.edges[each])[:2] for each in self.overridden]
        overrides = marker("overrides", Marker.SPHERE_LIST, 0.25, np.array([0.8, 0.1, 0.7]), places)
        on_route = 0 <= step < self.steps and math.isfinite(self.progress.remaining)
        pose = route.pose_at(route.edges[step + 1] - self.progress.remaining if on_route else 0)
        body = marker("robot", Marker.ARROW, 0.15, np.array([0.0, 0.45, 0.7]), None)
        body.action, body.scale.x = Marker.ADD if on_route else Marker.DELETE, 0.5
        body.pose.orientation.z, body.pose.orientation.w = math.sin(pose.yaw / 2), math.cos(pose.yaw / 2)
        body.pose.position = Point(x=pose.x, y=pose.y, z=0.1)
        return [overrides, body, self.label(pose.x, pose.y)]
