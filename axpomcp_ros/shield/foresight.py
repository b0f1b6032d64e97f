"""How fast the robot may go now, so that it is down to each of a site's own limits before that comes to hold."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from axpomcp_ros.models.braking import TICK, Braking
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.situation import FAR_AWAY, RADIUS, VX, VY, WALKS, WAY_POINTS, Situation, X, Y
from axpomcp_ros.models.trip import Progress
from axpomcp_ros.rules import formula
from axpomcp_ros.rules.limit_file import SpeedLimit, SpeedLimits
from axpomcp_ros.shield import causes
from axpomcp_ros.shield.decision import Objection

# The m/s by which somebody may leave their course. A walker's takes in the tracker's error.
WALKERS_CHANGE, STANDERS_CHANGE = 0.8, 0.35
SUSPECT = 0.3  # metres round what may be one leg, within which its owner is


class _Barrier(NamedTuple):
    metres: float  # from where the robot was at the report
    limit: SpeedLimit


class Foresight:
    """With no situation to judge by, every limit holds."""

    def __init__(self, model: Site, limits: SpeedLimits, braking: Braking, position_error: float) -> None:
        self.model, self.limits, self._position_error = model, limits, position_error
        self._braking = braking._replace(reaction_time=braking.reaction_time + TICK)  # until the next chance to brake
        self._binding = [limit for limit in limits.limits if limit.mps < model.mps[-1]]
        self._zones = [corners @ (1, 1j) for corners in limits.zones.values()]
        self._boxes = np.reshape([(each.min(axis=0), each.max(axis=0)) for each in limits.zones.values()], (-1, 2, 2))
        self.survey(None)

    def survey(self, progress: Progress | None) -> None:
        if not (progress and progress.situation and self._binding):
            self._barriers = [_Barrier(0.0, limit) for limit in self._binding]
            return
        way = _Way(progress.situation, self.model.mps[-1], self._braking, self._position_error)
        features = np.append(progress.features, np.zeros(len(self._zones)))
        low, high = np.tile(features, (2, WAY_POINTS, 1))
        for zone in way.among(self._boxes):
            column = len(progress.features) + zone
            low[:, column], high[:, column] = way.inside(self._zones[zone])
        self._barriers, people = [], self.model.feature_names.index("person_distance")
        for limit in self._binding:
            if limit.holds_on(progress.site):
                low[:, people], high[:, people] = way.person_distances(limit.mps)
                self._barriers.append(_Barrier(way.before(_may_hold(limit, low, high)), limit))

    def cap(self, driven: float) -> tuple[float, Objection | None]:
        """In m/s, once the robot has gone so many metres since the report."""
        cap, binding = math.inf, None
        for metres, limit in self._barriers:
            if (speed := max(limit.mps, self._braking.fastest(metres - driven, limit.mps))) < cap:
                cap, binding = speed, limit
        return cap, binding and Objection(causes.LIMIT, f"a limit says never to go {binding.clause}")


def _may_hold(limit: SpeedLimit, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """At each point of the way, for some features between the two bounds. A formula has no negation."""

    def at_best(comparison: formula.Comparison) -> np.ndarray:
        return comparison.holds(np.where(comparison.constant[:-1] > 0, high, low), {})

    return formula.combine(limit.when, at_best) if limit.when else np.ones(len(low), bool)


class _Way:
    """Places are complex numbers."""

    def __init__(self, now: Situation, top: float, braking: Braking, position_error: float) -> None:
        self._now, self._top, self._braking = now, top, braking
        self._metres = np.linspace(0, now.reach, WAY_POINTS)
        self._places, self._headings = now.way[:, :2] @ (1, 1j), np.exp(1j * (now.way[:, 2] - now.slip))
        self._outline = now.outline @ (1, 1j)
        # A base can swerve about as hard as it brakes. Beyond where it has stopped, the next report will tell.
        seconds = np.minimum(self._metres, braking.distance(top)) / top
        self._doubt = max(position_error, self._metres[1] / 2) + braking.deceleration * seconds**2 / 2
        self._distances: dict[float, tuple[np.ndarray, np.ndarray]] = {}

    def before(self, holds: np.ndarray) -> float:
        """The metres to the last point before the first at which something holds; or to the way's end."""
        return float(self._metres[max(int(holds.argmax()) - 1, 0) if holds.any() else -1])

    def among(self, boxes: np.ndarray) -> list[int]:
        """Those of [box, (least, most), (x, y)] that the robot may come to."""
        way, around = self._now.way[:, :2], self._doubt[-1] + np.abs(self._outline).max(initial=0)
        near = (boxes[:, 0] <= way.max(axis=0) + around) & (boxes[:, 1] >= way.min(axis=0) - around)
        return np.flatnonzero(near.all(axis=1)).tolist()

    def inside(self, zone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[point]: whether the robot's centre and corners are surely all in the zone, and whether any may be."""
        beyond = _beyond(zone, self._parts)
        return beyond.max(axis=1) < -self._doubt, beyond.min(axis=1) < self._doubt

    def person_distances(self, final: float) -> tuple[np.ndarray, np.ndarray]:
        """[point]: the least and the most, for a robot that is down to `final` m/s just as it gets there."""
        if final not in self._distances:
            people, seconds = self._now.people, self._seconds(final)[:, None]
            places = people[:, X] + 1j * people[:, Y] + (people[:, VX] + 1j * people[:, VY]) * seconds
            apart = self._from_the_robot(places) - people[:, RADIUS]
            doubt = np.where(people[:, WALKS] > 0, WALKERS_CHANGE, STANDERS_CHANGE) * seconds
            least, most = ((apart + sign * doubt).min(axis=1, initial=FAR_AWAY) for sign in (-1, 1))
            self._distances[final] = np.minimum(least, self._from_suspects).clip(0), most.clip(0)
        return self._distances[final]

    @cached_property
    def _from_suspects(self) -> np.ndarray:
        return (self._from_the_robot(self._now.suspects @ (1, 1j)) - SUSPECT).min(axis=1, initial=FAR_AWAY)

    def _from_the_robot(self, places: np.ndarray) -> np.ndarray:
        """[point, place]: from its outline, or from its centre if it has none."""
        own = (places - self._places[:, None]) / self._headings[:, None]
        return _beyond(self._outline, own) if len(self._outline) else np.abs(own)

    @cached_property
    def _parts(self) -> np.ndarray:
        return self._places[:, None] + np.outer(self._headings, np.append(self._outline, 0))

    def _seconds(self, final: float) -> np.ndarray:
        speeds = np.linspace(final, self._top, 8)
        metres, seconds = [0.0], [0.0]
        metres += [self._braking.distance(speed, final) for speed in speeds]
        seconds += [self._now.late + self._braking.seconds(speed, final) for speed in speeds]
        return np.interp(self._metres, metres, seconds) + (self._metres - metres[-1]).clip(0) / self._top


def _beyond(polygon: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The metres from its edge to each place; negative inside."""
    starts = places[..., None] - polygon
    ends, edges = np.roll(starts, -1, axis=-1), np.roll(polygon, -1) - polygon
    shares = ((starts * edges.conj()).real / np.maximum(np.abs(edges) ** 2, 1e-18)).clip(0, 1)
    turned = np.angle(ends * starts.conj()).sum(axis=-1)  # seen from inside, the edges make one whole turn
    return np.abs(starts - shares * edges).min(axis=-1) * np.where(np.abs(turned) > math.pi, -1, 1)
