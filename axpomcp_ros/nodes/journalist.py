"""Publishes the observer's journal and near misses, while something subscribes."""

import socket
from typing import Any

from rclpy.qos import QoSProfile

from axpomcp_ros import msg
from axpomcp_ros.driving.journal import Journal
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.nodes.messages import LAST_WORD, LATCHED
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.shield.gate import Ruling

KEPT = QoSProfile(depth=100)  # for a recorder that is held up


class Journalist:
    """With no `robot` name, it takes the namespace; and with none, the computer's."""

    def __init__(self, node: Any, observer: Observer, robot: str) -> None:
        self._node, self._observer = node, observer
        self._robot = robot or node.get_namespace().strip("/") or socket.gethostname()
        self._entries = node.create_publisher(msg.Journal, "journal", KEPT)
        self._near_misses = node.create_publisher(msg.NearMiss, "near_miss", KEPT)
        self._journal: Journal | None = None
        self._rules: list[str] = []
        self._ticked = 0.0  # on the ROS clock
        node.create_subscription(msg.InForce, "in_force", self._on_rules, LATCHED)

    def on_verdict(self, verdict: msg.Verdict) -> None:
        if journal := self._wanted():
            journal.on_ruling(Ruling(*(getattr(verdict, name) for name in Ruling._fields)))

    def on_progress(self, progress: Progress, now: float) -> None:
        if self._journal:
            self._journal.advance(now, progress)

    def tick(self, now: float) -> None:
        """A simulator's clock may stand still for good."""
        if self._journal:
            self._journal.advance(now)
            if now == self._ticked:
                self._journal.flush()
        self._ticked = now

    def finish(self) -> None:
        if self._journal:
            self._journal.flush()
            self._entries.wait_for_all_acked(LAST_WORD)

    def _wanted(self) -> Journal | None:
        if not (self._entries.get_subscription_count() or self._near_misses.get_subscription_count()):
            self._journal = None
        elif not self._journal:
            self._journal = Journal(
                self._observer,
                self._robot,
                lambda fields: self._entries.publish(msg.Journal(**fields)),
                lambda fields: self._near_misses.publish(msg.NearMiss(**fields)),
            )
            self._journal.rules = self._rules
        return self._journal

    def _on_rules(self, message: msg.InForce) -> None:
        self._rules[:] = message.rules
