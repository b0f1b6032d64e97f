"""Brings a site file of format 2, which had a table of risks for each speed, up to the present format."""

import json
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing, plain
from axpomcp_ros.files.schema import Name, NonNegative, Probability, validate
from axpomcp_ros.models.checks import check_row
from axpomcp_ros.models.model import digest
from axpomcp_ros.models.site_file import SiteFile, SiteSpeed
from axpomcp_ros.models.trip import SIGHTS

VISITS = 20  # that a segment's prior counts as, when more is added to it; the file had only shares


class _Speed(SiteSpeed):
    risk: dict[Name, list[Probability]]


class _File(SiteFile):
    format: int
    calibrated: bool
    sights: dict[Name, NonNegative]
    speeds: Annotated[list[_Speed], Field(min_length=2, max_length=16)]  # type: ignore[assignment]


def migrated(content: dict[str, Any]) -> tuple[SiteFile, str]:
    """With a sentence that says what is now used differently."""
    old = validate(_File, content)
    file = old.model_dump(exclude={"format": True, "calibrated": True, "sights": True, "speeds": {"__all__": {"risk"}}})
    file["segments"] = [[*row[:2], *(VISITS * np.array(row[2:]) / sum(row[2:])).tolist()] for row in old.segments]
    file |= {"slowest_only": not old.calibrated, "former_fingerprint": _fingerprint(old)}
    if old.calibrated:
        change = "its segments and rules hold, but risks now follow from how people move, and not from its tables"
    else:
        change = "it keeps to the slowest speed until it is calibrated, though a new one from `axpomcp site` would not"
    return validate(SiteFile, file), f"This site is of format 2: {change}."


def _fingerprint(old: _File) -> str:
    """By which its rule files name it."""
    risks = []
    for i, speed in enumerate(old.speeds):
        rows = {plain(sight): row for sight, row in speed.risk.items()}
        if rows.keys() != set(SIGHTS):
            raise InputError(f"speeds[{i}].risk has {listing(speed.risk)}, but needs just {listing(SIGHTS)}")
        for sight in SIGHTS:
            check_row(f"speeds[{i}].risk.{sight}", rows[sight], old.difficulties)
            risks.append(rows[sight])
    names = json.dumps([[speed.name for speed in old.speeds], old.states])
    robot = [*(speed.mps for speed in old.speeds), old.deceleration, old.reaction_time, old.clearance]
    return digest(names, np.array(robot), np.array(old.busy), np.array(risks))
