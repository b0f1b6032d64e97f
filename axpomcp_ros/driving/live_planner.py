"""The planner's part in the live run: from what the observer sends to a decision."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import UNKNOWN, Belief
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.planning.planner import Decision, Planner
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.shield.evidence import Evidence
from axpomcp_ros.shield.permits import progress_fault
from axpomcp_ros.traces.csv_trace import TraceWriter

REPEAT = 0.2  # seconds after which a decision is sent again, so that the shield knows that the planner lives


class Plan(NamedTuple):
    run: int
    belief: Belief
    decision: Decision
    chosen_freely: bool


class LivePlanner:
    """`mask` restricts the search at its root. `trace` gets a row for each decision once it has been driven.

    `plan` is None once a route has ended, and after a history that makes no sense.
    """

    def __init__(
        self, planner: Planner, *, seed: int = 0, mask: Shield | None = None, trace: TraceWriter | None = None
    ) -> None:
        assert isinstance(planner.model, SpeedModel)
        self.planner, self.model, self.seed, self.mask, self.trace = planner, planner.model, seed, mask, trace
        self.plan: Plan | None = None
        self._evidence = Evidence(self.model)
        self._question: Hashable = None  # that `plan` answers
        self._progress: Progress | None = None  # that put it

    def on_history(self, run: int, first_step: int, speeds: Sequence[int], observations: Sequence[int]) -> None:
        if self.model.has_sights:
            return  # its evidence comes with the progress
        before = self.plan
        try:
            self._evidence.on_history(run, first_step, speeds, observations)
        except InputError:
            self.plan = self._question = None
            raise
        assert self._evidence.belief
        if before and before.run == run and before.belief.step < self._evidence.belief.step <= len(observations):
            self._record(before, speeds[before.belief.step], observations[before.belief.step])
        self._decide(run, self._evidence.belief)

    def on_progress(self, progress: Progress) -> None:
        """Only a model with sights has anything to decide anew."""
        if self.plan and progress.repeats(self._progress):
            return
        if self.model.has_sights and self._evidence.belief and not progress_fault(self.model, progress):
            before, self._progress = self.plan, progress
            self._decide(progress.run, self.model.situated(self._evidence.belief, progress))
            if before and before is not self.plan:
                self._record(before, progress.trip.speed, UNKNOWN)

    def _decide(self, run: int, belief: Belief) -> None:
        model = self.model
        if self._question == (question := (run, model.key(belief))):
            return
        self.plan, self._question = None, question
        if belief.done:
            return
        # Evidence that this run never saw may have been bad.
        informed = model.has_all_evidence(belief.step, self._evidence.first_step)
        permitted = self.mask.permitted(model.features(belief)) if self.mask else None
        permitted = permitted if informed else np.arange(len(model.actions)) == 0
        decision = self.planner.decide(belief, seed=self.seed + belief.step, permitted=permitted)
        self.plan = Plan(run, belief, decision, informed)

    def _record(self, plan: Plan, driven: int, observation: int) -> None:
        if self.trace and plan.chosen_freely and self.model.decides_alone(plan.belief):
            features = self.model.features(plan.belief)
            self.trace.write(plan.run, plan.belief.step, features, driven, observation, plan.decision.action)
