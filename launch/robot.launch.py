"""The observer, the planner, the shield and its watchdog on a robot, with the shield in its cmd_vel chain."""

from axpomcp_ros.nodes.launching import config, describe, flag, node

ARGUMENTS = {
    "model": (None, "The model file of a site or a route"),
    "rules": (None, "A rule file for that model, or none for max_risk alone"),
    "cmd_vel_in": ("cmd_vel_smoothed", "The topic of the commands to cap"),
    "cmd_vel_out": ("cmd_vel_shielded", "The topic that the collision monitor, or the base, listens to"),
    "observer": ("true", "false if a node of your own publishes observation and progress"),
    "scan": ("scan", "The laser's topic"),
    "map": ("map", "The static map's topic"),
    "plan": ("plan", "The topic of Nav2's plan"),
    "pose_source": ("", "tf, odometry, pose or pose_with_covariance (default tf)"),
    "pose": ("pose", "The pose's topic, unless pose_source is tf"),
    "enable_stamped_cmd_vel": ("", "TwistStamped rather than Twist (default: as Nav2 in this distribution)"),
    "accept_uncalibrated": ("", "Go above the slowest speed on a model that is not calibrated (default false)"),
    "shadow": ("", "Report what the shield would do, but do NOT protect (default false)"),
    "trace": ("", "A CSV file to add the planner's decisions to"),
    "use_sim_time": ("false", "Follow /clock"),
    "namespace": ("", "The robot's namespace"),
    "params_file": (config("robot.yaml"), "Parameters of all the nodes"),
}


def actions(arguments):
    clock = {"use_sim_time": flag(arguments, "use_sim_time")}
    chain = {name: arguments[name] for name in ("cmd_vel_in", "cmd_vel_out")}
    shield = ["model", "rules", "enable_stamped_cmd_vel", "accept_uncalibrated", "shadow"]
    senses = {name: arguments[name] for name in ("scan", "map", "pose", "plan", "cmd_vel_in")}
    if arguments["namespace"]:
        senses |= {"/tf": "tf", "/tf_static": "tf_static"}  # as Nav2 does
    observer = node(
        "observer", arguments, ["model", "pose_source", "enable_stamped_cmd_vel"], remappings=senses, **clock
    )
    return [
        *([observer] if flag(arguments, "observer") else []),
        node("markers", arguments, ["model"], **clock),
        node("planner", arguments, ["model", "trace"], **clock),
        node("watchdog", arguments, ["enable_stamped_cmd_vel"], remappings=chain, **clock),
        node("shield", arguments, shield, remappings=chain, respawned=True, **clock),
    ]


def generate_launch_description():
    return describe(ARGUMENTS, actions)
