"""The markers node: shows a route or a site in RViz, with the permitted speed."""

from visualization_msgs.msg import Marker, MarkerArray

from axpomcp_ros.files.schema import Schema
from axpomcp_ros.models.loading import load_speed_model
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.msg import Verdict
from axpomcp_ros.nodes.adapter import Adapter, run
from axpomcp_ros.nodes.messages import RECENT
from axpomcp_ros.nodes.scenes import RouteScene, Scene, SiteScene

PERIOD = 4  # ticks


class Parameters(Schema):
    model: str
    map_frame: str = "map"
    base_frame: str = "base_link"


class MarkersNode(Adapter):
    def __init__(self) -> None:
        super().__init__("markers")
        self.settings = self.read(Parameters)
        model = load_speed_model(self.settings.model)
        self.scene: Scene
        if isinstance(model, Site):
            self.scene = SiteScene(model, self.settings.base_frame)
        else:
            assert isinstance(model, Velocity)
            self.scene = RouteScene(model, self)
        self.ticks = self.listeners = 0
        self.publisher = self.create_publisher(MarkerArray, "markers", RECENT)
        self.create_subscription(Verdict, "verdict", self.scene.on_verdict, RECENT)

    def tick(self) -> None:
        self.ticks += 1
        before, self.listeners = self.listeners, self.publisher.get_subscription_count()
        # A long route or a large floor is sent whole only now and then, and to a new listener.
        if self.listeners > before or self.ticks % (25 * PERIOD) == 0:
            self.scene.redraw()
        if self.listeners and self.ticks % PERIOD == 0:
            self.publisher.publish(MarkerArray(markers=[self.framed(marker) for marker in self.scene.markers()]))

    def framed(self, marker: Marker) -> Marker:
        marker.header.frame_id = marker.header.frame_id or self.settings.map_frame
        return marker


def main() -> None:
    run("markers", MarkersNode)
