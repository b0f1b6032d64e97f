"""Reads a robot's speeds, braking, size, frames and topics from its Nav2 parameters."""

import cmath
import math
from typing import Any

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.schema import validate
from axpomcp_ros.files.yaml_file import parse_yaml
from axpomcp_ros.nav2.parameter_file import ParameterFile, number
from axpomcp_ros.nav2.robot_file import RobotFile

SMOOTHER, CONTROLLER = "velocity_smoother", "controller_server"
COSTMAPS = ("local_costmap", "global_costmap")
# What each of Nav2's controllers calls its top speed.
TOP_SPEEDS = ("vx_max", "max_vel_x", "max_speed_xy", "desired_linear_vel", "max_linear_vel", "v_linear_max")

SLOWEST, SLOWEST_SHARE = 0.3, 0.4  # m/s, or this share of the top speed if that is less
PROGRESS_MARGIN = 2  # times the least speed that Nav2's progress checker accepts
TRUSTED_DECELERATION = 1.0  # m/s^2, of a base that nobody has measured
REACTION_TIME = 0.2  # seconds
GAP = 0.3  # metres between the robot and a person


class Facts:
    """`values` has the keys of a robot file, and `sources` says for each where it came from."""

    def __init__(self, parameters: ParameterFile) -> None:
        if not any(map(parameters.has, (CONTROLLER, SMOOTHER, "collision_monitor"))):
            raise InputError(f"is not Nav2's parameter file: it has no {CONTROLLER} with ros__parameters")
        self._parameters = parameters
        self.values: dict[str, Any] = {}
        self.sources: dict[str, str] = {}
        self.by_hand: list[str] = []
        self._speeds()
        self._braking()
        self._size()
        self._names()
        self._stamped()

    def _found(self, key: str, value: Any, source: str) -> None:
        self.values[key], self.sources[key] = value, source

    def _speeds(self) -> None:
        controller = self._parameters.of(CONTROLLER)
        by_plugin: dict[str, float] = {}
        for name, value in controller.items():
            plugin, _, last = name.rpartition(".")
            if last in TOP_SPEEDS and (speed := number(value)):
                by_plugin[plugin] = max(by_plugin.get(plugin, 0), speed)
        used = controller.get("controller_plugins") or list(by_plugin)
        limits = {f"{SMOOTHER}'s max_velocity": math.hypot(*self._planar("max_velocity"))}
        if all(plugin in by_plugin for plugin in used):
            limits["the controllers' limit"] = max((by_plugin[plugin] for plugin in used), default=0)
        known = {source: speed for source, speed in limits.items() if speed > 0}
        if not known:
            self.by_hand.append("No top speed is stated as a number. Put speeds in the robot file.")
            return
        source = min(known, key=known.__getitem__)
        top = math.ceil(round(known[source] * 100, 6)) / 100
        slowest = round(min(SLOWEST, SLOWEST_SHARE * top), 2)
        speeds = sorted({max(slowest, 0.01), round((slowest + top) / 2, 2), top})
        self._found("speeds", speeds, f"the fastest is {source}; the slowest must be safe beside a person")
        self._check_progress(controller, slowest)

    def _check_progress(self, controller: dict[str, Any], slowest: float) -> None:
        for name, value in controller.items():
            plugin, _, last = name.rpartition(".")
            metres, seconds = number(value), number(controller.get(f"{plugin}.movement_time_allowance"))
            if last == "required_movement_radius" and metres and seconds and slowest:
                needed = math.ceil(PROGRESS_MARGIN * metres / slowest)
                if seconds < needed:
                    self.by_hand.append(
                        f"At the slowest speed, {plugin} may give up. Raise its movement_time_allowance to {needed}.0."
                    )

    def _braking(self) -> None:
        asked = abs(self._planar("max_decel")[0])
        if 0 < asked <= TRUSTED_DECELERATION:
            self._found("deceleration", asked, f"{SMOOTHER}'s max_decel")
        else:
            nav2 = f"Nav2 asks for up to {asked:g}, but " if asked else ""
            self._found("deceleration", TRUSTED_DECELERATION, f"assumed: {nav2}only you can measure the loaded base")
        self._found("reaction_time", REACTION_TIME, "assumed: from a lower command until the base brakes")

    def _planar(self, name: str) -> tuple[float, float]:
        """The x and y of one of the smoother's limits; 0 if it is not stated."""
        values = self._parameters.of(SMOOTHER).get(name)
        x, y = [*values, 0, 0][:2] if isinstance(values, list) else (0, 0)
        return (number(x) or 0.0, number(y) or 0.0) if number(x) else (0.0, 0.0)

    def _size(self) -> None:
        sizes = [size for costmap in COSTMAPS if (size := _radii(self._parameters.of(costmap)))]
        if not sizes:
            self.by_hand.append("No footprint or robot_radius can be read. Put clearance in the robot file.")
            return
        inner, outer = min(size[0] for size in sizes), max(size[1] for size in sizes)
        self._found("clearance", round(outer + GAP, 2), f"the footprint reaches {outer:.2f} m, and {GAP:g} m is kept")
        self._found("body_radius", round(inner, 3), "returns inside the footprint are the robot")

    def _names(self) -> None:
        lasers = [
            (node, name.removesuffix(kind) + "topic")
            for node, kind, wanted in [("collision_monitor", "type", "scan")]
            + [(costmap, "data_type", "LaserScan") for costmap in COSTMAPS]
            for name, value in self._parameters.of(node).items()
            if name.endswith(f".{kind}") and value == wanted
        ]
        places = {
            "map_frame": [("global_costmap", "global_frame"), ("bt_navigator", "global_frame")],
            "base_frame": [("global_costmap", "robot_base_frame"), ("bt_navigator", "robot_base_frame")],
            "scan": [("amcl", "scan_topic"), *lasers],
            "map_topic": [("amcl", "map_topic"), ("map_server", "topic_name")],
        }
        for key, candidates in places.items():
            for node, name in candidates:
                if (value := self._parameters.of(node).get(name)) is None:
                    continue
                if usable := topic(value):
                    self._found(key, usable.lstrip("/") if key.endswith("frame") else usable, f"{node}'s {name}")
                else:
                    self.by_hand.append(f"{node}'s {name} is {value}, which is no plain name. Set {key} yourself.")
                break

    def _stamped(self) -> None:
        key = "enable_stamped_cmd_vel"
        stated = {node: self._parameters.of(node).get(key) for node in (SMOOTHER, "collision_monitor", CONTROLLER)}
        words = {str(value).lower() for value in stated.values() if value is not None}
        if words in ({"true"}, {"false"}):
            self._found(key, words == {"true"}, "as Nav2 has it")
        elif words:
            self.by_hand.append(f"Nav2's nodes do not plainly agree on {key}. Set it in the robot file.")
        else:
            self.sources[key] = "not stated, so it follows the ROS distribution, as in Nav2"


