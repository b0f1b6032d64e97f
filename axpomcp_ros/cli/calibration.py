"""`calibrate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import progress, show, table
from axpomcp_ros.files.errors import InputError, located, needs_extra

if TYPE_CHECKING:
    from axpomcp_ros.models.site import Site
    from axpomcp_ros.models.velocity import Velocity

Reader = Callable[[Any], None]  # adds every bag to a tally
Report = tuple[dict[str, Any], list[str]]  # as JSON, and as lines


def calibrate(
    model: Annotated[str, Argument(metavar="MODEL", help="A site, or a model file with a route.")],
    bags: Annotated[
        list[Path], Argument(metavar="BAG...", help="Drives at any speed: their scans, or on a site their journals.")
    ],
    output: o.Output,
    map_: o.MapPath = None,
    label: Annotated[
        list[str] | None,
        Option(metavar="SEGMENT=DIFFICULTY", help="On a route, a segment's difficulty in these drives."),
    ] = None,
    collision_topic: Annotated[str | None, Option(metavar="TOPIC", help="Marks collisions or near misses.")] = None,
    scan_topic: o.ScanTopic = None,
    pose_topic: o.PoseTopic = None,
    namespace: o.Namespace = None,
    scan_offset: o.ScanOffset = None,
    robot: o.Robot = None,
    changes: o.Changes = None,
    json: o.Json = False,
) -> None:
    """Learn how busy each place is from recordings; on a route, the risk of each speed too."""
    from axpomcp_ros.bags.finding import recordings
    from axpomcp_ros.calibration.changes import changes_between
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models.loading import load_speed_model
    from axpomcp_ros.models.robot_file import load_robot
    from axpomcp_ros.models.site import Site
    from axpomcp_ros.models.velocity import Velocity
    from axpomcp_ros.nav2.disagreements import disagreements
    from axpomcp_ros.perception.courses import course_of
    from axpomcp_ros.site.floor import map_of
    from axpomcp_ros.site.map_file import load_map

    with needs_extra("bags"):
        from axpomcp_ros.bags.journals import is_light, journal_entries
        from axpomcp_ros.bags.reading import read_bag
        from axpomcp_ros.bags.topics import Choices

    world, settings, static = load_speed_model(model), o.sensing(changes, robot), load_map(map_) if map_ else None
    # A model with no route, or no map, is refused before any bag is read.
    own_map = map_of(world) if isinstance(world, Site) else course_of(world, settings).map
    if own_map and static and not static.fit_to(own_map):
        raise InputError(f"--map: {map_} is not the map that {model} was made from; a site needs no --map")
    maps = o.map_files(map_, world.map_path)
    drives, known = recordings(bags), load_robot(robot)
    choices = Choices(pose_topic, scan_topic, collision_topic, namespace, scan_offset, known if robot else None)
    require_writable(output, inputs=(*bags, *maps, *(part for drive in drives for part in drive.parts)))

    notes = disagreements(known, world)

    def read(tally: Any) -> None:
        for drive in drives:
            with located(drive.name), progress(f"Reading {drive.name}") as advance:
                if isinstance(world, Site) and is_light(drive):
                    tally.add_journal(journal_entries(drive))
                else:
                    tally.add_drive(read_bag(drive, choices, settings, on_progress=advance), settings, static)
        if collision_topic and not tally.marks:
            notes.append(f"Nothing was marked on {collision_topic}. It may be dead, so its silence lowers no risk.")

    if isinstance(world, Site):
        if label:
            raise InputError("--label is for routes; on a site, edit the segment's prior in the calibrated file")
        content, lines = _site(world, read, output)
    else:
        assert isinstance(world, Velocity)
        content, lines = _route(world, read, output, label, collisions=collision_topic is not None)
    changed = changes_between(world, load_speed_model(output))
    content |= {"notes": content["notes"] + notes, "changes": changed}
    lines += [*notes, "What changed:", *(f"  {line}" for line in changed)] if changed else notes
    show(json, content, [*lines, f"Wrote {output}."])


def _site(model: "Site", read: Reader, output: Path) -> Report:
    from axpomcp_ros.calibration import site_tables
    from axpomcp_ros.calibration.site_tally import SiteTally
    from axpomcp_ros.calibration.weighing import busy_share
    from axpomcp_ros.site.floor import path_from

    tally = SiteTally(model)
    read(tally)
    file, notes = site_tables.calibrate(tally), site_tables.notes(tally)
    visits, scans = tally.visits, f"{tally.scans:,} scans, " if tally.scans else ""
    seen, busy = len({segment for segment, *_ in visits}), busy_share(visits)
    lines = [
        f"{tally.metres:,.0f} m driven, {scans}{seen:,} segments seen.",
        f"Somebody was about in {busy:.1%} of the looks. The site now knows {len(file.segments):,} segments.",
        *notes,
    ]
    assert model.map_path
    file.model_copy(update={"map": path_from(output, model.map_path)}).save(output, heading="\n".join(lines))
    return {"metres": tally.metres, "scans": tally.scans, "segments": seen, "busy": busy, "notes": notes}, lines


def _route(model: "Velocity", read: Reader, output: Path, labels: list[str] | None, *, collisions: bool) -> Report:
    from axpomcp_ros.calibration import route_tables
    from axpomcp_ros.calibration.mixture import CONFIDENCE
    from axpomcp_ros.calibration.route_tally import RouteTally
    from axpomcp_ros.files.names import index_of

    segments = [str(segment) for segment in range(len(model.entries))]
    with located("--label"):
        known = {
            index_of(segment, segments, "segment"): index_of(difficulty, model.states, "difficulty")
            for segment, difficulty in o.pairs(labels).items()
        }
    tally = RouteTally(model, known)
    read(tally)
    result = route_tables.calibrate(tally, collisions=collisions and tally.marks > 0)
    rows = [
        (name, *(f"{e:.3g} ({lo:.3g} to {hi:.3g})" for e, lo, hi in row.T)) for name, row in result.intervals.items()
    ]
    rows += [(f"risk at {speed.name}", *(f"{risk:.3g}" for risk in speed.collision)) for speed in result.file.speeds]
    lines = [
        f"{tally.steps:,} subsegments in {tally.runs:,} runs, {tally.unknown:,} of them unknown.",
        f"Estimates, with {CONFIDENCE:.0%} intervals:",
        *table([("", *model.states), *rows]),
        *result.notes,
    ]
    result.file.save(output, heading="\n".join(lines))
    content = {
        "runs": tally.runs,
        "subsegments": tally.steps,
        "unknown": tally.unknown,
        "confidence": CONFIDENCE,
        "estimates": {name: row[0].tolist() for name, row in result.intervals.items()},
        "intervals": {name: row[1:].T.tolist() for name, row in result.intervals.items()},
        "risks": {speed.name: speed.collision for speed in result.file.speeds},
        "indistinct": result.indistinct,
        "notes": result.notes,
    }
    return content, lines
