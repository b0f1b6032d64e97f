"""Which of a recording's topics are the robot's. Where there is doubt, it asks."""

from typing import NamedTuple

from axpomcp_ros.bags.bag import Bag
from axpomcp_ros.bags.transforms import Transforms
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listed, listing
from axpomcp_ros.models.robot_file import SensorTopics
from axpomcp_ros.perception.sensing import Sensing

POSES = ("Odometry", "PoseStamped", "PoseWithCovarianceStamped")
TRANSFORMS = ("TFMessage", "tfMessage")
MARKS = ("Bool", "Empty", "Header", "Int32", "UInt8")


class Choices(NamedTuple):
    """What the user has said. A topic that is left out is found by its type. `pose` may be "tf"."""

    pose: str | None = None
    scan: str | None = None  # of lasers or clouds, with commas between them
    collision: str | None = None  # never guessed
    namespace: str | None = None
    scan_offset: float | None = None  # seconds to add to the scans' stamps
    robot: SensorTopics | None = None  # from the robot file


class Topics:
    def __init__(self, bag: Bag, choices: Choices, settings: Sensing) -> None:
        self._bag, self._choices, self._settings = bag, choices, settings
        self._namespace = self._robot()
        transforms = self._own(bag.named(*TRANSFORMS))
        self.static = [topic for topic in transforms if topic.endswith("_static")]
        self.moving = [topic for topic in transforms if topic not in self.static]

    def sensors(self) -> list[str]:
        """Those that were chosen; or the robot file's; or else all the lasers, or with none all the clouds."""
        bag, robot = self._bag, self._choices.robot
        if not (found := bag.named("LaserScan", "PointCloud2")):
            raise InputError(f"has no LaserScan or PointCloud2 messages. {self._contents()}")
        if self._choices.scan:
            return [_choose("scan", topic, found) for topic in listed(self._choices.scan)]
        if robot and (stated := self._named(found, [*robot.scan, *robot.clouds])):
            return stated
        own = self._own(bag.named("LaserScan")) or self._own(found)
        # Two topics with one frame are one sensor, before and after a filter. So is a merger's, in the robot's frame.
        frames = [bag.first(topic).header.frame_id.lstrip("/") for topic in own]
        distinct = len(set(frames) - {self._settings.base_frame}) == len(frames) > 0
        return own if distinct else [_choose("scan", None, own)]

    def footprint(self) -> str | None:
        """Only if the robot file names one."""
        stated = self._choices.robot and self._choices.robot.footprint_topic
        return next(iter(self._named(self._bag.named("PolygonStamped"), [stated] if stated else [])), None)

    def collision(self) -> str | None:
        """One that stayed silent counts too."""
        marks = sorted(topic for topic, kind in self._bag.kinds.items() if kind in MARKS)
        return self._choices.collision and _choose("collision", self._choices.collision, marks)

    def map(self) -> str | None:
        """The one nearest to the root of the robot's names."""
        maps = self._own([topic for topic in self._bag.named("OccupancyGrid") if topic.rpartition("/")[2] == "map"])
        maps = [topic for topic in maps if self._in_map_frame(topic)]
        nearest = [topic for topic in maps if topic.count("/") == min(each.count("/") for each in maps)]
        if len(nearest) > 1:
            raise InputError(f"has several maps: {listing(nearest)}. Say whose to take with --namespace")
        return nearest[0] if nearest else None

    def pose(self) -> str | None:
        """None for TF. Only topics in the map frame will do, and goals and initial poses are not the robot's."""
        given, settings = self._choices.pose, self._settings
        wants_tf = given is not None and _absolute(given) in ("/tf", *map(_absolute, self.moving))
        transforms = Transforms(settings.map_frame, settings.base_frame)
        if (wants_tf or given is None) and self._tf_has_robot(transforms):
            return None
        names = [name for name in self._own(self._bag.named(*POSES), given) if self._in_map_frame(name)]
        names = [name for name in names if given or not any(word in name for word in ("goal", "initial"))]
        if wants_tf or not names:
            frames = f" Its TF has {listing(transforms.frames)}." if transforms.frames else ""
            raise InputError(
                f"has no poses of '{settings.base_frame}' in the frame '{settings.map_frame}', as "
                f"{'TF' if wants_tf else 'a topic or as TF'}.{frames} Name others with --set map_frame=NAME or "
                f"--set base_frame=NAME. {self._contents()}"
            )
        return _choose("pose", given, names)

    def _named(self, topics: list[str], names: list[str]) -> list[str]:
        """Those of the robot's that have one of these names, in its namespace or as they stand."""
        wanted = {*map(_absolute, names), *(self._namespace + name for name in names)}
        return [topic for topic in self._own(topics) if _absolute(topic) in wanted]

    def _contents(self) -> str:
        bag = self._bag
        topics = [
            f"{topic} ({kind}{'' if bag.counts[topic] else ', empty'})" for topic, kind in sorted(bag.kinds.items())
        ]
        return f"It has {listing(topics) or 'no topics'}"

    def _tf_has_robot(self, transforms: Transforms) -> bool:
        for message in self._bag.messages([*self.static, *self.moving], once=self.static):
            transforms.add(message.content)
            if message.topic in self.moving and transforms.robot(message.content):
                return True
        return False

    def _in_map_frame(self, topic: str) -> bool:
        return self._bag.first(topic).header.frame_id.lstrip("/") in (self._settings.map_frame, "")

    def _robot(self) -> str:
        """Its namespace, with a slash at each end. Robots are told apart by their TF topics."""
        choices, topics = self._choices, list(map(_absolute, self._bag.named(*TRANSFORMS)))
        if choices.namespace is not None:
            namespace = _absolute(choices.namespace).rstrip("/") + "/"
            if not any(_absolute(topic).startswith(namespace) for topic in self._bag.kinds):
                raise InputError(
                    f"has no topic in the namespace {namespace}; it has {listing(sorted(self._bag.kinds))}"
                )
            return namespace
        robots = sorted({topic.removesuffix("tf") for topic in topics if topic.endswith("/tf")})
        if len(robots) < 2:
            return "/"
        named = [_absolute(topic) for topic in (choices.pose, *listed(choices.scan or "")) if topic]
        meant = {max((robot for robot in robots if topic.startswith(robot)), key=len, default="") for topic in named}
        if len(meant) != 1 or "" in meant:
            raise InputError(f"has TF of several robots, in {listing(robots)}. Say which with --namespace")
        return meant.pop()

    def _own(self, topics: list[str], given: str | None = None) -> list[str]:
        """Those of the robot's namespace; and those of the root for which it has none of its own."""
        if given:
            return topics
        others = [
            _absolute(topic).removesuffix("tf") for topic in self._bag.named(*TRANSFORMS) if topic.endswith("/tf")
        ]
        others = [other for other in others if not self._namespace.startswith(other)] if len(others) > 1 else []
        names = {_absolute(topic): topic for topic in topics if not _absolute(topic).startswith(tuple(others))}
        inside = {name: topic for name, topic in names.items() if name.startswith(self._namespace)}
        shared = [
            topic
            for name, topic in names.items()
            if name.count("/") == 1 and name not in inside and self._namespace + name[1:] not in inside
        ]
        return [*inside.values(), *shared]


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


def _choose(option: str, given: str | None, names: list[str]) -> str:
    matches = [name for name in names if given is None or _absolute(name) == _absolute(given)]
    if len(matches) != 1:
        raise InputError(
            f"choose a {option} topic with --{option}-topic; those that would do: {listing(names) or 'none'}"
        )
    return matches[0]
