"""What a recorded drive consists of."""

from typing import NamedTuple

from axpomcp_ros.models.footprint import Footprint
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.clouds import Cloud
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map


class Located(NamedTuple):
    pose: Pose
    stamp: float


class Scanned(NamedTuple):
    beams: Beams | Cloud
    stamp: float
    mount: Mount | None
    name: str = ""  # of the sensor


class Outlined(NamedTuple):
    footprint: Footprint


class Collided:
    """A collision or a near miss, at this point in the recording."""


Event = Located | Scanned | Outlined | Collided | Map
