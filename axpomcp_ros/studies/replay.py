"""What the shield would have done on a recording, and what that would have cost and saved."""

import csv
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import IO, Any

from axpomcp_ros.calibration.events import Event, Located, Outlined, Scanned
from axpomcp_ros.calibration.playback import CRUMB, Planned, with_plans
from axpomcp_ros.driving.driver import Driver
from axpomcp_ros.driving.journal import Journal
from axpomcp_ros.driving.live_planner import LivePlanner
from axpomcp_ros.driving.shielded_planner import ShieldedPlanner
from axpomcp_ros.files.csv_file import as_text
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.perception.view import View
from axpomcp_ros.planning.planner import Planner
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.shield.gate import Gate
from axpomcp_ros.site.occupancy import Map
from axpomcp_ros.studies.drift import Drift, DriftTally
from axpomcp_ros.studies.fleet import Fleet
from axpomcp_ros.studies.ghost import Ghost, Moment, Way, lead_of
from axpomcp_ros.studies.outcomes import Outcome, outcome

GHOSTS = 3  # for each way of driving; one that is much faster than the recording sees only a part of its time
FEWEST_METRES = 2.0
MOVING = 0.04  # m/s
CELL = 0.25  # metres; the permitted speed is averaged over squares of this size
LONGEST_GAP = 0.5  # seconds between scans that a ghost drives on for


@dataclass(frozen=True)
class Replay:
    metres: float
    seconds_recorded: float
    scans: int
    shielded: Outcome
    constant: list[Outcome]  # at each speed, so the last is the robot with no shield
    trade_off: dict[float, Outcome]  # by max_risk, with no rules
    causes: dict[str, float]  # the share of the scans with each cause of the verdict
    faults: dict[str, tuple[float, float, float]]  # by reason: the share of the scans, and the first one's x and y
    permitted: list[tuple[float, float, float]]  # x, y and the mean permitted speed, along the path
    elsewhere: float  # the share of the scans on a floor that has no site
    recorded: Fleet | None  # on a site, the journal of the recorded robot
    drift: Drift | None  # on a calibrated site


def replay(
    driver: Driver, events: Iterable[Event], *, max_risks: Sequence[float] = (), trace: IO[str] | None = None
) -> Replay:
    """`driver` must be new. `trace` gets a row of CSV for each change of its cap."""
    driver.recorded = driver.observer.unshielded = True
    player, has_map = _Player(driver, max_risks, trace), driver.observer.walls is not None
    for event in with_plans(events, driver.observer.reach + lead_of(driver) + 0.5):
        if isinstance(event, Planned):
            player.on_plan(event)
        elif isinstance(event, Located):
            driver.observer.on_pose(*event)
        elif isinstance(event, Scanned):
            driver.observer.on_scan(*event)
        elif isinstance(event, Outlined):
            driver.observer.on_footprint(event.footprint)
        elif isinstance(event, Map) and (driver.model.has_sights or not has_map):
            driver.observer.on_map(event)
        if (view := driver.observer.view) and view.follows(player.view):
            player.on_view(view)
    return player.result()


def _journal(driver: Driver, fleet: Fleet) -> Journal:
    journal = Journal(
        driver.observer,
        "the robot",
        lambda fields: fleet.add_entry(SimpleNamespace(**fields)),
        lambda fields: fleet.add_near_miss(SimpleNamespace(**fields)),
    )
    journal.rules = driver.gate.permits.shield.rule_sentences()
    return journal


