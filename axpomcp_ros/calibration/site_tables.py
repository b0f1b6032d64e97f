"""From a tally of drives on a site to each segment's prior, and the risk of each speed, sight and difficulty."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from axpomcp_ros.calibration.site_tally import SiteTally
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import SiteFile, centre_of
from axpomcp_ros.models.trip import BLIND, FAR, FREE, OBSTACLE, SHADED, SIGHTS, UNSEEN
from axpomcp_ros.perception.steps import TICK

FEWEST_METRES = 20.0

# Every estimate starts from a little imagined evidence, which real evidence soon outweighs.
SITE_VISITS = 4  # of each difficulty, for the site as a whole
SEGMENT_VISITS = 3  # to the site as a whole, for one segment
NEAR_MISSES = 1.5  # for each speed and sight, at these rates:
HIDDEN_RATES = {FREE: 0.01, SHADED: 0.04, BLIND: 0.08}  # in a metre, were somebody about at every look
EASING = 3.0  # how many times safer than the next worse sight


@dataclass(frozen=True)
class SiteCalibration:
    file: SiteFile
    metres: np.ndarray  # [speed, sight]: that were tried
    near_misses: np.ndarray  # [speed, sight]
    notes: list[str]


def calibrate(tally: SiteTally) -> SiteCalibration:
    if tally.metres < FEWEST_METRES or not tally.trials:
        raise InputError(
            f"the recordings have too little driving: {tally.metres:.0f} m with {tally.scans:,} scans that have a "
            f"pose, where at least {FEWEST_METRES:.0f} m are needed. Record the robot as it drives about the site"
        )
    model, content = tally.model, tally.model.file.model_dump()
    priors = model.priors | _priors(tally)
    content["segments"] = [[*centre_of(segment), *_rounded(priors[segment])] for segment in sorted(priors)]
    floor = Site(validate(SiteFile, content))

    # Metres tried; and the same, each weighted by the believed chance that somebody was about.
    metres, busy_metres, near_misses = np.zeros((3, len(model.mps), len(SIGHTS)))
    for (level, sight, looked), count in tally.trials.items():
        metres[level, sight] += count * model.mps[level] * TICK
        busy_metres[level, sight] += count * model.mps[level] * TICK * (floor.chances(*looked) @ model.busy)
    for cell, count in tally.near_misses.items():
        near_misses[cell] = count

    risks = np.zeros_like(model.risks)  # nothing at the slowest speed counts as a near miss
    risks[1:] = _risks(metres[1:], busy_metres[1:], near_misses[1:], model.busy)
    for speed, table in zip(content["speeds"], risks, strict=True):
        speed["risk"] = dict(zip(SIGHTS, map(_rounded, table), strict=True))
    shares = (metres[-1] + 1) / (metres[-1] + 1).sum()
    content.update(calibrated=True, sights=dict(zip(SIGHTS, _rounded(shares), strict=True)))
    finds = sum(count * busy for (_, _, busy), count in tally.visits.items())
    expected = sum(
        count * (quiet + busy) * float(floor.priors[segment] @ model.busy)
        for (segment, quiet, busy), count in tally.visits.items()
    )
    content["recorded"] = {
        "metres": round(tally.metres),
        "minutes": round(tally.seconds / 60, 1),
        "near_misses": int(near_misses[-1].sum()),
        "finds": round((finds + 1) / (expected + 1), 3),
        "places": sorted(tally.places),
    }
    return SiteCalibration(validate(SiteFile, content), metres, near_misses, _notes(tally, metres))


def _priors(tally: SiteTally) -> dict[int, np.ndarray]:
    """By EM over the visits, whose difficulties are hidden: first for the whole site, and then for each segment."""
    if not tally.visits:
        return {}
    model, repeats = tally.model, np.array(list(tally.visits.values()), float)
    segments, quiet, busy = np.array(list(tally.visits)).T
    likelihoods = (1 - model.busy) ** quiet[:, None] * model.busy ** busy[:, None]

    def fitted(groups: np.ndarray, imagined: np.ndarray) -> np.ndarray:
        priors = np.tile(imagined / imagined.sum(), (groups.max() + 1, 1))
        for _ in range(100):
            joint = priors[groups] * likelihoods
            visits = joint / joint.sum(axis=1, keepdims=True) * repeats[:, None]
            priors = np.column_stack([np.bincount(groups, column) for column in visits.T]) + imagined
            priors /= priors.sum(axis=1, keepdims=True)
        return priors

    (whole_site,) = fitted(np.zeros_like(segments), np.full(len(model.busy), float(SITE_VISITS)))
    seen, groups = np.unique(segments, return_inverse=True)
    return dict(zip(seen.tolist(), fitted(groups, SEGMENT_VISITS * whole_site), strict=True))


def _risks(metres: np.ndarray, busy_metres: np.ndarray, near_misses: np.ndarray, busy: np.ndarray) -> np.ndarray:
    """[speed, sight, difficulty]. With nobody in sight, the risk is in proportion to how busy the place is."""

    def rates(sight: int, exposure: np.ndarray, imagined: np.ndarray | float) -> np.ndarray:
        """[speed, 1]. Where a slower speed seems the riskier, the two share their evidence."""
        exposure = exposure[:, sight] + NEAR_MISSES / imagined
        return isotonic_regression((near_misses[:, sight] + NEAR_MISSES) / exposure, weights=exposure).x[:, None]

    risks = np.ones((len(metres), len(SIGHTS), len(busy)))
    for sight in range(OBSTACLE - 1, FAR - 1, -1):
        risks[:, sight] = rates(sight, metres, risks[:, sight + 1, 0] / EASING)
    for sight, imagined in HIDDEN_RATES.items():
        risks[:, sight] = rates(sight, busy_metres, imagined) * busy
    for worsening in ([FREE, SHADED, BLIND], [FREE, *range(FAR, len(SIGHTS))]):
        risks[:, worsening] = np.maximum.accumulate(risks[:, worsening], axis=1)
    return risks.clip(max=1)


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.3g}") for value in values]


def _notes(tally: SiteTally, metres: np.ndarray) -> list[str]:
    notes = []
    if tally.sparse > tally.scans / 2:
        notes.append(
            "Most scans are too far apart to follow anything that moves. So all that is unmapped counted as somebody "
            "about, and the risks are little more than cautious assumptions. Record at 5 Hz or more."
        )
    if metres[:, UNSEEN].sum() > metres.sum() / 2:
        notes.append("In most scans, part of the stopping field is out of the laser's view. The robot will stay slow.")
    return notes
