"""Reads near misses out of a recording of a route, for every speed, whatever speed was driven.

At each scan a robot is imagined at each speed, on the path that the recorded robot went on to take. A near miss
*begins* there if braking at once would have kept its stopping field empty in the scans that followed, and braking a
tick later would not. So each encounter counts once, for the last sight that could have averted it.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from axpomcp_ros.calibration.playback import Playback
from axpomcp_ros.models.braking import TICK
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.perception import fields
from axpomcp_ros.perception.steps import sweeps
from axpomcp_ros.perception.view import View


class Trial(NamedTuple):
    progress: Progress
    begins: list[bool]  # by speed level above the slowest: whether a near miss begins


class Hindsight:
    def __init__(self, playback: Playback) -> None:
        self._playback, self._observer, speeds = playback, playback.observer, playback.observer.model.mps
        manoeuvres = [(speed, ordered) for ordered in (0.0, TICK) for speed in speeds[1:] or speeds]
        self._sweeps = sweeps(manoeuvres, speeds[0], self._observer.braking)
        self._span = float(self._sweeps.times.max())
        self._views: deque[View] = deque()
        self._pending: deque[tuple[float, Progress, np.ndarray]] = deque()  # with the stamp, and the path
        self._tried = -math.inf  # the stamp of the last trial

    def on_report(self, view: View, progress: Progress | None) -> Iterator[Trial]:
        """Gives the trials that this view decides."""
        if self._views and view.stamp < self._views[-1].stamp:
            self._views.clear()
            self._pending.clear()
        self._views.append(view)
        while self._pending and self._pending[0][0] + self._span <= view.stamp:
            yield self._decide(*self._pending.popleft())
        while self._views[0].stamp < (self._pending[0][0] if self._pending else view.stamp):
            self._views.popleft()
        sound = progress and not progress.fault and progress.step >= 0
        if progress and sound and self._playback.driving and abs(view.stamp - self._tried) > 0.9 * TICK:
            self._tried = view.stamp
            self._pending.append((view.stamp, progress, self._observer.path(view, self._sweeps.metres)))

    def _decide(self, stamp: float, progress: Progress, path: np.ndarray) -> Trial:
        levels = self._sweeps.manoeuvres[-1] // 2 + 1
        points = [view.things.bodies for view in self._views]
        stamps, ends = np.array([view.stamp for view in self._views]), np.cumsum([0, *map(len, points)])
        nearest = ((stamps[1:] + stamps[:-1]) / 2).searchsorted(stamp + self._sweeps.times)
        spans = np.column_stack([ends[nearest], ends[nearest + 1]])
        missed = fields.near_misses(np.concatenate(points), spans, self._sweeps, path, self._observer.body)
        return Trial(progress, (missed[levels:] & ~missed[:levels]).tolist())
