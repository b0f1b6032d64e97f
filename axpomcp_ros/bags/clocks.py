"""Finds scans and poses that were stamped by different clocks, which would put things in the wrong places."""

import statistics
from collections import deque

from axpomcp_ros.files.errors import InputError

APART = 0.5  # seconds; a slow laser's stamp is that of its first beam, and a few tenths old when it comes
IN_A_ROW = 100  # messages, which a passing delay does not last for


class Clocks:
    """Each scan is compared with the pose recorded before it, and each pose with the scan.

    A message that is much older than one that came before it shows an offset, however sparse either topic is.
    """

    def __init__(self) -> None:
        self._newest: dict[str, tuple[float, float]] = {}  # the stamp, and the time of recording
        self._seen = {"scan": 0, "pose": 0}
        self._behind = {"scan": 0, "pose": 0}
        self._in_a_row = {"scan": 0, "pose": 0}
        self._offsets = deque[float](maxlen=IN_A_ROW)  # to add to the scans' stamps

    def add(self, kind: str, stamp: float, recorded: float) -> None:
        other = self._newest.get("pose" if kind == "scan" else "scan")
        self._newest[kind] = stamp, recorded
        if other is None:
            return
        behind = other[0] - stamp > APART
        self._seen[kind] += 1
        self._behind[kind] += behind
        self._in_a_row[kind] = self._in_a_row[kind] + 1 if behind else 0
        if behind:
            (scan, scan_recorded), (pose, pose_recorded) = self._newest["scan"], self._newest["pose"]
            self._offsets.append((pose - pose_recorded) - (scan - scan_recorded))
        if self._in_a_row[kind] >= IN_A_ROW:
            raise self._error()

    def finish(self) -> None:
        if any(self._behind[kind] > max(self._seen[kind] / 2, 2) for kind in self._seen):
            raise self._error()

    def _error(self) -> InputError:
        offset = statistics.median(self._offsets)
        return InputError(
            f"its scans are stamped {abs(offset):,.1f} s {'behind' if offset > 0 else 'ahead of'} its poses, so their "
            f"clocks differ. Synchronise them, or give --scan-offset {offset:.2f}. If the stamps are right, and one "
            "topic only reached the recorder late, give --scan-offset 0"
        )
