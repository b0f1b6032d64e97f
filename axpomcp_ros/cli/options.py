"""The arguments and options that several commands share."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from axpomcp_ros.files.errors import InputError, located

if TYPE_CHECKING:
    from axpomcp_ros.perception.sensing import Sensing
    from axpomcp_ros.planning.settings import Settings


class SearchKind(str, Enum):
    tuned = "tuned"
    textbook = "textbook"


ModelName = Annotated[
    str,
    Argument(
        metavar="MODEL", help="velocity, look_first, tiger, rocksample_7_8, a .yaml or .pomdp file, or FILE.py:NAME."
    ),
]
TemplateName = Annotated[str, Argument(metavar="TEMPLATE", help="auto, default, paper, tiger, or a YAML file.")]
Comparisons = Annotated[
    int | None, Option(min=1, max=100, metavar="N", help="With auto: the best formulas of up to this size.")
]
OwnPolicy = Annotated[
    str | None, Option("--policy", metavar="FILE.py:NAME", help="A function of your own, in place of the planner.")
]
Output = Annotated[Path, Option("--output", "-o", help="Where to write the result.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
Horizon = Annotated[int | None, Option(help="Steps in a run of a .pomdp model; needed if its discount is 1.")]
Search = Annotated[SearchKind, Option(case_sensitive=False, help="textbook is Silver and Veness's POMCP.")]
Simulations = Annotated[
    int | None, Option(help="For each decision.  [default: 2048, 256 on a site; no limit with --seconds]")
]
Seconds = Annotated[float | None, Option(help="A time budget for each decision.")]
Exploration = Annotated[float | None, Option(help="UCB1's constant.  [default: scaled from the model]")]
Seed = Annotated[int, Option(min=0, max=2**63 - 1, show_default=True, metavar="S", help="Fixes the result.")]
Jobs = Annotated[int, Option(min=1, max=256, metavar="N", help="Processes to use. The result is the same.")]
Tolerance = Annotated[
    float,
    Option(min=0, max=1, metavar="H", help="Permit within this Hellinger distance of a rule. max_risk still holds."),
]
MapPath = Annotated[Path | None, Option("--map", metavar="MAP.yaml", help="The route's map, in Nav2's format.")]
PoseTopic = Annotated[str | None, Option(metavar="TOPIC|tf", help="Where a bag has the robot's poses, if in doubt.")]
ScanTopic = Annotated[
    str | None, Option(metavar="TOPIC,...", help="A bag's lasers and clouds, if not all are to be read.")
]
Namespace = Annotated[str | None, Option(metavar="NAME", help="Whose topics to read, if a bag has several robots.")]
ScanOffset = Annotated[
    float | None,
    Option(min=-1e10, max=1e10, metavar="SECONDS", help="Added to the scans' stamps, if their clock was off."),
]
Robot = Annotated[
    Path | None, Option(metavar="ROBOT.yaml", help="The robot file from `axpomcp nav2`. Other options win over it.")
]
Limits = Annotated[Path | None, Option(metavar="LIMITS.yaml", help="The site's own speed limits.")]
Sites = Annotated[
    list[Path] | None, Option("--site", metavar="SITE.yaml", help="That of another floor. It may be repeated.")
]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="An observer parameter, such as map_frame=odom.")
]


def pairs(words: list[str] | None) -> dict[str, str]:
    found = {}
    for word in words or []:
        key, equals, value = word.partition("=")
        if not equals or key in found:
            raise InputError(f"'{word}' is not KEY=VALUE, or repeats a key")
        found[key] = value
    return found


def own_policy(source: str) -> Any:
    from axpomcp_ros.files.python_file import defined_in

    with located(source):
        return defined_in(source, "policy")


def sensing(changes: list[str] | None, robot: Path | None) -> "Sensing":
    from axpomcp_ros.files.schema import validate
    from axpomcp_ros.models.robot_file import load_robot
    from axpomcp_ros.perception.sensing import Sensing

    known = load_robot(robot).sensing
    with located("--set"):
        return validate(Sensing, known | pairs(changes))


def settings(
    search: SearchKind, simulations: int | None, seconds: float | None, exploration: float | None
) -> "Settings":
    from axpomcp_ros.files.schema import validate
    from axpomcp_ros.planning.settings import Settings

    given = {"search": search.value, "simulations": simulations, "seconds": seconds, "exploration": exploration}
    return validate(Settings, given)


def map_files(*maps: Path | None) -> list[Path]:
    """The files of these maps, which no output may replace."""
    if not any(maps):
        return []
    from axpomcp_ros.site.map_file import files_of_map

    return [file for path in maps if path for file in files_of_map(path)]
