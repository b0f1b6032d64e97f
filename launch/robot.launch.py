"""The observer, the planner, the shield and its watchdog on a robot, with the shield in its cmd_vel chain.

It may be included beside Nav2's bringup. Of Nav2's arguments, it shares only namespace and use_sim_time.
"""

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.nav2.parameter_file import ParameterFile
from axpomcp_ros.nav2.robot_file import SENSING, load_robot
from axpomcp_ros.nodes.launching import config, describe, flag, node
from axpomcp_ros.shield.timing import Limits

ARGUMENTS = {
    "model": (None, "The model file of a site or a route"),
    "rules": (None, "A rule file for that model, or none for max_risk alone"),
    "robot_file": ("", "From `axpomcp nav2`: the robot's topics, frames and braking. Other arguments win over it"),
    "cmd_vel_in": ("", "The topic of the commands to cap (default cmd_vel_smoothed)"),
    "cmd_vel_out": ("", "The topic that the collision monitor, or the base, listens to (default cmd_vel_shielded)"),
    "observer": ("true", "false if a node of your own publishes observation and progress"),
    "scan": ("", "The laser's topic (default scan)"),
    "map_topic": ("", "The static map's topic (default map)"),
    "plan": ("", "The topic of Nav2's plan (default plan)"),
    "pose_source": ("", "tf, odometry, pose or pose_with_covariance (default tf)"),
    "pose": ("pose", "The pose's topic, unless pose_source is tf"),
    "enable_stamped_cmd_vel": ("", "TwistStamped rather than Twist (default: as Nav2 in this distribution)"),
    "accept_uncalibrated": ("", "Go above the slowest speed on a model that is not calibrated (default false)"),
    "shadow": ("", "Report what the shield would do, but do NOT protect (default false)"),
    "trace": ("", "A CSV file to add the planner's decisions to"),
    "use_sim_time": ("", "Follow /clock (default false)"),
    "namespace": ("", "The robot's namespace"),
    "axpomcp_params_file": (config("robot.yaml"), "Parameters of all the nodes"),
}


def actions(launched):
    refuse_parameters_that_would_be_lost(launched)
    arguments = dict(launched)
    for key, value in load_robot(launched["robot_file"]).model_dump(exclude_none=True).items():
        if arguments.get(key, "") == "":
            arguments[key] = value

    def start(name, parameters, remappings=None):
        file = arguments["axpomcp_params_file"]
        return node(name, arguments, parameters, parameter_file=file, remappings=remappings)

    clock, stamped, frames = "use_sim_time", "enable_stamped_cmd_vel", ["map_frame", "base_frame"]
    switches = ["accept_uncalibrated", "shadow", "respawned"]
    chain = {name: arguments[name] for name in ("cmd_vel_in", "cmd_vel_out")}
    senses = {name: arguments[name] for name in ("scan", "pose", "plan", "cmd_vel_in")}
    senses |= {"map": arguments["map_topic"], "/tf": "tf", "/tf_static": "tf_static"}  # TF as in Nav2
    observer = start("observer", ["model", "pose_source", *SENSING, clock, stamped], senses)
    return [
        *([observer] if flag(arguments, "observer") else []),
        start("markers", ["model", *frames]),
        start("planner", ["model", "trace", clock]),
        start("watchdog", [clock, stamped], chain),
        start("shield", ["model", "rules", "robot_file", *switches, clock, stamped], chain),
    ]


def refuse_parameters_that_would_be_lost(launched):
    """params_file is Nav2's. Cautious settings for the shield must not be dropped without a word."""
    path = launched["params_file"]
    if not path or path == launched["axpomcp_params_file"]:
        return
    try:
        parameters = ParameterFile.read(path)
    except InputError:
        return  # it is not ours to judge
    if parameters.has("shield") or parameters.of("shield").keys() & Limits.model_fields.keys():
        raise ValueError(f"params_file belongs to Nav2; pass {path} as axpomcp_params_file")


def generate_launch_description():
    return describe(ARGUMENTS, actions)
