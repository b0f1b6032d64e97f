"""Other robots than a round one with a laser, and a site's own limits, in the hall on its first day."""

import numpy as np
from joblib import Parallel, delayed
from matplotlib.path import Path
from sites import CROWD, DAY, scratch, zoned
from zones import outcome

from axpomcp_ros.api import Driver
from axpomcp_ros.simulation import drives
from axpomcp_ros.simulation.hall import hall
from axpomcp_ros.simulation.site_robot import SiteRobot, World

RIGS = {
    "One laser of 360°": drives.one_laser,
    "Two corner scanners of 270°": drives.corner_scanners,
    "A lidar of 16 rings, pitching by 2°": drives.one_lidar,
}
ZONES = {"cross_aisle": [[15, 4], [18, 4], [18, 12], [15, 12]], "bay": [[5.5, 5], [8, 4.5], [8.5, 9], [6.5, 7]]}
IN_A_ZONE, NEAR_SOMEBODY, NEAR = 0.5, 0.8, 1.5  # m/s, m/s and metres
LIMITS = f"""
zones: {ZONES}
limits:
  - {{mps: {IN_A_ZONE}, when: {" or ".join(f"inside({name})" for name in ZONES)}}}
  - {{mps: {NEAR_SOMEBODY}, when: person_distance < {NEAR}}}
"""


def rigged(name, day=1):
    with scratch() as folder:
        site = hall(folder)
        robot = SiteRobot(World(site, **CROWD), day)
        for _ in drives.shielded(robot, Driver(site), 2 * DAY, RIGS[name]):
            pass
    return *outcome(robot), robot.collisions


def sensors():
    (top, _), *found = Parallel(2)([delayed(zoned)(None), *(delayed(rigged)(name) for name in RIGS)])
    for name, (speed, rate, count) in zip(RIGS, found, strict=True):
        yield name, f"{speed / top:.1%} of the speed with no limit, {rate:.2f} near misses in a km ({count} in all)"


def passes(applies, too_fast):
    """Of [tick] each: the spells in which a limit applies, and those of them in which it is broken."""
    spells = np.cumsum(np.diff(applies, prepend=False) & applies)
    return int(spells[-1]), len(set(spells[applies & too_fast]))


def limited(day=1, seconds=DAY):
    """By the true pose and speed, and the true centres of people, whether or not a rack is between."""
    with scratch() as folder:
        site = hall(folder)
        (folder / "limits.yaml").write_text(LIMITS)
        robot, driver = SiteRobot(World(site, **CROWD), day), Driver(site, limits=folder / "limits.yaml")
        ticks = [
            (robot.pose[:2], robot.speed, robot.crowd.legs[:, :, :2].mean(axis=1))
            for _ in drives.shielded(robot, driver, seconds)
        ]
    places, speeds, people = map(np.array, zip(*ticks, strict=True))
    near = np.linalg.norm(people - places[:, None], axis=2) < NEAR
    zones = [passes(Path(zone).contains_points(places), speeds > IN_A_ZONE + 1e-6) for zone in ZONES.values()]
    persons = [passes(each, speeds > NEAR_SOMEBODY + 1e-6) for each in near.T]
    return np.sum(zones, axis=0), np.sum(persons, axis=0), outcome(robot)[0]


def limits():
    (top, _), (zones, persons, speed) = Parallel(2)([delayed(zoned)(None), delayed(limited)()])
    yield f"{IN_A_ZONE:g} m/s in two zones", f"broken in {zones[1]} of {zones[0]} passes"
    yield f"{NEAR_SOMEBODY:g} m/s within {NEAR:g} m of a person", f"broken in {persons[1]} of {persons[0]} passes"
    yield "Speed with both", f"{speed / top:.1%} of that with no limit"


BENCHMARKS = [sensors, limits]
