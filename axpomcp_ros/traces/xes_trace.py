"""XES logs as XPOMCP's authors write them. An event's belief maps states to particle counts."""

import gzip
import zlib
from typing import Any
from xml.parsers import expat

import numpy as np

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.names import index_of
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.models import Model
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.traces.decisions import Decisions, features_of

MAX_MEGABYTES = 1024  # unpacked; the log is streamed
MAX_CELLS = 20_000_000  # decisions times states
MAX_DEPTH = 32


def read_xes_trace(path: PathLike, model: Model) -> Decisions:
    if model.extras and not isinstance(model, Velocity):
        raise InputError(f"an XES log lacks features that {model.name} needs; use a CSV trace")
    log = _Log(model)
    try:
        with gzip.open(path) if str(path).lower().endswith(".gz") else open(path, "rb") as file:
            for _ in range(MAX_MEGABYTES + 1):
                chunk = file.read(1 << 20)
                log.parser.Parse(chunk, not chunk)
                if not chunk:
                    return log.decisions()
    except InputError as error:
        raise InputError(f"line {log.parser.CurrentLineNumber}: {error}" if chunk else str(error)) from None
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"is not valid XML: {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    raise InputError(f"is larger than the limit of {MAX_MEGABYTES} MB")


class _Log:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start, self.end
        self.parser.EntityDeclHandler = self.refuse_entity
        self.rows: list[tuple[np.ndarray, int, str, int, str]] = []
        self.open: list[str] = []
        self.traces, self.run, self.step = 0, "0", 0
        self.fields: dict[str, str] = {}
        self.particles: list[tuple[str, str]] = []

    def refuse_entity(self, *_: Any) -> None:
        raise InputError("XML entities are not accepted")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        key, value = attributes.get("key", ""), attributes.get("value", "")
        inside = self.open[-1] if self.open else ""
        if inside == "belief" and tag != "values":
            self.particles.append((key, value))
        elif inside == "event":
            self.fields[key] = value
        elif tag == "event":
            self.fields, self.particles = {}, []
        elif tag == "trace":
            self.traces, self.run, self.step = self.traces + 1, str(self.traces), 0
        elif (inside, key) == ("trace", "run"):
            self.run = value
        self.open.append(
            "belief" if (inside, key) == ("event", "belief") or (inside, tag) == ("belief", "values") else tag
        )
        if len(self.open) > MAX_DEPTH:
            raise InputError(f"nested deeper than the limit of {MAX_DEPTH} levels")

    def end(self, tag: str) -> None:
        self.open.pop()
        if tag != "event":
            return
        if "action" not in self.fields or not self.particles:
            raise InputError("an event needs an action and a belief")
        if len(self.rows) * (len(self.model.states) + 40) > MAX_CELLS:
            raise InputError(f"more than the limit of {len(self.rows):,} decisions")
        action = self.model.action_index(self.fields["action"])
        with located("belief"):
            belief = self.belief()
        self.rows.append((belief, action, self.run, self.step, f"line {self.parser.CurrentLineNumber}"))
        self.step += 1

    def belief(self) -> np.ndarray:
        model, (names, counts) = self.model, zip(*self.particles, strict=True)
        try:
            weights = np.array(counts, dtype=float)
            if isinstance(model, Velocity):
                states = self.difficulties(model, [int(name) for name in names])
            else:
                states = [index_of(name, model.states, "state") for name in names]
        except InputError:
            raise
        except ValueError:
            raise InputError(f"expected the state ids of {model.name}, and particle counts") from None
        if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise InputError("particle counts must be 0 or more, and not all 0")
        return np.bincount(states, weights, len(model.states)) / weights.sum()

    def difficulties(self, model: Velocity, ids: list[int]) -> list[int]:
        """An id has a digit for each segment, with the first segment as the most significant."""
        base, segments = len(model.states), len(model.entries)
        segment = model.segment_of[self.step] if self.step < model.steps else -1
        if segment < 0 or self.fields.get("segment", str(segment)).strip() != str(segment):
            raise InputError(f"step {self.step} is not in the segment that {model.name} has there")
        if min(ids) < 0 or max(ids) >= base**segments:
            raise InputError(f"a state id does not fit {segments} segments of {base} difficulties")
        unit = base ** (segments - 1 - segment)
        return [number // unit % base for number in ids]

    def decisions(self) -> Decisions:
        if not self.rows:
            raise InputError("holds no events")
        beliefs, actions, runs, steps, places = zip(*self.rows, strict=True)
        features = features_of(self.model, np.array(beliefs), np.array(steps), [], places)
        return Decisions(features, np.array(actions), np.array(runs, dtype=object), np.array(steps))
