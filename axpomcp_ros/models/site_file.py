"""The keys of a site file, and the checks that relate them."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, model_validator

from axpomcp_ros.files.errors import InputError
from axpomcp_ros.files.names import require_distinct
from axpomcp_ros.files.schema import Name, NonNegative, Number, Probability, Schema, validate
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.files.yaml_file import write_yaml
from axpomcp_ros.models.basis import Recorded
from axpomcp_ros.models.braking import Braking
from axpomcp_ros.models.checks import check_prior, check_rising, check_row
from axpomcp_ros.models.trip import SIGHTS

FORMAT = 3
DEFAULT_MAX_RISK = 0.04  # near misses in a metre
MAX_SEGMENTS, MAX_SEEN = 100_000, 5000
SEGMENT = 2.0  # metres; segments are the squares of a grid that has a corner at the map frame's origin
DEFAULT_CLEARANCE, DEFAULT_BRAKING = 0.5, Braking(1.0, 0.2)
# The difficulties, and the chance that a look finds somebody in each. Calibration keeps them.
BUSY = {"clear": 0.002, "light": 0.1, "heavy": 0.5}
NEVER_SEEN = [0, 0, 1]  # a look from the robot does not show what is round the corner, so none changes this
_ROWS = 1 << 32


def segment_at(x: float, y: float) -> int:
    """The id of the segment at a place. It depends on nothing else, so it survives any edit of the map."""
    return int(x // SEGMENT) * _ROWS + int(y // SEGMENT)


def centre_of(segment: int) -> tuple[float, float]:
    column, row = divmod(segment + _ROWS // 2, _ROWS)
    return (column + 0.5) * SEGMENT, (row - _ROWS // 2 + 0.5) * SEGMENT


class SiteSpeed(Schema):
    name: Name
    mps: Annotated[float, Field(ge=0.01, le=10)]


class Weighing(Schema):
    """What `calibrate` needs to weigh what is added next, and to count it once."""

    newest: Number | None = None  # the stamp as of which the visits count
    busiest: Probability = 0.0  # the share of the looks that find somebody, in a busy hour
    seen: Annotated[list[tuple[Name, int, int]], Field(max_length=MAX_SEEN)] = []  # runs, with a first and last number


class SiteFile(Schema):
    kind: Literal["site"] = "site"
    format: Annotated[int, Field(ge=FORMAT, le=FORMAT)] = FORMAT
    map: str  # from this file's folder; empty if there is no floor
    walls: str  # the map's fingerprint
    max_risk: Annotated[float, Field(ge=1e-6, le=1)]
    clearance: Annotated[float, Field(ge=0.05, le=5)]
    deceleration: Annotated[float, Field(ge=0.05, le=50)]
    reaction_time: Annotated[float, Field(ge=0, le=5)]
    difficulties: Annotated[list[Name], Field(min_length=1, max_length=8)]
    busy: list[Annotated[float, Field(gt=0, lt=1)]]  # the chance that a look at a segment finds somebody
    speeds: Annotated[list[SiteSpeed], Field(min_length=2, max_length=16)]
    prior: list[NonNegative]  # of a segment that is not listed
    segments: Annotated[list[list[Number]], Field(max_length=MAX_SEGMENTS)] = []  # x, y, and visits by difficulty
    recorded: Recorded | None = None
    weighing: Weighing | None = None
    slowest_only: bool = False  # until it is calibrated
    former_fingerprint: str | None = None  # in rule files that were made for it in format 2
    migrated_as: str | None = None  # its own fingerprint then; those rules hold only while it still has that

    @property
    def states(self) -> list[str]:
        return [f"{sight}_{difficulty}" for sight in SIGHTS for difficulty in self.difficulties]

    @model_validator(mode="after")
    def _consistent(self) -> "SiteFile":
        require_distinct([*SIGHTS, *self.difficulties], "difficulties, with the sights,")
        require_distinct([speed.name for speed in self.speeds], "speeds")
        check_rising([speed.mps for speed in self.speeds])
        check_row("busy", self.busy, self.difficulties)
        check_prior("prior", self.prior, self.difficulties)
        self._check_segments()
        return self

    def save(self, path: PathLike, *, heading: str = "") -> None:
        unset = None if self.slowest_only else {"slowest_only"}
        write_yaml(path, self.model_dump(mode="json", exclude_none=True, exclude=unset), heading=heading)

    def _check_segments(self) -> None:
        seen = set()
        for i, row in enumerate(self.segments):
            check_prior(f"segments[{i}], after its x and y,", row[2:], self.difficulties)
            if min(row[2:]) < 0:
                raise InputError(f"segments[{i}] has a negative weight")
            if segment_at(*row[:2]) in seen:
                raise InputError(f"segments[{i}] is in the same {SEGMENT:g} m square as an earlier one")
            seen.add(segment_at(*row[:2]))


def first_day(speeds: Sequence[float], braking: Braking, clearance: float, max_risk: float) -> SiteFile:
    """With no floor."""
    names = {2: ["slow", "fast"], 3: ["slow", "medium", "fast"]}.get(len(speeds))
    names = names or ["slow", *(f"speed{level}" for level in range(1, len(speeds) - 1)), "fast"]
    content = {
        "map": "",
        "walls": "",
        "max_risk": max_risk,
        "clearance": clearance,
        **braking._asdict(),
        "difficulties": list(BUSY),
        "busy": list(BUSY.values()),
        "speeds": [{"name": name, "mps": mps} for name, mps in zip(names, speeds, strict=False)],
        "prior": NEVER_SEEN,
    }
    return validate(SiteFile, content)