def topic(value: Any) -> str | None:
    """None if it is no name. Nav2's bringup puts the robot's namespace in place of <robot_namespace>."""
    try:
        return validate(RobotFile, {"scan": str(value).removeprefix("<robot_namespace>/")}).scan
    except InputError:
        return None


def _radii(costmap: dict[str, Any]) -> tuple[float, float] | None:
    """From the robot's centre to the nearest and to the farthest part of its outline. A footprint wins, as in Nav2."""
    footprint = costmap.get("footprint")
    if footprint in (None, "", "[]", []):
        radius = number(costmap.get("robot_radius"))
        return (radius, radius) if radius and radius > 0 else None
    try:
        points = parse_yaml(f"points: {footprint}")["points"]
        corners = [complex(float(x), float(y)) for x, y in points]
    except (TypeError, ValueError):
        return None
    if len(corners) < 3 or not math.isfinite(sum(map(abs, corners))):
        return None
    edges = list(zip(corners, corners[1:] + corners[:1], strict=True))
    # The centre is inside if the edges, seen from it, make one whole turn.
    inside = all(corners) and abs(sum(cmath.phase(end / start) for start, end in edges)) > math.pi
    return min(_distance(*edge) for edge in edges) if inside else 0.0, max(map(abs, corners))


def _distance(start: complex, end: complex) -> float:
    """From the origin to the line between two points."""
    share = (-start / (end - start)).real if end != start else 0.0
    return abs(start + min(max(share, 0), 1) * (end - start))