class _Player:
    def __init__(self, driver: Driver, max_risks: Sequence[float], trace: IO[str] | None) -> None:
        self.driver, model = driver, driver.model
        self.view: View | None = None
        self._way: Way | None = None  # while the robot drives
        self._last_way: Way | None = None
        self._metres = self._seconds = 0.0
        self._elsewhere = 0  # scans
        self._shielded = self._ghosts(model.mps[-1], driver.gate.permits.shield)
        self._constant = [self._ghosts(speed, None) for speed in model.mps]
        self._trade_off = {
            risk: self._ghosts(model.mps[-1], Shield(model.with_max_risk(risk), None)) for risk in max_risks
        }
        groups = [self._shielded, *self._constant, *self._trade_off.values()]
        self._all = [ghost for group in groups for ghost in group]
        self._drift, self._fleet = DriftTally.of(model), Fleet([])
        self._journal = _journal(driver, self._fleet) if model.has_sights else None
        self._causes, self._faults = Counter[str](), Counter[str]()
        self._first_fault: dict[str, tuple[float, float]] = {}
        self._cells: dict[tuple[int, int], list[float]] = {}  # scans, and their permitted speeds added up
        self._trace, self._traced = csv.writer(trace, lineterminator="\n") if trace else None, (-1.0, "")
        if self._trace:
            self._trace.writerow(["stamp", "x", "y", "cap", "permitted", "cause", "reason"])

    def _ghosts(self, top: float, shield: Shield | None) -> list[Ghost]:
        driver, settings = self.driver, self.driver.settings
        planner = Planner(shield.model, settings) if shield else None

        def shielded() -> ShieldedPlanner | None:
            if not (shield and planner):
                return None
            gate = Gate(shield, settings, accept_uncalibrated=settings.accept_uncalibrated)
            gate.replace_limits(driver.gate.speed_limits)
            return ShieldedPlanner(LivePlanner(planner), gate)

        count = GHOSTS if lead_of(driver) and top > driver.model.mps[0] else 1
        return [Ghost(driver, top, shielded(), seed) for seed in range(count)]

    def on_plan(self, plan: Planned) -> None:
        self._metres += plan.driven
        self._way = Way.of(plan, self._metres, self._last_way)
        self._last_way = self._way or self._last_way
        self.driver.on_plan(plan.points)

    def on_view(self, view: View) -> None:
        """The robot is where it was recorded, and asks for top speed while it moves."""
        driver, way = self.driver, self._way
        elapsed = view.stamp - self.view.stamp if self.view else 0.0
        self.view, self._seconds = view, self._seconds + max(elapsed, 0)
        forward = driver.observer.velocity(view.stamp).forward
        asked = math.copysign(driver.model.mps[-1], forward) if abs(forward) > MOVING else 0.0
        driver.limit((asked, 0.0), max(view.stamp, driver.observer.poses.newest_stamp))
        self._note(view)
        if self._journal:
            self._journal.advance(view.stamp, driver.progress)
            self._journal.on_ruling(driver.gate.ruling)
        if self._drift and driver.site == driver.model.name:
            self._drift.add(driver.observer)
        if way:
            position = way.here + min(math.dist(way.line.pose_at(way.here - way.start)[:2], view.reported[:2]), CRUMB)
            moment = Moment(way, position, min(max(elapsed, 0), LONGEST_GAP), view, driver.progress)
            for ghost in self._all:
                ghost.follow(moment)

    def _note(self, view: View) -> None:
        driver, (x, y, _) = self.driver, view.robot
        verdict, cap = driver.verdict, round(driver.gate.cap, 3)
        self._causes[verdict.cause] += 1
        self._elsewhere += driver.model.has_sights and not driver.site
        if driver.progress and driver.progress.fault:
            self._faults[driver.progress.fault[1]] += 1
            self._first_fault.setdefault(driver.progress.fault[1], (x, y))
        totals = self._cells.setdefault((round(x / CELL), round(y / CELL)), [0, 0.0])
        totals[0] += 1
        totals[1] += driver.model.mps[verdict.permitted]
        if self._trace and self._traced != (cap, verdict.cause):
            self._traced = cap, verdict.cause
            words = driver.model.actions[verdict.permitted], verdict.cause, verdict.reason
            self._trace.writerow([f"{view.stamp:.3f}", f"{x:.2f}", f"{y:.2f}", cap, *map(as_text, words)])

    def result(self) -> Replay:
        metres, scans = self._metres, self._causes.total()
        if metres < FEWEST_METRES or not all(ghost.times for ghost in self._all):
            raise InputError(
                f"has too little driving: {metres:.1f} m, with {scans:,} scans that have a pose"
                + self.driver.observer.course.advice
            )
        if self._faults.total() > scans / 2:
            raise InputError(f"cannot be used: in most scans, {self._faults.most_common(1)[0][0]}")
        if self._journal:
            self._journal.flush()
        shielded = outcome(self._shielded, metres)
        faults: dict[str, Any] = {
            reason: (count / scans, *self._first_fault[reason]) for reason, count in self._faults.most_common()
        }
        return Replay(
            metres=metres,
            seconds_recorded=self._seconds,
            scans=scans,
            shielded=shielded,
            constant=[outcome(ghosts, metres, slowest=level == 0) for level, ghosts in enumerate(self._constant)],
            trade_off={risk: outcome(ghosts, metres) for risk, ghosts in self._trade_off.items()},
            causes={cause: count / scans for cause, count in self._causes.most_common()},
            faults=faults,
            permitted=[(i * CELL, j * CELL, total / count) for (i, j), (count, total) in self._cells.items()],
            recorded=self._fleet.finish() if self._journal else None,
            elsewhere=self._elsewhere / scans,
            drift=self._drift.result() if self._drift else None,
        )
