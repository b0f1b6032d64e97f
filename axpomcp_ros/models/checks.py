"""Checks that route files and site files share."""

from collections.abc import Sequence

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing


def check_row(key: str, row: Sequence[float], difficulties: Sequence[str]) -> None:
    if len(row) != len(difficulties):
        raise InputError(
            f"{key} has {len(row)} entries, but there are {len(difficulties)} difficulties ({listing(difficulties)})"
        )


def check_prior(key: str, weights: Sequence[float], difficulties: Sequence[str]) -> None:
    check_row(key, weights, difficulties)
    if not any(weights):
        raise InputError(f"{key} needs a weight above 0")


def check_rising(speeds: Sequence[float]) -> None:
    for i in range(1, len(speeds)):
        if speeds[i] <= speeds[i - 1]:
            raise InputError(f"speeds[{i}].mps is not above the one before it; list speeds slowest first")
