"""The planner and the shield on a robot, with the shield in its cmd_vel chain."""

from axpomcp_ros.nodes.launching import config, describe, flag, node

ARGUMENTS = {
    "model": (None, "The site's model file"),
    "rules": (None, "A rule file for that model, or none for max_risk alone"),
    "cmd_vel_in": ("cmd_vel_smoothed", "The topic of the commands to cap"),
    "cmd_vel_out": ("cmd_vel_shielded", "The topic that the collision monitor, or the base, listens to"),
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
    return [
        node("planner", arguments, ["model", "trace"], **clock),
        node("shield", arguments, shield, remappings=chain, **clock),
    ]


def generate_launch_description():
    return describe(ARGUMENTS, actions)
