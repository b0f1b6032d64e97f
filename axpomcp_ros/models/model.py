"""The interface that the planner, the rules and synthesis see of any model."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import index_of, plain, suggestion

UNKNOWN = -1  # an observation that says nothing
NEGLIGIBLE = 0.001  # a run, and a search, ends once the discount has fallen below this
MAX_STEPS = 100_000
MAX_ACTIONS = 256
MAX_OBSERVATIONS = 1024

History = Sequence[tuple[int, int]]  # (executed action, observation) for each step


class Belief(NamedTuple):
    """What is known before a step. `Model.initial` and `Model.update` make one, and nothing changes it."""

    step: int
    weights: np.ndarray  # over whatever the model keeps hidden
    context: Any = None  # anything else that the model needs to go on
    done: bool = False
    surprised: bool = False  # the last observation was impossible


class Term(NamedTuple):
    """A quantity that rules may name: a weighted sum of the features."""

    weights: np.ndarray
    phrase: str
    unit: str = ""  # of a number that it is compared with


class Model(ABC):
    """A discrete POMDP. Get one from `load_model`, or make a `Tabular` or a `Simulated`.

    Actions and observations are indexes into the names in `actions` and `observations`. A belief's *features*, which
    rules are written over, are the probabilities of `states`, followed by `extras`.
    """

    exclusive = True  # whether the probabilities add up to 1, or each stands for its own yes or no
    safe_action: int | None = None  # one that is always permitted, and so has no rule
    actions_steer = True  # whether the choice of action changes much which beliefs follow
    max_risk = 1.0  # the bound on `risk_in`, for any but the safe action
    risk_name = "risk"  # in sentences
    risk_events = "collisions"  # what it is the risk of
    map_path: Path | None = None  # if it has a map of its own
    former_fingerprint: str | None = None  # by which rule files of an earlier format name it
    functions: tuple[str, ...] = ("p",)  # of the rule language

    def __init__(
        self,
        *,
        name: str,
        states: Sequence[str],
        actions: Sequence[str],
        observations: Sequence[str],
        discount: float,
        horizon: int | None = None,
        extras: Mapping[str, str] | None = None,
    ) -> None:
        """`extras` gives the name of each further feature, and its phrase for sentences."""
        if not 0 < discount <= 1:
            raise InputError(f"discount must be above 0 and at most 1, but is {discount}")
        if not (0 < len(actions) <= MAX_ACTIONS and 0 < len(observations) <= MAX_OBSERVATIONS):
            raise InputError(f"a model has 1 to {MAX_ACTIONS} actions and 1 to {MAX_OBSERVATIONS} observations")
        fades = math.inf if discount == 1 else math.floor(math.log(NEGLIGIBLE, discount)) + 1
        steps = min(fades, math.inf if horizon is None else horizon)
        if not 0 < steps <= MAX_STEPS:
            raise InputError(f"a discount of {discount} needs a horizon of 1 to {MAX_STEPS:,} steps")
        self.name = name
        self._phrases = dict(extras or {})
        self.states, self.extras = tuple(states), tuple(self._phrases)
        self.actions, self.observations = tuple(actions), tuple(observations)
        self.discount, self.horizon = float(discount), horizon
        self.run_length = int(steps)

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Equal for equal models, so that rules and nodes can tell that they belong together."""

    @abstractmethod
    def initial(self) -> Belief:
        """The belief before the first step."""

    @abstractmethod
    def update(self, belief: Belief, action: int, observation: int) -> Belief:
        """The belief after the executed `action` and its `observation`, which may be UNKNOWN."""

    @abstractmethod
    def features(self, belief: Belief) -> np.ndarray:
        """[feature], in the order of `feature_names`."""

    @abstractmethod
    def reward(self, belief: Belief, action: int) -> float:
        """The action's expected reward."""

    @abstractmethod
    def predict(self, belief: Belief, action: int) -> np.ndarray:
        """The probability of each observation after `action`."""

    @property
    def feature_names(self) -> tuple[str, ...]:
        """As a formula writes them."""
        return tuple(f"p({state})" for state in self.states) + self.extras

    @property
    def full_length(self) -> int:
        """The most steps that a run is followed for. `run_length` has those that count towards its return."""
        return self.run_length

    @property
    def basis(self) -> str | None:
        """What a bound on the risk rests on, as a sentence."""
        return None

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """[..., state] from [..., feature]."""
        return features[..., : len(self.states)]

    def extras_at(self, steps: np.ndarray) -> list[np.ndarray] | None:
        """Each of the `extras` at these steps, if the step alone fixes them. It is NaN past the last step."""
        return None

    def can_brake(self, features: np.ndarray, action: int) -> np.ndarray:
        """Whether the robot would still be slow in time for whatever holds its course."""
        return np.ones(features.shape[:-1], bool)

    def risk_in(self, features: np.ndarray, action: int) -> np.ndarray:
        """The action's risk, for one belief's features or rows of them."""
        return np.zeros(features.shape[:-1])

    def prerequisites(self, action: int) -> Sequence[int]:
        """The actions that must each meet their own rule and `max_risk`, for this one to be permitted."""
        return [action]

    def substitute(self, permitted: Sequence[int]) -> int | None:
        """What replaces a forbidden action, if that is the model's to say."""
        return None

    def key(self, belief: Belief) -> Hashable:
        """Equal for beliefs that pose the same decision."""
        return self.features(belief).astype(np.float32).tobytes()

    def term(self, name: str, argument: str | int | None = None) -> Term:
        """The feature written `name` or `name(argument)` in a formula."""
        weights = np.zeros(len(self.states) + len(self.extras))
        if name == "p" and argument is not None:
            state = index_of(argument, self.states, "state")
            weights[state] = 1
            return Term(weights, self.phrase_of(state))
        extras = [plain(extra) for extra in self.extras]
        if name in extras and argument is None:
            weights[len(self.states) + extras.index(name)] = 1
            return Term(weights, self._phrases[self.extras[extras.index(name)]])
        if name in self.functions:
            raise InputError(f"{name} needs a name or an index in brackets, such as {name}(0)")
        if name in extras:
            raise InputError(f"{name} takes nothing in brackets")
        known = [*self.functions, *filter(str.isidentifier, extras)]
        raise InputError(f"unknown feature '{name}'; {suggestion(name, known)}")

    def phrase_of(self, state: int) -> str:
        return f"the probability of {self.states[state]}"

    def labels(self, action: int, taken: np.ndarray) -> np.ndarray:
        """Which of the decisions the action's formula should accept: those that had it as a prerequisite."""
        needs_it = np.array([action in self.prerequisites(each) for each in range(len(self.actions))])
        return needs_it[taken]

    def action_index(self, word: str | int) -> int:
        """Of the action with this name."""
        return index_of(word, self.actions, "action")

    def observation_index(self, word: str | int) -> int:
        """Of the observation with this name; UNKNOWN for "unknown"."""
        if plain(str(word)) in ("", "unknown", "_1") and word not in self.observations:
            return UNKNOWN
        return index_of(word, self.observations, "observation")

    def require_alike(self, other: "Model", whose: str) -> None:
        """What was made for another model can be used on this one only if its indexes mean the same."""
        if (other.feature_names, other.actions) != (self.feature_names, self.actions):
            raise InputError(f"the model of {whose}, {other.name}, has other features or actions than {self.name}")

    def require_known(self, history: History) -> None:
        for action, observation in set(history):
            if not (0 <= action < len(self.actions) and UNKNOWN <= observation < len(self.observations)):
                raise InputError(f"the model has no action {action} with observation {observation}")

    def replay(self, history: History, start: Belief | None = None) -> Belief:
        """The belief after `history`. It is `surprised` if any of the observations was impossible."""
        self.require_known(history)
        belief, surprised = start or self.initial(), False
        for action, observation in history:
            if belief.done:
                raise InputError(f"the history goes on after the run's end at step {belief.step}")
            belief = self.update(belief, action, observation)
            surprised |= belief.surprised
        return belief._replace(surprised=surprised)

    def sample_observation(self, belief: Belief, action: int, rng: np.random.Generator) -> int:
        return draw(self.predict(belief, action), rng)


def draw(weights: np.ndarray, rng: np.random.Generator) -> int:
    """An index, with probability proportional to its weight."""
    totals = weights.cumsum()
    return int(totals.searchsorted(rng.random() * totals[-1], side="right"))


def digest(*parts: str | np.ndarray) -> str:
    """A fingerprint of text and numbers. Numbers count to 7 digits, which every platform computes alike."""
    state = hashlib.sha256()
    for part in parts:
        content = part.encode() if isinstance(part, str) else (np.asarray(part) + 0.0).astype("<f4").tobytes()
        state.update(len(content).to_bytes(8, "little") + content)
    return state.hexdigest()[:16]
