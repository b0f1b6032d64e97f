"""`nav2`, and the robot file. The parameter files here are our own, with the keys that Nav2 reads."""

import math

import pytest
import yaml
from samples import floor

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.yaml_file import parse_yaml
from axpomcp_ros.models import load_model
from axpomcp_ros.nav2.chain import with_shield
from axpomcp_ros.nav2.facts import Facts
from axpomcp_ros.nav2.parameter_file import ParameterFile

PARAMETERS = """\
# A cart in Málaga.
amcl:
  ros__parameters:
    scan_topic: /front/scan
controller_server:
  ros__parameters:
    controller_plugins: ["FollowPath"]
    FollowPath: {plugin: "nav2_mppi_controller::MPPIController", vx_max: 1.2}
    Unused: {desired_linear_vel: 3.0}
global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: world
      robot_base_frame: chassis
      robot_radius: 0.1
      footprint: "[ [0.4, 0.3], [0.4, -0.3], [-0.2, -0.3], [-0.2, 0.3] ]"
velocity_smoother:
  ros__parameters:
    enable_stamped_cmd_vel: True
    max_velocity: [1.5, 0.0, 2.0]
    max_decel: [-0.8, 0.0, -3.2]
collision_monitor:
  ros__parameters:
    cmd_vel_in_topic: smoothed  # from the smoother
    polygons: [Stop]
"""
MONITOR = PARAMETERS.index("collision_monitor")
SMOOTHER = PARAMETERS.index("velocity_smoother")
MPPI = '{plugin: "nav2_mppi_controller::MPPIController", vx_max: 1.2}'
HUMBLE = "planner_server: {ros__parameters: {Grid: {plugin: nav2_navfn_planner/NavfnPlanner}}}\n"
JAZZY = "behavior_server: {ros__parameters: {spin: {plugin: 'nav2_behaviors::Spin'}}}\n"


def facts(old="", new=""):
    assert old in PARAMETERS
    return Facts(ParameterFile(PARAMETERS.replace(old, new)))


def test_one_value_changes_and_the_facts_reach_the_site(tmp_path, axpomcp):
    (tmp_path / "nav2.yaml").write_bytes(PARAMETERS.encode())
    result = axpomcp("nav2", "nav2.yaml", "-o", "out.yaml")
    assert (tmp_path / "out.yaml").read_bytes().decode() == PARAMETERS.replace(
        "topic: smoothed", 'topic: "cmd_vel_shielded"'
    )
    assert (len(result["changes"]), result["by_hand"]) == (1, [])
    assert yaml.safe_load((tmp_path / "out_robot.yaml").read_text()) == {
        "speeds": [0.3, 0.75, 1.2],
        "clearance": 0.8,
        "deceleration": 0.8,
        "reaction_time": 0.2,
        "body_radius": 0.2,
        "footprint": [[0.4, 0.3], [0.4, -0.3], [-0.2, -0.3], [-0.2, 0.3]],
        "margin": 0.3,
        "footprint_topic": "global_costmap/published_footprint",
        "clouds": [],
        "map_frame": "world",
        "base_frame": "chassis",
        "enable_stamped_cmd_vel": True,
        "scan": "/front/scan",
        "map_topic": "map",
        "plan": "plan",
        "cmd_vel_in": "smoothed",
        "cmd_vel_out": "cmd_vel_shielded",
    }
    floor(tmp_path)
    axpomcp("site", "map.yaml", "--robot", "out_robot.yaml", "--reaction-time", "0", "-o", "site.yaml")
    site = load_model(tmp_path / "site.yaml")
    assert (site.mps, site.file.clearance, tuple(site.braking)) == ([0.3, 0.75, 1.2], 0.8, (0.8, 0))
    assert "--speeds" in axpomcp("site", "map.yaml", "-o", "site.yaml", fails=True)
    assert "also an input" in axpomcp("nav2", "nav2.yaml", "-o", "nav2.yaml", fails=True)


