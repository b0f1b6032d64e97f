"""Files that a release wrote must go on giving what they gave."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("released") / "format_1"
CASES = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=[case["command"] for case in CASES])
def test_format_1_files_give_what_they_gave(axpomcp, case):
    found = axpomcp(*(FOLDER / word if (FOLDER / word).is_file() else word for word in case["command"].split()))
    for key, value in case["gives"].items():
        assert found[key] == pytest.approx(value)
