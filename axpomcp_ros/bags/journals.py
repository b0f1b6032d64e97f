"""Streams the journals and the near misses of any number of robots from recordings."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from axpomcp_ros.bags.bag import Bag
from axpomcp_ros.bags.finding import Recording
from axpomcp_ros.driving.blame import BLAMES
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing

JOURNAL, NEAR_MISS = "Journal", "NearMiss"
LATEST = 4e9  # seconds; a stamp beyond it is no date


def is_light(recording: Recording) -> bool:
    """Whether it has a journal, and no scans."""
    with Bag(recording) as bag:
        return bool(bag.named(JOURNAL)) and not bag.named("LaserScan", "PointCloud2")


def journal_entries(recording: Recording) -> Iterator[Any]:
    with Bag(recording) as bag:
        yield from (message for kind, message in journal_messages(bag) if kind == JOURNAL)


def journal_messages(bag: Bag) -> Iterator[tuple[str, Any]]:
    """Each with its kind, in recorded order."""
    if not bag.named(JOURNAL):
        raise InputError(
            f"has no journal; it has {listing(sorted(bag.kinds))}. On a site, record the observer's with: "
            "ros2 bag record --regex '/(journal|near_miss)$'"
        )
    for topic, _, message in bag.messages(bag.named(JOURNAL, NEAR_MISS)):
        kind = bag.kinds[topic]
        if not (0 <= message.stamp < LATEST and (_is_a_journal if kind == JOURNAL else _is_a_near_miss)(message)):
            raise InputError(f"has a message on {topic} that makes no sense, at the stamp {message.stamp:.1f}")
        yield kind, message


def _is_a_journal(m: Any) -> bool:
    looks = len(m.look_times) == len(m.look_sizes) and sum(m.look_sizes.tolist()) == len(m.segments) == len(m.busy)
    tables = len(m.verdicts) % 7 == len(m.people) % 3 == 0 and len(m.unexpected) in (0, 4)
    totals = min(m.seconds, m.metres, m.forecast, m.overruled) >= 0 and m.seconds + m.metres + m.forecast < 1e6
    rows = m.verdicts.tolist()
    numbers = math.isfinite(sum(rows)) and set(rows[4::7]) <= set(range(len(BLAMES)))
    return looks and tables and totals and numbers


def _is_a_near_miss(m: Any) -> bool:
    rows, levels = len(m.track) // 6, len(m.speeds)
    tables = len(m.track) % 6 == len(m.people) % 3 == len(m.field) % 2 == len(m.returns) % 2 == 0
    sizes = len(m.person) == 2 and len(m.rules) == levels and len(m.outside) == rows * levels
    numbers = np.concatenate([m.track, m.people, m.field, m.returns, m.person, (m.x, m.y, m.speed, m.gap, m.seen_for)])
    return tables and sizes and len(m.causes.split()) == rows and bool(np.isfinite(numbers).all())
