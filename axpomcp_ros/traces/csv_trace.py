"""The trace format: run, step, p0..pn, action, observation, and then any other columns."""

import csv
import errno
import io
import logging
import os
from collections.abc import Callable

import numpy as np

from axpomcp_ros.files.csv_file import Table, as_text, from_text, read_table
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import plain
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.models import UNKNOWN, Model
from axpomcp_ros.models.site import Site
from axpomcp_ros.traces.decisions import Decisions, features_of

log = logging.getLogger(__name__)


class TraceWriter:
    """A `shielded` trace also holds the planner's own choice, as `requested`."""

    def __init__(self, file: io.TextIOBase, model: Model, *, shielded: bool, header: bool = True) -> None:
        self._writer, self._model, self._shielded = csv.writer(file, lineterminator="\n"), model, shielded
        if header:
            self._writer.writerow(columns(model, shielded=shielded))

    def write(self, run: int, step: int, features: np.ndarray, action: int, observation: int, requested: int) -> None:
        model, values = self._model, features.tolist()
        seen = "unknown" if observation == UNKNOWN else as_text(model.observations[observation])
        row = [run, step, *values[: len(model.states)], as_text(model.actions[action]), seen]
        row += values[len(model.states) :]
        if self._shielded:
            row.append(as_text(model.actions[requested]))
        self._writer.writerow(row)


class _Appender(io.TextIOBase):
    """Adds whole rows to a file, or none. After a fault of the disk it says so once, and writes no more."""

    def __init__(self, path: PathLike, on_fault: Callable[[str], None]) -> None:
        self._path, self._on_fault, self._stopped = path, on_fault, False

    def write(self, row: str) -> int:
        if not self._stopped:
            try:
                with open(self._path, "ab", buffering=0) as file:
                    size, content = file.tell(), row.encode()
                    if file.write(content) < len(content):
                        file.truncate(size)
                        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            except OSError as error:
                self.stop(error)
        return len(row)

    def stop(self, error: OSError) -> None:
        self._stopped = True
        self._on_fault(f"{self._path}: cannot be written: {error.strerror}. The trace stops here.")


def append_to(path: PathLike, model: Model, on_fault: Callable[[str], None]) -> TraceWriter:
    """Adds to a shielded trace, so that a restart loses nothing. Each row goes to the file as it is written."""
    appender, heading, ending = _Appender(path, on_fault), b"", b""
    try:
        with open(path, "ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            ending = file.read(1)
            file.seek(0)
            heading = file.readline(1 << 16)
    except OSError as error:
        appender.stop(error)
    if heading and heading.decode(errors="replace").strip() != ",".join(columns(model, shielded=True)):
        raise InputError(f"{path}: exists, and is not a trace of {model.name} to add to")
    if ending not in (b"", b"\n"):
        appender.write("\n")
    return TraceWriter(appender, model, shielded=True, header=not heading)


def columns(model: Model, *, shielded: bool) -> list[str]:
    names = ["run", "step", *_probabilities(model), "action", "observation", *model.extras]
    return [*names, "requested"] if shielded else names


def read_csv_trace(path: PathLike, model: Model) -> Decisions:
    extras = [plain(extra) for extra in model.extras]
    required = ["run", "step", *_probabilities(model), "action"]
    # Those that follow from the step or the probabilities may be left out, as a route's lengths may.
    optional = model.extras_at(np.array([0])) or isinstance(model, Site)
    table = read_table(path, required if optional else required + extras, optional=[*extras, "requested"])
    if f"p{len(model.states)}" in table.unused:
        raise InputError(f"has more probabilities than the {len(model.states)} of {model.name}")
    steps = np.array(table.convert("step", _whole))
    probabilities = np.column_stack([table.numbers(name) for name in _probabilities(model)])
    recorded = [table.numbers(name) for name in extras if name in table.columns]
    if isinstance(model, Site):
        recorded = _measures(model, table, probabilities, path)
    features = features_of(model, probabilities, steps, recorded, [f"line {line}" for line in table.lines])
    chosen = "requested" if "requested" in table.columns else "action"
    actions = table.convert(chosen, lambda cell: model.action_index(from_text(cell)))
    return Decisions(features, np.array(actions), np.array(table.convert("run", str), dtype=object), steps)


def _measures(model: Site, table: Table, probabilities: np.ndarray, path: PathLike) -> list[np.ndarray]:
    """A site's extras. A trace of format 2 has none but the length."""
    names = [plain(extra) for extra in model.extras[:-1]]
    if not any(name in table.columns for name in names):
        log.warning(
            "%s: This trace has only sights, so each decision gets measures that are typical of its sight.", path
        )
        return list(model.typical_extras(probabilities).T)
    for name, extra in zip(names, model.extras, strict=False):
        if name not in table.columns:
            raise InputError(f"has no column '{extra}'")
    return [*map(table.numbers, names), np.ones(len(probabilities))]


def _probabilities(model: Model) -> list[str]:
    return [f"p{i}" for i in range(len(model.states))]


def _whole(cell: str) -> int:
    whole, _, fraction = cell.replace(",", ".").partition(".")
    if not (whole.isdecimal() and len(whole) < 10 and fraction in ("", "0", "00")):
        raise InputError(f"'{cell[:40]}' is not a whole number of 0 or more")
    return int(whole)
