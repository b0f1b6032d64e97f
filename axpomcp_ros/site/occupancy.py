"""A static map: which cells are walls."""

import io
import math
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.schema import Number, Positive, Probability, Schema, validate
from axpomcp_ros.files.text import PathLike, read_bytes
from axpomcp_ros.files.yaml_file import read_yaml
from axpomcp_ros.models.route import Pose
from axpomcp_ros.site.geometry import pose_of

MAX_CELLS = 64_000_000
OCCUPIED = 65  # of an OccupancyGrid's 100


class Map(NamedTuple):
    walls: np.ndarray  # [row, column] of bool; row 0 is at the origin
    resolution: float  # metres a cell
    origin: Pose

    def has_wall(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """False beyond the map's edge."""
        cos, sin = math.cos(self.origin.yaw) / self.resolution, math.sin(self.origin.yaw) / self.resolution
        x, y, (height, width) = x - self.origin.x, y - self.origin.y, self.walls.shape
        column, row = cos * x + sin * y, cos * y - sin * x
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        return self.walls[(row * inside).astype(np.intp), (column * inside).astype(np.intp)] & inside

    def thickened(self, metres: float) -> "Map":
        from scipy import ndimage

        size = 2 * min(math.ceil(metres / self.resolution - 1e-6), max(self.walls.shape)) + 1
        return self._replace(walls=ndimage.maximum_filter(self.walls, size, mode="constant"))


class MapFile(Schema):
    """Nav2's map_server format."""

    image: str
    resolution: Positive
    origin: tuple[Number, Number, Number]
    negate: bool = False
    occupied_thresh: Probability = 0.65
    free_thresh: Probability = 0.25  # accepted, but only walls matter here
    mode: Literal["trinary", "scale", "raw"] = "trinary"


def load_map(path: PathLike) -> Map:
    from PIL import Image

    with located(path):
        file = validate(MapFile, read_yaml(path))
        with located(f"image: {file.image}"):
            content = read_bytes(Path(path).parent / file.image, megabytes=128)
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
    occupied = (
        (levels >= 100 * file.occupied_thresh) & (levels <= 100)
        if file.mode == "raw"
        else ((levels if file.negate else 255 - levels) / 255 > file.occupied_thresh)
    )
    return Map(occupied[shades], file.resolution, Pose(*file.origin))


def from_grid(message: Any) -> Map:
    """From an OccupancyGrid, live or recorded."""
    info, cells = message.info, np.asarray(message.data)
    origin = pose_of(info.origin)
    if not (
        0 < cells.size == info.height * info.width and 0 < info.resolution < math.inf and math.isfinite(sum(origin))
    ):
        raise InputError("the map's size, resolution or origin is not valid")
    return Map(cells.reshape(info.height, info.width) >= OCCUPIED, float(info.resolution), origin)
