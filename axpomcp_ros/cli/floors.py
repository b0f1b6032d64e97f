"""`site` and `route`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import show
from axpomcp_ros.files.errors import InputError, located, needs_extra


def site(
    map_: Annotated[Path, Argument(metavar="MAP.yaml", help="The floor, in Nav2's format.")],
    speeds: Annotated[
        str, Option(metavar="A,B,C", help="In m/s, from one that is safe anywhere to the robot's top speed.")
    ],
    output: o.Output,
    clearance: Annotated[
        float, Option(metavar="METRES", help="Nearer than this to the robot's centre line is a near miss.")
    ] = 0.5,
    deceleration: Annotated[float, Option(metavar="M/S2", help="That the base can be trusted to brake at.")] = 1.0,
    reaction_time: Annotated[float, Option(metavar="SECONDS", help="From a lower command to braking.")] = 0.2,
    max_risk: Annotated[
        float | None, Option(metavar="P", help="The most near misses in a metre, at any moment.  [default: 0.04]")
    ] = None,
    preview: Annotated[Path | None, Option(metavar="OUT.png", help="Beside the output by default.")] = None,
    json: o.Json = False,
) -> None:
    """Make a model file for a whole floor. Until it is calibrated, it permits only the slowest speed."""
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models.braking import Braking
    from axpomcp_ros.models.site_file import DEFAULT_MAX_RISK, SEGMENT
    from axpomcp_ros.site import floor
    from axpomcp_ros.site.occupancy import load_map
    from axpomcp_ros.site.preview import save_preview

    try:
        levels = [float(word) for word in speeds.replace(",", " ").split()]
    except ValueError:
        levels = []
    if len(levels) < 2 or levels != sorted(set(levels)):
        raise InputError(f"--speeds needs two or more rising numbers, such as 0.3,0.7,1.2, but is '{speeds}'")
    preview = preview or output.with_name(f"{output.stem}_preview.png")
    static = load_map(map_)
    for path in (output, preview):
        require_writable(path, inputs=(map_, static.image or map_))
    with located(map_):
        segments = floor.segments_of(static)
    braking = Braking(deceleration, reaction_time)
    max_risk = DEFAULT_MAX_RISK if max_risk is None else max_risk
    file = floor.new_site(static, floor.path_from(output, map_), levels, braking, clearance, max_risk)
    save_preview(static, segments, preview)
    file.save(output, heading="Not calibrated: record a slow drive, and run `axpomcp calibrate` next.")
    stopping = braking.distance(levels[-1])
    lines = [
        f"{len(segments):,} segments of {SEGMENT:g} by {SEGMENT:g} m, not calibrated.",
        f"At top speed the robot needs {stopping:.2f} m to stop.",
        f"Wrote {output} and {preview}.",
    ]
    show(json, {"segments": len(segments), "stopping_distance": stopping, "preview": str(preview)}, lines)


def route(
    source: Annotated[Path, Argument(metavar="SOURCE", help="A waypoint .csv, a Nav2 .geojson graph, or a bag.")],
    output: o.Output,
    nodes: Annotated[str, Option(metavar="ID,ID,...", help="The graph's nodes to pass, in order.")] = "",
    map_: o.MapPath = None,
    preview: Annotated[Path | None, Option(metavar="OUT.png", help="With --map, beside the output by default.")] = None,
    step: Annotated[float, Option(min=0.1, max=100, metavar="METRES", help="A subsegment's length, roughly.")] = 1.0,
    pose_topic: o.PoseTopic = None,
    changes: o.Changes = None,
    json: o.Json = False,
) -> None:
    """Make a model file for a route, with the paper's tables until it is calibrated."""
    from axpomcp_ros.files.schema import validate
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models import load_model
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
            points = driven_line(source, Topics(pose=pose_topic), o.sensing(changes))
            segments = cutting.cut(points, step=step, tolerance=0.1)
        else:
            segments = cutting.cut(*waypoints.from_csv(source), step=step)
        paper = load_model("velocity")
        assert isinstance(paper, Velocity)
        tables = paper.file.model_dump(exclude_none=True)
        model = Velocity(validate(VelocityFile, tables | {"calibrated": False, "segments": segments}), output.stem)

    if preview:
        figures.save(route_plot.draw_route(model, static), preview)
    model.file.save(output, heading="The tables are the paper's, not this site's. Run `axpomcp calibrate` next.")
    metres = round(float(model.lengths.sum()), 2)
    content = {"segments": len(segments), "subsegments": model.steps, "metres": metres, "nodes": passed}
    lines = [f"Through nodes {', '.join(passed)}." + " Choose others with --nodes." * (not nodes)] if passed else []
    lines += [f"{metres:g} m in {len(segments)} segments and {model.steps} subsegments, not calibrated."]
    wrote = f"Wrote {output}{f' and {preview}' if preview else ''}."
    show(json, content | {"preview": preview and str(preview)}, [*lines, wrote])
