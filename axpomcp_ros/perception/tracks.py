"""Follows people and vehicles from scan to scan: predict, match, correct, confirm and age."""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.perception import body
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.clusters import BODY, STANCE
from axpomcp_ros.perception.sources import LEG, Fan
from axpomcp_ros.site.line import Pose

STRIDE = 0.75  # metres between a walker's legs, at most
GATE = 0.5  # from where a track was expected, to one of its legs
MISMATCH = 0.3  # metres that are added between a track and a cluster, if only one of them has moved
BOTH_LEGS, ONE_LEG = 0.05, 0.15  # metres; the error of a person's centre, as measured from those
AGILITY = 0.6  # m/s that a velocity may change by in a second, as a standard deviation
UNKNOWN_SPEED = 1.0  # m/s; the doubt about the velocity of something that has just been seen to move
WALKING = 0.4  # m/s; nobody who is this fast is what has stood there all along
PROOF = 0.3  # metres that a track must have gone to be a person for good
SIGNS = 3  # and the scans that must have shown it moving
STIRRING = 0.5  # seconds for which a sign of motion is believed without that proof
SHAPE_MEMORY = 0.7  # seconds over which a shape is judged: one leg may hide the other, and two chairs may line up
LIKELY, PLAINLY = 0.5, 0.8  # shares of that time
COAST = 0.8  # seconds for which a track is kept that is out of view
UPON, LONG_COAST = 0.3, 3.0  # metres from the sensor, within which it is kept for so many seconds instead
COVERED_COAST = 20.0  # and within the outline, which a slow robot with a cart has left behind by then
MAX_TRACKS = 256

TRACK = np.dtype(
    [
        ("id", int),
        ("x", float),
        ("y", float),
        ("vx", float),
        ("vy", float),
        ("place_variance", float),  # the Kalman filter has the same covariance along both axes
        ("covariance", float),
        ("speed_variance", float),
        ("width", float),
        ("first_x", float),  # where it last stood
        ("first_y", float),
        ("age", float),  # seconds
        ("unseen", float),
        ("still", float),  # since the last sign of motion
        ("likeness", float),  # the share of its last few scans in which it had a person's shape
        ("evidence", float),  # that it is there at all: 1 is enough
        ("signs", int),  # scans with a sign of motion, since it last stood
        ("walked", bool),
        ("too_close", bool),  # it has come nearer than the sensor can measure
        ("covered", bool),  # it is within the robot's body, where nothing is seen
    ],
    align=True,
)


class Tracks:
    def __init__(self) -> None:
        self.rows = np.zeros(0, TRACK)
        self._sensor, self.next_id = (0.0, 0.0), 1

    def update(self, clusters: np.ndarray, fan: Fan, elapsed: float) -> np.ndarray:
        """Gives each cluster's track, or -1."""
        known = self.rows if 0 <= elapsed <= COAST else self.rows[:0]
        carried, self._sensor = (fan.x - self._sensor[0], fan.y - self._sensor[1]), (fan.x, fan.y)
        self.rows, owners, self.next_id = _follow(known, clusters, fan, carried, elapsed, self.next_id)
        return owners

    def cover(self, own: Body, robot: Pose, fan: Fan) -> bool:
        """Marks those within the robot's body, as between it and its cart. Says whether any has vanished there.

        A robot that states no size reaches out to its sensor at least, if that is near.
        """
        core = max(own.core, min(math.hypot(fan.x - robot.x, fan.y - robot.y), BODY / 2))
        if core < LEG and not len(own.outline):
            self.rows["covered"] = False
            return False
        return _cover(self.rows, own._replace(core=core), *map(float, robot))

    def rename(self, old: int, new: int) -> None:
        """Unless another track has that id."""
        if new not in self.rows["id"]:
            self.rows["id"][self.rows["id"] == old] = new

    @property
    def people(self) -> np.ndarray:
        """[person, (x, y, vx, vy, id)]: whoever has been seen to move, or stands and has a person's shape."""
        return _courses(self.rows, True)

    @property
    def walkers(self) -> np.ndarray:
        """The same, of the first kind only."""
        return _courses(self.rows, False)


