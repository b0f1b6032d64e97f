"""Listens as the observer and the shield of one robot do, and finds what is wrong."""

import statistics
from collections import Counter
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PolygonStamped, TwistStamped
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.parameter import Parameter
from sensor_msgs.msg import LaserScan, PointCloud2

from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.robot_file import SENSING
from axpomcp_ros.models.trip import UNSEEN
from axpomcp_ros.msg import InForce, Progress, Verdict
from axpomcp_ros.nodes import messages
from axpomcp_ros.nodes.diagnostics import FIRST_DAY, ROUTINE, SHADOW
from axpomcp_ros.nodes.messages import LATCHED, POSES, RECENT
from axpomcp_ros.nodes.root_causes import ClockCheck
from axpomcp_ros.nodes.topic_checks import FAULT, NOTE, OK, Finding, TopicCheck, clock_fault
from axpomcp_ros.nodes.wiring import COMMANDS, Wiring, all_are_named, short
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.shield import causes
from axpomcp_ros.shield.outlook import BLOCKED

HARMLESS = (
    causes.UNCALIBRATED,
    causes.STALE_COMMAND,
    causes.OFF_ROUTE,
    causes.JOINED_LATE,
)  # causes that are no fault of the wiring
WHILE_DRIVING = "send a goal and run this again to see it"
WHY = {
    "no_return": "the laser seems to send NaN or a tiny range for no return, so a beam is unseen until it has had one",
    "beam_order": "the laser measures its last range first",
    "stamped_at": "the laser stamps the end of each scan",
}


