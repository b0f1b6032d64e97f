"""YAML in which every scalar stays text until a schema says what it is.

YAML's own guesses misread everyday files: `1e-3` becomes a string, `no` a Boolean and `010` eight. PyYAML parses, but
the values are built here: its own loaders have no limit on size, and let a repeated key replace the first.
"""

import io
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import plain
from axpomcp_ros.files.text import PathLike, not_text, read_bytes, replacing

MAX_MEGABYTES = 16
MAX_VALUES = 1_000_000  # with aliases expanded
MAX_DEPTH = 16
_SPELLINGS = {".inf": "inf", "+.inf": "inf", "-.inf": "-inf", "": None, "~": None, "null": None}

OnRepeat = Callable[[str, Any, Any], Any]  # takes the key, its earlier value and its later one


def read_yaml(path: PathLike) -> dict[str, Any]:
    return parse_yaml(read_bytes(path, megabytes=MAX_MEGABYTES))


def parse_yaml(content: bytes | str, *, on_repeat: OnRepeat | None = None) -> dict[str, Any]:
    """A repeated key is refused, unless `on_repeat` makes one value of its two."""
    try:
        documents = _Builder(yaml.parse(content, Loader=yaml.CBaseLoader), on_repeat).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        raise InputError(f"{place}not valid YAML: {error.problem}{_hint(content, mark)}") from None
    except yaml.reader.ReaderError as error:
        raise not_text(content if isinstance(content, bytes) else content.encode(), error.position) from None
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError("must hold one YAML document of 'key: value' lines")
    return documents[0]


def parse_value(text: str) -> Any:
    """One value, as a node's parameter or Nav2's footprint holds it in a string."""
    return parse_yaml(f"value: {text}")["value"]


def _hint(content: bytes | str, mark: Any) -> str:
    """For what cannot be seen in an editor, on the line of a fault or the one before."""
    lines = (content if isinstance(content, bytes) else content.encode()).splitlines()
    near = b"".join(lines[max(mark.line - 1, 0) : mark.line + 1]) if mark else b""
    if "\N{NO-BREAK SPACE}".encode() in near:
        return " (there is a no-break space here or just above; type a plain one)"
    return " (indent with spaces, not tabs)" if b"\t" in near else ""


def write_yaml(path: PathLike, content: dict[str, Any], *, heading: str = "") -> None:
    """Refuses what could not be read back."""
    too_large = f"{path}: would be beyond the limit of {MAX_VALUES:,} values or {MAX_MEGABYTES} MB for a YAML file"
    if _count(content) > MAX_VALUES:
        raise InputError(too_large)
    text = "".join(f"# {line}\n" for line in heading.splitlines())
    node = yaml.SafeDumper(io.StringIO(), default_flow_style=None, sort_keys=False).represent_dict(content)
    node.flow_style = False  # even if it holds only scalars, so that a line can be added
    text += yaml.serialize(node, Dumper=yaml.CSafeDumper, width=110)
    if len(text.encode()) > MAX_MEGABYTES << 20:
        raise InputError(too_large)
    with replacing(path) as file:
        file.write(text)


def _count(value: Any) -> int:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return 1 + sum(map(_count, inner))


def _error(event: Any, problem: str) -> InputError:
    return InputError(f"line {event.start_mark.line + 1}: {problem}")


class _Builder:
    """Turns parser events into dicts, lists and strings, within the limits."""

    def __init__(self, events: Iterator[Any], on_repeat: OnRepeat | None) -> None:
        self.events = events
        self.on_repeat = on_repeat
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0

    def documents(self) -> list[Any]:
        found = [self.value(event, 0) for event in self.events if isinstance(event, yaml.NodeEvent)]
        return [document for document in found if document is not None]

    def value(self, event: Any, depth: int) -> Any:
        before = self.count
        self.count += 1
        if depth > MAX_DEPTH:
            raise _error(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        result: Any
        if isinstance(event, yaml.ScalarEvent):
            result = event.value if event.style else _SPELLINGS.get(event.value.lower(), event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            result = self.sequence(depth + 1)
        elif isinstance(event, yaml.MappingStartEvent):
            result = self.mapping(depth + 1)
        elif event.anchor in self.anchors:
            result, size = self.anchors[event.anchor]
            self.count += size
        else:
            raise _error(event, f"*{event.anchor} refers to no earlier &{event.anchor}")
        if self.count > MAX_VALUES:
            raise _error(event, f"more than the limit of {MAX_VALUES:,} values")
        if event.anchor:
            self.anchors[event.anchor] = result, self.count - before
        return result

    def sequence(self, depth: int) -> list[Any]:
        items, spacings, end = [], set(), None
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.append(self.value(event, depth))
            if end and end.line == event.start_mark.line:
                spacings.add(event.start_mark.column - end.column > 1)
            end = event.end_mark if isinstance(event, yaml.ScalarEvent) else None
        if len(spacings) == 2 and all(isinstance(item, str) and item.lstrip("-").isdecimal() for item in items):
            raise _error(event, "this list seems to have decimal commas; write 1.5, and a space after each comma")
        return items

    def mapping(self, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        seen: set[str] = set()
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise _error(event, "a key must be a plain name")
            if plain(event.value) in seen and not self.on_repeat:
                raise _error(event, f"the key '{event.value}' is repeated")
            seen.add(plain(event.value))
            value = self.value(next(self.events), depth)
            if event.value == "<<" and isinstance(value, dict):
                inherited = inherited | value
            elif self.on_repeat and event.value in entries:
                entries[event.value] = self.on_repeat(event.value, entries.pop(event.value), value)
            else:
                entries[event.value] = value
        return inherited | entries
