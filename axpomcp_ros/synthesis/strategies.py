"""Three ways to choose what the planner is asked. Each runs until it has a reason to stop."""

import dataclasses
import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import index_of
from axpomcp_ros.models import Belief
from axpomcp_ros.planning.policy import AnyPolicy
from axpomcp_ros.rules import Auto, Rules, Template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.synthesis.auto import find_rules
from axpomcp_ros.synthesis.committee import doubt
from axpomcp_ros.synthesis.fit import Fit
from axpomcp_ros.synthesis.inquiry import Inquiry
from axpomcp_ros.synthesis.pruning import pruned
from axpomcp_ros.synthesis.reachable import Reachable, explore, systematic
from axpomcp_ros.synthesis.walker import REPEATS, Guess, Walker

CONVERGED, EXHAUSTED, OUT_OF_BUDGET = "converged", "nothing reachable left to ask", "out of budget"
DEFAULT_BUDGET = 1000
NARROW = 0.02  # the paper's width of a converged interval
RUNS = 5  # between fits, as in the paper
BATCH = 12  # questions between fits of the active strategy, until it has asked a hundred
DOUBTFUL = 0.03  # of the near-best rules' weight
WALK = 2000  # steps between fits, at the most
SETTLED = 0.01  # questions for each step, below which the runs bring nothing new
RIVALS = 3  # sets of formulas, each found from a resampling of the answers, whose disagreement `auto` asks about
SPOT_CHECKS = 0.25  # the share of the beliefs on which they agree that it asks about all the same


def synthesize(
    template: Template | Auto,
    policy: AnyPolicy,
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
    if isinstance(template, Auto) and inquiry.source == "steered":
        raise InputError("steered needs a template with variables; with auto, use active or passive")
    inquiry.stopped_because = STRATEGIES[inquiry.source](inquiry)
    inquiry.fits[-1] = dataclasses.replace(inquiry.result, strict=pruned(inquiry.result.strict, inquiry.decisions))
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
    """Ask where rival rules disagree, and about the beliefs that the rules lead to.

    A speed changes little of what follows, so a sample of beliefs will do. Other actions change much: a sample from
    random ones would mislead the fit, and miss places where the rules then hold the agent.
    """
    if isinstance(inquiry.template, Auto):
        return _along_runs(inquiry)
    pool = explore(inquiry.model, inquiry.rng)
    return _from_pool(inquiry, pool) if inquiry.model.ordered or pool.complete else _along_runs(inquiry)


def _from_pool(inquiry: Inquiry, pool: Reachable) -> str:
    """Picks single beliefs out of all that can be reached."""
    rng, asked, idle = inquiry.rng, Counter[bytes](), 0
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


def _along_runs(inquiry: Inquiry) -> str:
    """Follows the policy's runs, with the shield and without, and skips what is beyond doubt."""
    walker, batch = Walker(inquiry), max(BATCH, inquiry.budget // 8)
    asked = walker.walk(WALK, 2 * batch)
    while True:
        rules = inquiry.refit(walker.weights).strict
        if not inquiry.left:
            return OUT_OF_BUDGET
        if asked < min(batch, SETTLED * WALK) and len(inquiry.fits) > 1:
            return CONVERGED if _narrow(inquiry.result) else EXHAUSTED
        guess = _unanimous(inquiry, walker.weights)
        asked = walker.walk(WALK, batch, guess=guess)
        if not inquiry.model.ordered:
            asked += walker.walk(WALK // 4, batch // 2, guess=guess, shield=Shield(inquiry.model, rules))


STRATEGIES = {"active": active, "steered": steered, "passive": passive}


def _unanimous(inquiry: Inquiry, weights: np.ndarray) -> Guess:
    rng, decisions, committee = inquiry.rng, inquiry.decisions, [inquiry.result.strict, inquiry.result.loose]
    if isinstance(inquiry.template, Auto):
        for drawn in rng.integers(len(decisions), size=(RIVALS, len(decisions))):
            committee.append(find_rules(inquiry.template, decisions[drawn], weights[drawn])[0])

    def guess(features: np.ndarray) -> int | None:
        actions = {_foretold(rules, features) for rules in committee}
        return actions.pop() if len(actions) == 1 and rng.random() > SPOT_CHECKS else None

    return guess


def _foretold(rules: Rules, features: np.ndarray) -> int | None:
    """The action that the rules describe, or None if they describe several."""
    accepted = [action for action in rules.template.formulas if rules.permits(action, features)]
    if rules.model.ordered:
        return len(accepted) if accepted == list(range(1, len(accepted) + 1)) else None
    return None if len(accepted) > 1 else accepted[0] if accepted else rules.template.fallback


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
