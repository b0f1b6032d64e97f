"""Streams poses, scans, maps and collisions from ROS 2 bags, with no ROS installed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from axpomcp_ros.calibration.events import Collided, Event, Located, Scanned
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.geometry import Mount, flattened, matrix, pose_of, seconds
from axpomcp_ros.site.occupancy import from_grid

POSES = ("Odometry", "PoseStamped", "PoseWithCovarianceStamped")
MARKS = ("Bool", "Empty", "Header", "Int32", "UInt8")


class Topics(NamedTuple):
    """Left out, a topic is found by its type. `pose` may be "tf"."""

    pose: str | None = None
    scan: str | None = None
    collision: str | None = None  # never guessed


class _Frames:
    """The newest transform of each frame to its parent."""

    def __init__(self) -> None:
        self.parents: dict[str, tuple[str, np.ndarray]] = {}

    def add(self, message: Any) -> None:
        for each in message.transforms:
            transform = matrix(each.transform.translation, each.transform.rotation)
            self.parents[each.child_frame_id.lstrip("/")] = each.header.frame_id.lstrip("/"), transform

    def chain(self, frame: str) -> dict[str, np.ndarray]:
        """The frame's transform to itself and to each frame above it."""
        found = {frame: np.eye(4)}
        while frame in self.parents and self.parents[frame][0] not in found:
            parent, transform = self.parents[frame]
            found[parent], frame = transform @ found[frame], parent
        return found

    def mount(self, laser: str, base: str) -> Mount | None:
        above_laser, above_base = self.chain(laser.lstrip("/")), self.chain(base)
        shared = next((frame for frame in above_laser if frame in above_base), None)
        return (
            flattened(np.linalg.inv(above_base[shared]) @ above_laser[shared])
            if shared and len(above_laser) > 1
            else None
        )


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    path = Path(path)
    path = path.parent if path.name == "metadata.yaml" else path
    try:
        with AnyReader([path], default_typestore=get_typestore(Stores.LATEST)) as reader:
            yield reader
    except InputError:
        raise
    except Exception as error:  # a damaged bag fails in whichever of rosbags' many decoders meets the damage
        raise InputError(f"cannot be read as a ROS 2 bag: {error}") from None


def _named(reader: Any, *types: str) -> list[str]:
    return sorted(
        {each.topic for each in reader.connections if each.msgtype.rpartition("/")[2] in types and each.msgcount}
    )


def _choose(option: str, given: str | None, names: list[str]) -> str:
    matches = [name for name in names if given is None or name.lstrip("/") == given.lstrip("/")]
    if len(matches) != 1:
        raise InputError(
            f"choose a {option} topic with --{option}-topic; those that would do: {listing(names) or 'none'}"
        )
    return matches[0]


def _first(reader: Any, topic: str) -> Any:
    connection, _, raw = next(reader.messages([each for each in reader.connections if each.topic == topic]))
    return reader.deserialize(raw, connection.msgtype)


def _pose_topic(reader: Any, given: str | None, frame: str) -> str | None:
    """None for TF. Only topics in the map frame will do, and goals and initial poses are not the robot's."""
    names = [name for name in _named(reader, *POSES) if _first(reader, name).header.frame_id.lstrip("/") in (frame, "")]
    names = [name for name in names if given or not any(word in name for word in ("goal", "initial"))]
    has_tf = any(not name.endswith("_static") for name in _named(reader, "TFMessage"))
    if has_tf and (given or "").lstrip("/") in ("tf", "") and (given or _tf_reaches(reader, frame)):
        return None
    if not names:
        raise InputError(
            f"has no poses in the frame '{frame}', as a topic or as TF; set another with --set map_frame=NAME"
        )
    return _choose("pose", given, names)


def _tf_reaches(reader: Any, frame: str) -> bool:
    connections = [each for each in reader.connections if each.msgtype.endswith("/TFMessage")]
    messages = (reader.deserialize(raw, each.msgtype) for each, _, raw in reader.messages(connections))
    return any(each.header.frame_id.lstrip("/") == frame for message in messages for each in message.transforms)


def read_bag(
    path: PathLike, topics: Topics, settings: Sensing, *, poses_only: bool = False
) -> Iterator[tuple[float, Event]]:
    """Each event in recorded order, with the share of the bag that has been read."""
    with _opened(path) as reader:
        pose = _pose_topic(reader, topics.pose, settings.map_frame)
        scan = None if poses_only else _choose("scan", topics.scan, _named(reader, "LaserScan"))
        # A collision topic that stayed silent is still evidence.
        marks = sorted({each.topic for each in reader.connections if each.msgtype.rpartition("/")[2] in MARKS})
        collision = topics.collision and _choose("collision", topics.collision, marks)
        maps = (
            [] if poses_only else [name for name in _named(reader, "OccupancyGrid") if name.rpartition("/")[2] == "map"]
        )
        transforms, frames = _named(reader, "TFMessage"), _Frames()
        wanted = [each for each in reader.connections if each.topic in (pose, scan, collision, *maps, *transforms)]
        for connection, time, raw in reader.messages(wanted):
            share, topic = (time - reader.start_time) / max(reader.duration, 1), connection.topic
            message = reader.deserialize(raw, connection.msgtype)
            if topic == pose:
                yield share, Located(pose_of(message), seconds(message.header.stamp))
            elif topic == scan:
                mount = frames.mount(message.header.frame_id, settings.base_frame)
                yield share, Scanned(read_beams(message), seconds(message.header.stamp), mount)
            elif topic in maps:
                yield share, from_grid(message)
            elif topic in transforms:
                frames.add(message)
                if pose is None and not topic.endswith("_static") and (located := _locate(frames, message, settings)):
                    yield share, located
            elif getattr(message, "data", True):
                yield share, Collided()


def _locate(frames: _Frames, message: Any, settings: Sensing) -> Located | None:
    """The robot's pose, if this message moved it. AMCL's own transform is dated ahead, so odometry's stamp is used."""
    chain = frames.chain(settings.base_frame)
    if settings.map_frame not in chain:
        return None
    names = list(chain)[: list(chain).index(settings.map_frame)]
    moving = names[:-1] or names
    stamps = [seconds(each.header.stamp) for each in message.transforms if each.child_frame_id.lstrip("/") in moving]
    return Located(flattened(chain[settings.map_frame]).pose, stamps[0]) if stamps else None


def driven_line(path: PathLike, topics: Topics, settings: Sensing) -> np.ndarray:
    """[point, (x, y)]: where the robot went."""
    points: list[tuple[float, float]] = []
    for _, event in read_bag(path, topics, settings, poses_only=True):
        if isinstance(event, Located) and math.isfinite(sum(event.pose)):
            point = event.pose[:2]
            if not points or math.dist(point, points[-1]) > 0.05:
                points.append(point)
    return np.reshape(points, (-1, 2))
