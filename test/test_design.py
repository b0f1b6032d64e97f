import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest
from samples import floor

SOURCE = Path(__file__).parents[1] / "axpomcp_ros"
LAYERS = [
    "files",
    "models",
    "rules",
    "shield",
    "traces",
    "planning",
    "nav2",
    "site",
    "perception",
    "driving",
    "calibration",
    "bags",
    "simulation",
    "synthesis",
    "studies",
    "cli",
    "nodes",
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def is_ros(module):
    top = module.split(".")[0]
    interfaces = top.endswith(("_msgs", "_interfaces")) or module.startswith(("axpomcp_ros.msg", "axpomcp_ros.srv"))
    return interfaces or top.startswith(("rclpy", "launch", "tf2", "ament"))


def test_every_folder_is_a_layer_and_is_installed():
    assert {path.parent.name for path in SOURCE.glob("*/*.py")} == set(LAYERS)
    assert f"foreach(folder {' '.join(LAYERS)})" in (SOURCE.parent / "CMakeLists.txt").read_text()


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_a_folder_imports_only_from_those_above_it_and_never_ros(layer):
    below = tuple(f"axpomcp_ros.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :])
    found = [(path.name, module) for path in (SOURCE / layer).rglob("*.py") for module in imports(path)]
    assert found
    assert [(name, module) for name, module in found if module.startswith(below) or is_ros(module)] == []


def test_the_api_is_installed_and_needs_no_ros():
    assert "axpomcp_ros/api.py" in (SOURCE.parent / "CMakeLists.txt").read_text()
    assert not any(map(is_ros, loaded_by("import axpomcp_ros.api")))


def loaded_by(code):
    listing = subprocess.run(
        [sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"], capture_output=True, text=True, check=True
    )
    return {module.split(".")[0] for module in listing.stdout.split()}


def test_the_shield_loads_neither_numba_nor_z3(with_ros):
    code = "import axpomcp_ros.shield.gate, axpomcp_ros.models as m; m.load_model('velocity')"
    assert not loaded_by(code + "; import axpomcp_ros.nodes.shield" * with_ros) & {"numba", "z3", "scipy"}


def test_nor_does_it_on_a_site(tmp_path):
    floor(tmp_path).file.save(tmp_path / "site.yaml")
    (tmp_path / "rules.yaml").write_text("rules: {fast: standing_berth(fast) > 0.5}")
    code = f"""
from axpomcp_ros.models import load_model, trip
from axpomcp_ros.shield import decision, gate, timing
model, now = load_model({str(tmp_path / "site.yaml")!r}), timing.Now(0, 0)
own = gate.Gate(decision.load_shield({str(tmp_path / "rules.yaml")!r}, model))
own.on_progress(trip.Progress(0, 1, 0, 0, features=(1,) + (0,) * 26 + (0, 1, 1, 1, 1, 0) * 2 + (8, 1)), now)
own.on_action(1, 0, model.fingerprint, 2, 0, now)
own.tick(now)
assert own.verdict.permitted == 2"""
    assert not loaded_by(code) & {"numba", "z3", "scipy"}


def test_launch_files_import_only_what_ros_brings():
    """apt's `ros2` runs on the system's Python, which does not see a venv."""
    ours = [SOURCE / "nodes" / "__init__.py", SOURCE / "nodes" / "launching.py"]
    allowed = {"axpomcp_ros.nodes", "axpomcp_ros.nodes.launching"}
    for path in [*ours, *(SOURCE.parent / "launch").glob("*.py")]:
        for module in imports(path):
            standard = module.split(".")[0] in sys.stdlib_module_names
            assert standard or is_ros(module) or module.rpartition(".")[0] in allowed, f"{path.name}: {module}"
            assert module.rpartition(".")[0] != "axpomcp_ros.nodes" or module.rpartition(".")[2].isupper()


def test_a_program_keeps_to_its_own_python_whatever_the_terminal_has(tmp_path):
    (python := tmp_path / "a venv" / "python3").parent.mkdir()
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    text = (SOURCE.parent / "resource" / "launcher.py.in").read_text()
    (program := tmp_path / "axpomcp").write_text(text.replace("@python@", str(python)).replace("@module@", "cli.app"))
    for path in (python, program):
        path.chmod(0o755)
    environment = os.environ | {"PATH": str(tmp_path)}
    assert "synthesize" in subprocess.check_output([program, "--help"], env=environment, text=True)


def test_help_loads_no_numerical_library():
    assert not loaded_by("import axpomcp_ros.cli.app") & {"numpy", "numba", "pydantic", "z3"}
