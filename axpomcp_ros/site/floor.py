"""A site and its map."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.schema import validate
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import MAX_SEGMENTS, SEGMENT, SiteFile, segment_at
from axpomcp_ros.site.map_file import load_map
from axpomcp_ros.site.occupancy import Map

# The difficulties, and the chance that a look finds somebody in each. Calibration keeps them.
BUSY = {"clear": 0.002, "light": 0.1, "heavy": 0.5}
NEVER_SEEN = [0, 0, 1]  # a look from the robot does not show what is round the corner, so none changes this


def new_site(
    static: Map, map_path: str, speeds: Sequence[float], braking: Braking, clearance: float, max_risk: float
) -> SiteFile:
    names = {2: ["slow", "fast"], 3: ["slow", "medium", "fast"]}.get(len(speeds))
    names = names or ["slow", *(f"speed{level}" for level in range(1, len(speeds) - 1)), "fast"]
    content = {
        "map": map_path,
        "walls": static.fingerprint,
        "max_risk": max_risk,
        "clearance": clearance,
        **braking._asdict(),
        "difficulties": list(BUSY),
        "busy": list(BUSY.values()),
        "speeds": [{"name": name, "mps": mps} for name, mps in zip(names, speeds, strict=False)],
        "prior": NEVER_SEEN,
    }
    return validate(SiteFile, content)


def segments_of(static: Map) -> list[int]:
    """The ids of the segments that have any free floor."""
    assert static.floor is not None
    height, width = np.array(static.floor.shape) * static.resolution
    if height * width > MAX_SEGMENTS * SEGMENT**2:
        limit = f"{MAX_SEGMENTS * SEGMENT**2:,.0f} square metres"
        raise InputError(f"is {width:.0f} by {height:.0f} m, more than the limit of {limit}; is its resolution right?")
    stride = max(1, int(SEGMENT / 8 / static.resolution))
    rows, columns = np.nonzero(static.floor[::stride, ::stride])
    points = static.centres(stride * (rows * static.floor.shape[1] + columns))
    squares = np.unique(np.floor(points / SEGMENT) @ (1, 1j))
    if not len(squares):
        raise InputError("has no free cell; check its negate and free_thresh")
    return [segment_at((each.real + 0.5) * SEGMENT, (each.imag + 0.5) * SEGMENT) for each in squares.tolist()]


def path_from(site_path: PathLike, map_path: PathLike) -> str:
    """How a site file at `site_path` names its map, so that the two can be moved together."""
    return Path(os.path.relpath(Path(map_path).resolve(), Path(site_path).resolve().parent)).as_posix()


def map_of(site: Site) -> Map:
    with located(f"{site.name}: map"):
        static = load_map(site.map_path)
        if static.fingerprint != site.file.walls:
            raise InputError(
                f"{site.map_path} is not the map that this site was made from. If it is the same floor, edited, put "
                f"`walls: '{static.fingerprint}'` in the site file; if not, run `axpomcp site` on it"
            )
    return static
