"""How far a robot travels before it has slowed down."""

import math
from typing import NamedTuple

TICK = 0.1  # seconds between chances to brake


class Braking(NamedTuple):
    deceleration: float = 1.0  # m/s^2
    reaction_time: float = 0.1  # seconds from a lower command until the base brakes

    def distance(self, speed: float, final: float = 0.0) -> float:
        """Metres from the order to brake at `speed` until the robot is down to `final`."""
        return speed * self.reaction_time + (speed**2 - final**2) / (2 * self.deceleration)

    def seconds(self, speed: float, final: float) -> float:
        """From that order until then."""
        return self.reaction_time + (speed - final) / self.deceleration

    def fastest(self, metres: float, final: float = 0.0) -> float:
        """The inverse of `distance`: the highest speed from which the robot is down to `final` within `metres`."""
        lost = self.deceleration * self.reaction_time
        return math.sqrt(lost**2 + final**2 + 2 * self.deceleration * max(metres, 0)) - lost
