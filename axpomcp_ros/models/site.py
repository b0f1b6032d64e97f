"""A whole floor: segments that each have a hidden difficulty, and the risk of each speed in a situation."""

import json
from collections.abc import Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import index_of
from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.braking import TICK, Braking
from axpomcp_ros.models.examples import examples
from axpomcp_ros.models.model import UNKNOWN, Belief, Term, digest
from axpomcp_ros.models.robot_file import RobotFile
from axpomcp_ros.models.site_file import SiteFile, segment_at
from axpomcp_ros.models.situation import BRAKING, MEASURES, RISK, ROOM, Situation
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import ASIDE, BLIND, CLOSE, FAR, FREE, NEAR, OBSTACLE, SHADED, SIGHTS, UNSEEN, Progress

if TYPE_CHECKING:
    from axpomcp_ros.models.futures import Robot

LOOKS = ("quiet", "busy")
REMEMBERED = 1024  # beliefs, since each scan asks for much the same ones
BEHIND_A_CORNER = 0.18  # the share of the people about in a segment who are just behind any one corner of it
OVERCOUNT = 3.0  # near misses of the futures for each real one, since those that only come close count too
WORTH = 0.9  # metres; a speed is worth the chance of a near miss that max_risk allows in so many

# A sight only names a situation. It is the first whose chance of a near miss at top speed is reached.
IN_VIEW = ((0.4, CLOSE), (0.15, NEAR), (0.04, ASIDE), (0.01, FAR))
IF_THERE = ((0.2, BLIND), (0.05, SHADED))

SAMPLED_SEGMENTS, SAMPLED_STEPS = 16, 2  # of the sample trip, and in each of its segments
SIGHT_SHARES = np.array([55, 15, 5, 8, 5, 4, 3, 5, 0]) / 100  # on it


class Seen(NamedTuple):
    """The rest of a robot's belief, whose weights are of the difficulties of the segment ahead."""

    situation: Situation
    features: np.ndarray


class Drawn(NamedTuple):
    """The rest of a belief on the sample trip."""

    sight: int
    number: int  # picks one of the examples that have this sight


