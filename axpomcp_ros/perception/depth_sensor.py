"""A 3D lidar or a depth camera as a source: from its cloud to returns and free space, in the robot's frame.

What stands upright is followed, as a laser's returns are. What is low or flat, like a pallet or a table's top, is hit
by other rings as the robot moves, and would seem to move with it. So it is handed on apart, as something that stands.
"""

import math

import numpy as np

from axpomcp_ros.files.machine_code import compiled, inlined
from axpomcp_ros.perception import body
from axpomcp_ros.perception.body import Body
from axpomcp_ros.perception.clouds import Cloud
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.sources import Fan, Sweep
from axpomcp_ros.site.geometry import Mount

BEARINGS = 720
COARSEST = 4  # bearings from one column of points to the next, at most; those between take their neighbour's range
NEAREST = 0.1  # metres from the sensor; drivers put invalid points there
FLOOR, SLOPE = 0.05, math.tan(math.radians(2.5))  # metres and their rise, up to which a point may be the floor
LAYER, LAYERS = 0.1, 25  # metres of height in each, and how many
PLUMB = 0.2  # metres by which the ranges of something upright may differ with the height


class DepthSensor:
    """A bearing with no point at all is unseen, unless it has had returns and has never shown the floor."""

    def __init__(self, settings: Sensing) -> None:
        self._height = settings.height
        self._had_return, self._had_floor = np.zeros((2, BEARINGS), bool)
        self._reach = self._proven = 2 * NEAREST

    @property
    def oddities(self) -> dict[str, str]:
        return {}

    def read(self, cloud: Cloud, mount: Mount, own: Body) -> Sweep:
        x, y, z = cloud.origin
        layers, farthest, floor = _sort(cloud.points, cloud.transform, x, y, max(self._height, z), own)
        upright, low = _ranges(layers, farthest, floor)
        self._had_floor |= floor
        self._had_return |= farthest > 0
        upright[(farthest == 0) & (self._had_floor | ~self._had_return)] = math.nan
        self._reach = max(self._reach, float(farthest.max()))
        self._proven = max(self._proven, float(upright.max(where=upright < math.inf, initial=0)))
        fan = Fan(upright, x, y, -math.pi, math.tau / BEARINGS, NEAREST, self._reach, self._proven)
        return Sweep(fan, upright.copy(), int(np.count_nonzero(self._had_return)), answered=farthest > 0, low=low)


@inlined
def _bearing(x: float, y: float) -> int:
    return int(math.atan2(y, x) / math.tau * BEARINGS + BEARINGS / 2 + 0.5) % BEARINGS


@compiled
def _sort(points: np.ndarray, transform: np.ndarray, left: float, bottom: float, height: float, own: Body) -> tuple:
    """By bearing from the sensor at (left, bottom): [layer, (within the robot's height, above it)], the nearest range;
    the farthest range of all, or 0; and whether the floor was seen.
    """
    layers, t = np.full((BEARINGS, LAYERS, 2), np.inf, np.float32), transform
    farthest, floor = np.zeros(BEARINGS), np.zeros(BEARINGS, np.bool_)
    for i in range(points.shape[1]):
        a, b, c = points[0, i], points[1, i], points[2, i]
        x, y = t[0, 0] * a + t[0, 1] * b + t[0, 2] * c + t[0, 3], t[1, 0] * a + t[1, 1] * b + t[1, 2] * c + t[1, 3]
        z, depth = t[2, 0] * a + t[2, 1] * b + t[2, 2] * c + t[2, 3], math.sqrt((x - left) ** 2 + (y - bottom) ** 2)
        if not (NEAREST <= depth < 1e3 and abs(z) < LAYER * LAYERS) or body.is_within(own, x, y, 0.0):
            continue
        bearing, ground = _bearing(x - left, y - bottom), FLOOR + SLOPE * depth
        if z <= ground:
            floor[bearing], farthest[bearing] = True, max(farthest[bearing], depth)
            continue
        # Far off, the pitch leaves too little of a low robot's height for a ring to fall into.
        layer, above = min(int(z / LAYER), LAYERS - 1), int(z > max(height, 2 * ground))
        layers[bearing, layer, above] = min(layers[bearing, layer, above], depth)
        if not above:
            farthest[bearing] = max(farthest[bearing], depth)
    return layers, farthest, floor


@inlined
def _is_upright(column: np.ndarray, layer: int) -> bool:
    """Whether there is a return at the same range, well above or below this layer's."""
    for other in range(LAYERS):
        apart = min(abs(column[other, 0] - column[layer, 0]), abs(column[other, 1] - column[layer, 0]))
        if abs(other - layer) > 1 and apart < PLUMB:
            return True
    return False


@compiled
def _ranges(layers: np.ndarray, farthest: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[bearing]: the range of what is upright, and of anything lower before it. It fills in `farthest` and `floor`.

    What no ray has passed counts as upright too, as a far wall that one ring hits does.
    """
    upright, low, filled = np.full(BEARINGS, np.inf), np.full(BEARINGS, np.inf), farthest > 0
    for bearing in range(BEARINGS):
        for layer in range(LAYERS):
            depth = layers[bearing, layer, 0]
            if depth < upright[bearing] and (depth > farthest[bearing] - PLUMB or _is_upright(layers[bearing], layer)):
                upright[bearing] = depth
            low[bearing] = min(low[bearing], depth)
        if low[bearing] > upright[bearing] - PLUMB:
            low[bearing] = np.inf
    for bearing in range(BEARINGS):
        if not filled[bearing]:
            continue
        for gap in range(1, COARSEST + 1):
            if filled[(bearing + gap) % BEARINGS]:
                for step in range(1, gap):
                    empty, source = (bearing + step) % BEARINGS, (bearing + gap * (2 * step > gap)) % BEARINGS
                    upright[empty], low[empty] = upright[source], low[source]
                    farthest[empty], floor[empty] = farthest[source], floor[source]
                break
    return upright, _without_specks(low, filled)


@compiled
def _without_specks(low: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """Dust, and a ray that grazed an edge, have no like within a column or two."""
    kept = np.full(BEARINGS, np.inf)
    for bearing in range(BEARINGS):
        alike = 0
        for other in range(bearing - COARSEST, bearing + COARSEST + 1) if low[bearing] < np.inf else range(0):
            alike += measured[other % BEARINGS] and abs(low[other % BEARINGS] - low[bearing]) < PLUMB / 2
        if alike >= 3:
            kept[bearing] = low[bearing]
    return kept
