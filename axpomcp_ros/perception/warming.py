"""Compiles every loop of perception, or loads it from the cache, so that no scan ever waits for that."""

import functools
import math

import numpy as np

from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.clouds import cloud_of
from axpomcp_ros.perception.depth_sensor import DepthSensor
from axpomcp_ros.perception.fields import from_the_body
from axpomcp_ros.perception.free_space import FreeSpace
from axpomcp_ros.perception.laser import Laser
from axpomcp_ros.perception.lookout import Known, Lookout
from axpomcp_ros.perception.near_misses import Moving
from axpomcp_ros.perception.paths import AT_REST, along_line, nearest
from axpomcp_ros.perception.prospect import Driven, Prospect
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.shadows import field_is_out_of_view
from axpomcp_ros.perception.sights import sights_along
from axpomcp_ros.perception.steps import steps_ahead
from axpomcp_ros.perception.view import View, merged
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Line, Pose
from axpomcp_ros.site.occupancy import Map

ROBOT = Pose(1.0, 1.0, 0.0)


def warm_up(model: SpeedModel) -> None:
    view, line = _view(), Line(np.eye(2), np.arange(2.0))

    def path(metres: np.ndarray) -> np.ndarray:
        return view.place(along_line(line, nearest(line, ROBOT, 0, 1, near=0)[0], ROBOT, 0.0, metres))

    if isinstance(model, Site):
        robot = Driven(Body(), model.braking, AT_REST, 0.0, 0, 0.0, 0.0, unseen=False)
        prospect = Prospect(model, lambda x, y: model.busiest, view, _room(), robot)
        prospect.along(path(prospect.metres), 0.0, 0)
    else:
        steps = steps_ahead((0.5, 1.0), Braking())
        sights_along(path(steps.metres), view, steps, Body(), 0.0)


def _room() -> Walls:
    return Walls(Map(np.pad(np.zeros((18, 18), bool), 1, constant_values=True), 0.1, (0.0, 0.0)), 0.15)


@functools.cache
def _view() -> View:
    """The scan sees through the walls of a small room, and has a hole, so that it takes the rare ways too."""
    lookout, laser, known = Lookout(Sensing()), Laser(Sensing()), Known(_room(), Body(core=0.2))
    beams = Beams(np.where(np.arange(36) == 9, math.inf, 3.0), 0.0, math.tau / 36, 0.1, 5.0)
    FreeSpace().recall(0.0, 0.0)
    DepthSensor(Sensing()).read(cloud_of(np.ones((2, 3)), (0, 0, 1)), Mount(), known.body)
    for stamp in (0.0, 0.1, 0.2):
        view = lookout.see(laser.read(beams, Mount(), known.body), known, ROBOT, stamp).view
    field_is_out_of_view(merged([view, view]).fans, 0.0, 1.0, (0.5, 0.5), 0.2)
    robot = Moving(known.body, Braking(), ROBOT, AT_REST)
    robot.would_reach(view.things.bodies)
    from_the_body(robot.edge_of_field(), known.body)
    return view
