"""The stopping field: the floor that a robot needs to stop on, and how far anything is from it.

A round robot's is everything ahead of it within the clearance of a straight line. That of a robot with a footprint is
what its outline sweeps, widened by the margin; what is behind its trailing edge does not count. That sweep is kept as
the tightest polygon round it whose sides face in SIDES fixed directions, so that a gap costs the same for any outline.

A field is a row of an array. Other files' compiled functions inline these.
"""

import math

import numpy as np

from axpomcp_ros.files.machine_code import called, inlined

SIDES = 16
# BACK is by how much the robot may be behind its place, and WIDTH the clearance or the margin. A body that SWINGS
# round has no trailing edge. How far the sweep extends towards each side comes last.
TIME, AT_X, AT_Y, COS, SIN, LENGTH, BACK, WIDTH, OUTLINED, SWINGS, AHEAD = range(11)
LEFT, BEHIND, RIGHT, COLUMNS = (AHEAD + quarters * SIDES // 4 for quarters in (1, 2, 3, 4))
ALONG, ACROSS = np.cos(np.arange(SIDES) * math.tau / SIDES), np.sin(np.arange(SIDES) * math.tau / SIDES)
TURN_STEP = 0.15  # radians between the poses that stand for an arc; a corner 2 m out then cuts it by 6 mm


@inlined
def begin(fields: np.ndarray, row: int, place: tuple, length: float, width: float) -> None:
    """A round robot's field, from `place` (x, y, direction). `cover` makes it an outline's."""
    fields[row, AT_X], fields[row, AT_Y] = place[0], place[1]
    fields[row, COS], fields[row, SIN] = math.cos(place[2]), math.sin(place[2])
    fields[row, LENGTH], fields[row, BACK], fields[row, WIDTH], fields[row, OUTLINED] = length, 0.0, width, 0.0
    fields[row, SWINGS] = 0.0


@called
def cover(fields: np.ndarray, row: int, outline: np.ndarray, x: float, y: float, yaw: float) -> None:
    """Adds the outline of a robot with this pose to the sweep."""
    if not fields[row, OUTLINED]:
        fields[row, OUTLINED] = 1.0
        for side in range(SIDES):
            fields[row, AHEAD + side] = -np.inf
    cos, sin = math.cos(yaw), math.sin(yaw)
    for corner in range(len(outline)):
        dx = x + cos * outline[corner, 0] - sin * outline[corner, 1] - fields[row, AT_X]
        dy = y + sin * outline[corner, 0] + cos * outline[corner, 1] - fields[row, AT_Y]
        along, across = dx * fields[row, COS] + dy * fields[row, SIN], dy * fields[row, COS] - dx * fields[row, SIN]
        for side in range(SIDES):
            fields[row, AHEAD + side] = max(fields[row, AHEAD + side], along * ALONG[side] + across * ACROSS[side])


@called
def cover_arc(fields: np.ndarray, row: int, outline: np.ndarray, pose: tuple, velocity: tuple, seconds: float) -> None:
    """The same for a robot that holds a velocity (forward, sideways, turn) from `pose` on."""
    (x, y, yaw), (forward, sideways, turn) = pose, velocity
    steps = int(min(abs(turn) * seconds, math.tau) / TURN_STEP) + 1
    step = min(seconds, math.tau / max(abs(turn), 1e-9)) / steps
    cover(fields, row, outline, x, y, yaw)
    for _ in range(steps):
        cos, sin = math.cos(yaw + turn * step / 2), math.sin(yaw + turn * step / 2)
        x, y = x + step * (cos * forward - sin * sideways), y + step * (sin * forward + cos * sideways)
        yaw += turn * step
        cover(fields, row, outline, x, y, yaw)


@inlined
def gap(fields: np.ndarray, row: int, x: float, y: float, radius: float) -> float:
    """From the field to a disc; negative inside. A disc is behind the robot once its centre is."""
    dx, dy, width = x - fields[row, AT_X], y - fields[row, AT_Y], fields[row, WIDTH] + radius
    along, across = dx * fields[row, COS] + dy * fields[row, SIN], dy * fields[row, COS] - dx * fields[row, SIN]
    if not fields[row, OUTLINED]:
        if along >= -fields[row, BACK]:
            return math.sqrt(max(along - fields[row, LENGTH], 0) ** 2 + across**2) - width
        behind, aside = -along - fields[row, BACK], abs(across)
    elif along >= -fields[row, BEHIND] or fields[row, SWINGS]:
        beyond = -np.inf
        for side in range(SIDES):
            beyond = max(beyond, along * ALONG[side] + across * ACROSS[side] - fields[row, AHEAD + side])
        return beyond - width
    else:
        behind, aside = -along - fields[row, BEHIND], max(across - fields[row, LEFT], -across - fields[row, RIGHT])
    return math.sqrt(behind**2 + max(aside - width, 0) ** 2)


@called
def from_outline(outline: np.ndarray, x: float, y: float) -> float:
    """Metres to a place in the robot's frame; 0 inside. With no outline, they are from the robot's centre."""
    least, inside = np.inf if len(outline) else x * x + y * y, False
    for corner in range(len(outline)):
        dx, dy = x - outline[corner, 0], y - outline[corner, 1]
        edge_x, edge_y = outline[corner - 1, 0] - outline[corner, 0], outline[corner - 1, 1] - outline[corner, 1]
        share = min(max((dx * edge_x + dy * edge_y) / max(edge_x**2 + edge_y**2, 1e-18), 0.0), 1.0)
        least = min(least, (dx - share * edge_x) ** 2 + (dy - share * edge_y) ** 2)
        if (dy < 0) != (dy < edge_y) and dx < edge_x * dy / edge_y:
            inside = not inside
    return 0.0 if inside else math.sqrt(least)
