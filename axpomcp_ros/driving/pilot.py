"""The live run: from each history that the observer sends to a decision."""

from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import Belief
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.planning.planner import Decision, Planner
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.traces.csv_trace import TraceWriter


class Plan(NamedTuple):
    run: int
    belief: Belief
    decision: Decision
    chosen_freely: bool


class Pilot:
    """`mask` restricts the search at its root. `trace` gets a row for each step that was decided and finished."""

    def __init__(
        self, planner: Planner, *, seed: int = 0, mask: Shield | None = None, trace: TraceWriter | None = None
    ) -> None:
        assert isinstance(planner.model, Velocity)
        self.planner, self.model, self.seed, self.mask, self.trace = planner, planner.model, seed, mask, trace
        self.plan: Plan | None = None
        self._run, self._history, self._belief = -1, np.zeros((0, 2), int), self.model.initial()

    def on_history(self, run: int, first_step: int, speeds: np.ndarray, observations: np.ndarray) -> None:
        """Sets `plan`. It is None once the route has ended, and after a history that makes no sense."""
        model, known = self.model, len(self._history)
        if run == self._run and len(observations) < known:
            return  # overtaken by a longer one
        before, self.plan = self.plan, None
        if len(speeds) != len(observations):
            raise InputError(f"there are {len(speeds)} speeds for {len(observations)} observations")
        history = np.column_stack([speeds, observations]).astype(int)
        continues = run == self._run and np.array_equal(history[:known], self._history)
        if continues and len(history) == known and before:
            self.plan = before
            return
        steps = [(speed, observation) for speed, observation in history[known * continues :].tolist()]
        belief = model.replay(steps, self._belief if continues else None)
        if self.trace and continues and before and before.chosen_freely:
            self.trace.write(run, known, model.features(before.belief), *steps[0], before.decision.action)
        self._run, self._history, self._belief = run, history, belief
        if belief.done:
            return
        # Evidence that this run never saw may have been bad.
        informed = model.has_all_evidence(belief.step, first_step)
        permitted = self.mask.permitted(model.features(belief)) if self.mask else None
        permitted = permitted if informed else np.arange(len(model.actions)) == 0
        self.plan = Plan(
            run, belief, self.planner.decide(belief, seed=self.seed + belief.step, permitted=permitted), informed
        )
