"""A real shield between a test's commands and its listener, with the test as planner and observer."""

from axpomcp_ros.msg import Action, Belief, Progress, Verdict
from geometry_msgs.msg import Twist
from samples import CLEAR, write_variant

from axpomcp_ros.models import load_model
from axpomcp_ros.nodes.messages import LATEST, RECENT, fill_twist


class Rig:
    def __init__(self, graph, kind=Twist, **parameters):
        self.model = write_variant(graph.folder / "clear.yaml", prior=CLEAR)
        self.graph, self.kind, self.fingerprint = graph, kind, load_model(self.model).fingerprint
        self.heard, self.verdicts = graph.listen(kind, "cmd_vel_out"), graph.listen(Verdict, "verdict")
        self.commands = graph.node.create_publisher(kind, "cmd_vel_in", LATEST)
        topics = {"progress": Progress, "belief": Belief, "action": Action}
        self.evidence = {topic: graph.node.create_publisher(each, topic, RECENT) for topic, each in topics.items()}
        defaults = {"model": self.model, "rules": "none", "enable_stamped_cmd_vel": kind is not Twist}
        self.shield = graph.start("shield", "robot", **defaults | parameters)

    def permit(self):
        common = {"stamp": self.graph.node.get_clock().now().to_msg(), "run": 1, "step": 0}
        self.evidence["progress"].publish(Progress(**common, remaining=0.5))
        self.evidence["belief"].publish(Belief(**common, model=self.fingerprint, features=[1.0, 0.0, 0.0, 0.9]))
        self.evidence["action"].publish(Action(**common, model=self.fingerprint, speed=2))

    def command(self, speed):
        message = fill_twist(self.kind(), (speed, 0.0, 0.0, 0.0, 0.0, speed))
        if self.kind is not Twist:
            message.header.stamp, message.header.frame_id = self.graph.node.get_clock().now().to_msg(), "base_link"
        self.commands.publish(message)

    @property
    def speeds(self):
        return [round(getattr(message, "twist", message).linear.x, 6) for message in self.heard]

    def drive_until(self, speed, *, permitted=True):
        def reached():
            if permitted:
                self.permit()
            self.command(1.0)
            self.graph.spin(0.05)
            return self.speeds[-1:] == [speed]

        self.graph.wait(reached, f"{speed} m/s")
