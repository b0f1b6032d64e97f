"""A point cloud, as its driver sent it."""

from typing import Any, NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError

MAX_POINTS = 1_000_000
FLOATS = {7: "f4", 8: "f8"}  # by a PointField's datatype


class Cloud(NamedTuple):
    points: np.ndarray  # [(x, y, z), point] of float32; an invalid one is NaN, or at the sensor
    transform: np.ndarray  # 4 by 4, from their frame to the robot's
    origin: tuple[float, float, float]  # of the sensor, in the robot's frame

    @property
    def duration(self) -> float:
        """All its points count as taken at once."""
        return 0.0


def cloud_of(points: Any, origin: Any) -> Cloud:
    """From [point, (x, y, z)] in the robot's frame. Further columns, such as an intensity, are left out."""
    try:
        rows, place = np.asarray(points, np.float32), np.array(origin, float)
    except (TypeError, ValueError):
        raise InputError("a cloud is a list of (x, y, z), and so is its origin") from None
    if rows.size and (rows.ndim != 2 or rows.shape[1] < 3):
        raise InputError(f"a cloud is a list of (x, y, z), but this has the shape {rows.shape}")
    if place.shape != (3,) or not np.isfinite(place).all():
        raise InputError(f"a cloud's origin is three finite numbers, but this is {origin}")
    _check_count(len(rows))
    x, y, z = place.tolist()
    return Cloud(
        np.array(rows[:, :3].T if rows.size else np.zeros((3, 0)), np.float32, order="C"), np.eye(4), (x, y, z)
    )


def read_cloud(message: Any, transform: np.ndarray) -> Cloud:
    """From a PointCloud2, live or recorded, whose frame is the sensor's."""
    shape, fields = (message.height, message.width), {each.name: each for each in message.fields}
    _check_count(shape[0] * shape[1])
    points = np.empty((3, *shape), np.float32)
    strides = max(message.row_step, message.width * message.point_step), message.point_step
    for axis, name in enumerate("xyz" if points.size else ""):
        if name not in fields or fields[name].datatype not in FLOATS:
            raise InputError(f"a cloud needs the fields x, y and z as floats, and this has no such {name}")
        kind = np.dtype((">" if message.is_bigendian else "<") + FLOATS[fields[name].datatype])
        try:
            points[axis] = np.ndarray(shape, kind, message.data, fields[name].offset, strides)
        except (TypeError, ValueError):
            raise InputError("a cloud has less data than its size says") from None
    x, y, z = transform[:3, 3].tolist()
    return Cloud(points.reshape(3, -1), transform, (x, y, z))


def _check_count(count: int) -> None:
    if count > MAX_POINTS:
        raise InputError(f"a cloud has {count:,} points, more than the limit of {MAX_POINTS:,}; thin it out first")
