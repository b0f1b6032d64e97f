"""Counts what recorded drives showed of a site. Memory grows with the floor that was seen, not with their length."""

import math
from collections import Counter
from collections.abc import Iterable

from axpomcp_ros.calibration.events import Collided, Event
from axpomcp_ros.calibration.playback import Playback, Reported
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.basis import MAX_PLACES
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import segment_at
from axpomcp_ros.models.trip import UNSEEN
from axpomcp_ros.perception import looks
from axpomcp_ros.perception.near_misses import ENCOUNTER
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.occupancy import Map

MOSTLY = 0.5  # of the beams
FEWEST_SCANS = 50  # on the site's floor; so many may come before a bag's own map does
MARK = 3  # visits that a marked collision counts as, in which every look finds somebody

Looked = tuple[int, int, int]  # a segment, and the looks that found it quiet and busy


class SiteTally:
    def __init__(self, model: Site) -> None:
        self.model = model
        self.visits = Counter[Looked]()  # each is the looks of one spell in which a difficulty is taken to hold
        self.places: set[tuple[float, float]] = set()  # of the marked collisions, to the nearest half metre
        self.metres = self.seconds = 0.0  # driven
        self.marks = 0  # on the collision topic
        self.scans = self.sparse = self.unseen = 0

    @property
    def busy_share(self) -> float:
        """Of the looks."""
        taken = sum(count * (quiet + busy) for (_, quiet, busy), count in self.visits.items())
        return sum(count * busy for (_, _, busy), count in self.visits.items()) / max(taken, 1)

    def add_drive(self, events: Iterable[Event], settings: Sensing, static: Map | None = None) -> None:
        """Through the same Observer as on the robot. What was seen on another floor is left out."""
        observer = Observer(self.model, settings)
        playback, spell = Playback(observer), Counter[tuple[int, bool]]()
        newest, begun, marked = None, -math.inf, -math.inf
        elsewhere = 0  # scans
        for event in playback.play(events, static):
            if observer.course.site is None:
                elsewhere += isinstance(event, Reported)
                continue
            if isinstance(event, Collided) and (view := observer.view) and abs(view.stamp - marked) > ENCOUNTER:
                marked = view.stamp
                self._add_mark(view.robot.x, view.robot.y)
            if not isinstance(event, Reported):
                continue
            self.unseen += bool(event.progress and UNSEEN in event.progress.trip.sights)
            if (look := observer.course.looks.newest) and look is not newest:
                newest = look
                if abs(look[0] - begun) >= looks.MEMORY:
                    self._add_visits(spell)
                    begun = look[0]
                spell.update(() if event.sparse else look[1].items())
        self._add_visits(spell)
        if elsewhere and playback.scans - elsewhere < FEWEST_SCANS:
            raise InputError("was not recorded on this site's map: the map in it is of another floor")
        if playback.unmapped > MOSTLY * playback.scans:
            raise InputError("was not recorded on this site's map: most of what the laser sees is not on it")
        self.metres, self.seconds = self.metres + playback.metres, self.seconds + playback.seconds
        self.scans, self.sparse = self.scans + playback.scans, self.sparse + playback.sparse

    def _add_visits(self, spell: Counter[tuple[int, bool]]) -> None:
        self.visits.update((segment, spell[segment, False], spell[segment, True]) for segment in {s for s, _ in spell})
        spell.clear()

    def _add_mark(self, x: float, y: float) -> None:
        self.marks += 1
        self.visits[segment_at(x, y), 0, round(looks.MEMORY / looks.PERIOD)] += MARK
        if len(self.places) < MAX_PLACES:
            self.places.add((round(2 * x) / 2, round(2 * y) / 2))
