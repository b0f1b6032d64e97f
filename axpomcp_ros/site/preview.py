"""A picture of a site's segments over its map."""

import math
from collections.abc import Collection
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.text import PathLike, replacing
from axpomcp_ros.models.site_file import SEGMENT, centre_of
from axpomcp_ros.site.occupancy import Map

SIDE = 1400  # pixels, roughly
UNKNOWN, WALL, TILES = "#d9d9d9", "#333333", ("#cfe6f5", "#fdf1d6")


def save_preview(static: Map, segments: Collection[int], path: PathLike) -> None:
    """The segments make a chessboard on the free floor."""
    if Path(path).suffix.lower() != ".png":
        raise InputError(f"{path}: the preview's name must end in .png")
    assert static.floor is not None
    shrink = math.ceil(max(static.walls.shape) / SIDE)
    grow = max(1, SIDE // max(static.walls.shape))

    def mask(cells: np.ndarray) -> Image.Image:
        """A pixel is set if any of its cells is."""
        small = (
            Image.fromarray(cells.view(np.uint8) * np.uint8(255))
            .reduce(shrink)
            .point(lambda shade: 255 if shade else 0)
        )
        return small.resize((small.width * grow, small.height * grow), Image.Resampling.NEAREST)

    walls = mask(static.walls)
    picture, board = Image.new("RGB", walls.size, UNKNOWN), Image.new("RGB", walls.size, UNKNOWN)
    pen, square = ImageDraw.Draw(board), np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * SEGMENT / 2
    for x, y in map(centre_of, segments):
        corners = np.add(square, (x, y)) - static.origin
        pixels = corners * grow / (static.resolution * shrink)
        pen.polygon(pixels.ravel().tolist(), TILES[round((x + y) / SEGMENT) % 2])
    picture.paste(board, mask=mask(static.floor))
    picture.paste(WALL, mask=walls)
    with replacing(path, "wb") as file:
        picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM).save(file, "PNG")
