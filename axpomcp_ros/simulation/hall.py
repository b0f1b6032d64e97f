"""A small warehouse to try things on, with no files of one's own."""

from pathlib import Path

import numpy as np
from PIL import Image

from axpomcp_ros.calibration import site_tables
from axpomcp_ros.calibration.site_tally import SiteTally
from axpomcp_ros.files.yaml_file import write_yaml
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import DEFAULT_MAX_RISK
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.simulation.drives import recording
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.floor import new_site
from axpomcp_ros.site.map_file import load_map

WIDTH, HEIGHT, CELL = 28.0, 16.0, 0.05  # metres
RACKS = [(x, y, x + 6, y + 1) for x in (9, 18) for y in (3, 7.5, 12)] + [(4, 6, 5, 10)]  # left, bottom, right, top
PALLETS = [(x, y, x + 1.2, y + 0.8) for x in (1.5, 5) for y in (1.5, 13.5)] + [
    (25.8, y, 26.6, y + 1.2) for y in (5, 10)
]
SPEEDS = (0.3, 0.7, 1.2)


def hall(folder: Path, speeds: tuple[float, ...] = SPEEDS) -> Site:
    """On its first day. Its map is written to `folder`."""
    shades = np.zeros((round(HEIGHT / CELL), round(WIDTH / CELL)), np.uint8)
    shades[2:-2, 2:-2] = 254
    for left, bottom, right, top in (np.array(RACKS + PALLETS) / CELL).round().astype(int):
        shades[bottom:top, left:right] = 0
    Image.fromarray(shades[::-1]).save(folder / "hall.png")
    write_yaml(folder / "hall_map.yaml", {"image": "hall.png", "resolution": CELL, "origin": [0, 0, 0]})
    static = load_map(folder / "hall_map.yaml")
    return Site(new_site(static, "hall_map.yaml", speeds, Braking(1.0, 0.2), 0.5, DEFAULT_MAX_RISK), "hall", folder)


def calibrated(world: World, seconds: float, day: int = 0, mps: float | None = None) -> Site:
    """The world's site, after a drive in it at that speed, or else at the slowest."""
    tally = SiteTally(world.site)
    tally.add_drive(recording(SiteRobot(world, day), seconds, mps), Sensing())
    return Site(site_tables.calibrate(tally), world.site.name, world.site.folder)
