"""The velocity problem for pomdp-py's POMCP, with the settings of the textbook search."""

import itertools
import random
import time

import pomdp_py
from pomdp_py.utils.templates import SimpleAction, SimpleObservation, SimpleState


class Moves(pomdp_py.TransitionModel):
    def sample(self, state, action):
        step, difficulties = state.data
        return SimpleState((step + 1, difficulties))


class Sensor(pomdp_py.ObservationModel):
    def __init__(self, model):
        self.segment_of, self.free = model.segment_of, model.sensor[0, :, 0].tolist()
        self.readings = [SimpleObservation(name) for name in model.observations]

    def sample(self, state, action):
        step, difficulties = state.data
        return self.readings[random.random() >= self.free[difficulties[self.segment_of[step - 1]]]]


class Rewards(pomdp_py.RewardModel):
    def __init__(self, model):
        self.model, self.lengths, self.collision = model, model.lengths.tolist(), model.collision.tolist()

    def sample(self, state, action, _):
        (step, difficulties), level = state.data, int(action.name)
        collides = random.random() < self.collision[level][difficulties[self.model.segment_of[step]]]
        return (1 + level) * self.lengths[step] - 100 * collides


class Uniform(pomdp_py.RandomRollout):
    actions = [SimpleAction(str(level)) for level in range(3)]

    def get_all_actions(self, **_):
        return self.actions


def simulations_per_second(model, simulations):
    """Over one decision at each step but the last, each from a fresh prior, so that no belief collapses."""
    worlds, seconds = list(itertools.product(range(3), repeat=len(model.entries))), 0.0
    for step in range(model.steps - 1):
        belief = pomdp_py.Particles([SimpleState((step, world)) for world in random.sample(worlds, 1000)])
        agent = pomdp_py.Agent(belief, Uniform(), Moves(), Sensor(model), Rewards(model))
        search = pomdp_py.POMCP(
            max_depth=model.steps - step - 1,
            discount_factor=model.discount,
            num_sims=simulations,
            planning_time=-1,
            exploration_const=103,
            rollout_policy=agent.policy_model,
        )
        begun = time.perf_counter()
        search.plan(agent)
        seconds += time.perf_counter() - begun
    return simulations * (model.steps - 1) / seconds
