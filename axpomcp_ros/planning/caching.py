"""Keeps Numba's machine code between runs, where that is possible."""

import contextlib
from typing import Any

from numba.core.caching import FunctionCache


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
