"""Matplotlib figures that need no display, and in which users' names stay text."""

import functools
import io
import math
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.text import PathLike, replacing
from axpomcp_ros.site.occupancy import Map

MOST_PIXELS = 1500  # along a side of a map
COLOURS = ("#0072b2", "#e69f00", "#d55e00", "#009e73", "#cc79a7", "#56b4e9")  # safe for the colour-blind
# @styled() is for functions that draw. Without it, a name between dollar signs would be read as mathematics.
styled = functools.partial(
    mpl.rc_context,
    {
        "text.parse_math": False,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "font.size": 9,
        "legend.frameon": False,
    },
)


def floor_plan(static: Map | None) -> tuple[Figure, Any]:
    """A figure, and its axes in metres with the walls on them."""
    figure = Figure(figsize=(10, 6), layout="compressed")
    axes = figure.subplots()
    axes.set(aspect=1, xlabel="x (m)", ylabel="y (m)")
    draw_walls(axes, static)
    return figure, axes


def draw_walls(axes: Any, static: Map | None) -> None:
    if static:
        step, walls = math.ceil(max(static.walls.shape) / MOST_PIXELS), static.walls
        for axis in (0, 1):  # a pixel is a wall if any of its cells is
            walls = np.logical_or.reduceat(walls, np.arange(0, walls.shape[axis], step), axis)
        height, width = np.array(walls.shape) * step * static.resolution
        left, bottom = static.origin
        ink = ListedColormap([(0.3, 0.3, 0.3, 0), (0.3, 0.3, 0.3, 1)])
        extent = left, left + width, bottom, bottom + height
        axes.imshow(walls, cmap=ink, vmin=0, vmax=1, origin="lower", extent=extent, zorder=1.5)


def to_bytes(figure: Figure, kind: str, *, crop: bool = True) -> bytes:
    """To `crop` takes another drawing of it."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=130, bbox_inches="tight" if crop else None)
    return buffer.getvalue()


def kind_of(path: PathLike) -> str:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: a picture's name ends in .png, .svg or .pdf")
    return kind


def save(figure: Figure, path: PathLike) -> None:
    content = to_bytes(figure, kind_of(path))
    with replacing(path, "wb") as file:
        file.write(content)
