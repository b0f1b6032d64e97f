"""The observer, the planner, the shield and its watchdog on a robot, with the shield in its cmd_vel chain.

It may be included beside Nav2's bringup. Of Nav2's arguments, it shares only namespace and use_sim_time.
"""

from axpomcp_ros.nodes.launching import config, describe, facts, flag, node

ARGUMENTS = {
    "robot_file": ("", "From `axpomcp nav2`: the robot's shape, topics and braking. Other arguments win over it"),
    "model": ("", "The model file of a site or a route (default: the first of sites, or else the robot file)"),
    "sites": ("", "The site files of several floors, with commas between them"),
    "rules": ("", "A rule file for that model, or none for braking and max_risk alone. With a site, it is required"),
    "limits": ("", "A file of the site's own speed limits"),
    "cmd_vel_in": ("", "The topic of the commands to cap (default cmd_vel_smoothed)"),
    "cmd_vel_out": ("", "The topic that the collision monitor, or the base, listens to (default cmd_vel_shielded)"),
    "observer": ("true", "false if a node of your own publishes observation and progress"),
    "scan": ("", "The lasers' topics, with commas between them, or none (default scan)"),
    "clouds": ("", "The same for point clouds (default none)"),
    "footprint_topic": ("", "Where a costmap publishes the robot's footprint"),
    "map_topic": ("", "The map's topic (default map)"),
    "plan": ("", "The topic of Nav2's plan (default plan)"),
    "pose_source": ("", "tf, odometry, pose or pose_with_covariance (default tf)"),
    "pose": ("pose", "The pose's topic, unless pose_source is tf"),
    "enable_stamped_cmd_vel": ("", "TwistStamped rather than Twist (default: as Nav2 in this distribution)"),
    "accept_uncalibrated": ("", "Go above the slowest speed on a route that is not calibrated (default false)"),
    "shadow": ("", "Report what the shield would do, but do NOT protect (default false)"),
    "robot_name": ("", "In its journal (default: the namespace, or else the computer's name)"),
    "trace": ("", "A CSV file to add the planner's decisions to"),
    "use_sim_time": ("", "Follow /clock (default false)"),
    "namespace": ("", "The robot's namespace"),
    "axpomcp_params_file": (config("robot.yaml"), "Parameters of all the nodes"),
}


def actions(launched):
    nav2_file = "" if launched["params_file"] == launched["axpomcp_params_file"] else launched["params_file"]
    arguments, robot = dict(launched), facts("robot", launched["robot_file"], nav2_file)
    for key, value in robot["values"].items():
        if arguments.get(key, "") == "":
            arguments[key] = value
    site = arguments["model"] or arguments["sites"].split(",")[0].strip()
    if not (site or arguments["robot_file"]):
        raise ValueError("give robot_file, which `axpomcp nav2` writes; or a model")
    if site and not arguments["rules"]:
        raise ValueError("give rules: a rule file for the model, or none")
    arguments["model"], arguments["rules"] = site or arguments["robot_file"], arguments["rules"] or "none"

    def start(name, parameters, remappings=None):
        file = arguments["axpomcp_params_file"]
        return node(name, arguments, parameters, parameter_file=file, remappings=remappings)

    clock, stamped, frames = "use_sim_time", "enable_stamped_cmd_vel", ["map_frame", "base_frame"]
    switches = ["accept_uncalibrated", "shadow", "respawned"]
    chain = {name: arguments[name] for name in ("cmd_vel_in", "cmd_vel_out")}
    senses = {name: arguments[name] for name in ("pose", "plan", "cmd_vel_in")}
    senses |= {"map": arguments["map_topic"], "/tf": "tf", "/tf_static": "tf_static"}  # TF as in Nav2
    observer = start(
        "observer", ["model", "sites", "robot_name", "pose_source", *robot["sensing"], clock, stamped], senses
    )
    return [
        *([observer] if flag(arguments, "observer") else []),
        start("markers", ["model", "sites", *frames]),
        start("planner", ["model", "trace", clock]),
        start("watchdog", [clock, stamped], chain),
        start("shield", ["model", "sites", "rules", "limits", "robot_file", *switches, clock, stamped], chain),
    ]


def generate_launch_description():
    return describe(ARGUMENTS, actions)
