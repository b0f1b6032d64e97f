import os
import subprocess
import sys

import pytest

MODULE = """
from axpomcp_ros.files.machine_code import compiled

@compiled
def double(x):
    return 2 * x
"""


@pytest.mark.parametrize("kind", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:40]], ids=["empty", "cut short"])
def test_a_damaged_cache_file_is_compiled_again_and_replaced(tmp_path, kind, damage):
    def run():
        code = "from own import double; print(double(21), len(double.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment).split()

    (tmp_path / "own.py").write_text(MODULE)
    run()
    (file,) = tmp_path.rglob(f"*.{kind}")
    file.write_bytes(damage(file.read_bytes()))
    assert [run(), run()] == [[b"42", b"0"], [b"42", b"1"]]
