"""The shield node: caps the velocity commands on their way to the motors."""

import functools
import math
import time
from typing import Any

from pydantic import model_validator
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import Probability
from axpomcp_ros.models.loading import load_speed_model
from axpomcp_ros.msg import Action, Belief, Observation, Progress, Verdict
from axpomcp_ros.nav2.disagreements import disagreements
from axpomcp_ros.nav2.robot_file import load_robot
from axpomcp_ros.nodes import messages
from axpomcp_ros.nodes.adapter import Adapter, avoid_shared_memory, run
from axpomcp_ros.nodes.diagnostics import Diagnostics
from axpomcp_ros.nodes.kept_rules import KeptRules
from axpomcp_ros.nodes.messages import LATCHED, RECENT, STREAM, fill_twist, from_progress, from_twist
from axpomcp_ros.shield.decision import load_shield
from axpomcp_ros.shield.gate import ZERO, Command, Gate
from axpomcp_ros.shield.timing import Limits, Now
from axpomcp_ros.site.geometry import seconds
from axpomcp_ros.srv import LoadRules

BACKLOG = 10.0  # seconds after the process was frozen in which DDS may still deliver old commands
GREETING = 3.5  # seconds of zeros for a new subscriber, which may take 3 s to find the shield in its turn
REPEAT = 0.1  # seconds between verdicts when nothing changes; the watchdog listens for them
SIMULATED_SKEW = 0.3  # seconds; /clock may move in steps of 0.1 s and come late, while stamps run on


class Parameters(Limits):
    model: str
    rules: str = ""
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
        self.kept = KeptRules(self.get_fully_qualified_name(), self.model.fingerprint, settings.rules)
        shield = load_shield(self.kept.source, self.model, max_risk=settings.max_risk)
        if self.kept.source != settings.rules:
            self.get_logger().warning(f"Restarted with what load_rules last put in force, not with {settings.rules}.")
        robot = load_robot(settings.robot_file)
        for sentence in disagreements(robot, self.model):
            self.get_logger().warning(sentence)
        limits = settings.held_to(**robot.braking)
        self.simulated = self.get_parameter("use_sim_time").value
        if self.simulated and "clock_skew" not in settings.model_fields_set:
            limits = limits.model_copy(update={"clock_skew": SIMULATED_SKEW})
        self.gate = Gate(shield, limits, shadow=settings.shadow, accept_uncalibrated=settings.accept_uncalibrated)
        self.stamped = settings.enable_stamped_cmd_vel
        self.last = messages.command_type(self.stamped)()  # the newest command, for its header
        self.commanded = False
        self.greeted: tuple[int, set[bytes]] = 0, set()  # the subscribers that are matched, and those that are known
        self.greet_until = 0.0
        self.reported, self.reported_at = self.gate.verdict, 0.0
        self.awake_at: float | None = None  # when the process last ran
        self.thawed_at: float | None = None  # and when it last came out of a freeze
        self.transit = 0.0  # of the last command before any freeze, with any offset of its sender's clock
        self.ros_clock = self.get_clock()
        self.stirred = Now(0.0, 0.0)  # when the ROS clock last moved, or a command came

        self.output = self.create_publisher(type(self.last), "cmd_vel_out", STREAM)
        self.verdicts = self.create_publisher(Verdict, "verdict", RECENT)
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
        self.create_service(
            LoadRules, "load_rules", self.on_load_rules, callback_group=MutuallyExclusiveCallbackGroup()
        )
        self.diagnostics = Diagnostics(self, commands, self.output, shadow=settings.shadow)
        self.get_logger().info(" ".join(shield.sentences()) or "No rules, and max_risk is 1: nothing is overridden.")

    def now(self) -> Now:
        """A simulated robot moves only as its clock does, so there nothing else ages the evidence."""
        before, self.awake_at = self.awake_at, time.monotonic()
        if self.gate.sent and self.awake_at - self.reported_at > messages.SILENCE:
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
        self.gate.on_progress(from_progress(m), now := self.now())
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

    async def on_load_rules(self, request: Any, response: Any) -> Any:
        try:
            if not 0 < len(request.path) <= messages.MAX_TEXT:
                raise InputError(f"path must be a rule file or 'none', of at most {messages.MAX_TEXT} characters")
            # In a thread, so that a large file or a slow disk does not hold up the commands.
            load = functools.partial(load_shield, request.path, self.model, max_risk=self.settings.max_risk)
            shield = await self.in_background(load)
            self.gate.replace_shield(shield)
            response.success, response.message = True, "the rules are in force"
            await self.in_background(functools.partial(self.kept.keep, request.path))
        except InputError as error:
            outcome = (
                "the rules are in force, but a restart would undo that" if response.success else "the old rules stay"
            )
            response.message = f"{outcome}: {error}"
        response.sentences = self.gate.permits.shield.sentences()
        self.get_logger().info(f"load_rules: {response.message}")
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
        if verdict == self.reported and steady - self.reported_at < REPEAT:
            return
        self.reported, self.reported_at = verdict, steady
        self.verdicts.publish(
            Verdict(
                stamp=messages.to_stamp(now.ros),
                run=verdict.run,
                step=verdict.step,
                requested=verdict.requested,
                permitted=verdict.permitted,
                driven=verdict.driven,
                ahead=self.gate.ahead,
                cap=self.gate.cap,
                sent=self.gate.sent,
                stopping=self.gate.stopping,
                commanded=self.gate.commanded,
                cause=verdict.cause,
                reason=f"SHADOW MODE, NOT PROTECTING: {verdict.reason}" if self.gate.shadow else verdict.reason,
                shadow=self.gate.shadow,
                max_risk=float(self.gate.permits.shield.max_risk),
                **self.gate.braking._asdict(),
            )
        )
        self.diagnostics.update(verdict, self.gate.cap, steady)

    def work(self) -> None:
        super().work()
        if not self.settings.respawned:
            self.kept.drop()  # whoever stopped it on purpose expects the next one to read its own rules

    def finish(self) -> None:
        self.send(ZERO)
        self.output.wait_for_all_acked(messages.LAST_WORD)


def main() -> None:
    avoid_shared_memory()
    run("shield", ShieldNode)
