"""Compiles every loop of perception, or loads it from the cache, so that no scan ever waits for that."""

import functools
import math

import numpy as np

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.perception import fields
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.free_space import FreeSpace
from axpomcp_ros.perception.lookout import Lookout
from axpomcp_ros.perception.paths import along_line, nearest
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.sights import Sights
from axpomcp_ros.perception.steps import steps_ahead
from axpomcp_ros.site.line import Line, Pose
from axpomcp_ros.site.occupancy import Map


@functools.cache
def warm_up() -> None:
    """The scan sees through the walls of a small room, and has a hole, so that it takes the rare ways too."""
    lookout, steps, robot = Lookout(Sensing()), steps_ahead((0.5, 1.0), Braking()), Pose(1.0, 1.0, 0.0)
    lookout.use_map(Map(np.pad(np.zeros((18, 18), bool), 1, constant_values=True), 0.1, (0.0, 0.0)))
    beams = Beams(np.where(np.arange(36) == 9, math.inf, 3.0), 0.0, math.tau / 36, 0.1, 5.0)
    FreeSpace().recall(0.0, 0.0)
    for stamp in (0.0, 0.1, 0.2):
        view = lookout.see(beams, robot, Sensing().mount, stamp)
    line = Line(np.eye(2), np.arange(2.0))
    path = view.place(along_line(line, nearest(line, robot, 0, 1, near=0)[0], robot, 0.0, steps.metres))
    sights = Sights(view, lookout.walls, 0.5, steps, 0.0)
    sights.along(path)
    sights.field_is_out_of_view(0.0)
    fields.holds_any(view.things.bodies, *robot, 1.0, 0.5)
