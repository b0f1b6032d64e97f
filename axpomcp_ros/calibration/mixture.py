"""Estimates a mixture of difficulties from passes whose difficulty is hidden.

A pass has counts of several *rates*: obstacles among readings, or collisions among steps at one speed.
Every rate rises with difficulty, and collision rates rise with speed. EM finds the estimate; a Markov
chain over the same likelihood gives the intervals.
"""

from typing import NamedTuple

import emcee
import numpy as np
from scipy.optimize import isotonic_regression

CONFIDENCE = 0.9
# Imagined passes of each difficulty. With none, a difficulty that resembles its neighbour tends to vanish,
# since its rates are then free to be anything.
PASSES = 2
WALKERS = 64  # of the Markov chain, at the least
DRAWS, THINNING = 500, 5  # of each walker, of which the first half is discarded; and the moves between two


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


def _rising(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The nearest values that never fall along a row."""
    return np.array([isotonic_regression(row, weights=own).x for row, own in zip(values, weights, strict=True)])


def _ordered(rates: np.ndarray, weights: np.ndarray, counts: Counts) -> np.ndarray:
    rates, speeds = rates.copy(), slice(counts.first_speed, None)
    if len(rates[speeds]):
        rates[speeds] = _rising(rates[speeds].T, weights[speeds].T).T
    rates = _rising(rates, weights)
    rates[speeds] = np.maximum.accumulate(rates[speeds], axis=0)
    return np.maximum.accumulate(rates, axis=1)


def _log_posterior(counts: Counts, prior: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """For each walker. Observation rates have a flat prior. Collision rates have Jeffreys's for rare events."""
    risks = rates[:, counts.first_speed :]
    valid = (prior > 0).all(axis=1) & ((rates > 0) & (rates < 1)).all(axis=(1, 2))
    valid &= (np.diff(rates, axis=2) >= 0).all(axis=(1, 2)) & (np.diff(risks, axis=1) >= 0).all(axis=(1, 2))
    beforehand = PASSES * np.log(prior[valid]).sum(axis=1) - 0.5 * np.log(risks[valid]).sum(axis=(1, 2))
    scores = np.full(len(prior), -np.inf)
    scores[valid] = _log_likelihood(counts, prior[valid], rates[valid]) + beforehand
    return scores


def _sample(counts: Counts, prior: np.ndarray, rates: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Draws of the prior and of the rates, by differential evolution, whose steps find their own scale."""
    free = len(prior) - 1  # the last entry of the prior follows from the others
    walkers = max(WALKERS, 2 * (free + rates.size))

    def unpacked(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        known = places[:, :free]
        return np.column_stack([known, 1 - known.sum(axis=1)]), places[:, free:].reshape(-1, *rates.shape)

    # Each walker starts near the estimate, strictly in order.
    spread = 1 + 0.02 * np.sort(np.sort(rng.random((walkers, *rates.shape)), axis=1), axis=2)
    starts = rng.dirichlet(prior * 300 + 1, walkers)[:, :free], (rates * spread / 1.03).reshape(walkers, -1)
    sampler = emcee.EnsembleSampler(
        walkers,
        free + rates.size,
        lambda places: _log_posterior(counts, *unpacked(places)),
        vectorize=True,
        moves=emcee.moves.DEMove(),
    )
    sampler.random_state = np.random.RandomState(rng.integers(2**32)).get_state()
    sampler.run_mcmc(np.hstack(starts), DRAWS, thin_by=THINNING, skip_initial_state_check=True)
    return unpacked(sampler.get_chain(discard=DRAWS // 2, flat=True))
