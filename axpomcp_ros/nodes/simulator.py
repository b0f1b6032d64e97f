"""The simulated robot: a path follower and a base, with the shield between them. It owns the clock."""

import sys
import time
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool

from axpomcp_ros.files.errors import located
from axpomcp_ros.files.schema import Positive, Schema
from axpomcp_ros.models.loading import load_speed_model
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.msg import RunSummary, Verdict
from axpomcp_ros.nodes import messages
from axpomcp_ros.nodes.adapter import Adapter, run
from axpomcp_ros.nodes.messages import DISCOVERY, LATEST, RECENT, fill_twist, from_twist, to_stamp
from axpomcp_ros.nodes.simulated_sensors import Laser, Navigator, Tables
from axpomcp_ros.shield.gate import ZERO, Command
from axpomcp_ros.simulation import laser
from axpomcp_ros.simulation.route_robot import RouteRobot
from axpomcp_ros.simulation.site_robot import SiteRobot, World
from axpomcp_ros.site.map_file import load_map
from axpomcp_ros.site.route import Route
from axpomcp_ros.site.waypoints import read_waypoints

ANSWER_TIMEOUT = 0.25  # seconds for the shield to pass a command on, or the observer to read a scan
PAUSE = 0.02  # between clock ticks while the robot waits


class Parameters(Schema):
    model: str
    seed: Annotated[int, Field(ge=0)] = 0
    # On a route:
    laser: bool = False  # scans and poses for the observer node, in place of observations from the tables
    map: str = ""  # its walls, in Nav2's format
    # On a site, which always has the laser and its own map:
    stations: str = ""  # a CSV file of x and y; without one, they are picked at random
    people: Annotated[int, Field(ge=0, le=1000)] = 6
    boxes: Annotated[int, Field(ge=0, le=1000)] = 3  # that are not on the map
    clutter: Annotated[int, Field(ge=0, le=1000)] = 15  # tables, and stock that sticks out of the walls
    trips: Annotated[int, Field(ge=1)] = 10  # in a run
    runs: Annotated[int, Field(ge=0)] = 1  # 0 drives on for ever
    real_time_factor: Positive = 1.0  # above 1, the robot waits for each step's verdict
    period: Annotated[float, Field(ge=0.001, le=0.25)] = 0.1  # simulated seconds between commands
    verdict_timeout: Positive = 5.0
    start_timeout: Positive = 60.0  # for the first verdict, since the planner may be compiling
    enable_stamped_cmd_vel: bool = messages.STAMPED_BY_DEFAULT


