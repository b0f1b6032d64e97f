"""Whether the senses can be believed. Each check names a fault, and lets go of it as soon as it has passed."""

import math

import numpy as np

from axpomcp_ros.perception.lookout import Scan
from axpomcp_ros.perception.sources import Fan
from axpomcp_ros.perception.view import View
from axpomcp_ros.shield import causes
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Pose

Fault = tuple[str, str]  # one word for programs, and a sentence for people

LASER_BLIND = causes.LASER_BLIND, "the laser gives no returns where there must be some, or hardly a valid beam"
LASER_FROZEN = causes.LASER_FROZEN, "the laser repeats one scan while the robot moves"
LASER_TILTED = (
    causes.LASER_TILTED,
    "the laser is tilted by over 5 degrees, so it looks at the floor or over people's legs; level it, or mend its TF",
)
POSE_FROZEN = causes.POSE_FROZEN, "the pose does not change although the robot is being driven"
POSE_UNCERTAIN = causes.POSE_UNCERTAIN, "the localiser declares that it is too unsure of the pose"
MAP_DISAGREES = (
    causes.WRONG_MAP,
    "the laser sees through the map's walls: the map, the pose or the laser's mount is wrong",
)
OF_THE_POSE = POSE_FROZEN, MAP_DISAGREES  # and not of the sensor that shows them

MOST_TILT = math.radians(5)  # which changes a range by 0.4%, and the height at 3 m by a quarter of a metre
REPEATING = 0.5  # seconds; some drivers send each scan twice
BEND = 0.001  # metres
MOVED, TURNED = 0.15, 0.1  # metres and radians that no scan of a real place stays the same through

STUCK = 0.9  # seconds of driving above the slowest speed, with no change of pose
LONGEST_GAP = 0.5  # seconds between two scans that count towards that
STILL = 0.01  # metres or radians
ANCHORS = 0.05  # the share of the beams that it takes to show that the robot stands
SAME, TRIED_SHIFT = 0.1, 0.4  # metres


class Trust:
    """Of one sensor."""

    def __init__(self) -> None:
        self.fault: Fault | None = None
        self._newest: View | None = None
        self._first_copy: Scan | None = None  # the first scan with the newest one's ranges
        self._first_here: View | None = None  # and the first view with its pose
        self._driven = 0.0  # seconds since then

    def check(self, scan: Scan, mount: Mount, *, driven: bool, direction: float) -> None:
        """`driven` says whether the robot is being sent above its slowest speed, in `direction` of its own frame."""
        elapsed = abs(scan.view.stamp - self._newest.stamp) if self._newest else math.inf
        self._newest = scan.view
        faults = [
            LASER_TILTED if mount.tilt > MOST_TILT else None,
            None if scan.usable else LASER_BLIND,
            self._repeats(scan),
            self._stuck(scan.view, min(elapsed, LONGEST_GAP) if driven else 0, direction),
            MAP_DISAGREES if scan.misplaced else None,
        ]
        self.fault = next(filter(None, faults), None)

    def _repeats(self, scan: Scan) -> Fault | None:
        if self._first_copy is None or self._first_copy.ranges.tobytes() != scan.ranges.tobytes():
            self._first_copy = scan
        first, view = self._first_copy.view, scan.view
        if abs(view.stamp - first.stamp) < REPEATING or not _differ(first.reported, view.reported, MOVED, TURNED):
            return None
        return LASER_FROZEN if _has_features(scan.fan) else None

    def _stuck(self, view: View, driven: float, direction: float) -> Fault | None:
        first = self._first_here
        if first is None or _differ(first.reported, view.reported, STILL, STILL):
            self._first_here, self._driven = view, 0.0
            return None
        self._driven += driven
        if self._driven < STUCK:
            return None
        if not _shows_standing(first, view, direction):
            return POSE_FROZEN
        return None  # something after the shield, such as a collision monitor, holds the robot


def _differ(one: Pose, other: Pose, metres: float, radians: float) -> bool:
    return math.dist(one[:2], other[:2]) > metres or abs(math.remainder(one.yaw - other.yaw, math.tau)) > radians


def _measured(fan: Fan) -> np.ndarray:
    return np.isfinite(fan.ranges) & (fan.ranges > fan.nearest)


def _has_features(fan: Fan) -> bool:
    """A corner, an edge or mere noise. Without any, as in a simulated corridor, a healthy scan may stay the same."""
    ranges = np.where(_measured(fan), fan.ranges, np.nan)
    return bool((np.diff(ranges, 2) < -BEND).any())  # along a flat wall, ranges only ever bend the other way


def _shows_standing(first: View, view: View, direction: float) -> bool:
    """Whether more returns have stayed, that would not have had the robot gone in `direction`, than have changed."""
    before, now = (each.fans[0]._replace(first=each.fans[0].first - each.robot.yaw) for each in (first, view))
    beams = np.flatnonzero(_measured(now))
    ranges, angles = now.ranges[beams], now.first + now.increment * beams
    shifted = ranges * np.exp(1j * angles) + TRIED_SHIFT * np.exp(1j * direction)
    stayed = np.abs(before.towards(angles) - ranges) < SAME
    telling = ~(np.abs(before.towards(np.angle(shifted)) - np.abs(shifted)) < 2 * SAME)
    anchors, changed = int(np.count_nonzero(stayed & telling)), int(np.count_nonzero(~stayed))
    return anchors > max(changed, ANCHORS * len(now.ranges))
