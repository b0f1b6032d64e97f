"""A long robot that stands in the hall, with two corner scanners on one topic, a lidar, and a costmap's footprint."""

import math
import time
from array import array

import numpy as np
import yaml
from axpomcp_ros.msg import Verdict
from geometry_msgs.msg import Point32, PolygonStamped, PoseStamped, TransformStamped, Twist
from nav_msgs.msg import OccupancyGrid
from samples import known_floor
from scene import OPEN
from sensor_msgs.msg import LaserScan, PointCloud2, PointField

from axpomcp_ros.nodes.messages import LATCHED, LATEST, RECENT, fill_twist, to_stamp
from axpomcp_ros.nodes.simulated_sensors import to_grid, to_scan
from axpomcp_ros.simulation.laser import cast
from axpomcp_ros.simulation.lidar import Lidar
from axpomcp_ros.site.floor import map_of
from axpomcp_ros.site.line import Pose

SCANNERS = {"front": Pose(0.85, 0.3, math.pi / 4), "rear": Pose(-0.85, -0.3, -3 * math.pi / 4)}
LIDAR = Lidar((0.2, 0.0, 0.5), columns=360)
MOUNTS = {name: [x, y, 0.2, 0, 0, yaw] for name, (x, y, yaw) in SCANNERS.items()} | {"lidar": [*LIDAR.origin, 0, 0, 0]}
OUTLINE = [[0.85, 0.3], [-0.85, 0.3], [-0.85, -0.3], [0.85, -0.3]]
FACTS = {
    "speeds": [0.3, 0.7, 1.2],
    "footprint": OUTLINE,
    "scan": "scans",
    "clouds": ["points"],
    "footprint_topic": "published_footprint",
    "mounts": MOUNTS,
    "enable_stamped_cmd_vel": False,
    "cmd_vel_in": "cmd_vel_in",
    "cmd_vel_out": "cmd_vel_out",
}


def to_cloud(points):
    """With an intensity, as lidars send it."""
    fields = [PointField(name=name, offset=4 * i, datatype=7, count=1) for i, name in enumerate([*"xyz", "intensity"])]
    data = array("B", np.column_stack([points, np.ones(len(points))]).astype(np.float32).tobytes())
    return PointCloud2(height=1, width=len(points), fields=fields, point_step=16, row_step=len(data), data=data)


class EquippedRobot:
    """Only those of its sensors send that are `working`. It starts no node."""

    def __init__(self, graph, **changes):
        self.graph, self.file, node = graph, graph.folder / "robot.yaml", graph.node
        self.file.write_text(
            yaml.safe_dump({key: value for key, value in (FACTS | changes).items() if value is not None})
        )
        (site := known_floor(graph.folder)).file.save(graph.folder / "hall.yaml")
        self.map, self.rng, self.working = map_of(site), np.random.default_rng(0), set(MOUNTS)
        self.outline, self.command, self.frame = OUTLINE, (1.2, 0.0), "map"
        kinds = {"scans": LaserScan, "points": PointCloud2, "pose": PoseStamped, "published_footprint": PolygonStamped}
        self.out = {topic: node.create_publisher(kind, topic, RECENT) for topic, kind in kinds.items()}
        self.commands, self.maps = (
            node.create_publisher(Twist, "cmd_vel_in", LATEST),
            node.create_publisher(OccupancyGrid, "map", LATCHED),
        )
        self.maps.publish(to_grid(self.map))
        self.verdicts = graph.listen(Verdict, "verdict")
        node.create_timer(0.1, self.tick)

    def tick(self):
        stamp, pose, footprint = to_stamp(time.time()), PoseStamped(), PolygonStamped()
        pose.pose.position.x, pose.pose.position.y = OPEN[:2]
        footprint.polygon.points = [Point32(x=x, y=y) for x, y in OPEN.place(np.array(self.outline)).tolist()]
        messages = [("pose", "map", pose), ("published_footprint", self.frame, footprint)]
        for name in self.working & SCANNERS.keys():
            scan = cast(OPEN.then(SCANNERS[name]), self.map, np.zeros((0, 3)), self.rng, 360, 8.0)
            messages.append(
                ("scans", name, to_scan(scan._replace(ranges=scan.ranges[45:316], angle_min=-0.75 * math.pi)))
            )
        if "lidar" in self.working:
            messages.append(
                ("points", "lidar", to_cloud(LIDAR.cast(OPEN, self.map, np.zeros((0, 5)), self.rng) - LIDAR.origin))
            )
        for topic, frame, message in messages:
            message.header.stamp, message.header.frame_id = stamp, frame
            self.out[topic].publish(message)
        self.commands.publish(fill_twist(Twist(), (self.command[0], 0.0, 0.0, 0.0, 0.0, self.command[1])))

    def transforms(self):
        """As TF has the robot and its sensors, with odom where the map is."""
        places = [("map", "odom", 0, 0, 0, 0), ("odom", "base_link", OPEN.x, OPEN.y, 0, 0)]
        places += [("base_link", name, x, y, z, yaw) for name, (x, y, z, *_, yaw) in MOUNTS.items()]
        found = []
        for parent, child, *place, yaw in places:
            found.append(each := TransformStamped(child_frame_id=child))
            each.header.stamp, each.header.frame_id = to_stamp(time.time()), parent
            each.transform.translation.x, each.transform.translation.y, each.transform.translation.z = map(float, place)
            each.transform.rotation.z, each.transform.rotation.w = math.sin(yaw / 2), math.cos(yaw / 2)
        return found

    def until(self, *causes):
        """For half a second on end."""
        self.verdicts.clear()
        newest = lambda: [verdict.cause for verdict in self.verdicts[-5:]]  # noqa: E731
        self.graph.wait(
            lambda: len(newest()) == 5 and set(newest()) <= set(causes), " or ".join(causes), 180
        )  # the first start compiles
        return self.verdicts[-1]
