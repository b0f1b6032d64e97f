"""Standard diagnostics: the shield's verdict, and faults in the wiring around it."""

import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from axpomcp_ros.nodes.messages import DISCOVERY, RECENT
from axpomcp_ros.nodes.watchdog import NAME as WATCHDOG
from axpomcp_ros.shield.gate import Verdict

PERIOD = 1.0  # seconds
ROUTINE = ("permitted", "rule", "max_risk", "segment_end", "obstacle", "handover")  # the shield's everyday work
SHADOW = "SHADOW MODE, NOT PROTECTING: commands pass at full speed"


def status(node: Any, name: str, level: bytes, message: str, values: dict[str, Any]) -> DiagnosticArray:
    own = DiagnosticStatus(
        name=f"{node.get_fully_qualified_name()}: {name}",
        hardware_id="none",
        level=level,
        message=message,
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )
    array = DiagnosticArray(status=[own])
    array.header.stamp = node.get_clock().now().to_msg()
    return array


class Diagnostics:
    def __init__(self, node: Any, commands: Any, output: Any, *, shadow: bool) -> None:
        self.node, self.commands, self.output, self.shadow = node, commands, output, shadow
        self.publisher = node.create_publisher(DiagnosticArray, "diagnostics", RECENT)
        self.started, self.checked_at = time.monotonic(), 0.0
        self.faults: list[str] = []
        self.cause = ""

    def update(self, verdict: Verdict, cap: float, now: float) -> None:
        """Publishes when the cause changes, and every PERIOD."""
        cause, reason = verdict.cause, verdict.reason
        if now - self.checked_at >= PERIOD:
            known, self.faults, self.checked_at = self.faults, [SHADOW] * self.shadow + self.wiring_faults(), now
            for fault in set(self.faults) - set(known):
                self.node.get_logger().error(fault)
        elif cause == self.cause:
            return
        self.cause, faults = cause, self.faults
        healthy = cause in ROUTINE
        values = {"step": verdict.step, "requested": verdict.requested, "permitted": verdict.permitted, "cap": cap}
        level = DiagnosticStatus.ERROR if faults else DiagnosticStatus.OK if healthy else DiagnosticStatus.WARN
        message = "; ".join([*faults, f"{cause}: {reason}"])
        self.publisher.publish(status(self.node, "speed shield", level, message, values))

    def wiring_faults(self) -> list[str]:
        node, wanted, faults = self.node, self.commands.msg_type.__name__, []
        source, sink = self.commands.topic_name, self.output.topic_name
        watchdog = WATCHDOG, node.get_namespace()
        ends = [(topic, info) for topic in (source, sink) for info in node.get_publishers_info_by_topic(topic)]
        ends += [(topic, info) for topic in (source, sink) for info in node.get_subscriptions_info_by_topic(topic)]
        for topic, info in ends:
            if (found := info.topic_type.rpartition("/")[2]) != wanted:
                faults.append(
                    f"type mismatch on {topic}: {info.node_name} uses {found}, but the shield uses {wanted}; "
                    "set enable_stamped_cmd_vel alike on both"
                )
        others = [
            info
            for info in node.get_publishers_info_by_topic(sink)
            if (info.node_name, info.node_namespace) != watchdog
        ]
        if len(others) > 1:
            names = sorted(info.node_name for info in others)
            faults.append(f"rival publisher on {sink}, which bypasses the shield; publishers: {', '.join(names)}")
        if not node.count_subscribers(sink) and time.monotonic() - self.started > DISCOVERY:
            faults.append(f"nothing subscribes to {sink}, so the shield is bypassed; have the next node listen to it")
        return faults
