"""What a search needs of a model: a few functions for Numba to inline.

Each takes a World's `tables` and its `root` first, and then the arguments shown. `bits` are 64 random ones.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.models import Belief
from axpomcp_ros.planning.settings import DEFAULT_SIMULATIONS

ENDED = -1  # in place of an observation: the run is over, or nothing after it can matter


class StateDynamics(NamedTuple):
    """For the search over sampled states."""

    sample: Callable[..., Any]  # (bits) -> a state drawn from the root's belief
    step: Callable[..., Any]  # (state, action, bits) -> state, observation, reward
    baseline: Callable[..., float] | None = None  # (state) -> a simple policy's value, in place of random rollouts
    seed: Callable[..., None] | None = None  # (bits), once a decision, for a user's functions and their generator


class BeliefDynamics(NamedTuple):
    """For the search over exact beliefs."""

    believe: Callable[..., Any]  # () -> the root's belief
    # (belief, action, bits) -> belief, a drawn observation, its probability. That of ENDED is of all the ways to end.
    step: Callable[..., Any]
    baseline: Callable[..., float]  # (belief) -> a simple policy's value
    gains: Callable[..., None]  # (belief, out): writes each action's advantage over the baseline to out[action]
    key: Callable[..., Any]  # (belief) -> a hash that equal beliefs share


class Rates(NamedTuple):
    discount: np.float32
    exploration: np.float32  # UCB1's constant


class World(NamedTuple):
    """A model, prepared for one kind of search."""

    dynamics: StateDynamics | BeliefDynamics
    tables: Any  # constants and scratch space
    root: Callable[[Belief], Any]  # the belief that is searched from, as arrays and numbers
    exploration: float  # the constant to use when none is given
    observations: int | None = None  # that `step` can give, if fewer than the model has
    simulations: int = DEFAULT_SIMULATIONS  # when no budget is given
    depth: int | None = None  # of the search, if that does not go on to the run's end
    stacked: bool = False  # whether each action's value is what it adds to the one before, which it then needs too
