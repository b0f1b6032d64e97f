"""`nav2`, and the robot file. The parameter files here are our own, with the keys that Nav2 reads."""

import math

import pytest
import yaml
from samples import floor

from axpomcp_ros.files.errors import InputError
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
        ("/front/scan", "<robot_namespace>/scan", "scan", "scan"),
    ],
)
def test_facts_follow_nav2s_own_reading(old, new, key, value):
    assert facts(old, new).values[key] == value


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("[0.4, 0.3], ", "[0.4], ", "clearance"),
        ("/front/scan", "$(var laser)", "scan"),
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
