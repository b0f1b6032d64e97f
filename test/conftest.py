import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from axpomcp_ros.models import load_model

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# ./dev says which ROS it set up. If it did, node tests must run: a missing rclpy is then a failure.
WITH_ROS = os.environ.get("AXPOMCP_ROS", "" if importlib.util.find_spec("rclpy") else "none") != "none"
collect_ignore = [] if WITH_ROS else ["nodes"]


def pytest_terminal_summary(terminalreporter):
    if not WITH_ROS:
        terminalreporter.write_line("No ROS 2 here, so test/nodes was left out.")


@pytest.fixture(scope="session")
def velocity():
    return load_model("velocity")


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not at ../shared/data")
    return folder


@pytest.fixture
def axpomcp(tmp_path):
    """Runs the command in a scratch folder. Gives its JSON, or with `fails` its message."""

    def run(*words, fails=False):
        command = [sys.executable, "-m", "axpomcp_ros.cli.app", *map(str, words), "--json"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == (2 if fails else 0), result.stderr
        assert "Traceback" not in result.stderr
        if fails:
            assert not result.stdout
            return result.stderr
        return json.loads(result.stdout, parse_constant=pytest.fail)

    return run


@pytest.fixture
def with_ros():
    return WITH_ROS
