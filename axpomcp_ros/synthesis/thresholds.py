"""A variable's finite candidates: the places where some comparison changes its truth."""

from typing import NamedTuple

import numpy as np

from axpomcp_ros.rules.formula import Comparison, linear

# Beliefs that differ only by rounding count as one, and a fitted value keeps this far from all of them.
ROUNDING = 1e-12


class Thresholds(NamedTuple):
    """Cuts in rising order. The variable is in *cell* i when it is past exactly the first i cuts."""

    at: np.ndarray
    open: np.ndarray  # whether a value must exceed the cut to be past it, rather than reach it
    below: np.ndarray  # the highest value that is safely not past the cut
    above: np.ndarray  # the lowest value that is safely past it

    def edge(self, cell: int, upward: bool) -> float:
        """A cell's highest or lowest safe value."""
        if upward:
            return float(self.below[cell]) + 0.0 if cell < len(self.at) else np.inf
        return float(self.above[cell - 1]) + 0.0 if cell else -np.inf


class Span(NamedTuple):
    """For each belief, the cells in which a comparison holds, both ends included."""

    low: np.ndarray
    high: np.ndarray


def thresholds_of(variable: str, uses: list[tuple[Comparison, np.ndarray]]) -> tuple[Thresholds, list[Span]]:
    """From the comparisons that hold this variable alone, each with the features that it is tested on."""
    slopes = [linear(c.coefficients[variable], features) for c, features in uses]
    slope = np.concatenate([[], *slopes])
    constant = np.concatenate([[], *(linear(c.constant, features) for c, features in uses)])
    size = np.concatenate([[], *(linear(np.abs(c.constant), np.abs(features)) for c, features in uses)])
    strict = np.concatenate([[], *(np.full(len(features), c.strict) for c, features in uses)]).astype(bool)

    with np.errstate(all="ignore"):
        places, slacks = -constant / slope, ROUNDING * size / np.abs(slope)
    cutting = np.flatnonzero(np.isfinite(places) & np.isfinite(slacks))
    cutting = cutting[places[cutting].argsort(kind="stable")]
    thresholds, cuts = _merge(places[cutting], slacks[cutting], (strict == (slope > 0))[cutting])

    count = len(thresholds.at)
    always = np.where(strict, constant > 0, constant >= 0)
    low, high = np.where(always, 0, count + 1), np.where(always, count, -1)
    low[cutting] = np.where(slope[cutting] > 0, cuts + 1, 0)
    high[cutting] = np.where(slope[cutting] > 0, count, cuts)
    ends = np.cumsum([len(each) for each in slopes], dtype=int)[:-1]
    spans = zip(np.split(low.astype(np.int32), ends), np.split(high.astype(np.int32), ends), strict=True)
    return thresholds, [Span(*pair) for pair in spans][: len(uses)]


def _merge(places: np.ndarray, slacks: np.ndarray, opens: np.ndarray) -> tuple[Thresholds, np.ndarray]:
    """The thresholds among sorted places, and each place's cut."""
    if not len(places):
        return Thresholds(places, opens, places, places), np.zeros(0, int)
    lows, highs = places - slacks, places + slacks
    # With no slack, the nearest value on the other side is a step away. 1e-300 survives a product.
    lows[(slacks == 0) & ~opens] -= 1e-300
    highs[(slacks == 0) & opens] += 1e-300
    apart = np.maximum.accumulate(highs)[:-1] < np.minimum.accumulate(lows[::-1])[::-1][1:]
    starts = np.flatnonzero(np.append(True, apart))
    codes, cuts = np.unique(2 * np.append(0, apart.cumsum()) + opens, return_inverse=True)
    cluster = codes // 2
    at = places[starts][cluster]
    below, above = np.minimum.reduceat(lows, starts)[cluster], np.maximum.reduceat(highs, starts)[cluster]
    # A place that is cut both ways has a cell of a single value between its two cuts.
    twins = np.flatnonzero(np.diff(cluster) == 0)
    above[twins] = below[twins + 1] = at[twins]
    return Thresholds(at, codes % 2 == 1, below, above), cuts