@pytest.mark.parametrize(
    "monitor",
    [
        "collision_monitor:\n  ros__parameters:\n    polygons: [Stop]\n",
        "collision_monitor:\r\n  ros__parameters:\r\n    # none yet\r\n    polygons: [Stop]\r\n",
        "/**/collision_monitor: {ros__parameters: {polygons: [Stop]}}",
        "robot1:\n  collision_monitor:\n    ros__parameters:\n      cmd_vel_in_topic: 'cmd_vel_smoothed'\n",
        "/**: {ros__parameters: {cmd_vel_in_topic: cmd_vel_smoothed}}\ncollision_monitor: {ros__parameters: {a: 1}}",
    ],
    ids=["default", "CRLF", "flow", "namespace", "wildcard"],
)
def test_the_monitor_listens_to_the_shield_however_the_file_is_laid_out(monitor):
    chain = with_shield(ParameterFile(PARAMETERS[:MONITOR] + monitor))
    written = yaml.safe_load(chain.parameters.text)
    section = next(value for key, value in written.get("robot1", written).items() if "collision_monitor" in key)
    assert (section["ros__parameters"]["cmd_vel_in_topic"], chain.cmd_vel_in) == (
        "cmd_vel_shielded",
        "cmd_vel_smoothed",
    )
    assert chain.parameters.text.startswith(PARAMETERS[:MONITOR])
    again = with_shield(chain.parameters)
    assert (again.parameters.text, again.changes, again.cmd_vel_in) == (chain.parameters.text, [], "cmd_vel_smoothed")


@pytest.mark.parametrize(
    ("monitor", "step", "output"),
    [
        ("", "navigation_launch.py", "cmd_vel"),
        ("collision_monitor: {ros__parameters: {cmd_vel_in_topic: $(var input)}}", "Set collision", "cmd_vel_shielded"),
        ("collision_monitor: {ros__parameters: {a: &t b, cmd_vel_in_topic: *t}}", "Set collision", "cmd_vel_shielded"),
    ],
    ids=["Humble", "substitution", "alias"],
)
def test_what_cannot_be_changed_safely_is_left_to_do_by_hand(monitor, step, output):
    text = PARAMETERS[:MONITOR] + monitor
    chain = with_shield(ParameterFile(text))
    assert (chain.parameters.text, chain.changes, chain.cmd_vel_out) == (text, [], output)
    assert step in chain.by_hand[0]


@pytest.mark.parametrize(
    ("old", "new", "key", "value"),
    [
        ("[1.5, 0.0,", "[0.3, 0.4,", "speeds", [0.2, 0.35, 0.5]),
        ("vx_max: 1.2", "my_own_limit: 1.2", "speeds", [0.3, 0.9, 1.5]),
        ("[-0.8,", "[-2.5,", "deceleration", 1.0),
        ("[ [0.4, 0.3], [0.4, -0.3], [-0.2, -0.3], [-0.2, 0.3] ]", "[]", "clearance", 0.4),
        ("[-0.2, -0.3], [-0.2, 0.3]", "[.1, -0.3], [.1, 0.3]", "body_radius", 0),
        ("[0.4, 0.3], [0.4, -0.3]", "[0.7, 0]", "clearance", 1.0),
        ("[0.4, 0.3], [0.4, -0.3]", "[0.1, 0]", "body_radius", round(0.1 / math.sqrt(2), 3)),
        ("/front/scan", "<robot_namespace>/scan", "scan", ["scan"]),
        ("vx_max: 1.2", "vx_max: 1.2, vx_max: 0.9, VX_MAX: 5", "speeds", [0.3, 0.6, 0.9]),
        ("vx_max: 1.2", "vx_max: 0.9, max_vel_x: 1.4", "speeds", [0.3, 0.6, 0.9]),
        (MPPI, "{plugin: 'dwb_core::DWBLocalPlanner', max_vel_x: 0.9, max_speed_xy: 1.4}", "speeds", [0.3, 0.6, 0.9]),
        (MPPI, "{max_vel_x: 0.8, max_vel_y: 0.8, max_speed_xy: 0.9}", "speeds", [0.3, 0.6, 0.9]),
        (MPPI, "{primary_controller: 'a::MPPIController', vx_max: 0.9, max_vel_x: 1.4}", "speeds", [0.3, 0.6, 0.9]),
        (MPPI, "{plugin: 'a::Shim', primary_controller: {max_linear_vel: 0.9}}", "speeds", [0.3, 0.6, 0.9]),
        ("max_velocity: [1.5, 0.0, 2.0]", "feedback: OPEN_LOOP", "speeds", [0.2, 0.35, 0.5]),
        ("cmd_vel: True", "cmd_vel: yes", "enable_stamped_cmd_vel", True),
        ("amcl:", "slam_toolbox:", "scan", ["/front/scan"]),
        ("robot_radius: 0.1", "static_layer: {map_topic: /floor}", "map_topic", "/floor"),
    ],
)
def test_facts_follow_nav2s_own_reading(old, new, key, value):
    assert facts(old, new).values[key] == value


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("[0.4, 0.3], ", "[0.4], ", "clearance"),
        ("/front/scan", "$(var laser)", "scan"),
        ("chassis", "<robot_namespace>/chassis", "base_frame"),
        ("amcl:", HUMBLE + "amcl:", "enable_stamped_cmd_vel"),
        ("    max_decel", "    deadband_velocity: [1.2, 0.0, 0.0]\n    max_decel", "speeds"),
        ("    polygons", "    enable_stamped_cmd_vel: false\n    polygons", "enable_stamped_cmd_vel"),
    ],
)
def test_a_fact_that_is_in_doubt_is_not_guessed(old, new, key):
    found = facts(old, new)
    assert key not in found.values
    assert key in found.by_hand[0]


