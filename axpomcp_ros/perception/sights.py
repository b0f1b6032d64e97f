"""On a route, whether each step ahead is free."""

import numpy as np

from axpomcp_ros.models.trip import FREE, OBSTACLE
from axpomcp_ros.perception import fields, things
from axpomcp_ros.perception.lookout import View
from axpomcp_ros.perception.steps import Steps


def sights_along(path: np.ndarray, view: View, steps: Steps, clearance: float, age: float) -> tuple[int, ...]:
    """`path` is where the robot is at the steps' `metres`, in the map frame. The view is `age` seconds old."""
    _, people, solids, poles = view.things
    swept = np.vstack([things.aged(people, age), things.standing(solids)])
    hit = fields.hits(swept, steps.fields, path, clearance)
    hit |= fields.hits(things.standing(poles), steps.way, path[len(steps.fields.times) :], clearance)
    return tuple(OBSTACLE if each or view.touched else FREE for each in hit.tolist())
