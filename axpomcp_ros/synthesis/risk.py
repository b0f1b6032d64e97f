"""What a velocity shield lets happen: proved bounds on the risk, and where it never lets the robot speed up."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import z3

from axpomcp_ros.models import Model
from axpomcp_ros.models.examples import straight_on
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import SIGHTS
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.rules import Rules, formula
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.synthesis.reachable import explore

PRECISION = Fraction(1, 10**10)
LISTED_LENGTHS = 64  # a route with more distinct lengths is proved for their whole range


class WorstCase(NamedTuple):
    risk: float  # z3 has shown that no permitted belief exceeds this by more than PRECISION
    features: list[float]  # a permitted belief that attains it


def worst_case(
    model: SpeedModel, rules: Rules | None, speed: int, *, max_risk: float | None = None
) -> WorstCase | None:
    """Over all beliefs, reachable or not. None if the speed is never permitted.

    Without `max_risk`, under the speed's own formula alone. With it, under all that the shield applies.
    """
    weights = model.term("risk", speed).weights
    found = _highest(model, rules, speed, weights, max_risk)
    return WorstCase(*found) if found else None


def walking_speeds(model: Site, rules: Rules, speed: int) -> tuple[float, float] | None:
    """What the rules guarantee at a speed, in m/s: for somebody in view who stands, and for one who walks.

    Unless they leave their course faster than that, the robot is slow before they are in its field. None if the speed
    is never permitted.
    """
    berths = [model.term(name, speed).weights for name in ("standing_berth", "walking_berth")]
    standing, walking = (_highest(model, rules, speed, -weights, 1.0) for weights in berths)
    seconds = model.seconds_to_slow(speed)
    return (abs(standing[0]) / seconds, abs(walking[0]) / seconds) if standing and walking else None


def _highest(
    model: SpeedModel, rules: Rules | None, speed: int, weights: np.ndarray, max_risk: float | None
) -> tuple[float, list[float]] | None:
    """Of a weighted sum of the features, which is at most the highest of the weights; with features that attain it."""
    context = z3.Context()

    def exact(value: float) -> Any:
        return z3.RealVal(repr(float(value)) if "e" not in repr(float(value)) else str(Fraction(value)), context)

    def dot(row: np.ndarray, terms: list[Any]) -> Any:
        return z3.Sum([exact(weight) * term for weight, term in zip(row, terms, strict=True) if weight] or [exact(0)])

    def comparison(each: formula.Comparison) -> Any:
        assert rules
        row = each.with_values(rules.values)
        if isinstance(row, bool):
            return z3.BoolVal(row, context)
        margin = dot(row, [*features, 1])
        return margin > 0 if each.strict else margin >= 0

    features = [z3.Real(f"f{i}", context) for i in range(len(model.feature_names))]
    p, length, lengths = features[: len(model.states)], features[-1], np.unique(model.lengths)
    solver = z3.Solver(ctx=context)
    solver.set(ctrl_c=False)
    solver.add(*(each >= 0 for each in features), dot(weights, features) <= exact(weights.max()))
    solver.add(z3.Sum(p) == 1, length >= exact(lengths[0]), length <= exact(lengths[-1]))
    if model.has_sights:  # a step has one sight, for certain
        solver.add(z3.Or([z3.Sum(list(own)) == 1 for own in np.array_split(np.array(p, object), len(SIGHTS))]))
    if len(lengths) <= LISTED_LENGTHS:
        solver.add(z3.Or([length == exact(each) for each in lengths]))
    for level in [speed] if max_risk is None else _guarded(model, speed):
        if rules and level in rules.template.formulas:
            solver.add(formula.fold(rules.template.formulas[level], comparison, z3.And, z3.Or))
        if max_risk is not None:
            risk = dot(model.term("risk", level).weights, features)
            solver.add(risk <= exact(max_risk), not (rules and level in rules.never))
    if solver.check() == z3.unsat:
        return None

    # Bisection, since Optimize is not to be trusted with strict bounds. Nothing above `high` is possible.
    total, witness = dot(weights, features), solver.model()
    high = Fraction(repr(float(weights.max())))
    while high - (low := witness.eval(total, model_completion=True).as_fraction()) > PRECISION:
        middle = Fraction(round((low + high) / 2 * 10**12), 10**12)
        outcome = solver.check(total >= z3.RealVal(str(middle), context))
        assert outcome != z3.unknown, "linear arithmetic is decidable"
        witness, high = (solver.model(), high) if outcome == z3.sat else (witness, middle)
    return round(float(low), 9), [float(witness.eval(each, model_completion=True).as_fraction()) for each in features]


def slow_segments(shield: Shield) -> tuple[list[int], bool]:
    """The segments where no reachable belief permits more than the slowest speed, and whether that is certain."""
    model, rules = shield.model, shield.rules
    if isinstance(model, Site):
        # By place in the file, as a robot arrives: with nothing in sight, and before any look.
        alone = straight_on(model.mps, model.braking)
        permitted = [shield.permitted(model.measure(alone, prior))[1] for prior in model.priors.values()]
        return [segment for segment, faster in enumerate(permitted) if not faster], True
    assert isinstance(model, Velocity)
    if len(model.actions) == 1 or (rules and 1 in rules.never):
        return list(range(len(model.entries))), True
    # The robot is at the slowest speed until something more is permitted. Only a link lets an earlier,
    # faster segment matter.
    pool = explore(model, np.random.default_rng(0), updates=250_000, actions=None if model.file.links else [0])
    permitted = shield.meets_max_risk(1, pool.features) & shield.meets_rule(1, pool.features)
    open_ = {model.segment_of[step] for step in pool.steps[permitted]}
    return [segment for segment in range(len(model.entries)) if segment not in open_], pool.complete


def binding(shield: Shield, features: np.ndarray, weights: np.ndarray) -> dict[int, tuple[float, float]]:
    """For each speed above the slowest, the shares of the beliefs in which the rules forbid it, and the rest does.

    Where both do, that counts for the rules on a route. On a site they get credit only for what they change.
    """
    model, shares = shield.model, {}
    for speed in range(1, len(model.actions)):
        by_rules, by_rest = forbidden(shield, speed, features)
        credited = by_rules & ~by_rest if isinstance(model, Site) else by_rules
        shares[speed] = (
            float(np.average(credited, weights=weights)),
            float(np.average(by_rest & ~credited, weights=weights)),
        )
    return shares


def forbidden(shield: Shield, speed: int, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each belief, whether the rules forbid a speed above the slowest; and whether braking or `max_risk` does."""
    model, levels = shield.model, _guarded(shield.model, speed)
    meets_rules = [shield.meets_rule(level, features) for level in levels]
    meets_rest = [shield.meets_max_risk(level, features) & model.can_brake(features, level) for level in levels]
    return ~np.all(meets_rules, axis=0), ~np.all(meets_rest, axis=0)


def _guarded(model: Model, speed: int) -> list[int]:
    return [level for level in model.prerequisites(speed) if level != model.safe_action]