def test_a_progress_checker_that_would_give_up_at_the_slowest_speed_is_pointed_out():
    found = facts(
        "    Unused", "    checker: {required_movement_radius: 3.0, movement_time_allowance: 10.0}\n    Unused"
    )
    assert "movement_time_allowance to 20.0" in found.by_hand[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image: map.pgm", "not Nav2's"),
        (
            "/a/velocity_smoother: {ros__parameters: {x: 1}}\n/b/velocity_smoother: {ros__parameters: {x: 1}}",
            "own file",
        ),
    ],
)
def test_a_file_that_is_not_one_robots_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        Facts(ParameterFile(text))


def test_only_nav2s_files_may_repeat_a_key():
    text = PARAMETERS.replace("    polygons", "    cmd_vel_in_topic: later\n    polygons")
    chain = with_shield(ParameterFile(text))
    assert (chain.cmd_vel_in, chain.by_hand) == ("later", [])
    assert chain.parameters.text == text.replace("topic: later", 'topic: "cmd_vel_shielded"')
    with pytest.raises(InputError, match="is repeated"):
        parse_yaml(text)


def test_a_section_that_stands_twice_is_merged_and_the_copy_also_holds_if_only_the_last_is_read():
    text = PARAMETERS + "collision_monitor: {ros__parameters: {source_timeout: 1.0}}\n"
    chain = with_shield(ParameterFile(text))
    expected = {"cmd_vel_in_topic": "cmd_vel_shielded", "polygons": ["Stop"], "source_timeout": "1.0"}
    assert (chain.cmd_vel_in, chain.parameters.of("collision_monitor")) == ("smoothed", expected)
    last = yaml.safe_load(chain.parameters.text)["collision_monitor"]["ros__parameters"]
    assert last["cmd_vel_in_topic"] == "cmd_vel_shielded"
    assert "twice: collision_monitor" in chain.by_hand[0]


def test_with_no_smoother_the_shield_reads_the_controller():
    text = PARAMETERS[:SMOOTHER].replace("vx_max: 1.2", "vx_max: 1.2, ax_min: -0.6")
    chain = with_shield(ParameterFile(text))
    assert (chain.parameters.text, chain.cmd_vel_in, chain.cmd_vel_out) == (text, "cmd_vel_nav", "cmd_vel")
    assert "controller_server the remap ('cmd_vel', 'cmd_vel_nav')" in chain.by_hand[0]
    assert "cmd_vel_in in the robot file to cmd_vel_smoothed" in chain.by_hand[1]  # if one runs on its defaults
    assert Facts(ParameterFile(text)).values["deceleration"] == 0.6


@pytest.mark.parametrize(
    ("signs", "humble"),
    [
        (HUMBLE, True),
        (JAZZY.replace("::", "/"), True),
        (HUMBLE + JAZZY, True),
        ("/controller_server: {ros__parameters: {progress_checker_plugin: a}}\n", True),
        ("recoveries_server: {ros__parameters: {a: 1}}\n", True),
        (JAZZY, False),
        (JAZZY + "/controller_server: {ros__parameters: {progress_checker_plugin: a}}\n", False),
        (JAZZY + HUMBLE.replace("Grid:", "planner_plugins: [Other], Grid:"), False),
        (JAZZY + HUMBLE.replace("nav2_navfn_planner", "our_planner"), False),
    ],
)
def test_a_monitor_is_not_taken_to_run_before_jazzy(signs, humble):
    chain = with_shield(ParameterFile(PARAMETERS + signs))
    if not humble:
        assert (len(chain.changes), chain.by_hand, chain.notes) == (1, [], [])
        return
    assert (chain.changes, chain.cmd_vel_in, chain.cmd_vel_out) == ([], "cmd_vel_smoothed", "cmd_vel")
    stock, own = chain.by_hand
    assert "remove each remap" in stock
    assert "cmd_vel_out to cmd_vel_shielded, and cmd_vel_in to smoothed" in own
    assert "does not cap recovery" in chain.notes[0]


