"""Listens to one of the topics that the nodes depend on, and says in plain words how it arrives."""

import statistics
from typing import Any, NamedTuple

from rclpy.qos import qos_profile_sensor_data

from axpomcp_ros.nodes.wiring import mismatches, short
from axpomcp_ros.site.geometry import seconds

OK, NOTE, FAULT = "ok", "note", "FAULT"
LEAST_RATE = 4.0  # Hz; a 5 Hz laser passes, with its jitter
OLDEST, EARLIEST = 0.5, 0.25  # seconds by which a stamp may be behind the clock, and ahead of it
ANOTHER_CLOCK = 3600.0  # seconds


class Finding(NamedTuple):
    level: str
    subject: str
    text: str


def clock_fault(age: float) -> str | None:
    """`age` is the seconds from a message's stamp to its arrival."""
    if -EARLIEST <= age <= OLDEST:
        return None
    way_out = (
        "set use_sim_time alike on every node" if abs(age) > ANOTHER_CLOCK else "synchronise the computers' clocks"
    )
    return f"is stamped {abs(age):,.1f} s {'behind' if age > 0 else 'ahead of'} the nodes' clock; {way_out}"


class TopicCheck:
    """`if_silent` is what it means that nothing comes, if that is no fault. `frame` is the one that it must have."""

    def __init__(
        self,
        node: Any,
        subject: str,
        topic: str,
        kind: Any,
        *,
        qos: Any = qos_profile_sensor_data,
        frame: str | None = None,
        timed: bool = True,
        if_silent: str | None = None,
    ) -> None:
        self.node, self.subject, self.topic, self.kind = node, subject, topic, kind
        self.frame, self.timed, self.if_silent = frame, timed, if_silent
        self.newest: Any = None
        self.stamps: list[float] = []
        self.ages: list[float] = []
        node.create_subscription(kind, topic, self.on_message, qos)

    def on_message(self, message: Any) -> None:
        self.newest, now = message, self.node.get_clock().now().nanoseconds * 1e-9
        if hasattr(message, "header") and now:
            self.stamps.append(seconds(message.header.stamp))
            self.ages.append(now - self.stamps[-1])

    def findings(self) -> list[Finding]:
        if faults := self._faults():
            return [Finding(FAULT, self.subject, fault) for fault in faults]
        if self.newest is None:
            return [Finding(NOTE, self.subject, f"{self.topic} is wired rightly, but is silent; {self.if_silent}")]
        rate = f" at {self._rate():.0f} Hz" if self.timed and self._rate() else ""
        return [Finding(OK, self.subject, f"{self.topic} arrives{rate} as {self.kind.__name__}")]

    def _faults(self) -> list[str]:
        senders = self.node.get_publishers_info_by_topic(self.topic)
        if not senders:
            return [f"nothing publishes {self.topic}{self._alternatives()}"]
        if faults := mismatches(self.node, self.topic):
            return faults
        if self.newest is None:
            return [] if self.if_silent else [f"{senders[0].node_name} has sent nothing on {self.topic}"]
        return list(filter(None, [self._frame_fault(), self._timing_fault()]))

    def _frame_fault(self) -> str | None:
        if self.frame and (found := self.newest.header.frame_id.lstrip("/")) not in (self.frame, ""):
            return f"{self.topic} is in the frame {found[:80]!r}, but map_frame is '{self.frame}'"
        return None

    def _timing_fault(self) -> str | None:
        if not (self.timed and self.stamps) or (self.if_silent and not any(self.stamps)):
            return None  # a command may be left unstamped
        if fault := clock_fault(statistics.median(self.ages)):
            return f"{self.topic} {fault}"
        if not self.if_silent and self._rate() < LEAST_RATE:
            return f"{self.topic} arrives at {self._rate():.1f} Hz, but 5 Hz or more is needed"
        return None

    def _rate(self) -> float:
        span = max(self.stamps, default=0) - min(self.stamps, default=0)
        return (len(self.stamps) - 1) / span if span else 0.0

    def _alternatives(self) -> str:
        others = [
            topic
            for topic, types in self.node.get_topic_names_and_types()
            if self.kind.__name__ in map(short, types) and self.node.count_publishers(topic)
        ]
        return f"; these have a {self.kind.__name__}: {', '.join(sorted(others)[:6])}" if others else ""
