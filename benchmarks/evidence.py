"""Keeps a shield's permit alive: progress at 20 Hz, and belief and action at 5 Hz."""

import sys

import rclpy
from axpomcp_ros.msg import Action, Belief, Progress

from axpomcp_ros.models import load_model

rclpy.init()
node, model = rclpy.create_node("evidence"), load_model(sys.argv[1]).fingerprint


def repeat(period, kind, **fields):
    publisher = node.create_publisher(kind, kind.__name__.lower(), 10)
    node.create_timer(period, lambda: publisher.publish(kind(stamp=node.get_clock().now().to_msg(), run=1, **fields)))


repeat(0.05, Progress, remaining=0.5)
repeat(0.2, Belief, model=model, features=[1.0, 0.0, 0.0, 0.9])
repeat(0.2, Action, model=model, speed=2)
rclpy.spin(node)
