"""The promise as the floor sees it: a robot that really takes time to brake, with a planner that lies.

The checker knows only where the robot truly is, how fast it truly goes, and what was truly observed.
"""

import heapq
import itertools
import math

import numpy as np
import pytest
from promise import DECELERATION, MARGIN, REACTION, RULES, Promise, permitted_level
from samples import content, variant

from axpomcp_ros.models.trip import Progress
from axpomcp_ros.rules import Rules, Template
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.shield.gate import Gate
from axpomcp_ros.shield.timing import Limits, Now

TICK = 0.01
SPEEDS = [speed | {"mps": mps} for speed, mps in zip(content()["speeds"], (0.3, 0.7, 1.2), strict=True)]


def drive(seed, *, limits=None):
    """The metres that were driven too fast, and those above the slowest speed."""
    rng = np.random.default_rng(seed)
    priors = [[30, 1, 1], [30, 1, 1], [8, 2, 0], [1, 1, 1]]
    route = [{"lengths": rng.uniform(0.3, 1.5, 3).tolist(), "prior": priors[rng.integers(4)]} for _ in range(8)]
    model = variant(segments=route, speeds=SPEEDS)
    gate, promise = Gate(Shield(model, Rules(Template(model, RULES), {})), limits), Promise(model)
    edges, post, order = np.cumsum([0, *model.lengths]), [], itertools.count()
    # What is observed is what the prior expects, since nobody can brake for news that has not come yet.
    seen = [-1] * model.steps
    place = speed = fast = wrong = time = 0.0
    error, commands, silent_until = rng.uniform(-MARGIN, MARGIN), [0.0] * round((REACTION - TICK) / TICK), 0.0

    def send(method, *arguments):
        for _ in range(rng.choice([0, 1, 1, 1, 1, 2])):  # lost, or sent twice
            heapq.heappush(post, (time + rng.choice([0, 0.02, 0.1, 0.4]), next(order), method, arguments))

    for tick in itertools.count():
        time = tick * TICK
        now, believed = Now(time, time), max(place + error, 0)
        step, true_step = (int(edges.searchsorted(each, side="right")) - 1 for each in (believed, place))
        if max(step, true_step) >= model.steps:
            return wrong, fast
        silent_until = time + rng.uniform(0.2, 0.7) if rng.random() < 0.005 else silent_until
        if tick % 5 == 0 and time >= silent_until:
            send(lambda *history: gate.on_history(*history[:-1]), 1, 0, [0] * step, seen[:step])
            send(gate.on_progress, Progress(time, 1, step, edges[step + 1] - believed))
        if tick % 5 == 0:
            send(gate.on_belief, 1, step, model.fingerprint, [1, 0, 0, model.lengths[step]], time)
            send(gate.on_action, 1, step, model.fingerprint, 2, time)
        while post and post[0][0] <= time:
            _, _, method, arguments = heapq.heappop(post)
            method(*arguments, now)
        commands.append(gate.limit((5.0, 0, 0, 0, 0, 0), now)[0])
        speed = min(max(commands.pop(0), speed - DECELERATION * TICK), speed + 2 * TICK)
        # Only what lies ahead is braked for: a localiser that runs early takes the robot out of a step too soon.
        left_early = step > true_step
        permitted = model.mps[permitted_level(promise.belief(seen, true_step))]
        wrong += speed * TICK * (speed > permitted + 1e-9 and not left_early)
        fast += speed * TICK * (speed > model.mps[0])
        place += speed * TICK


@pytest.mark.parametrize("seed", range(12))
def test_the_robot_never_truly_enters_a_step_faster_than_the_step_permits(seed):
    wrong, fast = drive(seed)
    assert wrong == 0
    assert fast > 1


@pytest.mark.parametrize("limits", [Limits(deceleration=2), Limits(reaction_time=0), Limits(position_error=0)], ids=str)
def test_that_check_fails_for_a_shield_that_is_told_too_good_a_story(limits):
    assert any(not math.isclose(drive(seed, limits=limits)[0], 0) for seed in range(12))
