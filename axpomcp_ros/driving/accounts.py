"""The account of one near miss: the fields of its message that tell what led up to it."""

import math
from array import array
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.models.site import Site
from axpomcp_ros.perception import fields
from axpomcp_ros.perception.witness import NearMiss
from axpomcp_ros.shield.gate import Ruling

BEFORE = 5.0  # seconds
EVERY = 0.08  # seconds between the rows, at least
WITHIN, MOST_RETURNS = 6.0, 400  # metres from the robot, of what is kept for the picture; and how much


class Moment(NamedTuple):
    stamp: float
    place: tuple[float, float]
    ruling: Ruling
    people: list[list[float]]  # each with x, y, vx, vy and id


def account(
    found: NearMiss, moments: Sequence[Moment], first_seen: Mapping[int, float], model: Site, rules: Sequence[str]
) -> dict[str, Any]:
    view, robot = found.view, found.robot
    before: list[Moment] = []
    for moment in reversed(moments):
        if -EVERY < view.stamp - moment.stamp <= BEFORE and (not before or before[0].stamp - moment.stamp >= EVERY):
            before.insert(0, moment)
    gaps = fields.from_the_body(robot.pose.relative(found.returns), robot.body)
    returns = np.concatenate([fan.ends(WITHIN) for fan in view.fans])
    levels = len(model.actions)
    return {
        "x": robot.pose.x,
        "y": robot.pose.y,
        "speed": robot.velocity.speed,
        "gap": float(gaps.min()),
        "seen_for": max(view.stamp - first_seen.get(found.person, view.stamp), 0.0),
        "shadow": any(each.ruling.shadow for each in before[-1:]),
        "field": _flat(robot.edge_of_field()),
        "person": _flat(found.returns[gaps.argmin()]),
        "returns": _flat(returns[:: len(returns) // MOST_RETURNS + 1]),
        "track": _flat([(t - view.stamp, *place, r.cap, r.requested, r.permitted) for t, place, r, _ in before]),
        "causes": " ".join(each.ruling.cause for each in before),
        "people": _flat(
            [
                (each.stamp - view.stamp, *row[:2])
                for each in before
                for row in each.people
                if math.dist(row[:2], view.robot[:2]) < WITHIN
            ]
        ),
        "speeds": list(model.actions),
        "rules": [*rules, *[""] * levels][:levels],
        "outside": array("f", [by for each in before for by in [*each.ruling.outside, *[0] * levels][:levels]]),
    }


def _flat(rows: Any) -> array:
    return array("d", np.ravel(rows).tolist())
