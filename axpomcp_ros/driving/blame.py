"""What the time that the shield takes is lost to."""

import numpy as np

from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import ROOM, STANDING_BERTH, WALKING_BERTH
from axpomcp_ros.models.trip import BLIND, FREE, OBSTACLE, SHADED, Progress
from axpomcp_ros.shield import causes
from axpomcp_ros.shield.gate import Ruling

BLAMES = ("people", "corners", "obstacles", "limits", "starts", "faults")
PEOPLE, CORNERS, OBSTACLES, LIMITS, STARTS, FAULTS = range(len(BLAMES))
BY_THE_SITUATION = (causes.PLANNER, causes.RULE, causes.MAX_RISK, causes.OBSTACLE, causes.SHORT_SIGHT)


def blame(model: Site, ruling: Ruling, progress: Progress | None, before: int) -> int:
    """Speeding up again, and the planner's wait before that, count towards whatever had slowed the robot `before`."""
    cause = ruling.cause
    if cause in BY_THE_SITUATION:
        return _hindrance(model, progress, before) if progress and progress.features else before
    own = {
        causes.SPEEDING_UP: before,
        causes.PERMITTED: before if ruling.cap < model.mps[-1] else LIMITS,  # its top speed, if more is asked for
        causes.LIMIT: LIMITS,
        causes.STALE_COMMAND: STARTS,  # after which the cap rises from nothing
    }
    return own.get(cause, FAULTS)


def _hindrance(model: Site, progress: Progress, before: int) -> int:
    (sight,), (reach,) = progress.trip.sights, progress.trip.ends
    measures = model.measures(np.array(progress.features), len(model.mps) - 1)
    if sight == OBSTACLE:
        return OBSTACLES if measures[STANDING_BERTH] and measures[WALKING_BERTH] else PEOPLE
    if sight not in (FREE, SHADED, BLIND):
        return PEOPLE
    if measures[ROOM] < reach / 3:  # about as far as the planner wants a speed to last, to take it up
        return OBSTACLES
    return CORNERS if sight != FREE else before if before in (PEOPLE, CORNERS, OBSTACLES) else PEOPLE
