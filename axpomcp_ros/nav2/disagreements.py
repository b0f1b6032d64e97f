"""Where a robot file says other than the model that it is used with."""

from typing import Any

from axpomcp_ros.models.robot_file import RobotFile
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.speeds import SpeedModel

THE_MODELS = "The model's is used"
THE_MORE_CAUTIOUS = "The shield reckons with the more cautious, but any rules were made for the model's"


def disagreements(robot: RobotFile, model: SpeedModel) -> list[str]:
    """A sentence for each."""
    own: dict[str, Any] = {"speeds": model.mps}
    if isinstance(model, Site):
        own |= model.file.model_dump(include={"clearance", "deceleration", "reaction_time"})
    return [
        f"The robot file has {key} {value}, but the model has {own[key]}. "
        f"{THE_MORE_CAUTIOUS if key in robot.braking else THE_MODELS}; change one of the two."
        for key, value in robot.given(*own).items()
        if value != own[key]
    ]
