"""RViz markers for a site: the floor by belief, the path by permitted speed, people, zones and the footprint."""

import time
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker

from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import SEGMENT, centre_of
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.msg import InForce, Surroundings
from axpomcp_ros.nodes.messages import LATCHED, RECENT
from axpomcp_ros.nodes.scene import GREY, Feed, Scene, by_difficulty, colour, green_to_red, marker
from axpomcp_ros.site.floor import Floors, segments_of
from axpomcp_ros.site.occupancy import Map

TILE = 16.0  # metres; the floor is sent in squares of this size
FLOOR_OPACITY = 0.35
STALE = 1.0  # seconds after which the path and the tracks are no longer shown
BLUE, PURPLE = np.array([0.0, 0.45, 0.7]), np.array([0.5, 0.25, 0.65])


class SiteScene(Scene):
    def __init__(self, model: Site, sites: Sequence[SpeedModel], base_frame: str) -> None:
        floors = Floors(model, sites)
        self.floors = {site.name: (site, _tiles(static)) for site, static in floors.maps.items()}
        super().__init__(model, max([1, *(len(tiles) for _, tiles in self.floors.values())]))
        self.model, self.base_frame = model, base_frame
        self.looks: dict[int, tuple[int, int]] = {}
        self.seen, self.seen_at = Surroundings(site=model.name), 0.0
        self.zones: list[Marker] = []
        self.show_floor(model.name)

    def feeds(self) -> list[Feed]:
        own = (
            (Surroundings, "surroundings", self.on_surroundings, RECENT),
            (InForce, "in_force", self.on_limits, LATCHED),
        )
        return [*super().feeds(), *own]

    def show_floor(self, name: str) -> None:
        """One that has no site has no tiles."""
        self.site, self.tiles = self.floors.get(name, (self.model, []))
        self.tile_of = {segment: index for index, tile in enumerate(self.tiles) for segment in tile}
        self.redraw()

    def on_limits(self, limits: InForce) -> None:
        if not all(limits.corners) or 2 * sum(limits.corners) != len(limits.points):
            return
        zones = np.split(np.reshape(limits.points, (-1, 2)), np.cumsum(limits.corners, dtype=int))[:-1]
        names = [marker("zones", Marker.TEXT_VIEW_FACING, 0.4, PURPLE, None, id=1 + i) for i in range(len(zones))]
        for name, text, (x, y) in zip(names, limits.zones, (zone.mean(axis=0) for zone in zones), strict=False):
            name.text, name.pose.position = text, Point(x=x, y=y, z=0.3)
        edges = [point for zone in zones for point in _edges(zone)]
        gone = [Marker(ns="zones", id=i, action=Marker.DELETE) for i in range(1 + len(names), len(self.zones))]
        self.zones = [marker("zones", Marker.LINE_LIST, 0.08, PURPLE, edges), *names, *gone]

    def on_surroundings(self, seen: Surroundings) -> None:
        if seen.model != self.model.fingerprint:
            return
        if seen.site != self.seen.site:
            self.show_floor(seen.site)
        looks = {
            segment: (quiet, busy) for segment, quiet, busy in zip(seen.segments, seen.quiet, seen.busy, strict=True)
        }
        differing = {segment for segment, _ in looks.items() ^ self.looks.items()}
        self.changed.update(self.tile_of[segment] for segment in differing if segment in self.tile_of)
        self.looks, self.seen, self.seen_at = looks, seen, time.monotonic()

    def part(self, index: int) -> Marker:
        segments = self.tiles[index] if index < len(self.tiles) else []
        beliefs = [self.site.chances(segment, *self.looks.get(segment, (0, 0))) for segment in segments]
        floor = marker("floor", Marker.CUBE_LIST, 0.95 * SEGMENT, GREY, map(centre_of, segments), id=index)
        floor.colors = [colour(by_difficulty(belief), FLOOR_OPACITY) for belief in beliefs]
        floor.scale.z, floor.color.a = 0.01, FLOOR_OPACITY
        return floor

    def live(self) -> list[Marker]:
        seen = self.seen if time.monotonic() - self.seen_at < STALE else Surroundings()
        tracks = np.reshape(seen.tracks, (-1, 2, 2))  # [track, (place, velocity), axis]
        headings = np.stack([tracks[:, 0], tracks.sum(axis=1)], axis=1).reshape(-1, 2)
        label = self.label(0.0, 0.0)
        outline = marker("footprint", Marker.LINE_LIST, 0.04, BLUE, _edges(np.reshape(seen.footprint, (-1, 2))))
        for each in (label, outline):
            each.header.frame_id, each.frame_locked = self.base_frame, True
        shown = [
            outline,
            *self.zones[:1],
            self.path(np.reshape(seen.path, (-1, 2))),
            marker("tracks", Marker.SPHERE_LIST, 0.3, BLUE, tracks[:, 0]),
            marker("tracks", Marker.LINE_LIST, 0.05, BLUE, headings, id=1),
        ]
        for each in shown:
            each.pose.position.z = 0.05  # above the floor
        return [*shown, *self.zones[1:], label]

    def path(self, points: np.ndarray) -> Marker:
        """In the colour of the speed that is permitted."""
        pieces = np.stack([points[:-1], points[1:]], axis=1).reshape(-1, 2)
        line = marker("path", Marker.LINE_LIST, 0.12, GREY, pieces)
        line.colors = [colour(green_to_red(1 - self.verdict.permitted / (len(self.actions) - 1)))] * len(pieces)
        return line


def _tiles(static: Map) -> list[list[int]]:
    tiles: dict[tuple[float, ...], list[int]] = {}
    for segment in segments_of(static):
        tiles.setdefault(tuple(each // TILE for each in centre_of(segment)), []).append(segment)
    return list(tiles.values())


def _edges(corners: np.ndarray) -> np.ndarray:
    """The two ends of each edge of a polygon, in turn."""
    return np.stack([corners, np.roll(corners, -1, axis=0)], axis=1).reshape(-1, 2)
