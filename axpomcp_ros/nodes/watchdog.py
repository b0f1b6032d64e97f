"""The watchdog node: stops the robot while the shield is silent, since many bases hold their last command for ever."""

from axpomcp_ros.files.schema import Positive, Schema
from axpomcp_ros.msg import Verdict
from axpomcp_ros.nodes import messages
from axpomcp_ros.nodes.adapter import TICK, Adapter, avoid_shared_memory, run
from axpomcp_ros.nodes.messages import LATEST, RECENT


class Parameters(Schema):
    timeout: Positive = messages.SILENCE  # seconds with no verdict
    enable_stamped_cmd_vel: bool = messages.STAMPED_BY_DEFAULT


class WatchdogNode(Adapter):
    """It reads no file, so nothing that keeps the shield from starting keeps it from starting."""

    def __init__(self) -> None:
        super().__init__("watchdog")
        self.settings = self.read(Parameters)
        self.zero = messages.command_type(self.settings.enable_stamped_cmd_vel)()
        self.stopping_robot = True
        self.output = self.create_publisher(type(self.zero), "cmd_vel_out", RECENT)
        self.create_subscription(Verdict, "verdict", self.on_verdict, LATEST)

    def on_verdict(self, _: Verdict) -> None:
        """Puts the next tick off. While the shield lives, none comes."""
        self.stopping_robot = False
        self.tick_every(self.settings.timeout)

    def tick(self) -> None:
        self.stop_robot()
        if not self.stopping_robot:
            self.get_logger().error("The shield has fallen silent, so zeros are sent until it is back.")
            self.stopping_robot = True
            self.tick_every(TICK)

    def stop_robot(self) -> None:
        if self.settings.enable_stamped_cmd_vel:
            self.zero.header.stamp = self.get_clock().now().to_msg()
        self.output.publish(self.zero)

    def finish(self) -> None:
        self.stop_robot()
        self.output.wait_for_all_acked(messages.LAST_WORD)


def main() -> None:
    avoid_shared_memory()
    run("watchdog", WatchdogNode)
