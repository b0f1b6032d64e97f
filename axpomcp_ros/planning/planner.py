"""Runs a search from a belief, within a budget."""

import time
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import Belief, Model
from axpomcp_ros.models.rocksample import RockSample
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.planning import rocksample, trip, velocity
from axpomcp_ros.planning.compiling import compiled
from axpomcp_ros.planning.dynamics import BeliefDynamics, Rates, World
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.planning.simulated import Simulated
from axpomcp_ros.planning.tree import ROOT, UNTRIED, allocate, clear

TIME_SLICE = 0.0003  # seconds between looks at the clock
LONGEST_CALL = 1 << 16  # simulations between chances for Ctrl-C
_UNRATED = float(UNTRIED) / 10  # no Q-value is this large, but those that stand for "untried" and "masked"


class Decision(NamedTuple):
    """What a search found."""

    action: int  # an index into `model.actions`
    q: np.ndarray  # [action]: the estimated return; NaN for an action that was masked or never tried
    visits: np.ndarray  # [action]: the simulations that began with it
    simulations: int  # in all; fewer than the budget if the search found the exact answer


class Planner:
    """POMCP for one model. It holds scratch space, so each thread needs its own.

    Making one compiles the search or loads it from the cache: no decision ever waits for that.

    Args:
        model: From `load_model`, or a `Tabular` or a `Simulated`.
        settings: The kind of search, and its budget.
    """

    def __init__(self, model: Model, settings: Settings | None = None) -> None:
        self.model, self.settings = model, settings or Settings()
        self._world = _world(model, tuned=self.settings.search == "tuned")
        given = self.settings.exploration
        self.exploration = float(self._world.exploration if given is None else given)
        self._rates = Rates(np.float32(model.discount), np.float32(self.exploration))
        self._budget = self.settings.most_simulations(self._world.simulations)
        self._everything = np.ones(len(model.actions), bool)
        self._tree = allocate(
            len(model.actions),
            self._world.observations or len(model.observations),
            self._world.depth or model.run_length,
            self._budget + 1,
            exact=isinstance(self._world.dynamics, BeliefDynamics),
        )
        self._search = compiled(self._world.dynamics)
        root = self._world.root(model.initial())
        self._search(self._world.tables, root, self._tree, self._everything, 1, self._rates, 0)

    def decide(self, belief: Belief, *, seed: int = 0, permitted: np.ndarray | None = None) -> Decision:
        """Searches for the best action.

        Args:
            belief: What is known, from `Model.initial` or `Model.update`.
            seed: With a budget in simulations, it fixes the result.
            permitted: [action] of Booleans. The search begins with none of the others.
        """
        begun = time.perf_counter()
        model, seconds, most = self.model, self.settings.seconds, self._budget
        if belief.done:
            raise InputError("the run is over, so there is nothing to decide")
        mask = self._everything if permitted is None else np.array(permitted, bool)
        if permitted is not None and (mask.shape != self._everything.shape or not mask.any()):
            raise InputError(f"the mask needs {len(model.actions)} entries, and at least one permitted action")
        horizon = min(model.run_length, model.horizon - belief.step) if model.horizon else model.run_length
        arguments = (
            self._world.tables,
            self._world.root(belief),
            self._tree,
            mask,
            self._world.depth or horizon,
            self._rates,
        )
        clear(self._tree, seed)

        done, offset, portion = 0, 0.0, 1 if seconds else LONGEST_CALL
        while done < most:
            portion, started = min(portion, most - done), time.perf_counter()
            offset += self._search(*arguments, portion)
            done += portion
            if self._tree.visits[ROOT] < done:
                break  # the search has stopped early, since it has the exact answer
            if seconds:
                now = time.perf_counter()
                if now - begun >= seconds:
                    break
                fits = int(portion * min(TIME_SLICE, begun + seconds - now) / (now - started))
                portion = max(1, min(fits, 4 * portion))
        return self._read(offset)

    def _read(self, offset: float) -> Decision:
        count = len(self.model.actions)
        values = dict(enumerate(self._tree.q[:count].tolist()))
        rated = {action: value for action, value in values.items() if abs(value) < _UNRATED}
        if self._world.stacked:
            rated = _stacked(rated)
        q = [rated[action] + offset if action in rated else np.nan for action in values]
        best = max(rated, key=rated.__getitem__)  # of equals the first, which on a route is the slowest
        return Decision(best, np.array(q), self._tree.tries[:count].astype(np.int64), int(self._tree.visits[ROOT]))


def _stacked(additions: dict[int, float]) -> dict[int, float]:
    """Each action's value with those before it. Nothing is gained beyond one that does not pay."""
    values, total, pays = {}, 0.0, True
    for action, added in additions.items():
        values[action] = total = total + (added if pays else min(added, 0.0))
        pays = pays and (added > 0 or action == 0)
    return values


def _world(model: Model, *, tuned: bool) -> World:
    if isinstance(model, Velocity):
        return velocity.world(model, tuned=tuned)
    if isinstance(model, Site):
        return trip.world(model, tuned=tuned)
    if isinstance(model, RockSample):
        return rocksample.world(model, tuned=tuned)
    if isinstance(model, Simulated):
        return model.world(tuned=tuned)
    from axpomcp_ros.planning import tabular  # brings SciPy, which a robot's planner can do without

    if isinstance(model, tabular.Tabular):
        return tabular.world(model, tuned=tuned)
    raise InputError(f"{model.name}: build a model of your own as a Tabular or a Simulated")
