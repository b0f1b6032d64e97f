"""Reads a robot's speeds, braking, size, frames and topics from its Nav2 parameters."""

import cmath
import math
from typing import Any, NamedTuple

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing
from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.footprint import MARGIN, Footprint, footprint_of, radius_of
from axpomcp_ros.models.robot_file import HEIGHT, MAX_SENSORS, RobotFile
from axpomcp_ros.nav2.nodes import (
    CLOUD,
    CONTROLLER,
    COSTMAPS,
    LASER,
    MONITOR,
    SMOOTHER,
    Sensor,
    sensors,
    sign_of_humble,
)
from axpomcp_ros.nav2.parameter_file import ParameterFile, flag, names, number

# What each of Nav2's controllers calls its top speed. Any other controller may use any of these names.
TOP_SPEEDS = {
    "MPPIController": ("vx_max",),
    "DWBLocalPlanner": ("max_vel_x",),
    "RegulatedPurePursuitController": ("desired_linear_vel", "max_linear_vel"),
    "GracefulController": ("v_linear_max",),
}
SMOOTHER_TOP_SPEED = 0.5  # m/s, its default

SLOWEST, SLOWEST_SHARE = 0.3, 0.4  # m/s, or this share of the top speed if that is less
NEAR_TOP_SHARE = 0.8  # of the top speed: a slowest speed above this leaves no room for one between
PROGRESS_MARGIN = 2  # times the least speed that Nav2's progress checker accepts
TRUSTED_DECELERATION = 1.0  # m/s^2, of a base that nobody has measured
REACTION_TIME = 0.2  # seconds


