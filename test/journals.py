"""Journals of simulated robots, and bags of them, made with no ROS."""

from array import array

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from scipy.optimize import linear_sum_assignment

from axpomcp_ros.bags.storage import TYPES
from axpomcp_ros.driving.journal import Journal
from axpomcp_ros.simulation.drives import shielded

MONDAY = 1_798_977_600.0 + 86_400  # noon UTC, 4 January 2027


def keeping(driver, robot="r1"):
    """A journal of the driver's, and the list that fills with its (kind, fields)."""
    kept = []
    journal = Journal(
        driver.observer,
        robot,
        lambda fields: kept.append(("Journal", fields)),
        lambda fields: kept.append(("NearMiss", fields)),
    )
    journal.rules = driver.gate.permits.shield.rule_sentences()
    limit = driver.limit

    def limit_and_note(command, stamp):
        sent = limit(command, stamp)
        journal.advance(stamp, driver.progress)
        journal.on_ruling(driver.gate.ruling)
        return sent

    driver.limit = limit_and_note
    return journal, kept


def driven(robot, driver, seconds, name="r1"):
    """The (kind, fields) of a drive, and the stamps of the simulator's own near misses."""
    (journal, kept), truth = keeping(driver, name), []
    for _ in shielded(robot, driver, seconds):
        truth += [robot.seconds] * (robot.collisions - len(truth))
    journal.flush()
    return kept, truth


def matched(listed, truth):
    """How many stamps can be paired off that are under 1.5 s apart."""
    near = np.abs(np.subtract.outer(listed, truth)) < 1.5
    return int(near[linear_sum_assignment(near, maximize=True)].sum())


def shifted(kept, seconds, **changes):
    return [(kind, fields | {"stamp": fields["stamp"] + seconds} | changes) for kind, fields in kept]


def write_journal(path, kept, *, storage="mcap"):
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()]) as bag:
        topics = {"Journal": "/journal", "NearMiss": "/near_miss"}
        connections = {
            kind: bag.add_connection(topics[kind], f"axpomcp_ros/msg/{kind}", typestore=TYPES) for kind in topics
        }
        for order, (kind, fields) in enumerate(kept):
            values = {key: np.array(value) if isinstance(value, array) else value for key, value in fields.items()}
            name = f"axpomcp_ros/msg/{kind}"
            bag.write(connections[kind], 10**9 + order, TYPES.serialize_cdr(TYPES.types[name](**values), name))
    return path
