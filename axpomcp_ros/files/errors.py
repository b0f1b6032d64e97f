"""The one kind of error that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the place, the cause and, where there is one, the way out."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file or a key, in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """For importing what only one of the package's extras installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}; in the project's folder, run: pip install '.[{extra}]'") from None
