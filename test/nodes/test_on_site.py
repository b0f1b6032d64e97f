"""A site through the real observer, planner, shield and simulator."""

import time

import numpy as np
from axpomcp_ros.msg import Action, RunSummary, Verdict
from axpomcp_ros.srv import SynthesizeRules
from geometry_msgs.msg import PoseStamped, Twist
from nav_msgs.msg import Path
from samples import known_floor
from scene import OPEN
from visualization_msgs.msg import MarkerArray

from axpomcp_ros.nodes.messages import LATEST, RECENT, fill_twist
from axpomcp_ros.nodes.simulated_sensors import Laser
from axpomcp_ros.simulation.laser import cast
from axpomcp_ros.site.floor import map_of
from axpomcp_ros.site.line import Pose


def test_rules_from_the_service_shield_a_robot_between_stations(graph):
    known_floor(graph.folder, segments=[[1, 1, 1, 0, 0], [3, 1, 0, 0, 1]]).file.save(
        model := graph.folder / "site.yaml"
    )
    (graph.folder / "stations.csv").write_text("x,y\n1,5\n11,5\n")
    summaries, verdicts = graph.listen(RunSummary, "run_summary"), graph.listen(Verdict, "verdict")
    actions, markers = graph.listen(Action, "action"), graph.listen(MarkerArray, "markers")
    for name in ("planner", "observer", "markers"):
        graph.start(name, "simulation", model=model)
    graph.start("synthesis", "synthesis", model=model, output_folder=graph.folder)
    graph.start("shield", "simulation", model=model, rules=graph.call(SynthesizeRules, "synthesize_rules").path)
    world = {"stations": graph.folder / "stations.csv", "people": 3, "trips": 4}
    graph.start("simulator", "simulation", model=model, real_time_factor=100, **world)
    graph.wait(lambda: summaries, "the drive")
    assert 38 < summaries[0].metres < 46
    assert summaries[0].late_steps == 0
    assert {verdict.driven for verdict in verdicts} == {action.speed for action in actions} == {0, 1, 2}
    quiet, busy = next(marker.colors for array in markers for marker in array.markers if marker.ns == "floor")
    assert quiet.g > quiet.r
    assert busy.r > busy.g


class Standing:
    """A robot that stands in the hall and asks for top speed, with somebody to its left."""

    def __init__(self, graph):
        self.graph, self.pose, model = graph, OPEN, known_floor(graph.folder)
        model.file.save(path := graph.folder / "site.yaml")
        self.options = {"model": path, "enable_stamped_cmd_vel": False}
        self.map, rng, self.turn = map_of(model), np.random.default_rng(0), 0.0
        self.laser, self.verdicts = Laser(graph.node, None), graph.listen(Verdict, "verdict")
        self.laser.begin(self, lambda: cast(self.pose, self.map, np.array([(3.5, 7, 0.2)]), rng, 360, 8.0))
        self.commands = graph.node.create_publisher(Twist, "cmd_vel_in", LATEST)
        self.plans = graph.node.create_publisher(Path, "plan", RECENT)
        graph.node.create_timer(0.1, self.tick)
        graph.start("planner", "robot", model=path)
        graph.start("shield", "robot", rules="none", **self.options)
        self.start_observer()

    def start_observer(self):
        self.observer = self.graph.start("observer", "robot", pose_source="odometry", **self.options)

    def tick(self):
        self.laser.publish(time.time())
        self.commands.publish(fill_twist(Twist(), (1.2, 0.0, 0.0, 0.0, 0.0, self.turn)))

    def plan(self, points, frame="map"):
        message = Path(poses=[PoseStamped() for _ in points])
        message.header.frame_id = frame
        for pose, point in zip(message.poses, points, strict=True):
            pose.pose.position.x, pose.pose.position.y = map(float, point)
        self.graph.wait(self.plans.get_subscription_count, "the observer")
        self.plans.publish(message)

    def until(self, *, fast, cause="permitted"):
        self.verdicts.clear()

        def found():
            return next((v for v in self.verdicts if (v.permitted == 2, v.cause) == (fast, cause)), None)

        return self.graph.wait(found, f"fast: {fast}, {cause}")


def test_the_observer_follows_the_plan_or_the_command_and_names_what_is_wrong(graph):
    robot = Standing(graph)
    robot.until(fast=True)
    robot.turn = 2.5
    robot.until(fast=False)
    robot.plan([(3, 5.5), (9, 5.5)])
    robot.until(fast=True)
    robot.plan([(3, 5.5), (9, 5.5)], frame="odom")
    assert "'odom', not in 'map'" in robot.until(fast=False, cause="invalid_plan").reason

    robot.turn = 0.0
    robot.observer.kill()
    robot.until(fast=False, cause="invalid_plan")
    robot.start_observer()
    robot.until(fast=True)  # with no plan, and no history to earn

    Laser(graph.node, robot.map._replace(origin=Pose(1.0, 1.0, 0.0)))
    robot.until(fast=False, cause="wrong_map")
