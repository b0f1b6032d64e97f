"""Nav2's nodes, and what their parameters show of its version and of the robot's sensors."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from axpomcp_ros.nav2.parameter_file import ParameterFile, flag, names

SMOOTHER, CONTROLLER, MONITOR = "velocity_smoother", "controller_server", "collision_monitor"
BEHAVIOURS = "behavior_server"
COSTMAPS = ("local_costmap", "global_costmap")
# Nav2's own plugins for these are pkg/Class up to Iron and pkg::Class from Jazzy on, and neither loads the other.
RENAMED_PLUGINS = {"planner_server": "planner_plugins", BEHAVIOURS: "behavior_plugins", "bt_navigator": "navigators"}
LASER, CLOUD = "LaserScan", "PointCloud2"
KINDS = {"scan": LASER, "pointcloud": CLOUD, "range": "Range", "polygon": "polygon"}  # by the collision monitor's names


class Sensor(NamedTuple):
    topic: Any
    kind: str  # of its messages
    place: str


def sign_of_jazzy(parameters: ParameterFile) -> str | None:
    """What shows that the file is for Jazzy or later."""
    return None if _plugin_with("/", parameters) else _plugin_with("::", parameters)


def sign_of_humble(parameters: ParameterFile) -> str | None:
    """What shows that the file is for Iron or earlier. Plugins count first, since Nav2 ignores a leftover key."""
    if sign_of_jazzy(parameters):
        return None
    if sign := _plugin_with("/", parameters):
        return sign
    controller = parameters.of(CONTROLLER)
    if "progress_checker_plugin" in controller and "progress_checker_plugins" not in controller:
        return "it has progress_checker_plugin, not progress_checker_plugins"
    return "it has a recoveries_server" if parameters.has("recoveries_server") else None


def _plugin_with(separator: str, parameters: ParameterFile) -> str | None:
    for node, key in RENAMED_PLUGINS.items():
        section = parameters.of(node)
        for plugin in names(section.get(key, _groups_with("plugin", section))):
            kind = str(section.get(f"{plugin}.plugin"))
            if kind.startswith("nav2_") and separator in kind:
                return f"it names the plugin {kind}"
    return None


def _groups_with(parameter: str, section: dict[str, Any]) -> list[str]:
    return [name.rpartition(".")[0] for name in section if name.endswith(f".{parameter}")]


def sensors(parameters: ParameterFile) -> Iterator[Sensor]:
    """The sources that the collision monitor and the costmaps read, with Nav2's defaults."""
    monitor = parameters.of(MONITOR)
    for source in names(monitor.get("observation_sources")):
        if flag(monitor.get(f"{source}.enabled")) is not False:
            name, kind = f"{source}.topic", str(monitor.get(f"{source}.type", "scan"))
            yield Sensor(monitor.get(name, "scan"), KINDS.get(kind, kind), f"{MONITOR}'s {name}")
    for node in COSTMAPS:
        costmap = parameters.of(node)
        for layer in names(costmap.get("plugins", _groups_with("observation_sources", costmap))):
            if flag(costmap.get(f"{layer}.enabled")) is False:
                continue
            for source in names(costmap.get(f"{layer}.observation_sources")):
                name, kind = f"{layer}.{source}.topic", costmap.get(f"{layer}.{source}.data_type", LASER)
                yield Sensor(costmap.get(name, source), str(kind), f"{node}'s {name}")
            for topic in names(costmap.get(f"{layer}.topics")):  # of a RangeSensorLayer
                yield Sensor(topic, KINDS["range"], f"{node}'s {layer}.topics")
