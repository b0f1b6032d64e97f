"""How much each recorded hour counts, and how much of what a site already knows is kept.

A robot must be right for the busy shift, so an hour counts for less the quieter it is than the busy ones. And floors
change, so what is older counts for less. Only busy hours age what came before them: a holiday says nothing of it.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from axpomcp_ros.calibration.site_tally import HOUR, Hour, Looked
from axpomcp_ros.models.site_file import Weighing

HALF_LIFE = 14 * 24 * HOUR  # seconds
BUSY_HOURS = 0.9  # the quantile of the looks, by how busy their hour was, that says how busy the site gets
IN_FULL = 0.5  # of that, from which on an hour counts in full; below, it counts by the square of its share
LEAST = 0.01  # that any hour counts, so that a floor which has been emptied for good is learnt in the end
FORGETTING = 168  # recorded hours in which the memory of how busy the site gets is halved


class Weighed(NamedTuple):
    visits: dict[Looked, float]
    kept: float  # the share of the visits that were known
    newest: float  # the stamp as of which they all count so
    busiest: float  # the share of the looks that find somebody, in a busy hour


def busy_share(visits: Counter[Looked]) -> float:
    """Of the looks."""
    return sum(count * busy for (_, _, busy), count in visits.items()) / max(_looks(visits), 1)


def weigh(hours: Mapping[Hour, Counter[Looked]], before: Weighing) -> Weighed:
    shares, looks = (np.array([measure(visits) for visits in hours.values()]) for measure in (busy_share, _looks))
    order = shares.argsort()
    quantile = shares[order[looks[order].cumsum().searchsorted(BUSY_HOURS * looks.sum())]]
    busiest = max(float(quantile), before.busiest * 0.5 ** (len(hours) / FORGETTING))
    weights = (shares / (IN_FULL * busiest)).clip(LEAST**0.5, 1) ** 2 if busiest else np.ones(len(hours))

    stamps = np.array([hour.stamp for hour in hours])
    since = float(stamps.min()) if before.newest is None else before.newest
    newest = since + max(float((weights * (stamps - since)).max()), 0.0)
    weights *= 0.5 ** ((newest - stamps).clip(0) / HALF_LIFE)
    visits: dict[Looked, float] = {}
    for own, weight in zip(hours.values(), weights.tolist(), strict=True):
        for looked, count in own.items():
            visits[looked] = visits.get(looked, 0) + weight * count
    return Weighed(visits, 0.5 ** ((newest - since) / HALF_LIFE), newest, busiest)


def _looks(visits: Counter[Looked]) -> int:
    return sum(count * (quiet + busy) for (_, quiet, busy), count in visits.items())
