"""Recorded decisions: the project's CSV, and the XES logs of XPOMCP's authors."""

from axpomcp_ros.traces.decisions import Decisions
from axpomcp_ros.traces.loading import load_traces

__all__ = ["Decisions", "load_traces"]
