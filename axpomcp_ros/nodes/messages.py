"""Conversions between messages and plain values, and the quality of service of each topic."""

import os
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile

from axpomcp_ros.msg import Observation
from axpomcp_ros.perception.run import Run
from axpomcp_ros.shield.gate import Command

LATEST = QoSProfile(depth=1)  # reliable and volatile, like Nav2's commands
STREAM = QoSProfile(depth=64)  # loses nothing at 1 kHz when the process is held up for a moment
RECENT = QoSProfile(depth=10)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
MAX_TEXT = 4096  # characters of a name or a path in a request
LAST_WORD = Duration(seconds=0.5)  # that a stopping node waits for its last message to arrive

# Nav2 sends TwistStamped by default from Kilted on.
STAMPED_BY_DEFAULT = os.environ.get("ROS_DISTRO", "") >= "kilted"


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


def to_observation(run: Run, stamp: Time) -> Observation:
    return Observation(
        stamp=stamp, run=run.id, first_step=run.first_step, observations=run.observations, speeds=run.speeds
    )
