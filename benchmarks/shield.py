"""The shield's latency beside a bare relay, and its rate, memory and start-up."""

import sys
import time
from pathlib import Path

import numpy as np
from axpomcp_ros.srv import SynthesizeRules
from geometry_msgs.msg import Twist
from graph import Graph
from measuring import cpu_seconds, megabytes, timed
from nav_msgs.msg import Odometry
from parked_robot import ParkedRobot
from rig import Rig
from samples import CLEAR, variant

from axpomcp_ros.models.trip import Progress
from axpomcp_ros.nodes.messages import LATEST, fill_twist, to_stamp
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.shield.gate import Gate
from axpomcp_ros.shield.timing import Now

COMMAND = (1.0, 0.0, 0.0, 0.0, 0.0, 0.5)


def gate():
    model = variant(prior=CLEAR)
    own, seconds = Gate(Shield(model, None)), 0.0
    for block in range(5000):
        now = Now(100 + block * 0.2, block * 0.2)
        own.on_progress(Progress(now.ros, 1, 0, 0.5), now)
        own.on_belief(1, 0, model.fingerprint, [1, 0, 0, 0.9], now.ros, now)
        own.on_action(1, 0, model.fingerprint, 2, now.ros, now)
        times = [Now(now.ros + i / 1000, now.steady + i / 1000) for i in range(200)]
        seconds += timed(lambda times=times: [own.limit(COMMAND, each) for each in times])[0]
    assert own.verdict.permitted == 2
    yield "The gate itself, over a million commands", f"{seconds:.1f} µs a command"


def cruising(graph):
    """A shield with a live permit: progress at 20 Hz, belief and action at 5 Hz."""
    rig = Rig(graph)
    rig.drive_until(0.26)
    for subscription in list(graph.node.subscriptions):
        graph.node.destroy_subscription(subscription)
    # From a process of their own, as on a robot, so that they fall at any moment between the commands.
    graph.spawn(
        [
            sys.executable,
            str(Path(__file__).with_name("evidence.py")),
            str(rig.model),
            "--ros-args",
            "-r",
            f"__ns:={graph.namespace}",
        ]
    )
    return rig


def round_trips(graph, ends, count):
    """The shield's and the relay's in turn, so that both meet the same conditions."""
    arrivals, delays, rng = [], {name: [] for name in ends}, np.random.default_rng(0)
    listeners = [
        graph.node.create_subscription(Twist, topic, lambda _: arrivals.append(time.perf_counter()), 1)
        for topic in ends
    ]
    graph.spin(2)
    message = fill_twist(Twist(), COMMAND)
    for _ in range(count):
        for name, publisher in ends.items():
            graph.spin(rng.uniform(0.001, 0.004))
            arrivals.clear()
            sent = time.perf_counter()
            publisher.publish(message)
            if graph.spin(1, lambda: arrivals):
                delays[name].append(arrivals[0] - sent)
    for listener in listeners:
        graph.node.destroy_subscription(listener)
    ours, theirs = (np.percentile(each[100:], [50, 99]) * 1e3 for each in delays.values())
    return "; ".join(
        f"{name} {a:.2f} ms, {a / b:.2f} times the relay's"
        for name, a, b in zip(["median", "99th"], ours, theirs, strict=True)
    )


def latency():
    with Graph() as graph:
        rig = cruising(graph)
        graph.spawn(
            [sys.executable, str(Path(__file__).with_name("relay.py")), "--ros-args", "-r", f"__ns:={graph.namespace}"]
        )
        ends = {"cmd_vel_out": rig.commands, "relay_out": graph.node.create_publisher(Twist, "relay_in", LATEST)}
        yield "Round trip through the node", round_trips(graph, ends, 4000)
        graph.start("planner", "synthesis", model="velocity", search="textbook", simulations=2**15)
        graph.start("synthesis", "synthesis", model="velocity", output_folder=graph.folder)
        client = graph.node.create_client(SynthesizeRules, "synthesize_rules")
        graph.wait(client.service_is_ready, "synthesis")
        busy = client.call_async(SynthesizeRules.Request(strategy="passive", budget=100_000, time_limit=600.0))
        yield "The same while the planner and synthesis are busy", round_trips(graph, ends, 4000)
        assert not busy.done()


