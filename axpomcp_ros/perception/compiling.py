"""Numba for the loops over beams."""

from collections.abc import Callable
from typing import Any

import numba

from axpomcp_ros.planning.caching import enable_caching


def compiled(function: Callable[..., Any]) -> Any:
    """Numba checks only a function's own file for changes, so compiled functions call no others outside theirs."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    enable_caching(dispatcher)
    return dispatcher
