"""What the robot's sensors show, taken together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from axpomcp_ros.files.machine_code import compiled
from axpomcp_ros.models.braking import TICK
from axpomcp_ros.models.situation import RADIUS, VX, VY, X, Y
from axpomcp_ros.perception import things
from axpomcp_ros.perception.paths import placed
from axpomcp_ros.perception.sources import Fan
from axpomcp_ros.perception.things import Things
from axpomcp_ros.site.line import Pose

AT_ONCE = 0.01  # seconds between scans that count as taken together
SAME_PERSON = 0.3  # metres between two sensors' centres of one person, which is less than those of two can be


class View(NamedTuple):
    """Of one sensor, or of all. Everything is in the map frame."""

    stamp: float
    reported: Pose  # the robot, according to its localiser
    robot: Pose  # and according to the walls
    fans: tuple[Fan, ...]
    things: Things
    walkers: np.ndarray  # [person, (x, y, vx, vy, id)] of those who have been seen to move
    touched: bool  # see `contact`; or somebody has vanished within the outline

    def follows(self, other: "View | None") -> bool:
        """Whether it is of another moment, and does not merely add a second sensor's scan."""
        return other is None or abs(self.stamp - other.stamp) >= AT_ONCE

    def place(self, path: np.ndarray) -> np.ndarray:
        """[point, (x, y, direction)], given in the robot's frame."""
        return placed(path, *self.robot)

    def corrected(self, pose: Pose) -> Pose:
        """Another pose of the localiser's, moved as the walls have moved the robot's."""
        x, y, yaw = self.reported
        return self.robot.then(Pose(0, 0, -yaw).then(Pose(pose.x - x, pose.y - y, pose.yaw)))

    def sees(self, points: np.ndarray) -> np.ndarray:
        """Whether a ray of any sensor has passed each point."""
        return np.any([fan.sees(points) for fan in self.fans], axis=0)


def merged(views: Sequence[View]) -> View:
    """As of the newest. Somebody whom several sensors see counts once."""
    if len(views) == 1:
        return views[0]
    newest = max(views, key=lambda view: view.stamp)
    people = [_moved_on(view.things.people, newest.stamp - view.stamp) for view in views]
    discs, sensors = np.concatenate(people), np.repeat(np.arange(len(views)), list(map(len, people)))
    # A whole person comes before a part, and a track that has found its speed before one that has only begun.
    order = np.lexsort((-np.hypot(discs[:, VX], discs[:, VY]), -discs[:, RADIUS].round(1)))
    once = discs[order[originals(discs[order], sensors[order]) == np.arange(len(order))]]
    found = Things(*map(np.concatenate, zip(*(view.things for view in views), strict=True)))._replace(people=once)
    fans, walkers = tuple(fan for view in views for fan in view.fans), [view.walkers for view in views]
    return View(*newest[:3], fans, found, np.concatenate(walkers), any(view.touched for view in views))


@compiled
def originals(rows: np.ndarray, sensors: np.ndarray) -> np.ndarray:
    """For each row, which begins with x and y, an earlier one of another sensor that it repeats; or else itself."""
    found = np.arange(len(rows))
    for row in range(len(rows)):
        for earlier in range(row):
            apart = (rows[row, X] - rows[earlier, X]) ** 2 + (rows[row, Y] - rows[earlier, Y]) ** 2
            if found[earlier] == earlier and sensors[earlier] != sensors[row] and apart < SAME_PERSON**2:
                found[row] = earlier
                break
    return found


def _moved_on(people: np.ndarray, seconds: float) -> np.ndarray:
    """A lone sensor's view is up to a tick old too when the next one comes, so only what is beyond that is doubt."""
    people = things.aged(people, max(seconds - TICK, 0.0)).copy()
    people[:, X : Y + 1] += seconds * people[:, VX : VY + 1]
    return people
