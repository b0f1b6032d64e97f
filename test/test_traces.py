import gzip
import shutil
import subprocess
import sys

import numpy as np
import pytest
from samples import TRACE, XES, content, segments, variant

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.traces import load_traces
from axpomcp_ros.traces.csv_trace import append_to


@pytest.mark.parametrize(
    "text",
    [
        TRACE,
        "\ufeff" + TRACE.replace("\n", "\r\n"),
        TRACE.replace("\n", "\r"),
        TRACE.replace(",", ";").replace(".", ","),
        TRACE.replace(",", "\t").upper(),
        "Monday's drive\n\n" + TRACE.replace("\n", ",,\n,,,\n"),
        TRACE.replace("slow", "0").replace("fast", "2.0").replace("0.125", "1.25e-1").replace(",", ", "),
        TRACE.replace("\n0,2", "\n" + TRACE.splitlines()[0] + "\n0,2"),
    ],
    ids=["clean", "bom-crlf", "cr", "semicolons", "tabs-upper", "title-blanks", "indexes", "joined"],
)
def test_a_trace_reads_the_same_however_it_was_saved(velocity, tmp_path, text):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    found = load_traces(velocity, tmp_path / "t.csv.gz")
    assert found.features.tolist() == [[0.5, 0.25, 0.25, 0.9], [0.875, 0.125, 0, 1.0]]
    assert found.actions.tolist() == [0, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRACE.replace(".", ","), "line 2 has 10 cells"),
        (TRACE.replace("fast", "fsat"), "line 3, column action: unknown action 'fsat'; did you mean 'fast'"),
        (TRACE.replace("0.875", "0.5"), "line 3: the probabilities do not add up to 1"),
        (TRACE.replace("0.875", "nan"), "line 3, column p0: 'nan' is not a finite number"),
        (TRACE.replace("0,2,", "0,35,"), "line 3: the step is beyond"),
        (TRACE.replace("\n0,2,", "\n#REF!,#N/A,"), "line 3, column step"),
        (TRACE.replace("0.875", '"0,875"'), "both points and commas"),
        (TRACE.replace("p2", "q2"), "no header with the column p2"),
        (TRACE.replace("observation", "p3"), "more probabilities than the 3"),
        (TRACE.replace("observation", "Action"), "the column 'action' is repeated"),
        (TRACE.splitlines()[0], "no rows"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_trace_names_the_line_and_the_cause(velocity, tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=f"t.csv: .*{message}"):
        load_traces(velocity, tmp_path / "t.csv")


def test_xes_ids_have_the_first_segment_as_their_highest_digit(tmp_path):
    (tmp_path / "t.xes").write_text(XES)
    found = load_traces(variant(segments=segments(1, 1)), tmp_path / "t.xes")
    assert found.features[:, :3].tolist() == [[0.75, 0, 0.25], [0.25, 0.75, 0]]
    assert (found.actions.tolist(), found.runs.tolist(), found.steps.tolist()) == ([2, 0], ["4", "4"], [0, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (XES[:-8], "not valid XML"),
        ('<!DOCTYPE log [<!ENTITY a "aaaa">]>' + XES, "entities are not accepted"),
        (XES, "line 2: belief: unknown state '8'"),
        ("<log/>", "holds no events"),
    ],
    ids=["cut", "entity", "other model", "empty"],
)
def test_a_bad_xes_log_is_refused(tmp_path, text, message):
    (tmp_path / "t.xes").write_text(text)
    model = variant(segments=segments(1, 1)) if "XML" in message else load_model("tiger")
    with pytest.raises(InputError, match=message):
        load_traces(model, tmp_path / "t.xes")


def test_recording_adds_to_a_trace_and_keeps_names_from_being_formulas(tmp_path):
    model = variant(speeds=[speed | {"name": f"={speed['name']}()"} for speed in content()["speeds"]])
    for step in range(2):
        append_to(tmp_path / "t.csv", model, pytest.fail).write(1, step, np.array([1, 0, 0, 0.9]), 0, -1, step + 1)
    assert ",=" not in (tmp_path / "t.csv").read_text()
    assert load_traces(model, tmp_path / "t.csv").actions.tolist() == [1, 2]
    (tmp_path / "notes.csv").write_text("mine\n")
    with pytest.raises(InputError, match="is not a trace"):
        append_to(tmp_path / "notes.csv", model, pytest.fail)


def test_a_full_disk_stops_the_trace_at_a_whole_row(tmp_path):
    script = """
import resource, signal, numpy as np
from axpomcp_ros.models import load_model
from axpomcp_ros.traces.csv_trace import append_to
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
trace = append_to("t.csv", load_model("velocity"), print)
for run in range(50):
    trace.write(run, 0, np.array([0.5, 0.25, 0.25, 0.9]), 0, 0, 0)
"""
    said = subprocess.run(
        [sys.executable, "-B", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert said.stdout.count("The trace stops here") == 1
    heading, row = (
        len("run,step,p0,p1,p2,action,observation,length,requested\n"),
        len("0,0,0.5,0.25,0.25,slow,free,0.9,slow\n"),
    )
    assert len(load_traces(load_model("velocity"), tmp_path / "t.csv")) == (200 - heading) // row


def test_a_folder_that_vanishes_stops_the_trace_with_one_message(tmp_path, velocity):
    (tmp_path / "logs").mkdir()
    faults = []
    trace = append_to(tmp_path / "logs" / "t.csv", velocity, faults.append)
    shutil.rmtree(tmp_path / "logs")
    for run in range(3):
        trace.write(run, 0, np.array([1, 0, 0, 0.9]), 0, 0, 0)
    assert len(faults) == 1
