"""The time and the near misses of one way of driving a recording, with their 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from axpomcp_ros.studies.ghost import Ghost

CONFIDENCE = 0.95
BATCHES = 8  # parts of the recording that count as independent; long, since people linger


@dataclass(frozen=True)
class Outcome:
    seconds: float  # for the recording's whole path
    seconds_interval: tuple[float, float] | None  # None if the recording is too short for one
    near_misses_per_km: float
    near_misses_interval: tuple[float, float]
    places: list[tuple[float, float]]  # of the first ghost's near misses


def outcome(ghosts: Sequence[Ghost], metres: float, *, slowest: bool = False) -> Outcome:
    """The ghosts have driven one path among the same people, so together they count as the evidence of one."""
    stretches = sorted({stretch for ghost in ghosts for stretch in ghost.times})
    totals = np.array([[ghost.times.get(stretch, (0, 0)) for stretch in stretches] for ghost in ghosts]).sum(axis=0)
    pace, interval = float(totals[:, 1].sum() / totals[:, 0].sum()), None
    if len(stretches) >= BATCHES:
        margin = ratio_margin(totals[:, ::-1])
        interval = max(pace - margin, 0) * metres, (pace + margin) * metres
    count = float(np.mean([len(ghost.near_misses) for ghost in ghosts]))
    km = max(float(np.mean([ghost.judged for ghost in ghosts])), 1e-3) / 1000
    low, high = (0.0, 0.0) if slowest else poisson_interval(count)
    return Outcome(pace * metres, interval, count / km, (low / km, high / km), ghosts[0].near_misses)


def ratio_margin(pairs: np.ndarray) -> float:
    """Half the interval of a ratio of two sums, given as [entry in time, (above, below)]. By batch means."""
    above, below = np.array([batch.sum(axis=0) for batch in np.array_split(pairs, BATCHES)]).T
    error = np.std(above - above.sum() / below.sum() * below, ddof=1) / below.mean() / np.sqrt(BATCHES)
    return float(special.stdtrit(BATCHES - 1, (1 + CONFIDENCE) / 2) * error)


def poisson_interval(count: float) -> tuple[float, float]:
    """Garwood's, for the mean."""
    tail = (1 - CONFIDENCE) / 2
    low = special.gammaincinv(count, tail) if count else 0.0
    return float(low), float(special.gammaincinv(count + 1, 1 - tail))
