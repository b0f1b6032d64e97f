"""A ROS 2 parameter file, which can have one value changed while every other byte stays."""

import json
import math
from collections.abc import Iterator
from typing import Any

import yaml

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing
from axpomcp_ros.files.text import PathLike, read_text
from axpomcp_ros.files.yaml_file import parse_yaml

SECTION = "ros__parameters"
EVERY_NODE = ("**", "*")
FLAGS = dict.fromkeys(("true", "yes", "y", "on"), True) | dict.fromkeys(("false", "no", "n", "off"), False)


class ParameterFile:
    """Nodes go by their last name. Parameters have dotted names, and their values are text or lists of it.

    As in ROS, a parameter that stands twice has its last value, and sections that stand twice are merged.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._nodes: dict[str, dict[str, Any]] = {}
        self._places: dict[str, set[str]] = {}  # each node's namespaces
        self.split_sections: list[str] = []  # those that stand twice, and whose last part alone would say less
        for path, section in _sections(parse_yaml(text, on_repeat=self._repeated), ()):
            *namespace, name = [part for key in path for part in key.split("/") if part] or ["**"]
            name = "**" if name in EVERY_NODE else name
            self._nodes.setdefault(name, {}).update(_flattened(section, ""))
            self._places.setdefault(name, set()).add("/".join(part for part in namespace if part not in EVERY_NODE))

    @classmethod
    def read(cls, path: PathLike) -> "ParameterFile":
        return cls(read_text(path, megabytes=1))

    def _repeated(self, key: str, earlier: Any, later: Any) -> Any:
        merged = _merged(earlier, later)
        if merged != later and key not in self.split_sections:
            self.split_sections.append(key)
        return merged

    def has(self, node: str) -> bool:
        return node in self._nodes

    def of(self, node: str) -> dict[str, Any]:
        if len(namespaces := self._places.get(node, set()) - {""}) > 1:
            raise InputError(f"has a {node} in each of {listing(sorted(namespaces))}; give each robot its own file")
        return self._nodes.get("**", {}) | self._nodes.get(node, {})

    def changed(self, node: str, name: str, value: str) -> "ParameterFile | None":
        """A copy with that parameter set. None if that would change others too, as through a YAML anchor."""
        wanted = self._nodes | {node: self._nodes[node] | {name: value}}
        # Of a node's sections, only the last is sure to count.
        for section in reversed(list(_mappings_of_parameters(yaml.compose(self.text, yaml.BaseLoader)))):
            try:
                copy = ParameterFile(self._written(section, name, json.dumps(value)))
            except InputError:
                continue
            if copy._nodes == wanted:
                return copy
        return None

    def _written(self, section: yaml.MappingNode, name: str, value: str) -> str:
        text = self.text
        for key, old in reversed(section.value):
            if key.value == name:
                return text[: old.start_mark.index] + value + text[old.end_mark.index :]
        first = section.value[0][0].start_mark
        line_end = "\r\n" if "\r\n" in text else "\n"
        separator = ", " if section.flow_style else line_end + " " * first.column
        return f"{text[: first.index]}{name}: {value}{separator}{text[first.index :]}"


def number(value: Any) -> float | None:
    """None for what is not a finite number, such as a substitution that a launch file fills in."""
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError):
        return None


def flag(value: Any) -> bool | None:
    """None for what ROS does not take for a Boolean."""
    return FLAGS.get(str(value).lower())


def names(value: Any) -> list[str]:
    """From a list, or from a text with spaces between the names."""
    return [str(name) for name in value] if isinstance(value, list) else str(value or "").split()


def _merged(earlier: Any, later: Any) -> Any:
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    kept = {key: value for key, value in earlier.items() if key not in later}
    return kept | {key: _merged(earlier.get(key), value) for key, value in later.items()}


def _sections(content: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    for key, value in content.items():
        if isinstance(value, dict):
            yield from [(path, value)] if key == SECTION else _sections(value, (*path, key))


def _flattened(section: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _mappings_of_parameters(node: yaml.Node | None) -> Iterator[yaml.MappingNode]:
    for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
        if key.value != SECTION:
            yield from _mappings_of_parameters(value)
        elif isinstance(value, yaml.MappingNode) and value.value:
            yield value
