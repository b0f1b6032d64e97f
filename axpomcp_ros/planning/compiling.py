"""Compiles a search once for each kind of dynamics, and keeps the machine code between runs."""

import functools
import inspect
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

from axpomcp_ros.files.machine_code import enable_caching
from axpomcp_ros.models import field, futures, situation
from axpomcp_ros.models.model import digest
from axpomcp_ros.planning import belief_search, state_search
from axpomcp_ros.planning.dynamics import BeliefDynamics, StateDynamics

log = logging.getLogger(__name__)

INLINED = field, futures, situation  # beside this folder's own modules


class _Announcer(event.Listener):
    def __init__(self, search: Any) -> None:
        self.search = search

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self.search:
            log.warning("Compiling the planner for this kind of model. It takes a few seconds, once.")

    def on_end(self, ended: Any) -> None:
        pass


@functools.cache
def compiled(dynamics: StateDynamics | BeliefDynamics) -> Callable[..., float]:
    """search(tables, root, tree, permitted, horizon, rates, simulations), which adds simulations to the tree.

    On an empty tree it gives what to add to the root's Q-values, and afterwards 0.
    """
    if isinstance(dynamics, BeliefDynamics):
        search, bundled = belief_search.build(dynamics), True
    else:
        search, bundled = state_search.build(dynamics), dynamics.seed is None
    # Numba checks only the search's own file, so the cache is named after all that is inlined into it.
    paths = [*sorted(Path(__file__).parent.glob("*.py")), *(Path(inspect.getfile(each)) for each in INLINED)]
    sources = "".join(path.read_text() for path in paths)
    search.__qualname__ = f"search_{digest(sources, dynamics.step.__module__, dynamics.step.__name__)}"
    # A user's own functions may allocate, and may change without notice, so they are not cached.
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath={"contract", "arcp"}, _nrt=not bundled)(search)
    if bundled and not enable_caching(dispatcher):
        log.warning("No folder is writable, so every start compiles. Set NUMBA_CACHE_DIR to one that is.")
    event.register("numba:compile", _Announcer(dispatcher))
    return dispatcher
