"""Futures and the search on a site. Expected values come from geometry, brute force and public tracks."""

import math

import numpy as np
import pytest
from samples import known_floor
from scan_sets import changes_of_course
from scene import FAST, MEDIUM, SLOW, stopping

from axpomcp_ros.models import futures
from axpomcp_ros.models.examples import straight_on
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.settings import Settings

SPEEDS = SLOW, MEDIUM, FAST


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return known_floor(tmp_path_factory.mktemp("site"))


def measured(model, situation, name, level=2):
    return model.measure(situation, model.prior) @ model.term(name, level).weights


def around(model, **things):
    return straight_on(model.mps, model.braking, **things)


def random_things(rng):
    places = rng.uniform((-1, -2.5), (5, 2.5), (4, 2))
    people = [
        (*at, *rng.normal(0, 0.8, 2) * walks, 0.2, walks)
        for at, walks in zip(places[:2], rng.integers(2, size=2), strict=True)
    ]
    return {"people": people[: rng.integers(3)], "corners": [(*at, rng.uniform(0, 0.12)) for at in places[2:]]}


def gaps(speed, begins, x, y, vx, vy, radius):
    """[future, moment], with the moments' times: to the field of a robot along x that brakes a tick after `begins`."""
    slowing = (speed - SLOW) * np.arange(8) / 8
    times = 0.3 + slowing
    along = np.add(x, np.multiply.outer(vx, times)) - (speed * (begins + times) - slowing**2 / 2)
    across = np.abs(np.add(y, np.multiply.outer(vy, times)))
    ahead = np.hypot(np.maximum(along - stopping(speed - slowing), 0), across) - 0.5 - radius
    return np.where(along >= 0, ahead, np.hypot(along, np.maximum(across - 0.5 - radius, 0))), times


def chance(speed, begins, x, y, vx, vy, radius, table):
    found, times = gaps(speed, begins, x, y, vx + table[:, 0], vy + table[:, 1], radius)
    return table[:, 2] @ np.exp(-np.maximum(found / (0.03 + 0.1 * times), 0).min(axis=1))


def test_the_built_in_changes_of_course_are_those_of_the_public_tracks(data):
    walkers, standers = changes_of_course(data / "people" / "forum.csv.gz")
    assert pytest.approx(walkers, abs=0.03) == futures.WALKERS_CHANGE
    assert pytest.approx(standers, abs=0.03) == futures.STANDERS_CHANGE


def test_a_few_futures_give_the_chance_that_very_many_random_ones_do(model):
    rng, errors = np.random.default_rng(0), []
    sizes = rng.choice(np.add(futures.WALKERS_CHANGE, 0.37), 4000, p=futures.SHARES) * np.exp(
        1j * rng.uniform(0, math.tau, 4000)
    )
    many = np.column_stack([sizes.real, sizes.imag, np.full(4000, 1 / 4000)])
    for course in np.column_stack([rng.uniform((0.5, -2), (4, 2), (60, 2)), rng.normal(0, 0.8, (60, 2))]):
        found = measured(model, around(model, people=[(*course, 0.2, 1)]), "risk") * 3 * (0.12 + stopping(FAST))
        errors.append(found - chance(FAST, 0, *course, 0.2, many))
    assert np.abs(errors).max() < 0.05


@pytest.mark.parametrize("speed", [MEDIUM, FAST])
def test_the_berth_is_the_walk_that_would_just_get_into_the_field(model, speed):
    """Somebody beside the way sets off in any direction, at about the pace that the berth gives."""
    level, seconds = SPEEDS.index(speed), 0.3 + speed - SLOW
    berth = measured(model, around(model, people=[(stopping(speed), 1.2, 0, 0, 0.2, 0)]), "standing_berth", level)
    walks = np.outer((0.99, 1.05), berth / seconds * np.exp(1j * np.radians(np.arange(360))))
    nearest = [gaps(speed, 0, stopping(speed), 1.2, each.real, each.imag, 0.2)[0].min() for each in walks]
    assert nearest[0] > 0 > nearest[1]


def test_a_robot_that_is_not_up_to_speed_has_not_yet_passed_who_is_beside_it(model):
    beside = around(model, people=[(0.15, 0.4, 0, 0, 0.2, 0)])
    assert [measured(model, beside._replace(speed=speed), "standing_berth") > 0 for speed in (FAST, SLOW)] == [
        True,
        False,
    ]


