"""Estimates a mixture of difficulties from passes whose difficulty is hidden.

A pass has counts of several *rates*: obstacles among readings, or collisions among steps at one speed.
Every rate rises with difficulty, and collision rates rise with speed. EM finds the estimate; a Markov
chain over the same likelihood gives the intervals.
"""

from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.9
# Imagined passes of each difficulty. With none, a difficulty that resembles its neighbour tends to vanish,
# since its rates are then free to be anything.
PASSES = 2
WALKERS, SWEEPS = 64, 500


class Counts(NamedTuple):
    events: np.ndarray  # [kind of pass, rate]
    others: np.ndarray  # the trials that were no event
    repeats: np.ndarray  # [kind of pass]
    weights: np.ndarray  # [kind of pass, difficulty]: what its label, or its segment's own prior, allows
    shared: np.ndarray  # [kind of pass]: whether the prior that is being estimated applies
    first_speed: int  # the rates from here on are collision rates, slowest first


class Estimate(NamedTuple):
    """The first axis of each is (estimate, low, high)."""

    prior: np.ndarray  # [3, difficulty]
    rates: np.ndarray  # [3, rate, difficulty]


def estimate(counts: Counts, rng: np.random.Generator) -> Estimate:
    difficulties, rates = counts.weights.shape[1], counts.events.shape[1]
    starts = [_ordered(rng.random((rates, difficulties)), np.ones((rates, difficulties)), counts) for _ in range(4)]
    fits = [_em(counts, start * np.where(np.arange(rates) < counts.first_speed, 1, 0.1)[:, None]) for start in starts]
    best = max(fits, key=lambda fit: _log_likelihood(counts, *fit) + _log_pseudocounts(*fit))
    tails = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    results = []
    for point, draws in zip(best, _sample(counts, *best, rng), strict=True):
        low, high = np.quantile(draws, tails, axis=0)
        results.append(np.array([point, np.minimum(low, point), np.maximum(high, point)]))
    return Estimate(*results)


def passes_by_difficulty(counts: Counts, prior: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """[difficulty, kind of pass]: how many there probably were."""
    joint = _joint(counts, prior, rates)[0]
    return joint / joint.sum(axis=0) * counts.repeats


def _joint(counts: Counts, prior: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[..., difficulty, kind of pass]: the probability of both, scaled; and the logarithm of each kind's scale."""
    rates = np.swapaxes(rates, -1, -2)
    logs = np.log(rates) @ counts.events.T + np.log1p(-rates) @ counts.others.T
    top = logs.max(axis=-2, keepdims=True)
    weights = counts.weights.T * np.where(counts.shared, prior[..., None], 1)
    return np.exp(np.maximum(logs - top, -700)) * weights, top[..., 0, :]


def _log_likelihood(counts: Counts, prior: np.ndarray, rates: np.ndarray) -> np.ndarray:
    joint, scale = _joint(counts, prior, rates)
    return (np.log(joint.sum(axis=-2)) + scale) @ counts.repeats


def _log_pseudocounts(prior: np.ndarray, rates: np.ndarray) -> float:
    return float(PASSES * np.log(prior).sum() + np.log(rates * (1 - rates)).sum())


def _em(counts: Counts, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One imagined event and one non-event for each rate, as in Laplace's rule: none seen never gives zero."""
    prior, shared = np.full(rates.shape[1], 1 / rates.shape[1]), counts.shared
    for _ in range(1000):
        passes = passes_by_difficulty(counts, prior, rates)
        prior = (passes @ shared + PASSES) / (counts.repeats @ shared + PASSES * len(prior))
        trials = (passes @ (counts.events + counts.others)).T + 2
        before, rates = rates, _ordered(((passes @ counts.events).T + 1) / trials, trials, counts)
        if np.abs(rates - before).max() < 1e-6:
            break
    return prior, rates


def rising(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted isotonic regression along each row, by the min-max formula."""
    totals, mass = (np.pad(np.cumsum(each, axis=1), ((0, 0), (1, 0))) for each in (values * weights, weights))
    with np.errstate(invalid="ignore"):
        means = (totals[:, None, 1:] - totals[:, :-1, None]) / (
            mass[:, None, 1:] - mass[:, :-1, None]
        )  # [row, from, to]
    spans = np.triu(np.ones(means.shape[1:], bool))
    lowest = np.minimum.accumulate(np.where(spans, means, np.inf)[..., ::-1], axis=2)[..., ::-1]
    return np.where(spans, lowest, -np.inf).max(axis=1)


def _ordered(rates: np.ndarray, weights: np.ndarray, counts: Counts) -> np.ndarray:
    rates, speeds = rates.copy(), slice(counts.first_speed, None)
    if len(rates[speeds]):
        rates[speeds] = rising(rates[speeds].T, weights[speeds].T).T
    rates = rising(rates, weights)
    rates[speeds] = np.maximum.accumulate(rates[speeds], axis=0)
    return np.maximum.accumulate(rates, axis=1)


def _log_posterior(counts: Counts, walkers: np.ndarray) -> np.ndarray:
    """Observation rates have a flat prior. Collision rates have Jeffreys's for rare events."""
    prior, risks = walkers[:, 0], walkers[:, 1 + counts.first_speed :]
    beforehand = PASSES * np.log(prior).sum(axis=1) - 0.5 * np.log(risks).sum(axis=(1, 2))
    return _log_likelihood(counts, prior, walkers[:, 1:]) + beforehand


def _sample(counts: Counts, prior: np.ndarray, rates: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Differential-evolution Metropolis: a walker moves by the difference of two others, so steps find their scale."""
    size, half = len(prior), WALKERS // 2
    # A walker is the prior above the rates. Each starts near the estimate, strictly in order.
    spread = 1 + 0.02 * np.sort(np.sort(rng.random((WALKERS, *rates.shape)), axis=1), axis=2)
    walkers = np.concatenate([rng.dirichlet(prior * 300 + 1, WALKERS)[:, None], rates * spread / 1.03], axis=1)
    scores = _log_posterior(counts, walkers)
    blocks = [slice(0, 1 + counts.first_speed), *(slice(1 + i, 2 + i) for i in range(counts.first_speed, len(rates)))]
    draws = []
    for sweep in range(SWEEPS):
        for block in [blocks[0], *blocks]:
            for moving, still in [(slice(half), slice(half, None)), (slice(half, None), slice(half))]:
                first, second = (walkers[still][rng.permutation(half), block] for _ in range(2))
                trial = walkers[moving].copy()
                trial[:, block] += (first - second) * rng.uniform(
                    0.1, 2.5 / (size * first.shape[1]) ** 0.5, (half, 1, 1)
                )
                trial[:, 0] /= trial[:, 0].sum(axis=1, keepdims=True)
                valid = ((trial > 0) & (trial < 1 + (np.arange(len(rates) + 1) == 0)[:, None])).all(axis=(1, 2))
                valid &= (np.diff(trial[:, 1:], axis=2) >= 0).all(axis=(1, 2))
                valid &= (np.diff(trial[:, 1 + counts.first_speed :], axis=1) >= 0).all(axis=(1, 2))
                score = np.full(half, -np.inf)
                score[valid] = _log_posterior(counts, trial[valid])
                accepted = score - scores[moving] > -rng.exponential(size=half)
                walkers[moving][accepted], scores[moving][accepted] = trial[accepted], score[accepted]
        if sweep >= SWEEPS // 2:
            draws.append(walkers.copy())
    all_draws = np.concatenate(draws)
    return [all_draws[:, 0], all_draws[:, 1:]]
