"""What the launch files share."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ament_index_python import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.models.site import Site
from axpomcp_ros.nodes import BAD_INPUT
from launch import LaunchDescription

Arguments = Mapping[str, str]


def config(name: str) -> str:
    return os.path.join(get_package_share_directory("axpomcp_ros"), "config", name)


def describe(arguments: Mapping[str, tuple[str | None, str]], actions: Callable[[Arguments], list[Any]]) -> Any:
    """`arguments` gives each one's default, or None if it is required, and its description."""
    declared = [
        DeclareLaunchArgument(name, default_value=value, description=text) for name, (value, text) in arguments.items()
    ]
    return LaunchDescription(
        [*declared, OpaqueFunction(function=lambda context: actions(context.launch_configurations))]
    )


def node(
    name: str,
    arguments: Arguments,
    parameters: Sequence[str],
    *,
    remappings: Mapping[str, str] | None = None,
    ends_launch: bool = False,
    **fixed: Any,
) -> Any:
    """A node that gets the launch arguments named in `parameters`. An empty one leaves params_file's value.

    It is restarted if it dies, but bad input ends the whole launch, with a status of 1.
    """
    given = {key: arguments[key] for key in parameters if arguments[key]} | fixed

    def on_exit(event: Any, context: Any) -> Any:
        if event.returncode == BAD_INPUT or (ends_launch and event.returncode and not context.is_shutdown):
            return OpaqueFunction(function=fail)
        return Shutdown(reason=f"{name} ended") if ends_launch else None

    def fail(context: Any) -> None:
        raise RuntimeError(f"{name} has failed; its own message is above")  # only this gives launch a status

    return Node(
        package="axpomcp_ros",
        executable=name,
        name=name,
        namespace=arguments["namespace"] or None,
        parameters=[arguments["params_file"]],
        arguments=[f"{key}={value}" for key, value in given.items()],
        remappings=list((remappings or {}).items()),
        output="screen",
        respawn=not ends_launch,
        respawn_delay=0.1,
        on_exit=on_exit,
    )


def is_site(model: str) -> bool:
    try:
        return isinstance(load_model(model), Site)
    except InputError:
        return False  # the nodes say what is wrong with it


def flag(arguments: Arguments, name: str) -> bool:
    if arguments[name].lower() not in ("true", "false"):
        raise ValueError(f"{name} must be true or false, but is '{arguments[name]}'")
    return arguments[name].lower() == "true"