class Facts:
    """`values` has the keys of a robot file, and `sources` says for each where it came from."""

    def __init__(self, parameters: ParameterFile) -> None:
        if not any(map(parameters.has, (CONTROLLER, SMOOTHER, MONITOR))):
            raise InputError(f"is not Nav2's parameter file: it has no {CONTROLLER} with ros__parameters")
        self._parameters = parameters
        self.values: dict[str, Any] = {}
        self.sources: dict[str, str] = {}
        self.by_hand: list[str] = []
        self._speeds()
        self._braking()
        self._size()
        self._names()
        self._sensors()
        self._stamped()

    def _found(self, key: str, value: Any, source: str) -> None:
        self.values[key], self.sources[key] = value, source

    def _speeds(self) -> None:
        limits = {f"{SMOOTHER}'s max_velocity": math.hypot(*self._planar("max_velocity"))}
        by_controller = [_top_speed(controller) for controller in self._controllers()]
        if all(by_controller):
            limits["the controllers' limit"] = max(by_controller)
            # Not if no speed at all is stated: such a file is most likely laid over another.
            if self._parameters.has(SMOOTHER) and "max_velocity" not in self._parameters.of(SMOOTHER):
                limits[f"{SMOOTHER}'s default"] = SMOOTHER_TOP_SPEED
        known = {source: speed for source, speed in limits.items() if speed > 0}
        if not known:
            self.by_hand.append("No top speed is stated as a number. Put speeds in the robot file.")
            return
        source = min(known, key=known.__getitem__)
        top, deadband = _rounded_up(known[source]), self._deadband()
        if deadband >= top:
            self.by_hand.append(
                f"{SMOOTHER}'s deadband_velocity, {deadband:g} m/s, is not below the top speed, {top:g} m/s, so the "
                "robot cannot go slower. Correct one of them, or put speeds in the robot file."
            )
            return
        usual = max(round(min(SLOWEST, SLOWEST_SHARE * top), 2), 0.01)
        slowest = max(usual, deadband)
        near_top = slowest > NEAR_TOP_SHARE * top
        speeds = sorted({slowest, top if near_top else round((slowest + top) / 2, 2), top})
        least = f"is {SMOOTHER}'s deadband_velocity, and " if deadband > usual else ""
        self._found("speeds", speeds, f"the fastest is {source}; the slowest {least}must be safe beside a person")
        if deadband > usual and (near_top or deadband > SLOWEST):
            self.by_hand.append(
                f"Because of {SMOOTHER}'s deadband_velocity, the slowest speed is {slowest:g} of {top:g} m/s. Check "
                "that this is safe beside a person, or lower both if the base can go slower."
            )
        self._check_progress(self._parameters.of(CONTROLLER), slowest)

    def _controllers(self) -> list[dict[str, Any]]:
        """The parameters of each controller in use. Behind a rotation shim, they are its primary controller's."""
        server = self._parameters.of(CONTROLLER)
        found = []
        for plugin in names(server.get("controller_plugins")) or ["FollowPath"]:
            own = _under(plugin, server)
            primary = {"plugin": own["primary_controller"]} if "primary_controller" in own else {}
            found.append(own | primary | _under("primary_controller", own))
        return found

    def _deadband(self) -> float:
        """The least speed that the smoother lets through in every direction that the robot can take."""
        x, y = self._planar("deadband_velocity")
        return _rounded_up(math.hypot(x, y if self._planar("max_velocity")[1] else 0))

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
        asked, source = abs(self._planar("max_decel")[0]), f"{SMOOTHER}'s max_decel"
        if not asked:
            stated = [number(own.get(name)) for own in self._controllers() for name in ("decel_lim_x", "ax_min")]
            asked, source = min((abs(limit) for limit in stated if limit), default=0), "the controllers' limit"
        if 0 < asked <= TRUSTED_DECELERATION:
            self._found("deceleration", asked, source)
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
        shapes = {costmap: shape for costmap in COSTMAPS if (shape := _shape(self._parameters.of(costmap)))}
        if not shapes:
            self.by_hand.append("No footprint or robot_radius can be read. Put clearance in the robot file.")
            return
        inner, outer = min(each.inner for each in shapes.values()), max(each.outer for each in shapes.values())
        self._found("clearance", round(outer + MARGIN, 2), f"the robot reaches {outer:.2f} m, and {MARGIN:g} m is kept")
        self._found("body_radius", round(inner, 3), "returns inside the footprint are the robot")
        costmap = max(shapes, key=lambda name: round(shapes[name].outer, 2))
        if shapes[costmap].corners:
            self._found(
                "footprint", shapes[costmap].corners, f"{costmap}'s; its sweep takes the place of the clearance"
            )
            self._found("margin", MARGIN, "assumed: from the footprint to a person")
        followed = [(MONITOR, name) for name in self._parameters.of(MONITOR) if name.endswith(".footprint_topic")]
        usual = f"{next(iter(shapes))}/published_footprint", "where Nav2 tells of a load or a cart"
        self._name("footprint_topic", *(self._stated(followed) or [usual])[0])

    def _names(self) -> None:
        places = {
            "map_frame": [("global_costmap", "global_frame"), ("bt_navigator", "global_frame")],
            "base_frame": [
                ("global_costmap", "robot_base_frame"),
                ("bt_navigator", "robot_base_frame"),
                ("local_costmap", "robot_base_frame"),
            ],
            "map_topic": [
                ("amcl", "map_topic"),
                ("map_server", "topic_name"),
                ("global_costmap", "static_layer.map_topic"),
                ("global_costmap", "map_topic"),
            ],
        }
        for key, candidates in places.items():
            if stated := self._stated(candidates):
                self._name(key, *stated[0])

    def _stated(self, candidates: list[tuple[str, str]]) -> list[tuple[Any, str]]:
        """The value and the place of each of these parameters that has a value."""
        found = [(self._parameters.of(node).get(name), f"{node}'s {name}") for node, name in candidates]
        return [(value, place) for value, place in found if value is not None]

    def _name(self, key: str, value: Any, place: str) -> None:
        usable, is_frame = topic(value), key.endswith("frame")
        if usable and (usable == value or not is_frame):  # no namespace is put before a frame
            self._found(key, usable.lstrip("/") if is_frame else usable, place)
        else:
            self.by_hand.append(f"{place} is {value}, which is no plain name. Set {key} yourself.")

    def _sensors(self) -> None:
        read = list(sensors(self._parameters))
        # With several lasers, the localiser's is one of them, or else what a merger has made of them.
        if len({_relative(each.topic) for each in read if each.kind == LASER}) < 2:
            localisers = self._stated([("amcl", "scan_topic"), ("slam_toolbox", "scan_topic")])
            read[:0] = [Sensor(value, LASER, place) for value, place in localisers]
        used: list[Sensor] = []
        for index, sensor in enumerate(read):
            if any(_relative(each.topic) == _relative(sensor.topic) for each in read[:index]):
                continue
            if why := _why_unusable(sensor, len(used)):
                self.by_hand.append(f"The observer cannot read {sensor.topic}, which is {sensor.place}: {why}.")
            else:
                used.append(sensor)
        if not used:
            self.by_hand.append(f"No {LASER} or {CLOUD} is found. Set scan or clouds in the robot file.")
            return
        for key, kind in [("scan", LASER), ("clouds", CLOUD)]:
            own = [sensor for sensor in used if sensor.kind == kind]
            self._found(
                key, [topic(each.topic) for each in own], listing([each.place for each in own]) or "Nav2 has none"
            )
        if self.values["clouds"]:
            self._found("height", HEIGHT, "assumed: what a cloud shows above the robot and its load is no obstacle")

    def _stamped(self) -> None:
        key = "enable_stamped_cmd_vel"
        stated = {flag(value) for value, _ in self._stated([(node, key) for node in (SMOOTHER, MONITOR, CONTROLLER)])}
        if True in stated and sign_of_humble(self._parameters):
            self.by_hand.append(f"{key} is true, but Humble and Iron ignore it. Set it in the robot file.")
        elif stated in ({True}, {False}):
            self._found(key, stated == {True}, "as Nav2 has it")
        elif stated:
            self.by_hand.append(f"Nav2's nodes do not plainly agree on {key}. Set it in the robot file.")
        else:
            self.sources[key] = "not stated, so it follows the ROS distribution, as in Nav2"


