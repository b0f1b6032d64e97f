"""Opening input files within a size limit, and replacing output files atomically."""

import codecs
import gzip
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.leftovers import temporary
from axpomcp_ros.files.python_file import file_of

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike, *, megabytes: int) -> bytes:
    """A file's content, unpacked if its name ends in `.gz`."""
    limit = megabytes << 20
    opener = gzip.open if str(path).lower().endswith(".gz") else open
    try:
        path = os.path.expanduser(path)  # a shell leaves the ~ in a launch argument
        if Path(path).is_fifo():
            raise InputError("is a pipe, not a file")
        with opener(path, "rb") as file:
            content = file.read(limit + 1)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > limit:
        raise InputError(f"is larger than the limit of {megabytes} MB")
    return content


def read_text(path: PathLike, *, megabytes: int) -> str:
    content = read_bytes(path, megabytes=megabytes)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise not_text(content, error.start) from None


def not_text(content: bytes, position: int) -> InputError:
    if b"\0" in content[:4096] and not content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return InputError("is a binary file, such as a bag or an image, where a text file belongs")
    return InputError(f"is not UTF-8 text (byte {position}); save it as UTF-8")


def require_writable(path: PathLike, *, inputs: tuple[PathLike, ...] = ()) -> None:
    """Fail before long work, rather than after it, if its result cannot be saved or would replace an input."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: cannot be written: it is not a regular file")
    if not (target.parent.is_dir() and os.access(target.parent, os.W_OK)):
        raise InputError(f"{path}: cannot be written: its folder is missing or read-only")
    if any(source.is_file() and source.resolve() == target for source in map(file_of, inputs)):
        raise InputError(f"{path}: is also an input; choose another output file")


@contextmanager
def replacing(path: PathLike, mode: str = "w") -> Iterator[IO]:
    """Open a file that takes the place of `path` only once the block has finished without error."""
    require_writable(path)
    target = Path(path).resolve()
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    try:
        with temporary(target.with_name(f".axpomcp-{secrets.token_hex(6)}")) as draft:
            with open(draft, mode, **text) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
