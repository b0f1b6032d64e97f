"""Cassandra's `.pomdp` format."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import index_of
from axpomcp_ros.files.text import PathLike, read_text
from axpomcp_ros.models.model import MAX_ACTIONS, MAX_OBSERVATIONS
from axpomcp_ros.models.tabular import Tabular

MAX_MEGABYTES = 32
MAX_STATES = 50_000
MAX_ENTRIES = 10_000_000  # nonzero transitions; and actions times states times observations
ALL = slice(None)

_HEAD = re.compile(
    r"(?<![^\s])(discount|values|states|actions|observations|start(?:\s+(?:in|ex)clude)?|T|O|R)\s*:", re.IGNORECASE
)
_LIMITS = {"states": MAX_STATES, "actions": MAX_ACTIONS, "observations": MAX_OBSERVATIONS}
_AXES = {
    "t": ("actions", "states", "states"),
    "o": ("actions", "states", "observations"),
    "r": ("actions", "states", "states", "observations"),
}


class _Statement(NamedTuple):
    line: int
    key: str
    body: str


def read_pomdp(path: PathLike, horizon: int | None = None) -> Tabular:
    return parse_pomdp(read_text(path, megabytes=MAX_MEGABYTES), horizon, Path(path).stem)


def parse_pomdp(text: str, horizon: int | None = None, name: str = "pomdp") -> Tabular:
    reader = _Reader()
    for statement in _statements(text):
        try:
            reader.read(statement.key, statement.body)
        except InputError as error:
            raise InputError(f"line {statement.line}: {error}") from None
    return reader.finish(horizon, name)


def _statements(text: str) -> Iterator[_Statement]:
    text = re.sub(r"#.*", "", re.sub(r"\r\n?", "\n", text))
    line, key, start, counted = 1, "", 0, 0
    for head in _HEAD.finditer(text):
        body = text[start : head.start()]
        if body.rstrip().endswith(":") or (key in _AXES and not body.strip()):
            continue  # a name that looks like a keyword, as in "T: r : t : o 1"
        if key:
            yield _Statement(line, key, body)
        elif body.strip():
            raise InputError(f"expected a line such as 'discount: 0.95', but found '{body.split()[0][:40]}'")
        line += text.count("\n", counted, head.start())
        key, start, counted = " ".join(head[1].lower().split()), head.end(), head.start()
    if key:
        yield _Statement(line, key, text[start:])


def _numbers(words: list[str], shape: tuple[int, ...]) -> np.ndarray:
    try:
        values = np.array(words, dtype=float)
    except ValueError as error:
        raise InputError(f"expected a number, but found{str(error).split(':', 1)[1][:40]}") from None
    if values.size != np.prod(shape):
        raise InputError(f"expected {int(np.prod(shape))} number(s), but found {values.size}")
    if not (np.abs(values) <= 1e12).all():
        raise InputError("a number is not finite, or is beyond 1e12")
    return values.reshape(shape)


def _row(entries: list[tuple[int, tuple[Any, ...], Any]], state: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A state's successors and their probabilities, at a cost that follows their number."""
    successors, chances, singles = np.zeros(0, int), np.zeros(0), dict[int, float]()
    for _, place, values in entries:
        if place and place[0] is not ALL:
            singles[place[0]] = float(values)
        elif sparse.issparse(values):
            successors, chances, singles = np.array([state]), np.ones(1), {}
        else:
            row = values[state] if values.ndim == 2 else values
            row = np.broadcast_to(row, size) if row.any() else np.zeros(0)
            successors, chances, singles = np.flatnonzero(row), row[row != 0], {}
    if not singles:
        return successors, chances
    merged = dict(zip(successors.tolist(), chances.tolist(), strict=True)) | singles
    return np.array(list(merged)), np.array(list(merged.values()))


