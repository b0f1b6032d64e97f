"""The observer, the planner and the shield in one object, joined as their nodes are."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from axpomcp_ros.driving.live_planner import LivePlanner
from axpomcp_ros.driving.shielded_planner import ShieldedPlanner
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import Probability, validate
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.models.footprint import footprint_of
from axpomcp_ros.models.loading import load_speed_model
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.perception.beams import read_beams
from axpomcp_ros.perception.clouds import cloud_of
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.paths import Motion
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.planning.agent import PolicyAgent
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.planning.policy import AnyPolicy
from axpomcp_ros.planning.settings import Settings
from axpomcp_ros.rules import Rules
from axpomcp_ros.rules.limit_file import load_limits
from axpomcp_ros.shield.decision import NO_RULES, Shield, load_shield
from axpomcp_ros.shield.gate import Gate, Verdict
from axpomcp_ros.shield.timing import Limits
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.map_file import load_map
from axpomcp_ros.site.occupancy import from_grid


class Parameters(Sensing, Limits, Settings):
    max_risk: Probability | None = None
    accept_uncalibrated: bool = False
    recorded: bool = False  # the poses are a recording's, so the robot does not follow the commands


class Driver:
    """Caps a robot's velocity commands, with no ROS.

    Give it each plan, pose and scan as it comes, and pass every command through `limit`. Places are metres in the map
    frame, angles are radians, and stamps are seconds on one clock. It reads no clock of its own, so a recording may be
    played at any speed. Use it from one thread.

    Args:
        model: A site, a route or a robot file, as a file or as loaded by `load_model`.
        rules: A rule file for that model, or `Rules`. With none, braking and `max_risk` alone apply.
        limits: A file of the site's own speed limits, which hold beside the rules.
        sites: Those of other floors, for the same robot. `on_map` picks among them.
        map: The map in force, as for `on_map`. A site begins with its own.
        policy: Chooses the speed in the planner's place, as in `evaluate`. The shield holds it all the same. On a site
            it must be a function, since no history leads to a robot's situation.
        **parameters: The nodes' own for sensing, searching and braking, such as `laser_x=0.2` or `max_risk=0.01`.
            With `footprint=[[x, y], ...]`, the stopping field is what that sweeps, widened by `margin`.
            With `recorded=True` the poses are a recording's, so it is no fault that they do not keep to the cap.

    Raises:
        InputError: If a file or a parameter cannot be used.
    """

    def __init__(
        self,
        model: PathLike | SpeedModel,
        rules: PathLike | Rules | None = None,
        *,
        limits: PathLike | None = None,
        sites: Sequence[PathLike | SpeedModel] = (),
        map: PathLike | None = None,
        policy: AnyPolicy | None = None,
        **parameters: Any,
    ) -> None:
        self.model = model = _loaded(model)
        self.settings = settings = validate(
            Parameters, (model.robot_file.sensing if model.robot_file else {}) | parameters
        )
        self.sites = [_loaded(each) for each in ([sites] if isinstance(sites, str | os.PathLike) else sites)]
        if isinstance(rules, Rules):
            if rules.model.fingerprint != model.fingerprint:
                raise InputError(f"the rules are for another model than {model.name}; synthesise them again")
            shield = Shield(model, rules, max_risk=settings.max_risk)
        else:
            shield = load_shield(rules or NO_RULES, model, max_risk=settings.max_risk)
        self.gate = Gate(
            shield, settings, footprint=settings.footprint, accept_uncalibrated=settings.accept_uncalibrated
        )
        self.load_limits(limits)
        self.observer = Observer(model, settings, self.sites)
        self.observer.on_braking(self.gate.braking)
        if map:
            self.on_map(map)
        self.recorded = settings.recorded
        if model.has_sights and hasattr(policy, "query"):
            raise InputError("on a site, a policy must be a function of the features or the belief")
        self.live = LivePlanner(Planner(model, settings) if policy is None else PolicyAgent(model, policy))
        self.observer.max_risk = shield.max_risk
        self._shielded = ShieldedPlanner(self.live, self.gate)
        self.progress: Progress | None = None  # what the observer had to report at the last command

    def on_plan(self, points: Any, stamp: float | None = None) -> None:
        """The path to the goal, as [point, (x, y)]. With no points, there is no plan.

        Whatever its stamp, it holds until the next one, for as long as the robot follows it.
        """
        points = np.asarray(points, float)
        if points.size and (points.ndim != 2 or points.shape[1] not in (2, 3)):
            raise InputError(f"a plan is a list of (x, y), but this has the shape {points.shape}")
        self.observer.on_plan(points[:, :2] if points.size else np.zeros((0, 2)))

    def on_pose(self, pose: tuple[float, float, float], stamp: float, covariance: Any = None) -> None:
        """The robot's (x, y, yaw). It must come at least as often as the scans.

        `covariance` is the localiser's, if it has one: 6 by 6, as in a ROS pose.
        """
        if len(pose) != 3:
            raise InputError(f"a pose is (x, y, yaw), but this has {len(pose)} numbers")
        entries = [0.0] * 36 if covariance is None else np.ravel(covariance).tolist()
        if len(entries) != 36:
            raise InputError(f"a covariance has 6 by 6 entries, but this has {len(entries)}")
        self.observer.on_covariance(entries)
        self.observer.on_pose(Pose(*(float(part) for part in pose)), float(stamp))

    def on_scan(self, scan: Any, stamp: float, mount: tuple[float, float, float] | None = None) -> None:
        """Anything with a LaserScan's `ranges`, `angle_min`, `angle_increment`, `range_min` and `range_max`.

        If it has a `time_increment`, the stamp is the first beam's, and the robot's motion since is allowed for.
        `mount` is the laser's (x, y, yaw) on the robot, in place of the parameters'. Each mount is a laser.
        """
        if mount is not None and not (len(mount) == 3 and all(map(math.isfinite, mount))):
            raise InputError(f"a mount is (x, y, yaw), each finite, but this is {mount}")
        own = None if mount is None else Mount(Pose(*map(float, mount)), self.settings.laser_upside_down)
        self.observer.on_scan(read_beams(scan), float(stamp), own)

    def on_cloud(self, points: Any, stamp: float, origin: tuple[float, float, float]) -> None:
        """[point, (x, y, z)] and the sensor's place, both in the robot's frame, in which the floor is z = 0.

        Each origin is a sensor. Leave the floor's points in: they show where it is free.
        """
        self.observer.on_scan(cloud_of(points, origin), float(stamp))

    def on_footprint(self, points: Any) -> None:
        """The outline with a load or a cart, as [corner, (x, y)] in the robot's frame. With none, it is as at first."""
        self.observer.on_footprint(footprint_of(points))
        self.gate.footprint = self.observer.footprint

    def on_map(self, map: Any) -> None:
        """The walls from now on: a map file in Nav2's format, or anything with an OccupancyGrid's `info` and `data`."""
        self.observer.on_map(load_map(map) if isinstance(map, str | os.PathLike) else from_grid(map))

    def load_limits(self, path: PathLike | None) -> None:
        """In place of those in force, which stay if the file cannot be used. With None, there are none."""
        self.gate.replace_limits(load_limits(path, self.model, [site.name for site in self.sites]))

    def limit(self, command: Sequence[float], stamp: float) -> tuple[float, ...]:
        """The (forward, turn) to send, in m/s and rad/s; or (forward, sideways, turn), if it is given those.

        All are scaled alike, so the robot keeps its path.
        """
        if not math.isfinite(stamp):
            raise InputError(f"a command's stamp is a number of seconds, but this is {stamp}")
        if len(command) not in (2, 3):
            raise InputError(f"a command is (forward, turn) or (forward, sideways, turn), but this is {command}")
        asked = Motion(float(command[0]), float(command[1]) if len(command) == 3 else 0.0, float(command[-1]))
        self.observer.on_command(asked)
        self.progress = self.observer.report(stamp)
        sent = self._shielded.limit(asked, float(stamp), self.observer.run, self.progress)
        verdict = self.gate.verdict
        self.observer.on_speed(verdict.driven, verdict.permitted)
        self.observer.on_cap(self.gate.cap if sent.speed and not self.recorded else None)
        self.observer.on_stop(stopping=self.gate.stopping and not self.recorded, insisting=True)
        return tuple(sent) if len(command) == 3 else (sent.forward, sent.turn)

    @property
    def people(self) -> np.ndarray:
        """[person, (x, y, vx, vy)] in the map frame, as of the newest scan. Carts and forklifts are among them."""
        return self.observer.sensors.people[:, :4]

    @property
    def site(self) -> str | None:
        """The name of the site whose map is in force. With None, it drives as on a first day."""
        return self.observer.course.site.name if self.observer.course.site else None

    @property
    def sensors_left_out(self) -> dict[str, str]:
        """Why, for each that has failed while another works."""
        return self.observer.sensors.troubles

    @property
    def verdict(self) -> Verdict:
        """Why the last command was capped as it was: `cause` is one of `causes`, and `reason` a sentence."""
        return self.gate.verdict

    @property
    def alarm(self) -> str | None:
        """A sentence if the robot's own near misses are well above the forecast, and else None."""
        return self.observer.near_misses.alarm


def _loaded(model: PathLike | SpeedModel) -> SpeedModel:
    return model if isinstance(model, SpeedModel) else load_speed_model(model)
