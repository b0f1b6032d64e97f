"""rclpy adapters: parameters and message conversion. The decisions are made elsewhere."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only spin on matrices this small

BAD_INPUT = 2  # a node's exit status when a file or a parameter is wrong

# Every node accepts these, so that they can be set once for all, under /** or with SetParameter.
SHARED_PARAMETERS = ("use_sim_time", "enable_stamped_cmd_vel", "map_frame", "base_frame")

# By default discovery reaches the whole subnet, where a simulation could drive a real robot.
LOOPBACK_ONLY = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
if os.environ.get("ROS_DISTRO") == "humble":
    LOOPBACK_ONLY["ROS_LOCALHOST_ONLY"] = "1"
