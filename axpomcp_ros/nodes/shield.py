"""The shield node: caps the velocity commands on their way to the motors."""

import math
import time
from pathlib import Path
from typing import Any

from pydantic import model_validator
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import Names, Probability
from axpomcp_ros.models.loading import load_speed_model
from axpomcp_ros.models.robot_file import RobotFile, load_robot
from axpomcp_ros.msg import Action, Belief, InForce, Observation, Progress, Verdict
from axpomcp_ros.nav2.disagreements import disagreements
from axpomcp_ros.nodes import messages
from axpomcp_ros.nodes.adapter import Adapter, avoid_shared_memory, run
from axpomcp_ros.nodes.diagnostics import Diagnostics
from axpomcp_ros.nodes.kept_file import KeptFile
from axpomcp_ros.nodes.messages import LATCHED, RECENT, STREAM, fill_twist, from_progress, from_twist
from axpomcp_ros.rules.limit_file import NO_LIMITS, SpeedLimits, load_limits
from axpomcp_ros.shield.decision import Shield, load_shield
from axpomcp_ros.shield.gate import ZERO, Command, Gate
from axpomcp_ros.shield.timing import Limits, Now
from axpomcp_ros.site.geometry import seconds
from axpomcp_ros.srv import LoadLimits, LoadRules

BACKLOG = 10.0  # seconds after the process was frozen in which DDS may still deliver old commands
GREETING = 3.5  # seconds of zeros for a new subscriber, which may take 3 s to find the shield in its turn
REPEAT = 0.1  # seconds between verdicts when nothing changes; the watchdog listens for them
SIMULATED_SKEW = 0.3  # seconds; /clock may move in steps of 0.1 s and come late, while stamps run on


class Parameters(Limits):
    model: str
    rules: str = ""
    limits: str = NO_LIMITS
    sites: Names = []  # of other floors, which a limit may name
    robot_file: str = ""
    max_risk: Probability | None = None
    enable_stamped_cmd_vel: bool = messages.STAMPED_BY_DEFAULT
    shadow: bool = False
    accept_uncalibrated: bool = False
    respawned: bool = False  # whether it is started again even after a signal to stop, as by a launch

    @model_validator(mode="after")
    def _explicit(self) -> "Parameters":
        if not self.rules:
            raise InputError("rules is missing; give a rule file, or 'none' to run with none")
        return self


