"""Small inputs that the tests make for themselves."""

from pathlib import Path

import numpy as np
import yaml

import axpomcp_ros.models
from axpomcp_ros.calibration.route_tally import RouteTally
from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import SiteFile
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.models.velocity_file import VelocityFile
from axpomcp_ros.site.cutting import cut
from axpomcp_ros.site.floor import new_site
from axpomcp_ros.site.map_file import load_map
from axpomcp_ros.traces import Decisions

VELOCITY_TEXT = (Path(axpomcp_ros.models.__file__).parent / "bundled" / "velocity.yaml").read_text()
TRACE = "run,step,p0,p1,p2,action,observation\n0,0,0.5,0.25,0.25,slow,free\n0,2,0.875,0.125,0,fast,obstacle\n"
XES = """<log xmlns="rttp://www.w3.org/2001/XMLSchema"><trace><int key="run" value="4"/>
<event><list key="belief"><int key="1" value="3"/><int key="8" value="1"/></list><int key="action" value="2"/></event>
<event><list key="belief"><int key="1" value="3"/><int key="6" value="1"/></list><int key="action" value="0"/></event>
</trace></log>"""
POMDP = """discount: 0.95 states: left right actions: listen open-left open-right observations: l r
T: * uniform T: listen identity O: * uniform O: listen 0.85 0.15 0.15 0.85 R: * : * : * : * 10
R: listen : * : * : * -1 R: open-left : left : * : * -100 R: open-right : right : * : * -100"""  # a tiger that resets
PRIOR, OBSTACLE = [0.5, 0.3, 0.2], [0.1, 0.5, 0.9]
COLLISION = [[0.002, 0.01, 0.03], [0.01, 0.05, 0.12], [0.02, 0.14, 0.25]]
CLEAR = [30, 1, 1]  # a prior under which the paper's tables permit top speed


def content(**changes):
    return yaml.safe_load(VELOCITY_TEXT) | changes


def variant(**changes):
    """The paper's model with some keys replaced."""
    return Velocity(validate(VelocityFile, content(**changes)))


def write_variant(path, **changes):
    path.write_text(yaml.safe_dump(content(**changes), sort_keys=False))
    return path


def segments(*counts, length=1.0):
    return [{"lengths": [length] * count} for count in counts]


def decisions(features, actions):
    count = len(actions)
    return Decisions(np.array(features, float), np.array(actions, int), np.zeros(count, int), np.zeros(count, int))


def random_route(rng, **changes):
    """A small model in which each speed senses differently, so that planning matters."""

    def sensor():
        free = rng.uniform(0.05, 0.95, 3).round(2)
        return {"free": free.tolist(), "obstacle": (1 - free).tolist()}

    speeds = content()["speeds"]
    for level, speed in enumerate(speeds):
        speed |= {
            "observations": sensor(),
            "collision": (np.sort(rng.uniform(0, 0.03, 3)) * [0, 1, 1] * level).tolist(),
        }
    lengths = [{"lengths": rng.uniform(0.5, 1.5, count).round(2).tolist()} for count in (2, 2)]
    return variant(**{"speeds": speeds, "segments": lengths, "prior": rng.uniform(1, 3, 3).tolist()} | changes)


def site(points, **changes):
    """The paper's tables on a route through `points`."""
    return variant(**{"segments": cut(np.array(points, float))} | changes)


def write_map(folder):
    """A hall of 12 by 8 m in Nav2's format, with a rack whose edge is at y = 1.4, from x = 2 to 9."""
    shades = np.full((160, 240), 254, np.uint8)
    shades[[0, -1]], shades[:, [0, -1]], shades[28:60, 40:180] = 0, 0, 0
    (folder / "map.pgm").write_bytes(b"P5\n240 160\n255\n" + shades[::-1].tobytes())
    (folder / "map.yaml").write_text(
        "image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\nfree_thresh: 0.25\n"
    )
    return folder / "map.yaml"


def floor(folder, *, speeds=(0.3, 0.7, 1.2), **changes):
    """That hall as a site on its first day. Its top speed needs 0.96 m to stop, and its middle one 0.385."""
    file = new_site(load_map(write_map(folder)), "map.yaml", speeds, Braking(1.0, 0.2), 0.5, 0.04)
    return Site(validate(SiteFile, file.model_dump() | changes), "hall", folder)


def known_floor(folder, **changes):
    """The same, where a segment is clear unless `changes` say otherwise."""
    return floor(folder, **{"prior": [98, 1, 1]} | changes)


def tallied(rng, passes, *, prior=PRIOR, obstacle=OBSTACLE, collision=COLLISION, levels=3, steps=10, labelled=False):
    """Passes drawn from known tables. Segment d has difficulty d, though only a label says so."""
    tally = RouteTally(variant(segments=segments(steps, steps, steps)), {d: d for d in range(3)} if labelled else None)
    for difficulty in rng.choice(3, passes, p=prior):
        for level in rng.integers(levels, size=steps):
            seen, collided = rng.random(2) < (obstacle[difficulty], collision[level][difficulty])
            tally.add_step(difficulty * steps, level, bool(seen), bool(collided))
        tally.end_pass()
    return tally
