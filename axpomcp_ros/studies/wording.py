"""A replay as tables and sentences, for the terminal and for the report alike."""

from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.studies.outcomes import Outcome
from axpomcp_ros.studies.replay import Replay

Rows = list[tuple[object, ...]]
NOTABLE = 0.01  # of the scans, or of the looks


def headline(replay: Replay) -> str:
    free, shielded = replay.constant[-1], replay.shielded
    return (
        f"With the shield, these {replay.metres:,.0f} m take {max(shielded.seconds / free.seconds - 1, 0):.0%} longer "
        f"than at top speed. Near misses go from {free.near_misses_per_km:.3g} to {shielded.near_misses_per_km:.2g} "
        f"in a km, and are very likely under {shielded.near_misses_interval[1]:.3g}."
    )


def outcome_rows(replay: Replay, model: SpeedModel) -> Rows:
    names = [f"always {speed:g} m/s" for speed in model.mps[:-1]] + [f"no shield ({model.mps[-1]:g} m/s)"]
    ways = [("shielded", replay.shielded), *reversed(list(zip(names, replay.constant, strict=True)))]
    return _rows("", ways, replay)


def trade_off_rows(replay: Replay) -> Rows:
    return _rows("max_risk", [(f"{risk:g}", each) for risk, each in replay.trade_off.items()], replay)


def _rows(heading: str, ways: list[tuple[str, Outcome]], replay: Replay) -> Rows:
    rows: Rows = [(heading, "seconds", "95% interval", "speed", "near misses in a km", "95% interval")]
    for name, each in ways:
        seconds = "{:,.0f} to {:,.0f}".format(*each.seconds_interval) if each.seconds_interval else "too short"
        share = f"{replay.constant[-1].seconds / each.seconds:.0%}"
        near_misses = f"{each.near_misses_per_km:.1f}", "{:.1f} to {:.1f}".format(*each.near_misses_interval)
        rows.append((name, f"{each.seconds:,.0f}", seconds, share, *near_misses))
    return rows


def notes(replay: Replay, model: SpeedModel) -> list[str]:
    found = [
        f"The figures rest on this one recording of {replay.seconds_recorded / 60:,.0f} minutes. They take the robot "
        "to stop where it did, and people not to react to it. Nothing at the slowest speed counts as a near miss."
    ]
    if not model.trusted:
        found.append("The model is NOT calibrated, so the shield permits only the slowest speed.")
    if replay.elsewhere > NOTABLE:
        found.append(f"In {replay.elsewhere:.0%} of the scans the map is of no site, so it drives as on a first day.")
    if replay.drift:
        found.append(replay.drift.sentence)
        if replay.drift.never_seen > NOTABLE:
            found.append(f"Calibration never saw {replay.drift.never_seen:.0%} of the floor that was in view here.")
    return found + [
        f"In {share:.0%} of the scans, first at ({x:.1f}, {y:.1f}), {reason}."
        for reason, (share, x, y) in replay.faults.items()
        if share > NOTABLE
    ]
