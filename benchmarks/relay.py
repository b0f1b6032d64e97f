"""The least that any rclpy node in the cmd_vel chain can do."""

import rclpy
from geometry_msgs.msg import Twist

rclpy.init()
node = rclpy.create_node("relay")
node.create_subscription(Twist, "relay_in", node.create_publisher(Twist, "relay_out", 1).publish, 1)
rclpy.spin(node)
