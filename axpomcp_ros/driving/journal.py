"""Sums up what the shield did in a few light messages. The files in `bags/msg` say what their fields mean."""

import math
import secrets
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from axpomcp_ros.driving.accounts import Moment, account
from axpomcp_ros.driving.blame import FAULTS, blame
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.paths import CREEP
from axpomcp_ros.shield.gate import Ruling

FORMAT = 1
PERIOD, ROW, PEOPLE = 5.0, 0.5, 1.0  # seconds of an entry, between its verdicts, and between its people
GAP = 2.0  # seconds with no news, which count as not recorded
CHORD = 0.2  # metres of the way that are measured at once, so that the jitter of the pose adds nothing
BEFORE = 5.5  # seconds that are kept for the account of a near miss
MOST_PEOPLE = 40  # in a row of the journal; the nearest

Fields = dict[str, Any]  # of a message


class _Unexpected(NamedTuple):
    outside: float
    place: tuple[float, float, float]  # time, x and y
    rule: str


class _Entry:
    def __init__(self, stamp: float, floor: tuple[str, str], forecast: float) -> None:
        self.stamp, self.floor, self.forecast = stamp, floor, forecast  # the last as of its beginning
        self.metres = self.overruled = 0.0
        self.near_misses = 0
        self.verdicts: list[tuple[float, ...]] = []
        self.causes: list[str] = []
        self.people: list[tuple[float, float, float]] = []
        self.looks: list[tuple[float, dict[int, bool]]] = []
        self.unexpected: _Unexpected | None = None


