"""The questions put to a planner so far, within a budget, and the rules that fit its answers."""

import dataclasses
import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.models import History
from axpomcp_ros.planning.policy import AnyPolicy, Oracle
from axpomcp_ros.rules import Auto, Template
from axpomcp_ros.rules.rule_file import Query, Round
from axpomcp_ros.synthesis.cost import Cost
from axpomcp_ros.synthesis.fit import Fit, fit, fit_auto
from axpomcp_ros.synthesis.problem import distinct
from axpomcp_ros.traces import Decisions

MAX_BUDGET = 100_000
STORED_NUMBERS = 20_000  # of queried beliefs in a rule file, for the report
STORED_ROUNDS = 100
TIE = 1e-9  # of the largest Q-value


def _as_good(action: int, q: np.ndarray) -> np.ndarray:
    return (np.arange(len(q)) == action) | (np.abs(q - q[action]) <= TIE * np.abs(np.nan_to_num(q)).max())


class Learner:
    """What `synthesize` gives: the `result`, the `decisions` that it asked for, `stopped_because` and the `cost`."""

    def __init__(
        self,
        template: Template | Auto,
        policy: AnyPolicy,
        *,
        budget: int,
        seed: int = 0,
        time_limit: float = math.inf,
        on_fit: Callable[[Fit], None] = lambda _: None,
    ) -> None:
        if not 1 <= budget <= MAX_BUDGET:
            raise InputError(f"budget must be 1 to {MAX_BUDGET:,} decisions, but is {budget}")
        self.template, self.model, self._oracle = template, template.model, Oracle(policy, template.model)
        self.budget, self.on_fit = budget, on_fit
        self.rng = np.random.default_rng(seed)
        self.time_limit, self.deadline = time_limit, time.monotonic() + time_limit
        self.fits: list[Fit] = []
        self.source = self.stopped_because = ""
        self.cost: Cost | None = None
        self._rows: list[tuple[np.ndarray, int, int]] = []
        self._q: list[np.ndarray] = []

    @property
    def left(self) -> int:
        return self.budget - len(self._rows)

    @property
    def decisions(self) -> Decisions:
        features = np.array([row[0] for row in self._rows]).reshape(-1, len(self.model.feature_names))
        actions, steps = (np.array([row[i] for row in self._rows], int) for i in (1, 2))
        return Decisions(features, actions, np.zeros_like(steps), steps)

    @property
    def q(self) -> np.ndarray:
        """[decision, action]; NaN where the policy has none."""
        return np.array(self._q)

    @property
    def as_good(self) -> np.ndarray:
        """[decision, action]: the one that was chosen, and those that tie with it."""
        return np.array([_as_good(row[1], q) for row, q in zip(self._rows, self._q, strict=True)])

    @property
    def result(self) -> Fit:
        """The newest fit."""
        return self.fits[-1]

    def ask(self, histories: Sequence[History]) -> list[int]:
        """The planner's action after each history, as far as the budget goes. Each one costs a decision.

        Of actions that tie, it is one that has a formula, and the first by name, so that their order changes nothing.
        """
        histories = histories[: self.left]
        answers = self._oracle.ask(histories, self.rng.integers(2**63, size=len(histories)).tolist())
        for history, answer in zip(histories, answers, strict=True):
            if answer.action < 0:
                raise InputError(f"the planner calls a reachable history {answer.status.name.lower()}")
            q = np.full(len(self.model.actions), np.nan) if answer.q is None else answer.q
            tied = np.flatnonzero(_as_good(answer.action, q)).tolist()
            action = min(tied, key=self._preference) if self.model.safe_action is None else answer.action
            self._rows.append((answer.features, action, len(history)))
            self._q.append(q)
        self._check_time()
        return [row[1] for row in self._rows[len(self._rows) - len(answers) :]]

    def refit(self, weights: np.ndarray | None = None) -> Fit:
        """`auto` can weigh each decision by how often it comes up."""
        template, left = self.template, self.deadline - time.monotonic()
        if isinstance(template, Auto):
            best = fit_auto(template, self.decisions, weights, self.as_good, time_limit=left)
        else:
            best = fit(template, self.decisions[np.flatnonzero(~self.as_good.all(axis=1))], time_limit=left)
            best = dataclasses.replace(best, decisions=len(self._rows))
        self._check_time()
        self.fits.append(best)
        self.on_fit(best)
        return best

    def save(self, path: PathLike) -> None:
        """Writes a rule file at `path`, with the questions and answers that it rests on."""
        decisions, count = self.decisions, len(self.model.actions)
        features, rows = distinct(decisions.features)
        answers = np.bincount(rows * count + decisions.actions, minlength=len(features) * count).reshape(-1, count)
        kept = np.argsort(-answers.sum(axis=1), kind="stable")[: STORED_NUMBERS // (features.shape[1] + count)]
        shown = self.fits[:: -math.ceil(len(self.fits) / STORED_ROUNDS)][::-1]
        self.result.save(
            path,
            source=self.source,
            stopped_because=self.stopped_because,
            rounds=[Round(decisions=each.decisions, intervals=each.intervals) for each in shown],
            queries=[Query(features=features[i].round(6).tolist(), answers=answers[i].tolist()) for i in kept],
        )

    def _preference(self, action: int) -> tuple[bool, str]:
        return isinstance(self.template, Template) and action not in self.template.formulas, self.model.actions[action]

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise InputError(f"the time limit of {self.time_limit:g} s ran out after {len(self._rows)} decisions")
