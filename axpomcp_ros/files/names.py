"""Matching the names that people type against the names that a model has."""

import difflib
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

from axpomcp_ros.files.errors import InputError

_SEPARATORS = str.maketrans(" -", "__")


def plain(name: str) -> str:
    """The form in which names are compared: letter case does not count, and a space or a hyphen is an underscore."""
    return unicodedata.normalize("NFKC", name).strip().casefold().translate(_SEPARATORS)


def listing(names: Collection[str], most: int = 12) -> str:
    return ", ".join(list(names)[:most]) + (", ..." if len(names) > most else "")


def listed(value: Any) -> Any:
    """The names in a text, which has commas between them or is `none`. Anything else stays as it is."""
    if not isinstance(value, str):
        return value
    words = [word.strip(" '\"") for word in value.strip("[] ").split(",")]
    return [word for word in words if word.lower() not in ("", "none")]


def suggestion(word: str, names: Collection[str]) -> str:
    near = difflib.get_close_matches(plain(word)[:80], names, n=1)
    return f"did you mean '{near[0]}'?" if near else f"the choices are {listing(names) or 'none'}"


def index_of(word: str | int, names: Sequence[str], what: str, *, by_index: bool = True) -> int:
    """The position of `word`, which is one of `names`, or else an index into them."""
    text = str(word).strip()
    if isinstance(word, str):
        if text in names:
            return names.index(text)
        matches = [i for i, name in enumerate(names) if plain(name) == plain(text)]
        if len(matches) == 1:
            return matches[0]
    number = text.removesuffix(".0")  # data frames write whole numbers so
    if by_index and number.isdecimal() and len(number) < 10 and int(number) < len(names):
        return int(number)
    raise InputError(f"unknown {what} '{text[:80]}'; {suggestion(text, names)}")


def require_distinct(names: Sequence[str], key: str) -> None:
    seen: set[str] = set()
    for name in names:
        if plain(name) in seen:
            raise InputError(f"{key} has '{name}' twice")
        seen.add(plain(name))
