"""What a cloud costs the observer node, beside a laser's scan."""

import math
import time

import numpy as np
from axpomcp_ros.msg import Progress
from equipped_robot import to_cloud
from geometry_msgs.msg import PoseStamped
from graph import Graph
from measuring import cpu_seconds
from sites import CROWD

from axpomcp_ros.nodes.messages import RECENT, to_stamp
from axpomcp_ros.nodes.simulated_sensors import to_scan
from axpomcp_ros.simulation.drives import capped
from axpomcp_ros.simulation.hall import hall
from axpomcp_ros.simulation.lidar import Lidar
from axpomcp_ros.simulation.site_robot import SiteRobot, World

SENSORS = {
    "A scan of 360 beams": None,
    "A cloud of 30,000 points": Lidar(columns=2000),
    "A cloud of 130,000 points": Lidar(rings=64, columns=2160, spread=math.radians(22)),
}
TICKS, SETTLING = 200, 30


def through_the_node(lidar):
    """CPU seconds for each scan that was reported on, with its pose, and the share that were."""
    with Graph() as graph:
        site = hall(graph.folder)
        site.file.save(path := graph.folder / "site.yaml")
        robot, ticks = SiteRobot(World(site, **CROWD), 1), []
        for _ in capped(robot, lambda: 0.7, TICKS / 10):
            message = to_cloud(robot.cloud(lidar) - lidar.origin) if lidar else to_scan(robot.scan())
            pose, (x, y, yaw) = PoseStamped(), robot.estimate
            pose.pose.position.x, pose.pose.position.y = x, y
            pose.pose.orientation.z, pose.pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
            ticks.append((pose, message))
        topics = {"scan": "none", "clouds": "sensor"} if lidar else {"scan": "sensor"}
        mounts = f"{{sensor: [0, 0, {lidar.origin[2] if lidar else 0}, 0, 0, 0]}}"
        node = graph.start("observer", "robot", model=path, pose_source="pose", mounts=mounts, **topics)
        out = [
            graph.node.create_publisher(type(each), name, RECENT)
            for each, name in zip(ticks[0], ("pose", "sensor"), strict=True)
        ]
        reports = graph.listen(Progress, "progress")
        graph.wait(lambda: all(each.get_subscription_count() for each in out), "the observer", 180)
        for tick, messages in enumerate(ticks):
            if tick == SETTLING:
                before, reported = cpu_seconds(node.pid), len(reports)
            stamp = to_stamp(time.time())
            for publisher, message, frame in zip(out, messages, ("map", "sensor"), strict=True):
                message.header.stamp, message.header.frame_id = stamp, frame
                publisher.publish(message)
            graph.spin(0.1)
        count = sum(not each.cause for each in reports[reported:])
        size = np.mean([message.width for _, message in ticks]) if lidar else 360
        return (cpu_seconds(node.pid) - before) / count, count / (TICKS - SETTLING), size


def cpu():
    found = [through_the_node(lidar) for lidar in SENSORS.values()]
    for name, (seconds, share, size) in zip(SENSORS, found, strict=True):
        times = f"{seconds / found[0][0]:.1f} times a scan's"
        yield name, f"{1000 * seconds:.1f} ms, {times}; {share:.0%} arrived, with {size:,.0f} points each"


BENCHMARKS = [cpu]
