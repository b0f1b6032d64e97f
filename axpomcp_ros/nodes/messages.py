"""Conversions between messages and plain values, and the quality of service of each topic."""

import itertools
import math
import os
from array import array
from collections.abc import Callable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data

from axpomcp_ros.models import trip
from axpomcp_ros.models.situation import PROBABILITY, WALKS, Situation
from axpomcp_ros.msg import InForce, Observation, Progress
from axpomcp_ros.perception.run import Run
from axpomcp_ros.shield.gate import Command, Gate
from axpomcp_ros.site.geometry import seconds

LATEST = QoSProfile(depth=1)  # reliable and volatile, like Nav2's commands
STREAM = QoSProfile(depth=64)  # loses nothing at 1 kHz when the process is held up for a moment
RECENT = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DISCOVERY = 4.0  # seconds; Fast DDS announces a process again after 3
SILENCE = 0.35  # seconds with no verdict, after which the watchdog stops the robot
MAX_TEXT = 4096  # characters of a name or a path in a request
TABLES = {"way": 3, "people": WALKS + 1, "corners": PROBABILITY + 1, "outline": 2, "suspects": 2}  # of a situation
MAX_TABLE = 1 << 15  # numbers in one
LAST_WORD = Duration(seconds=0.5)  # that a stopping node waits for its last message to arrive

POSES = {"odometry": Odometry, "pose": PoseStamped, "pose_with_covariance": PoseWithCovarianceStamped}

# Nav2 sends TwistStamped by default from Kilted on.
STAMPED_BY_DEFAULT = os.environ.get("ROS_DISTRO", "") >= "kilted"


def with_sending_time(callback: Callable[[Any, float], None]) -> Callable[..., None]:
    """A subscription's callback that also gets when a message was sent, on its sender's wall clock; NaN on Humble."""
    if os.environ.get("ROS_DISTRO") == "humble":
        return lambda message: callback(message, math.nan)
    return lambda message, info: callback(message, info["source_timestamp"] * 1e-9)


def follow_amcl(node: Any, callback: Callable[[Any], None]) -> None:
    """AMCL sends nothing while the robot stands, so its latched pose counts. Other localisers may not latch theirs."""
    for qos in (LATCHED, qos_profile_sensor_data):
        node.create_subscription(PoseWithCovarianceStamped, "amcl_pose", callback, qos)


def to_stamp(time: float) -> Time:
    return Time(sec=int(time), nanosec=min(round(time % 1 * 1e9), 999_999_999))


def command_type(stamped: bool) -> Any:
    return TwistStamped if stamped else Twist


def from_twist(message: Twist | TwistStamped) -> Command:
    twist = getattr(message, "twist", message)
    linear, angular = twist.linear, twist.angular
    return linear.x, linear.y, linear.z, angular.x, angular.y, angular.z


def fill_twist(message: Twist | TwistStamped, command: Command) -> Twist | TwistStamped:
    twist = getattr(message, "twist", message)
    linear, angular = twist.linear, twist.angular
    linear.x, linear.y, linear.z, angular.x, angular.y, angular.z = command
    return message


def to_progress(progress: trip.Progress) -> Progress:
    cause, reason = progress.fault or ("", "")
    message = Progress(
        stamp=to_stamp(progress.stamp),
        run=progress.run,
        step=progress.step,
        remaining=progress.remaining,
        ends=array("d", progress.trip.ends),
        sights=array("B", progress.trip.sights),
        features=array("d", progress.features),
        footprint=array("d", [part for corner in progress.footprint for part in corner]),
        site=progress.site,
        model=progress.model,
        cause=cause,
        reason=reason,
    )
    if progress.situation:
        for name, value in progress.situation._asdict().items():
            is_table = isinstance(value, np.ndarray) and name != "swing"
            setattr(message.situation, name, array("d", value.tobytes()) if is_table else value)
    return message


def from_progress(m: Progress, levels: int | None = None) -> trip.Progress:
    """With its situation, if it is told how many `levels` that must have."""
    ahead, fault = trip.Trip(tuple(m.ends), tuple(m.sights)), (m.cause, m.reason) if m.cause else None
    footprint = tuple(itertools.zip_longest(m.footprint[::2], m.footprint[1::2], fillvalue=math.nan))
    on_site = tuple(m.features), footprint, m.site, from_situation(m.situation, levels) if levels else None
    return trip.Progress(seconds(m.stamp), m.run, m.step, m.remaining, ahead, fault, m.model, *on_site)


def from_situation(m: Any, levels: int) -> Situation | None:
    """None if it makes no sense."""
    fields: dict[str, Any] = {name: getattr(m, name) for name in Situation._fields}
    for name, columns in TABLES.items():
        if len(fields[name]) % columns or len(fields[name]) > MAX_TABLE:
            return None
        fields[name] = np.array(fields[name]).reshape(-1, columns)
    fields["room"], fields["swing"] = np.array(m.room), np.array(m.swing)
    situation = Situation(**fields)
    return situation if situation.is_sound(levels) else None


def to_in_force(gate: Gate) -> InForce:
    limits, rules = gate.speed_limits, gate.permits.shield.rule_sentences()
    corners = limits.zones.values()
    points = array("d", [part for each in corners for part in each.ravel().tolist()])
    zones = {"zones": list(limits.zones), "corners": list(map(len, corners)), "points": points}
    return InForce(rules=rules, limits=limits.sentences(), **zones)


def to_observation(run: Run, stamp: Time) -> Observation:
    return Observation(
        stamp=stamp, run=run.id, first_step=run.first_step, observations=run.observations, speeds=run.speeds
    )
