"""What the graph shows about the way from Nav2's commands, through the shield, to the motors."""

from collections.abc import Callable, Iterator
from typing import Any

from rclpy.qos import DurabilityPolicy, ReliabilityPolicy

from axpomcp_ros.nav2.chain import OUTSIDE_THE_CHAIN

COMMANDS = ("Twist", "TwistStamped")
NAVIGATORS = ("controller_server", "velocity_smoother")
# Nodes whose names begin so only look at commands.
ONLOOKERS = ("_ros2cli", "rosbag2", "rviz", "rqt", "foxglove", "plotjuggler", "doctor", "observer")
NOT_YET_NAMED = "_NODE_NAME_UNKNOWN_"

Name = tuple[str, str]  # of a node, with its namespace


def name_of(end: Any) -> Name:
    return end.node_name, end.node_namespace


def short(type_name: str) -> str:
    return type_name.rpartition("/")[2]


def all_are_named(node: Any) -> bool:
    """Of those that send or take commands. On a busy machine, DDS may tell only much later whose a topic is."""
    topics = [
        topic for topic, types in node.get_topic_names_and_types() if any(short(each) in COMMANDS for each in types)
    ]
    queries = node.get_publishers_info_by_topic, node.get_subscriptions_info_by_topic
    return all(end.node_name != NOT_YET_NAMED for topic in topics for query in queries for end in query(topic))


def mismatches(node: Any, topic: str) -> list[str]:
    """Why a publisher's messages do not reach a subscriber."""
    faults = set[str]()
    for sender in node.get_publishers_info_by_topic(topic):
        for receiver in node.get_subscriptions_info_by_topic(topic):
            if not receiver.node_name.startswith("doctor"):
                faults.update(_mismatch(topic, sender, receiver))
    return sorted(faults)


def _mismatch(topic: str, sender: Any, receiver: Any) -> Iterator[str]:
    sent, wanted = short(sender.topic_type), short(receiver.topic_type)
    offered, needed = sender.qos_profile, receiver.qos_profile
    if sent != wanted:
        way_out = "; set enable_stamped_cmd_vel alike on both" if sent in COMMANDS and wanted in COMMANDS else ""
        users = f"{sender.node_name} uses {sent}, but {receiver.node_name} uses {wanted}"
        yield f"type mismatch on {topic}: {users}{way_out}"
    elif offered.reliability == ReliabilityPolicy.BEST_EFFORT and needed.reliability == ReliabilityPolicy.RELIABLE:
        yield f"QoS mismatch on {topic}: {sender.node_name} sends best effort, but {receiver.node_name} needs reliable"
    elif offered.durability == DurabilityPolicy.VOLATILE and needed.durability == DurabilityPolicy.TRANSIENT_LOCAL:
        yield f"QoS mismatch on {topic}: {sender.node_name} is volatile, but {receiver.node_name} needs transient local"


class Wiring:
    """Of the shield in `namespace`, which reads `source` and publishes `sink`. It reads the graph as it is now.

    `notes` are the ways round the shield that are there by design.
    """

    def __init__(self, node: Any, namespace: str, source: str, sink: str) -> None:
        self.node, self.namespace, self.source, self.sink = node, namespace, source, sink
        self.faults: list[str] = []
        self.notes: list[str] = []

    def check_ends(self, shield: str) -> None:
        """The shield's own two topics. This is cheap."""
        self.faults += mismatches(self.node, self.source)
        self._check_topic(self.sink, {(shield, self.namespace), ("watchdog", self.namespace)})

    @property
    def has_listeners(self) -> bool:
        return bool(self._listeners(self.sink))

    def check_listeners(self) -> None:
        if not self.has_listeners:
            self.faults.append(
                f"nothing subscribes to {self.sink}, so the shield is bypassed; have the next node listen to it"
            )

    def follow(self) -> list[str]:
        """Checks all that comes after the shield, and every way round it. Gives the nodes and topics in order."""
        shield = "shield", self.namespace
        for name, _ in self._listeners(self.source) - {shield}:
            self.faults.append(f"{name} listens to {self.source}, which is not capped; have it listen to {self.sink}")
        topics, nodes, way = self._downstream(self.sink)
        for topic in topics[1:]:
            self._check_topic(topic, nodes)
        for later in sorted(nodes):
            inputs = self._topics(self.node.get_subscriber_names_and_types_by_node, later)
            for topic in set(inputs) - {*topics, self.source}:
                senders = {each.node_name for each in self.node.get_publishers_info_by_topic(topic)}
                text = f"{later[0]} also takes {topic} from {', '.join(sorted(senders))}, which is not capped"
                if senders:
                    (self.faults if senders & set(NAVIGATORS) else self.notes).append(text)
        usual = f"{self.namespace.rstrip('/')}/cmd_vel"
        if usual not in topics and self.source not in self._downstream(usual)[0] and self._listeners(usual):
            names = ", ".join(sorted(name for name, _ in self._listeners(usual)))
            self.faults.append(f"{names} takes {usual}, which the shield's commands do not reach")
        return way

    def _check_topic(self, topic: str, rightful: set[Name]) -> None:
        self.faults += mismatches(self.node, topic)
        senders = [name_of(each) for each in self.node.get_publishers_info_by_topic(topic)]
        # A killed watchdog stays in the graph for a while beside its successor, and two would send only the same zeros.
        twice = {name for name in senders if senders.count(name) > 1 and topic == self.sink and name[0] != "watchdog"}
        for name, _ in sorted(set(senders) - rightful | twice & rightful):
            if name in OUTSIDE_THE_CHAIN:
                self.notes.append(f"Nav2's {name} publishes on {topic}, so its {OUTSIDE_THE_CHAIN[name]} is not capped")
            else:
                self.faults.append(f"rival publisher on {topic}, which bypasses the shield: {name}")

    def _downstream(self, start: str) -> tuple[list[str], set[Name], list[str]]:
        """The command topics and the nodes that come after a topic, and both by name in the order of the way."""
        topics, nodes, way = [start], set[Name](), []
        for topic in topics:  # which grows meanwhile
            if topic == self.source:
                continue
            way.append(topic)
            for name in sorted(self._listeners(topic) - nodes):
                nodes.add(name)
                way.append(name[0])
                outputs = self._topics(self.node.get_publisher_names_and_types_by_node, name)
                topics += [each for each in outputs if each not in topics]
        return topics, nodes, way

    def _listeners(self, topic: str) -> set[Name]:
        ends = self.node.get_subscriptions_info_by_topic(topic)
        return {name_of(each) for each in ends if not each.node_name.startswith(ONLOOKERS)}

    def _topics(self, query: Callable[..., Any], name: Name) -> list[str]:
        if name not in self.node.get_node_names_and_namespaces():
            return []  # it has just left, or is no ROS node
        return [topic for topic, types in query(*name) if any(short(each) in COMMANDS for each in types)]
