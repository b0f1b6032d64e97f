"""Counts what recordings showed of a site, hour by hour: from their scans, or from the robots' journals."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from axpomcp_ros.calibration.events import Collided, Event
from axpomcp_ros.calibration.playback import Playback, Reported
from axpomcp_ros.calibration.seen import Seen
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.basis import MAX_PLACES
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import segment_at
from axpomcp_ros.models.trip import UNSEEN
from axpomcp_ros.perception import looks
from axpomcp_ros.perception.looks import Look
from axpomcp_ros.perception.near_misses import ENCOUNTER
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.occupancy import Map

MOSTLY = 0.5  # of the beams
FEWEST_SCANS = 50  # on the site's floor; so many may come before a bag's own map does
MARK = 3  # visits that a marked collision counts as, in which every look finds somebody
HOUR, CALENDAR = 3600, 1e9  # seconds; and the stamp below which a clock is a simulator's own, and tells no date

Looked = tuple[int, int, int]  # a segment, and the looks that found it quiet and busy


class Hour(NamedTuple):
    stamp: float  # at which it begins
    run: str  # if its clock is its own


def looks_in(entry: Any) -> Iterator[tuple[float, Look]]:
    """Of a Journal message, each with its stamp."""
    segments, busy, first = entry.segments.tolist(), entry.busy.tolist(), 0
    for time, size in zip(entry.look_times.tolist(), entry.look_sizes.tolist(), strict=True):
        yield (
            entry.stamp + time,
            dict(zip(segments[first : first + size], map(bool, busy[first : first + size]), strict=True)),
        )
        first += size


class SiteTally:
    def __init__(self, model: Site) -> None:
        self.model, self.seen = model, Seen(model.file.weighing.seen if model.file.weighing else ())
        # Each visit is the looks of one spell in which a difficulty is taken to hold.
        self.hours = defaultdict[Hour, Counter[Looked]](Counter)
        self._spells: dict[str, tuple[float, Counter[tuple[int, bool]]]] = {}  # by run, with when each began
        self.places: set[tuple[float, float]] = set()  # of the marked collisions, to the nearest half metre
        self.metres = self.seconds = 0.0  # driven
        self.marks = 0  # on the collision topic
        self.scans = self.sparse = self.unseen = 0

    @property
    def visits(self) -> Counter[Looked]:
        found = Counter[Looked]()
        for visits in self.hours.values():
            found.update(visits)
        return found

    def add_journal(self, entries: Iterable[Any]) -> None:
        """Of any robots. What was seen on another floor is left out."""
        floors = set()
        for entry in entries:
            own, run = entry.walls == self.model.file.walls, f"{entry.run:x}"
            floors.add("" if own else entry.site or "a floor with no site")
            if self.seen.is_new(run, entry.number) and own:
                self.metres, self.seconds = self.metres + entry.metres, self.seconds + entry.seconds
                for stamp, look in looks_in(entry):
                    self._add_look(run, stamp, look)
        if "" not in floors:
            raise InputError(f"was not recorded on this site's map, but on {', '.join(sorted(floors))}")
        self._end_spells()

    def add_drive(self, events: Iterable[Event], settings: Sensing, static: Map | None = None) -> None:
        """Through the same Observer as on the robot. What was seen on another floor is left out."""
        drive = SiteTally(self.model)
        name = drive._play(events, Observer(self.model, settings), static)
        if not self.seen.is_new(name, 0):
            return
        for (stamp, own_clock), visits in drive.hours.items():
            self.hours[Hour(stamp, own_clock and name)].update(visits)
        self.places |= drive.places
        for total in ("metres", "seconds", "marks", "scans", "sparse", "unseen"):
            setattr(self, total, getattr(self, total) + getattr(drive, total))

    def _play(self, events: Iterable[Event], observer: Observer, static: Map | None) -> str:
        """Gives a name that only the same drive has."""
        playback, run, digest = Playback(observer), "drive", hashlib.sha256()
        newest, marked, elsewhere = None, -math.inf, 0
        for event in playback.play(events, static):
            if observer.course.site is None:
                elsewhere += isinstance(event, Reported)
            elif isinstance(event, Collided) and (view := observer.view) and abs(view.stamp - marked) > ENCOUNTER:
                marked = view.stamp
                self._add_mark(run, view.stamp, view.robot.x, view.robot.y)
            elif isinstance(event, Reported):
                self.unseen += bool(event.progress and UNSEEN in event.progress.trip.sights)
                if (look := observer.course.looks.newest) and look is not newest:
                    newest = look
                    digest.update(repr(look).encode() + event.view.fans[0].ranges.tobytes())
                    self._add_look(run, look[0], {} if event.sparse else look[1])
        if elsewhere and playback.scans - elsewhere < FEWEST_SCANS:
            raise InputError("was not recorded on this site's map: the map in it is of another floor")
        if playback.unmapped > MOSTLY * playback.scans:
            raise InputError("was not recorded on this site's map: most of what the laser sees is not on it")
        self._end_spells()
        self.metres, self.seconds, self.scans, self.sparse = (
            playback.metres,
            playback.seconds,
            playback.scans,
            playback.sparse,
        )
        return digest.hexdigest()[:16]

    def _add_look(self, run: str, stamp: float, look: Look) -> None:
        if run in self._spells and abs(stamp - self._spells[run][0]) >= looks.MEMORY:
            self._end_spell(run)
        self._spells.setdefault(run, (stamp, Counter()))[1].update(look.items())

    def _end_spell(self, run: str) -> None:
        begun, spell = self._spells.pop(run)
        if spell:
            segments = {segment for segment, _ in spell}
            self._visits_at(run, begun).update((each, spell[each, False], spell[each, True]) for each in segments)

    def _end_spells(self) -> None:
        for run in list(self._spells):
            self._end_spell(run)

    def _add_mark(self, run: str, stamp: float, x: float, y: float) -> None:
        self.marks += 1
        self._visits_at(run, stamp)[segment_at(x, y), 0, round(looks.MEMORY / looks.PERIOD)] += MARK
        if len(self.places) < MAX_PLACES:
            self.places.add((round(2 * x) / 2, round(2 * y) / 2))

    def _visits_at(self, run: str, stamp: float) -> Counter[Looked]:
        return self.hours[Hour(stamp // HOUR * HOUR, run if stamp < CALENDAR else "")]
