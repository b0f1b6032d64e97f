"""A whole floor: segments that each have a hidden difficulty, and risks that depend on what is in sight too."""

import json
from collections.abc import Hashable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.names import index_of, plain
from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.model import UNKNOWN, Belief, Term, digest
from axpomcp_ros.models.site_file import SiteFile, segment_at
from axpomcp_ros.models.speeds import Ahead, SpeedModel
from axpomcp_ros.models.trip import FREE, SIGHTS, UNSEEN, Progress

LOOKS = ("quiet", "busy")
MOST_LOOKS = 255  # at one segment, in a report
REMEMBERED = 1024  # beliefs, since each scan asks for much the same ones
SAMPLED_SEGMENTS, SAMPLED_STEPS = 16, 2  # of the sample trip, and in each of its segments


class Situation(NamedTuple):
    """The rest of a belief whose weights are [step ahead, difficulty]."""

    lengths: tuple[float, ...]
    sights: tuple[int, ...]
    segments: tuple[int, ...]
    speed: int  # the level that the robot is driven at


class Site(SpeedModel):
    """A state is a sight and a difficulty. Risk is per metre, so the length that rules see is always 1.

    On a robot, beliefs come from the observer's trip. Without one, as in synthesis, a run is a *sample trip*: steps of
    a metre through segments from the quietest to the busiest. An observation is then a look at the segment, with the
    next step's sight.
    """

    risk_name = "near-miss risk"
    risk_events = "near misses"
    risk_unit = "metre"
    has_sights = True
    braking: Braking
    map_path: Path

    def __init__(self, file: SiteFile, name: str = "site", folder: Path = Path()) -> None:
        self.steps = SAMPLED_SEGMENTS * SAMPLED_STEPS
        super().__init__(
            name=name,
            states=[f"{sight}_{difficulty}" for sight in SIGHTS for difficulty in file.difficulties],
            actions=[speed.name for speed in file.speeds],
            observations=[f"{look}_{sight}" for look in LOOKS for sight in SIGHTS],
            discount=1,
            horizon=self.steps,
            extras={"length": "the length"},
        )
        self.file, self.folder, self.map_path = file, folder, folder / file.map
        self.calibrated, self.recorded, self.max_risk = file.calibrated, file.recorded, file.max_risk
        self.braking = Braking(file.deceleration, file.reaction_time)
        self.mps = [speed.mps for speed in file.speeds]
        self.lengths = np.ones(self.steps)
        self.risks = np.array([_by_sight(speed.risk) for speed in file.speeds])  # [speed, sight, difficulty]
        self.collision = self.risks.reshape(len(self.mps), -1)
        self.busy = np.array(file.busy)
        self.pay = 1 / self.mps[0] - 1 / np.array(self.mps)  # seconds saved in a metre
        # In seconds. All the time that top speed saves is worth a risk of max_risk.
        self.penalty = float(self.pay[-1]) / file.max_risk
        self.prior = _shares(np.array(file.prior))
        rows = np.reshape(file.segments, (-1, 2 + len(file.difficulties)))
        self.priors = {
            segment_at(*row[:2]): prior for row, prior in zip(file.segments, _shares(rows[:, 2:]), strict=True)
        }
        self._chances: dict[tuple[int, int, int], np.ndarray] = {}
        self._no_sight = self.features_from(np.zeros(len(self.states)), 1)
        self._sight_shares = _shares(np.array(_by_sight(file.sights)))

    @cached_property
    def fingerprint(self) -> str:
        """Of the tables alone, so that rules survive an edit of the floor."""
        names = json.dumps([self.actions, self.states])
        return digest(names, np.array([*self.mps, *self.braking, self.file.clearance]), self.busy, self.risks)

    def with_max_risk(self, max_risk: float) -> "Site":
        return Site(validate(SiteFile, self.file.model_dump() | {"max_risk": max_risk}), self.name, self.folder)

    def chances(self, segment: int, quiet: int = 0, busy: int = 0) -> np.ndarray:
        """[difficulty], after so many recent looks at the segment."""
        if (segment, quiet, busy) not in self._chances:
            if len(self._chances) >= REMEMBERED:
                self._chances.clear()
            self._chances[segment, quiet, busy] = self._after(self.priors.get(segment, self.prior), quiet, busy)
        return self._chances[segment, quiet, busy]

    def features_of(self, chances: np.ndarray, sight: int) -> np.ndarray:
        """[feature] of a step with this sight, whose segment has these `chances` of each difficulty."""
        features = self._no_sight.copy()
        features[sight * len(chances) : (sight + 1) * len(chances)] = chances
        return features

    def accepts(self, progress: Progress) -> bool:
        trip = progress.trip
        whole = len(trip.segments) == len(trip.quiet) == len(trip.busy) == len(trip.ends) >= len(self.mps) - 1
        return progress.step == 0 and whole and all(0 <= count <= MOST_LOOKS for count in trip.quiet + trip.busy)

    def situated(self, belief: Belief, progress: Progress) -> Belief:
        trip = progress.trip
        lengths = tuple(end - start for start, end in zip(trip.starts, trip.ends, strict=True))
        weights = np.array(list(map(self.chances, trip.segments, trip.quiet, trip.busy)))
        return Belief(0, weights, Situation(lengths, trip.sights, trip.segments, trip.speed))

    def ahead(self, belief: Belief, progress: Progress, first_step: int) -> Iterator[Ahead]:
        trip = progress.trip
        for start, sight, *evidence in zip(trip.starts, trip.sights, trip.segments, trip.quiet, trip.busy, strict=True):
            yield Ahead(start, self.features_of(self.chances(*evidence), sight))

    def decides_alone(self, belief: Belief) -> bool:
        committed = len(self.mps) - 1
        return len(set(zip(belief.context.sights[:committed], belief.context.segments, strict=False))) == 1

    def initial(self) -> Belief:
        return self._sampled(0, self._sample[0], FREE)

    def update(self, belief: Belief, action: int, observation: int) -> Belief:
        step, chances, sight = belief.step + 1, belief.weights[0], UNSEEN
        if observation != UNKNOWN:
            busy, sight = divmod(observation, len(SIGHTS))
            chances = self._after(chances, 1 - busy, busy)
        if step < self.steps and step % SAMPLED_STEPS == 0:
            chances = self._sample[step // SAMPLED_STEPS]
        return self._sampled(step, chances, sight)

    def features(self, belief: Belief) -> np.ndarray:
        return self.features_of(belief.weights[0], belief.context.sights[0])

    def reward(self, belief: Belief, action: int) -> float:
        return float(self.pay[action]) - self.penalty * self.risk(belief, action)

    def predict(self, belief: Belief, action: int) -> np.ndarray:
        busy = belief.weights[0] @ self.busy
        return np.outer([1 - busy, busy], self._sight_shares).ravel()

    def key(self, belief: Belief) -> Hashable:
        return belief.step, belief.weights.tobytes(), belief.context

    def term(self, name: str, argument: str | int | None = None) -> Term:
        if name != "p" or argument is None:
            return super().term(name, argument)
        difficulties = self.file.difficulties
        weights, index = np.zeros(self.risks.shape[1:]), index_of(argument, [*difficulties, *SIGHTS], "state")
        if index < len(difficulties):
            weights[:, index], phrase = 1, f"the probability of {difficulties[index]}"
        else:
            sight = index - len(difficulties)
            weights[sight], phrase = 1, f"the probability that the sight is {SIGHTS[sight]}"
        return Term(self.features_from(weights.ravel(), 0), phrase)

    @cached_property
    def _sample(self) -> np.ndarray:
        """[segment of the sample trip, difficulty]. The last is one that was never seen."""
        known = np.array([*self.priors.values()] or [self.prior])
        ranks = np.linspace(0, len(known) - 1, SAMPLED_SEGMENTS - 1).round().astype(int)
        return np.vstack([known[(known @ self.busy).argsort(kind="stable")[ranks]], self.prior])

    def _sampled(self, step: int, chances: np.ndarray, sight: int) -> Belief:
        situation = Situation((1.0,), (sight,), (0,), len(self.mps) - 1)
        return Belief(step, chances[None], situation, done=step == self.steps)

    def _after(self, chances: np.ndarray, quiet: int, busy: int) -> np.ndarray:
        logs = quiet * np.log1p(-self.busy) + busy * np.log(self.busy)
        weights = chances * np.exp(np.maximum(logs - logs.max(), -600))
        return weights / weights.sum()


def _by_sight(table: dict) -> list:
    rows = {plain(name): row for name, row in table.items()}
    return [rows[sight] for sight in SIGHTS]


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)
