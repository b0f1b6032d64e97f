"""All of a robot's lasers and clouds. Each follows people by itself, so that none waits for another or dies with it."""

import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.models.braking import TICK
from axpomcp_ros.models.robot_file import MAX_SENSORS
from axpomcp_ros.perception.beams import Beams
from axpomcp_ros.perception.clouds import Cloud
from axpomcp_ros.perception.depth_sensor import DepthSensor
from axpomcp_ros.perception.laser import Laser
from axpomcp_ros.perception.lookout import Known, Lookout, Scan
from axpomcp_ros.perception.paths import AT_REST
from axpomcp_ros.perception.poses import POSE_GAP, Poses
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.perception.trust import OF_THE_POSE, POSE_FROZEN, Fault, Trust
from axpomcp_ros.perception.view import View, merged, originals
from axpomcp_ros.perception.walls import Walls
from axpomcp_ros.site.geometry import Mount
from axpomcp_ros.site.occupancy import Map

TIME_JUMP = 1.0  # seconds back, beyond which a stamp is a new timeline rather than a late message
SAME_MOUNT = 0.05  # metres or radians; a sensor with no name is known by where it is
GONE = 10.0  # seconds of silence after which a sensor gives up its place to a new one
WAY_AHEAD = np.radians([-20, -10, 0, 10, 20])  # most of which a sensor must see, to be the one that watches the way
SILENT = "it has stopped, or its stamps are far from the poses'"

Reading = Beams | Cloud


class Sensor:
    def __init__(self, name: str, reading: Reading, mount: Mount, settings: Sensing) -> None:
        self.name, self.mount, self.kind = name, mount, type(reading)
        self.source: Laser | DepthSensor = Laser(settings) if self.kind is Beams else DepthSensor(settings)
        self.lookout, self.trust = Lookout(settings), Trust()
        self.waiting: deque[tuple[float, Reading, Mount]] = deque(maxlen=32)  # for a pose as new as they are
        self.stamp = -math.inf  # the newest that has come
        self.scan: Scan | None = None  # the newest that was placed
        self.span = self.period = 0.0  # the radians that it sees, and the seconds between its last two scans
        self.delay: float | None = None  # from that scan until it was first used

    def add(self, reading: Reading, stamp: float, mount: Mount) -> None:
        """Unless it is late, or a duplicate."""
        if not self.stamp - TIME_JUMP < stamp <= self.stamp:
            self.stamp, self.mount = stamp, mount
            self.waiting.append((stamp, reading, mount))

    def is_at(self, mount: Mount) -> bool:
        return all(abs(old - new) < SAME_MOUNT for old, new in zip(self.mount.pose, mount.pose, strict=True))

    def see(self, poses: Poses, known: Known) -> Scan | None:
        """Takes the oldest that waits. None if the robot has no pose for it."""
        stamp, reading, mount = self.waiting.popleft()
        pose = poses.at(stamp)
        if not (pose and math.isfinite(sum(pose))):
            return None
        seconds = abs(reading.duration)
        ended = stamp + self.lookout.sweep.timing.middle(reading.duration) + seconds / 2
        sweep = self.source.read(reading, mount, known.body)  # type: ignore[arg-type]
        self.period = min(abs(stamp - self.scan.view.stamp), POSE_GAP) if self.scan else 0.0
        self.span, self.delay = round(sweep.rays * abs(sweep.fan.increment), 1), None
        self.scan = self.lookout.see(sweep, known, pose, stamp, poses.velocity(ended, seconds) if seconds else AT_REST)
        return self.scan

    def lateness(self, now: float) -> tuple[float, float]:
        """The age of its scan when that came, or by how much the next one is overdue; and the period."""
        assert self.scan
        if self.delay is None:
            self.delay = now - self.scan.taken
        return max(self.delay, now - self.scan.taken - self.period), self.period


