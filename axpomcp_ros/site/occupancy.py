"""A static map: which cells are walls."""

import hashlib
import io
import math
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.schema import Number, Positive, Probability, Schema, validate
from axpomcp_ros.files.text import PathLike, read_bytes
from axpomcp_ros.files.yaml_file import read_yaml
from axpomcp_ros.models.model import digest
from axpomcp_ros.site.geometry import pose_of
from axpomcp_ros.site.line import Pose

MAX_CELLS = 64_000_000
OCCUPIED = 65  # of an OccupancyGrid's 100
ALIKE = 0.8  # the share of their walls that two maps of one site have in common


class Map(NamedTuple):
    walls: np.ndarray  # [row, column] of bool; row 0 is at the origin
    resolution: float  # metres a cell
    origin: Pose
    # Of a map that was read from a file:
    floor: np.ndarray | None = None  # the cells that are known to be free
    image: Path | None = None

    def has_wall(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """False beyond the map's edge."""
        cos, sin = math.cos(self.origin.yaw) / self.resolution, math.sin(self.origin.yaw) / self.resolution
        x, y, (height, width) = x - self.origin.x, y - self.origin.y, self.walls.shape
        column, row = cos * x + sin * y, cos * y - sin * x
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        return self.walls[(row * inside).astype(np.intp), (column * inside).astype(np.intp)] & inside

    def contains(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """Whether each of [point, (x, y)] lies on the map, or within `margin` of it."""
        own, size = self.origin.relative(points), np.array(self.walls.shape[::-1]) * self.resolution
        return ((own >= -margin) & (own <= size + margin)).all(axis=1)

    def centres(self, cells: np.ndarray) -> np.ndarray:
        """[cell, (x, y)] of flat indexes into `walls`."""
        rows, columns = np.divmod(cells, self.walls.shape[1])
        return self.origin.place((np.column_stack([columns, rows]) + 0.5) * self.resolution)

    @property
    def fingerprint(self) -> str:
        packed = hashlib.sha256(np.packbits(self.walls).tobytes()).hexdigest()
        return digest(packed, np.array([*self.walls.shape, self.resolution, *self.origin]))

    def resembles(self, other: "Map") -> bool:
        """Whether most walls of each are walls of the other."""
        for one, another in [(self, other), (other, self)]:
            cells = np.flatnonzero(one.walls)
            points = one.centres(cells[:: len(cells) // 2000 + 1])
            if len(cells) and another.has_wall(*points.T).mean() < ALIKE:
                return False
        return True


class MapFile(Schema):
    """Nav2's map_server format."""

    image: str
    resolution: Positive
    origin: tuple[Number, Number, Number]
    negate: bool = False
    occupied_thresh: Probability = 0.65
    free_thresh: Probability = 0.25
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def load_map(path: PathLike) -> Map:
    from PIL import Image

    with located(path):
        file = validate(MapFile, read_yaml(path))
        image_path = Path(path).parent / file.image
        with located(f"image: {file.image}"):
            content = read_bytes(image_path, megabytes=128)
            try:
                with Image.open(io.BytesIO(content), formats=["PPM", "PNG", "BMP", "JPEG"]) as image:
                    if image.width * image.height > MAX_CELLS:
                        raise InputError(f"has more than the limit of {MAX_CELLS:,} cells")
                    shades = np.asarray(image.convert("L"))[::-1]
            except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
                raise InputError(
                    str(error) if isinstance(error, InputError) else "is not a whole PGM or PNG image"
                ) from None
    levels = np.arange(256)
    if file.mode == "raw":
        occupancy = np.where(levels <= 100, levels / 100, np.nan)
        occupied = occupancy >= file.occupied_thresh
    else:
        occupancy = (levels if file.negate else 255 - levels) / 255
        occupied = occupancy > file.occupied_thresh
    return Map(
        occupied[shades], file.resolution, Pose(*file.origin), (occupancy < file.free_thresh)[shades], image_path
    )


def from_grid(message: Any) -> Map:
    """From an OccupancyGrid, live or recorded."""
    info, cells = message.info, np.asarray(message.data)
    origin = pose_of(info.origin)
    if not (
        0 < cells.size == info.height * info.width and 0 < info.resolution < math.inf and math.isfinite(sum(origin))
    ):
        raise InputError("the map's size, resolution or origin is not valid")
    return Map(cells.reshape(info.height, info.width) >= OCCUPIED, float(info.resolution), origin)
