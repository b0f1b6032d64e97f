"""Follows what the map does not have from scan to scan, to tell where it is heading."""

import math

import numpy as np

from axpomcp_ros.perception.compiling import compiled

JOIN = 0.35  # metres between returns of one thing, which takes in a pair of legs
WIDEST = 1.2  # of one track; anything wider is followed in parts
GATE = 0.5  # from where a track was expected
COAST = 0.8  # seconds for which a track that is out of view is kept, if it has moved or is this close:
TOUCHING = 0.5  # metres; it may be nearer than the laser can measure
JITTER = 0.035  # metres; of a thing's measured centre, were the beams ever so close
AGILITY = 1.0  # m/s that a velocity may change by in a second, as a standard deviation
UNKNOWN_SPEED = 1.0  # m/s; the doubt about a new track's velocity
WALKING = 0.6  # m/s; this is more than a still thing seems to move by as it comes into view
PROOF = 0.35  # seconds of that
MAX_TRACKS = 128
PERSON = 0.2  # radius, in metres

# A thing may be off its course by DOUBT metres, and by its drift for each second.
DOUBT = 0.12
STILL_DRIFT, MOVING_DRIFT, NEW_DRIFT = 0.12, 0.45, 0.7  # m/s
MOVING = 0.2  # m/s; anything slower stands still

# A track is a row of these. The Kalman filter has the same covariance along both axes.
X, Y, VX, VY, PLACE_VARIANCE, COVARIANCE, SPEED_VARIANCE, UNSEEN, AGE, WALKED = range(10)  # seconds


class Tracks:
    def __init__(self) -> None:
        self.rows = np.zeros((0, WALKED + 1))

    def update(self, points: np.ndarray, laser_x: float, laser_y: float, spacing: float, elapsed: float) -> np.ndarray:
        """Takes a scan's unmapped returns, in the order of its beams, which are `spacing` radians apart.

        Gives [thing, (x, y, vx, vy, radius, doubt, drift)]: the returns, and then the tracks that have just gone out of
        view.
        """
        known = self.rows if 0 < elapsed <= COAST else self.rows[:0]
        centres, clusters = _cluster(points, laser_x, laser_y)
        self.rows = _follow(known, centres, laser_x, laser_y, spacing, elapsed)
        return _things(points, clusters, self.rows, len(centres))

    @property
    def courses(self) -> np.ndarray:
        """[track, (x, y, vx, vy)]."""
        return self.rows[:, [X, Y, VX, VY]]

    @property
    def people(self) -> np.ndarray:
        """[track, (x, y)] of those that have been seen to walk, or are too new to tell."""
        return self.rows[(self.rows[:, WALKED] > PROOF) | (self.rows[:, AGE] == 0), :2]


@compiled
def _things(points: np.ndarray, clusters: np.ndarray, tracks: np.ndarray, in_view: int) -> np.ndarray:
    things = np.zeros((len(points) + len(tracks) - in_view, 7))
    for i in range(len(things)):
        track = tracks[clusters[i] if i < len(points) else in_view + i - len(points)]
        x, y, radius = (points[i, 0], points[i, 1], 0.0) if i < len(points) else (track[X], track[Y], PERSON)
        if math.hypot(track[VX], track[VY]) > MOVING:
            vx, vy, drift = track[VX], track[VY], MOVING_DRIFT
        else:
            vx, vy, drift = 0.0, 0.0, STILL_DRIFT if track[AGE] else NEW_DRIFT
        for column, value in enumerate((x, y, vx, vy, radius, DOUBT, drift)):
            things[i, column] = value
    return things


