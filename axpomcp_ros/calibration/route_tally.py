"""Counts what recorded drives showed in each pass through a segment. Memory does not grow with their length."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from axpomcp_ros.calibration.events import Collided, Event, Located
from axpomcp_ros.calibration.hindsight import Hindsight, Trial
from axpomcp_ros.calibration.playback import Playback, Reported
from axpomcp_ros.models import UNKNOWN
from axpomcp_ros.models.trip import OBSTACLE as IN_THE_FIELD
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.perception.courses import RouteCourse
from axpomcp_ros.perception.observer import Observer
from axpomcp_ros.perception.run import Run
from axpomcp_ros.perception.run_breaks import RunBreaks
from axpomcp_ros.perception.sensing import Sensing
from axpomcp_ros.site.line import Pose
from axpomcp_ros.site.occupancy import Map

FREE, OBSTACLE, SAFE, COLLIDED, NEAR_MISS = OUTCOMES = range(5)
NEARLY = 0.9  # of a level's speed, to count as driven at that level


class Pass(NamedTuple):
    weights: tuple[float, ...]  # of the difficulties, from a label or from the segment's own prior
    shared: bool  # whether the model's prior applies
    counts: bytes  # [speed, outcome] of int64


class RouteTally:
    def __init__(self, model: Velocity, labels: Mapping[int, int] | None = None) -> None:
        """`labels` gives the difficulty of any segments where it is known."""
        self.model, self.labels = model, labels or {}
        self.passes = Counter[Pass]()
        self.steps = self.unknown = self.runs = self.marks = 0
        self.metres = self.seconds = 0.0
        self.breaks = RunBreaks()
        self.used_map = False
        self._segment, self._counts = 0, np.zeros((len(model.actions), len(OUTCOMES)), np.int64)

    def add_step(
        self, step: int, level: int, obstacle: bool | None, collided: bool, near_misses: Iterable[int] = ()
    ) -> None:
        """`near_misses` are the levels that would have had one."""
        if self.model.segment_of[step] != self._segment:
            self.end_pass()
        self._segment = self.model.segment_of[step]
        self._counts[level, COLLIDED if collided else SAFE] += 1
        self._counts[list(near_misses), NEAR_MISS] += 1
        if obstacle is not None:
            self._counts[level, OBSTACLE if obstacle else FREE] += 1
        self.metres += float(self.model.lengths[step])
        self.steps += 1
        if obstacle is None:
            self.unknown += 1

    def end_pass(self) -> None:
        if self._counts.any():
            prior, count = self.model.file.segments[self._segment].prior, len(self.model.states)
            weights = prior or [1.0] * count
            if self._segment in self.labels:
                weights = np.eye(count)[self.labels[self._segment]].tolist()
            self.passes[Pass(tuple(weights), prior is None, self._counts.tobytes())] += 1
        self._counts[:] = 0

    def add_drive(self, events: Iterable[Event], settings: Sensing, static: Map | None = None) -> None:
        """Through the same Observer as on the robot. `static` takes the place of any recorded map."""
        observer = Observer(self.model, settings)
        assert isinstance(observer.course, RouteCourse)
        observer.course.place.breaks = self.breaks
        drive, playback = _Drive(self, observer), Playback(observer)
        hindsight = Hindsight(playback)
        for event in playback.play(events, static):
            if isinstance(event, Located):
                drive.on_pose(*event)
            elif isinstance(event, Collided):
                drive.collided, self.marks = True, self.marks + 1
            elif isinstance(event, Reported):
                for trial in hindsight.on_report(event.view, event.progress):
                    drive.on_trial(trial)
        drive.end_run()
        self.seconds += playback.seconds
        self.used_map |= observer.walls is not None


class _Drive:
    def __init__(self, tally: RouteTally, observer: Observer) -> None:
        assert isinstance(observer.course, RouteCourse)
        self.tally, self.course = tally, observer.course
        self.near_misses: set[int] = set()
        self.run: Run | None = None
        self.counted, self.collided, self.on_route = 0, False, False
        self.metres = np.zeros(len(tally.model.actions))  # in this step, at each level
        self.mark: tuple[Pose, float] | None = None

    def on_pose(self, pose: Pose, stamp: float) -> None:
        course = self.course
        if course.run is not self.run and course.run:
            self.end_run()
            self.run, self.counted, self.mark = course.run, course.run.step, None
            self.on_route = True
            self.tally.runs += 1
        self.measure(pose, stamp)
        if self.run and self.counted < self.run.step:
            for step in range(self.counted, self.run.step):
                seen = self.run.observations[step]
                self.add(step, None if seen == UNKNOWN else seen == course.codes[True])
            self.counted, self.metres = self.run.step, 0 * self.metres
        if course.place.position is None:
            self.end_run()

    def on_trial(self, trial: Trial) -> None:
        """The shield itself slows for what it sees coming into the stopping field, so only the rest counts."""
        if max(trial.progress.trip.sights[: len(trial.begins)]) < IN_THE_FIELD:
            levels = range(1, len(self.tally.model.actions))
            self.near_misses.update(level for level, begins in zip(levels, trial.begins, strict=False) if begins)

    def measure(self, pose: Pose, stamp: float) -> None:
        """A speed between two levels counts for the slower: it shows nothing about the faster."""
        if self.mark and 0 <= stamp - self.mark[1] < 0.3:
            return
        if self.mark and stamp > self.mark[1] and math.isfinite(moved := math.dist(pose[:2], self.mark[0][:2])):
            reached = np.searchsorted(self.tally.model.mps, moved / (stamp - self.mark[1]) / NEARLY, side="right")
            self.metres[max(int(reached) - 1, 0)] += moved
        self.mark = pose, stamp

    def add(self, step: int, obstacle: bool | None) -> None:
        self.tally.add_step(step, int(self.metres.argmax()), obstacle, self.collided, self.near_misses)
        self.collided, self.near_misses = False, set()

    def end_run(self) -> None:
        """A collision may be why a run broke off, so it counts although its step was not finished."""
        if self.run and self.collided and self.on_route and self.counted < self.tally.model.steps:
            self.add(self.counted, None)
        self.on_route = False
        self.collided, self.metres = False, 0 * self.metres
        self.tally.end_pass()
