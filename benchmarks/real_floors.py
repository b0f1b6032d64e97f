"""Recordings of real lasers: how well legs are followed, and how much speed a furnished building costs."""

import tempfile
from pathlib import Path

import numpy as np
from measuring import DATA, NO_DATA, command
from recordings import carmen_log, carmen_messages, corrected_raw_log, write_bag, write_built_map
from scan_sets import RealScans


def walkers():
    if not DATA.is_dir():
        yield "Walkers", NO_DATA
        return
    for name in ("passers_by", "walker_1", "walker_6"):
        with tempfile.TemporaryDirectory() as folder:
            errors, found = RealScans(DATA / "scans" / f"{name}.npz").follow_walkers(Path(folder))
        median, ninetieth = np.percentile(errors, [50, 90])
        missed, split = np.mean(np.equal(found, 0)), np.mean(np.greater(found, 1))
        yield name, f"{median:.2f} m/s, 90th {ninetieth:.2f}; {missed:.1%} missed, {split:.1%} split"


def intel_lab(folder):
    write_built_map(folder, carmen_log(DATA / "laser" / "intel_corrected.clf.bz2"))
    return sorted(corrected_raw_log(DATA / "laser"), key=lambda entry: entry[0])


def freiburg(name):
    def prepare(folder):
        scans = RealScans(DATA / "scans" / f"{name}.npz")
        scans.write_map(folder)
        return scans.log

    return prepare


BUILDINGS = {
    "Freiburg, building 079": freiburg("freiburg"),
    "The same with its furniture off the map": freiburg("freiburg_unfurnished_map"),
    "Intel Research Lab": intel_lab,
}


def buildings():
    if not DATA.is_dir():
        yield "Buildings", NO_DATA
        return
    for name, prepare in BUILDINGS.items():
        with tempfile.TemporaryDirectory() as folder:
            write_bag(Path(folder) / "bag", carmen_messages(prepare(Path(folder))))
            command("site", "map.yaml", "--speeds", "0.3,0.7,1.2", "-o", "site.yaml", cwd=folder)
            command("calibrate", "site.yaml", "bag", "-o", "site.yaml", cwd=folder)
            command("synthesize", "site.yaml", "default", "-o", "rules.yaml", cwd=folder)
            played = command("replay", "site.yaml", "bag", "--rules", "rules.yaml", cwd=folder)
        speed, doubted = played["seconds"] / played["seconds_shielded"], played["causes"].get("wrong_map", 0)
        yield name, f"{played['metres']:.0f} m; {speed:.0%} of the speed; `wrong_map` in {doubted:.1%} of the scans"


BENCHMARKS = [walkers, buildings]
