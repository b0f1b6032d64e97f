"""The markers node: shows a route or a site in RViz, with the permitted speed."""

from typing import Any

from visualization_msgs.msg import Marker, MarkerArray

from axpomcp_ros.files.schema import Names, Schema
from axpomcp_ros.models.loading import load_speed_model
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.nodes.adapter import IDLE_TICK, Adapter, run
from axpomcp_ros.nodes.messages import RECENT
from axpomcp_ros.nodes.route_scene import RouteScene
from axpomcp_ros.nodes.scene import Scene
from axpomcp_ros.nodes.site_scene import SiteScene

PERIOD = 0.2  # seconds, while somebody looks


class Parameters(Schema):
    model: str
    sites: Names = []
    map_frame: str = "map"
    base_frame: str = "base_link"


class MarkersNode(Adapter):
    def __init__(self) -> None:
        super().__init__("markers", tick=IDLE_TICK)
        self.settings = self.read(Parameters)
        model = load_speed_model(self.settings.model)
        self.scene: Scene
        if isinstance(model, Site):
            self.scene = SiteScene(model, list(map(load_speed_model, self.settings.sites)), self.settings.base_frame)
        else:
            assert isinstance(model, Velocity)
            self.scene = RouteScene(model)
        self.listeners = 0
        self.feeds: list[Any] = []
        self.publisher = self.create_publisher(MarkerArray, "markers", RECENT)
        self.follow(self.scene.has_history)

    def follow(self, wanted: bool) -> None:
        """What nobody looks at should cost a robot no CPU."""
        if wanted and not self.feeds:
            self.feeds = [self.create_subscription(*feed) for feed in self.scene.feeds()]
        while self.feeds and not wanted:
            self.destroy_subscription(self.feeds.pop())

    def tick(self) -> None:
        before, self.listeners = self.listeners, self.publisher.get_subscription_count()
        self.follow(self.scene.has_history or self.listeners > 0)
        if self.listeners != before:
            self.tick_every(PERIOD if self.listeners else IDLE_TICK)
        if self.listeners > before:
            self.scene.redraw()
        if self.listeners:
            self.publisher.publish(MarkerArray(markers=[self.framed(marker) for marker in self.scene.markers()]))

    def framed(self, marker: Marker) -> Marker:
        marker.header.frame_id = marker.header.frame_id or self.settings.map_frame
        return marker


def main() -> None:
    run("markers", MarkersNode)
