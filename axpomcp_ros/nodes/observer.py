"""The observer node: from the sensors, a pose and a plan to the observations, and to progress with the way ahead."""

import time
from array import array
from typing import Any, Literal

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.qos import qos_profile_sensor_data

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import Names
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.loading import load_speed_model
from axpomcp_ros.models.robot_file import SENSING, SensorTopics
from axpomcp_ros.models.trip import OFF_ROUTE
from axpomcp_ros.msg import Observation, People, Person, Progress, Surroundings, Verdict
from axpomcp_ros.nodes import messages
from axpomcp_ros.nodes.adapter import IDLE_TICK, Adapter, run
from axpomcp_ros.nodes.diagnostics import FIRST_DAY, PERIOD, TOPIC, status
from axpomcp_ros.nodes.journalist import Journalist
from axpomcp_ros.nodes.messages import (
    DISCOVERY,
    LATCHED,
    LATEST,
    POSES,
    RECENT,
    from_twist,
    to_observation,
    to_progress,
)
from axpomcp_ros.nodes.senses import Senses
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.paths import Motion
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.shield import causes
from axpomcp_ros.site.geometry import pose_of, seconds
from axpomcp_ros.site.occupancy import from_grid

SHOWN_POINTS = 16  # of the way ahead
POSE_PERIOD = 0.04  # the fewest seconds between poses from TF, unless a scan waits for one


class Parameters(Sensing, SensorTopics):
    model: str
    sites: Names = []  # of other floors
    robot_name: str = ""  # in its journal
    pose_source: Literal["tf", "odometry", "pose", "pose_with_covariance"] = "tf"
    enable_stamped_cmd_vel: bool = messages.STAMPED_BY_DEFAULT


