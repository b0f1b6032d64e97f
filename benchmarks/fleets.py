"""`report` and `calibrate` on journals: against the simulator's own count, and on a large fleet."""

import numpy as np
from axpomcp_ros.msg import RunSummary
from graph import Graph
from joblib import Parallel, delayed
from journals import MONDAY, driven, matched, shifted, write_journal
from measuring import command, cost
from recorder import recording
from rosgraph_msgs.msg import Clock
from sites import CROWD, HOUR, scratch
from std_msgs.msg import Bool

from axpomcp_ros.api import Driver
from axpomcp_ros.nodes.messages import RECENT
from axpomcp_ros.simulation.hall import hall
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.geometry import seconds

TRIPS = 80  # of each robot
# A shield with its defaults has too few near misses to judge the list by.
FLEET = {"shielded": {}, "bold": {"max_risk": 0.3}, "in_shadow": {"shadow": True}}


def recorded(folder, name, seed):
    """The simulator's summary, and the stamps of its near misses."""
    changes = FLEET[name].copy()
    site = hall(folder).with_max_risk(changes.pop("max_risk", 0.04))
    site.file.save(model := folder / f"{name}.yaml")
    with Graph() as graph, recording(graph, folder / name):
        summaries, truth, clock = graph.listen(RunSummary, "run_summary"), [], [0.0]
        graph.node.create_subscription(Clock, "clock", lambda tick: clock.__setitem__(0, seconds(tick.clock)), RECENT)
        graph.node.create_subscription(Bool, "collision", lambda _: truth.append(clock[0]), RECENT)
        graph.start("planner", "simulation", model=model)
        graph.start("observer", "simulation", model=model, robot_name=name)
        graph.start("shield", "simulation", model=model, rules="none", **changes)
        graph.wait(lambda: graph.node.count_publishers(f"{graph.namespace}/journal"), "the observer", 180)
        world = CROWD | {"people": 12, "seed": seed, "trips": TRIPS}
        graph.start("simulator", "simulation", model=model, real_time_factor=1000, **world)
        graph.wait(lambda: summaries, "the drive", 1800)
        graph.spin(1.5)
    return summaries[0], np.array(truth)


def from_the_nodes():
    with scratch() as folder:
        drives = {name: recorded(folder, name, seed) for seed, name in enumerate(FLEET, 11)}
        result = command("report", *FLEET, "-o", "week.html", "--site", "shielded.yaml", cwd=folder)
        for name, (summary, truth) in drives.items():
            listed = [each["stamp"] for each in result["near_misses"] if each["robot"] == name]
            true = matched(listed, truth)
            size = sum(path.stat().st_size for path in (folder / name).iterdir()) / summary.seconds * HOUR
            yield (
                f"The robot that is {name.replace('_', ' ')}, over {summary.metres:,.0f} m",
                f"distance {result['robots'][name]['metres'] / summary.metres - 1:+.2%}; "
                f"{true} of {len(truth)} near misses listed; "
                f"{len(listed) - true} of the {len(listed)} listed are false; {size / 1e6:.1f} MB an hour",
            )


def write_robot(path, kept, robot, hours):
    hourly = (shifted(kept, MONDAY + hour * HOUR, robot=f"r{robot}", run=1000 * robot + hour) for hour in range(hours))
    write_journal(path, (each for hour in hourly for each in hour))


def growth():
    """One simulated hour of a shielded robot, repeated. A week of twelve robots that never rest is 2,016 hours."""
    with scratch() as folder:
        site = hall(folder)
        site.file.save(folder / "site.yaml")
        kept, _ = driven(SiteRobot(World(site, **CROWD), 1), Driver(site), HOUR)
        for hours in (4, 17, 68):
            bags = [f"{hours}h_{robot}" for robot in range(12)]
            Parallel(2)(delayed(write_robot)(folder / bag, kept, robot, hours) for robot, bag in enumerate(bags))
            lines = ["calibrate site.yaml {} -o known.yaml", "report {} -o week.html --site known.yaml"]
            learning, reporting = (cost(line.format(" ".join(bags)), folder) for line in lines)
            yield (
                f"12 robots for {hours} h",
                "`report` {:.0f} s, {} MB; `calibrate` {:.0f} s, {} MB".format(*reporting, *learning),
            )


BENCHMARKS = [from_the_nodes, growth]
