"""What the RViz markers of a route and of a site share."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.msg import Verdict
from axpomcp_ros.nodes.messages import RECENT

GREEN, RED, GREY = np.array([0.0, 0.62, 0.45]), np.array([0.84, 0.2, 0.0]), np.array([0.6, 0.6, 0.6])
MOST_PARTS = 32  # in one message

Feed = tuple[Any, str, Callable[[Any], None], Any]  # a message type, its topic, what takes it, and its QoS


class Scene(ABC):
    """A long route or a large floor is drawn in `parts`. Those that have changed are sent, and one other in turn."""

    has_history = False  # whether it must follow the topics even while nobody looks

    def __init__(self, model: SpeedModel, parts: int) -> None:
        self.actions, self.steps, self.parts = model.actions, model.steps, parts
        self.verdict = Verdict(step=-1, cause="no verdict")
        self.changed: set[int] = set()
        self._turns = itertools.cycle(range(parts))

    def feeds(self) -> list[Feed]:
        return [(Verdict, "verdict", self.on_verdict, RECENT)]

    def on_verdict(self, verdict: Verdict) -> None:
        if 0 <= verdict.permitted < len(self.actions) and verdict.step < self.steps:
            self.verdict = verdict

    def redraw(self) -> None:
        self.changed.update(range(self.parts))

    def markers(self) -> list[Marker]:
        """One with no frame is in the map's."""
        due = {*itertools.islice(self.changed, MOST_PARTS), next(self._turns)}
        self.changed -= due
        return [*map(self.part, sorted(due)), *self.live()]

    @abstractmethod
    def part(self, index: int) -> Marker: ...

    @abstractmethod
    def live(self) -> list[Marker]:
        """What is sent every time."""

    def label(self, x: float, y: float) -> Marker:
        verdict = self.verdict
        lines = [self.actions[verdict.permitted], f"{verdict.cap:.2f}m/s", verdict.cause]
        text = "\n".join([*lines, "SHADOW"] if verdict.shadow else lines)
        label = marker("speed", Marker.TEXT_VIEW_FACING, 0.3, np.array([0.1, 0.1, 0.1]), None, text=text)
        label.pose.position = Point(x=x, y=y + 0.9, z=0.5)
        return label


def green_to_red(share: float) -> np.ndarray:
    return GREEN + (RED - GREEN) * np.nan_to_num(share).clip(0, 1)


def by_difficulty(chances: np.ndarray) -> np.ndarray:
    return green_to_red(chances @ np.linspace(0, 1, len(chances)))


def colour(shade: np.ndarray, opacity: float = 1.0) -> ColorRGBA:
    red, green, blue = shade.tolist()
    return ColorRGBA(r=red, g=green, b=blue, a=opacity)


def marker(name: str, kind: int, size: float, shade: np.ndarray, points: Iterable | None, **fields: Any) -> Marker:
    """A list that has no points is deleted, since RViz reports it as an error."""
    made = Marker(ns=name, type=kind, color=colour(shade), **fields)
    made.scale.x = made.scale.y = made.scale.z = size
    if points is not None:
        made.points = [Point(x=float(x), y=float(y)) for x, y in points]
        made.action = Marker.ADD if made.points else Marker.DELETE
    return made