def counting(graph):
    """A cruising shield, and the number of moving commands that it has sent, in a list."""
    rig, count = cruising(graph), [0]

    def on_command(message):
        count[0] += message.linear.x > 0

    graph.node.create_subscription(Twist, "cmd_vel_out", on_command, 1000)
    graph.spin(2)
    return rig, count


def rate():
    with Graph() as graph:
        rig, count = counting(graph)
        message, begun = fill_twist(Twist(), (0.05, 0.0, 0.0, 0.0, 0.0, 0.0)), time.monotonic()
        for i in range(1, 20_001):
            rig.commands.publish(message)
            graph.spin(max(begun + i / 1000 - time.monotonic(), 0.0002))
        hertz = 20_000 / (time.monotonic() - begun)
        graph.spin(1)
        yield f"20,000 commands at {hertz:.0f} Hz", f"{20_000 - count[0]} lost"


def memory():
    with Graph() as graph:
        rig, count = counting(graph)
        before, message = megabytes(rig.shield.pid), fill_twist(Twist(), COMMAND)
        while count[0] < 1_000_000:
            for _ in range(50):
                rig.commands.publish(message)
            graph.spin(0.1, lambda goal=count[0] + 50: count[0] >= goal)
        yield (
            "The node's memory over a million commands",
            f"{before:.1f} MB before, {megabytes(rig.shield.pid):.1f} MB after",
        )


def start_up():
    seconds, sizes = [], []
    rules = Path(__file__).parents[1] / "config" / "velocity_rules.yaml"
    for _ in range(5):
        with Graph() as graph:
            begun, rig = time.monotonic(), Rig(graph, model="velocity", rules=rules)
            graph.wait(lambda rig=rig: rig.verdicts, "a verdict")
            seconds.append(time.monotonic() - begun)
            sizes.append(megabytes(rig.shield.pid, "VmHWM"))
    yield "Start to first verdict", f"{np.median(seconds):.2f} s, {max(sizes):.0f} MB"


def cpu():
    """Scans at 10 Hz, poses at 50, commands at 20, and a plan of 200 points every second."""
    with Graph() as graph:
        robot, odometry = ParkedRobot(graph), Odometry()
        odometry.pose.pose.position.x, odometry.pose.pose.position.y = robot.pose[:2]

        def pose():
            odometry.header.stamp = to_stamp(time.time())
            robot.laser.poses.publish(odometry)

        for name in ("watchdog", "markers"):
            graph.start(name, "robot", **robot.options if name == "markers" else {"enable_stamped_cmd_vel": False})
        script = str(Path(__file__).with_name("bare.py"))
        bare = graph.spawn([sys.executable, script, "--ros-args", "-r", f"__ns:={graph.namespace}"])
        robot.until(fast=True)
        plan = robot.path(np.linspace((3, 5.5), (11, 5.5), 200))
        graph.node.create_timer(1 / 40, pose)  # and one comes with each scan, as does a command
        graph.node.create_timer(0.1, lambda: robot.commands.publish(fill_twist(Twist(), (1.2, *[0.0] * 5))))
        graph.node.create_timer(1, lambda: robot.plans.publish(plan))
        graph.spin(5)
        before = {process: cpu_seconds(process.pid) for process in graph.processes}
        graph.spin(20)
        shares = {process: (cpu_seconds(process.pid) - before[process]) / 20 for process in graph.processes}
        theirs = shares.pop(bare)
        each = ", ".join(f"{Path(process.args[1]).name} {share:.1%}" for process, share in shares.items())
        ours = sum(shares.values())
        yield "CPU of all five nodes", f"{ours:.1%} of a core, {ours / theirs:.1f} times a bare node's: {each}"


BENCHMARKS = [gate, latency, rate, memory, start_up, cpu]
