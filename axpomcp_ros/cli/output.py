"""Results on standard output, and progress on standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# JSON has no word for these. 1e999 is valid, and reads back as infinity.
_NUMBERS = {"Infinity": "1e999", "NaN": "null"}


def show(as_json: bool, content: dict[str, Any], lines: Iterable[str]) -> None:
    if as_json:
        print(re.sub(r'"(?:\\.|[^"\\])*"|Infinity|NaN', lambda m: _NUMBERS.get(m[0], m[0]), json.dumps(content)))
    else:
        # Names come from users' files, and must not drive the terminal.
        print("\n".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", line) for line in lines))


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [
        ["-" if cell is None else f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share of the work done. The bar shows on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(title), total=None)
        yield lambda share: bar.update(task, completed=share, total=1)
