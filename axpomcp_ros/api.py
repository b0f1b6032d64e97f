"""The whole chain with no ROS.

>>> driver = Driver("calibrated.yaml", rules="rules.yaml")
>>> driver.on_plan(points, stamp)
>>> driver.on_pose((x, y, yaw), stamp)
>>> driver.on_scan(scan, stamp)
>>> forward, turn = driver.limit((forward, turn), stamp)
"""

from axpomcp_ros.driving.driver import Driver
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.shield.gate import Verdict

__all__ = ["Driver", "InputError", "Verdict", "load_model"]
