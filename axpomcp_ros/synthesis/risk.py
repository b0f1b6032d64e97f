"""What a velocity shield lets happen: proved bounds on the risk, and where it never lets the robot speed up."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import z3

from axpomcp_ros.models import Model
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import FREE, SIGHTS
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
    context = z3.Context()

    def exact(value: float) -> Any:
        return z3.RealVal(repr(float(value)) if "e" not in repr(float(value)) else str(Fraction(value)), context)

    def dot(row: np.ndarray, terms: list[Any]) -> Any:
        return z3.Sum([exact(weight) * term for weight, term in zip(row, terms, strict=True)])

    def comparison(each: formula.Comparison) -> Any:
        assert rules
        row = each.with_values(rules.values)
        if isinstance(row, bool):
            return z3.BoolVal(row, context)
        margin = dot(row, [*p, length, 1])
        return margin > 0 if each.strict else margin >= 0

    *p, length = (z3.Real(f"f{i}", context) for i in range(len(model.states) + 1))
    lengths = np.unique(model.lengths)
    solver = z3.Solver(ctx=context)
    solver.set(ctrl_c=False)
    solver.add(*(each >= 0 for each in p), z3.Sum(p) == 1, length >= exact(lengths[0]), length <= exact(lengths[-1]))
    if model.has_sights:  # a step has one sight, for certain
        solver.add(z3.Or([z3.Sum(list(own)) == 1 for own in np.array_split(np.array(p, object), len(SIGHTS))]))
    if len(lengths) <= LISTED_LENGTHS:
        solver.add(z3.Or([length == exact(each) for each in lengths]))
    for level in [speed] if max_risk is None else _guarded(model, speed):
        if rules and level in rules.template.formulas:
            solver.add(formula.fold(rules.template.formulas[level], comparison, z3.And, z3.Or))
        if max_risk is not None:
            solver.add(dot(model.collision[level], p) <= exact(max_risk), not (rules and level in rules.never))
    if solver.check() == z3.unsat:
        return None

    # Bisection, since Optimize is not to be trusted with strict bounds. No risk above `high` is possible.
    risk, witness = dot(model.collision[speed], p), solver.model()
    high = Fraction(repr(float(model.collision[speed].max())))
    while high - (low := witness.eval(risk, model_completion=True).as_fraction()) > PRECISION:
        middle = Fraction(round((low + high) / 2 * 10**12), 10**12)
        outcome = solver.check(risk >= z3.RealVal(str(middle), context))
        assert outcome != z3.unknown, "linear arithmetic is decidable"
        witness, high = (solver.model(), high) if outcome == z3.sat else (witness, middle)
    features = [float(witness.eval(each, model_completion=True).as_fraction()) for each in [*p, length]]
    return WorstCase(round(float(low), 9), features)


def slow_segments(shield: Shield) -> tuple[list[int], bool]:
    """The segments where no reachable belief permits more than the slowest speed, and whether that is certain."""
    model, rules = shield.model, shield.rules
    if isinstance(model, Site):
        # By place in the file, as a robot arrives: with nothing in sight, and before any look.
        permitted = [shield.permitted(model.features_of(prior, FREE))[1] for prior in model.priors.values()]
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
    """For each speed above the slowest: the share of beliefs that the rules forbid it in, and the share
    where they permit it and `max_risk` alone forbids it."""
    shares = {}
    for speed in range(1, len(shield.model.actions)):
        by_rules = np.all([shield.meets_rule(level, features) for level in _guarded(shield.model, speed)], axis=0)
        by_risk = np.all([shield.meets_max_risk(level, features) for level in _guarded(shield.model, speed)], axis=0)
        shares[speed] = (
            float(np.average(~by_rules, weights=weights)),
            float(np.average(by_rules & ~by_risk, weights=weights)),
        )
    return shares


def _guarded(model: Model, speed: int) -> list[int]:
    return [level for level in model.prerequisites(speed) if level != model.safe_action]
