"""Compiles every loop of perception, or loads it from the cache, so that no scan ever waits for that."""

import functools
import math

import numpy as np

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.perception import fields
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.free_space import FreeSpace
from axpomcp_ros.perception.lookout import Lookout, View
from axpomcp_ros.perception.looks import Looks
from axpomcp_ros.perception.paths import along_line, nearest
from axpomcp_ros.perception.prospect import Prospect
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.shadows import field_is_out_of_view
from axpomcp_ros.perception.sights import sights_along
from axpomcp_ros.perception.steps import steps_ahead
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.site.line import Line, Pose
from axpomcp_ros.site.occupancy import Map

ROBOT = Pose(1.0, 1.0, 0.0)


def warm_up(model: SpeedModel) -> None:
    (view, walls), line = _view(), Line(np.eye(2), np.arange(2.0))

    def path(metres: np.ndarray) -> np.ndarray:
        return view.place(along_line(line, nearest(line, ROBOT, 0, 1, near=0)[0], ROBOT, 0.0, metres))

    if isinstance(model, Site):
        prospect = Prospect(model, Looks(), view, walls, model.braking, 0.0, 0.0, unseen=False)
        prospect.along(path(prospect.metres), 0.0, 0)
    else:
        steps = steps_ahead((0.5, 1.0), Braking())
        sights_along(path(steps.metres), view, steps, 0.5, 0.0)


@functools.cache
def _view() -> tuple[View, Walls]:
    """The scan sees through the walls of a small room, and has a hole, so that it takes the rare ways too."""
    lookout = Lookout(Sensing())
    lookout.use_map(Map(np.pad(np.zeros((18, 18), bool), 1, constant_values=True), 0.1, (0.0, 0.0)))
    beams = Beams(np.where(np.arange(36) == 9, math.inf, 3.0), 0.0, math.tau / 36, 0.1, 5.0)
    FreeSpace().recall(0.0, 0.0)
    for stamp in (0.0, 0.1, 0.2):
        view = lookout.see(beams, ROBOT, Sensing().mount, stamp)
    field_is_out_of_view(view.fan, 0.0, 1.0, 0.5, 0.2)
    fields.holds_any(view.things.bodies, *ROBOT, 1.0, 0.5)
    assert lookout.walls
    return view, lookout.walls
