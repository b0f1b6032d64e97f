"""Any policy, in a planner's place."""

import logging
import math

import numpy as np

from axpomcp_ros.models import Belief, History, Model
from axpomcp_ros.planning.planner import Decision
from axpomcp_ros.planning.policy import AnyPolicy, chooser

log = logging.getLogger(__name__)

NO_ACTION = -1


class PolicyAgent:
    """It has no Q-values, so a forbidden action becomes the rules' fallback."""

    def __init__(self, model: Model, policy: AnyPolicy) -> None:
        self.model, self._choose, self._failing = model, chooser(policy, model), False

    def decide(self, belief: Belief, history: History, seed: int) -> Decision:
        return self._decision(self._choose(belief, history, seed))

    def decide_or_fail(self, belief: Belief, history: History, seed: int) -> Decision:
        """On a robot, a broken policy must leave the commands flowing. It gives NO_ACTION, so they are the slowest."""
        try:
            decision, self._failing = self.decide(belief, history, seed), False
        except Exception:
            if not self._failing:
                log.exception("The policy has failed, so the robot keeps to its slowest speed.")
            decision, self._failing = self._decision(NO_ACTION), True
        return decision

    def _decision(self, action: int) -> Decision:
        count = len(self.model.actions)
        return Decision(action, np.full(count, math.nan), np.zeros(count, int), 0)
