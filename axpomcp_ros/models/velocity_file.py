"""The keys of a velocity model file, and the checks that relate them."""

import itertools
import math
from typing import Annotated, Literal

from pydantic import Field, model_validator

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import listing, plain, require_distinct
from axpomcp_ros.files.schema import Name, NonNegative, Number, Positive, Probability, Schema
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.files.yaml_file import write_yaml
from axpomcp_ros.models.basis import Recorded
from axpomcp_ros.models.checks import check_prior, check_rising, check_row
from axpomcp_ros.models.model import MAX_STEPS

SensorTable = dict[Name, list[Probability]]
SUM_TOLERANCE = 0.011  # admits three entries of 0.33


class Speed(Schema):
    name: Name
    mps: Positive
    reward_per_metre: Number
    collision: list[Probability]
    observations: SensorTable | None = None


class Segment(Schema):
    lengths: Annotated[list[Positive], Field(min_length=1)]
    prior: list[NonNegative] | None = None
    path: Annotated[list[tuple[Number, Number]], Field(min_length=2)] | None = None


class Link(Schema):
    segments: tuple[int, int]
    same: Probability


class VelocityFile(Schema):
    kind: Literal["velocity"] = "velocity"
    format: Annotated[int, Field(ge=1, le=1)] = 1
    calibrated: bool = True
    discount: Annotated[float, Field(gt=0, le=1)]
    collision_penalty: NonNegative
    max_risk: Probability
    difficulties: Annotated[list[Name], Field(min_length=1, max_length=64)]
    prior: list[NonNegative]
    speeds: Annotated[list[Speed], Field(min_length=1, max_length=64)]
    observations: Annotated[SensorTable, Field(min_length=1, max_length=64)]
    segments: Annotated[list[Segment], Field(min_length=1)]
    links: Annotated[list[Link], Field(max_length=5000)] = []
    recorded: Recorded | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "VelocityFile":
        require_distinct(self.difficulties, "difficulties")
        require_distinct([speed.name for speed in self.speeds], "speeds")
        if "unknown" in map(plain, self.observations):
            raise InputError("observations: the name 'unknown' is kept for a missing observation")
        check_prior("prior", self.prior, self.difficulties)
        self._check_sensor("observations", self.observations)
        self._check_speeds()
        self._check_segments()
        self._check_links()
        return self

    def save(self, path: PathLike, *, heading: str = "") -> None:
        write_yaml(path, self.model_dump(exclude_none=True, exclude={"recorded": {"finds", "places"}}), heading=heading)

    def _check_sensor(self, key: str, table: SensorTable) -> None:
        if set(map(plain, table)) != set(map(plain, self.observations)):
            raise InputError(f"{key} has {listing(table)}, but the model observes {listing(self.observations)}")
        for name, row in table.items():
            check_row(f"{key}.{name}", row, self.difficulties)
        for difficulty, *column in zip(self.difficulties, *table.values(), strict=True):
            if abs(sum(column) - 1) > SUM_TOLERANCE:
                raise InputError(f"{key}: the entries for '{difficulty}' add up to {sum(column):g}, not 1")

    def _check_speeds(self) -> None:
        for i, speed in enumerate(self.speeds):
            check_row(f"speeds[{i}].collision", speed.collision, self.difficulties)
            if speed.observations is not None:
                self._check_sensor(f"speeds[{i}].observations", speed.observations)
        check_rising([speed.mps for speed in self.speeds])

    def _check_segments(self) -> None:
        if sum(len(segment.lengths) for segment in self.segments) > MAX_STEPS:
            raise InputError(f"segments has more than the limit of {MAX_STEPS:,} subsegments")
        for i, segment in enumerate(self.segments):
            if segment.prior is not None:
                check_prior(f"segments[{i}].prior", segment.prior, self.difficulties)
            if (segment.path is None) != (self.segments[0].path is None):
                raise InputError(f"segments[{i}].path: give a path for every segment or for none")
            if segment.path is None:
                continue
            metres = sum(itertools.starmap(math.dist, itertools.pairwise(segment.path)))
            if not math.isclose(metres, sum(segment.lengths), rel_tol=0.01):
                raise InputError(
                    f"segments[{i}].path is {metres:g} m long, but its lengths add up to {sum(segment.lengths):g}"
                )
            if i and math.dist(segment.path[0], (self.segments[i - 1].path or segment.path)[-1]) > 0.01:
                raise InputError(f"segments[{i}].path does not begin where the one before it ends")

    def _check_links(self) -> None:
        seen = set()
        for i, link in enumerate(self.links):
            first, second = sorted(link.segments)
            if not 0 <= first < second < len(self.segments):
                raise InputError(f"links[{i}].segments needs two different segments of 0 to {len(self.segments) - 1}")
            if (first, second) in seen:
                raise InputError(f"links[{i}] repeats an earlier link")
            seen.add((first, second))