class SimulatorNode(Adapter):
    def __init__(self) -> None:
        super().__init__("simulator")
        self.settings = self.read(Parameters)
        self.model = load_speed_model(self.settings.model)
        self.lockstep = self.settings.real_time_factor > 1
        self.time, self.due = 1.0, time.monotonic()  # simulated, and when the next period may begin
        self.motor: Command = ZERO  # held until the next command, as by a base with no timeout
        self.answered = False
        self.verdict = Verdict()
        self.request = messages.command_type(self.settings.enable_stamped_cmd_vel)()

        self.ticks = self.create_publisher(Clock, "/clock", LATEST)
        self.commands = self.create_publisher(type(self.request), "cmd_vel_in", LATEST)
        self.world = self.site_world(self.model) if isinstance(self.model, Site) else None
        self.map = self.world.map if self.world else load_map(self.settings.map) if self.settings.map else None
        self.sensors = Laser(self, self.map) if self.world or self.settings.laser else Tables(self)
        self.navigator = Navigator(self) if self.world else None
        self.collisions = self.create_publisher(Bool, "collision", RECENT)
        self.summaries = self.create_publisher(RunSummary, "run_summary", RECENT)
        self.create_subscription(type(self.request), "cmd_vel_out", self.on_motor, LATEST)
        self.create_subscription(Verdict, "verdict", self.on_verdict, RECENT)

    def site_world(self, site: Site) -> World:
        settings = self.settings
        with located("stations"):
            stations = read_waypoints(settings.stations).points if settings.stations else None
        return World(site, stations=stations, **settings.model_dump(include={"people", "boxes", "clutter", "seed"}))

    def begin_run(self, number: int) -> RouteRobot | SiteRobot:
        if self.world:
            assert isinstance(self.sensors, Laser)
            on_site = SiteRobot(self.world, number, self.settings.trips)
            self.sensors.begin(lambda: on_site.estimate, on_site.scan)
            return on_site
        assert isinstance(self.model, Velocity)
        robot = RouteRobot(self.model, Route(self.model), np.random.default_rng([self.settings.seed, number]))
        if isinstance(self.sensors, Tables):
            self.sensors.begin(robot)
        else:
            rng = np.random.default_rng([self.settings.seed, number, 1])
            clutter = laser.place_clutter(self.model, robot.route, robot.difficulties, rng)
            self.sensors.begin(lambda: robot.pose, lambda: laser.cast(robot.pose, self.map, clutter, rng))
        return robot

    def on_motor(self, message: Any) -> None:
        self.motor, self.answered = from_twist(message), True

    def on_verdict(self, message: Verdict) -> None:
        self.verdict = message

    def work(self) -> None:
        number = late = 0
        if self.lockstep:  # a fast run could be over before whoever waits for its summary has been discovered
            self.spin_until(lambda: self.summaries.get_subscription_count() > 0, DISCOVERY)
            self.spin_until(lambda: False, 0.1)
        while not self.stopping and (number < self.settings.runs or not self.settings.runs):
            self.robot = self.begin_run(number)
            late += self.drive(first=number == 0)
            number += 1
        self.summaries.wait_for_all_acked(messages.LAST_WORD)
        if late:
            self.get_logger().error(f"{late} steps had no decision in time, so these results flatter the planner.")
            sys.exit(1)

    def finish(self) -> None:
        self.send(ZERO)

    def drive(self, *, first: bool) -> int:
        """One run. Gives the number of steps whose decision was late."""
        robot, settings = self.robot, self.settings
        decided: dict[tuple[int, int], bool] = {}  # for each place that the robot has moved in
        self.stand_until_decided(settings.start_timeout if first else settings.verdict_timeout)
        while not robot.finished:
            if self.stopping:
                return 0
            self.advance(settings.period)
            if self.lockstep and self.sensors.place[1] >= 0 and self.sensors.place not in decided:
                self.stand_until_decided(settings.verdict_timeout)
            self.send(robot.follow())
            self.due = max(self.due + settings.period / settings.real_time_factor, time.monotonic())
            self.spin_until(lambda: False, self.due - time.monotonic())
            decided[self.sensors.place] = decided.get(self.sensors.place, False) or self.decided()
            collisions = robot.collisions
            robot.move(self.motor, settings.period)
            if robot.collisions > collisions:
                self.collisions.publish(Bool(data=True))
        run = max(decided, key=lambda place: place[1])[0]
        self.advance(settings.period)
        late = sum(step >= 0 and not in_time for (_, step), in_time in decided.items())
        self.summarise(run, late)
        return late

    def decided(self) -> bool:
        verdict = self.verdict
        return bool((verdict.run, verdict.step) == self.sensors.place and verdict.requested != Verdict.NO_REQUEST)

    def stand_until_decided(self, timeout: float) -> None:
        """Meanwhile the clock runs at real time, so that the other nodes' timers work as on a robot."""
        self.send(ZERO)
        end = time.monotonic() + timeout
        while not (self.spin_until(self.decided, PAUSE) or self.stopping or time.monotonic() > end):
            self.advance(PAUSE)

    def advance(self, seconds: float) -> None:
        self.time += seconds
        self.ticks.publish(Clock(clock=to_stamp(self.time)))
        if self.navigator and isinstance(self.robot, SiteRobot):
            self.navigator.publish(self.robot, self.time)
        self.sensors.publish(self.time)
        if self.lockstep:
            self.spin_until(lambda: self.sensors.reported > self.time - 1e-6, ANSWER_TIMEOUT)

    def send(self, command: Command) -> None:
        if self.settings.enable_stamped_cmd_vel:
            self.request.header.stamp = to_stamp(self.time)
        self.answered = False
        self.commands.publish(fill_twist(self.request, command))
        if self.lockstep:
            self.spin_until(lambda: self.answered, ANSWER_TIMEOUT)

    def summarise(self, run: int, late: int) -> None:
        robot = self.robot
        self.summaries.publish(RunSummary(run=run, late_steps=late, **robot.summary))
        if isinstance(robot, SiteRobot):
            outcome = f"{robot.metres:.0f} m, {robot.collisions} near misses"
        else:
            collisions = f"{robot.collisions} collisions ({robot.expected_collisions:.2f} expected)"
            outcome = f"expected return {robot.expected_return:.2f}, {collisions}"
        self.get_logger().info(f"Finished in {robot.seconds:.0f} s: {outcome}.")


def main() -> None:
    run("simulator", SimulatorNode)
