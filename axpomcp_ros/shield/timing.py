"""The shield's clocks and limits."""

from typing import NamedTuple

from axpomcp_ros.files.schema import NonNegative, Positive, Schema
from axpomcp_ros.models.braking import Braking


class Now(NamedTuple):
    """Seconds on two clocks. ROS time may pause or jump; steady time does neither."""

    ros: float
    steady: float

    def since(self, then: "Now") -> float:
        """The larger of the two ages, so that neither clock can make evidence look fresh."""
        return max(self.ros - then.ros, self.steady - then.steady)


class Limits(Schema):
    """Seconds and metres."""

    permit_timeout: Positive = 1.0
    progress_timeout: Positive = 0.5
    command_timeout: Positive = 0.5
    handover: NonNegative = 0.2  # how long a permit bridges to the next step's
    clock_skew: NonNegative = 0.05  # how far ahead a stamp may be before it is from the future
    acceleration: Positive = 0.5  # of a rising cap, m/s^2
    deceleration: Positive = 1.0  # that the base can be trusted to brake at, m/s^2
    reaction_time: NonNegative = 0.1  # from a lower cap to braking, with the shield's own tick
    position_error: NonNegative = 0.1  # of localisation along the route

    def held_to(self, deceleration: float | None = None, reaction_time: float | None = None) -> "Limits":
        """With these figures of the robot, except where more cautious ones have been set."""
        given, changes = self.model_fields_set, {}
        if deceleration is not None and ("deceleration" not in given or deceleration < self.deceleration):
            changes["deceleration"] = deceleration
        if reaction_time is not None and ("reaction_time" not in given or reaction_time > self.reaction_time):
            changes["reaction_time"] = reaction_time
        return self.model_copy(update=changes)

    def braking(self, own: Braking | None) -> Braking:
        """A site has its `own`, which these limits can only make more cautious."""
        if own is None:
            return Braking(self.deceleration, self.reaction_time)
        given = self.model_fields_set
        return Braking(
            min(own.deceleration, self.deceleration) if "deceleration" in given else own.deceleration,
            max(own.reaction_time, self.reaction_time) if "reaction_time" in given else own.reaction_time,
        )
