"""Smith and Simmons's RockSample: check rocks from afar, sample the good ones, and leave to the east."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import Positive, Schema
from axpomcp_ros.models.model import Belief, Model, digest

NORTH, SOUTH, EAST, WEST, SAMPLE, FIRST_CHECK = range(6)
NOTHING, GOOD, BAD = range(3)
PRIZE, BLUNDER = 10.0, -100.0


class RockSampleFile(Schema):
    kind: Literal["rocksample"]
    size: Annotated[int, Field(ge=1, le=64)]
    start: tuple[int, int]
    rocks: Annotated[list[tuple[int, int]], Field(min_length=1, max_length=32)]
    half_efficiency: Positive = 20.0
    discount: float = 0.95

    @model_validator(mode="after")
    def _on_the_grid(self) -> "RockSampleFile":
        if not all(0 <= value < self.size for cell in [self.start, *self.rocks] for value in cell):
            raise InputError(f"start and rocks need columns and rows of 0 to {self.size - 1}")
        if len(set(self.rocks)) < len(self.rocks):
            raise InputError("rocks has a cell twice")
        return self


class RockSample(Model):
    """Features: the probability that each rock is good; `column`, `row`; and `here`, that of the rock underfoot.

    A belief's context is the rover's cell, numbered column by column. Rocks stay independent, so it is exact.
    """

    exclusive = False

    def __init__(self, file: RockSampleFile, name: str = "rocksample") -> None:
        count, size = len(file.rocks), file.size
        super().__init__(
            name=name,
            states=[f"rock_{i}" for i in range(count)],
            actions=["north", "south", "east", "west", "sample", *(f"check_{i}" for i in range(count))],
            observations=["none", "good", "bad"],
            discount=file.discount,
            extras={
                "column": "the rover's column",
                "row": "the rover's row",
                "here": "the probability that the rock underfoot is good",
            },
        )
        self.file = file
        self.places = np.indices((size, size)).reshape(2, -1).T  # [cell, (column, row)]
        self.rock_cells = np.array(file.rocks) @ [size, 1]
        self.rock_at = np.full(size * size, -1)
        self.rock_at[self.rock_cells] = range(count)
        distances = np.linalg.norm(self.places[:, None] - file.rocks, axis=2)
        self.accuracy = (1 + 2 ** (-distances / file.half_efficiency)) / 2  # [cell, rock]
        # [cell, action]: the next cell, or -1 at the exit, and the reward but for a rock's own.
        self.moves = np.repeat(np.arange(size * size)[:, None], len(self.actions), axis=1)
        self.rewards = np.zeros(self.moves.shape)
        for action, shift in {NORTH: (0, 1), SOUTH: (0, -1), EAST: (1, 0), WEST: (-1, 0)}.items():
            target = self.places + shift
            inside = ((target >= 0) & (target < size)).all(axis=1)
            self.moves[inside, action] = target[inside] @ [size, 1]
            self.rewards[~inside, action] = BLUNDER
        self.moves[-size:, EAST], self.rewards[-size:, EAST] = -1, PRIZE
        self.rewards[self.rock_at < 0, SAMPLE] = BLUNDER

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.file.model_dump_json())

    def phrase_of(self, state: int) -> str:
        return f"the probability that rock {state} is good"

    def initial(self) -> Belief:
        column, row = self.file.start
        return Belief(0, np.full(len(self.states), 0.5), column * self.file.size + row)

    def update(self, belief: Belief, action: int, observation: int) -> Belief:
        good, cell = belief.weights.copy(), belief.context
        surprised = observation >= 0 and self.predict(belief, action)[observation] == 0
        if action == SAMPLE and self.rock_at[cell] >= 0:
            good[self.rock_at[cell]] = 0
        elif action >= FIRST_CHECK and observation in (GOOD, BAD):
            rock = action - FIRST_CHECK
            if_good = self.accuracy[cell, rock] if observation == GOOD else 1 - self.accuracy[cell, rock]
            prior = 0.5 if surprised else good[rock]
            good[rock] = prior * if_good / (prior * if_good + (1 - prior) * (1 - if_good))
        following = int(self.moves[cell, action])
        return Belief(belief.step + 1, good, cell if following < 0 else following, following < 0, bool(surprised))

    def features(self, belief: Belief) -> np.ndarray:
        rock = self.rock_at[belief.context]
        return np.array([*belief.weights, *self.places[belief.context], belief.weights[rock] if rock >= 0 else 0.0])

    def reward(self, belief: Belief, action: int) -> float:
        rock = self.rock_at[belief.context]
        own = PRIZE * (2 * belief.weights[rock] - 1) if action == SAMPLE and rock >= 0 else 0
        return float(self.rewards[belief.context, action] + own)

    def predict(self, belief: Belief, action: int) -> np.ndarray:
        if action < FIRST_CHECK:
            return np.array([1.0, 0, 0])
        good, right = (belief.weights[action - FIRST_CHECK], self.accuracy[belief.context, action - FIRST_CHECK])
        return np.array([0, good * right + (1 - good) * (1 - right), good * (1 - right) + (1 - good) * right])
