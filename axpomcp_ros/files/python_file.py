"""Something that a user's own Python file defines. The file is run, so no other file or request may name one."""

import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import suggestion


def file_of(source: object) -> Path:
    """Without the :NAME, if it has one."""
    return _parts(str(source), "")[0]


def defined_in(source: object, usual: str) -> Any:
    """`source` is FILE.py:NAME, or FILE.py alone for the `usual` name. The file may import its neighbours."""
    path, name = _parts(str(source), usual)
    if not path.is_file():
        raise InputError("cannot be read: no such file")
    sys.path.append(str(path.resolve().parent))
    try:
        names = runpy.run_path(str(path))
    except InputError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise InputError(f"{f'line {lines[-1]}: ' if lines else ''}{type(error).__name__}: {error}") from None
    if name not in names:
        public = [each for each in names if not each.startswith("_")]
        raise InputError(f"defines no '{name}'; name what you mean, as in {path.name}:NAME; {suggestion(name, public)}")
    return names[name]


def _parts(source: str, usual: str) -> tuple[Path, str]:
    file, colon, name = source.rpartition(":")
    return (Path(file).expanduser(), name) if colon and file.endswith(".py") else (Path(source).expanduser(), usual)
