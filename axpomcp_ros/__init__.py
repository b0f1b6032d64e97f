"""Active XPOMCP: plan with POMCP, synthesise rules, and shield a robot's speed."""

import pkgutil

# Imported from a checkout, this folder would hide the `msg` and `srv` that a ROS build generates.
__path__ = pkgutil.extend_path(__path__, __name__)
