import re

import numpy as np
import oracles
import pytest
from samples import VELOCITY_TEXT, content, random_route, segments, variant, write_variant

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models import UNKNOWN, load_model
from axpomcp_ros.models.rocksample import BAD, EAST, FIRST_CHECK, GOOD, NOTHING, SAMPLE, SOUTH


def links(*triples):
    return [{"segments": [a, b], "same": same} for a, b, same in triples]


@pytest.mark.parametrize(
    "linked", [[], [(0, 1, 0.9)], [(0, 4, 0.8), (1, 3, 0.1)], [(0, 3, 0.9), (1, 3, 0.7), (3, 4, 0.6), (2, 4, 1)]]
)
def test_belief_matches_the_joint_posterior(linked):
    rng = np.random.default_rng(0)
    prior = [1, 1, 1] if linked else [3, 2, 1]
    model = random_route(rng, segments=segments(2, 1, 3, 2, 2), prior=prior, links=links(*linked))
    for _ in range(10):
        history = [(int(rng.integers(3)), int(rng.integers(-1, 2))) for _ in range(model.steps)]
        for step in range(model.steps):
            found = model.features(model.replay(history[:step]))[:-1]
            assert found == pytest.approx(oracles.marginal(model, history[:step]), abs=1e-9)


@pytest.mark.parametrize("linked", [[(0, 2, 0.9)], [(0, 1, 0.8), (1, 2, 0.8), (0, 2, 0.9)]])
def test_links_keep_unequal_priors_and_their_own_probability(linked):
    sees_all = {"a": [1, 0, 0], "b": [0, 1, 0], "c": [0, 0, 1]}
    model = variant(segments=segments(1, 1, 1), prior=[6, 3, 1], observations=sees_all, links=links(*linked))
    blind = model.replay([(0, UNKNOWN)] * 2)
    assert model.features(blind)[:-1] == pytest.approx([0.6, 0.3, 0.1])
    same = [model.features(model.replay([(0, d), (0, UNKNOWN)]))[d] for d in range(3)]
    assert np.dot([0.6, 0.3, 0.1], same) == pytest.approx(0.9)


def test_a_segment_has_its_own_prior():
    model = variant(segments=[{"lengths": [1]}, {"lengths": [2], "prior": [8, 1, 1]}])
    assert model.features(model.replay([(0, 1)])) == pytest.approx([0.8, 0.1, 0.1, 2])


def test_belief_does_not_collapse_on_a_long_segment():
    model = variant(segments=segments(5001), observations={"free": [0.9, 0.5, 0.1], "obstacle": [0.1, 0.5, 0.9]})
    belief = model.replay([(0, 0)] * 2500 + [(0, 1)] * 2500)
    assert belief.context.logs[0, 0] == pytest.approx(belief.context.logs[0, 2])
    assert model.features(belief)[1] == pytest.approx(1)
    assert not belief.surprised


def test_impossible_observation_restarts_the_belief_from_it():
    model = variant(prior=[1, 0, 0], observations={"free": [1, 0.8, 0.4], "obstacle": [0, 0.2, 0.6]})
    belief = model.replay([(0, 1)])
    assert belief.surprised
    assert model.features(belief)[:-1] == pytest.approx([0, 0.25, 0.75])


def test_observation_that_nothing_emits_changes_nothing():
    model = load_model("tiger")
    belief = model.replay([(0, 0), (0, 2)])
    assert belief.surprised
    assert belief.weights == pytest.approx([0.85, 0.15])


