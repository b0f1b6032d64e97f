"""Adds a tally of drives to what a site knows of where, and how often, people are about."""

from typing import Any

import numpy as np

from axpomcp_ros.calibration.site_tally import Looked, SiteTally
from axpomcp_ros.calibration.weighing import weigh
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.basis import MAX_PLACES, Recorded
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import MAX_SEEN, SiteFile, Weighing, centre_of, segment_at

FEWEST_SECONDS = 20.0

# Every estimate starts from a little imagined evidence, which real evidence soon outweighs.
SITE_VISITS = 4  # of each difficulty, for the site as a whole
SEGMENT_VISITS = 3  # to the site as a whole, for a segment that is new


def calibrate(tally: SiteTally) -> SiteFile:
    file = tally.model.file
    if tally.seen.repeats and not tally.seconds:
        return file
    if tally.seconds < FEWEST_SECONDS and not tally.seen.repeats:
        scans = f" with {tally.scans:,} scans that have a pose" if tally.scans else ""
        raise InputError(
            f"the recordings are too short: {tally.seconds:.0f} s{scans}, where at least {FEWEST_SECONDS:.0f} s are "
            "needed. Record the robot as it drives about the site"
        )
    weights = {segment_at(*row[:2]): np.array(row[2:]) for row in file.segments}
    before = file.weighing or Weighing()
    weighing = before.model_dump() | {"seen": list(tally.seen)[-MAX_SEEN:]}
    if tally.hours:
        weighed = weigh(tally.hours, before)
        known = {segment: _faded(visits, weighed.kept) for segment, visits in weights.items()}
        weights = known | _weights(tally.model, weighed.visits, known)
        weighing |= {"newest": weighed.newest, "busiest": round(weighed.busiest, 5)}
    segments = [
        [*centre_of(segment), *(float(f"{each:.4g}") for each in weights[segment])] for segment in sorted(weights)
    ]
    changes = {"segments": segments, "recorded": _recorded(tally, weights), "weighing": weighing, "slowest_only": False}
    return validate(SiteFile, file.model_dump() | changes)


def notes(tally: SiteTally) -> list[str]:
    found = ["What was given twice, or had been counted before, counts once."] if tally.seen.repeats else []
    if tally.sparse > tally.scans / 2:
        found.append(
            "Most scans are too far apart to see anybody move, so they taught nothing. Record at 5 Hz or more."
        )
    if tally.unseen > tally.scans / 2:
        found.append("In most scans, part of the stopping field is out of the laser's view. The robot will stay slow.")
    return found


def _faded(visits: np.ndarray, kept: float) -> np.ndarray:
    """Never to less than a new segment starts from."""
    return visits * min(max(kept, SEGMENT_VISITS / visits.sum()), 1)


def _weights(model: Site, added: dict[Looked, float], known: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """Each segment's visits by difficulty, added to those that are `known`.

    A visit's difficulty is hidden, so this is EM: first for the whole site, and then for each segment.
    """
    repeats, (segments, quiet, busy) = np.array(list(added.values())), np.array(list(added)).T
    likelihoods = (1 - model.busy) ** quiet[:, None] * model.busy ** busy[:, None]

    def fitted(groups: np.ndarray, before: np.ndarray) -> np.ndarray:
        weights = before + 1
        for _ in range(100):
            joint = weights[groups] * likelihoods
            visits = joint / joint.sum(axis=1, keepdims=True) * repeats[:, None]
            weights = np.column_stack([np.bincount(groups, column) for column in visits.T]) + before
        return weights

    (whole_site,) = fitted(np.zeros_like(segments), np.full((1, len(model.busy)), float(SITE_VISITS)))
    seen, groups = np.unique(segments, return_inverse=True)
    before = [known.get(segment, SEGMENT_VISITS * whole_site / whole_site.sum()) for segment in seen.tolist()]
    return dict(zip(seen.tolist(), fitted(groups, np.array(before)), strict=True))


def _recorded(tally: SiteTally, weights: dict[int, np.ndarray]) -> dict[str, Any]:
    visits, before = tally.visits, tally.model.recorded or Recorded(metres=0, minutes=0, near_misses=0)
    finds = sum(count * busy for (_, _, busy), count in visits.items())
    expected = sum(
        count * (quiet + busy) * float(weights[segment] @ tally.model.busy / weights[segment].sum())
        for (segment, quiet, busy), count in visits.items()
    )
    minutes = before.minutes, tally.seconds / 60
    return {
        "metres": round(before.metres + tally.metres),
        "minutes": round(sum(minutes), 1),
        "near_misses": before.near_misses + tally.marks,
        "finds": round(float(np.average([before.finds, (finds + 1) / (expected + 1)], weights=minutes)), 3),
        "places": sorted(tally.places.union(before.places))[:MAX_PLACES],
    }
