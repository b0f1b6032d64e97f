"""What the stopping field is held against: points, each with a course and a doubt about it."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.tracks import LIKELY, STIRRING

# A thing is a row of these. It may be off its course by `doubt` plus `drift` for each second, in metres.
X, Y, VX, VY, RADIUS, DOUBT, DRIFT = range(7)

PERSON = 0.2  # radius, in metres, of somebody who is not seen
PERSON_DOUBT = 0.12  # metres
STILL_DRIFT, MOVING_DRIFT, NEW_DRIFT = 0.12, 0.45, 0.7  # m/s
MOVING = 0.2  # m/s; anybody slower stands still

_NOTHING, _PERSON, _SOLID, _POLE = range(4)
_FIXED = 0.0, 0.0, 0.0, PERSON_DOUBT, 0.0  # a thing's row from its velocity on


class Things(NamedTuple):
    """The returns that are neither walls nor dust, by what they are of; and who is there with no return."""

    people: np.ndarray  # whatever moves or has a person's shape, and after those the unseen
    unseen: int  # how many
    solids: np.ndarray  # what stands, and could hide somebody or be a parked vehicle
    poles: np.ndarray  # what stands, and is too thin for that

    @property
    def bodies(self) -> np.ndarray:
        """[return, (x, y)] of the people."""
        return np.ascontiguousarray(self.people[: len(self.people) - self.unseen, :2])

    @property
    def points(self) -> np.ndarray:
        """[return, (x, y)] of them all."""
        return np.concatenate([self.bodies, self.solids[:, :2], self.poles[:, :2]])


def gather(
    points: np.ndarray,
    members: np.ndarray,
    clusters: np.ndarray,
    owners: np.ndarray,
    tracks: np.ndarray,
    holes: np.ndarray,
) -> Things:
    """From each return's cluster, each cluster's track, and the places of what leaves `holes`."""
    return Things(*_gather(points, members, clusters, owners, tracks, holes))


@compiled
def standing(points: np.ndarray, radius: float, doubt: float, drift: float) -> np.ndarray:
    things = np.empty((len(points), DRIFT + 1))
    for i in range(len(points)):
        _put(things, i, points[i, 0], points[i, 1], (0.0, 0.0, radius, doubt, drift))
    return things


@compiled
def _gather(
    points: np.ndarray,
    members: np.ndarray,
    clusters: np.ndarray,
    owners: np.ndarray,
    tracks: np.ndarray,
    holes: np.ndarray,
) -> tuple:
    things = np.empty((_POLE + 1, len(points) + len(tracks) + len(holes), DRIFT + 1))
    counts = np.zeros(_POLE + 1, np.int64)
    for i in range(len(points)):
        if members[i] >= 0:
            owner = owners[members[i]]
            kind = _kind(clusters[members[i]], tracks, owner)
            rest = _course(tracks[owner], 0.0) if kind == _PERSON else _FIXED
            _put(things[kind], counts[kind], points[i, 0], points[i, 1], rest)
            counts[kind] += 1
    people, count = things[_PERSON], counts[_PERSON]
    for track in tracks:
        if track.unseen > 0 and track.evidence >= 1:
            _put(people, count, track.x, track.y, _course(track, PERSON))
            count += 1
    for i in range(len(holes)):
        _put(people, count + i, holes[i, 0], holes[i, 1], _FIXED)
    count += len(holes)
    solids, poles = things[_SOLID, : counts[_SOLID]], things[_POLE, : counts[_POLE]]
    return people[:count].copy(), count - counts[_PERSON], solids.copy(), poles.copy()


@compiled
def _kind(cluster: np.record, tracks: np.ndarray, owner: int) -> int:
    tracked = owner >= 0 and tracks[owner].evidence >= 1
    if tracked and (
        _has_moved(tracks[owner]) or (tracks[owner].likeness >= LIKELY and (cluster.leg or cluster.shaped))
    ):
        return _PERSON
    if tracked or cluster.evidence >= 1 or cluster.stayed:
        return _POLE if cluster.thin else _SOLID
    return _NOTHING


@compiled
def _has_moved(track: np.record) -> bool:
    return track.walked or track.still <= STIRRING


@compiled
def _course(track: np.record, radius: float) -> tuple:
    """A thing's row, from its velocity on."""
    if not _has_moved(track):
        return 0.0, 0.0, radius, PERSON_DOUBT, STILL_DRIFT
    if math.hypot(track.vx, track.vy) > MOVING:
        return track.vx, track.vy, radius, PERSON_DOUBT, MOVING_DRIFT
    return 0.0, 0.0, radius, PERSON_DOUBT, STILL_DRIFT if track.age else NEW_DRIFT


@compiled
def _put(things: np.ndarray, i: int, x: float, y: float, rest: tuple) -> None:
    things[i, X], things[i, Y] = x, y
    things[i, VX], things[i, VY], things[i, RADIUS], things[i, DOUBT], things[i, DRIFT] = rest
