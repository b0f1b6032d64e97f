"""Public recordings of real lasers, each with its poses and a map that was built from it."""

import numpy as np
from PIL import Image

from axpomcp_ros.api import Driver
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.simulation.laser import Scan
from axpomcp_ros.site.floor import new_site
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.map_file import load_map

NEAR = 0.6  # metres from a walker, within which a person is taken to be them


class RealScans:
    def __init__(self, path):
        self.data = dict(np.load(path))

    @property
    def log(self):
        """(stamp, pose, scan)."""
        fields = [float(self.data[key]) for key in Scan._fields[1:]]
        for stamp, pose, ranges in zip(self.data["stamps"], self.data["poses"], self.data["ranges"], strict=True):
            yield 1000 + float(stamp - self.data["stamps"][0]), Pose(*pose.tolist()), Scan(ranges, *fields)

    def write_map(self, folder):
        cells, (x, y) = self.data["map"], self.data["map_origin"]
        shades = np.select([cells > 0, cells == 0], [0, 254], 205).astype(np.uint8)
        Image.fromarray(shades[::-1]).save(folder / "map.png")
        text = f"image: map.png\nresolution: 0.05\norigin: [{x}, {y}, 0]\nfree_thresh: 0.19\n"
        (folder / "map.yaml").write_text(text)
        return folder / "map.yaml"

    def follow_walkers(self, folder):
        """The errors of the velocities; and for each walker in each scan, how many people were found there."""
        site = new_site(load_map(self.write_map(folder)), "map.yaml", (0.3, 1.2), Braking(), 0.5, 0.04)
        site.save(folder / "site.yaml")
        driver, walkers, errors, found = Driver(folder / "site.yaml"), self.data["walkers"], [], []
        for index, (stamp, pose, scan) in enumerate(self.log):
            driver.on_pose(pose, stamp)
            driver.on_scan(scan, stamp)
            for walker in walkers[walkers[:, 0] == index, 1:]:
                near = driver.people[np.hypot(*(driver.people[:, :2] - walker[:2]).T) < NEAR]
                found.append(len(near))
                errors.extend(np.hypot(*(near[:, 2:] - walker[2:]).T))
        return errors, found


def changes_of_course(path):
    """For walkers and for those who stand, in m/s: by how much they leave their course within a second.

    The course is that of the half second before. The figures are the percentiles that the futures stand for, from the
    first half of the tracks in `path`, whose rows are (track, time, x, y).
    """
    rows, speeds, changes = np.loadtxt(path, delimiter=",", skiprows=1), [], []
    for track in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1):
        times = np.arange(track[0, 1], track[-1, 1], 0.1)
        if track[-1, 1] <= rows[:, 1].max() / 2 and len(times) > 17:
            places = np.convolve(np.interp(times, track[:, 1], track[:, 2] + 1j * track[:, 3]), [1 / 3] * 3, "valid")
            course = (places[5:-10] - places[:-15]) / 0.5
            speeds.append(np.abs(course))
            changes.append(np.abs(places[15:] - places[5:-10] - course))
    walks, changes = np.concatenate(speeds) > 0.2, np.concatenate(changes)
    return [tuple(np.percentile(changes[who], [25, 65, 87.5, 97.5]).tolist()) for who in (walks, ~walks)]
