"""Counts what recorded drives showed of a site. Memory grows with the floor that was seen, not with their length."""

import math
from collections import Counter
from collections.abc import Iterable

from axpomcp_ros.calibration.events import Collided, Event
from axpomcp_ros.calibration.hindsight import Hindsight, Trial
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.basis import MAX_PLACES
from axpomcp_ros.models.site import Site
from axpomcp_ros.perception import looks
from axpomcp_ros.perception.courses import SiteCourse
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.occupancy import Map

MOSTLY = 0.5  # of the beams

Looked = tuple[int, int, int]  # a segment, and the looks that found it quiet and busy


class SiteTally:
    def __init__(self, model: Site) -> None:
        self.model = model
        self.visits = Counter[Looked]()  # each is the looks of one spell in which a difficulty is taken to hold
        self.trials = Counter[tuple[int, int, Looked]]()  # by level, sight and the evidence at the time
        self.near_misses = Counter[tuple[int, int]]()  # by level and sight
        self.places: set[tuple[float, float]] = set()  # of the near misses at top speed, to the nearest half metre
        self.metres = self.seconds = 0.0  # driven
        self.marks = 0  # on the collision topic
        self.scans = self.sparse = 0

    def add_drive(self, events: Iterable[Event], settings: Sensing, static: Map | None = None) -> None:
        """Through the same Observer as on the robot. `static` and any recorded map must be the site's."""
        observer = Observer(self.model, settings)
        assert isinstance(observer.course, SiteCourse)
        hindsight, spell = Hindsight(observer), Counter[tuple[int, bool]]()
        newest, begun = None, -math.inf
        for event in hindsight.play(events, static):
            if isinstance(event, Trial):
                self._add_trial(event)
            elif isinstance(event, Collided):
                self.marks += 1
            elif (look := observer.course.looks.newest) and look is not newest:
                newest = look
                if abs(look[0] - begun) >= looks.MEMORY:
                    self._add_visits(spell)
                    begun = look[0]
                spell.update(look[1].items())
        self._add_visits(spell)
        if hindsight.unmapped > MOSTLY * hindsight.scans:
            raise InputError("was not recorded on this site's map: most of what the laser sees is not on it")
        self.metres, self.seconds = self.metres + hindsight.metres, self.seconds + hindsight.seconds
        self.scans, self.sparse = self.scans + hindsight.scans, self.sparse + hindsight.sparse

    def _add_visits(self, spell: Counter[tuple[int, bool]]) -> None:
        self.visits.update((segment, spell[segment, False], spell[segment, True]) for segment in {s for s, _ in spell})
        spell.clear()

    def _add_trial(self, trial: Trial) -> None:
        trip, (x, y) = trial.progress.trip, trial.place
        if trial.begins[-1] and len(self.places) < MAX_PLACES:
            self.places.add((round(2 * x) / 2, round(2 * y) / 2))
        for step, (is_open, begins) in enumerate(zip(trial.open, trial.begins, strict=True)):
            level, sight = step + 1, max(trip.sights[: step + 1])
            self.trials[level, sight, (trip.segments[step], trip.quiet[step], trip.busy[step])] += is_open
            self.near_misses[level, sight] += begins