@compiled
def _courses(tracks: np.ndarray, with_standing: bool) -> np.ndarray:
    courses, count = np.zeros((len(tracks), 5)), 0
    for track in tracks:
        standing = (track.likeness >= LIKELY and track.age >= SHAPE_MEMORY / 2) or track.still == 0
        if track.evidence >= 1 and (track.walked or (with_standing and standing)):
            courses[count, 0], courses[count, 1], courses[count, 4] = track.x, track.y, track.id
            if track.walked or track.still <= STIRRING:
                courses[count, 2], courses[count, 3] = track.vx, track.vy
            count += 1
    return courses[:count]


@compiled
def _cover(tracks: np.ndarray, own: Body, x: float, y: float, yaw: float) -> bool:
    cos, sin, vanished = math.cos(yaw), math.sin(yaw), False
    for track in tracks:
        dx, dy = track.x - x, track.y - y
        track.covered = body.is_within(own, dx * cos + dy * sin, dy * cos - dx * sin, BODY / 2)
        vanished |= track.covered and track.unseen > 0 and track.evidence >= 1
    return vanished


@compiled
def _follow(known: np.ndarray, clusters: np.ndarray, fan: Fan, carried: tuple, elapsed: float, next_id: int) -> tuple:
    tracks = np.zeros(len(known) + len(clusters), TRACK)
    for i in range(len(known)):
        tracks[i] = known[i]
        _predict(tracks[i], carried, elapsed)
    owners, measured = _match(tracks[: len(known)], clusters, fan)
    count = _begin(tracks, len(known), clusters, owners, measured)
    for i in range(len(known), count):
        tracks[i].id, next_id = next_id, next_id + 1
    for i in range(count):
        _correct(tracks[i], clusters, measured[i], i >= len(known))
        _confirm(tracks[i])
    kept, owners = _age(tracks[:count], owners, fan)
    return kept, owners, next_id


@compiled
def _apart(one: np.record, other: np.record) -> float:
    return math.sqrt((one.x - other.x) ** 2 + (one.y - other.y) ** 2)


@compiled
def _predict(track: np.record, carried: tuple, elapsed: float) -> None:
    noise = AGILITY**2 * elapsed
    track.x += carried[0] if track.too_close else track.vx * elapsed
    track.y += carried[1] if track.too_close else track.vy * elapsed
    track.place_variance += 2 * elapsed * track.covariance + elapsed**2 * (track.speed_variance + noise / 3)
    track.covariance += elapsed * (track.speed_variance + noise / 2)
    track.speed_variance += noise
    track.age, track.unseen, track.still = track.age + elapsed, track.unseen + elapsed, track.still + elapsed


@compiled
def _cost(track: np.record, cluster: np.record, fan: Fan) -> float:
    """Of a cluster being a track's, in metres; infinite if it cannot be."""
    if track.too_close:  # they may come out on any side
        at_the_ring = math.hypot(cluster.x - fan.x, cluster.y - fan.y) < fan.nearest + GATE
        return 2 * GATE if at_the_ring and not cluster.stayed and cluster.evidence >= 1 else math.inf
    moves, apart = track.walked or track.still <= STIRRING, _apart(track, cluster)
    if track.evidence < 1 and cluster.thin:
        return apart if apart < LEG else math.inf  # a pole stays where it is, and dust does not
    bulk = max(track.width, cluster.width, BODY) - BODY
    if apart > GATE + bulk / 2 + min(math.sqrt(track.place_variance), GATE):
        return math.inf
    if cluster.stayed and moves and track.vx**2 + track.vy**2 > WALKING**2:
        return math.inf
    if cluster.width > BODY + cluster.spacing and not cluster.moved and not moves:
        return math.inf
    return apart + (MISMATCH if (cluster.stayed if moves else cluster.moved) else 0)


