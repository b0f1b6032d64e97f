"""The planner and the shield in one object, joined as their nodes are."""

import math

from axpomcp_ros.driving.live_planner import REPEAT, LivePlanner, Plan
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.perception.paths import Motion
from axpomcp_ros.perception.run import Run
from axpomcp_ros.shield.gate import Gate
from axpomcp_ros.shield.timing import Now


class ShieldedPlanner:
    def __init__(self, live: LivePlanner, gate: Gate) -> None:
        self.live, self.gate = live, gate
        self._told: tuple[int, int] | None = None  # the run and the step of the last history
        self._announced: tuple[Plan | None, float] = None, -math.inf

    def limit(self, command: Motion, stamp: float, run: Run | None, progress: Progress | None) -> Motion:
        """Caps a command, after taking in the observer's run, and its progress if there is news."""
        now = Now(stamp, stamp)
        if run and self._told != (run.id, run.step):
            self._told = run.id, run.step
            for listener in (self.live, self.gate):
                listener.on_history(run.id, run.first_step, run.speeds, run.observations)
        if progress:
            self.live.on_progress(progress)
            self.gate.on_progress(progress, now)
        self._announce(now)
        forward, sideways, *_, turn = self.gate.limit((command.forward, command.sideways, 0, 0, 0, command.turn), now)
        return Motion(forward, sideways, turn)

    def _announce(self, now: Now) -> None:
        model, plan, (last, stamp) = self.live.model, self.live.plan, self._announced
        if plan is None or now.ros == stamp or (plan.asks_as(last) and 0 < now.ros - stamp < REPEAT):
            return
        self._announced = plan, now.ros
        place = plan.run, plan.belief.step, model.fingerprint
        self.gate.on_belief(*place, model.features(plan.belief).tolist(), now.ros, now)
        self.gate.on_action(*place, plan.decision.action, now.ros, now)
