"""A robot in the test hall that a test places by hand, among discs, with the whole chain behind it."""

import math

import numpy as np
from samples import known_floor

from axpomcp_ros.api import Driver
from axpomcp_ros.models.trip import SIGHTS
from axpomcp_ros.simulation.laser import cast
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.map_file import load_map

SLOW, MEDIUM, FAST = 0.3, 0.7, 1.2
CELL = 0.05  # metres, of the hall's map
OPEN = Pose(3.0, 5.5, 0.0)  # with 2.5 m of free floor to either side


def stopping(speed):
    return 0.2 * speed + speed**2 / 2


def discs(people, time):
    return np.column_stack([people[:, :2], np.full(len(people), 0.2)])


def legs(people, time):
    """Two of 0.12 m, 0.2 m apart. In a walk each stands for half of the time, and swings at twice the pace."""
    speeds = np.hypot(*people[:, 2:].T)[:, None]
    across = np.where(speeds > 0, people[:, [3, 2]] * (-1, 1) / np.maximum(speeds, 1e-9), (0, 1))
    aside = 0.1 * across + people[:, 2:] * (abs(time % 1 - 0.5) - 0.25)
    places = np.vstack([people[:, :2] + aside, people[:, :2] - aside])
    return np.column_stack([places, np.full(len(places), 0.06)])


class Scene:
    """`people` are (x, y, vx, vy). `laser` may change each scan, and `error` is the localiser's."""

    def __init__(self, folder, *, model=None, people=(), laser=lambda scan: scan, error=(0, 0, 0), **parameters):
        model = model or known_floor(folder)
        self.driver, self.map = Driver(model, **parameters), load_map(folder / "map.yaml")
        self.people, self.laser, self.error = np.reshape(people, (-1, 4)).astype(float), laser, np.array(error)
        self.localiser, self.covariance = lambda pose: pose, None
        self.time, self.rng, self.mount, self.beams = 100.0, np.random.default_rng(0), Pose(0, 0, 0), 360
        self.shape, self.furniture, self.period = discs, np.zeros((0, 3)), 0.1
        self.late, self._scans = 0, []  # ticks by which a scan is held up
        self.sense = Scene.one_laser  # gives the driver what it sees in a tick

    def put(self, left, low, right, high, *, there=True):
        """Changes the floor, and not the site's map."""
        self.map.walls[round(low / CELL) : round(high / CELL), round(left / CELL) : round(right / CELL)] = there

    def tick(self, pose, command=(FAST, 0)):
        """The speed that is let through."""
        self.time, self.pose = self.time + self.period, pose
        self.people[:, :2] += self.period * self.people[:, 2:]
        self.driver.on_pose(self.localiser(pose) + self.error, self.time, self.covariance)
        self.sense(self)
        self.sent = self.driver.limit(command, self.time)
        return round(abs(self.sent[0]), 6)

    def scan(self, mount, more=()):
        """`more` are further discs."""
        things = np.vstack([self.shape(self.people, self.time), self.furniture, np.reshape(more, (-1, 3))])
        return cast(self.pose.then(mount), self.map, things, self.rng, self.beams, 8.0)

    def one_laser(self):
        self._scans.append((self.laser(self.scan(self.mount)), self.time))
        if len(self._scans) > self.late:
            self.driver.on_scan(*self._scans.pop(0))

    def stay(self, seconds, pose=OPEN, command=(FAST, 0)):
        return [self.tick(pose, command) for _ in range(round(seconds / self.period))]

    def turn_once(self, pose):
        """On the spot, so that every beam that works has had a return."""
        for yaw in np.linspace(pose.yaw - math.tau, pose.yaw, 50):
            self.tick(pose._replace(yaw=yaw), (0, 1.25))

    def permitted(self, pose=OPEN, command=(FAST, 0), seconds=0.5):
        self.stay(seconds, pose, command)
        return self.driver.model.mps[self.driver.verdict.permitted]

    def drive(self, start, until, *, gain=1.0, deceleration=1.0):
        """Along x, braking after 0.2 s, at `gain` times the command. Gives (x, speed) for each tick."""
        pose, speed, sent, track = start, FAST, [FAST, FAST], []
        self.stay(3, start)
        while pose.x < until:
            sent.append(self.tick(pose))
            track.append((pose.x, speed))
            speed = min(max(gain * sent.pop(0), speed - 0.1 * deceleration), speed + 0.05)
            pose = pose._replace(x=pose.x + 0.1 * speed)
        return np.array(track)

    def meets(self, start, until, **base):
        """The highest speed at which the first of the people, who stands, was inside the stopping field."""
        (x, speed), (own_x, own_y) = self.drive(start, until, **base).T, self.people[0, :2]
        gaps = np.hypot(np.maximum(own_x - x - stopping(speed), 0), own_y - start.y)
        return round(speed[(x < own_x) & (gaps < 0.5 + 0.06)].max(), 6)

    @property
    def sight(self):
        return SIGHTS[self.driver.gate.permits.progress.trip.sights[0]]

    def measure(self, name, argument=None):
        """A feature of the newest report."""
        return self.driver.gate.permits.progress.features @ self.driver.model.term(name, argument).weights

    @property
    def cause(self):
        return self.driver.verdict.cause
