import importlib.util
import json
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from axpomcp_ros.cli.app import main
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
def axpomcp(tmp_path, monkeypatch, capsys):
    """Runs the command in a scratch folder. Gives its JSON, or with `fails` its message.

    It runs in this process, which spares a second of imports. The tests of the docs start it as users do.
    """

    def run(*words, fails=False):
        capsys.readouterr()
        with monkeypatch.context() as patch:
            patch.chdir(tmp_path)
            patch.setattr(sys, "argv", ["axpomcp", *map(str, words), "--json"])
            with pytest.raises(SystemExit) as ended:
                main()
        output, errors = capsys.readouterr()
        assert ended.value.code == (2 if fails else 0), errors
        assert "Traceback" not in errors
        if fails:
            assert not output
            return errors
        return json.loads(output, parse_constant=pytest.fail)

    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.fixture
def with_ros():
    return WITH_ROS