class Site(SpeedModel):
    """A state is a sight and a difficulty. Risk is per metre, so the length that rules see is always 1.

    On a robot, beliefs come from the observer. Without one, as in synthesis, a run is a *sample trip*: steps of a metre
    through segments from the quietest to the busiest. An observation is then a look at the segment with the next step's
    sight, and the history picks an example of a situation that has this sight.

    Numba is loaded only once a situation is measured, which the shield never does.
    """

    risk_name = "near-miss risk"
    risk_events = "near misses"
    risk_unit = "metre"
    has_sights = True
    functions = ("p", *MEASURES)
    braking: Braking

    def __init__(
        self, file: SiteFile, name: str = "site", folder: Path = Path(), robot_file: RobotFile | None = None
    ) -> None:
        self.steps, names = SAMPLED_SEGMENTS * SAMPLED_STEPS, [speed.name for speed in file.speeds]
        measures = {f"{kind}({each})": text.format(each) for each in names[1:] for kind, (text, _) in MEASURES.items()}
        super().__init__(
            name=name,
            states=file.states,
            actions=names,
            observations=[f"{look}_{sight}" for look in LOOKS for sight in SIGHTS],
            discount=1,
            horizon=self.steps,
            extras=measures | {"person_distance": "the distance to the nearest person", "length": "the length"},
        )
        self.file, self.folder, self.map_path = file, folder, folder / file.map if file.map else None
        self.robot_file = robot_file
        self.recorded, self.max_risk = file.recorded, file.max_risk
        self.calibrated, self.trusted = bool(file.recorded or file.segments), not file.slowest_only
        self.braking = Braking(file.deceleration, file.reaction_time)
        self.mps = [speed.mps for speed in file.speeds]
        self.lengths = np.ones(self.steps)
        self.busy = np.array(file.busy)
        # By level: the metres over which a chance of a near miss is spread, and the highest risk that is worth it.
        self.exposures = np.array([OVERCOUNT * (mps * TICK + self.braking.distance(mps)) for mps in self.mps])
        self.worthwhile = file.max_risk * np.minimum(WORTH / self.exposures, 1)
        self.savings = -np.diff(1 / np.array(self.mps), prepend=1 / self.mps[0])  # seconds a metre, on the level below
        self.prior = _shares(np.array(file.prior))
        rows = np.reshape(file.segments, (-1, 2 + len(file.difficulties)))
        self.priors = {
            segment_at(*row[:2]): prior for row, prior in zip(file.segments, _shares(rows[:, 2:]), strict=True)
        }
        if file.former_fingerprint and file.migrated_as == self.fingerprint:
            self.former_fingerprint = file.former_fingerprint
        self._chances: dict[tuple[int, int, int], np.ndarray] = {}

    @cached_property
    def fingerprint(self) -> str:
        """Of the robot and the names alone, so that rules survive calibration and any edit of the floor."""
        names = json.dumps([self.actions, self.states])
        return digest(names, np.array([*self.mps, *self.braking, self.file.clearance]), self.busy)

    @property
    def basis(self) -> str:
        seen = f"{self.recorded.minutes:,.0f} minutes of recordings" if self.recorded else "the site's file"
        corners = f"where people were about in {seen}" if self.calibrated else "every place being taken as busy"
        return f"This rests on how people move in public tracks; and, at blind corners, on {corners}."

    @cached_property
    def robot(self) -> "Robot":
        from axpomcp_ros.models.futures import Robot

        return Robot.of(self.mps, self.file.clearance)

    def with_max_risk(self, max_risk: float) -> "Site":
        file = validate(SiteFile, self.file.model_dump() | {"max_risk": max_risk})
        return Site(file, self.name, self.folder, self.robot_file)

    def chances(self, segment: int, quiet: int = 0, busy: int = 0) -> np.ndarray:
        """[difficulty], after so many recent looks at the segment."""
        if (segment, quiet, busy) not in self._chances:
            if len(self._chances) >= REMEMBERED:
                self._chances.clear()
            self._chances[segment, quiet, busy] = self._after(self.priors.get(segment, self.prior), quiet, busy)
        return self._chances[segment, quiet, busy]

    @cached_property
    def busiest(self) -> np.ndarray:
        """The chances of a place of which nothing is known."""
        return np.eye(len(self.busy))[self.busy.argmax()]

    def seconds_to_slow(self, level: int) -> float:
        """From a scan, if the robot holds that speed for one more tick."""
        return TICK + self.braking.seconds(self.mps[level], self.mps[0])

    def behind_a_corner(self, chances: np.ndarray) -> float:
        """The probability that somebody is, in a segment with these chances of each difficulty."""
        return BEHIND_A_CORNER * float(chances.dot(self.busy))

    def measure(self, situation: Situation, chances: np.ndarray, *, unseen: bool = False) -> np.ndarray:
        """[feature]. `chances` are of the segment ahead. `unseen` says that part of the field is out of view."""
        from axpomcp_ros.models.futures import measure

        robot = self.robot._replace(fields=self.robot.fields.copy())  # so that threads can share a model
        measures, nearest, in_view, if_there = measure(robot, situation, self.exposures)
        if unseen or not measures[-1, BRAKING].all():
            sight = UNSEEN if unseen else OBSTACLE
        else:
            sight = _graded(in_view, IN_VIEW) or _graded(if_there, IF_THERE)
        features = np.zeros(len(self.states) + len(self.extras))
        features[sight * len(chances) : (sight + 1) * len(chances)] = chances
        features[len(self.states) : -2], features[-2], features[-1] = measures.ravel(), nearest, 1
        return features

    def measures(self, features: np.ndarray, level: int) -> np.ndarray:
        """[..., measure] of a level above the slowest."""
        first = len(self.states) + (level - 1) * len(MEASURES)
        return features[..., first : first + len(MEASURES)]

    def person_distance_in(self, features: Sequence[float]) -> float:
        return features[-2]

    def sight_in(self, features: np.ndarray) -> np.ndarray:
        return self.probabilities(features).argmax(axis=-1) // len(self.busy)

    def risk_in(self, features: np.ndarray, action: int) -> np.ndarray:
        return self.measures(features, action)[..., RISK] if action else np.zeros(features.shape[:-1])

    def can_brake(self, features: np.ndarray, action: int) -> np.ndarray:
        return self.measures(features, action)[..., BRAKING].min(axis=-1) > 0

    def accepts(self, progress: Progress) -> bool:
        features, count = progress.features, len(self.states)
        whole = len(features) == count + len(self.extras) and abs(sum(features[:count]) - 1) <= 1e-6
        return progress.step == 0 and whole and min(features) >= 0 and sum(features) < np.inf

    def situated(self, situation: Situation, features: np.ndarray) -> Belief:
        return Belief(0, self._difficulties_in(features), Seen(situation, features))

    def situation_of(self, belief: Belief) -> Situation:
        if isinstance(belief.context, Seen):
            return belief.context.situation
        sight, number = belief.context
        alike = self._examples[sight]
        example = alike[number % len(alike)]
        return example._replace(corners=example.corners * (1, 1, self.behind_a_corner(belief.weights)))

    def decides_alone(self, belief: Belief) -> bool:
        return all(self.measures(self.features(belief), level)[ROOM] > 0 for level in range(1, len(self.mps)))

    def initial(self) -> Belief:
        return Belief(0, self._sample[0], Drawn(FREE, 0))

    def update(self, belief: Belief, action: int, observation: int) -> Belief:
        step, chances, sight = belief.step + 1, belief.weights, UNSEEN
        if observation != UNKNOWN:
            busy, sight = divmod(observation, len(SIGHTS))
            chances = self._after(chances, 1 - busy, busy)
        if step < self.steps and step % SAMPLED_STEPS == 0:
            chances = self._sample[step // SAMPLED_STEPS]
        number = belief.context.number if isinstance(belief.context, Drawn) else 0
        number = 48271 * (number + observation + 2) % (2**31 - 1)  # Lehmer's generator
        return Belief(step, chances, Drawn(sight, number), done=step == self.steps)

    def features(self, belief: Belief) -> np.ndarray:
        if isinstance(belief.context, Seen):
            return belief.context.features
        return self.measure(self.situation_of(belief), belief.weights, unseen=belief.context.sight == UNSEEN)

    def reward(self, belief: Belief, action: int) -> float:
        """Each level earns the time that it saves on the one below, less a price that is as much at its limit."""
        features = self.features(belief)
        risks = np.array([self.risk_in(features, level) for level in range(action + 1)])
        return float(self.savings[: action + 1] @ (1 - risks / self.worthwhile[: action + 1]))

    def predict(self, belief: Belief, action: int) -> np.ndarray:
        busy = belief.weights @ self.busy
        return np.outer([1 - busy, busy], SIGHT_SHARES).ravel()

    def key(self, belief: Belief) -> Hashable:
        return belief.step, self.features(belief).tobytes()

    def term(self, name: str, argument: str | int | None = None) -> Term:
        weights, difficulties = np.zeros(len(self.feature_names)), self.file.difficulties
        if name == "person_distance":
            return super().term(name, argument)._replace(unit="m")
        if argument is None or name not in self.functions:
            return super().term(name, argument)
        if name in MEASURES:
            level, (phrase, unit) = index_of(argument, self.actions, "speed"), MEASURES[name]
            if level:
                self.measures(weights, level)[list(MEASURES).index(name)] = 1
            elif name != "risk":
                raise InputError(f"the slowest speed is always permitted, so it has no {name}")
            return Term(weights, phrase.format(self.actions[level]), unit)
        by_sight = self.probabilities(weights).reshape(len(SIGHTS), -1)
        index = index_of(argument, [*difficulties, *SIGHTS], "state")
        if index < len(difficulties):
            by_sight[:, index] = 1
            return Term(weights, f"the probability of {difficulties[index]}")
        by_sight[index - len(difficulties)] = 1
        return Term(weights, f"the probability that the sight is {SIGHTS[index - len(difficulties)]}")

    def typical_extras(self, probabilities: np.ndarray) -> np.ndarray:
        """[decision, extra] for decisions of which only the probabilities are known: those of a middling example."""
        numbers = []
        for sight, alike in enumerate(self._examples):
            risks = [
                self.risk(Belief(0, self._sample[-1], Drawn(sight, i)), len(self.mps) - 1) for i in range(len(alike))
            ]
            numbers.append(int(np.argsort(risks, kind="stable")[len(risks) // 2]))
        distinct, rows = np.unique(probabilities, axis=0, return_inverse=True)
        beliefs = [
            Belief(0, self._difficulties_in(row), Drawn(sight, numbers[sight]))
            for row, sight in zip(distinct, self.sight_in(distinct).tolist(), strict=True)
        ]
        return np.array([self.features(belief)[len(self.states) :] for belief in beliefs])[rows.ravel()]

    def _difficulties_in(self, features: np.ndarray) -> np.ndarray:
        return self.probabilities(features).reshape(len(SIGHTS), -1).sum(axis=0)

    @cached_property
    def _examples(self) -> list[list[Situation]]:
        """By sight. One that has none, as `unseen` never does, gets a way with no room."""
        found: list[list[Situation]] = [[] for _ in SIGHTS]
        for example in examples(self.mps, self.file.clearance, self.braking):
            found[int(self.sight_in(self.measure(example, self.prior)))].append(example)
        return [alike or [example._replace(room=0 * example.room)] for alike in found]

    @cached_property
    def _sample(self) -> np.ndarray:
        """[segment of the sample trip, difficulty]. It owes nothing to calibration, so neither do rules."""
        order = np.eye(len(self.busy))[self.busy.argsort(kind="stable")]
        places = np.linspace(0, len(order) - 1, SAMPLED_SEGMENTS)
        blend = np.column_stack([np.interp(places, np.arange(len(order)), column) for column in order.T])
        return _shares(blend + 0.01)

    def _after(self, chances: np.ndarray, quiet: int, busy: int) -> np.ndarray:
        logs = quiet * np.log1p(-self.busy) + busy * np.log(self.busy)
        weights = chances * np.exp(np.maximum(logs - logs.max(), -600))
        return weights / weights.sum()


def _graded(chance: float, grades: tuple[tuple[float, int], ...]) -> int:
    return next((sight for least, sight in grades if chance >= least), FREE)


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)
