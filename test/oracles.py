"""Exact answers by brute force, which share no code with the package."""

import itertools

import numpy as np


def joint_prior(model):
    """Every assignment of difficulties to segments, and its probability. Links need equal, uniform priors."""
    file, count = model.file, len(model.file.difficulties)
    worlds = np.array(list(itertools.product(range(count), repeat=len(file.segments))))
    weights = np.ones(len(worlds))
    for i, segment in enumerate(file.segments):
        weights *= np.array(segment.prior or file.prior)[worlds[:, i]]
    for link in file.links:
        a, b = link.segments
        weights *= np.where(worlds[:, a] == worlds[:, b], link.same, (1 - link.same) / (count - 1))
    return worlds, weights / weights.sum()


def route_steps(model):
    return [(i, length) for i, segment in enumerate(model.file.segments) for length in segment.lengths]


def likelihood(model, speed, observation):
    table = model.file.speeds[speed].observations or model.file.observations
    return np.array(table[list(model.file.observations)[observation]])


def posterior(model, history):
    worlds, weights = joint_prior(model)
    for (segment, _), (speed, observation) in zip(route_steps(model), history, strict=False):
        if observation >= 0:
            weights = weights * likelihood(model, speed, observation)[worlds[:, segment]]
    return worlds, weights / weights.sum()


def marginal(model, history):
    worlds, weights = posterior(model, history)
    return np.bincount(worlds[:, route_steps(model)[len(history)][0]], weights, len(model.file.difficulties))


def optimal_q(model, history=()):
    """Expectimax over the joint belief, to the route's end."""
    file, steps, (worlds, start) = model.file, route_steps(model), posterior(model, history)

    def q(step, weights):  # weights are not normalised, so values come weighted by their probability
        segment, length = steps[step]
        here, values = worlds[:, segment], []
        for level, speed in enumerate(file.speeds):
            value = weights @ (
                speed.reward_per_metre * length - file.collision_penalty * np.array(speed.collision)[here]
            )
            if step + 1 < len(steps):
                after = [weights * likelihood(model, level, o)[here] for o in range(len(file.observations))]
                value += file.discount * sum(max(q(step + 1, each)) for each in after)
            values.append(value)
        return values

    return np.array(q(len(history), start))


def tiger_q(lead, *, discount=1.0, resets=False, reach=40):
    """Q of (listen, open left, open right) after `lead` more roars from the left than the right."""
    leads = np.arange(-reach, reach + 1)
    left = 1 / (1 + (0.15 / 0.85) ** leads.astype(float))
    hears_left, value = 0.85 * left + 0.15 * (1 - left), np.zeros(len(leads))
    for _ in range(600):
        padded, again = np.pad(value, 1, mode="edge"), discount * value[reach] * resets
        listen = -1 + discount * (hears_left * padded[2:] + (1 - hears_left) * padded[:-2])
        q = np.array([listen, 10 - 110 * left + again, 10 - 110 * (1 - left) + again])
        value = q.max(axis=0)
    return q[:, reach + lead]
