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
from axpomcp_ros.synthesis.cost import cost_of
from axpomcp_ros.synthesis.fit import Fit
from axpomcp_ros.synthesis.learner import Learner
from axpomcp_ros.synthesis.pruning import pruned
from axpomcp_ros.synthesis.reachable import Reachable, explore, systematic
from axpomcp_ros.synthesis.walker import REPEATS, Guess, Walker

CONVERGED, EXHAUSTED, OUT_OF_BUDGET = "converged", "nothing reachable left to ask", "out of budget"
COSTLY = "the rules fit no better, but by the planner's Q-values lose much of the return"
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
) -> Learner:
    """Asks a policy for decisions, and fits rules to them. They are in `result.strict` of what it gives.

    Args:
        template: The formulas; or an `Auto`, to find those too.
        policy: A `LocalPolicy`; a function of `features`, `belief`, `history` or `seed` that gives an action; or an
            object with `query(histories, seeds)`.
        strategy: "active", "steered" or "passive".
        budget: The most decisions to ask for.
        seed: It fixes the questions, and the seeds that go with them.
        time_limit: In seconds. Past it, InputError is raised.
        on_fit: Gets each `Fit` on the way.
    """
    learner = Learner(template, policy, budget=budget, seed=seed, time_limit=time_limit, on_fit=on_fit)
    learner.source = list(STRATEGIES)[index_of(strategy, list(STRATEGIES), "strategy")]
    if isinstance(template, Auto) and learner.source == "steered":
        raise InputError("steered needs a template with variables; with auto, use active or passive")
    learner.stopped_because = STRATEGIES[learner.source](learner)
    learner.fits[-1] = dataclasses.replace(learner.result, strict=pruned(learner.result.strict, learner.decisions))
    learner.cost = cost_of(learner.result.strict, learner.decisions, learner.q, learner.rng)
    if learner.cost and learner.cost.is_much and learner.stopped_because != OUT_OF_BUDGET:
        learner.stopped_because = COSTLY
    return learner


def passive(learner: Learner) -> str:
    """XPOMCP: fit whatever ordinary runs happen to show."""
    while learner.left:
        _drive(learner, None)
        if _due(learner):
            learner.refit()
    return OUT_OF_BUDGET


def steered(learner: Learner) -> str:
    """The paper's Active XPOMCP: hand the planner the observations that lead between strict and loose."""
    best = None
    while learner.left:
        steers = _drive(learner, best)
        before, best = best, learner.refit() if best is None or _due(learner) else best
        if before and best is not before and not steers and _narrow(best):
            return CONVERGED
    return OUT_OF_BUDGET


def active(learner: Learner) -> str:
    """Ask where rival rules disagree, and about the beliefs that the rules lead to.

    A speed changes little of what follows, so a sample of beliefs will do. Other actions change much: a sample from
    random ones would mislead the fit, and miss places where the rules then hold the agent.
    """
    if isinstance(learner.template, Auto):
        return _along_runs(learner)
    pool = explore(learner.model, learner.rng)
    return _along_runs(learner) if learner.model.actions_steer and not pool.complete else _from_pool(learner, pool)


def _from_pool(learner: Learner, pool: Reachable) -> str:
    """Picks single beliefs out of all that can be reached."""
    rng, asked, idle = learner.rng, Counter[bytes](), 0
    scores = np.sqrt(pool.weights)
    while True:
        if scores.any():
            batch = min(learner.left, max(BATCH, (learner.budget - learner.left) // 8))
            order = rng.permutation(len(scores))
            chosen = np.repeat(order, np.minimum(systematic(scores[order], batch, rng), max(3, batch // 4)))
            asked.update(pool.features[index].astype(np.float32).tobytes() for index in chosen)
            learner.ask([pool.history(index) for index in chosen.tolist()])
            learner.refit()
        elif pool.complete or idle == 2:
            return CONVERGED if _narrow(learner.result) else EXHAUSTED
        else:
            pool, idle = explore(learner.model, rng), idle + 1

        rounded = pool.features.astype(np.float32)
        fresh = np.array([asked[row.tobytes()] < REPEATS for row in rounded])
        doubts = doubt(learner.result, learner.decisions, pool.features, rng)
        scores = np.where(fresh & (doubts > DOUBTFUL), pool.weights * doubts, 0)
        if scores.any() and not learner.left:
            return OUT_OF_BUDGET


def _along_runs(learner: Learner) -> str:
    """Follows the policy's runs, with the shield and without, and skips what is beyond doubt."""
    walker, batch = Walker(learner), max(BATCH, learner.budget // 8)
    asked = walker.walk(WALK, 2 * batch)
    while True:
        rules = learner.refit(walker.weights).strict
        if not learner.left:
            return OUT_OF_BUDGET
        if asked < min(batch, SETTLED * WALK) and len(learner.fits) > 1:
            return CONVERGED if _narrow(learner.result) else EXHAUSTED
        guess = _unanimous(learner, walker.weights)
        asked = walker.walk(WALK, batch, guess=guess)
        if learner.model.actions_steer:
            asked += walker.walk(WALK // 4, batch // 2, guess=guess, shield=Shield(learner.model, rules))


STRATEGIES = {"active": active, "steered": steered, "passive": passive}


def _unanimous(learner: Learner, weights: np.ndarray) -> Guess:
    rng, decisions, committee = learner.rng, learner.decisions, [learner.result.strict, learner.result.loose]
    if isinstance(learner.template, Auto):
        as_good = learner.as_good
        for drawn in rng.integers(len(decisions), size=(RIVALS, len(decisions))):
            committee.append(find_rules(learner.template, decisions[drawn], weights[drawn], as_good[drawn])[0])

    def guess(features: np.ndarray) -> int | None:
        actions = {_foretold(rules, features) for rules in committee}
        return actions.pop() if len(actions) == 1 and rng.random() > SPOT_CHECKS else None

    return guess


def _foretold(rules: Rules, features: np.ndarray) -> int | None:
    """The action that the rules describe, or None if they describe several."""
    model, ruled = rules.model, rules.template.formulas.keys()
    accepted = {action for action in ruled if rules.permits(action, features)}
    if not accepted:
        return rules.template.fallback if model.safe_action is None else model.safe_action
    return next((action for action in accepted if ruled & model.prerequisites(action) == accepted), None)


def _narrow(best: Fit) -> bool:
    return all(high - low < NARROW for low, high in best.intervals.values())


def _due(learner: Learner) -> bool:
    """Fits thin out as evidence grows, so that a large budget does not cost its square."""
    spent = learner.budget - learner.left
    return not (learner.fits and learner.left) or spent >= 1.05 * learner.result.decisions


def _drive(learner: Learner, best: Fit | None) -> int:
    """RUNS runs side by side, steered if `best` is given. Gives the number of observations that were steered."""
    model, rng, steers = learner.model, learner.rng, 0
    count = min(RUNS, math.ceil(learner.left / model.run_length))  # so that a small budget gets whole runs
    runs: list[tuple[Belief, list[tuple[int, int]]]] = [(model.initial(), []) for _ in range(count)]
    while runs and learner.left:
        following = []
        for (belief, history), action in zip(runs, learner.ask([history for _, history in runs]), strict=False):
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
