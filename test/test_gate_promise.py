"""Set AXPOMCP_EXAMPLES for a long run. Each example is up to 100 steps."""

import math
import os
from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test
from promise import COMMAND, RULES, Promise
from samples import variant

from axpomcp_ros.models.trip import Progress, Trip
from axpomcp_ros.rules import Rules, Template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.shield.gate import Gate
from axpomcp_ros.shield.timing import Limits, Now

MODEL = variant(
    segments=[{"lengths": [0.25] * count, "prior": [clear, 1, 1]} for count, clear in [(3, 30), (2, 30), (3, 1)]],
    observations={"free": [0.99, 0.02, 0.02], "obstacle": [0.01, 0.98, 0.98]},
)
SEEN_IN_RUN = {1: [0, 0, 0, 1, 0, 0, 0, 0], 2: [1, 1, -1, -1, 0, 0, 1, 0]}
SHIELD = Shield(MODEL, Rules(Template(MODEL, RULES), {}))
SEEN = Counter()

# Mostly sound, so that the gate is often open when the faults come.
ages = st.sampled_from([0, 0, 0, 0, 1 / 64, 0.125, 0.4375, 0.875, 2, -1 / 32, -0.25, -100])
runs = st.sampled_from([1, 1, 1, 1, 2])
shifts = st.sampled_from([0, 0, 0, 1, 1, -1, 9])
models = st.sampled_from([MODEL.fingerprint] * 5 + ["other"])
chances = st.sampled_from(
    [
        (1, 0, 0),
        (1, 0, 0),
        (0.92, 0.04, 0.04),
        (0.8, 0.2, 0),
        (0.85, 0, 0.15),
        (0.2, 0.4, 0.4),
        (math.nan, 0, 0),
        (1, 0, math.nan),
        (1.5, -0.5, 0),
        (0.95, 0, 0),
        (1, 0),
    ]
)
speeds = st.sampled_from([0, 0.05, 0.26, -0.26, 3, 1e300, math.nan, math.inf])
pauses = st.sampled_from([0, 1 / 64, 1 / 16, 0.125, 0.25, 0.5, 1.5])


class GateUnderFire(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.gate, self.promise = Gate(SHIELD, Limits(acceleration=8)), Promise(MODEL)
        self.now, self.step, self.delivered = Now(1000.0, 0.0), 0, []
        self.motor, self.commanded = (0.0,) * 6, self.now
        self.promise.at(*self.now)

    def deliver(self, kind, stamp, **fields):
        self.delivered.append((kind, stamp, fields))
        self.promise.receive(kind, stamp, **fields)
        if kind == "progress":
            *place, sights = fields.values()
            self.gate.on_progress(Progress(stamp, *place, Trip((0.1, 0.2, 5.0)[: len(sights)], sights)), self.now)
        else:
            getattr(self.gate, f"on_{kind}")(*fields.values(), stamp, self.now)
        self.output(self.gate.tick(self.now))

    def output(self, command):
        """The base holds its last command, so that is checked after every event, sent or not."""
        self.motor = command or self.motor
        speed = math.hypot(*self.motor[:2])
        self.promise.send(speed)
        assert speed <= self.promise.limit(speed)
        assert not any(self.motor) or self.now.since(self.commanded) <= COMMAND
        SEEN["checks"] += 1
        SEEN["above slowest"] += speed > MODEL.mps[0]

    @invariant()
    def count(self):
        SEEN["steps"] += 1

    @rule(ros=pauses, steady=pauses, together=st.booleans())
    def time_passes(self, ros, steady, together):
        self.now = Now(self.now.ros + (steady if together else ros), self.now.steady + steady)
        self.promise.at(*self.now)
        self.output(self.gate.tick(self.now))

    @rule(seconds=st.sampled_from([1 / 64, 0.25, 50]))
    def time_jumps_back(self, seconds):
        self.now = Now(self.now.ros - seconds, self.now.steady)
        self.promise.at(*self.now)
        self.output(self.gate.tick(self.now))

    @rule(onward=st.booleans(), remaining=st.sampled_from([0.25, 0.2, 0.15]), decided=st.booleans())
    def all_is_well(self, onward, remaining, decided):
        self.step = (self.step + onward) % MODEL.steps
        for _ in range(2):
            self.time_passes(1 / 32, 1 / 32, True)
            self.history(1, 0)
            self.progress(1, 0, remaining, 0, ())
            if decided:
                self.belief(1, 0, MODEL.fingerprint, (1, 0, 0), 0)
                self.action(1, 0, MODEL.fingerprint, 2, 0)
            self.command(0.26, 0, 0.5, None)

    @rule(run=runs, shift=shifts)
    def history(self, run, shift):
        seen = SEEN_IN_RUN[run][: max(self.step + shift, 0)]
        self.promise.receive_history(run, seen)
        self.gate.on_history(run, 0, [0] * len(seen), seen)
        self.output(self.gate.tick(self.now))

    @rule(
        run=runs,
        shift=shifts,
        remaining=st.sampled_from([0.25, 0.2, 0.05, -1, math.nan]),
        age=ages,
        sights=st.sampled_from([(), (0, 0, 0), (6, 6, 7), (0, 7, 0), (8, 8, 8)]),
    )
    def progress(self, run, shift, remaining, age, sights):
        self.deliver(
            "progress", self.now.ros - age, run=run, step=self.step + shift, remaining=remaining, sights=sights
        )

    @rule(run=runs, shift=shifts, model=models, chances=chances, age=ages)
    def belief(self, run, shift, model, chances, age):
        self.deliver(
            "belief", self.now.ros - age, run=run, step=self.step + shift, model=model, features=(*chances, 0.25)
        )

    @rule(run=runs, shift=shifts, model=models, speed=st.sampled_from([2, 2, 1, 0, 3, -1]), age=ages)
    def action(self, run, shift, model, speed, age):
        self.deliver("action", self.now.ros - age, run=run, step=self.step + shift, model=model, speed=speed)

    @precondition(lambda self: self.delivered)
    @rule(back=st.integers(1, 12))
    def duplicate(self, back):
        kind, stamp, fields = self.delivered[-min(back, len(self.delivered))]
        self.deliver(kind, stamp, **fields)

    @rule(x=speeds, y=speeds, turn=st.sampled_from([0.0, 0.5, math.nan]), age=st.none() | ages)
    def command(self, x, y, turn, age):
        asked, stamp = (x, y, 0.0, 0.0, 0.0, turn), None if age is None else self.now.ros - age
        sent = self.gate.limit(asked, self.now, stamp)
        self.commanded = Now(self.now.ros if stamp is None else stamp, self.now.steady)
        self.output(sent)
        ratios = [after / before for before, after in zip(asked, sent, strict=True) if before and any(sent)]
        assert all(0 <= ratio <= 1 and math.isclose(ratio, ratios[0]) for ratio in ratios)
        assert all(map(math.isfinite, sent))


def test_no_order_of_messages_breaks_the_promise():
    SEEN.clear()
    examples = int(os.environ.get("AXPOMCP_EXAMPLES", 60))
    run_state_machine_as_test(GateUnderFire, settings=settings(max_examples=examples, stateful_step_count=100))
    print(dict(SEEN))
    assert SEEN["above slowest"] > SEEN["checks"] / 30  # a gate that never opened would pass too
