"""From paths to decisions."""

from axpomcp_ros.files.errors import located
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.models import Model
from axpomcp_ros.traces.csv_trace import read_csv_trace
from axpomcp_ros.traces.decisions import Decisions
from axpomcp_ros.traces.xes_trace import read_xes_trace


def load_traces(model: Model, *paths: PathLike) -> Decisions:
    """Reads decisions that were made in a `model`. Each of the `paths` is a CSV trace or an XES log, or one gzipped."""
    parts = []
    for path in paths:
        read = read_xes_trace if str(path).lower().endswith((".xes", ".xes.gz")) else read_csv_trace
        with located(path):
            parts.append(read(path, model))
    return Decisions.joined(parts)