@compiled
def _match(tracks: np.ndarray, clusters: np.ndarray, fan: Fan) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's track; and for each track, with room for new ones, the one or two clusters that measure it."""
    owners, measured = np.full(len(clusters), -1), np.full((len(tracks) + len(clusters), 2), -1)
    costs, pairs = [0.0], [(0, 0)]
    costs.pop()
    pairs.pop()
    for i in range(len(tracks)):
        for j in range(len(clusters)):
            cost = _cost(tracks[i], clusters[j], fan)
            if cost < math.inf:
                costs.append(cost)
                pairs.append((i, j))
    order = np.argsort(np.array(costs))
    for each in order:
        i, j = pairs[each]
        if owners[j] < 0 and measured[i, 0] < 0:
            owners[j], measured[i, 0] = i, j
        elif owners[j] < 0 and measured[i, 1] < 0 and _one_body(clusters[measured[i, 0]], clusters[j]):
            owners[j], measured[i, 1] = i, j
    for each in order:  # a hem or a bag is no second person
        i, j = pairs[each]
        if owners[j] < 0 and costs[each] < STANCE + max(tracks[i].width - BODY, 0) / 2:
            owners[j] = i
    return owners, measured


@compiled
def _one_body(one: np.record, other: np.record) -> bool:
    reach = STANCE if one.stayed or other.stayed else STRIDE
    return _apart(one, other) <= reach and one.width + other.width <= BODY + one.spacing + other.spacing


@compiled
def _begin(tracks: np.ndarray, count: int, clusters: np.ndarray, owners: np.ndarray, measured: np.ndarray) -> int:
    """Gives a track to each cluster that has none and could be somebody, or might be dust. Gives the new count."""
    for j in range(len(clusters)):
        own = clusters[j]
        if (
            owners[j] >= 0
            or not (own.moved or own.shaped or (own.evidence < 1 and not own.stayed))
            or count >= MAX_TRACKS
        ):
            continue
        owners[j], measured[count, 0], nearest = count, j, math.inf
        for k in range(len(clusters)):
            other = clusters[k]
            leg = owners[k] < 0 and own.leg and other.leg and _one_body(own, other)
            if leg and _apart(own, other) < nearest:
                measured[count, 1], nearest = k, _apart(own, other)
        if measured[count, 1] >= 0:
            owners[measured[count, 1]] = count
        tracks[count].still = math.inf
        count += 1
    return count


@compiled
def _correct(track: np.record, clusters: np.ndarray, measured: np.ndarray, new: bool) -> None:
    if measured[0] < 0:
        return
    one, other, pair = (
        clusters[measured[0]],
        clusters[measured.max() if measured[1] < 0 else measured[1]],
        measured[1] >= 0,
    )
    x, y = (one.x + other.x) / 2, (one.y + other.y) / 2
    error = BOTH_LEGS if pair or 2 * LEG < one.width <= BODY + one.spacing else ONE_LEG
    noise = error**2 + (one.spacing / 3) ** 2
    if new or track.too_close:
        track.x, track.y, track.first_x, track.first_y = x, y, x, y
        track.place_variance, track.covariance, track.speed_variance = noise, 0, UNKNOWN_SPEED**2
    else:
        total = track.place_variance + noise
        place_gain, speed_gain = track.place_variance / total, track.covariance / total
        off_x, off_y = x - track.x, y - track.y
        track.x, track.y = track.x + place_gain * off_x, track.y + place_gain * off_y
        track.vx, track.vy = track.vx + speed_gain * off_x, track.vy + speed_gain * off_y
        track.speed_variance -= speed_gain * track.covariance
        track.covariance *= 1 - place_gain
        track.place_variance *= 1 - place_gain
    weight = 1.0 if new else min(track.unseen / min(track.age + track.unseen, SHAPE_MEMORY), 1) if track.age else 0.0
    plainly_two = track.likeness >= PLAINLY and track.age >= SHAPE_MEMORY
    if not (plainly_two and one.leg and not (one.shaped or one.thin or pair)):  # one leg may hide the other for long
        track.likeness += weight * ((one.shaped or other.shaped) - track.likeness)
    track.width, track.unseen, track.too_close = one.width, 0, False
    track.evidence += one.evidence + pair * other.evidence
    _judge_motion(track, one, other)


