"""A site and its map."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.names import require_distinct
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import MAX_SEGMENTS, SEGMENT, SiteFile, first_day, segment_at
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.site.map_file import load_map
from axpomcp_ros.site.occupancy import Map

MAX_SITES = 32


def new_site(
    static: Map, map_path: str, speeds: Sequence[float], braking: Braking, clearance: float, max_risk: float
) -> SiteFile:
    return first_day(speeds, braking, clearance, max_risk).model_copy(
        update={"map": map_path, "walls": static.fingerprint}
    )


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
    if site.map_path is None:
        raise InputError(f"{site.name} is a robot file, which has no floor; make a site of it with `axpomcp site`")
    with located(f"{site.name}: map"):
        static = load_map(site.map_path)
        if static.fingerprint != site.file.walls:
            raise InputError(
                f"{site.map_path} is not the map that this site was made from. If it is the same floor, edited, put "
                f"`walls: '{static.fingerprint}'` in the site file; if not, run `axpomcp site` on it"
            )
    return static


class Floors:
    """The sites that one robot may be on. They share the `model`'s planner and rules, and may include it."""

    def __init__(self, model: Site, sites: Sequence[SpeedModel] = ()) -> None:
        if len(sites) > MAX_SITES:
            raise InputError(f"there are {len(sites):,} sites, more than the limit of {MAX_SITES}")
        self.maps = {model: map_of(model)} if model.map_path else {}
        for site in sites:
            if not isinstance(site, Site) or _robot_of(site) != _robot_of(model):
                raise InputError(
                    f"{site.name} is not a site with the speeds, braking, clearance, max_risk and slowest_only of "
                    f"{model.name}; make them all from one robot file"
                )
            if not any((site.name, site.file) == (each.name, each.file) for each in self.maps):
                self.maps[site] = map_of(site)
        require_distinct([site.name for site in self.maps], "the list of sites, by their files' names,")
        self.first = (model, self.maps[model]) if model.map_path else (None, None)  # until a map comes

    def site_of(self, static: Map) -> Site | None:
        """The one that fits it best, if any does."""
        fits = {site: fit for site, own in self.maps.items() if (fit := static.fit_to(own))}
        return max(fits, key=fits.__getitem__, default=None)


def _robot_of(site: Site) -> tuple[str, float, bool]:
    return site.fingerprint, site.max_risk, site.trusted
