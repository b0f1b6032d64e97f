import runpy
from pathlib import Path

import numpy as np
import pytest

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.models.features import Feature
from axpomcp_ros.models.tabular import Tabular
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.planning.simulated import Simulated
from axpomcp_ros.rules import Auto
from axpomcp_ros.studies.evaluation import evaluate
from axpomcp_ros.synthesis.fit import fit
from axpomcp_ros.traces import load_traces

WEAR = np.array([[0.85, 0.15, 0], [0, 0.85, 0.15], [0, 0, 1]])
SOUND = np.array([[0.9, 0.1], [0.5, 0.5], [0.1, 0.9]])


@pytest.fixture(scope="module")
def machine():
    return runpy.run_path(Path(__file__).parents[1] / "examples" / "own_model.py")["machine"]


def test_particles_follow_the_exact_filter_on_a_long_run(machine):
    rng, belief, exact = np.random.default_rng(0), machine.initial(), np.array([1.0, 0, 0])
    for step in range(300):
        action = int(step % 12 == 11)
        exact = np.array([1.0, 0, 0]) if action else exact @ WEAR
        observation = int(rng.random() < exact @ SOUND[:, 1])
        exact = exact * SOUND[:, observation] / (exact @ SOUND[:, observation])
        belief = machine.update(belief, action, observation)
        assert machine.features(belief) == pytest.approx(exact, abs=0.08)


def test_functions_and_tables_give_the_same_decisions(machine):
    tables = Tabular(
        states=machine.states,
        actions=machine.actions,
        observations=machine.observations,
        transitions=[WEAR, [[1, 0, 0]] * 3],
        sensor=[SOUND, SOUND],
        rewards=[[1, 0.5, -2], [-3] * 3],
        start=[1, 0, 0],
        discount=0.9,
    )
    for model in (machine, tables):
        planner = Planner(model, Settings(simulations=20_000))
        assert [planner.decide(model.replay([(0, heard)] * 6)).action for heard in (0, 1)] == [0, 1]
        assert planner.decide(model.initial(), seed=3).q.tolist() == planner.decide(model.initial(), seed=3).q.tolist()


def test_a_state_that_never_changes_does_not_die_out():
    model = Simulated(
        states=["heads", "tails"],
        actions=["look"],
        observations=["heads", "tails", "edge"],
        discount=0.9,
        start=lambda: np.array([np.random.randint(2)]),
        step=lambda state, action: 0.0,
        likelihood=lambda state, action, seen: 0.0 if seen == 2 else 0.9 if seen == state[0] else 0.1,
        label=lambda state: state[0],
        particles=1000,
    )
    belief = model.replay([(0, 0)] * 60 + [(0, 2)] + [(0, 1)] * 60)
    assert belief.surprised
    assert model.features(belief) == pytest.approx([0.5, 0.5], abs=0.06)


def entropy(belief):
    return -sum(p * np.log2(p) for p in belief.weights if p)


def coin(**features):
    return Tabular(
        states=["heads", "tails"],
        actions=["look", "call"],
        observations=["heads", "tails"],
        transitions=[np.eye(2)] * 2,
        sensor=[[[0.75, 0.25], [0.25, 0.75]]] * 2,
        rewards=np.zeros((2, 2)),
        discount=0.5,
        features=features,
    )


def test_a_declared_feature_serves_in_rules_and_sentences_and_traces(tmp_path):
    model = coin(entropy=Feature("the entropy in bits", entropy))
    assert model.features(model.replay([(0, 0)])) == pytest.approx([0.75, 0.25, 0.811278])
    evaluate(model, policy=lambda belief: entropy(belief) < 0.6, runs=20, trace=tmp_path / "trace.csv")
    rules = fit(Auto(model), load_traces(model, tmp_path / "trace.csv")).strict
    (sentence,) = rules.sentences()
    assert "only if the entropy in bits is at" in sentence
    assert rules.comparisons == 1


@pytest.mark.parametrize("name", ["p", "risk", "Entropy", "mean charge", "step", "and", "x1"])
def test_a_feature_needs_a_name_that_formulas_and_traces_can_tell_apart(name):
    with pytest.raises(InputError, match="a feature cannot be called"):
        coin(**{name: Feature("it", entropy)})


def test_a_feature_must_be_finite():
    model = coin(odds=Feature("the odds", lambda belief: np.inf))
    with pytest.raises(InputError, match="'odds' is inf"):
        model.features(model.initial())


def twice(count):
    return added(count, count)


def added(one, other):
    return one + other


def doubling(state, action):
    state[0] = twice(state[0])
    return 1.0


def halving(state, action):
    state[0] = state[0] / 2
    return 0.0


def unsupported(state, action):
    return float(Path("gain").stat().st_size)


def counter(**changes):
    parts = {"start": lambda: np.array([1]), "step": doubling, "likelihood": lambda *_: 1.0, "label": lambda state: 0}
    return Simulated(states=["s"], actions=["a"], observations=["o"], discount=0.5, particles=4, **parts | changes)


def test_its_functions_may_call_plain_functions():
    model = counter(likelihood=lambda state, action, seen: 1.0)
    assert model.replay([(0, 0)] * 3).context.tolist() == [[8]] * 4


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"start": lambda: np.array([0.5])}, "array of integers, but gives .* float64"),
        ({"step": halving}, r"step makes the state \[0.5\]"),
        ({"step": unsupported}, "step cannot be compiled: .*Path"),
    ],
)
def test_what_would_go_wrong_in_compiling_is_named(changes, words):
    with pytest.raises(InputError, match=words):
        counter(**changes)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("model = 3", "is of the type int, not a model"),
        ("modle = 3", "defines no 'model'"),
        ("\n1 / 0", "line 2: ZeroDivisionError"),
        ("def (", "SyntaxError"),
    ],
)
def test_a_faulty_model_file_is_named(tmp_path, code, words):
    (tmp_path / "mine.py").write_text(code)
    with pytest.raises(InputError, match=f"mine.py: .*{words}"):
        load_model(tmp_path / "mine.py")


def test_a_model_is_loaded_from_a_file_by_name(tmp_path):
    (tmp_path / "mine.py").write_text("from axpomcp_ros.models.tabular import tiger")
    assert load_model(f"{tmp_path}/mine.py:tiger").fingerprint == load_model("tiger").fingerprint


def doubled(state):
    return np.concatenate((state, state))


@pytest.mark.parametrize("baseline", [None, lambda state: 0.0 * doubled(state).sum()])
def test_its_functions_may_make_arrays_within_the_search(baseline):
    model = Simulated(
        states=["only"],
        actions=["little", "much"],
        observations=["this", "that"],
        discount=1.0,
        horizon=2,
        start=lambda: np.array([1]),
        step=lambda state, action: float(doubled(state).sum() * action),
        likelihood=lambda state, action, seen: 1 / len(doubled(state)),
        label=lambda state: 0,
        baseline=baseline,
    )
    assert Planner(model).decide(model.initial()).action == 1
