"""The facts about a robot that `site`, `calibrate`, `replay` and the launch file all need."""

from typing import Annotated, Any, Literal

from pydantic import StringConstraints

from axpomcp_ros.files.errors import located
from axpomcp_ros.files.schema import Name, NonNegative, Positive, Schema, validate
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.files.yaml_file import read_yaml, write_yaml

Topic = Annotated[str, StringConstraints(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$")]

# The habits of a laser's driver. With "auto", the observer finds them from the scans as far as it can.
NoReturn = Literal["auto", "beyond_reach", "zero", "invalid"]  # the last is NaN, or a range below range_min
BeamOrder = Literal["auto", "forward", "reversed"]  # in time
StampedAt = Literal["auto", "start", "end"]
SENSING = ("body_radius", "no_return", "beam_order", "stamped_at", "map_frame", "base_frame")


class RobotFile(Schema):
    """Metres and seconds. What is left out keeps the default of the command or the node that reads it."""

    speeds: list[Positive] | None = None
    clearance: Positive | None = None
    deceleration: Positive | None = None
    reaction_time: NonNegative | None = None
    body_radius: NonNegative | None = None
    no_return: NoReturn | None = None
    beam_order: BeamOrder | None = None
    stamped_at: StampedAt | None = None
    map_frame: Name | None = None
    base_frame: Name | None = None
    enable_stamped_cmd_vel: bool | None = None
    scan: Topic = "scan"
    map_topic: Topic = "map"
    plan: Topic = "plan"
    cmd_vel_in: Topic = "cmd_vel_smoothed"
    cmd_vel_out: Topic = "cmd_vel_shielded"

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of these that have a value."""
        return self.model_dump(include=set(keys), exclude_none=True)

    @property
    def sensing(self) -> dict[str, Any]:
        """The observer's parameters."""
        return self.given(*SENSING)

    @property
    def braking(self) -> dict[str, Any]:
        """The shield's parameters."""
        return self.given("deceleration", "reaction_time")

    def save(self, path: PathLike, *, heading: str = "") -> None:
        write_yaml(path, self.model_dump(exclude_none=True), heading=heading)


def load_robot(path: PathLike | None) -> RobotFile:
    """With no path, the defaults."""
    with located(path):
        return validate(RobotFile, read_yaml(path) if path else {})
