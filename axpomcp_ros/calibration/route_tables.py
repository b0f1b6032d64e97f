"""From a tally of recorded passes to a route's own tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from axpomcp_ros.calibration import mixture
from axpomcp_ros.calibration.route_tally import COLLIDED, FREE, NEAR_MISS, OBSTACLE, OUTCOMES, SAFE, RouteTally
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import plain
from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.models.velocity_file import VelocityFile

FEWEST_READINGS = 10
# A route's risks cannot tell how close clutter is, or whether it is a person. So at top speed, passing some is taken
# to be this much of a near miss.
CLUTTER = 0.1


@dataclass(frozen=True)
class Calibration:
    file: VelocityFile
    intervals: dict[str, np.ndarray]  # by table row: [(estimate, low, high), difficulty]
    indistinct: list[tuple[str, str]]  # neighbouring difficulties that the sensor data does not tell apart
    notes: list[str]


def calibrate(tally: RouteTally, *, collisions: bool, seed: int = 0) -> Calibration:
    """`collisions` says whether they were recorded. No risk is kept from the model."""
    model, readings = tally.model, tally.steps - tally.unknown
    if readings < FEWEST_READINGS:
        raise InputError(
            f"the recordings have {tally.steps} subsegments driven along the route, {readings} of them with enough "
            f"laser data; at least {FEWEST_READINGS} are needed{tally.breaks.advice}"
        )
    table = np.array([np.frombuffer(each.counts, np.int64).reshape(-1, len(OUTCOMES)) for each in tally.passes], float)
    # Speeds without a table of their own share the model's, which is None here.
    owners = [level if speed.observations else None for level, speed in enumerate(model.file.speeds)]
    sensors = {owner: table[:, [each == owner for each in owners]].sum(axis=1) for owner in owners}
    sensors = {owner: seen for owner, seen in sensors.items() if seen[:, [FREE, OBSTACLE]].any()}
    driven = int(np.flatnonzero(table.any(axis=(0, 2)))[-1]) + 1 if collisions else 0
    counts = mixture.Counts(
        events=np.column_stack([*(seen[:, OBSTACLE] for seen in sensors.values()), table[:, :driven, COLLIDED]]),
        others=np.column_stack([*(seen[:, FREE] for seen in sensors.values()), table[:, :driven, SAFE]]),
        repeats=np.array(list(tally.passes.values()), float),
        weights=np.array([each.weights for each in tally.passes]),
        shared=np.array([each.shared for each in tally.passes]),
        first_speed=len(sensors),
    )
    found = mixture.estimate(counts, np.random.default_rng(seed))
    rows = list(np.moveaxis(found.rates, 1, 0))

    content = model.file.model_dump(exclude_none=True)
    content.update(calibrated=True, prior=_rounded(found.prior[0]))
    near_misses = int(table[:, -1, NEAR_MISS] @ counts.repeats)
    content["recorded"] = {
        "metres": round(tally.metres),
        "minutes": round(tally.seconds / 60, 1),
        "near_misses": near_misses,
    }
    intervals = {"prior": found.prior}
    for owner, row in zip(sensors, rows, strict=False):
        target = content if owner is None else content["speeds"][owner]
        target["observations"] = _sensor_table(model.observations, row[0])
        intervals["obstacle" if owner is None else f"obstacle at {model.actions[owner]}"] = row
    risks = _near_miss_risks(model, table, mixture.passes_by_difficulty(counts, found.prior[0], found.rates[0]))
    for level, name in enumerate(model.actions[:driven]):
        intervals[f"collision at {name}"] = rows[len(sensors) + level]
        risks[level] = np.maximum(risks[level], rows[len(sensors) + level][0])
    risks = np.maximum.accumulate(np.maximum.accumulate(risks, axis=0), axis=1).clip(max=1)
    for speed, row in zip(content["speeds"], risks, strict=True):
        speed["collision"] = _rounded(row)

    apart = np.any([row[2, :-1] < row[1, 1:] for row in rows[: len(sensors)]], axis=0)
    indistinct = [(model.states[i], model.states[i + 1]) for i in np.flatnonzero(~apart)]
    return Calibration(validate(VelocityFile, content), intervals, indistinct, _notes(tally, indistinct, driven))


def _near_miss_risks(model: Velocity, table: np.ndarray, passes: np.ndarray) -> np.ndarray:
    """[speed, difficulty], by Laplace's rule. Nothing at the slowest speed counts as a near miss."""
    counts = np.tensordot(passes, table, 1)  # [difficulty, speed, outcome]
    steps, totals = counts[..., [SAFE, COLLIDED]].sum(axis=(1, 2)), counts.sum(axis=1)
    cluttered = (totals[:, OBSTACLE] + 1) / (totals[:, [FREE, OBSTACLE]].sum(axis=1) + 2)
    risks = (counts[..., NEAR_MISS].T + 1) / (steps + 2) + CLUTTER * np.outer(model.mps, cluttered) / model.mps[-1]
    risks[0] = 0
    return risks


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def _sensor_table(names: tuple[str, ...], obstacle: np.ndarray) -> dict[str, Any]:
    obstacle = obstacle.clip(1e-4, 1 - 1e-4).round(4)  # no reading is ever taken as proof
    return {name: (obstacle if plain(name) == "obstacle" else 1 - obstacle).round(4).tolist() for name in names}


def _notes(tally: RouteTally, indistinct: list[tuple[str, str]], driven: int) -> list[str]:
    notes = [
        f"The data cannot tell {a} from {b}: their intervals overlap. Record more, or label segments."
        for a, b in indistinct
    ]
    if undriven := tally.model.actions[max(driven, 1) :]:
        notes.append(
            f"The risks at {', '.join(undriven)} rest on near misses in the scans, with no collisions recorded."
        )
    if tally.breaks.breaks:
        notes.append(tally.breaks.breaks)
    if not tally.used_map:
        notes.append(
            "There was no map, so walls in the corridor counted as obstacles. Give --map if the robot has one."
        )
    return notes
