"""Kills, stops and restarts each real node in turn, while a listener at the motor topic checks the promise."""

import itertools
import math
import signal
import time

import numpy as np
import pytest
import yaml
from axpomcp_ros.msg import Action, Belief, Observation, Progress
from geometry_msgs.msg import Twist
from promise import RULES, Promise
from samples import write_variant

from axpomcp_ros.models import load_model
from axpomcp_ros.nodes.messages import LATCHED, LATEST, fill_twist
from axpomcp_ros.nodes.simulated_sensors import Laser
from axpomcp_ros.simulation.laser import cast
from axpomcp_ros.simulation.route_robot import RouteRobot
from axpomcp_ros.site.geometry import seconds
from axpomcp_ros.site.route import Route
from axpomcp_ros.traces import load_traces

# The listener and the shield get each message at slightly different times.
LAG = 0.4


class Motor:
    """The test is the world: it drives a simulated robot by the shield's output, and feeds the observer."""

    def __init__(self, graph, model):
        self.graph, self.promise, self.limits, self.commands = graph, Promise(model), [], []
        self.robot = RouteRobot(model, Route(model), np.random.default_rng(0))
        self.laser = Laser(graph.node, None)
        rng, nothing = np.random.default_rng(0), np.zeros((0, 3))
        self.laser.begin(self.robot, lambda: cast(self.robot.pose, None, nothing, rng))
        self.requests = graph.node.create_publisher(Twist, "cmd_vel_in", LATEST)
        for topic, kind, fields in [
            ("progress", Progress, ["run", "step", "remaining", "sights"]),
            ("belief", Belief, ["run", "step", "model", "features"]),
            ("action", Action, ["run", "step", "model", "speed"]),
        ]:
            graph.node.create_subscription(kind, topic, self.recorder(topic, fields), 100)
        graph.node.create_subscription(Observation, "observation", self.on_history, LATCHED)
        graph.node.create_subscription(Twist, "cmd_vel_out", self.on_command, 100)
        graph.node.create_timer(0.05, self.tick)
        self.speed, self.sensing, self.known = 0.0, False, set()

    def recorder(self, topic, fields):
        def record(message):
            self.note()
            self.promise.receive(topic, seconds(message.stamp), **{name: getattr(message, name) for name in fields})
            self.note()

        return record

    def on_history(self, message):
        self.promise.receive_history(message.run, message.observations)

    def note(self):
        self.promise.at(time.time(), time.monotonic())
        self.limits.append((time.monotonic(), self.promise.limit()))

    def on_command(self, message):
        self.note()
        self.speed = math.hypot(message.linear.x, message.linear.y)
        self.promise.send(self.speed)
        self.commands.append((time.monotonic(), self.speed))

    def tick(self):
        self.note()
        self.robot.move((self.speed, 0, 0, 0, 0, 0), 0.05)
        if self.sensing:
            self.laser.publish(time.time())
        self.requests.publish(fill_twist(Twist(), (2.0, 0.0, 0.0, 0.0, 0.0, 0.0)))

    def meet(self, *topics):
        """Holds the sensors back until the listener has found the topics' new publishers.

        Otherwise the shield may hear a sound permit that the listener misses, which would look like a breach.
        """
        self.sensing, node = False, self.graph.node
        for topic in topics:

            def new(topic=f"{self.graph.namespace}/{topic}"):
                return {bytes(info.endpoint_gid) for info in node.get_publishers_info_by_topic(topic)} - self.known

            self.known |= self.graph.wait(new, topic)
        self.graph.spin(1)
        self.sensing = True

    def reaches(self, speed):
        count = len(self.commands)
        self.graph.wait(lambda: len(self.commands) > count and self.speed == pytest.approx(speed), f"{speed} m/s")

    def breaches(self):
        times, limits = np.transpose(self.limits)
        return [(at, speed) for at, speed in self.commands if speed > limits[np.abs(times - at) <= LAG].max() + 1e-9]


def test_the_promise_holds_while_each_node_dies_hangs_and_restarts(graph):
    route = [{"lengths": [0.4, 0.4], "path": [[0.8 * i, 0], [0.8 * (i + 1), 0]]} for i in range(100)]
    sensor = {"free": [1, 0.2, 0.1], "obstacle": [0, 0.8, 0.9]}
    path = write_variant(graph.folder / "site.yaml", segments=route, prior=[200, 1, 1], observations=sensor)
    (graph.folder / "rules.yaml").write_text(yaml.safe_dump({"rules": RULES}))
    parameters = {
        "observer": {"pose_source": "odometry"},
        "planner": {"trace": graph.folder / "trace.csv"},
        "shield": {"rules": graph.folder / "rules.yaml", "enable_stamped_cmd_vel": False},
    }
    motor = Motor(graph, load_model(path))
    nodes = {name: graph.start(name, "robot", model=path, **own) for name, own in parameters.items()}
    topics = {"observer": ["progress", "observation"], "planner": ["belief", "action"], "shield": ["cmd_vel_out"]}
    motor.meet(*itertools.chain(*topics.values()))
    motor.reaches(0.26)
    for name in nodes:
        for number in (signal.SIGSTOP, signal.SIGKILL):
            nodes[name].send_signal(number)
            graph.spin(2)
            assert name == "shield" or motor.speed == pytest.approx(0.1)
            if number == signal.SIGSTOP:
                nodes[name].send_signal(signal.SIGCONT)
            else:
                nodes[name] = graph.start(name, "robot", model=path, **parameters[name])
                motor.meet(*topics[name])
            motor.reaches(0.26)
    graph.spin(LAG)

    assert motor.breaches() == []
    print(f"{len(motor.commands)} commands checked")
    assert len(motor.commands) > 150
    recorded = load_traces(load_model(path), graph.folder / "trace.csv")
    assert 0 < len(recorded) == len(set(zip(recorded.runs, recorded.steps, strict=True)))
    # The check can fail: it objects to a command that is fast while the planner is dead.
    nodes["planner"].kill()
    graph.spin(2)
    motor.on_command(fill_twist(Twist(), (0.26, 0.0, 0.0, 0.0, 0.0, 0.0)))
    assert len(motor.breaches()) == 1
