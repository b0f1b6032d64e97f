"""Pictures of what a fleet's journals say."""

from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from axpomcp_ros.driving.blame import BLAMES
from axpomcp_ros.site.occupancy import Map
from axpomcp_ros.studies.figures import COLOURS, draw_walls, styled
from axpomcp_ros.studies.fleet import CELL, Floor

SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * CELL
NOTABLE = 0.01  # of the lost time, for a blame to get a map
AROUND = 3.5  # metres to each side of a near miss


@styled()
def lost_time(floor: Floor, static: Map | None) -> Figure:
    """A map for each blame, on one scale, and one of the near misses."""
    corners = np.array([(cell.real, cell.imag) for cell in floor.lost]).reshape(-1, 2)
    lost, squares = np.reshape([*floor.lost.values()], (-1, len(BLAMES))), corners[:, None] + SQUARE
    totals = lost.sum(axis=0)
    shown = [blame for blame in np.argsort(-totals).tolist() if totals[blame] > NOTABLE * totals.sum()]
    rows, scale = len(shown) // 2 + 1, PowerNorm(0.6, 0, max(lost.max(initial=0), 1))
    figure = Figure(figsize=(10, 3.3 * rows), layout="compressed")
    for index, blame in enumerate([*shown, None]):
        axes = figure.add_subplot(rows, 2, index + 1, aspect=1)
        axes.add_collection(PolyCollection(squares, facecolor="0.92", linewidth=0))
        draw_walls(axes, static)
        if blame is None:
            axes.plot(*np.reshape(floor.near_misses, (-1, 2)).T, "x", color="black", markersize=5, zorder=4)
            axes.set_title(f"Near misses: {len(floor.near_misses):,}", loc="left")
        else:
            some = lost[:, blame] > 0
            heat = PolyCollection(squares[some], array=lost[some, blame], cmap="YlOrRd", norm=scale, linewidth=0)
            axes.add_collection(heat)
            axes.set_title(f"Lost to {BLAMES[blame]}: {totals[blame] / totals.sum():.0%}", loc="left")
        axes.autoscale_view()
    if shown:
        figure.colorbar(heat, ax=figure.axes, label="seconds lost in a square metre", shrink=0.5)
    return figure


@styled()
def near_miss(m: Any) -> Figure:
    """From above, with the last five seconds as trails; and the cap over those seconds."""
    figure = Figure(figsize=(7.5, 3.9))  # laid out by hand, since there may be many
    above, over_time = figure.subplots(1, 2, gridspec_kw={"left": 0.04, "right": 0.98, "bottom": 0.22, "top": 0.97})
    (times, x, y, caps, *_), people = np.reshape(m.track, (-1, 6)).T, np.reshape(m.people, (-1, 3))
    above.plot(*np.reshape(m.returns, (-1, 2)).T, ".", color="0.45", markersize=2, label="returns")
    above.fill(*np.reshape(m.field, (-1, 2)).T, color=COLOURS[0], alpha=0.2, linewidth=0, label="stopping field")
    above.plot([*x, m.x], [*y, m.y], color=COLOURS[0], marker="o", markevery=[-1], label="robot")
    above.scatter(*people[:, 1:].T, s=9, c=people[:, 0], cmap="Oranges", vmin=-7, vmax=0, linewidths=0)
    above.plot(*m.person, "x", color=COLOURS[2], markersize=9, markeredgewidth=2, label="person, and trails")
    above.set(aspect=1, xlim=(m.x - AROUND, m.x + AROUND), ylim=(m.y - AROUND, m.y + AROUND), xlabel="metres")
    over_time.step(times, caps, where="post", color=COLOURS[3], label="cap")
    over_time.plot(0, m.speed, "o", color=COLOURS[0], label="speed")
    if m.seen_for < 5:
        over_time.axvline(-m.seen_for, color=COLOURS[2], linestyle=":", label="first known for a person")
    over_time.set(xlim=(-5, 0.2), ylim=(0, 1.15 * max([*caps, m.speed])), xlabel="seconds before", ylabel="m/s")
    figure.legend(loc="lower center", ncols=7, columnspacing=1, handlelength=1.2, handletextpad=0.4)
    return figure
