"""Explains a planner from another library: pomdp-py's value iteration, on its own Tiger. It needs pomdp-py.

axpomcp synthesize tiger auto --policy examples/pomdp_py_policy.py -o tiger_rules.yaml
axpomcp evaluate tiger --policy examples/pomdp_py_policy.py --rules tiger_rules.yaml
"""

import pomdp_py
from pomdp_py.problems.tiger.tiger_problem import TigerProblem, TigerState

LEFT, RIGHT = TigerState("tiger-left"), TigerState("tiger-right")


def policy(belief):
    left, right = belief.weights
    agent = TigerProblem(0.15, LEFT, pomdp_py.Histogram({LEFT: left, RIGHT: right})).agent
    action = pomdp_py.ValueIteration(horizon=2, discount_factor=0.95).plan(agent)
    return action.name  # such as open-left; a hyphen counts as an underscore
