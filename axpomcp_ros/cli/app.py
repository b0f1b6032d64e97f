"""The entry point."""

import os
import sys

import typer

from axpomcp_ros.cli import calibration, checking, floors, nav2, planning, replay, report, synthesis
from axpomcp_ros.cli.interrupts import run_interruptibly
from axpomcp_ros.files.errors import InputError

app = typer.Typer(
    help="Plan with POMCP, synthesise readable rules, and shield a planner with them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    planning.plan,
    planning.evaluate,
    synthesis.synthesize,
    synthesis.fit,
    checking.check,
    checking.reproduce,
    nav2.nav2,
    floors.site,
    floors.route,
    calibration.calibrate,
    replay.replay,
    report.report,
):
    app.command()(command)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads only spin on matrices this small
    try:
        run_interruptibly(lambda: app(prog_name="axpomcp"))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
