"""Numba for the loops over beams."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable[..., Any]) -> Any:
    """Numba checks only a function's own file for changes, so compiled functions call no others outside theirs."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable, so every start compiles
        dispatcher.enable_caching()
    return dispatcher
