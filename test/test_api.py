import importlib
import inspect
import re
from pathlib import Path

import pytest

from axpomcp_ros import api

ROOT = Path(__file__).parents[1]
PARTS = [name for name in api.__all__ if callable(getattr(api, name))]
MADE_BY_USERS = ["Driver", "Feature", "LocalPolicy", "Planner", "Rules", "Shield", "Simulated", "Tabular", "Template"]


@pytest.mark.parametrize("name", PARTS)
def test_each_part_has_a_docstring_of_its_own_that_names_its_arguments(name):
    part = getattr(api, name)
    assert part.__doc__
    assert not part.__doc__.startswith(f"{name}(")  # as is generated for a tuple or a dataclass
    if inspect.isfunction(part) or name in MADE_BY_USERS:
        assert set(inspect.signature(part).parameters) <= set(re.findall(r"\w+", part.__doc__))


def test_the_manual_and_the_examples_import_only_from_the_api():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.py")]
    modules = {module for page in pages for module in re.findall(r"from (axpomcp_ros\S*) import", page.read_text())}
    assert modules == {"axpomcp_ros.api"}


def test_the_message_and_the_manual_have_every_cause():
    causes = {name: value for name, value in vars(api.causes).items() if name.isupper()}
    assert dict(re.findall(r'string CAUSE_(\w+)="(.*)"', (ROOT / "msg/Verdict.msg").read_text())) == causes
    assert set(causes.values()) <= set(re.findall(r"`(\w+)`", (ROOT / "docs/safety.md").read_text()))


def test_the_imports_that_release_0_1_documented_still_work():
    for module, names in {
        "files.errors": "InputError",
        "models": "load_model",
        "models.tabular": "Tabular",
        "planning.planner": "Planner",
        "planning.policy": "LocalPolicy",
        "planning.settings": "Settings",
        "planning.simulated": "Simulated",
        "rules": "Template load_template",
        "shield.decision": "Shield",
        "studies.audit": "audit",
        "studies.evaluation": "evaluate",
        "synthesis.fit": "fit",
        "synthesis.strategies": "synthesize",
        "traces": "load_traces",
    }.items():
        for name in names.split():
            assert getattr(importlib.import_module(f"axpomcp_ros.{module}"), name) is getattr(api, name)
