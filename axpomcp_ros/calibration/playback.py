"""Plays a recording through an observer, with the way that the robot went on to take as its plan."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from axpomcp_ros.calibration.events import Event, Located, Outlined, Scanned
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.braking import TICK
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.perception.clouds import Cloud
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.view import View
from axpomcp_ros.site.occupancy import Map

CRUMB = 0.2  # metres between the poses that serve as a plan
LEAP = 3.0  # between two poses, beyond which the robot was not driven but put there
PARKED = 30.0  # seconds to wait for the robot to go on
MAX_WAITING, MAX_POINTS = 20_000, 20_000_000  # events, and the points of their clouds


class Planned(NamedTuple):
    points: np.ndarray  # where the robot went next; none if it stayed
    stamps: np.ndarray  # when it came to each of those
    driven: float  # metres since the plan before


class Reported(NamedTuple):
    view: View
    progress: Progress | None
    sparse: bool  # whether it came too long after the scan before to show what moves


def with_plans(events: Iterable[Event], reach: float) -> Iterator[Event | Planned]:
    """Holds the events back until the robot has gone `reach` metres on, and then gives that way as its plan."""
    waiting: deque[tuple[Event, int, float]] = deque()  # with the number of crumbs and the time so far
    crumbs: deque[tuple[float, float, float]] = deque()  # x, y and the stamp
    dropped, stamp, planned, points = 0, -math.inf, None, 0

    def release() -> Iterator[Event | Planned]:
        nonlocal dropped, planned, points
        event, count, _ = waiting.popleft()
        driven, points = 0.0, points - _points_of(event)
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
        points += _points_of(event)
        while waiting:
            _, count, since = waiting[0]
            ahead = (dropped + len(crumbs) - count) * CRUMB
            if ahead < reach and abs(stamp - since) < PARKED and len(waiting) < MAX_WAITING and points < MAX_POINTS:
                break
            yield from release()
    while waiting:
        yield from release()


def _points_of(event: Event) -> int:
    return event.beams.points.shape[1] if isinstance(event, Scanned) and isinstance(event.beams, Cloud) else 0


class Playback:
    def __init__(self, observer: Observer) -> None:
        self.observer = observer
        self.driving = False  # whether the robot is about to go on
        self.metres = self.seconds = 0.0
        self.scans = self.sparse = 0
        self.unmapped = 0.0  # the shares of each scan's beams that ended on something unmapped, added up
        self._faults = Counter[str]()  # scans, by reason
        self._view: View | None = None

    def play(self, events: Iterable[Event], static: Map | None) -> Iterator[Event | Reported]:
        """Each event once the observer has had it, and what it reports of each scan.

        `static` takes the place of any recorded map.
        """
        observer = self.observer
        if static:
            observer.on_map(static)
        for event in with_plans(events, observer.reach):
            if isinstance(event, Planned):
                observer.on_plan(event.points)
                self.driving = bool(len(event.points))
                self.metres += event.driven
                continue
            if isinstance(event, Located):
                observer.on_pose(*event)
            elif isinstance(event, Scanned):
                observer.on_scan(*event)
            elif isinstance(event, Outlined):
                observer.on_footprint(event.footprint)
            elif static is None and isinstance(event, Map):
                observer.on_map(event)
            yield event
            if observer.view and observer.view.follows(self._view):
                yield self._count(observer.view)
        if self._faults.total() > self.scans / 2:
            raise InputError(f"cannot be used: in most scans, {self._faults.most_common(1)[0][0]}")

    def _count(self, view: View) -> Reported:
        gap = max(view.stamp - self._view.stamp, 0) if self._view else 0
        self._view, progress = view, self.observer.report()
        sparse = not 0 < gap <= 3 * TICK
        self.scans, self.sparse = self.scans + 1, self.sparse + sparse
        self.seconds += min(gap, PARKED)
        self.unmapped += len(view.things.points) / sum(len(fan.ranges) for fan in view.fans)
        if progress and progress.fault:
            self._faults[progress.fault[1]] += 1
        return Reported(view, progress, sparse)
