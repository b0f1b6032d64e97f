"""Whatever is done to a file, a reader gives a result or an InputError, and never another exception."""

import contextlib
import gzip
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from samples import POMDP, TRACE, VELOCITY_TEXT, XES, segments, variant, write_map

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.yaml_file import write_yaml
from axpomcp_ros.models import load_model
from axpomcp_ros.models.robot_file import load_robot
from axpomcp_ros.nav2.chain import with_shield
from axpomcp_ros.nav2.facts import Facts
from axpomcp_ros.nav2.parameter_file import ParameterFile
from axpomcp_ros.rules import Template, load_rules
from axpomcp_ros.site.cutting import cut
from axpomcp_ros.site.graph_file import from_graph
from axpomcp_ros.site.map_file import load_map
from axpomcp_ros.site.waypoints import read_waypoints
from axpomcp_ros.traces import load_traces

MODEL, SHORT = load_model("velocity"), variant(segments=segments(1, 1))
RULES = "rules:\n  fast: p(clear) >= x1 or not (risk('fast') > 2 * x2 * length - 1e-3)\n"
RULES += "where: x2 >= 0\nvalues: {x1: 0.9, x2: .inf}\n"
GRAPH = """{"features": [{"properties": {"id": 1}, "geometry": {"type": "Point", "coordinates": [0, 0]}},
{"properties": {"id": 2}, "geometry": {"type": "Point", "coordinates": [1, 2]}},
{"properties": {"startid": 1, "endid": 2}}]}"""
MAP = "image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\n"
PANEL = "waypoints:\n  waypoint0: {pose: [0, 0, 0]}\n  waypoint1:\n    pose:\n      - 4\n      - 1\n"
NAV2 = """velocity_smoother: {ros__parameters: {max_velocity: [1, 0, 2], max_decel: [-1, 0, -1]}}
controller_server: {ros__parameters: {controller_plugins: [a], a: {vx_max: 0.5}}}
local_costmap: {ros__parameters: {footprint: "[[1, 1], [1, -1], [-1, 0]]", s: {data_type: LaserScan, topic: b}}}
collision_monitor:
  ros__parameters:
    cmd_vel_in_topic: c
"""
READERS = {
    "m.yaml": (VELOCITY_TEXT + "links: [{segments: [0, 2], same: 0.8}]\n", lambda path: load_model(path).initial()),
    "m.pomdp": (POMDP, lambda path: load_model(path).initial()),
    "r.yaml": (RULES, lambda path: load_rules(path, MODEL).sentences()),
    "t.csv": (TRACE, lambda path: load_traces(MODEL, path)),
    "t.xes": (XES, lambda path: load_traces(SHORT, path)),
    "w.csv": ("x,y,segment\n0,0,a\n1.5,0,b\n1.5,2,b\n", lambda path: cut(*read_waypoints(path)[:2])),
    "g.geojson": (GRAPH, lambda path: cut(from_graph(path)[0])),
    "w.yaml": (PANEL, lambda path: cut(read_waypoints(path).points)),
    "nav2.yaml": (NAV2, lambda path: (Facts(ParameterFile.read(path)), with_shield(ParameterFile.read(path)))),
    "robot.yaml": ("speeds: [0.1, 0.3]\nscan: /a/scan\nclearance: 0.5\n", load_robot),
    "other.yaml": (MAP, load_map),
}
ODD = [
    *"\0\t\n\r \"'#&*,-:;<>()[]{}%!|\\²é",
    "",
    "0",
    "-1",
    "1e999",
    "1e-320",
    "nan",
    "9" * 30,
    "9" * 5000,
    "null",
    "[]",
    "{}",
    "uniform",
    "identity",
    "reset",
    "T:",
    "1j",
    "True",
    "x",
    "lambda",
]


@st.composite
def damaged(draw, text):
    words = re.findall(r"[\w.]+|.", text, re.DOTALL)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(words) - 1))
        words[at : at + draw(st.integers(0, 3))] = [draw(st.sampled_from(ODD) | st.sampled_from(words))]
    return "".join(words)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_gives_a_result_or_a_clear_error(tmp_path, name):
    text, read = READERS[name]
    write_map(tmp_path)
    (tmp_path / name).write_text(text)
    assert read(tmp_path / name) is not None

    @settings(max_examples=250)
    @given(damaged(text))
    def check(content):
        (tmp_path / name).write_text(content)
        with contextlib.suppress(InputError):
            read(tmp_path / name)

    check()


