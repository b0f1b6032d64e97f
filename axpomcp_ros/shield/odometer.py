"""How far the robot may have gone, from the speeds that were let through."""

from collections import deque

from axpomcp_ros.models.braking import Braking

MARK_EVERY = 0.01  # seconds


class Odometer:
    def __init__(self, braking: Braking, acceleration: float, top_speed: float) -> None:
        self._braking, self._acceleration, self._top_speed = braking, acceleration, top_speed
        self.speed = 0.0  # of what was sent last
        self.rolling = 0.0  # what the robot may still be doing, since it takes time to brake
        self.left = 0.0  # the same, but none after a stop, which the base may have made at once
        self.reached = 0.0  # and what it may have got up to so far, since it takes time to speed up
        self._metres = 0.0
        self._marks: deque[tuple[float, float]] = deque(maxlen=256)  # ROS time, and the metres then
        self._at_report = 0.0
        self.lag = 0.0  # metres of its commands that the robot had yet to drive at the newest report

    @property
    def since_report(self) -> float:
        return self._metres - self._at_report

    def advance(self, elapsed: float, time: float) -> None:
        if self._marks and time < self._marks[-1][0]:
            self._marks.clear()
        self._metres += max(self.speed, self.rolling) * elapsed
        if not self._marks or time - self._marks[-1][0] >= MARK_EVERY:
            self._marks.append((time, self._metres))
        self.rolling = max(self.speed, self.rolling - self._braking.deceleration * elapsed)
        self.left = max(self.speed, self.left - self._braking.deceleration * elapsed)
        self.reached = min(self.rolling, self.reached + self._acceleration * elapsed)

    def on_report(self, stamp: float) -> None:
        """The robot has gone on since the stamp, and it follows its commands a reaction time late."""
        late = self._braking.reaction_time
        self._at_report = self._metres_at(stamp)
        self.lag = min(self._at_report - self._metres_at(stamp - late), self._top_speed * late)

    def _metres_at(self, stamp: float) -> float:
        """Before the oldest mark, it takes the robot to have gone at top speed."""
        oldest, metres = self._marks[0]
        unknown = metres - (oldest - stamp) * self._top_speed
        return next((metres for time, metres in reversed(self._marks) if time <= stamp), unknown)
