"""Puts the shield into Nav2's chain of velocity commands: behind the smoother, and before the collision monitor."""

from typing import NamedTuple

from axpomcp_ros.files.names import listing
from axpomcp_ros.models.robot_file import RobotFile
from axpomcp_ros.nav2.facts import SMOOTHER_TOP_SPEED, topic
from axpomcp_ros.nav2.nodes import BEHAVIOURS, CONTROLLER, MONITOR, SMOOTHER, sign_of_humble, sign_of_jazzy
from axpomcp_ros.nav2.parameter_file import ParameterFile

MONITOR_INPUT = "cmd_vel_in_topic"
SMOOTHED, SHIELDED = RobotFile().cmd_vel_in, RobotFile().cmd_vel_out
UNSMOOTHED, BASE = "cmd_vel_nav", "cmd_vel"
HUMBLE_MONITOR_INPUT = "cmd_vel_raw"  # its default
REMOVE_REMAP = f"remove each remap ('{SMOOTHED}', '{BASE}') of the velocity smoother"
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
    humble = sign_of_humble(parameters)
    monitored = parameters.has(MONITOR) and not humble
    if monitored:
        chain = _before_monitor(parameters)
    elif parameters.has(MONITOR):
        chain = _with_humbles_monitor(parameters, f"This file seems to be for Humble or Iron, since {humble}.")
    else:
        chain = _before_base(parameters)

    outside = {node for node in OUTSIDE_THE_CHAIN if parameters.has(node)} | ({BEHAVIOURS} if humble else set())
    if monitored or (parameters.has(SMOOTHER) and sign_of_jazzy(parameters)):
        outside.discard(BEHAVIOURS)
    chain.notes.extend(
        f"The shield does not cap {OUTSIDE_THE_CHAIN[node]}: {node} publishes straight to the base."
        for node in sorted(outside)
    )
    if not parameters.has(SMOOTHER):
        chain.notes.append(
            f"A velocity smoother that runs with no parameters keeps the robot to {SMOOTHER_TOP_SPEED:g} m/s."
        )
    if parameters.split_sections:
        chain.by_hand.append(
            f"Join the sections that stand twice: {listing(parameters.split_sections)}. They are merged here, as ROS "
            "does, but Nav2's launch files rewrite the file first, and keep only the last of each."
        )
    return chain


def _before_monitor(parameters: ParameterFile) -> Chain:
    notes = []
    if not sign_of_jazzy(parameters):
        notes.append(
            "The file does not show its version of Nav2. The collision monitor is taken to run, as from Jazzy on."
        )
    old = parameters.of(MONITOR).get(MONITOR_INPUT, SMOOTHED)
    source = topic(old)
    if source and _is_shielded(source):
        smoothed = _beside(source, SMOOTHED)
        notes.append(f"The collision monitor already listens to {source}. The shield is taken to read {smoothed}.")
        return Chain(parameters, smoothed, source, [], [], notes)
    shielded = _beside(source or "", SHIELDED)
    copy = parameters.changed(MONITOR, MONITOR_INPUT, shielded) if source else None
    if source is None or copy is None:
        step = f"Set {MONITOR}'s {MONITOR_INPUT} to {shielded}, and cmd_vel_in in the robot file to what it was: {old}."
        return Chain(parameters, source or SMOOTHED, shielded, [], [step], notes)
    change = f"{MONITOR}'s {MONITOR_INPUT} is now {shielded}. The shield reads {source}, as the monitor did."
    return Chain(copy, source, shielded, [change], [], notes)


def _with_humbles_monitor(parameters: ParameterFile, reason: str) -> Chain:
    """Only a launch file, which is not at hand, says whether this monitor runs."""
    reason += f" Their navigation_launch.py starts no collision monitor, and sends the smoother straight to {BASE}."
    old = parameters.of(MONITOR).get(MONITOR_INPUT, HUMBLE_MONITOR_INPUT)
    if (source := topic(old)) and _is_shielded(source):
        step = (
            f"{reason} This monitor already listens to {source}, so start it yourself, and {REMOVE_REMAP}. If Nav2's "
            f"commands then come on another topic than {SMOOTHED}, set cmd_vel_in in the robot file to it."
        )
        return Chain(parameters, SMOOTHED, source, [], [step], [])
    shielded = _beside(source or "", SHIELDED)
    own = (
        "If the collision monitor does run, as when you start it yourself, do this instead, or the shield would go "
        f"round it. Set its {MONITOR_INPUT} to {shielded}. In the robot file, set cmd_vel_out to {shielded}, and "
        f"cmd_vel_in to {old}, which the monitor reads now. Your launch file must send Nav2's commands there, and "
        "not to the base."
    )
    chain = _before_base(parameters)
    first, *others = chain.by_hand
    return chain._replace(by_hand=[f"{reason} {first}", *others, own])


def _before_base(parameters: ParameterFile) -> Chain:
    if parameters.has(SMOOTHER):
        step = (
            f"In your copy of navigation_launch.py, {REMOVE_REMAP}. The shield then reads {SMOOTHED}, and publishes "
            f"{BASE} with no collision monitor behind it."
        )
        return Chain(parameters, SMOOTHED, BASE, [], [step], [])
    steps = [
        f"The file has no {SMOOTHER}. If your launch file starts none, give {CONTROLLER} the remap ('{BASE}', "
        f"'{UNSMOOTHED}') there. The shield then reads {UNSMOOTHED}, straight from the controller, and publishes "
        f"{BASE}.",
        "If it does start one, as Nav2's own navigation_launch.py does from Humble on, that would go round the shield. "
        f"Then {REMOVE_REMAP} instead, and set cmd_vel_in in the robot file to {SMOOTHED}.",
    ]
    return Chain(parameters, UNSMOOTHED, BASE, [], steps, [])


def _beside(other: str, name: str) -> str:
    """In the namespace that the other topic spells out, so that it is the same topic for a shield in any namespace."""
    return "".join(other.rpartition("/")[:2]) + name if other.startswith("/") else name


def _is_shielded(name: str) -> bool:
    return name.rpartition("/")[2] == SHIELDED
