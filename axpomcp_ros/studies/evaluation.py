"""Closed-loop runs of a planner or another policy, with or without a shield."""

import contextlib
import functools
import io
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.text import PathLike, replacing
from axpomcp_ros.models import Belief, Model
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.planning.agent import PolicyAgent
from axpomcp_ros.planning.exact import NoExactSolution, Optimum
from axpomcp_ros.planning.planner import Decision, Planner
from axpomcp_ros.planning.policy import AnyPolicy
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.shield.decision import Objection, Shield
from axpomcp_ros.traces import Decisions
from axpomcp_ros.traces.csv_trace import TraceWriter

MAX_RUNS = 10_000_000


class Step(NamedTuple):
    belief: Belief
    decision: Decision
    action: int  # the one executed
    objection: Objection | None
    observation: int


@dataclass(frozen=True)
class Evaluation:
    """Means are per run. Returns are expected under the exact belief, so they carry no noise of collisions."""

    runs: int
    decisions: int
    expected_return: float  # discounted
    standard_error: float | None  # None for a single run
    regret: float | None  # the return that is lost against the optimum, if that can be found
    regret_standard_error: float | None
    optimal_return: float | None
    no_regret_because: str | None
    expected_collisions: float | None  # these two cover the whole route, with no discount
    expected_seconds: float | None
    overrides: int  # in all the runs
    overrides_by_cause: dict[str, int]
    actions: dict[str, int]  # how often each was executed
    simulations_per_second: float  # on one core


def drive(
    planner: Planner | PolicyAgent,
    run: int,
    *,
    seed: int = 0,
    shield: Shield | None = None,
    mask: bool = False,
    to_the_end: bool = False,
) -> Iterator[Step]:
    """One run. With `mask`, the shield restricts the search at its root instead of overriding afterwards.

    It ends once the discount has faded, unless it is to go on `to_the_end` of a route.
    """
    model, rng = planner.model, np.random.default_rng([seed, run])
    belief, first_seed = model.initial(), int(rng.integers(2**62))
    history: list[tuple[int, int]] = []
    while not belief.done and belief.step < (model.full_length if to_the_end else model.run_length):
        if isinstance(planner, PolicyAgent):
            decision = planner.decide(belief, tuple(history), first_seed + belief.step)
        else:
            permitted = shield.permitted(model.features(belief)) if shield and mask else None
            decision = planner.decide(belief, seed=first_seed + belief.step, permitted=permitted)
        action, objection = decision.action, None
        if shield:
            action, objection = shield.decide(model.features(belief), action, decision.q)
        observation = model.sample_observation(belief, action, rng)
        yield Step(belief, decision, action, objection, observation)
        belief = model.update(belief, action, observation)
        history.append((action, observation))


def record(planner: Planner | PolicyAgent, runs: int, *, seed: int = 0) -> Decisions:
    """The decisions of ordinary, unshielded runs."""
    rows = [
        (planner.model.features(step.belief), step.action, run, step.belief.step)
        for run in range(runs)
        for step in drive(planner, run, seed=seed)
    ]
    return Decisions(*map(np.array, zip(*rows, strict=True)))


