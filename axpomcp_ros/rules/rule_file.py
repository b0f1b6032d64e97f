"""The one YAML format of templates and rule files, and the bundled templates."""

from pathlib import Path
from typing import Any

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.names import plain, suggestion
from axpomcp_ros.files.schema import Schema, validate
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.files.yaml_file import read_yaml, write_yaml
from axpomcp_ros.models import Model
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.rules.parser import quoted
from axpomcp_ros.rules.template import Auto, Rules, Template

FORMAT = 1
BUNDLED = ("default", "paper", "tiger", "auto")

Intervals = dict[str, tuple[float, float]]


class Round(Schema):
    decisions: int
    intervals: Intervals


class Query(Schema):
    features: list[float]
    answers: list[int]  # how often the planner chose each action


class Evidence(Schema):
    source: str  # a strategy, or "traces"
    decisions: int
    violations: int
    optimal: bool
    rounds: list[Round] = []
    queries: list[Query] = []


class RuleFile(Schema):
    format: int = FORMAT
    model: str | None = None  # its fingerprint
    rules: dict[str, str]
    where: str | list[str] | None = None
    fallback: str | None = None
    values: dict[str, float] = {}
    never: list[str] = []
    loose: dict[str, float] = {}
    intervals: Intervals = {}
    stopped_because: str | None = None
    evidence: Evidence | None = None

    def template(self, model: Model) -> Template:
        if not self.rules:
            raise InputError("rules is empty; for no rules, give 'none' in place of a rule file")
        where = " and ".join(f"({part})" for part in self.where) if isinstance(self.where, list) else self.where
        return Template(model, self.rules, where=where, fallback=self.fallback)

    def strict(self, model: Model) -> Rules:
        if self.model not in (None, model.fingerprint, model.former_fingerprint):
            raise InputError(
                f"model: these rules were made for another model (fingerprint {self.model}, but {model.name} "
                f"has {model.fingerprint}); synthesise them again"
            )
        with located("never"):
            never = [model.action_index(name) for name in self.never]
            if model.safe_action in never:
                raise InputError("the slowest speed is always permitted")
        return Rules(self.template(model), {name.lower(): value for name, value in self.values.items()}, never)

    def save(self, path: PathLike, *, heading: str = "") -> None:
        content = {"format": FORMAT} | self.model_dump(exclude_defaults=True)
        write_yaml(path, content, heading=heading)


def read_rule_file(path: PathLike) -> RuleFile:
    content = read_yaml(path)
    # Before the other keys, since a later format may have some that this version does not know.
    version = next((str(value) for key, value in content.items() if plain(key) == "format"), str(FORMAT))
    if version.removesuffix(".0") != str(FORMAT):
        raise InputError(f"format is {version}, but this version reads {FORMAT}; upgrade axpomcp_ros")
    return validate(RuleFile, content)


def load_rules(path: PathLike, model: Model) -> Rules:
    """Reads the strict rules from the rule file at `path`. It must have been made for this `model`."""
    with located(path):
        return read_rule_file(path).strict(model)


def load_template(source: PathLike, model: Model) -> Template | Auto:
    """Reads a template.

    Args:
        source: "auto", "default", "paper", "tiger", or a file. A rule file serves too; its values are left aside.
        model: The model whose features its formulas name.
    """
    with located(source):
        if source == "auto":
            return Auto(model)
        if source in BUNDLED:
            return Template(model, **_bundled(str(source), model))
        if not Path(source).suffix and not Path(source).exists():
            raise InputError(f"no such file or bundled template; {suggestion(str(source), BUNDLED)}")
        return read_rule_file(source).template(model)


def _bundled(name: str, model: Model) -> dict[str, Any]:
    if name == "tiger":
        rules = {"open_left": "p(tiger_right) >= x", "open_right": "p(tiger_left) >= x"}
        return {"rules": rules, "fallback": "listen"}
    if not isinstance(model, SpeedModel) or len(model.actions) < 2:
        raise InputError(f"this template is for models with two or more speeds, and {model.name} is not one; try auto")
    if name == "paper":
        return {"rules": {model.actions[-1]: "p(0) >= x1 or p(2) <= x2 or (p(0) >= x3 and p(1) >= x4)"}}
    levels = enumerate(model.actions[1:], 1)
    return {"rules": {name: _default(model, quoted(name), level) for level, name in levels}}


def _default(model: SpeedModel, speed: str, level: int) -> str:
    if not model.has_sights:
        return f"risk({speed}) <= x{level} * length"
    standing, walking, corner, hidden = (f"x{4 * level - each}" for each in (3, 2, 1, 0))
    return (
        f"standing_berth({speed}) >= {standing} and walking_berth({speed}) >= {walking} "
        f"and (corner_gap({speed}) >= {corner} or hidden({speed}) <= {hidden})"
    )