def exact_additions(things, level_now):
    """What each speed adds to the one below, by enumeration from the manual's account of the planner."""
    usual = futures.WALKERS_CHANGE[1]
    courses = [(0, 0, 0.5), *((usual * x, usual * y, 0.125) for x, y in [(1, 0), (0, 1), (-1, 0), (0, -1)])]

    def reachable(speed, begins):
        close = [(gaps(speed, begins, x, y, 0, 0, 0.3), (x, y, there)) for x, y, there in things["corners"]]
        return [corner for (found, times), corner in close if (found / times).min() < 1.2]

    def worth(speed, begins, dx, dy):
        seen = 0
        for x, y, vx, vy, radius, walks in things["people"]:
            vx, vy, table = vx + walks * dx, vy + walks * dy, futures.WALKING if walks else futures.STANDING
            seen += chance(speed, begins, x + vx * begins, y + vy * begins, vx, vy, radius, table)
        hidden = [
            p * (speed / 1.2) ** 2 * chance(speed, begins, x, y, 0, 0, 0.3, futures.STEPPING_OUT)
            for x, y, p in reachable(speed, begins)
        ]
        return max(1 - max([seen, *hidden]) / (0.9 * 0.04), -1)

    for level in (1, 2):
        speed, later = SPEEDS[level], 0
        for dx, dy, share in courses:
            worths = np.array([worth(speed, 0.45 * step, dx, dy) for step in (1, 2, 3)])
            later += share * worths @ np.cumprod(worths > 0)
        first, nobody = worth(speed, 0, 0, 0), min([1 - there for *_, there in reachable(speed, 0)], default=1)
        yield (speed / SPEEDS[level - 1] - 1) * (
            0.45 * (first + (first > 0) * nobody * later) - 0.6 * (level > level_now)
        )


def decided(planner, situation):
    return planner.decide(planner.model.situated(situation, planner.model.measure(situation, planner.model.prior)))


def cases(model, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        things, level = random_things(rng), int(rng.integers(3))
        yield around(model, **things)._replace(level=level), list(exact_additions(things, level))


def test_the_tuned_search_is_exact_within_its_budget(model):
    planner, actions = Planner(model), set()
    for situation, (medium, fast) in cases(model, 150):
        decision = decided(planner, situation)
        assert decision.q == pytest.approx([0, medium, medium + (fast if medium > 0 else min(fast, 0))], abs=0.005)
        actions.add(decision.action)
    assert actions == {0, 1, 2}


def test_the_textbook_search_mostly_agrees_and_is_never_much_bolder(model):
    planner = Planner(model, Settings(search="textbook"))
    found = [(decided(planner, situation).action, additions) for situation, additions in cases(model, 100)]
    assert np.mean([action == np.cumprod(np.greater(additions, 0)).sum() for action, additions in found]) > 0.9
    assert all(min(additions[:action], default=0) > -0.05 for action, additions in found)


def test_a_speed_that_must_soon_be_given_up_is_held_but_not_taken_up(model):
    planner, ahead = Planner(model), around(model, people=[(2.9, 0, 0, 0, 0.2, 0)])
    assert [decided(planner, ahead._replace(level=level)).action for level in (2, 1)] == [2, 1]
    assert decided(planner, around(model)._replace(level=0)).action == 2


def standing_nearer(things, rng):
    """Whoever stands ahead of the robot, and every corner there, is nearer to its way."""
    share = rng.uniform(0.3, 1)
    people = [(x, y * (1 if rest[-1] else share), *rest) for x, y, *rest in things["people"]]
    return {"people": people, "corners": [(x, y * share, there) for x, y, there in things["corners"]]}


WORSE = {
    "one more person": lambda things, rng: things | {"people": [*random_things(rng)["people"], *things["people"]]},
    "one more corner": lambda things, rng: things | {"corners": [*things["corners"], *random_things(rng)["corners"]]},
    "a busier place": lambda things, rng: things | {"corners": np.multiply(things["corners"], (1, 1, 2))},
    "wider people": lambda things, rng: things | {"people": [(*each[:4], 0.35, each[5]) for each in things["people"]]},
    "nearer to the way": standing_nearer,
}


@pytest.mark.parametrize("worse", [*WORSE, "less room", "a lower max_risk"])
def test_a_worse_situation_never_gives_a_faster_speed(model, worse):
    rng, planner, changes = np.random.default_rng(1), Planner(model), []
    stricter = Planner(model.with_max_risk(0.02)) if worse == "a lower max_risk" else planner
    for _ in range(1000):
        things, robot = random_things(rng), {"level": int(rng.integers(3)), "speed": rng.uniform(0, FAST)}
        before = around(model, **things, curvature=rng.normal(0, 0.3) * (worse != "nearer to the way"))._replace(
            **robot
        )
        other = around(model, **(WORSE[worse](things, rng) if worse in WORSE else things))
        room = before.room * rng.random(3) if worse == "less room" else before.room
        after = before._replace(people=other.people, corners=other.corners, room=room)
        changes.append(decided(stricter, after).action - decided(planner, before).action)
    assert (max(changes), min(changes) < 0) == (0, True)
