"""From a bundled name or a path to a model."""

import logging
from pathlib import Path
from typing import Any

from axpomcp_ros.files.errors import InputError, located
from axpomcp_ros.files.names import index_of, plain, suggestion
from axpomcp_ros.files.python_file import defined_in, file_of
from axpomcp_ros.files.schema import validate
from axpomcp_ros.files.text import PathLike
from axpomcp_ros.files.yaml_file import read_yaml
from axpomcp_ros.models.model import Model
from axpomcp_ros.models.robot_file import RobotFile
from axpomcp_ros.models.rocksample import RockSample, RockSampleFile
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import (
    DEFAULT_BRAKING,
    DEFAULT_CLEARANCE,
    DEFAULT_MAX_RISK,
    FORMAT,
    SiteFile,
    first_day,
)
from axpomcp_ros.models.site_format_2 import migrated
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.models.velocity_file import VelocityFile

log = logging.getLogger(__name__)

BUNDLED = ("velocity", "look_first", "tiger", "rocksample_7_8")
KINDS = ("velocity", "site", "rocksample")


def load_model(source: PathLike, *, horizon: int | None = None) -> Model:
    """Reads a model.

    Args:
        source: A bundled name, a YAML model file, a robot file, a `.pomdp` file, or FILE.py:NAME. A Python file is run.
        horizon: The steps in a run, for a `.pomdp` file alone. A discount of 1 needs it.
    """
    with located(source):
        # Tabular models are imported on demand, which keeps SciPy out of the shield's process.
        if ".pomdp" in Path(str(source).lower()).suffixes[-2:]:
            from axpomcp_ros.models.pomdp_file import read_pomdp

            return read_pomdp(source, horizon)
        if horizon is not None:
            raise InputError("only a .pomdp file takes a horizon")
        if file_of(source).suffix == ".py":
            return _own_model(source)
        if source == "tiger":
            from axpomcp_ros.models.tabular import tiger

            return tiger()
        path = Path(__file__).parent / "bundled" / f"{source}.yaml" if source in BUNDLED else Path(source)
        if not path.suffix and not path.exists():
            raise InputError(f"no such file or bundled model; {suggestion(str(source), BUNDLED)}")
        content = read_yaml(path)
        key = next((key for key in content if key.lower() == "kind"), "kind")
        if not content.get(key) and "walls" in content:
            raise InputError("kind is missing; a site has the line `kind: site`")
        if not content.get(key) and _is_a_robot_file(set(map(plain, content))):
            return _floorless(validate(RobotFile, content), path.stem)
        content[key] = KINDS[index_of(str(content.get(key) or "velocity"), KINDS, "kind")]
        if content[key] == "rocksample":
            return RockSample(validate(RockSampleFile, content), path.stem)
        if content[key] == "site":
            return Site(_site_file(content, path), path.stem, path.expanduser().resolve().parent)
        return Velocity(validate(VelocityFile, content), path.stem)


def _site_file(content: dict[str, Any], path: Path) -> SiteFile:
    """Format 2 could leave its number out, but always had `sights`."""
    keys = {plain(key): value for key, value in content.items()}
    if str(keys.get("format", 2 if "sights" in keys else FORMAT)).removesuffix(".0") != "2":
        return validate(SiteFile, content)
    file, change = migrated(content)
    log.warning("%s: %s", path, change)
    return file.model_copy(update={"migrated_as": Site(file).fingerprint})


def _is_a_robot_file(keys: set[str]) -> bool:
    """A route has speeds too, but none of its other keys."""
    return keys == {"speeds"} or (
        "segments" not in keys and not keys.isdisjoint(RobotFile.model_fields.keys() - {"speeds"})
    )


def _floorless(robot: RobotFile, name: str) -> Site:
    """It has the fingerprint of any site that `axpomcp site --robot` makes, so they share their rules."""
    if not robot.speeds:
        raise InputError("a robot file that serves as the model needs speeds, such as `speeds: [0.3, 0.7, 1.2]`")
    braking, clearance = DEFAULT_BRAKING._replace(**robot.braking), robot.clearance or DEFAULT_CLEARANCE
    return Site(first_day(robot.speeds, braking, clearance, DEFAULT_MAX_RISK), name, robot_file=robot)


def _own_model(source: PathLike) -> Model:
    """The name may also be that of a function which makes the model."""
    found = defined_in(source, "model")
    model = found() if callable(found) else found
    if not isinstance(model, Model):
        raise InputError(f"is of the type {type(model).__name__}, not a model such as a Tabular or a Simulated")
    return model


def load_speed_model(source: PathLike) -> SpeedModel:
    model = load_model(source)
    if not isinstance(model, SpeedModel):
        raise InputError(f"{source}: a robot needs a velocity model or a site, with speeds and segments")
    return model
