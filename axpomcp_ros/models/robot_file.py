"""The facts about a robot that `site`, `calibrate`, `replay` and the launch file all need."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.names import listed
from axpomcp_ros.files.schema import Name, NonNegative, Number, Positive, Schema, validate
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.files.yaml_file import parse_value, read_yaml, write_yaml
from axpomcp_ros.models.footprint import StatedFootprint

Topic = Annotated[str, StringConstraints(pattern=r"^/?[A-Za-z_][A-Za-z0-9_]*(/[A-Za-z_][A-Za-z0-9_]*)*$")]

# The habits of a laser's driver. With "auto", the observer finds them from the scans as far as it can.
NoReturn = Literal["auto", "beyond_reach", "zero", "invalid"]  # the last is NaN, or a range below range_min
BeamOrder = Literal["auto", "forward", "reversed"]  # in time
StampedAt = Literal["auto", "start", "end"]

MAX_SENSORS = 8
HEIGHT = 1.5  # metres, of a robot that states none
# By a sensor's frame, where it is on the robot: x, y, z, roll, pitch and yaw. A node's parameter has this as text.
Mounts = Annotated[
    dict[Name, tuple[Number, Number, Number, Number, Number, Number]],
    BeforeValidator(lambda value: parse_value(value) if isinstance(value, str) else value),
]
Margin = Annotated[float, Field(ge=0, le=5)]
Topics = Annotated[list[Topic], BeforeValidator(listed)]

BODY = ("body_radius", "footprint", "margin", "height")
SENSING = (*BODY, "mounts", "no_return", "beam_order", "stamped_at", "map_frame", "base_frame")


class SensorTopics(Schema):
    scan: Topics = ["scan"]
    clouds: Topics = []
    footprint_topic: Topic | None = None

    @model_validator(mode="after")
    def _within_the_limit(self) -> "SensorTopics":
        topics = [*self.scan, *self.clouds]
        if not 0 < len(topics) <= MAX_SENSORS:
            raise InputError(f"scan and clouds must have 1 to {MAX_SENSORS} topics in all, but have {len(topics)}")
        if len(set(topics)) < len(topics):
            raise InputError(f"scan and clouds have {max(topics, key=topics.count)} twice")
        return self


class RobotFile(SensorTopics):
    """Metres and seconds. What is left out keeps the default of the command or the node that reads it."""

    speeds: list[Positive] | None = None
    clearance: Positive | None = None
    deceleration: Positive | None = None
    reaction_time: NonNegative | None = None
    body_radius: NonNegative | None = None
    footprint: StatedFootprint | None = None
    margin: Margin | None = None
    height: Positive | None = None
    mounts: Mounts | None = None
    no_return: NoReturn | None = None
    beam_order: BeamOrder | None = None
    stamped_at: StampedAt | None = None
    map_frame: Name | None = None
    base_frame: Name | None = None
    enable_stamped_cmd_vel: bool | None = None
    map_topic: Topic = "map"
    plan: Topic = "plan"
    cmd_vel_in: Topic = "cmd_vel_smoothed"
    cmd_vel_out: Topic = "cmd_vel_shielded"

    def given(self, *keys: str) -> dict[str, Any]:
        """Those of these that have a value."""
        return self.model_dump(include=set(keys), exclude_none=True)

    @property
    def values(self) -> dict[str, Any]:
        """As a file has them."""
        return self.model_dump(mode="json") | ({"scan": self.scan[0]} if len(self.scan) == 1 else {})

    @property
    def sensing(self) -> dict[str, Any]:
        """The observer's parameters."""
        return self.given(*SENSING)

    @property
    def braking(self) -> dict[str, Any]:
        """The shield's parameters."""
        return self.given("deceleration", "reaction_time")

    def save(self, path: PathLike, *, heading: str = "") -> None:
        write_yaml(path, {key: value for key, value in self.values.items() if value is not None}, heading=heading)


def load_robot(path: PathLike | None) -> RobotFile:
    """With no path, the defaults."""
    with located(path):
        return validate(RobotFile, read_yaml(path) if path else {})
