"""`report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import progress, show, table
from axpomcp_ros.files.errors import InputError, located, needs_extra

if TYPE_CHECKING:
    from axpomcp_ros.studies.fleet import Fleet, Totals


def report(
    bags: Annotated[
        list[Path], Argument(metavar="BAG...", help="Of the topics journal and near_miss, from any robots.")
    ],
    output: o.Output,
    sites: Annotated[
        list[Path] | None, Option("--site", metavar="SITE.yaml", help="For its walls, and drift. It may be repeated.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Say what the shield did: the time that it cost and where, each near miss, and unexpected decisions."""
    from axpomcp_ros.bags.finding import recordings
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models import load_model
    from axpomcp_ros.models.site import Site
    from axpomcp_ros.site.floor import map_of
    from axpomcp_ros.studies import fleet_wording as wording
    from axpomcp_ros.studies.fleet import Fleet

    with needs_extra("bags"):
        from axpomcp_ros.bags.bag import Bag
        from axpomcp_ros.bags.journals import JOURNAL, journal_messages
    with needs_extra("plots"):
        from axpomcp_ros.studies.report import write_report

    models, drives = [load_model(path) for path in sites or ()], recordings(bags)
    known = [model for model in models if isinstance(model, Site)]
    if len(known) < len(models):
        raise InputError("--site takes a site, and not a route or another model")
    maps = {site.file.walls: map_of(site) for site in known}
    parts, map_files = (
        [part for drive in drives for part in drive.parts],
        o.map_files(*(site.map_path for site in known)),
    )
    require_writable(output, inputs=(*bags, *parts, *(sites or ()), *map_files))

    fleet, notes = Fleet(known), []
    with progress("Reading") as advance:
        for index, drive in enumerate(drives):
            with located(drive.name), Bag(drive) as bag:
                others = set()
                for kind, message in journal_messages(bag):
                    (fleet.add_entry if kind == JOURNAL else fleet.add_near_miss)(message)
                    others |= set() if message.walls in maps else {message.site or "a floor with no site"}
            if known and others:
                notes.append(f"{drive.name} has driving on {', '.join(sorted(others))}, for which no --site fits.")
            advance((index + 1) / len(drives))
    notes += wording.notes(fleet.finish())
    write_report(output, fleet=fleet, maps=maps, notes=notes)

    rows = [*table(wording.total_rows("day", fleet.days)), *table(wording.total_rows("robot", fleet.robots))]
    show(json, as_json(fleet) | {"notes": notes}, [wording.headline(fleet), *rows, *notes, f"Wrote {output}."])


def as_json(fleet: "Fleet") -> dict[str, Any]:
    return _figures(fleet.total) | {
        "near_misses": [each._asdict() for each in fleet.near_misses],
        "unexpected": [each._asdict() for each in fleet.unexpected],
        "days": {day: _figures(totals) for day, totals in fleet.days.items()},
        "robots": {robot: _figures(totals) for robot, totals in fleet.robots.items()},
    }


def _figures(totals: "Totals") -> dict[str, Any]:
    from axpomcp_ros.driving.blame import BLAMES

    return {
        "metres": totals.metres,
        "seconds": totals.seconds,
        "seconds_lost": dict(zip(BLAMES, totals.lost.tolist(), strict=True)),
        "seconds_overruled": totals.overruled,
        "near_miss_count": totals.near_misses,
        "forecast": totals.forecast,
    }
