"""Three ways to choose what the planner is asked. Each runs until it has a reason to stop."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from axpomcp_ros.files.names import index_of
from axpomcp_ros.models import Belief
from axpomcp_ros.planning.policy import Policy
from axpomcp_ros.rules import Template
from axpomcp_ros.synthesis.committee import doubt
from axpomcp_ros.synthesis.fit import Fit
from axpomcp_ros.synthesis.inquiry import Inquiry
from axpomcp_ros.synthesis.reachable import explore, systematic

CONVERGED, EXHAUSTED, OUT_OF_BUDGET = "converged", "nothing reachable left to ask", "out of budget"
DEFAULT_BUDGET = 1000
NARROW = 0.02  # the paper's width of a converged interval
RUNS = 5  # between fits, as in the paper
BATCH = 12  # questions between fits of the active strategy, until it has asked a hundred
DOUBTFUL = 0.03  # of the near-best rules' weight
REPEATS = 16  # answers after which a belief that is still in doubt is one where the planner is torn


def synthesize(
    template: Template,
    policy: Policy,
    *,
    strategy: str = "active",
    budget: int = DEFAULT_BUDGET,
    seed: int = 0,
    time_limit: float = math.inf,
    on_fit: Callable[[Fit], None] = lambda _: None,
) -> Inquiry:
    """Queries `policy` for at most `budget` decisions. The rules are in the inquiry's `result`."""
    inquiry = Inquiry(template, policy, budget=budget, seed=seed, time_limit=time_limit, on_fit=on_fit)
    inquiry.source = list(STRATEGIES)[index_of(strategy, list(STRATEGIES), "strategy")]
    inquiry.stopped_because = STRATEGIES[inquiry.source](inquiry)
    return inquiry


def passive(inquiry: Inquiry) -> str:
    """XPOMCP: fit whatever ordinary runs happen to show."""
    while inquiry.left:
        _drive(inquiry, None)
        if _due(inquiry):
            inquiry.refit()
    return OUT_OF_BUDGET


def steered(inquiry: Inquiry) -> str:
    """The paper's Active XPOMCP: hand the planner the observations that lead between strict and loose."""
    best = None
    while inquiry.left:
        steers = _drive(inquiry, best)
        before, best = best, inquiry.refit() if best is None or _due(inquiry) else best
        if before and best is not before and not steers and _narrow(best):
            return CONVERGED
    return OUT_OF_BUDGET


def active(inquiry: Inquiry) -> str:
    """Ask for just the reachable beliefs on which near-best rules disagree."""
    rng, asked = inquiry.rng, Counter[bytes]()
    pool, idle = explore(inquiry.model, rng), 0
    scores = np.sqrt(pool.weights)
    while True:
        if scores.any():
            batch = min(inquiry.left, max(BATCH, (inquiry.budget - inquiry.left) // 8))
            order = rng.permutation(len(scores))
            chosen = np.repeat(order, np.minimum(systematic(scores[order], batch, rng), max(3, batch // 4)))
            asked.update(pool.features[index].astype(np.float32).tobytes() for index in chosen)
            inquiry.ask([pool.history(index) for index in chosen.tolist()])
            inquiry.refit()
        elif pool.complete or idle == 2:
            return CONVERGED if _narrow(inquiry.result) else EXHAUSTED
        else:
            pool, idle = explore(inquiry.model, rng), idle + 1

        rounded = pool.features.astype(np.float32)
        fresh = np.array([asked[row.tobytes()] < REPEATS for row in rounded])
        doubts = doubt(inquiry.result, inquiry.decisions, pool.features, rng)
        scores = pool.weights * doubts * (doubts > DOUBTFUL) * fresh
        if scores.any() and not inquiry.left:
            return OUT_OF_BUDGET


STRATEGIES = {"active": active, "steered": steered, "passive": passive}


def _narrow(best: Fit) -> bool:
    return all(high - low < NARROW for low, high in best.intervals.values())


def _due(inquiry: Inquiry) -> bool:
    """Fits thin out as evidence grows, so that a large budget does not cost its square."""
    spent = inquiry.budget - inquiry.left
    return not (inquiry.fits and inquiry.left) or spent >= 1.05 * inquiry.result.decisions


def _drive(inquiry: Inquiry, best: Fit | None) -> int:
    """RUNS runs side by side, steered if `best` is given. Gives the number of observations that were steered."""
    model, rng, steers = inquiry.model, inquiry.rng, 0
    count = min(RUNS, math.ceil(inquiry.left / model.run_length))  # so that a small budget gets whole runs
    runs: list[tuple[Belief, list[tuple[int, int]]]] = [(model.initial(), []) for _ in range(count)]
    while runs and inquiry.left:
        following = []
        for (belief, history), action in zip(runs, inquiry.ask([history for _, history in runs]), strict=False):
            observation = model.sample_observation(belief, action, rng)
            if best and (telling := _between(best, belief, action)):
                observation, steers = int(rng.choice(telling)), steers + 1
            after = model.update(belief, action, observation)
            if not after.done and after.step < model.run_length:
                following.append((after, [*history, (action, observation)]))
        runs = following
    return steers


def _between(best: Fit, belief: Belief, action: int) -> list[int]:
    """The possible observations whose next belief the strict and the loose rule judge differently."""
    model = best.strict.model
    possible = np.flatnonzero(model.predict(belief, action))
    after = [model.update(belief, action, int(observation)) for observation in possible]
    features = np.array([model.features(each) for each in after])
    rules = best.strict.template.formulas
    differ = np.any(
        [best.strict.accepts(rule, features) != best.loose.accepts(rule, features) for rule in rules], axis=0
    )
    return possible[differ & [not each.done for each in after]].tolist()
