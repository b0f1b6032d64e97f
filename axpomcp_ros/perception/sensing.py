"""The observer's settings, which calibration must share."""

from axpomcp_ros.files.schema import NonNegative, Number, Positive, Schema
from axpomcp_ros.models.footprint import MARGIN, StatedFootprint
from axpomcp_ros.models.robot_file import HEIGHT, BeamOrder, Margin, Mounts, NoReturn, StampedAt
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Pose


class Sensing(Schema):
    """Metres, radians and seconds."""

    corridor: Positive = 0.5  # how far to either side of the route clutter counts
    lookahead: Positive = 2.0  # how far along the route the laser's evidence is used
    wall_margin: NonNegative = 0.15  # a return this close to a wall of the map is the wall
    body_radius: NonNegative = 0.0  # a return this close to the robot's centre is the robot
    footprint: StatedFootprint = ()  # with one, the field is what that sweeps, in place of the model's round one
    margin: Margin = MARGIN  # by which that is widened
    height: Positive = HEIGHT  # up to which a cloud's points count; never less than its sensor's own
    max_offset: Positive = 0.5  # farther from the route than this, the robot has left it
    max_jump: Positive = 0.3  # a larger change of pose than driving explains is a localisation jump
    max_pose_error: Positive = 1.0  # a localiser that declares a larger standard deviation is not believed
    scan_timeout: Positive = 0.4  # with no scan for this long, progress stops
    assume_straight: bool = False  # take a model with no paths as a line along x, as the simulator does
    map_frame: str = "map"
    base_frame: str = "base_link"
    # Where TF does not give them: the places of sensors by their frames, or that of the only laser.
    mounts: Mounts = {}
    laser_x: Number = 0.0
    laser_y: Number = 0.0
    laser_yaw: Number = 0.0
    laser_upside_down: bool = False
    # The habits of its driver, where they are not to be found from the scans.
    no_return: NoReturn = "auto"  # what a beam reads that has found nothing
    beam_order: BeamOrder = "auto"  # "reversed" if the last range was measured first
    stamped_at: StampedAt = "auto"

    @property
    def mount(self) -> Mount:
        return Mount(Pose(self.laser_x, self.laser_y, self.laser_yaw), self.laser_upside_down)
