"""The way ahead, as the observer reports it."""

from typing import NamedTuple

from axpomcp_ros.models.footprint import Footprint
from axpomcp_ros.models.situation import Situation

OFF_ROUTE = -1

# What the laser says about the way now, from the best to the worst. A route has only the first and the last two.
SIGHTS = ("free", "shaded", "blind", "far", "aside", "near", "close", "obstacle", "unseen")
FREE, SHADED, BLIND, FAR, ASIDE, NEAR, CLOSE, OBSTACLE, UNSEEN = range(len(SIGHTS))


class Trip(NamedTuple):
    """The next steps, which begin at the robot. On a site, the whole way ahead is one."""

    ends: tuple[float, ...] = ()  # metres from the robot
    sights: tuple[int, ...] = ()

    @property
    def starts(self) -> tuple[float, ...]:
        return (0.0, *self.ends)[:-1]


class Progress(NamedTuple):
    """On a site, `step` and `remaining` are 0, and `features` and `situation` say the rest."""

    stamp: float
    run: int
    step: int  # or OFF_ROUTE
    remaining: float
    trip: Trip = Trip()
    fault: tuple[str, str] | None = None  # why the observer cannot vouch for any of this: a word and a sentence
    model: str = ""  # the observer's fingerprint; a sensor of one's own may leave it out
    features: tuple[float, ...] = ()  # for the shield
    footprint: Footprint = ()  # in force
    site: str = ""  # the name of the one whose map is in force, if any
    situation: Situation | None = None  # for the planner, and for a site's own limits

    def repeats(self, other: "Progress | None") -> bool:
        """Whether they differ in their stamps at most, as far as the shield is concerned."""
        return other is not None and self[1:-1] == other[1:-1]
