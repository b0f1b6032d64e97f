"""`check` and `reproduce`."""

import dataclasses
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from axpomcp_ros.cli import options as o
from axpomcp_ros.cli.output import progress, show, table
from axpomcp_ros.files.errors import InputError, located, needs_extra


def check(
    model: o.ModelName,
    rules: Annotated[Path, Argument(metavar="RULES", help="A rule file; or none, on a site.")],
    traces: Annotated[list[Path] | None, Argument(metavar="[TRACE]...", help="Decisions to score against.")] = None,
    report: Annotated[Path | None, Option(metavar="OUT.html", help="Also write one self-contained page.")] = None,
    limits: o.Limits = None,
    sites: o.Sites = None,
    horizon: o.Horizon = None,
    json: o.Json = False,
) -> None:
    """Prove what rules guarantee, and find the decisions that they do not explain."""
    from axpomcp_ros.files.text import require_writable
    from axpomcp_ros.models import load_model
    from axpomcp_ros.models.site import Site
    from axpomcp_ros.rules import Rules, Template
    from axpomcp_ros.rules.limit_file import load_limits
    from axpomcp_ros.rules.rule_file import read_rule_file
    from axpomcp_ros.shield.decision import NO_RULES, Shield
    from axpomcp_ros.studies.audit import audit
    from axpomcp_ros.traces import load_traces

    world = load_model(model, horizon=horizon)
    own_limits = load_limits(limits, world, [site.stem for site in sites or ()])
    with located(rules):
        no_rules = str(rules).lower() == NO_RULES and isinstance(world, Site)
        file = None if no_rules else read_rule_file(rules)
        strict = file.strict(world) if file else Rules(Template(world, {}), {})
    if report:
        require_writable(report, inputs=(model, rules, limits or model, *(traces or ()), *o.map_files(world.map_path)))
        with needs_extra("plots"):
            from axpomcp_ros.studies.report import Checked, write_report

    with progress("Checking") as advance:
        decisions = load_traces(world, *traces) if traces else None
        found = audit(strict, decisions, advance)
        if report:
            checked = Checked(file, found, decisions) if file else None
            write_report(report, Shield(world, strict), own_limits, checked=checked)

    found = dataclasses.replace(found, sentences=found.sentences + own_limits.sentences())
    lines = list(found.sentences)
    if found.guarantees:
        from axpomcp_ros.studies.floor_views import distance_rows  # brings Numba

        lines += [
            "",
            "Proved from the rules:",
            *found.guarantee_lines(),
            "",
            *table(distance_rows(Shield(world, strict))),
        ]
        lines += [found.basis or "", "Nothing bounds the slowest speed."]
    elif found.worst_risk:
        heading = f"Worst {found.risk}, proved for all beliefs of the model (max_risk is {found.max_risk:g}):"
        lines += ["", heading, *table(found.risk_rows()), found.basis or "", *found.risk_notes()]
    if decisions:
        scores = ", ".join(f"{name} {'-' if f1 is None else f'{f1:.3f}'}" for name, f1 in found.f1.items())
        lines += ["", f"{found.violations:,} violations in {found.decisions:,} decisions. F1: {scores}."]
    if found.unexpected:
        lines += ["The most unexpected:", *table(found.unexpected_rows(10))]
    if report:
        lines.append(f"Wrote {report}.")
    show(json, dataclasses.asdict(found), lines)


def reproduce(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the plot and the CSV.")],
    quick: Annotated[bool, Option("--quick", help="3 seeds and 2^13 simulations: a minute or two.")] = False,
    seeds: Annotated[int | None, Option(min=2, max=1000, metavar="N", help="Repetitions.  [default: 10]")] = None,
    tolerance: o.Tolerance = 0,
    jobs: o.Jobs = 1,
    search: o.Search = o.SearchKind.textbook,
    simulations: Annotated[int | None, Option(help="For each decision.  [default: 32768]")] = None,
    exploration: o.Exploration = None,
    seed: o.Seed = 0,
    json: o.Json = False,
) -> None:
    """Draw the paper's Figure 1, for all three strategies."""
    from axpomcp_ros.files.text import require_writable

    settings = o.settings(
        search, (2**13 if quick else 2**15) if simulations is None else simulations, None, exploration
    )
    with needs_extra("plots"):
        from axpomcp_ros.studies import reproduction
    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{output}: cannot be made: {error.strerror}") from None
    require_writable(output / "figure1.csv")

    with progress("Synthesising") as advance:
        rows = reproduction.reproduce(
            output,
            settings,
            seeds=seeds or (3 if quick else 10),
            test_runs=100 if quick else 300,
            tolerance=tolerance,
            seed=seed,
            jobs=jobs,
            on_progress=advance,
        )
    columns = ("strategy", "runs", "decisions", "f1", "return", "return_with_max_risk")
    summary = [[row[column] for column in columns] for row in rows if row["runs"] in (5, 10, 35, 65)]
    show(json, {"rows": rows}, [*table([columns, *summary]), f"Wrote figure1.png and figure1.csv in {output}."])
