"""Small inputs that the tests make for themselves."""

from pathlib import Path

import numpy as np
import yaml

import axpomcp_ros.models
from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.models.velocity_file import VelocityFile
from axpomcp_ros.traces import Decisions

VELOCITY_TEXT = (Path(axpomcp_ros.models.__file__).parent / "bundled" / "velocity.yaml").read_text()


def content(**changes):
    return yaml.safe_load(VELOCITY_TEXT) | changes


def variant(**changes):
    """The paper's model with some keys replaced."""
    return Velocity(validate(VelocityFile, content(**changes)))


def write_variant(path, **changes):
    path.write_text(yaml.safe_dump(content(**changes), sort_keys=False))
    return path


def segments(*counts, length=1.0):
    return [{"lengths": [length] * count} for count in counts]


def decisions(features, actions):
    count = len(actions)
    return Decisions(np.array(features, float), np.array(actions, int), np.zeros(count, int), np.zeros(count, int))


def random_route(rng, **changes):
    """A small model in which each speed senses differently, so that planning matters."""

    def sensor():
        free = rng.uniform(0.05, 0.95, 3).round(2)
        return {"free": free.tolist(), "obstacle": (1 - free).tolist()}

    speeds = content()["speeds"]
    for level, speed in enumerate(speeds):
        speed |= {
            "observations": sensor(),
            "collision": (np.sort(rng.uniform(0, 0.03, 3)) * [0, 1, 1] * level).tolist(),
        }
    lengths = [{"lengths": rng.uniform(0.5, 1.5, count).round(2).tolist()} for count in (2, 2)]
    return variant(**{"speeds": speeds, "segments": lengths, "prior": rng.uniform(1, 3, 3).tolist()} | changes)
