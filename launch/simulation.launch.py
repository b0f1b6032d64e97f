"""A simulated robot, the planner and the shield, confined to this machine."""

from launch.actions import SetEnvironmentVariable

from axpomcp_ros.nodes import LOOPBACK_ONLY
from axpomcp_ros.nodes.launching import config, describe, flag, node

ARGUMENTS = {
    "model": ("velocity", "A bundled model's name, or a model file"),
    "rules": (config("velocity_rules.yaml"), "A rule file for that model, or none for max_risk alone"),
    "laser": ("false", "Run the whole chain: a ray-cast laser and the observer"),
    "map": ("", "A map in Nav2's format, for the laser to see"),
    "runs": ("", "Runs to drive; 0 drives on for ever (default 1)"),
    "seed": ("", "Seed of the hidden clutter (default 0)"),
    "real_time_factor": ("", "Above 1, the robot waits for each step's verdict (default 1)"),
    "trace": ("", "A CSV file to add the planner's decisions to"),
    "namespace": ("simulation", "Keeps the topics apart from a real robot's"),
    "params_file": (config("simulation.yaml"), "Parameters of all the nodes"),
}


def actions(arguments):
    return [
        *(SetEnvironmentVariable(name, value) for name, value in LOOPBACK_ONLY.items()),
        node("planner", arguments, ["model", "trace"]),
        node("shield", arguments, ["model", "rules"]),
        node("markers", arguments, ["model"]),
        node("simulator", arguments, ["model", "laser", "map", "runs", "seed", "real_time_factor"], ends_launch=True),
        *([node("observer", arguments, ["model"])] if flag(arguments, "laser") else []),
    ]


def generate_launch_description():
    return describe(ARGUMENTS, actions)