class ShieldNode(Adapter):
    def __init__(self) -> None:
        super().__init__("shield")
        self.settings = settings = self.read(Parameters)
        self.model = load_speed_model(settings.model)
        self.rule_file = KeptFile(self, "rules", self.model.fingerprint, settings.rules)
        self.limit_file = KeptFile(self, "limits", self.model.fingerprint, settings.limits)
        shield = self.read_rules(self.rule_file.source)
        robot = load_robot(settings.robot_file) if settings.robot_file else self.model.robot_file or RobotFile()
        for sentence in disagreements(robot, self.model):
            self.get_logger().warning(sentence)
        limits = settings.held_to(**robot.braking)
        self.simulated = self.get_parameter("use_sim_time").value
        if self.simulated and "clock_skew" not in settings.model_fields_set:
            limits = limits.model_copy(update={"clock_skew": SIMULATED_SKEW})
        switches = settings.model_dump(include={"shadow", "accept_uncalibrated"})
        self.gate = Gate(shield, limits, footprint=robot.footprint or (), **switches)
        self.stamped = settings.enable_stamped_cmd_vel
        self.last = messages.command_type(self.stamped)()  # the newest command, for its header
        self.commanded = False
        self.greeted: tuple[int, set[bytes]] = 0, set()  # the subscribers that are matched, and those that are known
        self.greet_until = 0.0
        self.reported, self.reported_at = self.gate.verdict, Now(0.0, 0.0)
        self.awake_at: float | None = None  # when the process last ran
        self.thawed_at: float | None = None  # and when it last came out of a freeze
        self.transit = 0.0  # of the last command before any freeze, with any offset of its sender's clock
        self.ros_clock = self.get_clock()
        self.stirred = Now(0.0, 0.0)  # when the ROS clock last moved, or a command came

        self.output = self.create_publisher(type(self.last), "cmd_vel_out", STREAM)
        self.verdicts = self.create_publisher(Verdict, "verdict", RECENT)
        self.in_force = self.create_publisher(InForce, "in_force", LATCHED)
        self.use_limits(self.read_limits(self.limit_file.source))
        # Evidence is subscribed to first, so that it is taken before a command that arrives with it.
        self.create_subscription(Observation, "observation", self.on_observation, LATCHED)
        self.create_subscription(Progress, "progress", self.on_progress, RECENT)
        self.create_subscription(Belief, "belief", self.on_belief, RECENT)
        self.create_subscription(Action, "action", self.on_action, RECENT)
        commands = self.create_subscription(
            type(self.last), "cmd_vel_in", messages.with_sending_time(self.on_command), STREAM
        )
        if commands.topic_name == self.output.topic_name:
            raise InputError(f"cmd_vel_in and cmd_vel_out are both {commands.topic_name}; remap them apart")
        loading = MutuallyExclusiveCallbackGroup()
        self.create_service(LoadRules, "load_rules", self.on_load_rules, callback_group=loading)
        self.create_service(LoadLimits, "load_limits", self.on_load_limits, callback_group=loading)
        self.diagnostics = Diagnostics(self, commands, self.output, shadow=settings.shadow)
        sentences = shield.sentences() + self.gate.speed_limits.sentences()
        self.get_logger().info(" ".join(sentences) or "No rules, and max_risk is 1: nothing is overridden.")

    def now(self) -> Now:
        """A simulated robot moves only as its clock does, so there nothing else ages the evidence."""
        before, self.awake_at = self.awake_at, time.monotonic()
        if self.gate.sent and self.awake_at - self.reported_at.steady > messages.SILENCE:
            self.gate.on_cut()  # by the watchdog
        if before is not None and self.awake_at - before > self.settings.command_timeout:
            self.thawed_at = self.awake_at
        ros = self.ros_clock.now().nanoseconds * 1e-9
        if ros != self.stirred.ros:
            self.stirred = Now(ros, self.awake_at)
        return Now(ros, ros if self.simulated else self.awake_at)

    def is_from_before_the_thaw(self, sent: float) -> bool:
        """A Twist has no stamp, so this goes by when DDS says that it was sent. On Humble that is NaN."""
        transit = time.time() - sent
        if self.thawed_at is not None and (since_thaw := time.monotonic() - self.thawed_at) <= BACKLOG:
            return math.isnan(transit) or math.isnan(self.transit) or transit - self.transit > since_thaw
        self.transit = transit
        return False

    def on_command(self, message: Any, sent: float) -> None:
        now, command = self.now(), from_twist(message)
        stamp = seconds(message.header.stamp) if self.stamped else 0  # teleoperation often leaves it at 0
        if self.is_from_before_the_thaw(sent):
            limited = self.gate.refuse(now)
        else:
            limited = self.gate.limit(command, now, stamp or None)
        self.last, self.commanded, self.stirred = message, True, Now(now.ros, time.monotonic())
        if stamp and (born := self.gate.born) and born > stamp:
            message.header.stamp = messages.to_stamp(born)  # or the base would cut the ramp down by its own timeout
        if limited is ZERO:
            self.send(ZERO)
        else:
            self.output.publish(message if limited is command else fill_twist(message, limited))
        self.report(now)

    def on_observation(self, m: Observation) -> None:
        self.gate.on_history(m.run, m.first_step, m.speeds, m.observations)
        self.react(self.now())

    def on_progress(self, m: Progress) -> None:
        self.gate.on_progress(
            from_progress(m, len(self.model.mps) if self.model.has_sights else None), now := self.now()
        )
        self.react(now)

    def on_belief(self, m: Belief) -> None:
        self.gate.on_belief(m.run, m.step, m.model, m.features, seconds(m.stamp), now := self.now())
        self.react(now)

    def on_action(self, m: Action) -> None:
        self.gate.on_action(m.run, m.step, m.model, m.speed, seconds(m.stamp), now := self.now())
        self.react(now)

    def tick(self) -> None:
        if not self.commanded:
            self.greet()
        self.react(self.now())

    def greet(self) -> None:
        """A base may still hold a killed shield's last command. But zeros for ever would fight a joystick."""
        known = {bytes(each.endpoint_gid) for each in self.get_subscriptions_info_by_topic(self.output.topic_name)}
        if self.greeted != (subscribers := (self.output.get_subscription_count(), known)):
            self.greeted, self.greet_until = subscribers, time.monotonic() + GREETING
        if time.monotonic() < self.greet_until:
            self.send(ZERO)

    def read_rules(self, source: str) -> Shield:
        return load_shield(source, self.model, max_risk=self.settings.max_risk)

    def read_limits(self, source: str) -> SpeedLimits:
        return load_limits(source, self.model, [Path(site).stem for site in self.settings.sites])

    def use_limits(self, limits: SpeedLimits) -> None:
        self.gate.replace_limits(limits)
        self.in_force.publish(messages.to_in_force(self.gate))

    def use_rules(self, shield: Shield) -> None:
        self.gate.replace_shield(shield)
        self.in_force.publish(messages.to_in_force(self.gate))

    async def on_load_rules(self, request: Any, response: Any) -> Any:
        await self.rule_file.replace(request.path, self.read_rules, self.use_rules, response)
        response.sentences = self.gate.permits.shield.sentences()
        self.react(self.now())
        return response

    async def on_load_limits(self, request: Any, response: Any) -> Any:
        await self.limit_file.replace(request.path, self.read_limits, self.use_limits, response)
        response.sentences = self.gate.speed_limits.sentences()
        self.react(self.now())
        return response

    def react(self, now: Now) -> None:
        if (command := self.gate.tick(now)) is not None:
            self.send(command)
        elif self.gate.sent and time.monotonic() - self.stirred.steady > self.settings.command_timeout:
            self.send(ZERO)  # a paused robot takes no harm from it, and the clock may have died under a moving one
        self.report(now)

    def send(self, command: Command) -> None:
        # A lowered command keeps its stamp, so the base still times out on time. A stop must not look stale.
        if self.stamped and command is ZERO:
            self.last.header.stamp = self.ros_clock.now().to_msg()
        self.output.publish(fill_twist(self.last, command))

    def report(self, now: Now) -> None:
        if self.commanded:
            self.ticker.reset()  # the timeouts have just been checked, and every tick costs CPU
        verdict, steady = self.gate.verdict, time.monotonic()
        if verdict == self.reported and Now(now.ros, steady).since(self.reported_at) < REPEAT - 1e-6:
            return
        self.reported, self.reported_at = verdict, Now(now.ros, steady)
        self.verdicts.publish(
            Verdict(
                stamp=messages.to_stamp(now.ros),
                run=verdict.run,
                step=verdict.step,
                driven=verdict.driven,
                ahead=self.gate.ahead,
                sent=self.gate.sent,
                stopping=self.gate.stopping,
                commanded=self.gate.commanded,
                reason=f"SHADOW MODE, NOT PROTECTING: {verdict.reason}" if self.gate.shadow else verdict.reason,
                max_risk=float(self.gate.permits.shield.max_risk),
                **self.gate.braking._asdict(),
                **self.gate.ruling._asdict(),
            )
        )
        self.diagnostics.update(verdict, self.gate.cap, steady)

    def work(self) -> None:
        super().work()
        if not self.settings.respawned:
            self.rule_file.drop()  # whoever stopped it on purpose expects the next one to read its own
            self.limit_file.drop()

    def finish(self) -> None:
        self.send(ZERO)
        self.output.wait_for_all_acked(messages.LAST_WORD)


def main() -> None:
    avoid_shared_memory()
    run("shield", ShieldNode)
