"""RViz markers for a site: the floor by belief, the path ahead by permitted speed, and what is being tracked."""

import time

import numpy as np
from visualization_msgs.msg import Marker

from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import SEGMENT, centre_of
from axpomcp_ros.msg import Surroundings
from axpomcp_ros.nodes.scene import GREY, Feed, Scene, by_difficulty, colour, green_to_red, marker
from axpomcp_ros.site.floor import map_of, segments_of

TILE = 16.0  # metres; the floor is sent in squares of this size
FLOOR_OPACITY = 0.35
STALE = 1.0  # seconds after which the path and the tracks are no longer shown
BLUE = np.array([0.0, 0.45, 0.7])


class SiteScene(Scene):
    def __init__(self, model: Site, base_frame: str) -> None:
        tiles: dict[tuple[float, ...], list[int]] = {}
        for segment in segments_of(map_of(model)):
            tiles.setdefault(tuple(each // TILE for each in centre_of(segment)), []).append(segment)
        super().__init__(model, len(tiles))
        self.model, self.base_frame, self.tiles = model, base_frame, list(tiles.values())
        self.tile_of = {segment: index for index, tile in enumerate(self.tiles) for segment in tile}
        self.looks: dict[int, tuple[int, int]] = {}
        self.seen, self.seen_at = Surroundings(), 0.0

    def feeds(self) -> list[Feed]:
        return [*super().feeds(), (Surroundings, "surroundings", self.on_surroundings)]

    def on_surroundings(self, seen: Surroundings) -> None:
        if seen.model != self.model.fingerprint:
            return
        looks = {
            segment: (quiet, busy) for segment, quiet, busy in zip(seen.segments, seen.quiet, seen.busy, strict=True)
        }
        differing = {segment for segment, _ in looks.items() ^ self.looks.items()}
        self.changed.update(self.tile_of[segment] for segment in differing if segment in self.tile_of)
        self.looks, self.seen, self.seen_at = looks, seen, time.monotonic()

    def part(self, index: int) -> Marker:
        segments = self.tiles[index]
        beliefs = [self.model.chances(segment, *self.looks.get(segment, (0, 0))) for segment in segments]
        floor = marker("floor", Marker.CUBE_LIST, 0.95 * SEGMENT, GREY, map(centre_of, segments), id=index)
        floor.colors = [colour(by_difficulty(belief), FLOOR_OPACITY) for belief in beliefs]
        floor.scale.z, floor.color.a = 0.01, FLOOR_OPACITY
        return floor

    def live(self) -> list[Marker]:
        seen = self.seen if time.monotonic() - self.seen_at < STALE else Surroundings()
        tracks = np.reshape(seen.tracks, (-1, 2, 2))  # [track, (place, velocity), axis]
        headings = np.stack([tracks[:, 0], tracks.sum(axis=1)], axis=1).reshape(-1, 2)
        label = self.label(0.0, 0.0)
        label.header.frame_id, label.frame_locked = self.base_frame, True
        shown = [
            self.path(np.reshape(seen.path, (-1, 2))),
            marker("tracks", Marker.SPHERE_LIST, 0.3, BLUE, tracks[:, 0]),
            marker("tracks", Marker.LINE_LIST, 0.05, BLUE, headings, id=1),
        ]
        for each in shown:
            each.pose.position.z = 0.05  # above the floor
        return [*shown, label]

    def path(self, points: np.ndarray) -> Marker:
        """In the colour of the speed that is permitted."""
        pieces = np.stack([points[:-1], points[1:]], axis=1).reshape(-1, 2)
        line = marker("path", Marker.LINE_LIST, 0.12, GREY, pieces)
        line.colors = [colour(green_to_red(1 - self.verdict.permitted / (len(self.actions) - 1)))] * len(pieces)
        return line