def test_humbles_monitor_has_its_own_default_and_may_already_listen_to_the_shield():
    text = HUMBLE + PARAMETERS
    assert "cmd_vel_in to cmd_vel_raw" in with_shield(ParameterFile(text.replace("cmd_vel_in_topic", "a"))).by_hand[1]
    chain = with_shield(ParameterFile(text.replace("topic: smoothed", "topic: cmd_vel_shielded")))
    assert (chain.cmd_vel_in, chain.cmd_vel_out) == ("cmd_vel_smoothed", "cmd_vel_shielded")
    assert "start it yourself" in chain.by_hand[0]


def test_a_file_that_does_not_show_its_version_is_told_what_is_assumed():
    assert "taken to run" in with_shield(ParameterFile(PARAMETERS)).notes[0]


def test_absolute_topics_stay_in_their_robots_namespace():
    chain = with_shield(ParameterFile(PARAMETERS.replace("topic: smoothed", "topic: /cart/cmd_vel_smoothed")))
    assert chain.parameters.of("collision_monitor")["cmd_vel_in_topic"] == "/cart/cmd_vel_shielded"
    for result in (chain, with_shield(chain.parameters)):
        assert (result.cmd_vel_in, result.cmd_vel_out) == ("/cart/cmd_vel_smoothed", "/cart/cmd_vel_shielded")


@pytest.mark.parametrize(
    ("top", "deadband", "speeds", "warned"),
    [
        ("0.5, 0.0", "0.1, 0.0", [0.2, 0.35, 0.5], False),
        ("0.5, 0.0", "0.251, 0.4", [0.26, 0.38, 0.5], False),
        ("0.6, 0.8", "0.3, 0.4", [0.5, 0.75, 1.0], True),
        ("0.25, 0.0", "0.24, 0.0", [0.24, 0.25], True),
    ],
)
def test_the_slowest_speed_is_one_that_moves_the_base(top, deadband, speeds, warned):
    found = facts("[1.5, 0.0, 2.0]", f"[{top}, 2.0]\n    deadband_velocity: [{deadband}, 0.1]")
    assert (found.values["speeds"], bool(found.by_hand)) == (speeds, warned)


def test_a_file_that_is_laid_over_another_gets_no_speeds_from_defaults():
    found = Facts(ParameterFile("velocity_smoother: {ros__parameters: {odom_topic: /cart/odom}}"))
    assert "speeds" not in found.values


def with_sources(layer, localizer="amcl"):
    costmap = f"local_costmap: {{ros__parameters: {{plugins: [a], a: {layer}, unused: {{observation_sources: b}}}}}}\n"
    return facts("amcl:", f"{costmap}{localizer}:")


@pytest.mark.parametrize(
    ("layer", "localizer", "scan", "clouds"),
    [
        ("{observation_sources: f, f: {topic: front/scan}, spare: {topic: b}}", "amcl", ["/front/scan"], []),
        ("{observation_sources: r, r: {topic: /rear}, enabled: false}", "amcl", ["/front/scan"], []),
        ("{observation_sources: r, r: {topic: /rear}}", "other", ["/rear"], []),
        ("{observation_sources: r, r: {topic: /rear}}", "amcl", ["/front/scan", "/rear"], []),
        ("{observation_sources: l r, l: {topic: left}, r: {topic: right}}", "slam_toolbox", ["left", "right"], []),
        ("{observation_sources: c, c: {topic: /cloud, data_type: PointCloud2}}", "other", [], ["/cloud"]),
    ],
    ids=["one", "disabled", "no localiser", "beside the localiser's", "the localiser's is merged", "only a cloud"],
)
def test_every_source_is_read_once(layer, localizer, scan, clouds):
    found = with_sources(layer, localizer)
    assert (found.values["scan"], found.values["clouds"], found.by_hand) == (scan, clouds, [])
    assert ("height" in found.values) == bool(clouds)


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        ("{topics: [/sonar]}", "cannot read /sonar, which is local_costmap's a.topics: it takes only LaserScan and"),
        ("{observation_sources: r, r: {topic: $(var rear)}}", "no plain name"),
        (
            "{observation_sources: a b c d e f g h i}",
            "cannot read i, which is local_costmap's a.i.topic: it takes at most",
        ),
    ],
)
def test_a_source_that_cannot_be_used_is_named(layer, words):
    (step,) = with_sources(layer).by_hand
    assert words in step


def test_a_file_with_no_source_says_so():
    assert "Set scan or clouds" in with_sources("{}", "other").by_hand[0]


def test_speeds_can_be_added_to_a_robot_file_that_has_none(tmp_path, axpomcp):
    (tmp_path / "nav2.yaml").write_text("controller_server: {ros__parameters: {odom_topic: odom}}")
    axpomcp("nav2", "nav2.yaml", "-o", "out.yaml")
    assert parse_yaml((tmp_path / "out_robot.yaml").read_text() + "speeds: [0.2]\n")["speeds"] == ["0.2"]
