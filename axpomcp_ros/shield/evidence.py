"""The belief that the observer's history supports. The planner and the shield each work it out for themselves."""

from collections.abc import Sequence

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import Belief
from axpomcp_ros.models.speeds import SpeedModel


class Evidence:
    """`belief` is for the step after the newest history. It is None after a history that makes no sense."""

    def __init__(self, model: SpeedModel) -> None:
        self.model = model
        self.run: int | None = None
        self.first_step = 0
        self.belief: Belief | None = model.initial()
        self._before: Belief | None = None  # the one that `belief` replaced, in the same run
        self._history = np.zeros((0, 2), int)

    def on_history(self, run: int, first_step: int, speeds: Sequence[int], observations: Sequence[int]) -> None:
        known = len(self._history)
        if run == self.run and len(observations) < known:
            return  # overtaken by a longer one
        before, self.belief = self.belief, None
        if len(speeds) != len(observations):
            raise InputError(f"there are {len(speeds)} speeds for {len(observations)} observations")
        history = np.column_stack([speeds, observations]).astype(int)
        if before is None or run != self.run or not np.array_equal(history[:known], self._history):
            before, known, self._before = None, 0, None
        elif len(history) > known:
            self._before = before
        steps = [(speed, observation) for speed, observation in history[known:].tolist()]
        self.belief = before if before and not steps else self.model.replay(steps, before)
        self.run, self.first_step, self._history = run, first_step, history

    def belief_at(self, run: int, step: int) -> Belief | None:
        """None unless the history reaches that step. Every run begins with the initial belief."""
        if self.belief is None:
            return None
        if run != self.run:
            return self.model.initial() if step == 0 else None
        return next((belief for belief in (self.belief, self._before) if belief and belief.step == step), None)