@pytest.mark.filterwarnings("error")
@settings(max_examples=500)
@given(damaged("p(clear) >= x1 or not (risk('fast') > 2 * x2 * length - 1e-3 and -p(1) / 2 != x1)"))
def test_a_damaged_formula_gives_a_result_or_a_clear_error(text):
    with contextlib.suppress(InputError):
        Template(MODEL, {"fast": text})


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("m.yaml", lambda: b"# big\n" * 3_000_000, "plan m.yaml"),
        ("m.yaml", lambda: (VELOCITY_TEXT + f"  - lengths: [{'1,' * 100_000}1]").encode(), "plan m.yaml"),
        ("m.pomdp", lambda: b"discount: 0.9 states: 50000 actions: 200 observations: 1000", "plan m.pomdp"),
        ("m.pomdp", lambda: b"discount: 0.9 states: 50000 actions: 4 observations: 1 T: * uniform", "plan m.pomdp"),
        ("t.csv.gz", lambda: gzip.compress(b"0" * 10**8, 1) * 30, "fit velocity paper t.csv.gz -o r.yaml"),
        (
            "t.csv",
            lambda: b"run,step,p0,p1,p2,action\n" + b"0,0,1,0,0,0\n" * 600_000,
            "fit velocity paper t.csv -o r.yaml",
        ),
        (
            "w.csv",
            lambda: b"x,y\n" + b"".join(b"%d,%d\n" % (i, i % 2) for i in range(300_000)),
            "route w.csv --step 9 -o m",
        ),
    ],
    ids=["file size", "route length", "tables", "transitions", "packed size", "rows", "bends"],
)
def test_input_past_a_limit_is_refused_within_a_gigabyte(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content())
    result = within_a_gigabyte(words, tmp_path)
    assert (result.returncode, "limit of" in result.stderr) == (2, True), result.stderr


def within_a_gigabyte(words, folder):
    code = (
        "import resource as r; r.setrlimit(r.RLIMIT_AS, (2**30, 2**30)); from axpomcp_ros.cli.app import main; main()"
    )
    return subprocess.run([sys.executable, "-c", code, *words.split()], cwd=folder, capture_output=True, text=True)


def test_columns_that_are_not_used_take_no_memory(tmp_path):
    header = ",".join(["x", "y", *(f"note{i}" for i in range(2000))])
    (tmp_path / "w.csv").write_text(header + "".join(f"\n{i / 1000},0" for i in range(400_000)))
    result = within_a_gigabyte("route w.csv -o m.yaml", tmp_path)
    assert (result.returncode, "Not used: note0, note1" in result.stdout) == (0, True), result.stderr


def test_the_largest_map_is_previewed_within_a_gigabyte(tmp_path):
    Image.new("L", (8000, 8000), 254).save(tmp_path / "map.png", compress_level=1)
    (tmp_path / "map.yaml").write_text("image: map.png\nresolution: 0.05\norigin: [-1, -1, 0]\n")
    (tmp_path / "w.csv").write_text("x,y\n0,0\n5,0\n")
    result = within_a_gigabyte("route w.csv --map map.yaml -o m.yaml", tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [("a: 1\nb:\xa02\nc: 3", "no-break space"), ("a:\n\tb: 1", "not tabs"), ("walls: a", "kind: site")],
)
def test_a_fault_that_is_hard_to_see_is_named(tmp_path, text, words):
    (tmp_path / "m.yaml").write_bytes(text.encode())
    with pytest.raises(InputError, match=words):
        load_model(tmp_path / "m.yaml")


def test_nothing_is_written_that_could_not_be_read_back(tmp_path):
    for content in ({"a": [[0, 0]] * 340_000}, {"a": "x" * 17_000_000}):
        with pytest.raises(InputError, match="beyond the limit"):
            write_yaml(tmp_path / "m.yaml", content)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["m.yaml", "t.csv"])
def test_a_bag_in_place_of_a_text_file_is_not_blamed_on_its_encoding(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x89MCAP0\r\n\x01\x10\0\0\0")
    with pytest.raises(InputError, match="is a binary file"):
        READERS[name][1](tmp_path / name)
