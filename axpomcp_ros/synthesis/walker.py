"""Runs through the model that ask the policy only where its answer is not known well enough."""

import math
from collections import Counter
from collections.abc import Callable, Hashable

import numpy as np

from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.synthesis.learner import Learner

REPEATS = 16  # answers after which a belief that is still in doubt is one where the policy is torn
RECHECK = 4  # a belief is asked about again whenever its visits have grown by this factor
DETOURS = 2  # overrides after which a run starts afresh, or beliefs that only bad rules lead to would swamp the rest

Guess = Callable[[np.ndarray], int | None]  # the action for some features, if it is beyond doubt


class Walker:
    def __init__(self, learner: Learner) -> None:
        self._learner, self._visits = learner, Counter[Hashable]()
        self._answers: dict[Hashable, list[int]] = {}
        self._asked: list[Hashable] = []  # the belief of each of its questions
        self._restart()

    @property
    def weights(self) -> np.ndarray:
        """For each of its questions, the visits that the answer stands for."""
        return np.array([self._visits[key] / len(self._answers[key]) for key in self._asked])

    def walk(self, steps: int, questions: int, *, guess: Guess = lambda _: None, shield: Shield | None = None) -> int:
        """Goes on until either is used up, and gives the questions that it asked.

        With a shield, it goes where that lets it, and asks more often where the two disagree.
        """
        learner, model, asked = self._learner, self._learner.model, 0
        for _ in range(steps):
            if asked == questions or not learner.left:
                break
            key, features = model.key(self._belief), model.features(self._belief)
            self._visits[key] += 1
            answers = self._answers.setdefault(key, [])
            action = guess(features) if self._visits[key] == 1 else None
            if action is None:
                torn = len(set(answers)) > 1
                forbidden = shield and not self._overrides and not shield.permitted(features)[answers].all()
                enough = REPEATS if torn or forbidden else 1 + math.floor(math.log(self._visits[key], RECHECK))
                if len(answers) < enough:
                    answers += learner.ask([self._history])
                    self._asked.append(key)
                    asked += 1
                action = answers[learner.rng.integers(len(answers))]
            taken = shield.decide(features, action)[0] if shield else action
            if taken != action:
                self._overrides += 1
            self._take(taken)
        return asked

    def _restart(self) -> None:
        self._belief, self._history, self._overrides = self._learner.model.initial(), list[tuple[int, int]](), 0

    def _take(self, action: int) -> None:
        model = self._learner.model
        observation = model.sample_observation(self._belief, action, self._learner.rng)
        self._belief = model.update(self._belief, action, observation)
        self._history = [*self._history, (action, observation)]
        if self._belief.done or self._belief.step >= model.run_length or self._overrides == DETOURS:
            self._restart()