class Checkup:
    """`parameters` has those of each of our nodes that runs in `namespace`."""

    def __init__(self, graph: Any, namespace: str, parameters: dict[str, dict[str, Any]]) -> None:
        self.namespace, self.parameters = namespace, parameters
        observer = parameters.get("observer", {})
        self.sensing = validate(Sensing, {key: observer[key] for key in SENSING if key in observer})
        senses = self._topics(graph.get_subscriber_names_and_types_by_node, "observer")
        inputs = self._topics(graph.get_subscriber_names_and_types_by_node, "shield")
        outputs = self._topics(graph.get_publisher_names_and_types_by_node, "shield")
        kind = next(each for each in COMMANDS if each in inputs)
        self.source, self.sink = inputs[kind][0], outputs[kind][0]

        remaps = [
            f"{'/tf_static' if topic.endswith('_static') else '/tf'}:={topic}" for topic in senses.get("TFMessage", [])
        ]
        remaps += [f"/clock:={topic}" for topic in inputs.get("Clock", [])]
        self.node = node = rclpy.create_node(
            "doctor_listening",
            namespace=namespace,
            use_global_arguments=False,
            cli_args=["--ros-args", *(word for remap in remaps for word in ("-r", remap))],
            parameter_overrides=[Parameter("use_sim_time", value=parameters["shield"].get("use_sim_time", False))],
        )
        self.clocks = [ClockCheck(node, topic) for topic in inputs.get("Clock", [])]
        self.verdicts: list[Verdict] = []
        self.reports: list[Progress] = []
        node.create_subscription(Verdict, "verdict", lambda message: self.verdicts.append(message), RECENT)
        node.create_subscription(Progress, "progress", lambda message: self.reports.append(message), RECENT)
        self.in_force: list[InForce] = []
        node.create_subscription(InForce, "in_force", lambda message: self.in_force.append(message), LATCHED)
        self.suggestions: dict[str, str] = {}  # for the robot file
        self.floor = ""  # what the observer says of it
        self.troubles: dict[str, str] = {}  # and of each sensor that it does not use
        node.create_subscription(DiagnosticArray, outputs["DiagnosticArray"][0], self._on_diagnostics, RECENT)
        commands = messages.command_type(kind == TwistStamped.__name__)
        self.topic_checks = [TopicCheck(node, "commands", self.source, commands, if_silent=WHILE_DRIVING)]
        self.frames: Any = None
        if senses:
            self._listen_to_senses(senses, observer.get("pose_source", "tf"))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.name == f"{self.namespace.rstrip('/')}/observer: observer":
                self.suggestions = {each.key: each.value for each in status.values if each.key in WHY}
                self.floor = status.message
            elif status.name == f"{self.namespace.rstrip('/')}/observer: sensors":
                self.troubles = {each.key: each.value for each in status.values}

    def _topics(self, query: Any, name: str) -> dict[str, list[str]]:
        """A node's topics, by the short name of their type."""
        found: dict[str, list[str]] = {}
        for topic, types in query(name, self.namespace) if name in self.parameters else []:
            found.setdefault(short(types[0]), []).append(topic)
        return found

    def _listen_to_senses(self, senses: dict[str, list[str]], pose_source: str) -> None:
        def listen(subject: str, kind: Any, **options: Any) -> None:
            for topic in senses.get(kind.__name__, []):
                self.topic_checks.append(TopicCheck(self.node, subject, topic, kind, **options))

        frame = self.sensing.map_frame
        listen("scan", LaserScan)
        listen("cloud", PointCloud2)
        listen("footprint", PolygonStamped, timed=False)
        listen("map", OccupancyGrid, qos=LATCHED, frame=frame, timed=False)
        listen("plan", Path, frame=frame, timed=False, if_silent=WHILE_DRIVING)
        if pose_source == "tf":
            from axpomcp_ros.nodes.frames import Frames

            self.frames = Frames(self.node, self.sensing)
        else:
            listen("pose", POSES[pose_source], frame=frame)

    def has_found_all(self) -> bool:
        """DDS may take seconds to tell of a process, and until then it looks just like one that is missing."""
        senders = all(self.node.count_publishers(each.topic) for each in self.topic_checks)
        return senders and self._wiring().has_listeners and all_are_named(self.node)

    def findings(self) -> list[Finding]:
        pace = [finding for clock in self.clocks for finding in clock.findings()]
        if any(finding.level == FAULT for finding in pace):
            return pace
        arrivals = [finding for topic_check in self.topic_checks for finding in topic_check.findings()]
        found = [*self._clocks(), *pace, *arrivals, *self._transforms(), *self._sensors(), *self._laser()]
        found += [*self._site(), *self._motors(), *self._evidence(), *self._verdict()]
        return list({finding.text: finding for finding in reversed(found)}.values())[::-1]

    def _clocks(self) -> list[Finding]:
        simulated = sorted(name for name, own in self.parameters.items() if own.get("use_sim_time"))
        if simulated and len(simulated) < len(self.parameters):
            return [Finding(FAULT, "clock", f"only {', '.join(simulated)} have use_sim_time; set it alike on all")]
        if simulated and not self.node.get_clock().now().nanoseconds:
            return [Finding(FAULT, "clock", "use_sim_time is set, but nothing arrives on /clock")]
        return [Finding(OK, "clock", "the nodes follow /clock" if simulated else "the nodes follow the wall clock")]

    def _transforms(self) -> list[Finding]:
        if self.frames is None:
            return []
        base, whole = self.sensing.base_frame, self.sensing.map_frame
        if (located := self.frames.robot()) is None:
            text = f"TF has no way from '{whole}' to '{base}'; set an initial pose, or map_frame and base_frame"
            found = [Finding(FAULT, "pose", text)]
        elif fault := clock_fault(self.node.get_clock().now().nanoseconds * 1e-9 - located.stamp):
            found = [Finding(FAULT, "pose", f"TF from '{whole}' to '{base}' {fault}")]
        else:
            found = [
                Finding(OK, "pose", f"TF has '{base}' at ({located.pose.x:.1f}, {located.pose.y:.1f}) in '{whole}'")
            ]
        return found

    def _sensors(self) -> list[Finding]:
        """Those whose messages arrive, and are not used all the same."""
        sound = [
            each for each in self.topic_checks if each.subject in ("scan", "cloud") and each.findings()[0].level == OK
        ]
        return [
            Finding(FAULT, check.subject, f"{name} is not used: {why}")
            for name, why in self.troubles.items()
            for check in sound
            if name.split()[0] == check.topic
        ]

    def _site(self) -> list[Finding]:
        found = [Finding(NOTE if FIRST_DAY in self.floor else OK, "site", f"the observer {self.floor}")]
        sentences = self.in_force[-1].limits if self.in_force else []
        return (found if "site" in self.floor else []) + [Finding(OK, "limits", sentence) for sentence in sentences]

    def _laser(self) -> list[Finding]:
        """What the observer has made of the scans. One that comes before it could be over has its end's stamp."""
        facts, lasers = dict(self.suggestions), [each for each in self.topic_checks if each.subject == "scan"]
        early = [
            each.ages and 0 <= statistics.median(each.ages) < abs(read_beams(each.newest).duration) / 2
            for each in lasers
        ]
        if lasers and all(early) and self.sensing.stamped_at == "auto":
            facts["stamped_at"] = "end"
        return [Finding(NOTE, "scan", f"{WHY[key]}; put `{key}: {facts[key]}` in the robot file") for key in facts]

    def _wiring(self) -> Wiring:
        return Wiring(self.node, self.namespace, self.source, self.sink)

    def _motors(self) -> list[Finding]:
        wiring = self._wiring()
        wiring.check_ends("shield")
        wiring.check_listeners()
        way = wiring.follow()
        found = [Finding(FAULT, "motors", fault) for fault in wiring.faults]
        found = found or [Finding(OK, "motors", " -> ".join([self.source, "shield", *way]))]
        return found + [Finding(NOTE, "motors", note) for note in wiring.notes]

    def _evidence(self) -> list[Finding]:
        """A standing robot's verdict says only that it has no command, so the observer is asked too."""
        reasons = Counter(
            report.reason or (BLOCKED[UNSEEN].reason if UNSEEN in report.sights else "") for report in self.reports
        )
        if not reasons:
            return [Finding(FAULT, "evidence", "no progress arrives, so only the slowest speed is permitted")]
        reason = reasons.most_common(1)[0][0]
        return [Finding(FAULT if reason else OK, "evidence", reason or "the observer trusts its senses")]

    def _verdict(self) -> list[Finding]:
        if not self.verdicts:
            return [Finding(FAULT, "shield", "it sends no verdict")]
        if self.verdicts[-1].shadow:
            return [Finding(FAULT, "shield", SHADOW)]
        counts = Counter(verdict.cause for verdict in self.verdicts)
        cause = causes.NOT_STOPPED if counts[causes.NOT_STOPPED] else counts.most_common(1)[0][0]
        reason = next(verdict.reason for verdict in reversed(self.verdicts) if verdict.cause == cause)
        return [Finding(OK if cause in ROUTINE else NOTE if cause in HARMLESS else FAULT, "shield", reason)]
