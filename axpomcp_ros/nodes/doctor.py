"""The doctor: looks over a running robot's graph once, says what it finds, and exits with 1 on a fault."""

import sys
from typing import Annotated, Any

from pydantic import Field
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from axpomcp_ros.cli.output import show, table
from axpomcp_ros.files.schema import Schema
from axpomcp_ros.models.robot_file import SENSING
from axpomcp_ros.nodes.adapter import Adapter, run
from axpomcp_ros.nodes.checkup import Checkup
from axpomcp_ros.nodes.messages import DISCOVERY
from axpomcp_ros.nodes.root_causes import doubled_nodes, inactive_nav2
from axpomcp_ros.nodes.topic_checks import FAULT, OK, Finding

# What is lost while a node is not running. The observer may be one of the user's own.
NEEDED = {
    "shield": "nothing caps the commands",
    "planner": "only the slowest speed is permitted",
    "watchdog": "nothing stops the robot if the shield dies",
}
ASKED = {"observer": ["use_sim_time", "pose_source", *SENSING]}
SETTLING = 1.0  # seconds from finding a node until its topics are known too


class Parameters(Schema):
    seconds: Annotated[float, Field(ge=1, le=600)] = 4.0  # to listen for
    json_output: bool = False


class DoctorNode(Adapter):
    def __init__(self) -> None:
        super().__init__("doctor")
        self.settings = self.read(Parameters)

    def work(self) -> None:
        findings = self.examine()
        if self.stopping:
            sys.exit(1)
        faults = sum(finding.level == FAULT for finding in findings)
        ending = f"{faults} fault{'s' if faults > 1 else ''} found." if faults else "No fault found."
        show(self.settings.json_output, {"findings": [each._asdict() for each in findings]}, [*table(findings), ending])
        sys.exit(1 if faults else 0)

    def examine(self) -> list[Finding]:
        self.spin_until(lambda: {*NEEDED, "observer"} <= self.running(self.get_namespace()), DISCOVERY)
        self.spin_until(lambda: False, SETTLING)
        robots = sorted({where for name, where in self.get_node_names_and_namespaces() if name == "shield"})
        if not robots:
            return [Finding(FAULT, "nodes", "no shield is running; start robot.launch.py, or check ROS_DOMAIN_ID")]
        if self.get_namespace() not in robots and (len(robots) > 1 or self.get_namespace() != "/"):
            return [Finding(FAULT, "nodes", f"choose one of {', '.join(robots)} with --ros-args -r __ns:=NAME")]
        namespace = self.get_namespace() if self.get_namespace() in robots else robots[0]
        running = sorted(self.running(namespace))
        parameters = {name: self.parameters_of(name, namespace) for name in running}
        faults = [f"{name} is not running, so {loss}" for name, loss in NEEDED.items() if name not in running]
        faults += [f"{name} does not answer; it may be frozen" for name in running if not parameters[name]]
        checkup = Checkup(self, namespace, parameters)
        self.spinner.add_node(checkup.node)
        self.spin_until(checkup.has_found_all, 2 * DISCOVERY)
        self.spin_until(lambda: False, self.settings.seconds)
        if root_causes := doubled_nodes(self, namespace) or inactive_nav2(self, namespace):
            return root_causes
        nodes = [Finding(FAULT, "nodes", fault) for fault in faults]
        return (nodes or [Finding(OK, "nodes", f"{', '.join(running)} run in {namespace}")]) + checkup.findings()

    def running(self, namespace: str) -> set[str]:
        names = {name for name, where in self.get_node_names_and_namespaces() if where == namespace}
        return names & {*NEEDED, "observer"}

    def parameters_of(self, name: str, namespace: str) -> dict[str, Any]:
        """Empty if it does not answer."""
        keys = ASKED.get(name, ["use_sim_time"])
        answer = self.ask(GetParameters, f"{namespace.rstrip('/')}/{name}/get_parameters", names=keys)
        return dict(zip(keys, map(parameter_value_to_python, answer.values), strict=False)) if answer else {}


def main() -> None:
    run("doctor", DoctorNode)
