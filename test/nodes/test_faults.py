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

TICK = 0.05  # seconds; the shield checks its timeouts this often


def sent(info):
    return info["source_timestamp"] / 1e9


class Motor:
    """The test is the world: it drives a simulated robot by the shield's output, and feeds the observer."""

    def __init__(self, graph, model):
        self.graph, self.model, self.events, self.commands = graph, model, [], []
        self.robot = RouteRobot(model, Route(model), np.random.default_rng(0))
        self.laser = Laser(graph.node, None)
        rng, nothing = np.random.default_rng(0), np.zeros((0, 3))
        self.laser.begin(lambda: self.robot.pose, lambda: cast(self.robot.pose, None, nothing, rng))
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
        """Events are timed by their senders, so that the listener's own delays do not count."""

        def record(message, info):
            content = {name: getattr(message, name) for name in fields}
            self.events.append((sent(info), lambda promise: promise.receive(topic, seconds(message.stamp), **content)))

        return record

    def on_history(self, message, info):
        self.events.append((sent(info), lambda promise: promise.receive_history(message.run, message.observations)))

    def on_command(self, message, info):
        self.speed = speed = math.hypot(message.linear.x, message.linear.y)
        self.events.append((sent(info), lambda promise: promise.send(speed)))
        self.commands.append((sent(info), speed))

    def tick(self):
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
        """The commands that were faster than anything within the TICK before them could justify."""
        promise, limits = Promise(self.model), []
        moments = [(at - TICK, lambda _: None) for at, _ in self.commands]
        for at, happen in sorted(self.events + moments, key=lambda event: event[0]):
            promise.at(at, at)
            happen(promise)
            soon = [speed for sent, speed in self.commands if at <= sent <= at + TICK]
            limits.append((at, promise.limit(min(soon, default=math.inf))))
        times, limits = np.transpose(limits)
        return [
            (at, speed)
            for at, speed in self.commands
            if speed > limits[(at - TICK <= times) & (times <= at)].max() + 1e-9
        ]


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
    graph.spin(0.5)

    assert motor.breaches() == []
    print(f"{len(motor.commands)} commands checked")
    assert len(motor.commands) > 150
    recorded = load_traces(load_model(path), graph.folder / "trace.csv")
    assert 0 < len(recorded) == len(set(zip(recorded.runs, recorded.steps, strict=True)))
    # The check can fail: it objects to a command that is fast while the planner is dead.
    nodes["planner"].kill()
    graph.spin(2)
    motor.on_command(fill_twist(Twist(), (0.26, 0.0, 0.0, 0.0, 0.0, 0.0)), {"source_timestamp": time.time_ns()})
    assert len(motor.breaches()) == 1
