"""The planner's part in the live run: from what the observer sends to a decision."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import UNKNOWN, Belief, History
from axpomcp_ros.models.site import Seen, Site
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.planning.agent import PolicyAgent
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

    def asks_as(self, other: "Plan | None") -> bool:
        """Whether the shield would make the same of both. On a site it reads only the action."""
        if other is None or not isinstance(self.belief.context, Seen):
            return self is other
        return (self.run, self.decision.action) == (other.run, other.decision.action)


class LivePlanner:
    """`mask` restricts the search at its root. `trace` gets a row for each decision once it has been driven.

    `plan` is None once a route has ended, and after a history that makes no sense.
    """

    def __init__(
        self,
        planner: Planner | PolicyAgent,
        *,
        seed: int = 0,
        mask: Shield | None = None,
        trace: TraceWriter | None = None,
    ) -> None:
        assert isinstance(planner.model, SpeedModel)
        self.planner, self.model, self.seed, self.mask, self.trace = planner, planner.model, seed, mask, trace
        self.plan: Plan | None = None
        self._evidence = Evidence(self.model)
        self._question: Hashable = None  # that `plan` answers, on a route
        self._progress: Progress | None = None  # or on a site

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
        if self._question != (question := (run, self.model.key(self._evidence.belief))):
            self._question = question
            history = () if isinstance(self.planner, Planner) else tuple(zip(speeds, observations, strict=True))
            self._decide(run, self._evidence.belief, history)

    def on_progress(self, progress: Progress) -> None:
        """Only a site has anything to decide anew."""
        model, situation, before = self.model, progress.situation, self.plan
        if not isinstance(model, Site) or progress_fault(model, progress):
            return
        if situation is None:
            self.plan = None
            return
        self._decide(progress.run, model.situated(situation, np.array(progress.features)), ())
        if before and not progress.repeats(self._progress):
            self._record(before, situation.level, UNKNOWN)
        self._progress = progress

    def _decide(self, run: int, belief: Belief, history: History) -> None:
        model, self.plan = self.model, None
        if belief.done:
            return
        # Evidence that this run never saw may have been bad.
        informed = model.has_all_evidence(belief.step, self._evidence.first_step)
        permitted = self.mask.permitted(model.features(belief)) if self.mask else None
        permitted = permitted if informed else np.arange(len(model.actions)) == 0
        if isinstance(self.planner, Planner):
            decision = self.planner.decide(belief, seed=self.seed + belief.step, permitted=permitted)
        else:
            decision = self.planner.decide_or_fail(belief, history, self.seed + belief.step)
        self.plan = Plan(run, belief, decision, informed)

    def _record(self, plan: Plan, driven: int, observation: int) -> None:
        if self.trace and plan.chosen_freely and self.model.decides_alone(plan.belief):
            features = self.model.features(plan.belief)
            self.trace.write(plan.run, plan.belief.step, features, driven, observation, plan.decision.action)
