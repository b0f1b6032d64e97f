"""Matplotlib figures that need no display, and in which users' names stay text."""

import functools
import io
from pathlib import Path

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.text import PathLike, replacing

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


def to_bytes(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=130, bbox_inches="tight")
    return buffer.getvalue()


def save(figure: Figure, path: PathLike) -> None:
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: a picture's name ends in .png, .svg or .pdf")
    with replacing(path, "wb") as file:
        file.write(to_bytes(figure, kind))