@compiled
def _cluster(points: np.ndarray, laser_x: float, laser_y: float) -> tuple[np.ndarray, np.ndarray]:
    """The centre of each run of neighbouring returns, and each return's run."""
    count = len(points)
    clusters, centres, found = np.empty(count, np.int64), np.empty((count, 2)), 0

    def apart(a: int, b: int) -> float:
        return math.hypot(points[a % count, 0] - points[b % count, 0], points[a % count, 1] - points[b % count, 1])

    start = 0  # at the widest gap, since a thing may lie across the scan's two ends
    for i in range(1, count):
        if apart(i - 1, i) > apart(start + count - 1, start):
            start = i
    first = start
    while first < start + count:
        last = first
        while last + 1 < start + count and apart(last, last + 1) <= JOIN and apart(first, last + 1) <= WIDEST:
            last += 1
        x = y = 0.0
        for i in range(first, last + 1):
            clusters[i % count] = found
            x += points[i % count, 0] / (last + 1 - first)
            y += points[i % count, 1] / (last + 1 - first)
        # Only the near side is seen. Taken as it is, it would seem to move as the robot passes.
        behind = 0.42 * apart(first, last) / (math.hypot(x - laser_x, y - laser_y) + 1e-9)
        centres[found, 0], centres[found, 1] = x + behind * (x - laser_x), y + behind * (y - laser_y)
        found, first = found + 1, last + 1
    return centres[:found], clusters


@compiled
def _follow(
    known: np.ndarray, centres: np.ndarray, laser_x: float, laser_y: float, spacing: float, elapsed: float
) -> np.ndarray:
    """A track for each centre, and after those the tracks that have just gone out of view."""
    tracks, count = np.zeros((len(centres) + len(known), known.shape[1])), len(centres)
    noise = np.empty(count)  # the variance of each centre
    for i in range(count):
        tracks[i, X], tracks[i, Y] = centres[i, 0], centres[i, 1]
        noise[i] = JITTER**2 + (spacing * math.hypot(centres[i, 0] - laser_x, centres[i, 1] - laser_y) / 3) ** 2
        tracks[i, PLACE_VARIANCE], tracks[i, SPEED_VARIANCE] = noise[i], UNKNOWN_SPEED**2
    claimed = np.full(count, math.inf)  # how far each centre is from the track that has taken it
    for old in known[:MAX_TRACKS]:
        _predict(old, elapsed)
        nearest, distance = -1, GATE + 2 * math.sqrt(old[PLACE_VARIANCE])
        for i in range(len(centres)):
            apart = math.hypot(centres[i, 0] - old[X], centres[i, 1] - old[Y])
            if apart < distance:
                nearest, distance = i, apart
        touching = math.hypot(old[X] - laser_x, old[Y] - laser_y) < TOUCHING
        if nearest >= 0 and distance < claimed[nearest]:
            _correct(old, centres[nearest, 0], centres[nearest, 1], noise[nearest], elapsed)
            claimed[nearest], row = distance, nearest
        elif nearest < 0 and old[UNSEEN] <= COAST and (old[WALKED] or touching):
            count, row = count + 1, count
        else:
            continue
        for field in range(len(old)):
            tracks[row, field] = old[field]
    return tracks[:count]


@compiled
def _predict(track: np.ndarray, elapsed: float) -> None:
    noise = AGILITY**2 * elapsed
    track[X] += track[VX] * elapsed
    track[Y] += track[VY] * elapsed
    track[PLACE_VARIANCE] += 2 * elapsed * track[COVARIANCE] + elapsed**2 * (track[SPEED_VARIANCE] + noise / 3)
    track[COVARIANCE] += elapsed * (track[SPEED_VARIANCE] + noise / 2)
    track[SPEED_VARIANCE] += noise
    track[UNSEEN] += elapsed
    track[AGE] += elapsed


@compiled
def _correct(track: np.ndarray, x: float, y: float, noise: float, elapsed: float) -> None:
    total = track[PLACE_VARIANCE] + noise
    place_gain, speed_gain = track[PLACE_VARIANCE] / total, track[COVARIANCE] / total
    off_x, off_y = x - track[X], y - track[Y]
    track[X] += place_gain * off_x
    track[Y] += place_gain * off_y
    track[VX] += speed_gain * off_x
    track[VY] += speed_gain * off_y
    track[SPEED_VARIANCE] -= speed_gain * track[COVARIANCE]
    track[COVARIANCE] *= 1 - place_gain
    track[PLACE_VARIANCE] *= 1 - place_gain
    track[UNSEEN] = 0
    if math.hypot(track[VX], track[VY]) > WALKING:
        track[WALKED] += elapsed
