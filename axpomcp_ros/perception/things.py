"""What the stopping field is held against: people with their courses, and what stands."""

import math
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.models.situation import PERSON, RADIUS, VX, VY, WALKS, X, Y
from axpomcp_ros.perception.tracks import STIRRING

PART = 0.12  # radius of a further disc, for a vehicle or a load
APART = 0.4  # metres from the centre of every disc, beyond which a return needs one of its own
MOVING = 0.2  # m/s; anybody slower stands still
AT_HAND = 0.6  # metres from the sensor, within which somebody can be lost from view with nothing in between
BLINK = 0.25  # seconds for which a shape may come or go by chance
CONVINCING = 0.7  # the share of its last scans in which what never moved must have had a person's shape
UNWATCHED = 1.0  # m/s at which somebody may have moved since the scan

_NOTHING, _PERSON, _SOLID, _POLE, _SUSPECT = range(5)


class Things(NamedTuple):
    """What is neither a wall nor dust. All but `people` are [return, (x, y)]."""

    bodies: np.ndarray  # of whatever has moved, or plainly has a person's shape
    people: np.ndarray  # discs that cover those, and whoever is there with no return, as in a Situation
    solids: np.ndarray  # what stands, and could be somebody, hide somebody or be a parked vehicle
    poles: np.ndarray  # what stands, and is too thin for that
    suspects: np.ndarray  # the centres of those solids that look like a leg or a body: one leg may hide the other

    @property
    def points(self) -> np.ndarray:
        """All the returns."""
        return np.concatenate([self.bodies, self.solids, self.poles])


def gather(
    points: np.ndarray,
    members: np.ndarray,
    clusters: np.ndarray,
    owners: np.ndarray,
    tracks: np.ndarray,
    others: np.ndarray,
    sensor: tuple[float, float],
) -> Things:
    """From each return's cluster, each cluster's track, and the places of `others` that stand."""
    return Things(*_gather(points, members, clusters, owners, tracks, others, sensor))


def standing(points: np.ndarray) -> np.ndarray:
    """Points as discs of no size."""
    return np.hstack([points, np.zeros((len(points), WALKS - Y))])


def aged(people: np.ndarray, seconds: float) -> np.ndarray:
    if seconds:
        people = people.copy()
        people[:, RADIUS] += UNWATCHED * seconds
    return people


@compiled
def _gather(
    points: np.ndarray,
    members: np.ndarray,
    clusters: np.ndarray,
    owners: np.ndarray,
    tracks: np.ndarray,
    others: np.ndarray,
    sensor: tuple[float, float],
) -> tuple:
    most = len(points) + len(tracks) + len(others)
    returns, counts = np.empty((_SUSPECT + 1, most, 2)), np.zeros(_SUSPECT + 1, np.int64)
    people, count = np.zeros((most, WALKS + 1)), 0
    for i in range(len(points)):
        if members[i] >= 0:
            owner, x, y = owners[members[i]], points[i, 0], points[i, 1]
            kind = _kind(clusters[members[i]], tracks, owner)
            _put(returns, counts, kind, x, y)
            if kind == _PERSON:
                count = _add(people, count, tracks[owner].x, tracks[owner].y, PERSON, 0.0, _course(tracks[owner]))
                count = _add(people, count, x, y, PART, APART, _course(tracks[owner]))
    for i, cluster in enumerate(clusters):
        if (cluster.leg or cluster.shaped) and _kind(cluster, tracks, owners[i]) == _SOLID:
            _put(returns, counts, _SUSPECT, cluster.x, cluster.y)
    for track in tracks:
        if track.unseen > 0 and track.evidence >= 1:
            at_hand = track.covered or math.hypot(track.x - sensor[0], track.y - sensor[1]) < AT_HAND
            if (
                _has_moved(track)
                or track.too_close
                or ((track.unseen < BLINK or at_hand) and _is_plainly_somebody(track))
            ):
                count = _add(people, count, track.x, track.y, PERSON, 0.0, _course(track))
            else:
                _put(returns, counts, _SOLID, track.x, track.y)
    for i in range(len(others)):
        _put(returns, counts, _SOLID, others[i, 0], others[i, 1])
    bodies, solids = returns[_PERSON, : counts[_PERSON]], returns[_SOLID, : counts[_SOLID]]
    poles, suspects = returns[_POLE, : counts[_POLE]], returns[_SUSPECT, : counts[_SUSPECT]]
    return bodies.copy(), people[:count].copy(), solids.copy(), poles.copy(), suspects.copy()


@compiled
def _put(returns: np.ndarray, counts: np.ndarray, kind: int, x: float, y: float) -> None:
    returns[kind, counts[kind], 0], returns[kind, counts[kind], 1] = x, y
    counts[kind] += 1


@compiled
def _add(people: np.ndarray, count: int, x: float, y: float, radius: float, apart: float, course: tuple) -> int:
    """A disc, unless one with that course is no more than `apart` from it already. Gives the new count."""
    for i in range(count - 1, -1, -1):
        alike = people[i, VX] == course[0] and people[i, VY] == course[1]
        if alike and (people[i, X] - x) ** 2 + (people[i, Y] - y) ** 2 <= apart**2:
            return count
    people[count, X], people[count, Y], people[count, RADIUS] = x, y, radius
    people[count, VX], people[count, VY], people[count, WALKS] = course
    return count + 1


@compiled
def _kind(cluster: np.record, tracks: np.ndarray, owner: int) -> int:
    tracked = owner >= 0 and tracks[owner].evidence >= 1
    if tracked and (
        _has_moved(tracks[owner]) or (_is_plainly_somebody(tracks[owner]) and (cluster.leg or cluster.shaped))
    ):
        return _PERSON
    if tracked or cluster.evidence >= 1 or cluster.stayed:
        return _POLE if cluster.thin else _SOLID
    return _NOTHING


@compiled
def _is_plainly_somebody(track: np.record) -> bool:
    """Although it has never moved. A pallet, or two legs of a table, can look like a person for a moment."""
    return track.likeness >= CONVINCING and track.age > BLINK


@compiled
def _has_moved(track: np.record) -> bool:
    return track.walked or track.still <= STIRRING


@compiled
def _course(track: np.record) -> tuple:
    """Its vx and vy, and whether it walks. Whoever has just come into view does, though no known way."""
    if math.hypot(track.vx, track.vy) > MOVING and _has_moved(track):
        return track.vx, track.vy, 1.0
    return 0.0, 0.0, 1.0 if _has_moved(track) and not track.age else 0.0
