"""One rclpy node that takes what the nodes take from a robot, and does nothing with it."""

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry, Path
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan

rclpy.init()
node = rclpy.create_node("bare")
for kind, topic in [(LaserScan, "scan"), (Odometry, "pose"), (Path, "plan"), (Twist, "cmd_vel_in")]:
    node.create_subscription(kind, topic, lambda _: None, qos_profile_sensor_data)
rclpy.spin(node)
