"""What the kernel needs of a model."""

from collections.abc import Callable
from typing import Any, NamedTuple

from axpomcp_ros.models import Belief
from axpomcp_ros.planning.settings import DEFAULT_SIMULATIONS

ENDED = -1  # in place of an observation: the run is over


class Dynamics(NamedTuple):
    """Functions for Numba to inline. Each takes a World's `tables` and its `root` first.

    Without `gains`, a state is one sample of what is hidden, and `step` gives a sampled reward.
    With `gains`, a state is a whole belief, and `step` gives the probability of its observation.
    """

    start: Callable[..., Any]  # (bits) -> state
    step: Callable[..., Any]  # (state, action, bits) -> state, observation, reward or probability
    baseline: Callable[..., float] | None = None  # (state) -> a baseline policy's value; else random rollouts
    gains: Callable[..., None] | None = None  # (state, out, at): each action's advantage over the baseline
    key: Callable[..., Any] | None = None  # (state) -> a hash that equal beliefs share
    seed: Callable[..., None] | None = None  # (bits), once a decision, for dynamics with a generator of their own


class World(NamedTuple):
    """A model, prepared for one kind of search."""

    dynamics: Dynamics
    tables: Any  # constants and scratch space
    root: Callable[[Belief], Any]  # the belief that is searched from, as arrays and numbers
    exploration: float  # the constant to use when none is given
    observations: int | None = None  # that `step` can give, if fewer than the model has
    simulations: int = DEFAULT_SIMULATIONS  # when no budget is given
