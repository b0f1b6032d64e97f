"""Compiles with Numba, and keeps the machine code between runs where that is possible."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

# For what the search calls. None of it allocates, so reference counting is off.
inlined = register_jitable(_nrt=False, forceinline=True, error_model="numpy", fastmath={"contract", "arcp"})


class _Cache(FunctionCache):
    """A cache only saves time, so no fault of it may end the process."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged file fails in whichever decoder meets the damage
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # the disk is full, or the index is damaged and could not be replaced
            super().save_overload(signature, compiled)


def enable_caching(dispatcher: Any) -> bool:
    """False if no folder is writable."""
    try:
        dispatcher._cache = _Cache(dispatcher.py_func)
    except RuntimeError:
        return False
    return True


def compiled(function: Callable[..., Any]) -> Any:
    """Numba checks only a function's own file for changes, so compiled functions call no others outside theirs."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    enable_caching(dispatcher)
    return dispatcher
