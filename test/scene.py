"""A robot in the test hall that a test places by hand, among discs, with the whole chain behind it."""

import numpy as np
from samples import known_floor

from axpomcp_ros.api import Driver
from axpomcp_ros.models.trip import SIGHTS
from axpomcp_ros.simulation.laser import cast
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.map_file import load_map

SLOW, MEDIUM, FAST = 0.3, 0.7, 1.2
OPEN = Pose(3.0, 5.5, 0.0)  # with 2.5 m of free floor to either side


class Scene:
    """`people` are (x, y, vx, vy). `laser` may change each scan, and `error` is the localiser's."""

    def __init__(self, folder, *, model=None, people=(), laser=lambda scan: scan, error=(0, 0, 0), **parameters):
        model = model or known_floor(folder)
        self.driver, self.map = Driver(model, **parameters), load_map(folder / "map.yaml")
        self.people, self.laser, self.error = np.reshape(people, (-1, 4)).astype(float), laser, np.array(error)
        self.localiser, self.covariance = lambda pose: pose, None
        self.time, self.rng, self.mount, self.beams = 100.0, np.random.default_rng(0), Pose(0, 0, 0), 360

    def tick(self, pose, command=(FAST, 0)):
        """The speed that is let through."""
        self.time += 0.1
        self.people[:, :2] += 0.1 * self.people[:, 2:]
        discs = np.column_stack([self.people[:, :2], np.full(len(self.people), 0.2)])
        self.driver.on_pose(self.localiser(pose) + self.error, self.time, self.covariance)
        self.driver.on_scan(
            self.laser(cast(pose.then(self.mount), self.map, discs, self.rng, self.beams, 8.0)), self.time
        )
        return round(abs(self.driver.limit(command, self.time)[0]), 6)

    def stay(self, seconds, pose=OPEN, command=(FAST, 0)):
        return [self.tick(pose, command) for _ in range(round(seconds / 0.1))]

    def permitted(self, pose=OPEN, command=(FAST, 0), seconds=0.5):
        self.stay(seconds, pose, command)
        return self.driver.model.mps[self.driver.verdict.permitted]

    def drive(self, start, until):
        """Along x, braking at 1 m/s^2 after 0.2 s. Gives (x, speed) for each tick."""
        pose, speed, sent, track = start, FAST, [FAST, FAST], []
        self.stay(3, start)
        while pose.x < until:
            sent.append(self.tick(pose))
            track.append((pose.x, speed))
            speed = min(max(sent.pop(0), speed - 0.1), speed + 0.05)
            pose = pose._replace(x=pose.x + 0.1 * speed)
        return np.array(track)

    @property
    def sights(self):
        """Of the two steps that the middle and the top speed commit the robot to."""
        return [SIGHTS[sight] for sight in self.driver.gate.permits.progress.trip.sights[:2]]

    @property
    def cause(self):
        return self.driver.verdict.cause
