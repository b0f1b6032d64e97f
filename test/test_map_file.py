"""Maps. What is a wall follows the rules of Nav2's map server, and AMCL's test for exactly 100."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.site.map_file import load_map
from axpomcp_ros.site.occupancy import from_grid

SHADES = np.array([[0, 60, 89, 90, 100, 205, 254]], np.uint8)  # a darkness of 0.65 lies between 89 and 90
WALLS = [True, True, True, False, False, False, False]


def loaded(folder, image, name="map.png", *, keys="", origin="[1, 2, 0]", **options):
    image.save(folder / name, **options)
    (folder / "map.yaml").write_text(f"image: {name}\nresolution: 0.5\norigin: {origin}\n{keys}")
    return load_map(folder / "map.yaml")


@pytest.mark.parametrize("name", ["m.pgm", "m.png", "m.bmp", "m.tiff", "m.gif", "m.tga", "m.webp"])
def test_each_image_format_gives_the_same_walls(tmp_path, name):
    assert loaded(tmp_path, Image.fromarray(SHADES), name, lossless=True).walls.tolist() == [WALLS]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
def test_each_colour_mode_gives_the_same_walls(tmp_path, mode):
    assert loaded(tmp_path, Image.fromarray(SHADES).convert(mode)).walls.tolist() == [WALLS]


@pytest.mark.parametrize("name", ["m.png", "m.tiff"])
def test_sixteen_bits_are_scaled_and_not_clipped(tmp_path, name):
    assert loaded(tmp_path, Image.fromarray(SHADES.astype(np.uint16) * 257), name).walls.tolist() == [WALLS]


@pytest.mark.parametrize(
    "pgm", [b"P2 3 1 100 0 50 100", b"P2 3 1 1000 300 400 1000", b"P5 3 1 65535 \x50\0\x70\0\xff\xff"]
)
def test_a_pgm_is_scaled_by_its_own_largest_value(tmp_path, pgm):
    (tmp_path / "m.pgm").write_bytes(pgm)
    (tmp_path / "map.yaml").write_text("image: m.pgm\nresolution: 1\norigin: [0, 0, 0]\n")
    assert load_map(tmp_path / "map.yaml").walls.tolist() == [[True, False, False]]


@pytest.mark.parametrize("mode", ["trinary", "Scale"])
def test_a_cell_that_is_at_all_transparent_is_unknown(tmp_path, mode):
    pixels = np.array([[(0, 255), (0, 254), (0, 0), (254, 0), (254, 255)]], np.uint8)
    static = loaded(tmp_path, Image.fromarray(pixels), keys=f"mode: {mode}")
    assert (static.walls.tolist(), static.floor.tolist()) == ([[1, 0, 0, 0, 0]], [[0, 0, 0, 0, 1]])
    assert loaded(tmp_path, Image.fromarray(SHADES), transparency=60).walls.tolist() == [[1, 0, 1, 0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("keys", "walls"),
    [
        ("mode: RAW\nnegate: 1", [0, 0, 0, 0, 1, 0, 0]),
        ("negate: 2", [0, 0, 0, 0, 0, 1, 1]),
        ("negate: true", [0, 0, 0, 0, 0, 1, 1]),
        ("occupied_thresh: 1.0", [1, 0, 0, 0, 0, 0, 0]),
        ("map_type: occupancy\nmodel: {a: 1}\nnegate: 0\nnegated: 1", WALLS),
    ],
)
def test_keys_mean_what_they_do_in_nav2(tmp_path, keys, walls):
    assert loaded(tmp_path, Image.fromarray(SHADES), keys=keys).walls.tolist() == [walls]


def test_a_slip_in_a_key_that_nav2_needs_is_refused(tmp_path):
    with pytest.raises(InputError, match="did you mean 'negate'"):
        loaded(tmp_path, Image.fromarray(SHADES), keys="negat: 1")


@pytest.mark.parametrize("yaw", ["1.57", "-nan"])
def test_the_file_and_the_topic_agree_and_the_origins_yaw_is_ignored(tmp_path, yaw):
    static = loaded(tmp_path, Image.fromarray(SHADES), keys="mode: scale", origin=f"[1, 2, {yaw}]")
    origin = SimpleNamespace(position=SimpleNamespace(x=1.0, y=2.0), orientation=SimpleNamespace(z=0.7, w=0.7))
    info = SimpleNamespace(height=1, width=7, resolution=0.5, origin=origin)
    published = from_grid(SimpleNamespace(info=info, data=[100, 100, 100, 99, 89, 0, 0]))
    assert published.fingerprint == static.fingerprint
    assert static.has_wall(np.array([2.25, 2.75]), np.array([2.25, 2.25])).tolist() == [True, False]
