"""Draws docs/run.png: one shielded run in the laser simulation, on Nav2's depot map."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import DATA, command

from axpomcp_ros.models import load_model
from axpomcp_ros.shield.decision import load_shield
from axpomcp_ros.site.occupancy import load_map
from axpomcp_ros.studies import figures
from axpomcp_ros.studies.route_plot import draw_route

ROOT = Path(__file__).parents[1]
NODES = "2,3,5,25,28,33,4"
sys.path.append(str(ROOT / "test"))


def main():
    from recordings import shielded_drive
    from samples import variant

    with tempfile.TemporaryDirectory() as folder:
        command("route", DATA / "nav2" / "depot_graph.geojson", "--nodes", NODES, "-o", "site.yaml", cwd=folder)
        route = load_model(Path(folder, "site.yaml")).file.model_dump(exclude_none=True)["segments"]
        model = variant(
            segments=route, prior=[6, 2, 2], observations={"free": [0.9, 0.4, 0.15], "obstacle": [0.1, 0.6, 0.85]}
        )
        model.file.save(Path(folder, "site.yaml"))
        command("synthesize", "site.yaml", "default", "-o", "rules.yaml", cwd=folder)
        shield = load_shield(Path(folder, "rules.yaml"), model)
    static = load_map(DATA / "nav2" / "depot.yaml")
    robot = shielded_drive(model, static, np.random.default_rng(1), shield)
    figures.save(draw_route(model, static, speeds=robot.run.speeds, clutter=robot.clutter), ROOT / "docs" / "run.png")


if __name__ == "__main__":
    main()
