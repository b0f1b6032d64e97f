"""Writes topics of a live graph to a bag as their bytes come, as `ros2 bag record` does."""

import contextlib
import time

from axpomcp_ros.msg import Journal, NearMiss
from rclpy.qos import QoSProfile
from rosbags.rosbag2 import StoragePlugin, Writer

from axpomcp_ros.bags.storage import TYPES


@contextlib.contextmanager
def recording(graph, path):
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        subscriptions = []
        for kind, topic in [(Journal, "journal"), (NearMiss, "near_miss")]:
            connection = bag.add_connection(
                f"{graph.namespace}/{topic}", f"axpomcp_ros/msg/{kind.__name__}", typestore=TYPES
            )

            def write(content, connection=connection):
                bag.write(connection, time.time_ns(), content)

            subscriptions.append(
                graph.node.create_subscription(
                    kind, topic, lambda raw, write=write: write(raw), QoSProfile(depth=100), raw=True
                )
            )
        yield
        for each in subscriptions:
            graph.node.destroy_subscription(each)
