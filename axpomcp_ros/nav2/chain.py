"""Puts the shield between Nav2's velocity smoother and its collision monitor."""

from typing import NamedTuple

from axpomcp_ros.nav2.facts import topic
from axpomcp_ros.nav2.parameter_file import ParameterFile
from axpomcp_ros.nav2.robot_file import RobotFile

MONITOR, MONITOR_INPUT = "collision_monitor", "cmd_vel_in_topic"
# These nodes of Nav2 publish straight to the base, if at all, and no parameter changes that. From Jazzy on, the
# behaviours go through the smoother.
OUTSIDE_THE_CHAIN = {"behavior_server": "recovery", "docking_server": "docking", "following_server": "following"}


class Chain(NamedTuple):
    parameters: ParameterFile
    cmd_vel_in: str  # the shield's
    cmd_vel_out: str
    changes: list[str]
    by_hand: list[str]
    notes: list[str]


def with_shield(parameters: ParameterFile) -> Chain:
    usual = RobotFile()
    smoothed, shielded = usual.cmd_vel_in, usual.cmd_vel_out
    outside = [node for node in OUTSIDE_THE_CHAIN if parameters.has(node)]
    if not parameters.has(MONITOR):
        step = (
            "There is no collision monitor, as in Humble, so the smoother's output is set by a launch file. In your "
            f"copy of navigation_launch.py, remove each remap ('{smoothed}', 'cmd_vel') of the velocity smoother. "
            "The shield then publishes cmd_vel."
        )
        return Chain(parameters, smoothed, "cmd_vel", [], [step], _bypasses(outside))

    notes = _bypasses([node for node in outside if node != "behavior_server"])
    old = parameters.of(MONITOR).get(MONITOR_INPUT, smoothed)
    source = topic(old)
    if source and source.rpartition("/")[2] == shielded:
        notes.append(f"The collision monitor already listens to {source}. The shield is taken to read {smoothed}.")
        return Chain(parameters, smoothed, source, [], [], notes)
    copy = parameters.changed(MONITOR, MONITOR_INPUT, shielded) if source else None
    if source is None or copy is None:
        step = f"Set {MONITOR}'s {MONITOR_INPUT} to {shielded}, and cmd_vel_in in the robot file to what it was: {old}."
        return Chain(parameters, source or smoothed, shielded, [], [step], notes)
    change = f"{MONITOR}'s {MONITOR_INPUT} is now {shielded}. The shield reads {source}, as the monitor did."
    return Chain(copy, source, shielded, [change], [], notes)


def _bypasses(nodes: list[str]) -> list[str]:
    return [
        f"The shield does not cap {OUTSIDE_THE_CHAIN[node]}: {node} publishes straight to the base." for node in nodes
    ]
