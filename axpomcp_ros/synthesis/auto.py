"""Rules with no template: for each action, the shortest formula that a further comparison would not much improve."""

import math
import time
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.rules import Rules, Template
from axpomcp_ros.rules.template import MAX_COMPARISONS, Auto
from axpomcp_ros.synthesis.measures import measures
from axpomcp_ros.synthesis.problem import distinct
from axpomcp_ros.synthesis.shapes import Search
from axpomcp_ros.traces import Decisions

MOST = 24  # comparisons in one formula
# A comparison must add this much to its formula's F1, and be worth this many decisions, or it may describe mere noise.
LEAST_GAIN, LEAST_DECISIONS = 0.003, 1.5


class Option(NamedTuple):
    """A formula of one size."""

    comparisons: int
    f1: float  # on the decisions that it was fitted to
    formula: str
    chosen: bool


def find_rules(
    auto: Auto,
    decisions: Decisions,
    weights: np.ndarray | None = None,
    as_good: np.ndarray | None = None,
    *,
    time_limit: float = math.inf,
) -> tuple[Rules, dict[int, list[Option]]]:
    """The rules, and each action's options. `weights` say how often each decision comes up.

    `as_good` is [decision, action]: the one chosen, and those that tie with it. A tie is no evidence between them.
    The slowest speed has no rule; nor has, of other actions, the most common, which is the fallback.
    """
    model, deadline = auto.model, time.monotonic() + time_limit
    weights = np.ones(len(decisions)) if weights is None else weights
    features, rows = distinct(decisions.features)
    actions = np.arange(len(model.actions))
    if as_good is None or model.safe_action is not None:
        as_good = decisions.actions[:, None] == actions
    weights = weights * ~as_good.all(axis=1)
    counts = (weights @ as_good).round(9)
    commonest = min(actions.tolist(), key=lambda action: (-counts[action], model.actions[action]))
    free, fallback = (commonest, model.actions[commonest]) if model.safe_action is None else (model.safe_action, None)
    ruled = [action for action in range(len(model.actions)) if action != free]
    if not ruled:
        raise InputError(f"{model.name} has only one action, so there is nothing to explain")
    most = min(auto.comparisons or MOST, MAX_COMPARISONS // len(ruled))
    texts, never, options = {}, [], {}
    for done, action in enumerate(ruled):
        labels = (model.labels(action, decisions.actions) | as_good[:, action]) & (weights > 0)
        wanted, unwanted = (np.bincount(rows, weights * each, len(features)) for each in (labels, ~labels))
        tried = measures(model, features, action)
        if not labels.any():
            never.append(action)
        if not (labels.any() and tried and unwanted.any()):
            texts[model.actions[action]] = "1 > 0" if wanted.sum() > unwanted.sum() else "0 > 1"
            continue
        search = Search(tried, wanted, unwanted)
        seconds = (deadline - time.monotonic()) / (len(ruled) - done)
        path = search.path(most, 0.0 if auto.comparisons else LEAST_GAIN, time.monotonic() + seconds)
        price = 0.0 if auto.comparisons else _price(path[-1].f1, int(labels.sum()))
        best = max(path, key=lambda each: each.f1 - price * each.size)
        options[action] = [Option(each.size, each.f1, search.text(each.shape), each is best) for each in path]
        texts[model.actions[action]] = search.text(best.shape)
    return Rules(Template(model, texts, fallback=fallback), {}, never), options


def _price(best_f1: float, chosen: int) -> float:
    """The F1 that a comparison must add. Chance alone mends about the square root of the errors that remain."""
    errors = max(1 - best_f1, 0) * 2 * chosen
    return max(LEAST_GAIN, max(LEAST_DECISIONS, math.sqrt(errors)) / (2 * chosen))
