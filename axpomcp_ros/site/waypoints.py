"""Waypoints, from a CSV file or as Nav2's RViz panel saves them."""

import itertools
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from axpomcp_ros.files.csv_file import read_table
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import plain
from axpomcp_ros.files.schema import Number, Schema, validate
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.files.yaml_file import read_yaml


class Waypoints(NamedTuple):
    points: np.ndarray  # [point, (x, y)]
    breaks: list[int] | None = None  # the points at which a new segment begins, if the file says so
    unused: tuple[str, ...] = ()  # columns


class _Waypoint(Schema):
    pose: Annotated[list[Number], Field(min_length=2, max_length=3)]
    orientation: list[Number] = []


class _PanelFile(Schema):
    waypoints: Annotated[dict[str, _Waypoint], Field(min_length=1)]


def read_waypoints(path: PathLike) -> Waypoints:
    return _from_panel(path) if str(path).lower().endswith((".yaml", ".yml")) else _from_csv(path)


def _from_panel(path: PathLike) -> Waypoints:
    """In the file's order, as the panel loads them."""
    content = read_yaml(path)
    if "waypoints" not in map(plain, content):
        raise InputError("has no key 'waypoints', so it is not a file that Nav2's RViz panel has saved")
    return Waypoints(np.array([each.pose[:2] for each in validate(_PanelFile, content).waypoints.values()]))


def _from_csv(path: PathLike) -> Waypoints:
    """An empty cell in a `segment` column continues the segment."""
    table = read_table(path, ["x", "y"], optional=["segment"])
    points, breaks = np.column_stack([table.numbers("x"), table.numbers("y")]), None
    if "segment" in table.columns:
        labels = [(row, label) for row, label in enumerate(table.convert("segment", plain)) if label]
        breaks = [row for (_, before), (row, label) in itertools.pairwise(labels) if label != before]
    return Waypoints(points, breaks, table.unused)
