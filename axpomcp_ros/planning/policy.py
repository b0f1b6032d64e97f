"""The planner as synthesis sees it: histories and seeds in, actions and beliefs out."""

from collections.abc import Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import Belief, History

if TYPE_CHECKING:  # a client of a remote planner has no need of Numba
    from axpomcp_ros.planning.planner import Planner


class Status(IntEnum):
    OK = 0
    SURPRISED = 1  # answered, but an observation was impossible
    INVALID = 2
    FINISHED = 3


class Answer(NamedTuple):
    status: Status
    action: int  # -1 if there is no answer
    features: np.ndarray


class Policy(Protocol):
    def query(self, histories: Sequence[History], seeds: Sequence[int]) -> list[Answer]: ...


class LocalPolicy:
    """A planner in this process. An answer depends on its history and seed alone."""

    def __init__(self, planner: "Planner") -> None:
        self.planner = planner
        self._recent: dict[History, Belief] = {}  # runs are asked about one step at a time

    def query(self, histories: Sequence[History], seeds: Sequence[int]) -> list[Answer]:
        return [self._answer(tuple(history), seed) for history, seed in zip(histories, seeds, strict=True)]

    def _answer(self, history: History, seed: int) -> Answer:
        model = self.planner.model
        try:
            before = self._recent.get(history[:-1]) if history else None
            belief = model.replay(history) if before is None else model.replay(history[-1:], before)
        except InputError:
            return Answer(Status.INVALID, -1, np.full(len(model.feature_names), np.nan))
        if belief.done:
            return Answer(Status.FINISHED, -1, np.full(len(model.feature_names), np.nan))
        if not belief.surprised:
            self._recent[history] = belief
            if len(self._recent) > 32:
                del self._recent[next(iter(self._recent))]
        action = self.planner.decide(belief, seed=int(seed)).action
        return Answer(Status.SURPRISED if belief.surprised else Status.OK, action, model.features(belief))
