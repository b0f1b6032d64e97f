"""`site` and `route`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import show
from axpomcp_ros.files.errors import InputError, located, needs_extra
from axpomcp_ros.files.names import listing


def site(
    map_: Annotated[Path, Argument(metavar="MAP.yaml", help="The floor, in Nav2's format.")],
    output: o.Output,
    robot: o.Robot = None,
    speeds: Annotated[
        str | None, Option(metavar="A,B,C", help="In m/s, from one that is safe anywhere to the robot's top speed.")
    ] = None,
    clearance: Annotated[
        float | None,
        Option(metavar="METRES", help="Nearer than this to the robot's centre line is a near miss.  [default: 0.5]"),
    ] = None,
    deceleration: Annotated[
        float | None, Option(metavar="M/S2", help="That the base can be trusted to brake at.  [default: 1]")
    ] = None,
    reaction_time: Annotated[
        float | None, Option(metavar="SECONDS", help="From a lower command to braking.  [default: 0.2]")
    ] = None,
    max_risk: Annotated[
        float | None, Option(metavar="P", help="The most near misses in a metre, at any moment.  [default: 0.04]")
    ] = None,
    preview: Annotated[Path | None, Option(metavar="OUT.png", help="Beside the output by default.")] = None,
    json: o.Json = False,
) -> None:
    """Make a model file for a whole floor. A robot can drive with it at once."""
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models.braking import Braking
    from axpomcp_ros.models.robot_file import load_robot
    from axpomcp_ros.models.site import Site
    from axpomcp_ros.models.site_file import DEFAULT_BRAKING, DEFAULT_CLEARANCE, DEFAULT_MAX_RISK, SEGMENT
    from axpomcp_ros.nav2.disagreements import disagreements
    from axpomcp_ros.site import floor
    from axpomcp_ros.site.map_file import load_map
    from axpomcp_ros.site.preview import save_preview

    known = load_robot(robot)
    levels = _levels(speeds, known.speeds)
    clearance = _first(clearance, known.clearance, DEFAULT_CLEARANCE)
    stated = DEFAULT_BRAKING._replace(**known.braking)
    braking = Braking(_first(deceleration, stated.deceleration), _first(reaction_time, stated.reaction_time))
    max_risk = _first(max_risk, DEFAULT_MAX_RISK)
    preview = preview or output.with_name(f"{output.stem}_preview.png")
    static = load_map(map_)
    for path in (output, preview):
        require_writable(path, inputs=(*o.map_files(map_), robot or map_))
    with located(map_):
        segments = floor.segments_of(static)
    file = floor.new_site(static, floor.path_from(output, map_), levels, braking, clearance, max_risk)
    save_preview(static, segments, preview)
    file.save(output, heading="Every place is taken to be busy, until `axpomcp calibrate` has seen it.")
    stopping, notes = braking.distance(levels[-1]), disagreements(known, Site(file, output.stem, output.parent))
    lines = [
        f"{len(segments):,} segments of {SEGMENT:g} by {SEGMENT:g} m, all taken to be busy.",
        f"At top speed the robot needs {stopping:.2f} m to stop.",
        *notes,
        f"Wrote {output} and {preview}.",
    ]
    content = {"segments": len(segments), "stopping_distance": stopping, "preview": str(preview), "notes": notes}
    show(json, content, lines)


def _first(*values: float | None) -> float:
    return next(value for value in values if value is not None)


def _levels(option: str | None, known: list[float] | None) -> list[float]:
    if option is None and known is None:
        raise InputError("give --speeds, such as 0.3,0.7,1.2, or a robot file that has speeds with --robot")
    try:
        levels = known or [] if option is None else [float(word) for word in option.replace(",", " ").split()]
    except ValueError:
        levels = []
    if len(levels) < 2 or levels != sorted(set(levels)):
        name, found = ("the robot file's speeds", known) if option is None else ("--speeds", option)
        raise InputError(f"{name} needs two or more rising numbers, such as 0.3,0.7,1.2, but is '{found}'")
    return levels


def route(
    source: Annotated[
        Path, Argument(metavar="SOURCE", help="Waypoints as .csv or .yaml, a Nav2 .geojson graph, or a bag.")
    ],
    output: o.Output,
    nodes: Annotated[str, Option(metavar="ID,ID,...", help="The graph's nodes to pass, in order.")] = "",
    map_: o.MapPath = None,
    preview: Annotated[Path | None, Option(metavar="OUT.png", help="With --map, beside the output by default.")] = None,
    step: Annotated[float, Option(min=0.1, max=100, metavar="METRES", help="A subsegment's length, roughly.")] = 1.0,
    pose_topic: o.PoseTopic = None,
    namespace: o.Namespace = None,
    robot: o.Robot = None,
    changes: o.Changes = None,
    json: o.Json = False,
) -> None:
    """Make a model file for a route, with the paper's tables until it is calibrated."""
    from axpomcp_ros.bags.finding import is_bag, recordings
    from axpomcp_ros.files.schema import validate
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models import load_model
    from axpomcp_ros.models.robot_file import load_robot
    from axpomcp_ros.models.velocity import Velocity
    from axpomcp_ros.models.velocity_file import VelocityFile
    from axpomcp_ros.nav2.disagreements import disagreements
    from axpomcp_ros.site import cutting
    from axpomcp_ros.site.map_file import load_map
    from axpomcp_ros.site.route import Route
    from axpomcp_ros.site.waypoints import read_waypoints

    preview = preview or (output.with_name(f"{output.stem}_preview.png") if map_ else None)
    for path in filter(None, (output, preview)):
        require_writable(path, inputs=(source, *o.map_files(map_)))
    if preview:
        with needs_extra("plots"):
            from axpomcp_ros.studies import figures, route_plot
    static, passed, kind = load_map(map_) if map_ else None, None, source.suffix.lower()
    settings, unused = o.sensing(changes, robot), ""
    drives = recordings([source]) if is_bag(source) else []
    with located(source):
        if nodes and kind not in (".geojson", ".json"):
            raise InputError("--nodes is for a route graph")
        if kind in (".geojson", ".json"):
            from axpomcp_ros.site.graph_file import from_graph

            points, passed = from_graph(source, nodes.replace(",", " ").split(), settings.map_frame)
            segments = cutting.cut(points, step=step)
        elif drives:
            with needs_extra("bags"):
                from axpomcp_ros.bags.reading import driven_line
                from axpomcp_ros.bags.topics import Choices
            points = driven_line(drives[0], Choices(pose=pose_topic, namespace=namespace), settings)
            segments = cutting.cut(points, step=step, tolerance=0.1)
        else:
            found = read_waypoints(source)
            segments = cutting.cut(found.points, found.breaks, step=step)
            if found.unused and found.breaks is None:
                unused = f"Cut at corners, since no column is named 'segment'. Not used: {listing(found.unused)}."
        paper = load_model("velocity")
        assert isinstance(paper, Velocity)
        tables = paper.file.model_dump(exclude_none=True)
        model = Velocity(validate(VelocityFile, tables | {"calibrated": False, "segments": segments}), output.stem)
        if static:
            Route(model).require_clear(static)

    if preview:
        figures.save(route_plot.draw_route(model, static), preview)
    model.file.save(output, heading="The tables are the paper's, not this site's. Run `axpomcp calibrate` next.")
    metres = round(float(model.lengths.sum()), 2)
    advice = "" if nodes else " Choose others with --nodes."
    content = {"segments": len(segments), "subsegments": model.steps, "metres": metres, "nodes": passed}
    lines = [f"Through nodes {', '.join(passed)}.{advice}"] if passed else []
    lines += [f"{metres:g} m in {len(segments)} segments and {model.steps} subsegments, not calibrated."]
    notes = ([unused] if unused else []) + disagreements(load_robot(robot), model)
    wrote = f"Wrote {output}{f' and {preview}' if preview else ''}."
    show(json, content | {"preview": preview and str(preview), "notes": notes}, [*lines, *notes, wrote])
