import numpy as np
import oracles
import pytest
from samples import POMDP, random_route, segments, variant

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.models.pomdp_file import parse_pomdp
from axpomcp_ros.models.rocksample import RockSample, RockSampleFile
from axpomcp_ros.models.tabular import Tabular
from axpomcp_ros.planning import tree
from axpomcp_ros.planning.exact import NoExactSolution, Optimum
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.policy import LocalPolicy, Status
from axpomcp_ros.planning.settings import Settings

TEXTBOOK = Settings(search="textbook", simulations=2048)
LINKED = {"prior": [1, 1, 1], "segments": segments(2, 1, 2), "links": [{"segments": [0, 2], "same": 0.95}]}


@pytest.mark.parametrize(("name", "value"), [("velocity", 1.6343), ("look_first", 25.5494)])
def test_exact_solver_finds_the_reference_optimum(name, value):
    assert Optimum(load_model(name)).value() == pytest.approx(value, abs=5e-5)


@pytest.mark.parametrize("seed", range(5))
def test_exact_solver_matches_expectimax(seed):
    model = random_route(np.random.default_rng(seed))
    assert Optimum(model).value() == pytest.approx(oracles.optimal_q(model).max())
    for history in ([], [(1, 0)], [(0, 1), (2, 0)]):
        q = oracles.optimal_q(model, history)
        assert [Optimum(model).loss(model.replay(history), a) for a in range(3)] == pytest.approx(q.max() - q)


def test_exact_solver_says_when_it_cannot():
    with pytest.raises(NoExactSolution, match="too large"):
        Optimum(random_route(np.random.default_rng(0), segments=segments(100)))
    with pytest.raises(NoExactSolution, match="independent"):
        Optimum(variant(**LINKED))


@pytest.mark.parametrize("changes", [{}, LINKED], ids=["independent", "linked"])
def test_tuned_search_matches_expectimax_on_unseen_models(changes):
    for seed in range(8):
        model = random_route(np.random.default_rng(seed), **changes)
        for history in ([], [(1, 0)], [(0, 1), (2, 0)]):
            q, decision = oracles.optimal_q(model, history), Planner(model).decide(model.replay(history))
            assert q[decision.action] == pytest.approx(q.max(), abs=0.01)


def test_tuned_q_is_the_true_return_where_the_search_reaches_the_end():
    model = random_route(np.random.default_rng(1), **LINKED)
    decision = Planner(model, Settings(simulations=50_000, exploration=100)).decide(model.initial())
    assert decision.q == pytest.approx(oracles.optimal_q(model), abs=1e-3)


@pytest.mark.parametrize("history", [[], [(0, 0), (0, 0)]])
def test_textbook_search_converges_to_expectimax(history):
    model = random_route(np.random.default_rng(3), **LINKED | {"segments": segments(1, 1, 1)})
    decision = Planner(model, Settings(search="textbook", simulations=2_000_000, exploration=50)).decide(
        model.replay(history)
    )
    assert decision.q[decision.action] == pytest.approx(oracles.optimal_q(model, history).max(), abs=0.2)


@pytest.mark.parametrize("lead", range(4))
def test_tiger_q_matches_value_iteration(lead):
    for model, options in [
        (load_model("tiger"), {}),
        (parse_pomdp(POMDP), {"discount": 0.95, "resets": True}),
    ]:
        q, decision = oracles.tiger_q(lead, **options), Planner(model).decide(model.replay([(0, 0)] * lead))
        assert decision.action == q.argmax()
        assert decision.q[decision.action] == pytest.approx(q.max(), abs=0.05)


def test_tiger_oracle_gives_the_reference_values():
    assert oracles.tiger_q(0).max() == pytest.approx(5.1599, abs=1e-4)
    assert oracles.tiger_q(0, discount=0.95, resets=True).max() == pytest.approx(19.3714, abs=1e-4)


def test_a_horizon_ends_the_search():
    model = parse_pomdp(POMDP.replace("0.95", "1"), horizon=3)
    two_listens_then_choose = -2 + (0.85**2 * 10 - 0.15**2 * 100) - 2 * 0.85 * 0.15
    assert Planner(model).decide(model.initial()).q[0] == pytest.approx(two_listens_then_choose, abs=1e-4)


def test_textbook_search_listens_to_the_tiger():
    model = load_model("tiger")
    planner = Planner(model, Settings(search="textbook", simulations=100_000))
    assert [planner.decide(model.replay([(0, 0)] * lead)).action for lead in (0, 5)] == [0, 2]


