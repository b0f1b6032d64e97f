"""Ctrl-C. The work would go on for a minute or more, so the waits here are no measure of speed."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

TEMPLATE = "rules:\n  fast: x1 * p(0) + x2 * p(1) + x3 * p(2) >= 1 or p(2) <= x4\n"
LIBRARY = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
from axpomcp_ros.models import load_model
from axpomcp_ros.rules import load_template
from axpomcp_ros.synthesis.fit import fit
from axpomcp_ros.traces import load_traces
model = load_model("velocity")
fit(load_template("template.yaml", model), load_traces(model, "trace.csv"), time_limit=6)
"""


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    rows = [f"{i},0,{a},{b},{c},{rng.integers(3)}\n" for i, (a, b, c) in enumerate(rng.dirichlet([1] * 3, 600))]
    (tmp_path / "trace.csv").write_text("run,step,p0,p1,p2,action\n" + "".join(rows))
    (tmp_path / "template.yaml").write_text(TEMPLATE)
    (tmp_path / "out").write_text("old")
    return tmp_path


def interrupted(words, folder):
    """Once it has been at work for two seconds. Gives the exit status, and what it said."""
    process = subprocess.Popen([sys.executable, *words], cwd=folder, stderr=subprocess.PIPE, start_new_session=True)
    stat = Path(f"/proc/{process.pid}/stat")
    children = Path(f"/proc/{process.pid}/task")
    while int(stat.read_text().split()[13]) < 2 * os.sysconf("SC_CLK_TCK") and process.poll() is None:
        if sum(len(each.read_text().split()) for each in children.glob("*/children")) > 2:
            break
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    said = process.communicate(timeout=20)[1].decode()  # which also waits for every child that shares the pipe
    return process.returncode, said


@pytest.mark.skipif(sys.platform != "linux", reason="it watches the process through /proc")
@pytest.mark.parametrize(
    "line",
    [
        "fit velocity template.yaml trace.csv --time-limit 600 -o out",
        "evaluate velocity --runs 1000000 --jobs 2 --trace out",
    ],
)
def test_a_command_stops_and_leaves_the_old_output_and_no_draft(folder, line):
    status, said = interrupted(["-m", "axpomcp_ros.cli.app", *line.split()], folder)
    assert (status, "Stopped." in said) == (130, True)
    assert ((folder / "out").read_text(), len(list(folder.iterdir()))) == ("old", 3)


@pytest.mark.skipif(sys.platform != "linux", reason="it watches the process through /proc")
def test_z3_does_not_swallow_a_programs_keyboard_interrupt(folder):
    assert "KeyboardInterrupt" in interrupted(["-c", LIBRARY], folder)[1]