def evaluate(
    model: Model,
    settings: Settings | None = None,
    *,
    policy: AnyPolicy | None = None,
    shield: Shield | None = None,
    mask: bool = False,
    runs: int = 100,
    seed: int = 0,
    jobs: int | None = None,
    trace: PathLike | None = None,
    on_progress: Callable[[float], None] = lambda _: None,
) -> Evaluation:
    """Drives closed-loop runs, and gives their means.

    Args:
        model: The world that the runs are in.
        settings: Of the planner that decides.
        policy: Decides in the planner's place; see `synthesize`.
        shield: Overrides what is forbidden. Left out, nothing is.
        mask: Whether the shield restricts the search at its root, instead of overriding afterwards.
        runs: How many to average over.
        seed: With a budget in simulations, it fixes the result.
        jobs: Processes, which do not change the result. Left out, it follows `joblib.parallel_config`.
        trace: A CSV file for every decision.
        on_progress: Gets the share of the runs that are done, from 0 to 1.
    """
    if policy is not None and mask:
        raise InputError("a mask restricts the planner's search, so it cannot be used with another policy")
    if not 1 <= runs <= MAX_RUNS:
        raise InputError(f"runs must be 1 to {MAX_RUNS:,}, but is {runs}")
    if shield:
        model.require_alike(shield.model, "the shield")
    study = _Study(model, settings or Settings(), policy, shield, mask, seed, trace is not None)
    study.agent()  # compiles once here, rather than once in each worker
    size = min(200, math.ceil(runs / (20 * effective_n_jobs(jobs))))
    batches = (delayed(study.batch)(range(first, min(first + size, runs))) for first in range(0, runs, size))

    totals, counts, seconds = [], Counter[tuple[str, object]](), 0.0
    with replacing(trace) if trace else contextlib.nullcontext() as file:
        for batch in Parallel(jobs, return_as="generator")(batches):
            totals.append(batch.totals)
            counts, seconds = counts + batch.counts, seconds + batch.seconds
            if file:
                file.write(batch.trace)
            on_progress(sum(map(len, totals)) / runs)

    table = np.concatenate(totals)
    returns, regrets, collisions, driving = table.mean(axis=0).tolist()
    errors = (table.std(axis=0, ddof=1) / math.sqrt(runs)).tolist() if runs > 1 else [None] * 3
    optimum, because = _optimum(model)
    drives = isinstance(model, SpeedModel)
    causes = {str(name): count for (kind, name), count in sorted(counts.items(), key=str) if kind == "override"}
    return Evaluation(
        runs=runs,
        decisions=sum(counts["action", action] for action in range(len(model.actions))),
        expected_return=returns,
        standard_error=errors[0],
        regret=regrets if optimum else None,
        regret_standard_error=errors[1] if optimum else None,
        optimal_return=_optimal_return(optimum),
        no_regret_because=because,
        expected_collisions=collisions if drives else None,
        expected_seconds=driving if drives else None,
        overrides=sum(causes.values()),
        overrides_by_cause=causes,
        actions={name: counts["action", action] for action, name in enumerate(model.actions)},
        simulations_per_second=counts["simulations", None] / seconds,
    )


class _Batch(NamedTuple):
    totals: np.ndarray  # [run, (return, regret, collisions, seconds of driving)]
    counts: Counter[tuple[str, object]]
    seconds: float
    trace: str


@dataclass(frozen=True)
class _Study:
    model: Model
    settings: Settings
    policy: AnyPolicy | None
    shield: Shield | None
    mask: bool
    seed: int
    traced: bool

    @functools.cached_property
    def optimum(self) -> Optimum | None:
        return _optimum(self.model)[0]

    def agent(self) -> Planner | PolicyAgent:
        return Planner(self.model, self.settings) if self.policy is None else PolicyAgent(self.model, self.policy)

    def batch(self, runs: range) -> _Batch:
        model, planner, optimum = self.model, self.agent(), self.optimum
        text, counts, totals = io.StringIO(), Counter[tuple[str, object]](), []
        writer = TraceWriter(text, model, shielded=self.shield is not None, header=runs.start == 0)
        begun = time.perf_counter()
        for run in runs:
            earned = lost = collisions = seconds = 0.0
            for belief, decision, action, objection, seen in drive(
                planner,
                run,
                seed=self.seed,
                shield=self.shield,
                mask=self.mask,
                to_the_end=True,
            ):
                if belief.step < model.run_length:
                    weight = model.discount**belief.step
                    earned += weight * model.reward(belief, action)
                    lost += weight * optimum.loss(belief, action) if optimum else 0
                if isinstance(model, SpeedModel):
                    collisions += model.risk(belief, action)
                    seconds += model.lengths[belief.step] / model.mps[action]
                counts["action", action] += 1
                counts["simulations", None] += decision.simulations
                if objection:
                    counts["override", objection.cause] += 1
                if self.traced:
                    writer.write(run, belief.step, model.features(belief), action, seen, decision.action)
            totals.append((earned, lost, collisions, seconds))
        return _Batch(np.array(totals), counts, time.perf_counter() - begun, text.getvalue())


def _optimum(model: Model) -> tuple[Optimum | None, str | None]:
    try:
        return Optimum(model), None
    except NoExactSolution as error:
        return None, str(error)


def _optimal_return(optimum: Optimum | None) -> float | None:
    try:
        return float(optimum.value()) if optimum else None
    except NoExactSolution:
        return None
