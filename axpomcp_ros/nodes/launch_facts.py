"""Reads for the launch files what they cannot: `ros2 launch` may run on a Python that has only what ROS brings.

    launch_facts robot ROBOT_FILE NAV2_PARAMS_FILE
    launch_facts model MODEL

It prints JSON.
"""

import json
import sys
from typing import Any

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.nodes import BAD_INPUT


def robot(robot_file: str, nav2_file: str) -> dict[str, Any]:
    """The robot file's values, and which of them are the observer's."""
    from axpomcp_ros.models.robot_file import SENSING, SensorTopics, load_robot

    if nav2_file and _has_the_shields_parameters(nav2_file):
        raise InputError(f"params_file belongs to Nav2; pass {nav2_file} as axpomcp_params_file")
    values = load_robot(robot_file).model_dump(exclude_none=True)
    texts = {key: json.dumps(value) for key, value in values.items() if isinstance(value, list | tuple | dict)}
    return {"values": values | texts, "sensing": [*SENSING, *SensorTopics.model_fields]}


def model(name: str) -> dict[str, Any]:
    from axpomcp_ros.models import load_model
    from axpomcp_ros.models.site import Site

    return {"is_site": isinstance(load_model(name), Site)}


def _has_the_shields_parameters(path: str) -> bool:
    """Cautious settings for the shield must not be dropped without a word."""
    from axpomcp_ros.nav2.parameter_file import ParameterFile
    from axpomcp_ros.shield.timing import Limits

    try:
        parameters = ParameterFile.read(path)
    except InputError:
        return False  # it is not ours to judge
    return parameters.has("shield") or bool(parameters.of("shield").keys() & Limits.model_fields.keys())


def main() -> None:
    subject, *arguments = sys.argv[1:]
    try:
        print(json.dumps(robot(*arguments) if subject == "robot" else model(*arguments)))
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(BAD_INPUT)
