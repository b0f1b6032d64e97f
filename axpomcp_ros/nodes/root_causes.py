"""Faults of the whole graph. Each would show as many others, so the doctor names these alone."""

import time
from collections import Counter
from typing import Any

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock

from axpomcp_ros.nodes.adapter import Adapter
from axpomcp_ros.nodes.topic_checks import FAULT, NOTE, Finding
from axpomcp_ros.site.geometry import seconds

OURS = ("observer", "planner", "shield")
CHAIN = ("controller_server", "velocity_smoother", "collision_monitor")  # of Nav2
SLOW = 0.8  # of real time
ENOUGH = 0.6  # simulated seconds, in which a laser of 5 Hz shows its rate


def doubled_nodes(node: Any, namespace: str) -> list[Finding]:
    counts = Counter(name for name, where in node.get_node_names_and_namespaces() if where == namespace)
    doubled = ", ".join(name for name in (*OURS, *CHAIN) if counts[name] > 1)
    text = (
        f"more than one of each of these runs: {doubled}. Stop the older launch; one that was killed lingers for 20 s"
    )
    return [Finding(FAULT, "nodes", text)] if doubled else []


def inactive_nav2(node: Adapter, namespace: str) -> list[Finding]:
    names = {name for name, where in node.get_node_names_and_namespaces() if where == namespace}
    states = {name: node.ask(GetState, f"{namespace.rstrip('/')}/{name}/get_state") for name in CHAIN if name in names}
    idle = [
        f"{name} is {answer.current_state.label}"
        for name, answer in states.items()
        if answer and answer.current_state.id != State.PRIMARY_STATE_ACTIVE
    ]
    text = f"Nav2 is not active: {', '.join(idle)}. Meanwhile not even a stop passes it; start or resume its lifecycle"
    return [Finding(FAULT, "nav2", text)] if idle else []


class ClockCheck:
    """Of the simulated time on `topic`."""

    def __init__(self, node: Any, topic: str) -> None:
        self._node, self._topic = node, topic
        self._ticks: list[tuple[float, float]] = []  # steady and simulated seconds
        node.create_subscription(Clock, topic, self._on_tick, qos_profile_sensor_data)

    def _on_tick(self, message: Clock) -> None:
        self._ticks.append((time.monotonic(), seconds(message.clock)))

    def findings(self) -> list[Finding]:
        senders = sorted(each.node_name for each in self._node.get_publishers_info_by_topic(self._topic))
        if len(senders) > 1:
            return [Finding(FAULT, "clock", f"{' and '.join(senders)} each publish {self._topic}; stop all but one")]
        if not senders:
            return []
        (first, begun), (last, ended) = (self._ticks[0], self._ticks[-1]) if self._ticks else ((0, 0), (0, 0))
        if ended == begun:
            return [Finding(FAULT, "clock", f"the simulator is paused: {self._topic} stands still")]
        pace = f"the simulator runs at {(share := (ended - begun) / (last - first)):.2f} of real time"
        if 0 < ended - begun < ENOUGH:
            return [Finding(FAULT, "clock", f"{pace}, which is too slow to judge by; raise the parameter seconds")]
        return [Finding(NOTE, "clock", f"{pace}; the shield follows its clock")] if 0 < share < SLOW else []