class Journal:
    """Give it each of the observer's reports, and then each of the shield's rulings. `rules` are by level."""

    def __init__(
        self, observer: Observer, robot: str, on_entry: Callable[[Fields], None], on_near_miss: Callable[[Fields], None]
    ) -> None:
        assert isinstance(observer.model, Site)
        self._observer, self._model, self._robot = observer, observer.model, robot
        self._on_entry, self._on_near_miss = on_entry, on_near_miss
        self.rules: Sequence[str] = ()
        self._run, self._number = secrets.randbits(63), 0
        self._entry: _Entry | None = None
        self._ruling: Ruling | None = None
        self._progress: Progress | None = None
        self._now = self._row_at = self._people_at = -math.inf
        self._place = self._anchor = (0.0, 0.0)  # the robot's newest, and that up to which its way has been measured
        self._blame, self._lost = FAULTS, 0.0  # since the last row
        self._moments: deque[Moment] = deque(maxlen=1024)
        self._first_seen: dict[int, float] = {}  # by a person's id
        self._look, self._told = observer.course.looks.newest, observer.near_misses.count

    def on_ruling(self, ruling: Ruling) -> None:
        before, self._ruling = self._ruling, ruling
        self._lost += max(ruling.lost - before.lost, 0) if before else 0  # a new shield counts from nothing
        if (new := blame(self._model, ruling, self._progress, self._blame)) != self._blame:
            if self._lost:
                self._add_row()
            self._blame = new

    def advance(self, now: float, progress: Progress | None = None) -> None:
        """With a new report, the ruling in force is the settled answer to the one before."""
        observer = self._observer
        if not (observer.poses and self._ruling) or (now == self._now and not progress):
            return
        elapsed, pose = now - self._now, observer.poses[-1][1]
        x, y, _ = observer.view.corrected(pose) if observer.view else pose
        if not math.isfinite(x + y):
            return
        leap = math.dist(self._place, (x, y)) > 1 + 2 * self._model.mps[-1] * elapsed
        if self._entry and (not -GAP < elapsed < GAP or self._entry.floor != self._floor):
            self.flush()
        self._now, self._place = max(now, self._now) if elapsed > -GAP else now, (x, y)
        if leap or not -GAP < elapsed < GAP:
            self._anchor, self._row_at, self._people_at = self._place, -math.inf, -math.inf
            self._moments.clear()
        entry = self._entry = self._entry or _Entry(self._now, self._floor, observer.forecast)
        if progress:
            self._note_scan(entry, min(max(elapsed, 0), GAP))
            self._progress = progress
        stands = observer.measured.speed < CREEP
        if math.dist(self._anchor, self._place) >= (CHORD / 4 if stands else CHORD):
            self._measure(entry)
        if self._now - self._row_at >= ROW:
            self._add_row()
        if self._now - entry.stamp >= PERIOD or (stands and entry.metres >= CHORD):
            self.flush()

    def flush(self) -> None:
        """Sends the entry so far. A recording may end whenever the robot stands."""
        entry = self._entry
        if entry is None or self._now == entry.stamp:
            return
        self._add_row()
        unexpected, looks = entry.unexpected, entry.looks
        self._on_entry(
            self._heading(entry.stamp, entry.floor, self._number)
            | {
                "seconds": self._now - entry.stamp,
                "metres": entry.metres,
                "forecast": self._observer.forecast - entry.forecast,
                "near_misses": entry.near_misses,
                "verdicts": _table(entry.verdicts),
                "causes": " ".join(entry.causes),
                "people": _table(entry.people),
                "look_times": array("f", [stamp - entry.stamp for stamp, _ in looks]),
                "look_sizes": array("H", [len(look) for _, look in looks]),
                "segments": array("q", [segment for _, look in looks for segment in look]),
                "busy": array("B", [busy for _, look in looks for busy in look.values()]),
                "overruled": entry.overruled,
                "unexpected": _table([(*unexpected.place, unexpected.outside)] if unexpected else []),
                "rule": unexpected.rule if unexpected else "",
            }
        )
        self._number, self._entry = self._number + 1, _Entry(self._now, self._floor, self._observer.forecast)

    @property
    def _floor(self) -> tuple[str, str]:
        site = self._observer.course.site
        return (site.name, site.file.walls) if site else ("", "")

    def _heading(self, stamp: float, floor: tuple[str, str], number: int) -> Fields:
        place = {"robot": self._robot, "site": floor[0], "walls": floor[1]}
        return {"format": FORMAT, "stamp": stamp, **place, "run": self._run, "number": number}

    def _measure(self, entry: _Entry) -> None:
        entry.metres, self._anchor = entry.metres + math.dist(self._anchor, self._place), self._place

    def _add_row(self) -> None:
        if self._entry and self._ruling:
            levels = self._ruling.requested, self._ruling.permitted
            self._entry.verdicts.append((self._now - self._entry.stamp, *self._place, self._lost, self._blame, *levels))
            self._entry.causes.append(self._ruling.cause)
            self._row_at, self._lost = self._now, 0.0

    def _note_scan(self, entry: _Entry, elapsed: float) -> None:
        observer, ruling, time = self._observer, self._ruling, self._now - entry.stamp
        assert ruling
        people = observer.sensors.people.tolist()
        self._moments.append(Moment(self._now, self._place, ruling, people))
        while self._moments[0].stamp < self._now - BEFORE:
            self._moments.popleft()
        if len(self._first_seen) > 1024:
            recent = {row[4] for moment in self._moments for row in moment.people}
            self._first_seen = {person: stamp for person, stamp in self._first_seen.items() if person in recent}
        for row in people:
            self._first_seen.setdefault(row[4], self._now)
        if self._now - self._people_at >= PEOPLE:
            nearest = sorted(people, key=lambda row: math.dist(row[:2], self._place))[:MOST_PEOPLE]
            self._people_at, entry.people = self._now, entry.people + [(time, x, y) for x, y, *_ in nearest]
        if (look := observer.course.looks.newest) and look is not self._look:
            self._look = look
            entry.looks.append(look)
        self._note_unexpected(entry, ruling, elapsed)
        for found in [each for each in observer.witness.found if each.number > self._told]:
            self._told, entry.near_misses = found.number, entry.near_misses + 1
            heading = self._heading(found.view.stamp, entry.floor, found.number)
            self._on_near_miss(heading | account(found, self._moments, self._first_seen, self._model, self.rules))

    def _note_unexpected(self, entry: _Entry, ruling: Ruling, elapsed: float) -> None:
        asked_for = list(zip(ruling.outside, self.rules, strict=False))[: ruling.requested + 1]
        outside, rule = max(asked_for, default=(0.0, ""))
        if outside > 0:
            entry.overruled += elapsed
            found = _Unexpected(outside, (self._now - entry.stamp, *self._place), rule)
            entry.unexpected = max(found, entry.unexpected or found)


def _table(rows: Iterable[Sequence[float]]) -> array:
    return array("d", [number for row in rows for number in row])
