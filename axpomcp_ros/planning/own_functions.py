"""Compiles the functions of a model of one's own, with the plain functions that they call."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
from numba.extending import is_jitted, register_jitable

from axpomcp_ros.files.errors import InputError

_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names} - {"__main__"}  # Numba knows these, or cannot
_registered: set[FunctionType] = set()


def compiled(role: str, function: Callable[..., Any], *example: Any) -> tuple[Any, Any]:
    """The function compiled, and what it gives for the example arguments. `role` names it in an error."""
    plain = getattr(function, "py_func", function) if is_jitted(function) else function
    if not isinstance(plain, FunctionType):
        raise InputError(f"{role} must be a plain function, but is a {type(function).__name__}")
    register_helpers(plain)
    # With bounds checked, a slip in a user's function is an IndexError and not a wrong result.
    dispatcher = numba.njit(boundscheck=True)(plain)
    try:
        return dispatcher, dispatcher(*example)
    except Exception as error:
        if dispatcher.signatures:
            raise  # it was compiled, and the fault is its own
        raise InputError(
            f"{role} cannot be compiled: {_cause(str(error))}. It, and what it calls, may use only numbers, tuples, "
            "NumPy arrays, `math` and `np.random`"
        ) from None


def register_helpers(function: FunctionType) -> None:
    """Lets Numba, in this process, compile the plain functions that `function` calls."""
    for helper in _helpers(function):
        if helper not in _registered:
            _registered.add(helper)
            register_jitable(boundscheck=True)(helper)
            register_helpers(helper)


def _helpers(function: FunctionType) -> Iterator[FunctionType]:
    names = set(_names(function.__code__))
    reached = [function.__globals__.get(name) for name in names]
    reached += inspect.getclosurevars(function).nonlocals.values()
    for module in [each for each in reached if isinstance(each, ModuleType) and _is_own(each.__name__)]:
        reached += [vars(module).get(name) for name in names]
    return (each for each in reached if isinstance(each, FunctionType) and _is_own(each.__module__))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _is_own(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in _LIBRARIES


def _cause(report: str) -> str:
    """Numba's report runs to pages. Its innermost complaint, and the place of that, are what helps."""
    lines = [re.sub(r"\x1b\[\d+m", "", line).strip() for line in report.splitlines()]
    starts = [i for i, line in enumerate(lines) if "Failed in nopython" in line]
    lines = [line for line in lines[starts[-1] + 1 if starts else 0 :] if line]
    place = next((line.rstrip(":") for line in lines if line.startswith('File "')), "")
    return f"{lines[0].rstrip('.:')[:200]}{f' ({place})' if place else ''}"