class ObserverNode(Adapter):
    def __init__(self) -> None:
        super().__init__("observer", tick=IDLE_TICK)
        model = load_speed_model(str(self.get_parameter("model").value)) if self.has_parameter("model") else None
        stated = model.robot_file.given(*SENSING, *SensorTopics.model_fields) if model and model.robot_file else {}
        self.settings = settings = self.read(Parameters, stated)
        assert model
        self.observer = Observer(model, settings, [load_speed_model(site) for site in settings.sites])
        self.told: Any = None  # the run and step in the last observation message
        self.shown = ""  # in the log
        self.people_shown: float | None = None  # the stamp of that scan
        self.observations = self.create_publisher(Observation, "observation", LATCHED)
        self.progress = self.create_publisher(Progress, "progress", RECENT)
        self.surroundings = self.create_publisher(Surroundings, "surroundings", LATEST)
        self.people = self.create_publisher(People, "people", RECENT)
        self.diagnostics = self.create_publisher(DiagnosticArray, TOPIC, RECENT)
        self.started = self.diagnosed = self.located = time.monotonic()
        self.frames = None
        if settings.pose_source == "tf":
            try:
                from axpomcp_ros.nodes.frames import Frames
            except ModuleNotFoundError as error:
                raise InputError(f"pose_source is tf, but {error.name} is missing; install it or use a topic") from None
            self.frames = Frames(self, settings, self.on_transform)
            messages.follow_amcl(self, self.on_covariance)  # TF has no covariance
        else:
            self.create_subscription(POSES[settings.pose_source], "pose", self.on_pose, qos_profile_sensor_data)
        self.maps = self.create_subscription(OccupancyGrid, "map", self.on_map, LATCHED)
        self.senses = Senses(self, self.observer, settings, self.frames, self.on_scan)
        self.create_subscription(Verdict, "verdict", self.on_verdict, RECENT)
        self.journalist = Journalist(self, self.observer, settings.robot_name) if model.has_sights else None
        if model.has_sights:
            self.create_subscription(Path, "plan", self.on_plan, LATEST)
            commands = messages.command_type(settings.enable_stamped_cmd_vel)
            self.create_subscription(commands, "cmd_vel_in", self.on_command, LATEST)

    @property
    def floor(self) -> str:
        site, topic = self.observer.course.site, self.maps.topic_name
        if not self.observer.walls:
            return f"no map has come on {topic}: walls count as clutter, and the pose cannot be checked"
        if site:
            return f"is on the site {site.name}"
        return f"has no site for the map on {topic}, so {FIRST_DAY}" if self.observer.model.has_sights else "has a map"

    def in_map_frame(self, message: Any, what: str) -> bool:
        frame, wanted = message.header.frame_id.lstrip("/"), self.settings.map_frame
        if frame not in (wanted, ""):
            self.get_logger().error(
                f"The {what} is in '{frame}', but map_frame is '{wanted}'.", throttle_duration_sec=5
            )
        return frame in (wanted, "")

    def on_map(self, message: OccupancyGrid) -> None:
        try:
            if self.in_map_frame(message, "map"):
                before = self.floor
                self.observer.on_map(from_grid(message))
                if self.floor != before:
                    self.get_logger().info(f"It {self.floor}.")
        except InputError as error:
            self.get_logger().error(f"Ignored: {error}.")

    def on_verdict(self, verdict: Verdict) -> None:
        self.observer.max_risk = verdict.max_risk
        self.observer.on_speed(verdict.driven, verdict.permitted)
        self.observer.on_cap(verdict.cap if verdict.sent and not verdict.shadow else None)
        self.observer.on_stop(stopping=verdict.stopping, insisting=verdict.commanded)
        self.observer.on_braking(Braking(verdict.deceleration, verdict.reaction_time))
        if self.journalist:
            self.journalist.on_verdict(verdict)

    def on_command(self, message: Any) -> None:
        forward, sideways, *_, turn = from_twist(message)
        self.observer.on_command(Motion(forward, sideways, turn))

    def on_plan(self, message: Path) -> None:
        points = np.reshape([(each.pose.position.x, each.pose.position.y) for each in message.poses], (-1, 2))
        reason = f"the plan is in the frame '{message.header.frame_id[:80]}', not in '{self.settings.map_frame}'"
        self.observer.on_plan(points, None if self.in_map_frame(message, "plan") else (causes.INVALID_PLAN, reason))

    def on_covariance(self, message: Any) -> None:
        self.observer.on_covariance(message.pose.covariance)

    def on_pose(self, message: Any) -> None:
        if self.in_map_frame(message, "pose"):
            if hasattr(message.pose, "covariance"):
                self.on_covariance(message)
            self.observer.on_pose(pose_of(message), seconds(message.header.stamp))
            self.publish()

    def on_scan(self) -> None:
        if self.observer.sensors.wait_for_pose:
            self.locate()
        self.publish()

    def on_transform(self) -> None:
        if self.observer.sensors.wait_for_pose or time.monotonic() - self.located >= POSE_PERIOD:
            self.locate()

    def locate(self) -> None:
        self.located = time.monotonic()
        if self.frames and (located := self.frames.robot()):
            self.observer.on_pose(*located)
            self.publish()

    def tick(self) -> None:
        self.locate()
        self.senses.match_publishers()
        if self.journalist:
            self.journalist.tick(self.get_clock().now().nanoseconds * 1e-9)
        now = time.monotonic()
        if now - self.diagnosed >= PERIOD and now - self.started > DISCOVERY:
            self.diagnosed = now
            self.diagnose()

    def finish(self) -> None:
        if self.journalist:
            self.journalist.finish()

    def diagnose(self) -> None:
        level, message = DiagnosticStatus.OK, self.floor
        if not self.observer.walls:
            level = DiagnosticStatus.WARN
            self.get_logger().warning(f"So far {message}.", once=True)
        self.diagnostics.publish(status(self, "observer", level, message, self.observer.sensors.suggestions))
        troubles = self.senses.troubles
        level, message = (
            (DiagnosticStatus.WARN, "not all are used") if troubles else (DiagnosticStatus.OK, "all are used")
        )
        self.diagnostics.publish(status(self, "sensors", level, message, troubles))

        counter, alarm = self.observer.near_misses, self.observer.near_misses.alarm
        if alarm:
            self.get_logger().error(f"There were {alarm}.", throttle_duration_sec=60)
        values = {"near misses": counter.count, "metres above the slowest speed": round(counter.metres)}
        level = DiagnosticStatus.ERROR if alarm else DiagnosticStatus.OK
        self.diagnostics.publish(
            status(self, "near misses", level, alarm or "not significantly above the forecast", values)
        )

    def publish(self) -> None:
        now = self.get_clock().now()
        run, progress = self.observer.run, self.observer.report(now.nanoseconds * 1e-9)
        if run and self.told != (run.id, run.step):
            self.told = run.id, run.step
            self.observations.publish(to_observation(run, now.to_msg()))
        if progress:
            self.progress.publish(to_progress(progress))
            if self.journalist:
                self.journalist.on_progress(progress, now.nanoseconds * 1e-9)
            self.show_people()
            if self.surroundings.get_subscription_count():
                self.show_surroundings()
            place = "not driving along the route" if progress.step == OFF_ROUTE else "on its way"
            state = progress.fault[1] if progress.fault else f"the robot is {place}"
            if state != self.shown:
                self.shown = state
                self.get_logger().info(f"Now {state}.", throttle_duration_sec=1)

    def show_people(self) -> None:
        view = self.observer.view
        if view and view.stamp != self.people_shown and self.people.get_subscription_count():
            self.people_shown = view.stamp
            rows = self.observer.sensors.people.tolist()
            people = [Person(id=int(number) % 2**32, x=x, y=y, vx=vx, vy=vy) for x, y, vx, vy, number in rows]
            self.people.publish(People(stamp=messages.to_stamp(view.stamp), people=people))

    def show_surroundings(self) -> None:
        observer = self.observer
        if not (view := observer.view):
            return
        metres, looks = np.linspace(0, observer.reach, SHOWN_POINTS), observer.course.looks
        segments = looks.segments
        self.surroundings.publish(
            Surroundings(
                stamp=messages.to_stamp(view.stamp),
                model=observer.model.fingerprint,
                path=array("d", observer.path(view, metres)[:, :2].ravel()),
                tracks=array("d", observer.sensors.people[:, :4].ravel()),
                site=observer.course.site.name if observer.course.site else "",
                footprint=array("d", observer.body.outline.ravel()),
                segments=array("q", segments),
                quiet=array("B", [looks.counts(segment)[0] for segment in segments]),
                busy=array("B", [looks.counts(segment)[1] for segment in segments]),
            )
        )


def main() -> None:
    run("observer", ObserverNode)