def test_rocksample_follows_its_published_rules():
    model = load_model("rocksample_7_8")
    right = (1 + 2 ** (-2 / 20)) / 2  # rock 1 is two cells south of the start
    assert model.replay([(FIRST_CHECK + 1, GOOD)]).weights[1] == pytest.approx(right)
    on_rock = model.replay([(SOUTH, NOTHING)] * 2 + [(FIRST_CHECK + 1, GOOD)])
    assert model.reward(on_rock, SAMPLE) == 10
    assert model.reward(model.update(on_rock, SAMPLE, NOTHING), SAMPLE) == -10
    assert model.update(on_rock, FIRST_CHECK + 1, BAD).surprised
    assert model.reward(model.initial(), SAMPLE) == -100
    at_edge = model.replay([(EAST, NOTHING)] * 6)
    assert model.reward(at_edge, EAST) == 10
    assert model.update(at_edge, EAST, NOTHING).done


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[0, 0.14, 0.25]", "[0, 0.14]", "speeds[2].collision has 2 entries, but there are 3 difficulties"),
        ("discount:", "discont:", "unknown key 'discont'; did you mean 'discount'?"),
        ("discount: 0.95", "discount: 0.95\nDiscount: 0.9", "line 4: the key 'Discount' is repeated"),
        ("discount: 0.95", "discount: 0,95", "discount should be a valid number, but is '0,95'"),
        ("discount: 0.95", "discount:", "discount has no value"),
        ("max_risk: 0.025", "max_risk: .nan", "max_risk should be"),
        ("max_risk: 0.025", "max_risk: true", "max_risk should be a valid number"),
        ("[0.56, 0.21", "[0.66, 0.21", "observations: the entries for 'clear' add up to 1.1, not 1"),
        ("mps: 0.26", "mps: 0.16", "speeds[2].mps is not above the one before it"),
        ("[1.1, 1.0]", "[1,1, 1,2]", "decimal commas"),
        ("[1.1, 1.0]", "[1.1, -1]", "segments[4].lengths[1] should be greater than 0"),
        ("light, heavy]", "light, Light]", "difficulties has 'Light' twice"),
        ("kind: velocity", "kind: velocity\nlinks: [{segments: [0, 8], same: 1}]", "links[0].segments needs"),
        ("kind: velocity", "kind: " + "[" * 50 + "]" * 50, "nested deeper than the limit"),
        ("  - {name: slow", "\t- {name: slow", "indent with spaces"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_model_names_the_file_the_key_and_the_cause(tmp_path, old, new, message):
    (tmp_path / "site.yaml").write_text(VELOCITY_TEXT.replace(old, new))
    with pytest.raises(InputError, match=f"site.yaml: .*{re.escape(message)}"):
        load_model(tmp_path / "site.yaml")


def test_aliases_cannot_blow_a_file_up(tmp_path):
    lines = ["a0: &a0 [1, 1]"] + [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 12)]
    (tmp_path / "site.yaml").write_text("\n".join(lines))
    with pytest.raises(InputError, match="more than the limit"):
        load_model(tmp_path / "site.yaml")


def test_links_that_contradict_each_other_are_refused():
    with pytest.raises(InputError, match="no prior gives segments 0, 1, 2"):
        variant(links=links((0, 1, 1), (1, 2, 1), (0, 2, 0.2)))


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + VELOCITY_TEXT.replace("\n", "\r\n").encode(),
        VELOCITY_TEXT.encode("utf-16"),
        VELOCITY_TEXT.replace("0.028", "28e-3").replace("1.0,", "1,").replace("100", "0100").encode(),
        VELOCITY_TEXT.replace("discount", "Discount").replace("kind: v", "KIND: V").replace("max_r", "max r").encode(),
        VELOCITY_TEXT.replace("0.025", "0.5").encode(),
    ],
    ids=["bom-crlf", "utf-16", "numbers", "letter-case", "max_risk"],
)
def test_fingerprint_ignores_spelling_and_max_risk(tmp_path, velocity, saved):
    (tmp_path / "site.yaml").write_bytes(saved)
    assert load_model(tmp_path / "site.yaml").fingerprint == velocity.fingerprint


def test_fingerprint_sees_every_other_change(velocity):
    changes = [{"discount": 0.9}, {"prior": [1, 1, 2]}, {"calibrated": False}, {"links": links((0, 1, 0.5))}]
    changes.append({"observations": dict(reversed(content()["observations"].items()))})
    assert len({velocity.fingerprint, *(variant(**change).fingerprint for change in changes)}) == len(changes) + 1


def test_names_that_yaml_would_take_for_booleans_stay_names(tmp_path):
    path = write_variant(tmp_path / "site.yaml")
    path.write_text(path.read_text().replace("free:", "no:").replace("obstacle:", "yes:"))
    assert load_model(path).observations == ("no", "yes")
