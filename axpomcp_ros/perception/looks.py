"""A site's segment observations: now and then, whether somebody is about in each segment that is in view."""

import math
from collections import Counter, deque

import numpy as np

from axpomcp_ros.models.site_file import SEGMENT, segment_at
from axpomcp_ros.perception.lookout import RANGE
from axpomcp_ros.perception.view import View
from axpomcp_ros.perception.walls import Walls

PERIOD = 2.0  # seconds between looks, so that ten scans are not ten proofs
MEMORY = 20.0  # seconds for which a segment's difficulty is taken to hold
ABOUT = 2.0  # metres from a segment's centre within which somebody counts
IN_VIEW = 0.25  # the share of a segment's floor that must be seen

Look = dict[int, bool]  # for each segment in view, whether it was busy

_SPAN = np.arange(-round(RANGE / SEGMENT) + 1, round(RANGE / SEGMENT)) * SEGMENT
_CENTRES = np.array([(x, y) for x in _SPAN for y in _SPAN])
_PROBES = np.array([(x, y) for x in (-3, -1, 1, 3) for y in (-3, -1, 1, 3)]) * SEGMENT / 8


class Looks:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, Look]] = deque()
        self._counts = Counter[tuple[int, bool]]()

    @property
    def newest(self) -> tuple[float, Look] | None:
        return self._recent[-1] if self._recent else None

    @property
    def segments(self) -> list[int]:
        """Those that have had a recent look."""
        return sorted({segment for segment, _ in self._counts})

    def counts(self, segment: int) -> tuple[int, int]:
        """The recent looks that found it quiet, and busy."""
        return self._counts[segment, False], self._counts[segment, True]

    def add(self, view: View, walls: Walls) -> None:
        if 0 <= view.stamp - (self._recent[-1][0] if self._recent else -math.inf) < PERIOD:
            return
        while self._recent and not 0 <= view.stamp - self._recent[0][0] < MEMORY:
            self._recent.popleft()
        self._recent.append((view.stamp, _look(view, walls)))
        self._counts = Counter(pair for _, look in self._recent for pair in look.items())


def _look(view: View, walls: Walls) -> Look:
    centres = _CENTRES + (np.floor(np.array(view.robot[:2]) / SEGMENT) + 0.5) * SEGMENT
    probes = (centres[:, None] + _PROBES).reshape(-1, 2)
    floor = ~walls.near(probes, 0).reshape(len(centres), -1)
    seen = view.sees(probes).reshape(floor.shape) & floor
    centres = centres[seen.sum(axis=1) > IN_VIEW * floor.sum(axis=1)]
    busy = (np.linalg.norm(centres[:, None] - view.walkers[:, :2], axis=2) <= ABOUT).any(axis=1)
    return {segment_at(x, y): found for (x, y), found in zip(centres.tolist(), busy.tolist(), strict=True)}
