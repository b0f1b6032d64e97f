"""CSV tables as spreadsheets save them: any common separator, decimal commas, a title, blank rows."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import plain
from axpomcp_ros.files.text import PathLike, read_text

MAX_MEGABYTES = 64
MAX_ROWS = 500_000
_COMMENT = re.compile(r"#(?![A-Z/]{3})")  # but not a spreadsheet's #N/A or #DIV/0!
_HEADER_WITHIN = 30  # lines
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")
T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    columns: dict[str, Sequence[str]]  # by plain name
    lines: list[int]  # of each row in the file
    unused: tuple[str, ...]  # the names of the columns that were not asked for

    def convert(self, name: str, parse: Callable[[str], T]) -> list[T]:
        """A column's cells through `parse`, which is called once for each distinct text."""
        cells = self.columns[name]
        parsed = {}
        for cell in dict.fromkeys(cells):
            try:
                parsed[cell] = parse(cell.strip())
            except InputError as error:
                raise InputError(f"line {self.lines[cells.index(cell)]}, column {name}: {error}") from None
        return [parsed[cell] for cell in cells]

    def numbers(self, name: str) -> np.ndarray:
        values, joined = self.convert(name, _number), "".join(self.columns[name])
        if "," in joined and "." in joined:
            raise InputError(f"column {name} has both points and commas in its numbers; one may mark thousands")
        return np.array(values)


def as_text(name: str) -> str:
    """A cell that a spreadsheet will not run as a formula. `from_text` undoes it."""
    return "'" + name if name.startswith(_FORMULA_STARTS) else name


def from_text(cell: str) -> str:
    return cell.removeprefix("'")


def read_table(path: PathLike, required: Collection[str], *, optional: Collection[str] = ()) -> Table:
    """The rows below the first line that names all the `required` columns. Only the columns named here are kept."""
    text = io.StringIO(read_text(path, megabytes=MAX_MEGABYTES), newline="")
    try:
        skipped, separator, header = _find_header(text, required)
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
        wanted = {*required, *optional}
        kept = {name: place for place, name in enumerate(header) if name in wanted}
        last_required = max(required, key=kept.__getitem__)
        rows: list[list[str]] = []
        lines = []
        for row in reader:
            line = skipped + reader.line_num
            if not "".join(row).strip() or _COMMENT.match(row[0]):
                continue
            if "".join(row[len(header) :]).strip():
                raise InputError(
                    f"line {line} has {len(row)} cells, but the header has {len(header)}; "
                    "with decimal commas, separate cells with semicolons"
                )
            if plain(row[0]) == header[0] and [plain(cell) for cell in row[: len(header)]] == header:
                continue  # files joined end to end repeat their header
            if len(rows) == MAX_ROWS:
                raise InputError(f"has more than the limit of {MAX_ROWS:,} rows")
            if len(row) <= kept[last_required]:
                raise InputError(f"line {line}, column {last_required}: the cell is empty")
            rows.append([row[place] if place < len(row) else "" for place in kept.values()])
            lines.append(line)
    except csv.Error as error:
        raise InputError(f"is not valid CSV: {error}") from None
    if not rows:
        raise InputError("has a header but no rows")
    unused = tuple(name for name in header if name and name not in kept)
    return Table(dict(zip(kept, zip(*rows, strict=True), strict=True)), lines, unused)


def _find_header(text: io.StringIO, required: Collection[str]) -> tuple[int, str, list[str]]:
    missing = list(required)
    for number, line in enumerate(itertools.islice(text, _HEADER_WITHIN), 1):
        for separator in ",;\t|":
            cells = next(csv.reader([line.lstrip("#")], delimiter=separator, skipinitialspace=True), [])
            header = [plain(cell) for cell in cells]
            names = set(header)
            missing = min(missing, [name for name in required if name not in names], key=len)
            if missing:
                continue
            while not header[-1]:
                header.pop()
            named = sorted(filter(None, header))
            if repeated := [name for name, following in itertools.pairwise(named) if name == following]:
                raise InputError(f"line {number}: the column '{repeated[0]}' is repeated")
            return number, separator, header
    columns = "columns" if len(missing) > 1 else "column"
    raise InputError(f"has no header with the {columns} {', '.join(missing[:12])}")


def _number(cell: str) -> float:
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise InputError(f"'{cell[:40]}' is not a number" if cell else "the cell is empty") from None
    if not abs(value) < 1e100:
        raise InputError(f"'{cell[:40]}' is not a finite number")
    return value
