"""What the shield did, added up over any robots and days. Memory grows only with the floor and the near misses."""

import datetime
import heapq
import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.calibration.seen import Seen
from axpomcp_ros.calibration.site_tally import looks_in
from axpomcp_ros.driving.blame import BLAMES
from axpomcp_ros.models.site import Site
from axpomcp_ros.studies.drift import DriftTally
from axpomcp_ros.studies.story import story

CELL = 1.0  # metres; lost time is added up over squares of this size
BATCH = 2000  # entries whose verdicts are added up at once
PICTURED, UNEXPECTED = 40, 20  # that are kept: the messages of the fastest near misses, and the worst decisions


@dataclass
class Totals:
    metres: float = 0.0
    seconds: float = 0.0
    forecast: float = 0.0
    overruled: float = 0.0  # seconds in which the planner asked for what the rules forbid
    near_misses: int = 0
    lost: np.ndarray = field(default_factory=lambda: np.zeros(len(BLAMES)))  # seconds, by blame

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


class NearMiss(NamedTuple):
    stamp: float
    robot: str
    site: str
    x: float
    y: float
    speed: float
    gap: float
    seen_for: float
    account: list[str]


class Unexpected(NamedTuple):
    outside: float
    stamp: float
    robot: str
    site: str
    x: float
    y: float
    rule: str


@dataclass
class Floor:
    name: str  # of its site
    drift: DriftTally | None
    lost: dict[complex, np.ndarray] = field(default_factory=dict)  # by the corner of each cell driven in, and by blame
    near_misses: list[tuple[float, float]] = field(default_factory=list)


class Fleet:
    """It takes the messages Journal and NearMiss in any order. Days are in this machine's time zone.

    `sites` are held against the looks that were taken on them.
    """

    def __init__(self, sites: list[Site]) -> None:
        self._sites, self.seen = {site.file.walls: site for site in sites}, Seen()
        self._totals: dict[tuple[str, str], Totals] = {}  # by day and robot
        self._waiting: dict[tuple[str, str, str], list[np.ndarray]] = {}  # verdicts, by day, robot and floor
        self._entries = 0
        self.floors: dict[str, Floor] = {}  # by their maps' fingerprints
        self.near_misses: list[NearMiss] = []
        self._accounts: list[tuple[float, int, Any]] = []
        self._unexpected: list[Unexpected] = []
        self.sent = 0  # near misses, as the journals count them

    def add_entry(self, m: Any) -> None:
        if not self.seen.is_new(f"{m.run:x}", m.number):
            return
        key, floor = (_day(m.stamp), m.robot), self._floor(m)
        totals = self._totals.get(key) or self._totals.setdefault(key, Totals())
        totals.metres, totals.seconds = totals.metres + m.metres, totals.seconds + m.seconds
        totals.forecast, totals.overruled = totals.forecast + m.forecast, totals.overruled + m.overruled
        self._waiting.setdefault((*key, m.walls), []).append(np.array(m.verdicts))
        self.sent, self._entries = self.sent + m.near_misses, self._entries + 1
        if len(m.unexpected):
            time, x, y, outside = m.unexpected.tolist()
            _keep(self._unexpected, Unexpected(outside, m.stamp + time, m.robot, m.site, x, y, m.rule), UNEXPECTED)
        if floor.drift:
            for look in itertools.islice(looks_in(m), 1):  # the next ones would say much the same
                floor.drift.add_look(look)
        if self._entries % BATCH == 0:
            self._add_verdicts()

    def add_near_miss(self, m: Any) -> None:
        if self.seen.is_new(f"{m.run:x} near miss", m.number):
            self.near_misses.append(
                NearMiss(m.stamp, m.robot, m.site, m.x, m.y, m.speed, m.gap, m.seen_for, list(story(m)))
            )
            self._totals.setdefault((_day(m.stamp), m.robot), Totals()).near_misses += 1
            self._floor(m).near_misses.append((m.x, m.y))
            _keep(self._accounts, (m.speed, -len(self.near_misses), m), PICTURED)

    def finish(self) -> "Fleet":
        self._add_verdicts()
        self.near_misses.sort()
        return self

    @property
    def total(self) -> Totals:
        return sum(self._totals.values(), Totals())

    @property
    def days(self) -> dict[str, Totals]:
        return self._totals_by(0)

    @property
    def robots(self) -> dict[str, Totals]:
        return self._totals_by(1)

    @property
    def accounts(self) -> list[Any]:
        """The messages of the fastest near misses, the fastest first."""
        return [message for *_, message in sorted(self._accounts, reverse=True)]

    @property
    def unexpected(self) -> list[Unexpected]:
        return sorted(self._unexpected, reverse=True)

    def _totals_by(self, part: int) -> dict[str, Totals]:
        found: dict[str, Totals] = {}
        for key, totals in self._totals.items():
            found[key[part]] = found.get(key[part], Totals()) + totals
        return dict(sorted(found.items()))

    def _floor(self, m: Any) -> Floor:
        if m.walls not in self.floors:
            site = self._sites.get(m.walls)
            self.floors[m.walls] = Floor(site.name if site else m.site, DriftTally.of(site) if site else None)
        return self.floors[m.walls]

    def _add_verdicts(self) -> None:
        for (day, robot, walls), tables in self._waiting.items():
            _, x, y, lost, blames, *_ = np.concatenate(tables).reshape(-1, 7).T
            cells, rows = np.unique((np.floor(x / CELL) + 1j * np.floor(y / CELL)) * CELL, return_inverse=True)
            sums = np.zeros((len(cells), len(BLAMES)))
            np.add.at(sums, (rows, blames.astype(int)), lost)
            self._totals[day, robot].lost += sums.sum(axis=0)
            known = self.floors[walls].lost
            for cell, own in zip(cells.tolist(), sums, strict=True):
                known[cell] = known.get(cell, 0) + own
        self._waiting.clear()


def _day(stamp: float) -> str:
    return datetime.date.fromtimestamp(stamp).isoformat()


def _keep(largest: list[Any], item: Any, count: int) -> None:
    (heapq.heappush if len(largest) < count else heapq.heappushpop)(largest, item)
