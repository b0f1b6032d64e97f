"""The shield's standard diagnostics: its verdict, and faults in the wiring around it."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from axpomcp_ros.nodes.messages import RECENT
from axpomcp_ros.shield.gate import Verdict

PERIOD = 1.0  # seconds
ROUTINE = ("permitted", "rule", "max_risk", "segment_end", "obstacle", "handover")  # the shield's everyday work
SHADOW = "SHADOW MODE, NOT PROTECTING: commands pass at full speed"


class Diagnostics:
    def __init__(self, node: Any, commands: Any, output: Any, *, shadow: bool) -> None:
        self.node, self.commands, self.output, self.shadow = node, commands, output, shadow
        self.publisher = node.create_publisher(DiagnosticArray, "diagnostics", RECENT)
        self.checked_at = 0.0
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
        status = DiagnosticStatus(
            name=f"{self.node.get_fully_qualified_name()}: speed shield",
            hardware_id="none",
            level=DiagnosticStatus.ERROR if faults else DiagnosticStatus.OK if healthy else DiagnosticStatus.WARN,
            message="; ".join([*faults, f"{cause}: {reason}"]),
            values=[KeyValue(key=k, value=str(v)) for k, v in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.node.get_clock().now().to_msg()
        self.publisher.publish(message)

    def wiring_faults(self) -> list[str]:
        node, wanted, faults = self.node, self.commands.msg_type.__name__, []
        source, sink = self.commands.topic_name, self.output.topic_name
        ends = [(source, info) for info in node.get_publishers_info_by_topic(source)]
        ends += [(sink, info) for info in node.get_subscriptions_info_by_topic(sink)]
        for topic, info in ends:
            if (found := info.topic_type.rpartition("/")[2]) != wanted:
                faults.append(
                    f"type mismatch on {topic}: {info.node_name} uses {found}, but the shield uses {wanted}; "
                    "set enable_stamped_cmd_vel alike on both"
                )
        if node.count_publishers(sink) > 1:
            names = sorted(info.node_name for info in node.get_publishers_info_by_topic(sink))
            faults.append(f"rival publisher on {sink}, which bypasses the shield; publishers: {', '.join(names)}")
        return faults
