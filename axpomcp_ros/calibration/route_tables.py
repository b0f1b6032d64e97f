"""From a tally of recorded passes to a site's own tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from axpomcp_ros.calibration import mixture
from axpomcp_ros.calibration.route_tally import COLLIDED, FREE, OBSTACLE, SAFE, Tally
from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import plain
from axpomcp_ros.files.schema import validate
from axpomcp_ros.models.velocity_file import VelocityFile

FEWEST_READINGS = 10


@dataclass(frozen=True)
class Calibration:
    file: VelocityFile
    intervals: dict[str, np.ndarray]  # by table row: [(estimate, low, high), difficulty]
    indistinct: list[tuple[str, str]]  # neighbouring difficulties that the sensor data does not tell apart
    notes: list[str]


def calibrate(tally: Tally, *, collisions: bool, seed: int = 0) -> Calibration:
    """`collisions` says whether they were recorded. What the drives show nothing about is kept from the model."""
    model, readings = tally.model, tally.steps - tally.unknown
    if readings < FEWEST_READINGS:
        raise InputError(
            f"the recordings have {tally.steps} subsegments driven along the route, {readings} of them with enough "
            f"laser data; at least {FEWEST_READINGS} are needed. Are the poses in the route's frame?"
        )
    table = np.array([np.frombuffer(each.counts, np.int64).reshape(-1, 4) for each in tally.passes], float)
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
    intervals = {"prior": found.prior}
    for owner, row in zip(sensors, rows, strict=False):
        target = content if owner is None else content["speeds"][owner]
        target["observations"] = _sensor_table(model.observations, row[0])
        intervals["obstacle" if owner is None else f"obstacle at {model.actions[owner]}"] = row
    floor = np.zeros(len(model.states))
    for level, speed in enumerate(content["speeds"] if collisions else []):
        if level < driven:
            intervals[f"collision at {speed['name']}"] = rows[len(sensors) + level]
        risks = rows[len(sensors) + level][0] if level < driven else np.maximum.accumulate(speed["collision"])
        speed["collision"] = _rounded(floor := np.maximum(floor, risks))

    apart = np.any([row[2, :-1] < row[1, 1:] for row in rows[: len(sensors)]], axis=0)
    indistinct = [(model.states[i], model.states[i + 1]) for i in np.flatnonzero(~apart)]
    return Calibration(validate(VelocityFile, content), intervals, indistinct, _notes(tally, indistinct, driven))


def _rounded(values: np.ndarray) -> list[float]:
    return [float(f"{value:.4g}") for value in values]


def _sensor_table(names: tuple[str, ...], obstacle: np.ndarray) -> dict[str, Any]:
    obstacle = obstacle.clip(1e-4, 1 - 1e-4).round(4)  # no reading is ever taken as proof
    return {name: (obstacle if plain(name) == "obstacle" else 1 - obstacle).round(4).tolist() for name in names}


def _notes(tally: Tally, indistinct: list[tuple[str, str]], driven: int) -> list[str]:
    notes = [
        f"The data cannot tell {a} from {b}: their intervals overlap. Record more, or label segments."
        for a, b in indistinct
    ]
    if not driven:
        notes.append("No --collision-topic was given, so the collision table is still the model's assumption.")
    elif undriven := tally.model.actions[driven:]:
        notes.append(
            f"Nothing was driven at {', '.join(undriven)}: those risks are the model's, raised to the slower speed's."
        )
    if not tally.used_map:
        notes.append(
            "There was no map, so walls in the corridor counted as obstacles. Give --map if the robot has one."
        )
    return notes
