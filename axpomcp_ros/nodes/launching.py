"""What the launch files share. It may import only what ROS brings: apt's `ros2` does not see a venv."""

import json
import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ament_index_python import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from axpomcp_ros.nodes import BAD_INPUT, SHARED_PARAMETERS
from launch import LaunchDescription

Arguments = Mapping[str, Any]


def config(name: str) -> str:
    return os.path.join(get_package_share_directory("axpomcp_ros"), "config", name)


def describe(arguments: Mapping[str, tuple[str | None, str]], actions: Callable[[Arguments], list[Any]]) -> Any:
    """`arguments` gives each one's default, or None if it is required, and its description.

    All is in a group, so that no default reaches a launch file that includes this one. Of that file's own arguments,
    `actions` gets only params_file and the namespace that it has pushed.
    """

    def start(context: Any) -> list[Any]:
        given = context.launch_configurations
        # What SetParameter has set for all nodes. Ours refuse a parameter that they do not know.
        given["global_params"] = [
            each for each in given.get("global_params", []) if isinstance(each, tuple) and each[0] in SHARED_PARAMETERS
        ]
        return actions({name: given.get(name, "") for name in [*arguments, "ros_namespace", "params_file"]})

    declared = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in arguments.items()
    ]
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start)])])


def node(
    name: str,
    arguments: Arguments,
    parameters: Sequence[str],
    *,
    parameter_file: str,
    remappings: Mapping[str, str] | None = None,
    environment: Mapping[str, str] | None = None,
    ends_launch: bool = False,
) -> Any:
    """A node that gets the arguments named in `parameters`. One that is empty or missing leaves the file's value.

    It is restarted if it dies, but bad input ends the whole launch, with a status of 1.
    """

    def on_exit(event: Any, context: Any) -> Any:
        if event.returncode == BAD_INPUT or (ends_launch and event.returncode and not context.is_shutdown):
            return OpaqueFunction(function=fail)
        return Shutdown(reason=f"{name} ended") if ends_launch else None

    def fail(context: Any) -> None:
        raise RuntimeError(f"{name} has failed; its own message is above")  # only this gives launch a status

    given = dict(arguments, respawned=not ends_launch)
    return Node(
        package="axpomcp_ros",
        executable=name,
        name=name,
        namespace=_namespace(arguments),
        parameters=[parameter_file],
        arguments=[f"{key}={given[key]}" for key in parameters if given.get(key, "") != ""],
        remappings=list((remappings or {}).items()),
        additional_env=environment,
        output="screen",
        respawn=not ends_launch,
        respawn_delay=0.1,
        on_exit=on_exit,
    )


def _namespace(arguments: Arguments) -> str | None:
    """Nav2's bringup has the same argument, and pushes it. Inside that, it must not be added again."""
    own, pushed = arguments["namespace"].strip("/"), arguments["ros_namespace"]
    return None if not own or pushed.endswith(f"/{own}") else arguments["namespace"]


def facts(*words: str) -> dict[str, Any]:
    """See `launch_facts`, which runs on the nodes' own Python."""
    program = os.path.join(get_package_prefix("axpomcp_ros"), "lib", "axpomcp_ros", "launch_facts")
    done = subprocess.run([program, *words], capture_output=True, text=True, check=False)
    if done.returncode:
        raise ValueError(done.stderr.strip())
    return json.loads(done.stdout)


def flag(arguments: Arguments, name: str) -> bool:
    if arguments[name].lower() not in ("true", "false"):
        raise ValueError(f"{name} must be true or false, but is '{arguments[name]}'")
    return arguments[name].lower() == "true"
