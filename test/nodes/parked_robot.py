"""A robot that stands in the hall and asks for top speed, with somebody to its left, and the real nodes behind it."""

import time

import numpy as np
from axpomcp_ros.msg import Verdict
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Path
from samples import known_floor
from scene import OPEN

from axpomcp_ros.nodes.diagnostics import ROUTINE
from axpomcp_ros.nodes.messages import LATEST, RECENT, fill_twist
from axpomcp_ros.nodes.simulated_sensors import Laser
from axpomcp_ros.simulation.laser import cast
from axpomcp_ros.site.floor import map_of


class ParkedRobot:
    """Its stamps are `late` by so many seconds."""

    def __init__(self, graph, segments=(), **parameters):
        self.graph, self.pose, model = graph, OPEN, known_floor(graph.folder, segments=list(segments))
        model.file.save(path := graph.folder / "site.yaml")
        self.options = {"model": path, "enable_stamped_cmd_vel": False, **parameters}
        self.map, rng, self.turn, self.late = map_of(model), np.random.default_rng(0), 0.0, 0.0
        self.laser, self.verdicts = Laser(graph.node, None), graph.listen(Verdict, "verdict")
        self.laser.begin(lambda: self.pose, lambda: cast(self.pose, self.map, np.array([(3.5, 7, 0.2)]), rng, 360, 8.0))
        self.commands = graph.node.create_publisher(Twist, "cmd_vel_in", LATEST)
        self.plans = graph.node.create_publisher(Path, "plan", RECENT)
        graph.node.create_timer(0.1, self.tick)
        graph.start("planner", "robot", **self.options)
        self.shield = graph.start("shield", "robot", rules="none", **self.options)
        self.start_observer()

    def start_observer(self):
        self.observer = self.graph.start("observer", "robot", pose_source="odometry", **self.options)

    def tick(self):
        self.laser.publish(time.time() - self.late)
        self.commands.publish(fill_twist(Twist(), (1.2, 0.0, 0.0, 0.0, 0.0, self.turn)))

    def path(self, points, frame="map"):
        message = Path(poses=[PoseStamped() for _ in points])
        message.header.frame_id = frame
        for pose, point in zip(message.poses, points, strict=True):
            pose.pose.position.x, pose.pose.position.y = map(float, point)
        return message

    def plan(self, points, frame="map"):
        self.graph.wait(self.plans.get_subscription_count, "the observer")
        self.plans.publish(self.path(points, frame))

    def until(self, *, fast, cause=None):
        """With no `cause`, any that is no fault."""
        self.verdicts.clear()
        causes = [cause] if cause else ROUTINE

        def found():
            return next((v for v in self.verdicts if (v.permitted == 2) == fast and v.cause in causes), None)

        return self.graph.wait(found, f"fast: {fast}, {cause}")
