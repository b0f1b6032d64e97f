"""`replay`."""

import contextlib
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import progress, show, table
from axpomcp_ros.files.errors import InputError, located, needs_extra

if TYPE_CHECKING:
    from axpomcp_ros.studies.outcomes import Outcome

MAX_RISKS = (0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.2)  # of the trade-off


def replay(
    model: Annotated[str, Argument(metavar="MODEL", help="A site, a robot file, or a model file with a route.")],
    bag: Annotated[Path, Argument(metavar="BAG", help="A drive at any speed.")],
    rules: Annotated[str, Option(metavar="FILE|none", help="With none, braking and max_risk alone apply.")] = "none",
    limits: o.Limits = None,
    sites: o.Sites = None,
    max_risk: Annotated[float | None, Option(min=1e-6, max=1, metavar="P", help="In place of the model's.")] = None,
    trace: Annotated[Path | None, Option(metavar="OUT.csv", help="Every change of the cap: where, and why.")] = None,
    trade_off: Annotated[
        Path | None, Option(metavar="OUT.png", help="Also try a range of max_risk: a table, and this plot.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="OUT.html", help="One self-contained page, with maps and the trade-off.")
    ] = None,
    map_: o.MapPath = None,
    scan_topic: o.ScanTopic = None,
    pose_topic: o.PoseTopic = None,
    namespace: o.Namespace = None,
    scan_offset: o.ScanOffset = None,
    robot: o.Robot = None,
    changes: o.Changes = None,
    json: o.Json = False,
) -> None:
    """Say how much slower and how much safer the shield would have made a recorded drive."""
    from axpomcp_ros.bags.finding import recordings
    from axpomcp_ros.driving.driver import Driver
    from axpomcp_ros.files.text import replacing, require_writable
    from axpomcp_ros.models.loading import load_speed_model
    from axpomcp_ros.models.robot_file import RobotFile, load_robot
    from axpomcp_ros.nav2.disagreements import disagreements
    from axpomcp_ros.shield import causes
    from axpomcp_ros.studies import replay as study
    from axpomcp_ros.studies import wording

    with needs_extra("bags"):
        from axpomcp_ros.bags.reading import read_bag
        from axpomcp_ros.bags.topics import Choices
    if report or trade_off:
        with needs_extra("plots"):
            from axpomcp_ros.studies import figures, site_plots
            from axpomcp_ros.studies.report import write_report
    outputs = [path for path in (trace, trade_off, report) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--trace, --trade-off and --report each need a file of their own")
    (drive,), world = recordings([bag]), load_speed_model(model)
    stated = load_robot(robot) if robot else world.robot_file
    choices, known = Choices(pose_topic, scan_topic, None, namespace, scan_offset, stated), stated or RobotFile()
    for path in outputs:
        require_writable(
            path,
            inputs=(
                model,
                rules,
                bag,
                *drive.parts,
                robot or bag,
                limits or bag,
                *(sites or ()),
                *o.map_files(map_, world.map_path),
            ),
        )
    if trade_off:
        figures.kind_of(trade_off)

    world = world if max_risk is None else world.with_max_risk(max_risk)
    parameters: dict[str, Any] = known.sensing | known.braking | o.pairs(changes)
    if clash := sorted(parameters.keys() & {"model", "rules", "limits", "sites", "map", "self"}):
        raise InputError(f"--set: {clash[0]} is no parameter")
    driver = Driver(world, rules, limits=limits, sites=sites or (), map=map_, **parameters)

    with (
        replacing(trace) if trace else contextlib.nullcontext() as file,
        progress("Replaying") as advance,
        located(bag),
    ):
        events = read_bag(drive, choices, driver.settings, on_progress=advance)
        result = study.replay(driver, events, max_risks=MAX_RISKS if report or trade_off else (), trace=file)
    if trade_off:
        figures.save(site_plots.trade_off(result, world), trade_off)
    if report:
        maps = {"": driver.observer.walls.map} if driver.observer.walls else {}
        write_report(report, driver.gate.permits.shield, driver.gate.speed_limits, replay=result, maps=maps)

    notes = [*disagreements(known, world), *wording.notes(result, world)]
    content = {
        "metres": result.metres,
        **_figures(result.constant[-1]),
        **_figures(result.shielded, "_shielded"),
        "seconds_recorded": result.seconds_recorded,
        "scans": result.scans,
        "constant": [{"mps": mps, **_figures(each)} for mps, each in zip(world.mps, result.constant, strict=True)],
        "trade_off": [{"max_risk": risk, **_figures(each)} for risk, each in result.trade_off.items()],
        "near_misses": [each._asdict() for each in result.recorded.near_misses] if result.recorded else [],
        "causes": result.causes,
        "limits": driver.gate.speed_limits.sentences(),
        "drift": result.drift
        and dataclasses.asdict(result.drift) | {"places": [place._asdict() for place in result.drift.places]},
        "notes": notes,
    }
    lines = [wording.headline(result), *table(wording.outcome_rows(result, world))]
    if limited := driver.gate.speed_limits.sentences():
        lines += [f"A limit held the robot back in {result.causes.get(causes.LIMIT, 0):.0%} of the scans:", *limited]
    if result.trade_off:
        lines += ["With max_risk alone. To pick one, put it in the model's file and make the rules again:"]
        lines += table(wording.trade_off_rows(result))
    wrote = [f"Wrote {', '.join(map(str, outputs))}."] if outputs else []
    show(json, content, [*lines, *notes, *wrote])


def _figures(outcome: "Outcome", suffix: str = "") -> dict[str, Any]:
    return {
        f"seconds{suffix}": outcome.seconds,
        f"seconds{suffix}_interval": outcome.seconds_interval,
        f"near_misses_per_km{suffix}": outcome.near_misses_per_km,
        f"near_misses_per_km{suffix}_interval": outcome.near_misses_interval,
    }