@compiled
def _judge_motion(track: np.record, one: np.record, other: np.record) -> None:
    """A person's shape at a walk is a sign of motion too, since free space takes a moment to be sure of."""
    speeding = math.hypot(track.vx, track.vy) > WALKING + 1.5 * math.sqrt(track.speed_variance)
    stayed, glints = one.stayed or other.stayed, one.glints and other.glints
    if stayed and glints and one.thin and track.likeness < LIKELY / 2:
        track.walked = False  # it has been left behind on a leg of a chair
    if one.moved or other.moved or (speeding and track.likeness >= LIKELY and not (stayed or glints)):
        track.still, track.signs = 0, track.signs + 1
    elif one.stayed and other.stayed and not track.walked:
        track.still = math.inf
        if track.likeness < LIKELY:  # furniture only seems to move, as its track goes from one part of it to another
            track.vx = track.vy = 0


@compiled
def _confirm(track: np.record) -> None:
    if track.still > STIRRING:
        track.first_x, track.first_y, track.signs = track.x, track.y, 0
    elif track.still == 0 and math.hypot(track.x - track.first_x, track.y - track.first_y) > PROOF:
        track.walked = track.walked or track.signs >= SIGNS


@compiled
def _is_swallowed(track: np.record, fan: Fan) -> bool:
    """Whether it was last at the ring in which the sensor cannot measure, and a leg's width of rays is silent.

    They must be silent where it went in. Once inside, it may go round.
    """
    if math.hypot(track.x - fan.x, track.y - fan.y) > fan.nearest + 2 * LEG or fan.nearest < LEG:
        return False
    bearing, silent = math.atan2(track.y - fan.y, track.x - fan.x), 0
    for ray in range(len(fan.ranges)):
        beside = track.too_close or math.cos(fan.first + ray * fan.increment - bearing) > 0.7
        silent = silent + 1 if beside and not fan.ranges[ray] < math.inf else 0
        if silent * abs(fan.increment) * fan.nearest >= LEG / 2:
            return True
    return False


@compiled
def _patience(track: np.record, fan: Fan) -> float:
    """Seconds for which it is kept unseen."""
    if track.covered and (track.walked or track.likeness >= LIKELY):
        return COVERED_COAST
    if math.hypot(track.x - fan.x, track.y - fan.y) < UPON and (track.walked or track.likeness >= LIKELY):
        return LONG_COAST
    if track.walked:
        return COAST
    return min(track.age - track.unseen, COAST) if track.likeness >= LIKELY else 0.0


@compiled
def _age(tracks: np.ndarray, owners: np.ndarray, fan: Fan) -> tuple[np.ndarray, np.ndarray]:
    """The tracks that live on, and the owners among those. Of two that follow one person, the older stays."""
    kept, count = np.full(len(tracks) + 1, -1), 0
    for i in range(len(tracks)):
        track = tracks[i]
        somebody = track.evidence >= 1 and (track.walked or track.likeness >= LIKELY or track.still <= STIRRING)
        if track.unseen > 0 and somebody:
            track.too_close = _is_swallowed(track, fan)
        if track.too_close:
            track.vx = track.vy = 0
        elif track.unseen > _patience(track, fan):
            continue
        for j in range(count):
            elder = tracks[j]
            astray = track.unseen + elder.unseen > 0 if track.walked else track.age < SHAPE_MEMORY
            if elder.walked and astray and _apart(track, elder) < STANCE:
                kept[i] = j
                if track.walked and elder.unseen > track.unseen:
                    tracks[j] = track
                break
        else:
            tracks[count], kept[i] = track, count
            count += 1
    return tracks[:count], kept[owners]
