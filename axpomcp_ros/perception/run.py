"""One pass along the route, as the planner is told of it."""

import secrets
from array import array

from axpomcp_ros.models import UNKNOWN


class Run:
    """A run that begins in `step`, and has seen the steps from `first_step` on from their beginning."""

    def __init__(self, step: int = 0, first_step: int = 0) -> None:
        self.id = secrets.randbelow(10**15 - 1) + 1  # 15 digits survive a spreadsheet
        self.first_step = first_step
        self.observations = array("h", [UNKNOWN] * step)
        self.speeds = array("h", [0] * step)

    @property
    def step(self) -> int:
        return len(self.observations)

    def finish_step(self, speed: int, observation: int) -> None:
        self.speeds.append(speed)
        self.observations.append(observation)