class Sensors:
    """`view` is of those that are sound. The widest of them leads: it alone judges the pose.

    If none is sound, the view is the widest one's, and so is the `fault`.
    """

    def __init__(self, settings: Sensing) -> None:
        self.settings, self.known = settings, Known()
        self.all: list[Sensor] = []
        self.view: View | None = None
        self.fault: Fault | None = None
        self._used: list[Sensor] = []  # in the view, with the leader first

    @property
    def wait_for_pose(self) -> bool:
        return any(sensor.waiting for sensor in self.all)

    @property
    def suggestions(self) -> dict[str, str]:
        """Facts that the scans of every laser show, and that the settings do not state yet."""
        lasers = [each.source.oddities | each.lookout.sweep.oddities for each in self.all if each.kind is Beams]
        shared = {key: value for key, value in (lasers or [{}])[0].items() if all(key in each for each in lasers)}
        return {key: value for key, value in shared.items() if getattr(self.settings, key) == "auto"}

    @property
    def troubles(self) -> dict[str, str]:
        """Why each sensor that is left out is."""
        left_out = [sensor for sensor in self.all if sensor not in self._used] if self._used else []
        return {
            sensor.name or f"the sensor at ({sensor.mount.pose.x:.2f}, {sensor.mount.pose.y:.2f})": (
                sensor.trust.fault[1] if sensor.trust.fault else SILENT
            )
            for sensor in left_out
        }

    @property
    def people(self) -> np.ndarray:
        """[person, (x, y, vx, vy, id)]. Whoever passes from one sensor to another keeps their id."""
        if len(self._used) < 2:
            return self._used[0].lookout.tracks.people if self._used else np.zeros((0, 5))
        assert self.view
        parts = [sensor.lookout.tracks.people for sensor in self._used]
        for sensor, part in zip(self._used, parts, strict=True):
            assert sensor.scan
            part[:, :2] += part[:, 2:4] * (self.view.stamp - sensor.scan.view.stamp)
        rows, sensors = np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))
        order = rows[:, 4].argsort(kind="stable")
        rows, sensors = rows[order], sensors[order]
        first = originals(rows, sensors)
        for row in np.flatnonzero(rows[first, 4] != rows[:, 4]):
            self._used[sensors[row]].lookout.tracks.rename(int(rows[row, 4]), int(rows[first[row], 4]))
        return rows[np.unique(rows[first, 4], return_index=True)[1]]

    def use_map(self, static: Map) -> None:
        """A map that is being made takes in whoever stands still. They are taken out again."""
        before = self.known.walls
        same_floor = before is not None and static.keeps(before.map)
        if before and same_floor:
            static = static.without_news_at(self.people[:, :2], before.map)
        self.known = self.known._replace(walls=Walls(static, self.settings.wall_margin))
        for sensor in [] if same_floor else self.all:
            sensor.lookout.on_another_floor()

    def add(self, reading: Reading, stamp: float, mount: Mount, name: str) -> None:
        for sensor in self.all:
            if sensor.name == name and sensor.kind is type(reading) and (name or sensor.is_at(mount)):
                break
        else:
            if len(self.all) >= MAX_SENSORS:
                self.all = [each for each in self.all if abs(stamp - each.stamp) < GONE]
            if len(self.all) >= MAX_SENSORS:
                raise InputError(f"there are more than the limit of {MAX_SENSORS} lasers and clouds")
            self.all.append(sensor := Sensor(name, reading, mount, self.settings))
        sensor.add(reading, stamp, mount)

    def forget(self) -> None:
        """No scan is placed by a pose from before a break."""
        self.view, self._used = None, []
        for sensor in self.all:
            sensor.scan = None

    def see(self, poses: Poses, *, driven: bool, direction: float) -> Iterator[View]:
        """Takes each scan that has a pose by now. Gives its own view if that is used, once `view` has it too.

        `driven` says whether the robot is being sent above its slowest speed, in `direction` of its own frame.
        """
        while ready := [each for each in self.all if self._is_ready(each, poses)]:
            sensor = min(ready, key=lambda each: each.waiting[0][0])
            leader = self._used[0] if self._used else sensor
            known = self.known if leader is sensor else self.known._replace(correction=leader.lookout.correction)
            sensor.lookout.tracks.next_id = max(each.lookout.tracks.next_id for each in self.all)
            if scan := sensor.see(poses, known):
                sensor.trust.check(scan, sensor.mount, driven=driven, direction=direction)
                self._merge()
                if sensor in self._used:
                    yield scan.view

    def lateness(self, direction: float, now: float) -> tuple[float, float]:
        """The age and the period of the promptest sensor that looks in that direction of the map frame."""
        times = {sensor: sensor.lateness(now) for sensor in self._used}
        if len(times) > 1:
            times = {sensor: own for sensor, own in times.items() if _watches(sensor, direction)} or times
        return min(times.values(), key=sum)

    @staticmethod
    def _is_ready(sensor: Sensor, poses: Poses) -> bool:
        return bool(sensor.waiting and poses) and not poses.newest_stamp < sensor.waiting[0][0] <= sensor.stamp

    def _merge(self) -> None:
        views = {sensor: sensor.scan.view for sensor in self.all if sensor.scan}
        oldest = max(view.stamp for view in views.values()) - self.settings.scan_timeout - TICK
        live = sorted((sensor for sensor in views if views[sensor].stamp >= oldest), key=lambda sensor: -sensor.span)
        leader = next((sensor for sensor in live if sensor.trust.fault in (None, *OF_THE_POSE)), live[0])
        others = [sensor for sensor in live if sensor is not leader and sensor.trust.fault in (None, POSE_FROZEN)]
        self._used, self.fault = [leader, *others], leader.trust.fault
        self.view = merged([views[sensor] for sensor in self._used])


def _watches(sensor: Sensor, direction: float) -> bool:
    assert sensor.scan
    return bool(np.count_nonzero(np.isnan(sensor.scan.fan.towards(direction + WAY_AHEAD))) <= 1)
