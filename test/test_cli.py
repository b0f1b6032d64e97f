import oracles
import pytest
import yaml


def test_plan_explains_one_decision(axpomcp, velocity):
    result = axpomcp(
        "plan", "velocity", "--history", "slow:obstacle,0:unknown", "--history", "0:0", "free", "free", "free"
    )
    assert result["action"] == "fast" == max(result["q"], key=result["q"].get)
    assert list(result["belief"].values()) == pytest.approx(oracles.marginal(velocity, [(0, 0)] * 6))


def test_synthesised_rules_shield_a_mistuned_planner(axpomcp, tmp_path):
    made = axpomcp("synthesize", "velocity", "default", "-o", "rules.yaml")
    assert yaml.safe_load((tmp_path / "rules.yaml").read_text())["values"] == made["values"]
    mistuned = ["evaluate", "velocity", "--search", "textbook", "--exploration", 50, "--runs", 20]
    bare, shielded = axpomcp(*mistuned), axpomcp(*mistuned, "--rules", "rules.yaml")
    assert bare["overrides"] == 0 < shielded["overrides"]
    assert shielded["regret"] < 1 < 10 < bare["regret"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("plan velocty", "did you mean 'velocity'?"),
        ("plan velocity --history slow:fre", "did you mean 'free'?"),
        ("plan velocity --simulations 0", "simulations should be greater than or equal to 1"),
        ("plan tiger --history open_left:tiger", "the run is over"),
        ("evaluate velocity --rules missing.yaml", "missing.yaml: cannot be read"),
        ("evaluate velocity --mask", "need --rules"),
        ("synthesize tiger default -o rules.yaml", "two or more speeds"),
        ("synthesize velocity default -o nowhere/rules.yaml", "its folder is missing"),
        ("synthesize velocity default -o rules.yaml --budget 0", "budget must be"),
    ],
)
def test_bad_input_exits_2_and_leaves_the_old_output(axpomcp, tmp_path, words, message):
    (tmp_path / "rules.yaml").write_text("old")
    assert message in axpomcp(*words.split(), fails=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_constraints_that_nothing_meets_name_the_template(axpomcp, tmp_path):
    (tmp_path / "t.yaml").write_text("rules: {fast: p(0) >= x}\nwhere: [x > 1, x < 0]")
    assert "t.yaml: where: no values" in axpomcp("synthesize", "velocity", "t.yaml", "-o", "r.yaml", fails=True)
    (tmp_path / "t.yaml").write_text("rules: {fast: p(0) >= x}\nwhere: [x >= 0.99, x <= 1]")
    assert 0.99 <= axpomcp("synthesize", "velocity", "t.yaml", "-o", "r.yaml")["values"]["x"] <= 1