def topic(value: Any) -> str | None:
    """None if it is no name. Nav2's bringup puts the robot's namespace in place of <robot_namespace>."""
    try:
        return validate(RobotFile, {"plan": str(value).removeprefix("<robot_namespace>/")}).plan
    except InputError:
        return None


def _why_unusable(sensor: Sensor, others: int) -> str | None:
    if sensor.kind not in (LASER, CLOUD):
        return f"it takes only {LASER} and {CLOUD}, and this is {sensor.kind}"
    if not topic(sensor.topic):
        return f"that is no plain name. Set {'scan' if sensor.kind == LASER else 'clouds'} yourself"
    return f"it takes at most {MAX_SENSORS}. Choose them in the robot file" if others >= MAX_SENSORS else None


def _relative(value: Any) -> str:
    """Files spell one topic both with and without a slash before it."""
    return (topic(value) or str(value)).lstrip("/")


def _under(group: str, parameters: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(f"{group}."): value for name, value in parameters.items() if name.startswith(f"{group}.")}


def _top_speed(controller: dict[str, Any]) -> float:
    """0 if it is not stated. A controller ignores the limits that another one has left in its section."""
    kind = str(controller.get("plugin")).rpartition("::")[2]
    own = TOP_SPEEDS.get(kind) or [name for some in TOP_SPEEDS.values() for name in some]
    limits = {name: speed for name, value in controller.items() if (speed := number(value)) and speed > 0}
    top = max(limits.get(name, 0) for name in own)
    if "max_vel_x" in own and "max_speed_xy" in limits:
        return min(math.hypot(top, limits.get("max_vel_y", 0)) or math.inf, limits["max_speed_xy"])
    return top


def _rounded_up(speed: float) -> float:
    """To whole cm/s. An absurd speed must not overflow."""
    return math.ceil(round(min(speed, 1e6) * 100, 6)) / 100


class _Shape(NamedTuple):
    corners: Footprint
    inner: float  # metres from the robot's centre to the nearest part of its outline
    outer: float  # and to the farthest


def _shape(costmap: dict[str, Any]) -> _Shape | None:
    """A footprint wins, as in Nav2."""
    try:
        footprint = footprint_of(costmap.get("footprint") or ())
    except InputError:
        return None
    if not footprint:
        radius = number(costmap.get("robot_radius"))
        return _Shape((), radius, radius) if radius and radius > 0 else None
    corners = [complex(x, y) for x, y in footprint]
    edges = list(zip(corners, corners[1:] + corners[:1], strict=True))
    # The centre is inside if the edges, seen from it, make one whole turn.
    inside = all(corners) and abs(sum(cmath.phase(end / start) for start, end in edges)) > math.pi
    return _Shape(footprint, min(_distance(*edge) for edge in edges) if inside else 0.0, radius_of(footprint))


def _distance(start: complex, end: complex) -> float:
    """From the origin to the line between two points."""
    share = (-start / (end - start)).real if end != start else 0.0
    return abs(start + min(max(share, 0), 1) * (end - start))
