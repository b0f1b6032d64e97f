"""Any policy, as synthesis and evaluation see it: a planner, a plain function, or an object that answers queries."""

import inspect
import numbers
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.models import Belief, History, Model

if TYPE_CHECKING:  # a client of a remote planner has no need of Numba
    from axpomcp_ros.planning.planner import Planner

Choose = Callable[[Belief, History, int], int]  # the action for a belief, the history that led to it, and a seed
OFFERED = ("belief", "features", "history", "seed")  # to a plain function, by the names of its parameters


class Status(IntEnum):
    OK = 0
    SURPRISED = 1  # answered, but an observation was impossible
    INVALID = 2
    FINISHED = 3


class Answer(NamedTuple):
    status: Status
    action: int  # -1 if there is no answer
    features: np.ndarray
    q: np.ndarray | None = None  # [action], if the policy is a planner


class Policy(Protocol):
    def query(self, histories: Sequence[History], seeds: Sequence[int]) -> Sequence[Any]:
        """An `Answer`, or just an action, for each history."""


AnyPolicy = Policy | Callable[..., Any]


class _Replaying:
    """Works out the belief after each history, and asks `decide`. An answer depends on history and seed alone."""

    def __init__(self, model: Model, decide: Callable[[Belief, History, int], tuple[int, np.ndarray | None]]) -> None:
        self._model, self._decide = model, decide
        self._recent: dict[History, Belief] = {}  # runs are asked about one step at a time

    def query(self, histories: Sequence[History], seeds: Sequence[int]) -> list[Answer]:
        return [self._answer(tuple(history), seed) for history, seed in zip(histories, seeds, strict=True)]

    def _answer(self, history: History, seed: int) -> Answer:
        model = self._model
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
        action, q = self._decide(belief, history, int(seed))
        return Answer(Status.SURPRISED if belief.surprised else Status.OK, action, model.features(belief), q)


class LocalPolicy(_Replaying):
    """A `planner` in this process, as the policy that `synthesize` asks."""

    def __init__(self, planner: "Planner") -> None:
        super().__init__(planner.model, lambda belief, _, seed: planner.decide(belief, seed=seed)[:2])


class Oracle:
    """Gets an `Answer` for each history out of any policy."""

    def __init__(self, policy: AnyPolicy, model: Model) -> None:
        self._model = model
        choose = chooser(policy, model)
        self._policy = policy if hasattr(policy, "query") else _Replaying(model, lambda *asked: (choose(*asked), None))

    def ask(self, histories: Sequence[History], seeds: Sequence[int]) -> list[Answer]:
        model, answers = self._model, list(self._policy.query(histories, seeds))
        if len(answers) != len(histories):
            raise InputError(f"the policy gave {len(answers)} answers for {len(histories)} histories")
        return [
            answer
            if isinstance(answer, Answer)
            else Answer(Status.OK, _action(answer, model), model.features(model.replay(history)))
            for history, answer in zip(histories, answers, strict=True)
        ]


def chooser(policy: AnyPolicy, model: Model) -> Choose:
    """A plain function gets whichever of OFFERED its parameters are named after. A lone other one gets the belief."""
    if hasattr(policy, "query"):

        def ask(_: Belief, history: History, seed: int) -> int:
            (answer,) = policy.query([history], [seed])
            return _action(answer.action if isinstance(answer, Answer) else answer, model)

        return ask
    if not callable(policy):
        raise InputError(f"a policy is a function, or has a method `query`, but this is a {type(policy).__name__}")
    needed = [
        name
        for name, parameter in inspect.signature(policy).parameters.items()
        if name in OFFERED or (parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL)
    ]
    if len(needed) > 1 and not set(needed) <= set(OFFERED):
        raise InputError(f"a policy's parameters must be among {', '.join(OFFERED)}, but are {', '.join(needed)}")

    def call(belief: Belief, history: History, seed: int) -> int:
        offered = {"belief": belief, "history": history, "seed": seed}
        if "features" in needed:
            offered["features"] = model.features(belief)
        if len(needed) == 1 and needed[0] not in OFFERED:
            return _action(policy(belief), model)
        return _action(policy(**{name: offered[name] for name in needed}), model)

    return call


def _action(answer: Any, model: Model) -> int:
    with located("the policy's answer"):
        return model.action_index(int(answer) if isinstance(answer, numbers.Integral | np.bool_) else str(answer))
