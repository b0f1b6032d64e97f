"""`route` and `calibrate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import progress, show, table
from axpomcp_ros.files.errors import InputError, located, needs_extra

if TYPE_CHECKING:
    from axpomcp_ros.models.velocity import Velocity
    from axpomcp_ros.perception.sensing import Sensing

MapPath = Annotated[Path | None, Option("--map", metavar="MAP.yaml", help="The site's map, in Nav2's format.")]
PoseTopic = Annotated[str | None, Option(metavar="TOPIC|tf", help="Where a bag has the robot's poses, if in doubt.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="An observer parameter, such as map_frame=odom.")
]


def route(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A waypoint .csv, a Nav2 .geojson graph, or a bag.")],
    output: o.Output,
    nodes: Annotated[str, Option(metavar="ID,ID,...", help="The graph's nodes to pass, in order.")] = "",
    map_: MapPath = None,
    preview: Annotated[Path | None, Option(metavar="OUT.png", help="With --map, beside the output by default.")] = None,
    step: Annotated[float, Option(min=0.1, max=100, metavar="METRES", help="A subsegment's length, roughly.")] = 1.0,
    pose_topic: PoseTopic = None,
    changes: Changes = None,
    json: o.Json = False,
) -> None:
    """Make a model file for a route, with the paper's tables until it is calibrated."""
    from axpomcp_ros.files.schema import validate
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models.loading import load_velocity
    from axpomcp_ros.models.velocity import Velocity
    from axpomcp_ros.models.velocity_file import VelocityFile
    from axpomcp_ros.site import cutting, waypoints
    from axpomcp_ros.site.occupancy import load_map

    preview = preview or (output.with_name(f"{output.stem}_preview.png") if map_ else None)
    for path in filter(None, (output, preview)):
        require_writable(path, inputs=(source, map_ or source))
    if preview:
        with needs_extra("plots"):
            from axpomcp_ros.studies import figures, route_plot
    static, passed, kind = load_map(map_) if map_ else None, None, source.suffix.lower()
    with located(source):
        if nodes and kind not in (".geojson", ".json"):
            raise InputError("--nodes is for a route graph")
        if kind in (".geojson", ".json"):
            points, passed = waypoints.from_graph(source, nodes.replace(",", " ").split())
            segments = cutting.cut(points, step=step)
        elif source.is_dir() or kind in (".mcap", ".db3") or source.name == "metadata.yaml":
            with needs_extra("bags"):
                from axpomcp_ros.calibration.bags import Topics, driven_line
            points = driven_line(source, Topics(pose=pose_topic), _sensing(changes))
            segments = cutting.cut(points, step=step, tolerance=0.1)
        else:
            segments = cutting.cut(*waypoints.from_csv(source), step=step)
        paper = load_velocity("velocity").file.model_dump(exclude_none=True)
        model = Velocity(validate(VelocityFile, paper | {"calibrated": False, "segments": segments}), output.stem)

    if preview:
        figures.save(route_plot.draw_route(model, static), preview)
    model.file.save(output, heading="The tables are the paper's, not this site's. Run `axpomcp calibrate` next.")
    metres = round(float(model.lengths.sum()), 2)
    content = {"segments": len(segments), "subsegments": model.steps, "metres": metres, "nodes": passed}
    lines = [f"Through nodes {', '.join(passed)}." + " Choose others with --nodes." * (not nodes)] if passed else []
    lines += [f"{metres:g} m in {len(segments)} segments and {model.steps} subsegments, not calibrated."]
    wrote = f"Wrote {output}{f' and {preview}' if preview else ''}."
    show(json, content | {"preview": preview and str(preview)}, [*lines, wrote])


def calibrate(
    model: Annotated[str, Argument(metavar="MODEL", help="A model file with a route.")],
    bags: Annotated[list[Path], Argument(metavar="BAG...", help="Drives along the route, as MCAP or SQLite bags.")],
    output: o.Output,
    map_: MapPath = None,
    label: Annotated[
        list[str] | None, Option(metavar="SEGMENT=DIFFICULTY", help="A segment's difficulty during these drives.")
    ] = None,
    collision_topic: Annotated[str | None, Option(metavar="TOPIC", help="Marks collisions or near misses.")] = None,
    scan_topic: Annotated[str | None, Option(metavar="TOPIC", help="If a bag has several lasers.")] = None,
    pose_topic: PoseTopic = None,
    changes: Changes = None,
    json: o.Json = False,
) -> None:
    """Estimate a site's prior, observation table and collision table from recordings."""
    from axpomcp_ros.calibration import route_tables
    from axpomcp_ros.calibration.mixture import CONFIDENCE
    from axpomcp_ros.calibration.route_tally import Tally
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models.loading import load_velocity
    from axpomcp_ros.perception.observer import Observer
    from axpomcp_ros.site.occupancy import load_map

    with needs_extra("bags"):
        from axpomcp_ros.calibration.bags import Topics, read_bag

    world, settings, static = load_velocity(model), _sensing(changes), load_map(map_) if map_ else None
    Observer(world, settings)  # refuses a model with no route before any bag is read
    require_writable(output, inputs=(*bags, map_ or bags[0]))
    tally = Tally(world, _labels(label, world))
    with progress("Reading") as advance:

        def events(done: int, bag: Path) -> Iterator[Any]:
            for count, (share, event) in enumerate(
                read_bag(bag, Topics(pose_topic, scan_topic, collision_topic), settings)
            ):
                if count % 256 == 0:
                    advance((done + share) / len(bags))
                yield event

        for done, bag in enumerate(bags):
            with located(bag):
                tally.add_drive(events(done, bag), settings, static)
    result = route_tables.calibrate(tally, collisions=collision_topic is not None)

    rows = [
        (name, *(f"{e:.3g} ({lo:.3g} to {hi:.3g})" for e, lo, hi in row.T)) for name, row in result.intervals.items()
    ]
    lines = [
        f"{tally.steps:,} subsegments in {tally.runs:,} runs, {tally.unknown:,} of them unknown.",
        f"Estimates, with {CONFIDENCE:.0%} intervals:",
        *table([("", *world.states), *rows]),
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
        "indistinct": result.indistinct,
        "notes": result.notes,
    }
    show(json, content, [*lines, f"Wrote {output}."])


def _pairs(words: list[str] | None) -> dict[str, str]:
    pairs = {}
    for word in words or []:
        key, equals, value = word.partition("=")
        if not equals or key in pairs:
            raise InputError(f"'{word}' is not KEY=VALUE, or repeats a key")
        pairs[key] = value
    return pairs


def _sensing(changes: list[str] | None) -> "Sensing":
    from axpomcp_ros.files.schema import validate
    from axpomcp_ros.perception.sensing import Sensing

    with located("--set"):
        return validate(Sensing, _pairs(changes))


def _labels(words: list[str] | None, model: "Velocity") -> dict[int, int]:
    from axpomcp_ros.files.names import index_of

    segments = [str(segment) for segment in range(len(model.entries))]
    with located("--label"):
        return {
            index_of(s, segments, "segment"): index_of(d, model.states, "difficulty") for s, d in _pairs(words).items()
        }
