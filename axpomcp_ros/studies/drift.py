"""Whether a recording still fits a site's model: are people about as often as it expects, and in the same places?"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import centre_of
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.perception.looks import Look
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.studies.outcomes import ratio_margin

SHORTEST = 300.0  # seconds; in less, an ordinary day cannot be told from a busy one
FEWEST, MOST = 0.5, 1.55  # the people that an ordinary day may have, for each that the model expects
ODD = 4.0  # how many times busier than expected a segment must be to count as a new place to work
# People stay in one place for minutes on end, so a short recording must differ by more. To what it takes of an endless
# one, the second figure is added for one of ten minutes, and less by the root of its length.
SIGNIFICANT = 1.0, 0.5  # the lower end of the interval of the finds over those expected
MOSTLY = 0.4, 0.3  # the share of the finds that are in new places
FEWEST_FINDS = 100
SPELL, MOST_SPELLS = 30.0, 4096  # seconds, for each of which finds are added up
APART = 4.0  # metres between the places that are named
NAMED = 3


class Place(NamedTuple):
    x: float
    y: float
    found: float  # the share of the looks that found somebody
    expected: float


@dataclass(frozen=True)
class Drift:
    flagged: bool
    kind: str  # fits, busier, quieter, moved or too_short
    people: float  # how many times as many were about as the model expects
    places: list[Place]  # where it differs most, if flagged
    never_seen: float  # the share of the looks that were at segments which calibration never saw

    @property
    def sentence(self) -> str:
        ratio = f"there were about {self.people:.2g} times as many people as the model expects"
        if self.kind == "too_short":
            return f"Drift cannot be judged from less than {SHORTEST / 60:g} minutes of recording; {ratio}."
        if not self.flagged:
            return f"No drift: {ratio}."
        places = "; ".join(
            f"({p.x:g}, {p.y:g}), {p.found:.0%} of the time against {p.expected:.0%}" for p in self.places
        )
        what = "people now work in other places" if self.kind == "moved" else ratio
        return f"DRIFT: {what}. It differs most around {places}. Add this recording with `calibrate`."


class DriftTally:
    def __init__(self, model: Site) -> None:
        usual = model.recorded.finds if model.recorded else 1.0
        self._expected = {
            segment: min(usual * float(prior @ model.busy), 0.99) for segment, prior in model.priors.items()
        }
        self._newest: tuple[float, Look] | None = None
        self._seconds, self._length = 0.0, SPELL  # in all, and of a spell
        self._looks, self._finds = Counter[int](), Counter[int]()  # by segment
        self._spells: dict[int, np.ndarray] = {}  # the finds, and those expected

    @staticmethod
    def of(model: SpeedModel) -> "DriftTally | None":
        return DriftTally(model) if isinstance(model, Site) and model.calibrated and model.priors else None

    def add(self, observer: Observer) -> None:
        if (look := observer.course.looks.newest) and look is not self._newest:
            self.add_look(look)

    def add_look(self, look: tuple[float, Look]) -> None:
        self._seconds += min(abs(look[0] - self._newest[0]), 10) if self._newest else 0
        self._newest, totals = look, self._spell()
        self._looks.update(look[1].keys())
        known = [segment for segment in look[1] if segment in self._expected]
        found = [segment for segment in known if look[1][segment]]
        self._finds.update(found)
        totals += len(found), sum(self._expected[segment] for segment in known)

    def _spell(self) -> np.ndarray:
        """In a long recording they are joined in pairs, so that they take no more memory."""
        if self._seconds >= MOST_SPELLS * self._length:
            halves, self._spells, self._length = self._spells, {}, 2 * self._length
            for index, totals in halves.items():
                self._spells[index // 2] = self._spells.get(index // 2, 0) + totals
        return self._spells.setdefault(int(self._seconds // self._length), np.zeros(2))

    def result(self) -> Drift:
        people, spells = self._people(), np.reshape([*self._spells.values()], (-1, 2))
        kind = self._kind(spells, people) if self._seconds >= SHORTEST else "too_short"
        flagged = kind not in ("fits", "too_short")
        unknown = sum(count for segment, count in self._looks.items() if segment not in self._expected)
        places = self._places(-1 if kind == "quieter" else 1) if flagged else []
        return Drift(flagged, kind, people, places, unknown / max(self._looks.total(), 1))

    def _people(self) -> float:
        """A look finds somebody or nobody, so with k times the people, its chance of nobody is taken to the power k."""
        known = [segment for segment in self._looks if segment in self._expected]
        looks = np.array([self._looks[segment] for segment in known])
        nobody = 1 - np.array([self._expected[segment] for segment in known])
        factors = np.geomspace(0.01, 100, 400)
        finds = [float(looks @ (1 - nobody**factor)) for factor in factors]
        return float(np.interp(self._finds.total(), finds, factors)) if known else 1.0

    def _kind(self, spells: np.ndarray, people: float) -> str:
        finds, expected = spells.sum(axis=0)
        if max(finds, expected) < FEWEST_FINDS:
            return "fits"
        shortness = math.sqrt(600 / self._seconds)
        least, mostly = (endless + more * shortness for endless, more in (SIGNIFICANT, MOSTLY))
        ratio, margin = finds / expected, ratio_margin(spells)
        if people > MOST and ratio - margin > least:
            return "busier"
        odd = [count for segment, count in self._finds.items() if count > ODD * self._expectation(segment)]
        if finds >= FEWEST_FINDS and sum(odd) > mostly * finds:
            return "moved"
        return "quieter" if people < FEWEST and ratio + margin < 1 / least else "fits"

    def _expectation(self, segment: int) -> float:
        return self._expected[segment] * self._looks[segment]

    def _places(self, sign: int) -> list[Place]:
        """Those with the most finds too many; or, with a sign of -1, too few."""
        known = [segment for segment in self._looks if segment in self._expected]
        surplus = {segment: sign * (self._finds[segment] - self._expectation(segment)) for segment in known}
        places: list[Place] = []
        for segment in sorted(known, key=surplus.__getitem__, reverse=True):
            centre = centre_of(segment)
            if len(places) < NAMED and surplus[segment] > 0 and all(math.dist(centre, p[:2]) > APART for p in places):
                places.append(Place(*centre, self._finds[segment] / self._looks[segment], self._expected[segment]))
        return places
