"""Groups the returns that are not walls into things, and says which of those have a person's shape."""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception.free_space import MOVED, STAYED
from axpomcp_ros.perception.sources import LEG, Returns

BODY = 0.5  # metres across a person, at most, be it a coat or both legs
STANCE = 0.45  # between the legs of somebody who stands
WIDEST = 1.5  # of a cluster; anything wider is taken in parts
ANKLE = 0.07
GLINT = 0.05  # metres across a leg of a chair or a table, at most
ROUND = 0.12  # of its width, that a body bulges by
NOTCH = 0.03  # metres deep, between two legs that are seen as one surface
SURE = 3  # beams; fewer may be dust

CLUSTER = np.dtype(
    [
        ("x", float),  # of its centre, which is behind what is seen of it
        ("y", float),
        ("width", float),
        ("spacing", float),  # of the beams there
        ("evidence", float),  # that it is there at all: 1 is enough
        ("thin", bool),  # more so than an ankle
        ("glints", bool),  # beams may have slipped past it, so it seems to come and go
        ("moved", bool),
        ("stayed", bool),
        ("leg", bool),  # it stands free, and is no wider than one
        ("shaped", bool),  # like a person: one of two legs, or a round body
    ],
    align=True,
)


@compiled
def small_surfaces(returns: Returns) -> np.ndarray:
    """[surface, (first, end)] of those that could be a leg or a body."""
    found, count, first = np.empty((len(returns.points), 2), np.int64), 0, 0
    for end in range(1, len(returns.points) + 1):
        if end == len(returns.points) or not returns.joined[end]:
            if LEG / 2 <= _width(returns, first, end) <= BODY:
                found[count, 0], found[count, 1] = first, end
                count += 1
            first = end
    return found[:count]


@compiled
def cluster(
    returns: Returns, on_walls: np.ndarray, histories: np.ndarray, x: float, y: float
) -> tuple[np.ndarray, np.ndarray]:
    """The clusters, as seen from (x, y); and each return's own, or -1 for a wall's."""
    count = len(returns.points)
    clusters, members, found = np.zeros(count, CLUSTER), np.full(count, -1), 0
    first = 0
    while first < count:
        end = first + 1
        while end < count and returns.joined[end]:
            end += 1
        small = _width(returns, first, end) <= BODY + returns.spacings[first]
        walls = moved = 0
        for i in range(first, end):
            walls, moved = walls + on_walls[i], moved + (histories[i] == MOVED)
        if small and (2 * moved > end - first or 2 * walls < end - first):
            _describe(clusters[found], returns, histories, first, end, x, y)
            free, width = walls == 0 or clusters[found].moved, clusters[found].width
            clusters[found].leg = free and width <= 2 * LEG
            bulge, notch = _relief(returns, first, end, x, y)
            body = width > 2 * LEG and (end - first <= SURE or bulge > ROUND * width)
            clusters[found].shaped |= free and (body if notch < NOTCH else width > 1.5 * LEG)
            members[first:end] = found
            found += 1
        else:
            found = _split(clusters, members, found, returns, on_walls, histories, first, end, x, y)
        first = end
    _pair_legs(clusters[:found], x, y)
    return clusters[:found], members


@compiled
def _pair_legs(clusters: np.ndarray, x: float, y: float) -> None:
    """Two legs stand together, and apart from others: chairs and tables have more. One may half hide the other."""
    for one in clusters:
        if not one.leg:
            continue
        partners = others = 0
        for other in clusters:
            if other.leg and 0 < (one.x - other.x) ** 2 + (one.y - other.y) ** 2 <= STANCE**2:
                aside = abs((one.x - x) * (other.y - y) - (one.y - y) * (other.x - x)) / math.hypot(
                    one.x - x, one.y - y
                )
                partners += one.thin + other.thin <= (aside < LEG)
                others += 1
        one.shaped |= partners == others == 1


@compiled
def _split(
    clusters: np.ndarray,
    members: np.ndarray,
    found: int,
    returns: Returns,
    on_walls: np.ndarray,
    histories: np.ndarray,
    first: int,
    last: int,
    x: float,
    y: float,
) -> int:
    """A long surface is cut at the walls, and between what has moved and what has stayed. Gives the new count."""
    while first < last:
        end, moved, stayed = first, False, False
        while end < last and (histories[end] == MOVED or not on_walls[end]):
            moved, stayed = moved or histories[end] == MOVED, stayed or histories[end] == STAYED
            if (moved and stayed) or _width(returns, first, end + 1) > WIDEST + returns.spacings[first]:
                break
            end += 1
        if end > first:
            _describe(clusters[found], returns, histories, first, end, x, y)
            members[first:end] = found
            found += 1
        first = max(end, first + 1)
    return found


@compiled
def _width(returns: Returns, first: int, end: int) -> float:
    points, last = returns.points, end - 1
    chord = math.sqrt((points[last, 0] - points[first, 0]) ** 2 + (points[last, 1] - points[first, 1]) ** 2)
    return chord + returns.beams[last] * returns.spacings[last]


@compiled
def _relief(returns: Returns, first: int, end: int, x: float, y: float) -> tuple[float, float]:
    """How far it bulges towards (x, y) from the line between its ends, and the depth of its deepest notch."""
    points, last = returns.points, end - 1
    dx, dy = points[last, 0] - points[first, 0], points[last, 1] - points[first, 1]
    chord = math.sqrt(dx * dx + dy * dy) + 1e-9
    side = math.copysign(1 / chord, (x - points[first, 0]) * dy - (y - points[first, 1]) * dx)
    bulge = dip = notch = 0.0
    for i in range(first, end):
        out = side * ((points[i, 0] - points[first, 0]) * dy - (points[i, 1] - points[first, 1]) * dx)
        notch = max(notch, min(bulge, out) - dip)
        bulge, dip = max(bulge, out), out if out >= bulge else min(dip, out)
    return bulge, notch


@compiled
def _describe(
    cluster: np.record, returns: Returns, histories: np.ndarray, first: int, end: int, x: float, y: float
) -> None:
    count, beams, moved, stayed, touching = end - first, 0, 0, 0, False
    for i in range(first, end):
        cluster.x += returns.points[i, 0] / count
        cluster.y += returns.points[i, 1] / count
        beams, touching = beams + returns.beams[i], touching or returns.touching[i]
        moved, stayed = moved + (histories[i] == MOVED), stayed + (histories[i] == STAYED)
    cluster.width, cluster.spacing = _width(returns, first, end), returns.spacings[first]
    across = beams * cluster.spacing
    smeared = beams < SURE and cluster.width > 1.5 * across  # along the beams, by one that grazed it
    cluster.glints = beams == 1 or smeared or across - cluster.spacing / 2 <= GLINT
    cluster.moved = 3 * moved >= count and moved > stayed and not cluster.glints
    cluster.stayed = 2 * stayed > count
    cluster.thin = across < ANKLE and cluster.spacing < ANKLE / 2 and not touching
    cluster.shaped = touching  # there is no telling
    cluster.evidence = 1 if touching else max(min(beams / SURE, across / ANKLE, 1), 1 / SURE)
    # Only the near side is seen. Taken as it is, it would seem to move as the robot passes.
    behind = 0.35 * min(cluster.width, BODY) / (math.hypot(cluster.x - x, cluster.y - y) + 1e-9)
    cluster.x, cluster.y = cluster.x + behind * (cluster.x - x), cluster.y + behind * (cluster.y - y)
