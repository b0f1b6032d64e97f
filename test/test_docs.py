"""The manual's commands and code, run as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from journals import driven, write_journal
from recordings import site_messages, write_bag
from samples import floor

from axpomcp_ros.api import Driver
from axpomcp_ros.models import load_model
from axpomcp_ros.rules import load_rules
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.studies.floor_views import features_with

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def run_commands(page, folder):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("axpomcp ")]
    assert lines
    for line in lines:
        subprocess.run(line, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("page", ["README.md", "docs/models.md", "docs/rules.md"])
def test_commands_run_as_written(tmp_path, page):
    run_commands(page, tmp_path)
    assert os.listdir(tmp_path)


def test_the_tutorial_goes_from_a_map_to_rules_that_permit_fast(tmp_path):
    write_bag(tmp_path / "drive", site_messages(SiteRobot(World(floor(tmp_path), people=2), 0), 240))
    site = floor(tmp_path)
    write_journal(tmp_path / "week", driven(SiteRobot(World(site, people=2), 1), Driver(site), 60)[0])
    (tmp_path / "nav2_params.yaml").write_text("velocity_smoother: {ros__parameters: {max_velocity: [1.2, 0, 2]}}")
    run_commands("docs/tutorial.md", tmp_path)
    model = load_model(tmp_path / "calibrated.yaml")
    rules = load_rules(tmp_path / "rules.yaml", model)
    assert [rules.permits(2, features_with(model, "somebody who stands", x, 0)) for x in (4, 1.8)] == [True, False]


def test_python_examples_run(tmp_path):
    code = "\n".join(blocks("docs/python.md", "python"))
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Permit fast only if" in result.stdout


def test_example_files_load(tmp_path, velocity):
    (tmp_path / "model.yaml").write_text(*blocks("docs/models.md", "yaml"))
    (tmp_path / "rules.yaml").write_text(*blocks("docs/rules.md", "yaml"))
    assert load_model(tmp_path / "model.yaml").steps == 5
    assert len(load_rules(tmp_path / "rules.yaml", velocity).sentences()) == 2


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
