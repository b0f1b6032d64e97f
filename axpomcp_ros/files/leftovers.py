"""Drafts and scratch folders, which must go even if the process is ended at once."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_paths: set[Path] = set()


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    _paths.add(path)
    try:
        yield path
    finally:
        _remove(path)
        _paths.discard(path)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with temporary(Path(tempfile.mkdtemp(prefix="axpomcp-"))) as folder:
        yield folder


def remove_all() -> None:
    for path in list(_paths):
        _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
