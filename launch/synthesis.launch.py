"""The planner and the synthesis node, with no robot. Call synthesize_rules to get a rule file."""

from axpomcp_ros.nodes.launching import config, describe, node

ARGUMENTS = {
    "model": ("velocity", "A bundled model's name, or a model file"),
    "output_folder": ("", "The only place where rule files are written (default ~/.ros/axpomcp)"),
    "search": ("", "tuned or textbook (default tuned)"),
    "simulations": ("", "For each decision (default 2048)"),
    "exploration": ("", "UCB1's constant (default: scaled from the model)"),
    "namespace": ("", "Of both nodes; choose one if a robot's planner runs on the same graph"),
    "params_file": (config("synthesis.yaml"), "Parameters of both nodes"),
}


def actions(arguments):
    file = arguments["params_file"]
    return [
        node("planner", arguments, ["model", "search", "simulations", "exploration"], parameter_file=file),
        node("synthesis", arguments, ["model", "output_folder"], parameter_file=file),
    ]


def generate_launch_description():
    return describe(ARGUMENTS, actions)
