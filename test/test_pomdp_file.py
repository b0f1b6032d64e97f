import numpy as np
import pytest

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import load_model
from axpomcp_ros.models.pomdp_file import parse_pomdp

HEAD = "discount: 0.9\nvalues: reward\nstates: a b c\nactions: go r\nobservations: 2\n"
BODY = "T: * identity\nO: * uniform\n"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", [1 / 3] * 3),
        ("start: uniform", [1 / 3] * 3),
        ("start: b", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start:\n0.5 0.25\n2.5e-1", [0.5, 0.25, 0.25]),
        ("start include: a 2", [0.5, 0, 0.5]),
        ("start exclude: a", [0, 0.5, 0.5]),
    ],
)
def test_every_form_of_start(line, expected):
    assert parse_pomdp(f"{HEAD}{line}\n{BODY}").start == pytest.approx(expected)


def test_later_entries_replace_earlier_ones():
    model = parse_pomdp(
        f"""{HEAD}start: c
        T: * uniform   # a comment: with a colon
        T: go
        0 1 0  0 0 1  1 0 0
        T: go : a : b 0.5   T: go : a : a 0.5
        T : r : b reset
        T: r : c
        0.25 0.75 0
        O: * : * : 0 1
        O: r : b
        0.2 0.8
        """.replace("\n", "\r\n")
    )
    expected = [[0.5, 0.5, 0], [0, 0, 1], [1, 0, 0], [1 / 3] * 3, [0, 0, 1], [0.25, 0.75, 0]]
    assert model.transitions.toarray() == pytest.approx(np.array(expected))
    assert model.sensor[1, :, 1] == pytest.approx([0, 0.8, 0])


def test_rewards_are_averaged_over_what_follows_and_costs_are_negated():
    model = parse_pomdp(
        HEAD.replace("reward", "cost")
        + "T: * uniform\nO: * : * 0.25 0.75\nR: * : * : * : * 1\n"
        + "R: go : a : b : 1 5\nR: go : b : c\n4 8\nR: r : c\n0 0  4 0  0 4\n"
    )
    assert model.rewards == pytest.approx(-np.array([[1 + 0.75 * 4 / 3, (1 + 1 + 7) / 3, 1], [1, 1, (1 + 3) / 3]]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + BODY + "T: go : a : b 0.5", "transitions of action 'go' from state 'a' add up to 1.5"),
        (HEAD + BODY + "T: og : a : b 0.5", "line 8: unknown action 'og'"),
        (HEAD + BODY + "T: go : a\n0.5 0.5", r"line 8: expected 3 number\(s\), but found 2"),
        (HEAD + BODY + "T: go : a : a 0,5", "line 8: expected a number"),
        (HEAD + "states: 4\n" + BODY, "line 6: 'states:' is repeated"),
        (HEAD.replace("values", "valeus") + BODY, "unknown keyword 'valeus'"),
        (HEAD.replace("0.9", "1") + BODY, "needs a horizon"),
        (HEAD.replace("a b c", "999999999999"), "1 to 50,000 states"),
        ("", "'states:' is missing"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_pomdp(text)


def test_public_files_have_their_published_sizes(data):
    sizes = {"4x3": (11, 4, 6), "cheese": (11, 4, 7), "hallway": (60, 5, 21), "loadunload": (10, 2, 3)}
    sizes |= {"network": (7, 4, 2), "tag_avoid": (870, 5, 30), "tiger": (2, 3, 2)}
    assert {name: load_model(data / "pomdp" / f"{name}.pomdp").sensor.shape for name in sizes} == {
        name: (actions, states, observations) for name, (states, actions, observations) in sizes.items()
    }


def test_a_colon_before_the_number_and_several_names_after_start_are_read():
    text = """discount: 0.9 states: R T c actions: O observations: o
    start: T c
    T: * : * : * 0.0
    T: O : R : T : 1.0
    T: O : T : R : 0.25
    T: O : T : c : 0.75
    T: O : c : c : 1.0
    O: O : * : o : 1
    R: O : T : * : * : 2.0"""
    model = parse_pomdp(text)
    assert model.start.tolist() == [0, 0.5, 0.5]
    assert model.transitions.toarray().tolist() == [[0, 1, 0], [0.25, 0, 0.75], [0, 0, 1]]
    assert model.rewards.tolist() == [[0, 2, 0]]
