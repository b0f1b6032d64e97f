"""The promise on a site, checked apart from the gate: against its messages, and against geometry."""

import math

import numpy as np
import pytest
from promise import SITE_RULES, SitePromise
from samples import known_floor
from scene import FAST, SLOW, Scene, legs, stopping

from axpomcp_ros.api import Rules, Shield, Template
from axpomcp_ros.models.examples import straight_on
from axpomcp_ros.models.trip import Progress, Trip
from axpomcp_ros.shield.gate import Gate
from axpomcp_ros.shield.timing import Limits, Now
from axpomcp_ros.site.line import Pose


def random_features(model, rng):
    """Mostly of a free way, so that the gate is often open when the faults come."""
    named = dict(
        zip(
            model.feature_names, model.measure(straight_on(model.mps, model.braking), model.prior).tolist(), strict=True
        )
    )
    for name in rng.choice(model.extras[:-2], rng.choice([0, 0, 0, 1, 2])):
        named[name] = float(rng.choice([0, 0.03, 0.05, 0.2, 0.7, -1, math.nan]))
    return named


@pytest.mark.parametrize("seed", range(4))
def test_no_order_of_messages_breaks_the_promise(tmp_path, seed):
    model, rng = known_floor(tmp_path), np.random.default_rng(seed)
    gate = Gate(Shield(model, Rules(Template(model, SITE_RULES), {})), Limits(acceleration=20))
    promise, time, motor, above = SitePromise(model), 1000.0, 0.0, 0
    for _ in range(3000):
        time += rng.choice([1 / 64, 1 / 32, 1 / 16, 0.25, 0.625], p=[0.5, 0.3, 0.15, 0.04, 0.01])
        now, kind = Now(time, time), rng.choice(["progress", "action", "command"])
        stamp = time - rng.choice([0, 0.125, 0.75, -0.25], p=[0.9, 0.06, 0.02, 0.02])
        promise.at(*now)
        if kind == "progress":
            named, sight = random_features(model, rng), int(rng.choice([0, 8], p=[0.97, 0.03]))
            promise.receive(kind, stamp, features=named, sight=sight)
            gate.on_progress(Progress(stamp, 1, 0, 0, Trip((3.0,), (sight,)), features=tuple(named.values())), now)
        elif kind == "action":
            speed, name = (
                int(rng.choice([2, 1, 0, 3], p=[0.85, 0.07, 0.05, 0.03])),
                rng.choice([model.fingerprint, "other"], p=[0.98, 0.02]),
            )
            promise.receive(kind, stamp, model=name, speed=speed)
            gate.on_action(1, 0, name, speed, stamp, now)
        sent = gate.limit((5.0, 0, 0, 0, 0, 0), now) if kind == "command" else gate.tick(now)
        motor = sent[0] if sent else motor
        assert motor <= promise.limit(motor) + 1e-9
        promise.send(motor)
        above += motor > SLOW
    assert above > 600  # a gate that never opened would pass too


@pytest.mark.parametrize("seed", range(6))
def test_whoever_holds_their_course_meets_a_slow_robot_whatever_the_planner_asks(tmp_path, seed):
    """Each is timed to be on the way when a robot at top speed gets there."""
    rng = np.random.default_rng(seed)
    heading, pace, meeting = (
        rng.uniform(0.8, 1.2) * math.pi,
        rng.uniform(0, 0.9),
        np.array([5.5, 5.5 + rng.uniform(-0.4, 0.4)]),
    )
    velocity = pace * np.array([math.cos(heading), math.sin(heading) / 2])
    start, rules = meeting - velocity * (3 + 4.5 / FAST), Rules(Template(known_floor(tmp_path), SITE_RULES), {})
    scene = Scene(tmp_path, people=[(*start, *velocity)], rules=rules, policy=lambda features: "fast", max_risk=1)
    scene.shape = legs
    x, speed = scene.drive(Pose(1, 5.5, 0), 8).T
    own_x, own_y = (start + np.outer(3.1 + 0.1 * np.arange(len(x)), velocity)).T
    inside = (own_x > x) & (np.hypot(np.maximum(own_x - x - stopping(speed), 0), own_y - 5.5) < 0.5 + 0.15)
    assert (speed.max(), speed[inside].max()) == pytest.approx((FAST, SLOW))
