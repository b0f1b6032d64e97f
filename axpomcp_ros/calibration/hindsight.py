"""Reads near misses out of a recording, for every speed, whatever speed was driven.

At each scan a robot is imagined at each speed, on the path that the recorded robot went on to take. A near miss
*begins* there if braking at once would have kept its stopping field empty in the scans that followed, and braking a
tick later would not. So each encounter counts once, for the last sight that could have averted it.
"""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from axpomcp_ros.calibration.events import Collided, Event, Located, Scanned
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.perception import fields
from axpomcp_ros.perception.lookout import View
from axpomcp_ros.perception.near_misses import ENCOUNTER
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.steps import TICK, sweeps
from axpomcp_ros.site.occupancy import Map

CRUMB = 0.2  # metres between the poses that serve as a plan
LEAP = 3.0  # between two poses, beyond which the robot was not driven but put there
PARKED = 30.0  # seconds to wait for the robot to go on
MAX_WAITING = 20_000  # events


class Planned(NamedTuple):
    points: np.ndarray  # where the robot went next; none if it stayed
    stamps: np.ndarray  # when it came to each of those
    driven: float  # metres since the plan before


class Trial(NamedTuple):
    """By speed level above the slowest."""

    progress: Progress
    place: tuple[float, float]
    open: list[bool]  # whether braking at once was still in time
    begins: list[bool]  # whether a near miss begins


def with_plans(events: Iterable[Event], reach: float) -> Iterator[Event | Planned]:
    """Holds the events back until the robot has gone `reach` metres on, and then gives that way as its plan."""
    waiting: deque[tuple[Event, int, float]] = deque()  # with the number of crumbs and the time so far
    crumbs: deque[tuple[float, float, float]] = deque()  # x, y and the stamp
    dropped, stamp, planned = 0, -math.inf, None

    def release() -> Iterator[Event | Planned]:
        nonlocal dropped, planned
        event, count, _ = waiting.popleft()
        driven = 0.0
        while dropped < count - 1:
            piece = math.dist(crumbs.popleft()[:2], crumbs[0][:2])
            dropped, driven = dropped + 1, driven + (piece if piece <= LEAP else 0)
        if planned != (news := (dropped, len(crumbs) > 2)):
            planned = news
            way = np.array(crumbs) if len(crumbs) > 2 else np.zeros((0, 3))
            yield Planned(way[:, :2], way[:, 2], driven)
        yield event

    for event in events:
        if isinstance(event, Located) and math.isfinite(sum(event.pose)):
            stamp, moved = event.stamp, math.dist(event.pose[:2], crumbs[-1][:2]) if crumbs else math.inf
            while waiting and moved > LEAP:
                yield from release()
            if moved >= CRUMB:
                crumbs.append((*event.pose[:2], stamp))
        waiting.append((event, dropped + len(crumbs), stamp))
        while waiting:
            _, count, since = waiting[0]
            ahead = (dropped + len(crumbs) - count) * CRUMB
            if ahead < reach and abs(stamp - since) < PARKED and len(waiting) < MAX_WAITING:
                break
            yield from release()
    while waiting:
        yield from release()


class Hindsight:
    """Plays one recording through an observer. With `marks`, a collision counts as a near miss at every speed."""

    def __init__(self, observer: Observer, *, marks: bool = True) -> None:
        self.observer, self.marks, speeds = observer, marks, observer.model.mps
        manoeuvres = [(speed, ordered) for ordered in (0.0, TICK) for speed in speeds[1:] or speeds]
        self._sweeps = sweeps(manoeuvres, speeds[0], observer.braking)
        self._span = float(self._sweeps.times.max())
        self._views: deque[View] = deque()
        self._pending: deque[tuple[float, Progress, np.ndarray]] = deque()  # with the stamp, and the path
        self._driving = False
        self._tried = self._marked = -math.inf  # the stamps of the last trial, and of the one before a collision
        self.metres = self.seconds = 0.0  # driven
        self.scans = self.sparse = 0
        self.unmapped = 0.0  # the shares of each scan's beams that ended on something unmapped, added up
        self._faults = Counter[str]()  # scans, by reason

    def play(self, events: Iterable[Event], static: Map | None) -> Iterator[Event | Trial]:
        """Each event once the observer has had it, and each trial once it is decided.

        `static` takes the place of any recorded map.
        """
        observer = self.observer
        if static:
            observer.on_map(static)
        for event in with_plans(events, observer.lookout.reach):
            if isinstance(event, Planned):
                observer.on_plan(event.points)
                self._driving = bool(len(event.points))
                self.metres += event.driven
                continue
            if isinstance(event, Located):
                observer.on_pose(*event)
            elif isinstance(event, Scanned):
                observer.on_scan(*event)
            elif isinstance(event, Collided):
                if self.marks and self._pending and abs(self._pending[0][0] - self._marked) > ENCOUNTER:
                    self._marked = self._pending[0][0]
            elif static is None:
                observer.on_map(event)
            yield event
            if observer.view and not (self._views and self._views[-1] is observer.view):
                yield from self._on_view(observer.view)
        if self._faults.total() > self.scans / 2:
            raise InputError(f"cannot be used: in most scans, {self._faults.most_common(1)[0][0]}")

    def _on_view(self, view: View) -> Iterator[Trial]:
        if self._views and view.stamp < self._views[-1].stamp:
            self._views.clear()
            self._pending.clear()
        gap = view.stamp - self._views[-1].stamp if self._views else 0
        if gap > 3 * TICK:
            self.sparse += 1
        self.seconds += min(gap, PARKED)
        self._views.append(view)
        while self._pending and self._pending[0][0] + self._span <= view.stamp:
            yield self._decide(*self._pending.popleft())
        while self._views[0].stamp < (self._pending[0][0] if self._pending else view.stamp):
            self._views.popleft()

        progress = self.observer.report()
        self.scans += 1
        self.unmapped += len(view.things.points) / len(view.fan.ranges)
        if progress and progress.fault:
            self._faults[progress.fault[1]] += 1
        elif progress and progress.step >= 0 and self._driving and abs(view.stamp - self._tried) > 0.9 * TICK:
            self._tried = view.stamp
            self._pending.append((view.stamp, progress, self.observer.path(view, self._sweeps.metres)))

    def _decide(self, stamp: float, progress: Progress, path: np.ndarray) -> Trial:
        levels = self._sweeps.manoeuvres[-1] // 2 + 1
        points = [view.things.bodies for view in self._views]
        stamps, ends = np.array([view.stamp for view in self._views]), np.cumsum([0, *map(len, points)])
        nearest = ((stamps[1:] + stamps[:-1]) / 2).searchsorted(stamp + self._sweeps.times)
        spans = np.column_stack([ends[nearest], ends[nearest + 1]])
        clearance = self.observer.course.clearance
        missed = fields.near_misses(np.concatenate(points), spans, self._sweeps, path, clearance)
        at_once, later = missed[:levels], missed[levels:]
        if stamp == self._marked:
            later = np.ones(levels, bool)
        return Trial(progress, (float(path[0, 0]), float(path[0, 1])), (~at_once).tolist(), (later & ~at_once).tolist())