class _Reader:
    """Takes the statements in order. A later entry replaces an earlier one."""

    def __init__(self) -> None:
        self.preamble: dict[str, Any] = {}
        self.indexes: dict[str, dict[str, Any]] = {}
        self.entries: dict[str, list[tuple[tuple[Any, ...], Any]]] = {key: [] for key in _AXES}

    def need(self, key: str) -> Any:
        if key not in self.preamble:
            raise InputError(f"'{key}:' is missing; it comes before start, T, O and R")
        return self.preamble[key]

    def index(self, axis: str, word: str) -> Any:
        names = self.need(axis)
        return self.indexes[axis][word] if word in self.indexes[axis] else index_of(word, names, axis[:-1])

    def read(self, key: str, body: str) -> None:
        if key in _AXES:
            self.entries[key].append(self.entry(key, body))
            return
        words, stem = body.split(), key.split()[0]
        if stem in self.preamble:
            raise InputError(f"'{stem}:' is repeated")
        if ":" in body:
            raise InputError(f"unknown keyword '{''.join(body.split(':')[0].split()[-1:])[:40]}'")
        if key == "discount":
            self.preamble[key] = float(_numbers(words, ()))
        elif key == "values":
            self.preamble[key] = 1 - 2 * index_of(" ".join(words), ["reward", "cost"], "kind of values")
        elif stem == "start":
            self.preamble[stem] = self.start(key, words)
        else:
            self.declare(key, words)

    def declare(self, axis: str, words: list[str]) -> None:
        counted = len(words) == 1 and words[0].isdecimal()
        count = int(words[0][:12]) if counted else len(words)
        if not 0 < count <= _LIMITS[axis]:
            raise InputError(f"there must be 1 to {_LIMITS[axis]:,} {axis}")
        names = [str(i) for i in range(count)] if counted else words
        if len(set(names)) < count:
            raise InputError(f"{axis} has a name twice")
        self.preamble[axis] = names
        self.indexes[axis] = {str(i): i for i in range(count)} | {n: i for i, n in enumerate(names)} | {"*": ALL}

    def start(self, key: str, words: list[str]) -> np.ndarray:
        size = len(self.need("states"))
        if [word.lower() for word in words] == ["uniform"]:
            return np.full(size, 1 / size)
        # The format asks for `start include:` before several names, but files in use leave the word out.
        named = all(word in self.indexes["states"] for word in words) and not all(map(str.isdecimal, words))
        if key == "start" and not named and (len(words) != 1 or (size == 1 and words[0] not in self.indexes["states"])):
            return _numbers(words, (size,))
        chosen = np.zeros(size, bool)
        for word in words:
            chosen[self.index("states", word)] = True
        if key == "start exclude":
            chosen = ~chosen
        return chosen / max(chosen.sum(), 1)

    def entry(self, key: str, body: str) -> tuple[tuple[Any, ...], Any]:
        """An entry's place in its table, and its numbers or keyword."""
        *fields, last = (field.split() for field in body.split(":"))
        axes = _AXES[key]
        if len(fields) == len(axes):  # POMDPFiles.jl puts a colon before the number too
            last = fields.pop() + last
            if len(last) != 2:
                raise InputError(f"expected one number after the last {axes[-1][:-1]}")
        if not (last and len(axes) - 3 <= len(fields) < len(axes)) or any(len(field) != 1 for field in fields):
            raise InputError(f"expected '{key.upper()}: {' : '.join(axis[:-1] for axis in axes)}' and numbers")
        place = tuple(self.index(axis, field[0]) for axis, field in zip(axes, [*fields, last], strict=False))
        shape = tuple(len(self.need(axis)) for axis in axes[len(place) :])
        keyword = last[1].lower() if len(last) == 2 else ""
        if keyword == "uniform" and key != "r" and shape:
            return place, np.array(1 / shape[-1])
        if (keyword, key, len(shape)) == ("reset", "t", 1):
            return place, self.preamble.get("start", np.array(1 / shape[0]))
        if keyword == "identity" and key != "r" and len(shape) == 2 and shape[0] == shape[1]:
            return place, sparse.identity(shape[0], format="csr")
        return place, _numbers(last[1:], shape)

    def finish(self, horizon: int | None, name: str) -> Tabular:
        names = {axis: self.need(axis) for axis in _LIMITS}
        shape = tuple(len(names[axis]) for axis in _AXES["o"])
        if np.prod(shape) > MAX_ENTRIES:
            raise InputError(f"actions times states times observations is above the limit of {MAX_ENTRIES:,}")
        sensor = np.zeros(shape)
        for place, values in self.entries["o"]:
            sensor[place] = values.toarray() if sparse.issparse(values) else values
        transitions = self.transitions(*shape[:2])
        rewards = [self.rewards(action, matrix, sensor[action]) for action, matrix in enumerate(transitions)]
        return Tabular(
            name=name,
            **names,
            transitions=transitions,
            sensor=sensor,
            rewards=self.preamble.get("values", 1) * np.array(rewards),
            discount=self.need("discount"),
            start=self.preamble.get("start"),
            horizon=horizon,
        )

    def grouped(self, key: str, action: int) -> dict[int | None, list[tuple[int, tuple[Any, ...], Any]]]:
        """An action's entries by state, with None for all states: (order, rest of the place, values)."""
        groups: dict[int | None, list[tuple[int, tuple[Any, ...], Any]]] = {None: []}
        for order, ((chosen, *place), values) in enumerate(self.entries[key]):
            if chosen is ALL or chosen == action:
                state = place[0] if place and place[0] is not ALL else None
                groups.setdefault(state, []).append((order, tuple(place[1:]), values))
        return groups

    def transitions(self, actions: int, size: int) -> list[Any]:
        matrices, total = [], 0
        for action in range(actions):
            groups, columns, weights = self.grouped("t", action), [], []
            for state in range(size):
                successors, chances = _row(sorted(groups[None] + groups.get(state, [])), state, size)
                columns.append(successors.astype(np.int32))
                weights.append(chances)
                if (total := total + len(columns[-1])) > MAX_ENTRIES:
                    raise InputError(f"there are more than the limit of {MAX_ENTRIES:,} possible transitions")
            starts = np.cumsum([0, *map(len, columns)])
            matrices.append(sparse.csr_matrix((np.concatenate(weights), np.concatenate(columns), starts), (size,) * 2))
        return matrices

    def rewards(self, action: int, moves: Any, sensor: np.ndarray) -> np.ndarray:
        """Each state's reward, averaged over the next states and observations that can follow."""
        groups, expected = self.grouped("r", action), np.zeros(len(sensor))
        for state in range(len(sensor)):
            row = slice(*moves.indptr[state : state + 2])
            following = moves.indices[row]
            chances = moves.data[row, None] * sensor[following]
            table = np.zeros(chances.shape)
            for _, place, values in sorted(groups[None] + groups.get(state, [])):
                if not place:
                    table[:] = values[following]
                else:
                    table[(ALL if place[0] is ALL else following == place[0], *place[1:])] = values
            expected[state] = (chances * table).sum() / (chances.sum() or 1)
        return expected
