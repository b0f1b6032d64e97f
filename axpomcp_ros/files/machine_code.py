"""Compiles with Numba, and keeps the machine code between runs where that is possible."""

import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

# For what the search calls. None of it allocates, so reference counting is off.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "fastmath": {"contract", "arcp"}}
inlined = register_jitable(forceinline=True, **_OPTIONS)
# For what is so large that a copy at each call would take long to compile. Unless told, it would do as its caller does.
called = register_jitable(forceinline=False, **_OPTIONS)


class _Cache(FunctionCache):
    """A cache only saves time, so no fault of it may end the process."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return *super()._index_key(signature, codegen), _digest_of_imports(self._py_func.__module__)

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


@functools.cache
def _digest_of_imports(name: str) -> str:
    """Numba checks only a function's own file for changes, and not the modules whose functions it inlines."""
    digest, package = hashlib.sha256(), name.partition(".")[0]
    for value in vars(sys.modules[name]).values():
        if inspect.ismodule(value) and value.__name__.startswith(f"{package}."):
            digest.update(Path(inspect.getfile(value)).read_bytes() + _digest_of_imports(value.__name__).encode())
    return digest.hexdigest()


def enable_caching(dispatcher: Any) -> bool:
    """False if no folder is writable."""
    try:
        dispatcher._cache = _Cache(dispatcher.py_func)
    except RuntimeError:
        return False
    return True


def compiled(function: Callable[..., Any]) -> Any:
    """It may call what is `inlined` in another module, if it imports that module whole."""
    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    enable_caching(dispatcher)
    return dispatcher
