"""What a site's shield permits with one person or one corner near a straight way: what a tape measure can check."""

from collections.abc import Callable

import numpy as np

from axpomcp_ros.models.braking import TICK
from axpomcp_ros.models.examples import straight_on
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import PERSON, WALK
from axpomcp_ros.shield.decision import Shield

CORNER = "a blind corner in a busy place"
# The velocity of somebody on the robot's left. On its right it is mirrored.
CASES = {
    "somebody who stands": (0.0, 0.0),
    "somebody who walks towards the robot": (-WALK, 0.0),
    "somebody who walks across its way": (0.0, -WALK),
    CORNER: (0.0, 0.0),
}
STEP = 0.02  # metres


def extent(model: Site) -> tuple[float, float]:
    """Metres ahead of the robot and to its side, beyond which nobody who walks matters."""
    top = model.mps[-1]
    aside = model.file.clearance + PERSON + 2.3 * WALK * model.seconds_to_slow(-1)
    return top * TICK + model.braking.distance(top) + aside, aside


def features_with(model: Site, case: str, x: float, y: float, chances: np.ndarray | None = None) -> np.ndarray:
    """The robot is at the origin, at top speed along x. `chances` are of the place's difficulties."""
    if case == CORNER:
        chances = model.busiest if chances is None else chances
        corner = x, y, model.behind_a_corner(chances)
        return model.measure(straight_on(model.mps, model.braking, corners=[corner]), chances)
    vx, vy = CASES[case]
    person = x, y, vx, vy if y >= 0 else -vy, PERSON, bool(vx or vy)
    return model.measure(straight_on(model.mps, model.braking, people=[person]), np.eye(len(model.busy))[0])


def distance_rows(shield: Shield) -> list[tuple[object, ...]]:
    """From the robot's centre to a person's, or to a corner, the least at which each speed is permitted."""
    model = shield.model
    assert isinstance(model, Site)
    ahead, aside = extent(model)

    def least(level: int, features_at: Callable[[float], np.ndarray], most: float) -> str:
        for metres in np.arange(most, 0, -STEP).tolist():
            if not (model.trusted and shield.permitted(features_at(metres))[level]):
                return "never" if metres == most else f"{metres + STEP:.2f} m"
        return "always"

    stands, comes, crosses, _ = CASES
    passing = model.braking.distance(model.mps[-1])
    lines: dict[str, tuple[Callable[[float], np.ndarray], float]] = {
        f"{stands}, straight ahead": (lambda metres: features_with(model, stands, metres, 0), ahead),
        f"{stands}, beside the way": (lambda metres: features_with(model, stands, passing, metres), aside),
        f"{comes}, straight ahead": (lambda metres: features_with(model, comes, metres, 0), ahead),
        f"{crosses}, from the side": (lambda metres: features_with(model, crosses, passing, metres), aside),
        f"{CORNER}, beside the way": (lambda metres: features_with(model, CORNER, passing, metres), aside),
    }
    levels = range(1, len(model.mps))
    return [
        ("the least distance to", *(f"at {model.mps[level]:g} m/s" for level in levels)),
        *((words, *(least(level, *line) for level in levels)) for words, line in lines.items()),
    ]
