"""All that `check` finds out about rules."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from axpomcp_ros.models import Model
from axpomcp_ros.models.basis import odds
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import MEASURES
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.rules import Rules
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.synthesis import risk, scores
from axpomcp_ros.synthesis.reachable import explore
from axpomcp_ros.traces import Decisions

LISTED_SEGMENTS, LISTED_FEATURES = 100, 16


@dataclass(frozen=True)
class Audit:
    """What `audit` found. Each dict is by action name. From `max_risk` on, entries are for routes and sites alone."""

    sentences: list[str]
    decisions: int
    f1: dict[str, float | None]
    violations: int
    unexpected: list[dict[str, Any]]
    max_risk: float | None = None
    risk: str | None = None  # what the risks are, such as "collision risk of a step"
    risk_unit: str = "step"
    calibrated: bool | None = None
    basis: str | None = None  # what those risks rest on
    worst_risk: dict[str, float | None] = field(default_factory=dict)  # under its formula alone; None if it never holds
    worst_belief: dict[str, dict[str, float] | None] = field(default_factory=dict)
    worst_risk_shielded: dict[str, float | None] = field(default_factory=dict)
    rules_bind: dict[str, float] = field(default_factory=dict)  # the share of beliefs in which the rules forbid it
    max_risk_binds: dict[str, float] = field(default_factory=dict)  # and in which only max_risk does
    always_slowest_segments: list[int] = field(default_factory=list)
    all_beliefs_tried: bool = True
    # On a site: the `seconds` until it is slow, and the m/s up to which nobody `standing` or `walking` gets in first.
    guarantees: dict[str, dict[str, float] | None] = field(default_factory=dict)

    def guarantee_lines(self) -> list[str]:
        lines = []
        for name, proved in self.guarantees.items():
            if proved is None:
                lines.append(f"The rules never permit {name}.")
                continue
            standing, walking = (math.floor(100 * proved[kind] + 1e-6) / 100 for kind in ("standing", "walking"))
            promise = (
                f"Until then, nobody in view gets into its field by setting off at under {standing:g} m/s, or by "
                f"changing their walk by under {walking:g} m/s."
                if standing or walking
                else "The rules prove no more than braking does: that is in time for whoever holds their course."
            )
            sample = "recorded decisions" if self.decisions else "sample situations"
            credit = f"Only the rules forbid {name} in {self.rules_bind[name]:.1%} of the {sample}."
            lines.append(f"From {name}, the robot is slow within {proved['seconds']:.2g} s. {promise} {credit}")
        return lines

    def risk_rows(self) -> list[tuple[object, ...]]:
        def percent(share: float | None) -> str:
            return "-" if share is None else "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"

        heading = ("speed", "formula alone", "shielded", "rules bind", "max_risk binds", "worst belief")
        rows: list[tuple[object, ...]] = [heading]
        return rows + [
            (
                name,
                self._odds(worst),
                self._odds(self.worst_risk_shielded[name]),
                percent(self.rules_bind.get(name)),
                percent(self.max_risk_binds.get(name)),
                _in_words(self.worst_belief[name] or {}),
            )
            for name, worst in self.worst_risk.items()
        ]

    def _odds(self, risk: float | None) -> str:
        return "never permitted" if risk is None else f"{risk:.2g} ({odds(risk, self.risk_unit)})" if risk else "0"

    def risk_notes(self) -> list[str]:
        slowest, own = next(iter(self.worst_risk.items()))
        counted = f"the {self.risk} is up to {self._odds(own)}" if own else "the model counts no risk at all"
        segments = ", ".join(map(str, self.always_slowest_segments[:LISTED_SEGMENTS])) or "none"
        if (more := len(self.always_slowest_segments) - LISTED_SEGMENTS) > 0:
            segments += f" and {more:,} more"
        return [
            f"Nothing bounds the slowest speed. At {slowest}, {counted}.",
            f"Shares are of the {'recorded decisions' if self.decisions else 'reachable beliefs, by frequency'}.",
            f"Segments where no {'reachable' if self.all_beliefs_tried else 'sampled'} belief permits more than "
            f"{slowest}: {segments}.",
        ]

    def unexpected_rows(self, most: int) -> list[tuple[object, ...]]:
        return [("run", "step", "action", "the rule", "distance", "belief")] + [
            (
                each["run"],
                each["step"],
                each["action"],
                f"{'permits' if each['accepted'] else 'forbids'} {each['rule']}",
                f"{each['distance']:.3f}",
                _in_words(each["belief"]),
            )
            for each in self.unexpected[:most]
        ]


def audit(
    rules: Rules, decisions: Decisions | None = None, on_progress: Callable[[float], None] = lambda _: None
) -> Audit:
    """Proves the worst risk that rules permit, and finds the decisions that they do not explain.

    Args:
        rules: The rules, which know their model.
        decisions: To score the rules against, such as from `load_traces`.
        on_progress: Gets the share of the work that is done, from 0 to 1.
    """
    model, names = rules.model, rules.model.actions
    unexpected = _unexpected(rules, decisions, on_progress) if decisions else []
    return Audit(
        sentences=rules.sentences(),
        decisions=len(decisions or ()),
        f1={names[a]: scores.f1(rules, a, decisions) if decisions else None for a in rules.template.formulas},
        violations=len(unexpected),
        unexpected=unexpected,
        **(_risks(model, rules, decisions) if isinstance(model, SpeedModel) else {}),
    )


def _unexpected(rules: Rules, decisions: Decisions, on_progress: Callable[[float], None]) -> list[dict[str, Any]]:
    names = rules.model.actions
    return [
        {
            "run": str(decisions.runs[each.decision]),
            "step": int(decisions.steps[each.decision]),
            "action": names[decisions.actions[each.decision]],
            "rule": names[each.rule],
            "accepted": each.accepted,
            "distance": each.distance,
            "belief": _named(rules.model, decisions.features[each.decision], each.rule),
        }
        for each in scores.unexpected(rules, decisions, on_progress)
    ]


def _risks(model: SpeedModel, rules: Rules, decisions: Decisions | None) -> dict[str, Any]:
    names, shield = model.actions, Shield(model, rules)
    alone = {name: risk.worst_case(model, rules, level) for level, name in enumerate(names)}
    shielded = {name: risk.worst_case(model, rules, i, max_risk=model.max_risk) for i, name in enumerate(names)}
    if decisions:
        shares = risk.binding(shield, decisions.features, np.ones(len(decisions)))
    else:
        pool = explore(model, np.random.default_rng(0))
        shares = risk.binding(shield, pool.features, pool.weights)
    slow, certain = risk.slow_segments(shield)
    return {
        "max_risk": model.max_risk,
        "risk": model.risk_phrase,
        "risk_unit": model.risk_unit,
        "calibrated": model.calibrated,
        "basis": model.basis,
        "worst_risk": {name: case.risk if case else None for name, case in alone.items()},
        "worst_belief": {
            name: _named(model, case.features, names.index(name)) if case else None for name, case in alone.items()
        },
        "worst_risk_shielded": {name: case.risk if case else None for name, case in shielded.items()},
        "rules_bind": {names[level]: share for level, (share, _) in shares.items()},
        "max_risk_binds": {names[level]: share for level, (_, share) in shares.items()},
        "always_slowest_segments": slow,
        "all_beliefs_tried": certain,
        "guarantees": _guarantees(model, rules) if isinstance(model, Site) else {},
    }


def _guarantees(model: Site, rules: Rules) -> dict[str, dict[str, float] | None]:
    proved = {level: risk.walking_speeds(model, rules, level) for level in range(1, len(model.actions))}
    return {
        model.actions[level]: {"seconds": model.seconds_to_slow(level), "standing": speeds[0], "walking": speeds[1]}
        if speeds
        else None
        for level, speeds in proved.items()
    }


def _named(model: Model, features: Any, action: int) -> dict[str, float]:
    """All the features, or of very many the largest. On a site, the measures for the action."""
    if isinstance(model, Site):
        return dict(zip(MEASURES, model.measures(np.asarray(features), action).tolist(), strict=True)) if action else {}
    named = list(zip(model.states + model.extras, map(float, features), strict=True))
    if len(named) <= LISTED_FEATURES:
        return dict(named)
    return dict(sorted((pair for pair in named if pair[1]), key=lambda pair: -pair[1])[:LISTED_FEATURES])


def _in_words(belief: dict[str, float]) -> str:
    return ", ".join(f"{name} {round(value, 4):.3g}" for name, value in list(belief.items())[:6])
