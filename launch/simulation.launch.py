"""A simulated robot, the planner and the shield, confined to this machine."""

from axpomcp_ros.nodes import LOOPBACK_ONLY
from axpomcp_ros.nodes.launching import config, describe, facts, flag, node

ARGUMENTS = {
    "model": ("velocity", "A bundled model's name, or a model file"),
    "rules": (config("velocity_rules.yaml"), "A rule file for that model, or none for max_risk alone"),
    "laser": ("false", "On a route, run the whole chain: a ray-cast laser and the observer"),
    "map": ("", "On a route, a map in Nav2's format for the laser to see"),
    "stations": ("", "On a site, a CSV file of the x and y to drive between (default: at random)"),
    "people": ("", "On a site, how many walk about (default 6)"),
    "trips": ("", "On a site, the trips in a run (default 10)"),
    "runs": ("", "Runs to drive; 0 drives on for ever (default 1)"),
    "seed": ("", "Seed of the hidden clutter, or of the people (default 0)"),
    "real_time_factor": ("", "Above 1, the robot waits for each step's verdict (default 1)"),
    "trace": ("", "A CSV file to add the planner's decisions to"),
    "namespace": ("simulation", "Keeps the topics apart from a real robot's"),
    "params_file": (config("simulation.yaml"), "Parameters of all the nodes"),
}


def actions(arguments):
    world = ["model", "laser", "map", "stations", "people", "trips", "runs", "seed", "real_time_factor"]
    observed = flag(arguments, "laser") or facts("model", arguments["model"])["is_site"]
    own_clock = {"/clock": "clock"}  # so that it can run beside another simulator
    common = {"parameter_file": arguments["params_file"], "environment": LOOPBACK_ONLY, "remappings": own_clock}
    return [
        node("planner", arguments, ["model", "trace"], **common),
        node("shield", arguments, ["model", "rules", "respawned"], **common),
        node("markers", arguments, ["model"], **common),
        node("simulator", arguments, world, ends_launch=True, **common),
        *([node("observer", arguments, ["model"], **common)] if observed else []),
    ]


def generate_launch_description():
    return describe(ARGUMENTS, actions)
