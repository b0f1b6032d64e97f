"""What commands do with a robot file."""

import pytest
from recordings import site_messages, write_bag
from samples import floor

from axpomcp_ros.simulation.site_robot import SiteRobot, World

AGREES = "speeds: [0.3, 0.7, 1.2]\nclearance: 0.5\ndeceleration: 1\nreaction_time: 0.2\n"
DISAGREES = "speeds: [0.3, 1.5]\nclearance: 0.9\ndeceleration: 0.4\nreaction_time: 0.3\n"
OPTIONS = "--speeds 0.3,0.7,1.2 --clearance 0.5 --deceleration 1 --reaction-time 0.2"
COMMANDS = [f"site map.yaml {OPTIONS} -o new.yaml", "calibrate site.yaml bag -o new.yaml", "replay site.yaml bag"]


def keys_named(result):
    return [note.split()[4] for note in result["notes"] if note.startswith("The robot file has")]


@pytest.mark.parametrize("command", COMMANDS)
def test_what_disagrees_with_the_site_is_never_ignored_in_silence(axpomcp, tmp_path, command):
    (site := floor(tmp_path)).file.save(tmp_path / "site.yaml")
    write_bag(tmp_path / "bag", site_messages(SiteRobot(World(site, people=0), 0), 90))
    for text, keys in [(AGREES, []), (DISAGREES, ["speeds", "clearance", "deceleration", "reaction_time"])]:
        (tmp_path / "robot.yaml").write_text(text)
        assert keys_named(axpomcp(*command.split(), "--robot", "robot.yaml")) == keys


def test_a_route_says_that_it_has_other_speeds(axpomcp, tmp_path):
    (tmp_path / "robot.yaml").write_text(DISAGREES)
    (tmp_path / "way.csv").write_text("x,y\n0,0\n5,0\n")
    assert keys_named(axpomcp("route", "way.csv", "--robot", "robot.yaml", "-o", "route.yaml")) == ["speeds"]


def test_a_habit_of_the_laser_that_is_misspelt_is_refused(axpomcp, tmp_path):
    floor(tmp_path)
    (tmp_path / "robot.yaml").write_text(AGREES + "beam_order: backwards\n")
    assert "reversed" in axpomcp("site", "map.yaml", "--robot", "robot.yaml", "-o", "site.yaml", fails=True)