def test_rocksample_checks_the_rock_underfoot():
    model = RockSample(RockSampleFile(kind="rocksample", size=1, start=(0, 0), rocks=[(0, 0)]))
    check_then_choose = 0.95 * (0.5 * (10 + 9.5) + 0.5 * 10)
    tuned = Planner(model).decide(model.initial())
    assert (model.actions[tuned.action], tuned.q[tuned.action]) == ("check_0", pytest.approx(check_then_choose))
    # Random rollouts leave the grid so often that textbook search needs wide exploration to see past them.
    textbook = Planner(model, Settings(search="textbook", simulations=2_000_000, exploration=500))
    assert textbook.decide(model.initial(), permitted=np.arange(6) == 5).q[5] == pytest.approx(check_then_choose, abs=3)


@pytest.mark.parametrize("search", ["tuned", "textbook"])
def test_a_seed_fixes_the_answer_however_the_work_is_cut(search):
    velocity = variant(segments=segments(60))  # too long to be solved within the budget
    whole = Planner(velocity, Settings(search=search, simulations=3000))
    sliced = Planner(velocity, Settings(search=search, simulations=3000, seconds=600))
    sliced.decide(velocity.replay([(0, 1)]), seed=1)
    first, again, other = (p.decide(velocity.initial(), seed=s) for p, s in [(whole, 7), (sliced, 7), (whole, 8)])
    assert (first.q.tolist(), first.visits.tolist()) == (again.q.tolist(), again.visits.tolist())
    assert first.visits.sum() == first.simulations == 3000
    assert search == "tuned" or first.q.tolist() != other.q.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_the_tuned_search_stops_once_it_has_the_exact_answer(seed):
    model = random_route(np.random.default_rng(seed), segments=segments(4))
    for settings in (Settings(simulations=10**6), Settings(seconds=600)):
        decision = Planner(model, settings).decide(model.initial())
        assert decision.visits.sum() == decision.simulations < 10**5
        assert decision.q == pytest.approx(oracles.optimal_q(model), abs=1e-3)


@pytest.mark.parametrize("endings", [["won"], ["won", "lost"]])
def test_it_stops_early_however_many_observations_end_a_run(endings):
    model = Tabular(
        states=["only"],
        actions=["bet", "pass"],
        observations=["open", "won", "lost"],
        transitions=np.ones((2, 1, 1)),
        sensor=np.tile([0.5, 0.3, 0.2], (2, 1, 1)),
        rewards=[[1.0], [0.0]],
        discount=1.0,
        horizon=2,
        endings=endings,
    )
    decision, goes_on = Planner(model).decide(model.initial()), 0.7 if endings == ["won"] else 0.5
    assert decision.simulations < 200
    assert decision.q == pytest.approx([1 + goes_on, goes_on])


def test_a_search_that_meets_cycles_uses_its_whole_budget():
    model = parse_pomdp(POMDP)
    assert Planner(model).decide(model.initial()).simulations == 2048


def test_a_time_budget_alone_ends_the_search(velocity):
    decision = Planner(velocity, Settings(seconds=0.001)).decide(velocity.initial())
    assert 0 < decision.simulations == decision.visits.sum() < 2**24


@pytest.mark.parametrize("search", ["tuned", "textbook"])
def test_a_full_tree_goes_on_searching(velocity, monkeypatch, search):
    monkeypatch.setattr(tree, "MAX_BYTES", 400)
    assert Planner(velocity, Settings(search=search)).decide(velocity.initial()).visits.sum() == 2048


@pytest.mark.parametrize("settings", [Settings(), TEXTBOOK, Settings(search="textbook", simulations=1)])
def test_a_masked_action_is_never_tried(velocity, settings):
    decision = Planner(velocity, settings).decide(velocity.initial(), permitted=[False, True, False])
    assert decision.action == 1
    assert decision.visits.tolist() == [0, decision.simulations, 0]
    assert np.isnan(decision.q).tolist() == [True, False, True]


def test_an_empty_mask_is_refused(velocity):
    with pytest.raises(InputError, match="at least one"):
        Planner(velocity).decide(velocity.initial(), permitted=[False] * 3)


def test_each_history_gets_its_own_status(velocity):
    histories = [[], [(0, 5)], [(0, 0)] * 35, [(0, 0)] * 36, [(9, 0)] + [(0, 0)] * 9, [(0, 0)] * 6]
    answers = LocalPolicy(Planner(velocity)).query(histories, range(6))
    assert [a.status for a in answers] == [Status.OK, Status.INVALID, Status.FINISHED, *[Status.INVALID] * 2, Status.OK]
    assert answers[-1].features[:-1] == pytest.approx(oracles.marginal(velocity, histories[-1]))
    assert answers[-1].action == 2
