"""A route over its map."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.site.occupancy import Map
from axpomcp_ros.site.route import Route
from axpomcp_ros.studies.figures import COLOURS, floor_plan, styled

MAX_LABELS = 60


@styled()
def draw_route(model: Velocity, static: Map | None) -> Figure:
    """Coloured by segment."""
    route, (figure, axes) = Route(model), floor_plan(static)
    lines = [route.line(step, step + 1) for step in range(model.steps)]
    axes.add_collection(
        LineCollection(lines, colors=[COLOURS[kind % len(COLOURS)] for kind in model.segment_of], linewidths=3.5)
    )
    axes.plot(*np.array([line[0] for line in lines]).T, ".", color="white", markersize=2.5)
    keys = axes.plot(*route.points[0], "o", color="black", label="start")
    if len(model.entries) <= MAX_LABELS:
        for segment in range(len(model.entries)):
            middle = route.pose_at((route.edges[model.starts[segment]] + route.edges[model.starts[segment + 1]]) / 2)
            axes.annotate(str(segment), middle[:2], xytext=(5, 5), textcoords="offset points", weight="bold")
    axes.autoscale_view()
    axes.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(keys))
    return figure
