"""Named features of a belief, which a model of one's own may add for rules to use."""

import keyword
import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.model import Belief

_TAKEN = re.compile(r"p\d*|x\d+|risk|run|step|action|observation|requested")  # by the rule language, or by traces


class Feature(NamedTuple):
    """A number that sums up a belief, such as its entropy.

    Args:
        phrase: For sentences, such as "the mean charge".
        value: (belief) -> number, in plain Python. `belief.weights` has the probability of each state of a `Tabular`
            model, or of each particle of a `Simulated` one, whose particles are the rows of `belief.context`.
    """

    phrase: str
    value: Callable[[Belief], float]


def phrases_of(features: Mapping[str, Feature]) -> dict[str, str]:
    for name in features:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or keyword.iskeyword(name) or _TAKEN.fullmatch(name):
            raise InputError(
                f"a feature cannot be called {name!r}: use lower-case letters, and a word that is not taken"
            )
    return {name: Feature(*feature).phrase for name, feature in features.items()}


def values_of(features: Mapping[str, Feature], belief: Belief) -> list[float]:
    values = [float(value(belief)) for _, value in features.values()]
    for name, value in zip(features, values, strict=True):
        if not math.isfinite(value):
            raise InputError(f"the feature '{name}' is {value} at step {belief.step}; it must be a finite number")
    return values
