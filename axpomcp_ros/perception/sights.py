"""On a route, whether each step ahead is free."""

import numpy as np

from axpomcp_ros.models.trip import FREE, OBSTACLE
from axpomcp_ros.perception import fields, things
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.steps import Steps
from axpomcp_ros.perception.view import View


def sights_along(path: np.ndarray, view: View, steps: Steps, body: Body, age: float) -> tuple[int, ...]:
    """`path` is where the robot is at the steps' `metres`, in the map frame. The view is `age` seconds old."""
    _, people, solids, poles, _ = view.things
    swept = np.vstack([things.aged(people, age), things.standing(solids)])
    hit = fields.hits(swept, steps.fields, path, body)
    hit |= fields.hits(things.standing(poles), steps.way, path[len(steps.fields.times) :], body)
    return tuple(OBSTACLE if each or view.touched else FREE for each in hit.tolist())
