"""Draws docs/run.png: how busy calibration found the hall, and a few shielded trips through it."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from axpomcp_ros.api import Driver
from axpomcp_ros.models.site_file import SEGMENT, centre_of
from axpomcp_ros.simulation.drives import shielded
from axpomcp_ros.simulation.hall import HEIGHT, WIDTH, calibrated, hall
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.studies import figures

SPEEDS = {"slow": "#d55e00", "medium": "#e69f00", "fast": "#009e73"}
BUSY = "#8064a2"


@figures.styled()
def main():
    with tempfile.TemporaryDirectory() as folder:
        world = World(hall(Path(folder)), people=6, boxes=5, clutter=30, seed=1)
        site = calibrated(world, 3600)
        driver, robot, way, levels, met = Driver(site), SiteRobot(world, 1, trips=5), [], [], []
        for _ in shielded(robot, driver, 600):
            way.append(robot.pose[:2])
            levels.append(driver.verdict.permitted)
            if len(levels) % 4 == 0 and levels[-1] < 2:
                people = robot.crowd.legs[..., :2].mean(axis=1)
                met += [*people[np.hypot(*(people - robot.pose[:2]).T) < 3]]
            if robot.finished:
                break
    figure = Figure(figsize=(9, 5.6))
    axes = figure.subplots()
    for segment, prior in site.priors.items():
        corner = np.subtract(centre_of(segment), SEGMENT / 2)
        axes.add_patch(Rectangle(corner, SEGMENT, SEGMENT, facecolor=BUSY, alpha=float(prior @ site.busy)))
    walls = np.ma.masked_equal(world.map.walls, 0)
    axes.imshow(walls, cmap=ListedColormap(["0.25"]), origin="lower", extent=(0, WIDTH, 0, HEIGHT), zorder=2)
    pieces = np.stack([way[:-1], way[1:]], axis=1)
    colours = {"cmap": ListedColormap(list(SPEEDS.values())), "norm": BoundaryNorm([0, 1, 2, 3], 3)}
    axes.add_collection(LineCollection(pieces, array=levels[1:], linewidths=3.5, capstyle="round", **colours))
    keys = [Line2D([], [], color=colour, linewidth=3.5, label=name) for name, colour in SPEEDS.items()]
    keys += axes.plot(*np.transpose(met), "o", color="#0072b2", markersize=3, label="people, as the robot slowed")
    keys += axes.plot(*robot.standing[:, :2].T, "s", color="0.55", markersize=4, label="not on the map")
    keys.append(Patch(color=BUSY, alpha=0.4, label="usually busy"))
    axes.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(keys), columnspacing=1.2)
    axes.set(xlim=(0, WIDTH), ylim=(0, HEIGHT), xlabel="x (m)", ylabel="y (m)")
    figures.save(figure, Path(__file__).parents[1] / "docs" / "run.png")


if __name__ == "__main__":
    main()
