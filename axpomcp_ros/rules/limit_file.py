"""A site's own speed limits, which hold beside any rules."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.names import index_of, require_distinct
from axpomcp_ros.files.schema import Name, Schema, validate
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.files.yaml_file import read_yaml
from axpomcp_ros.models import Model
from axpomcp_ros.models.footprint import polygon_of
from axpomcp_ros.models.site import Site
from axpomcp_ros.rules import formula
from axpomcp_ros.rules.formula import Formula
from axpomcp_ros.rules.parser import parse
from axpomcp_ros.rules.template import MAX_COMPARISONS

NO_LIMITS = "none"  # in place of a file
MAX_ZONES = MAX_LIMITS = 200


class _Limit(Schema):
    mps: Annotated[float, Field(ge=0.01, le=100)]
    when: Annotated[str, Field(min_length=1)] = ""
    site: Name | None = None


class _File(Schema):
    zones: Annotated[dict[Name, Any], Field(max_length=MAX_ZONES)] | None = None
    limits: Annotated[list[_Limit], Field(max_length=MAX_LIMITS)]


class SpeedLimit(NamedTuple):
    mps: float
    when: Formula | None  # over the model's features and then the zones; None if it always holds
    site: str | None  # if so, it does not hold on any other site
    clause: str  # all that in words

    def holds_on(self, site: str) -> bool:
        """On a floor that has no site, it may be the one that is meant."""
        return not site or self.site in (None, site)


class SpeedLimits(NamedTuple):
    zones: dict[str, np.ndarray] = {}  # [corner, (x, y)] in the map frame
    limits: tuple[SpeedLimit, ...] = ()

    def sentences(self) -> list[str]:
        return [f"Never go {limit.clause}." for limit in self.limits]


def load_limits(source: PathLike | None, model: Model, sites: Sequence[str] = ()) -> SpeedLimits:
    """From a file, or from NO_LIMITS. `sites` are the names of those beside the model that a limit may be for."""
    if not source or str(source).lower() == NO_LIMITS:
        return SpeedLimits()
    with located(source):
        if not isinstance(model, Site):
            raise InputError(f"limits are for a site or a robot file, and {model.name} is neither")
        file = validate(_File, read_yaml(source))
        zones = {name: _zone(name, corners) for name, corners in (file.zones or {}).items()}
        require_distinct(list(zones), "zones")
        names, limits = list(dict.fromkeys([model.name, *sites])), []
        for index, limit in enumerate(file.limits):
            with located(f"limits[{index}]"):
                limits.append(_limit(limit, model, list(zones), names))
            if sum(len(formula.comparisons(each.when)) for each in limits if each.when) > MAX_COMPARISONS:
                raise InputError(f"limits has more than the limit of {MAX_COMPARISONS} comparisons")
    return SpeedLimits(zones, tuple(limits))


def _limit(limit: _Limit, model: Site, zones: list[str], sites: list[str]) -> SpeedLimit:
    site = sites[index_of(limit.site, sites, "site", by_index=False)] if limit.site else None
    when = parse(limit.when, model, zones=zones) if limit.when else None
    if when and (free := sorted(formula.variables(when))):
        raise InputError(f"a limit cannot have a free variable, and {free[0]} is one; for a place, use inside(ZONE)")
    condition = formula.in_words(when, {}) if when else True
    if condition is False:
        raise InputError(f"'{limit.when}' is never true")
    words = [f"over {limit.mps:g} m/s", site and f"on {site}", isinstance(condition, str) and f"while {condition}"]
    return SpeedLimit(limit.mps, when, site, " ".join(each for each in words if isinstance(each, str)))


def _zone(name: str, points: Any) -> np.ndarray:
    corners = np.array(polygon_of(points, f"zones.{name}"))
    starts = corners @ (1, 1j)
    edges = np.roll(starts, -1) - starts
    sides = ((starts[None] - starts[:, None]) * edges[:, None].conj()).imag  # [edge, corner]
    parted = sides * np.roll(sides, -1, axis=1) < -1e-12  # [edge, edge]: the other's ends are on either side of it
    if (parted & parted.T).any():
        raise InputError(f"zones.{name} crosses itself; list its corners in order, round its edge")
    return corners
