"""The way ahead, as the observer reports it."""

from typing import NamedTuple

OFF_ROUTE = -1

# What the laser says about a step now, from the best to the worst.
SIGHTS = ("free", "shaded", "blind", "far", "aside", "near", "close", "obstacle", "unseen")
FREE, SHADED, BLIND, FAR, ASIDE, NEAR, CLOSE, OBSTACLE, UNSEEN = range(len(SIGHTS))


class Trip(NamedTuple):
    """The next steps, which begin at the robot. On a route the model has the segments, so they are left out."""

    ends: tuple[float, ...] = ()  # metres from the robot
    sights: tuple[int, ...] = ()
    segments: tuple[int, ...] = ()
    quiet: tuple[int, ...] = ()  # recent looks at each step's segment that found nobody
    busy: tuple[int, ...] = ()  # and those that found somebody
    speed: int = 0  # the level that the robot is driven at, or is braking to

    @property
    def starts(self) -> tuple[float, ...]:
        return (0.0, *self.ends)[:-1]


class Progress(NamedTuple):
    """On a site, `step` and `remaining` are 0."""

    stamp: float
    run: int
    step: int  # or OFF_ROUTE
    remaining: float
    trip: Trip = Trip()
    fault: tuple[str, str] | None = None  # why the observer cannot vouch for any of this: a word and a sentence
    model: str = ""  # the observer's fingerprint; a sensor of one's own may leave it out

    def repeats(self, other: "Progress | None") -> bool:
        """Whether they differ in their stamps at most."""
        return other is not None and self[1:] == other[1:]
