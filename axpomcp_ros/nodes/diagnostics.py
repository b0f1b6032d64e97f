"""Standard diagnostics: the shield's verdict, and faults in the wiring around it."""

import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from axpomcp_ros.nodes.messages import DISCOVERY, RECENT
from axpomcp_ros.nodes.wiring import NOT_YET_NAMED, Wiring
from axpomcp_ros.shield import causes
from axpomcp_ros.shield.gate import Verdict

TOPIC = "/diagnostics"  # where the aggregator reads, whatever the namespace
PERIOD = 1.0  # seconds
ROUTINE = (
    causes.PERMITTED,
    causes.PLANNER,
    causes.SPEEDING_UP,
    causes.RULE,
    causes.MAX_RISK,
    causes.LIMIT,
    causes.SEGMENT_END,
    causes.OBSTACLE,
    causes.HANDOVER,
)  # the shield's everyday work
FIRST_DAY = "it drives as on a first day"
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
        self.publisher = node.create_publisher(DiagnosticArray, TOPIC, RECENT)
        self.started, self.checked_at = time.monotonic(), 0.0
        self.faults: list[str] = []
        self.notes: list[str] = []
        self.cause = ""

    def update(self, verdict: Verdict, cap: float, now: float) -> None:
        """Publishes when the cause changes, and every PERIOD."""
        cause, reason = verdict.cause, verdict.reason
        if now - self.checked_at >= PERIOD:
            self.checked_at = now
            self.check_wiring()
        elif cause == self.cause:
            return
        if cause == causes.NOT_STOPPED:
            self.node.get_logger().error(f"THE ROBOT HAS NOT STOPPED: {reason}.", throttle_duration_sec=PERIOD)
        self.cause, faults = cause, self.faults
        healthy = cause in ROUTINE
        values: dict[str, Any] = {
            "step": verdict.step,
            "requested": verdict.requested,
            "permitted": verdict.permitted,
            "cap": cap,
        }
        values |= {"not capped": "; ".join(self.notes)} if self.notes else {}
        level = DiagnosticStatus.OK if healthy else DiagnosticStatus.WARN
        level = DiagnosticStatus.ERROR if faults or cause == causes.NOT_STOPPED else level
        message = "; ".join([*faults, f"{cause}: {reason}"])
        self.publisher.publish(status(self.node, "speed shield", level, message, values))

    def check_wiring(self) -> None:
        node = self.node
        wiring = Wiring(node, node.get_namespace(), self.commands.topic_name, self.output.topic_name)
        wiring.check_ends(node.get_name())
        if time.monotonic() - self.started > DISCOVERY:
            wiring.check_listeners()
        faults = [SHADOW] if self.shadow else []
        faults += [fault for fault in wiring.faults if NOT_YET_NAMED not in fault]  # it may be the watchdog
        for fault in set(faults) - set(self.faults):
            node.get_logger().error(fault)
        for note in set(wiring.notes) - set(self.notes):
            node.get_logger().info(note)
        self.faults, self.notes = faults, wiring.notes
