"""What rules cost in return, by the planner's own Q-values. It asks no further question."""

from typing import NamedTuple

import numpy as np

from axpomcp_ros.rules import Rules
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.synthesis.problem import distinct
from axpomcp_ros.traces import Decisions

STEPS = 3000  # of shielded runs, at least
MUCH = 0.05


class Cost(NamedTuple):
    lost: float  # of a run's return, on average
    share: float  # of what is at stake: how far a run's rewards lie from their mean, added up

    @property
    def is_much(self) -> bool:
        return self.share > MUCH


def cost_of(rules: Rules, decisions: Decisions, q: np.ndarray, rng: np.random.Generator) -> Cost | None:
    """`q` is [decision, action]. None if the rules override a policy that gives no Q-values.

    A shield loses the discounted sum, along its own runs, of the Q-value that each override gives up.
    At each belief, the nearest one that was asked about stands in.
    """
    model, shield = rules.model, Shield(rules.model, rules, max_risk=1)
    answers = zip(decisions.features, decisions.actions.tolist(), q, strict=True)
    taken = np.array([shield.decide(features, action, values)[0] for features, action, values in answers])
    overridden, rows = taken != decisions.actions, np.arange(len(taken))
    if not overridden.any():
        return Cost(0.0, 0.0)
    losses = np.where(overridden, q[rows, decisions.actions] - q[rows, taken], 0)
    if np.isnan(losses[overridden]).all():
        return None
    features, places = distinct(decisions.features)
    scale = np.where(np.ptp(features, axis=0) > 0, np.ptp(features, axis=0), 1)
    features = features / scale
    squares = (features**2).sum(axis=1)
    lost, runs, steps = 0.0, 0, list[tuple[float, float]]()  # each step's weight and reward
    while len(steps) < STEPS:
        belief, runs = model.initial(), runs + 1
        while not belief.done and belief.step < model.run_length:
            nearest = (squares - 2 * features @ (model.features(belief) / scale)).argmin()
            answer, weight = rng.choice(np.flatnonzero(places == nearest)), model.discount**belief.step
            action = int(taken[answer])
            lost += weight * float(np.nan_to_num(losses[answer]))
            steps.append((weight, model.reward(belief, action)))
            belief = model.update(belief, action, model.sample_observation(belief, action, rng))
    weights, rewards = np.transpose(steps)
    stake = float(weights @ np.abs(rewards - np.average(rewards, weights=weights)))
    return Cost(lost / runs, lost / max(stake, lost) if lost > 0 else 0.0)


def sentence_of(cost: Cost | None) -> str:
    if cost is None:
        return "What the rules cost in return is not known, since the policy gives no Q-values; run `evaluate`."
    share = f"{cost.share:.0%} of what is at stake"
    advice = " That is much: allow more comparisons, or other features." if cost.is_much else ""
    return f"By the planner's Q-values, the rules lose {max(cost.lost, 0):.3g} of a run's return, {share}.{advice}"
