"""Which files make up a recording. Its metadata is not read: a recorder that is cut off leaves none, or a part."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing

ENDINGS = (".mcap", ".db3", ".bag")
PACKED, UNFINISHED = ".zstd", ".active"
_PART = re.compile(r"(.+)_(\d+)")


class Recording(NamedTuple):
    name: Path  # as the user gave it
    parts: list[Path]
    start: Path | None  # its first part, if that was left out: it alone has what was published only once


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.name == "metadata.yaml" or bool(kind_of(path))


def kind_of(path: Path) -> str:
    """One of ENDINGS, or nothing."""
    ending = Path(path.name.lower().removesuffix(PACKED).removesuffix(UNFINISHED)).suffix
    return ending if ending in ENDINGS else ""


def recordings(paths: Sequence[Path]) -> list[Recording]:
    """Parts of a split recording that are given one after another are joined."""
    found = []
    for _, group in itertools.groupby(paths, key=lambda path: _series(path) if path.is_file() else object()):
        given = sorted(group, key=_order)
        folder = given[0].parent if given[0].name == "metadata.yaml" else given[0]
        if folder.is_dir():
            found.append(Recording(given[0], _parts_in(folder), None))
        elif not given[0].exists():
            raise InputError(f"{given[0]}: cannot be read: no such file or folder")
        elif not kind_of(given[0]):
            raise InputError(f"{given[0]}: is not a bag; give its folder, or a file that ends in {listing(ENDINGS)}")
        else:
            siblings = [
                path for path in given[0].parent.iterdir() if kind_of(path) and _series(path) == _series(given[0])
            ]
            first = min(siblings, key=_order)
            found.append(Recording(given[0], _distinct(given), first if _order(first) < _order(given[0]) else None))
    return found


def _parts_in(folder: Path) -> list[Path]:
    """A recorder that crashes may leave its last part empty."""
    files = [path for path in folder.iterdir() if kind_of(path) and path.is_file() and path.stat().st_size]
    parts = _distinct(sorted(files, key=_order))
    if not parts:
        inner = sorted({path.parent.name for path in folder.glob("*/*") if kind_of(path)})
        way_out = f"; give the bags in it one by one: {listing(inner)}" if inner else ""
        raise InputError(f"{folder}: has no file with any content that ends in {listing(ENDINGS)}{way_out}")
    if len(set(map(kind_of, parts))) > 1:
        raise InputError(f"{folder}: has bags of several kinds, perhaps copies; give the files that you mean")
    return parts


def _distinct(parts: list[Path]) -> list[Path]:
    """A part that is there both plain and packed was still being packed, so the plain one is whole."""
    return [path for path in dict.fromkeys(parts) if not (path.suffix == PACKED and path.with_suffix("") in parts)]


def _stem(path: Path) -> str:
    return path.name[: path.name.lower().rindex(kind_of(path))]


def _series(path: Path) -> tuple[Path, str, str]:
    numbered = _PART.fullmatch(_stem(path))
    return path.parent, numbered[1] if numbered else path.name, kind_of(path)


def _order(path: Path) -> tuple[str, int]:
    numbered = _PART.fullmatch(_stem(path))
    return (numbered[1], int(numbered[2])) if numbered else (_stem(path), -1)
