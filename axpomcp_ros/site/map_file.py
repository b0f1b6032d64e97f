"""Reads a map in Nav2's format, to the same walls as its map server and AMCL."""

import difflib
import io
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from PIL import Image
from pydantic import BeforeValidator

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.names import plain
from axpomcp_ros.files.schema import Number, Positive, Probability, Schema, validate
from axpomcp_ros.files.text import PathLike, read_bytes
from axpomcp_ros.files.yaml_file import read_yaml
from axpomcp_ros.site.occupancy import MAX_CELLS, OCCUPIED, Map

UNKNOWN = -1
FORMATS = ["PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF", "WEBP", "TGA"]
STRIP = 512  # rows of an image that are converted at once


class MapFile(Schema):
    image: str
    resolution: Positive
    origin: tuple[Number, Number, Any]  # AMCL and the costmaps ignore the yaw
    negate: int | bool = 0
    occupied_thresh: Probability = 0.65
    free_thresh: Probability = 0.25
    mode: Annotated[Literal["trinary", "scale", "raw"], BeforeValidator(lambda mode: str(mode).lower())] = "trinary"


def load_map(path: PathLike) -> Map:
    with located(path):
        file = validate(MapFile, _known_keys(read_yaml(path)))
        image_path = Path(path).parent / file.image
        with located(f"image: {file.image}"):
            cells = _read_cells(read_bytes(image_path, megabytes=256), file)[::-1]
    return Map(cells == OCCUPIED, file.resolution, file.origin[:2], (cells >= 0) & (cells < OCCUPIED))


def files_of_map(path: PathLike) -> list[Path]:
    """Its YAML file and its image, as far as they can be told."""
    try:
        return [Path(path), Path(path).parent / validate(MapFile, _known_keys(read_yaml(path))).image]
    except InputError:
        return [Path(path)]


def _known_keys(content: dict[str, Any]) -> dict[str, Any]:
    """Nav2 ignores any other. But it has no default for `negate` or a threshold, so a slip there must not pass."""
    missing = MapFile.model_fields.keys() - set(map(plain, content))
    return {
        key: value
        for key, value in content.items()
        if plain(key) in MapFile.model_fields or difflib.get_close_matches(plain(key), missing - {"mode"}, cutoff=0.8)
    }


def _read_cells(content: bytes, file: MapFile) -> np.ndarray:
    """As in an OccupancyGrid, but with the top row first."""
    by_shade = _occupancies(file)
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MAX_CELLS:
                raise InputError(f"has more than the limit of {MAX_CELLS:,} cells")
            cells = np.empty((image.height, image.width), np.int8)
            for top in range(0, image.height, STRIP):
                shades, opaque = _shades(image.crop((0, top, image.width, min(top + STRIP, image.height))))
                cells[top : top + STRIP] = np.where(opaque | (file.mode == "raw"), by_shade[shades], UNKNOWN)
            return cells
    except Image.DecompressionBombError:
        raise InputError(f"has more than the limit of {MAX_CELLS:,} cells") from None
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError):
        raise InputError(f"is not a whole image in one of these formats: PGM, {', '.join(FORMATS)}") from None


def _shades(image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """From 0 to 255, and whether each pixel is wholly opaque."""
    if image.mode.startswith("I"):  # 16 bits, which Pillow's own conversion would clip
        values = np.asarray(image)
        return (values // 257).clip(0, 255).astype(np.uint8), values != image.info.get("transparency", -1)
    if image.mode == "F":
        return (np.nan_to_num(np.asarray(image)).clip(0, 1) * 255).astype(np.uint8), np.array(True)
    if "A" in image.mode or "transparency" in image.info:
        image = image.convert("RGBA")
        return np.asarray(image.convert("L")), np.asarray(image.getchannel("A")) == 255
    return np.asarray(image.convert("L")), np.array(True)


def _occupancies(file: MapFile) -> np.ndarray:
    """For each shade. Nav2 works in single precision, which decides a shade that lies on a threshold."""
    shades = np.arange(256)
    if file.mode == "raw":
        return np.where(shades <= OCCUPIED, shades, UNKNOWN).astype(np.int8)
    light = shades.astype(np.float32) / np.float32(255)
    darkness = light if file.negate else 1 - light
    free, occupied = np.float32(file.free_thresh), np.float32(file.occupied_thresh)
    between = np.full(256, float(UNKNOWN))
    if file.mode == "scale" and occupied > free:
        between = np.floor((darkness - free) / (occupied - free) * OCCUPIED + 0.5)
    return np.select([darkness <= free, darkness >= occupied], [0, OCCUPIED], between).astype(np.int8)
