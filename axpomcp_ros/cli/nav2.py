"""`nav2`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import show, table
from axpomcp_ros.files.errors import InputError, located


def nav2(
    source: Annotated[Path, Argument(metavar="NAV2_PARAMS.yaml", help="The parameter file that Nav2 is started with.")],
    output: o.Output,
    robot: Annotated[
        Path | None, Option(metavar="OUT.yaml", help="Where to write the robot file. Beside the output by default.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Copy Nav2's parameters with the shield in the chain, and write down what they say about the robot."""
    from axpomcp_ros.files.schema import validate
    from axpomcp_ros.files.text import replacing, require_writable
    from axpomcp_ros.models.robot_file import RobotFile
    from axpomcp_ros.nav2.chain import with_shield
    from axpomcp_ros.nav2.facts import Facts
    from axpomcp_ros.nav2.parameter_file import ParameterFile

    robot = robot or output.with_name(f"{output.stem}_robot.yaml")
    if robot.resolve() == output.resolve():
        raise InputError(f"--robot and --output are both {output}; they are two files")
    for path in (output, robot):
        require_writable(path, inputs=(source,))
    with located(source):
        parameters = ParameterFile.read(source)
        facts, chain = Facts(parameters), with_shield(parameters)
        file = validate(RobotFile, facts.values | {"cmd_vel_in": chain.cmd_vel_in, "cmd_vel_out": chain.cmd_vel_out})
    with replacing(output) as copy:
        copy.write(chain.parameters.text)
    sources = [f"{key}: {text}" for key, text in facts.sources.items()]
    file.save(robot, heading="\n".join(["Metres and seconds. Check what is assumed, and edit it here.", *sources]))

    values, by_hand = file.values, chain.by_hand + facts.by_hand
    rows = [(key, value, facts.sources.get(key, "")) for key, value in values.items()]
    lines = [
        *(f"Changed: {change}" for change in chain.changes or ["nothing."]),
        *(f"By hand: {step}" for step in by_hand),
        *chain.notes,
        "The robot:",
        *table(rows),
        f"Wrote {output}, to start Nav2 with, and {robot}, for robot.launch.py and `axpomcp site --robot`.",
    ]
    content = {"changes": chain.changes, "by_hand": by_hand, "notes": chain.notes, "robot_file": str(robot)}
    show(json, values | content, lines)
