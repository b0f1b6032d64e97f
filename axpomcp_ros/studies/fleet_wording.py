"""What a fleet's journals say, as tables and sentences, for the terminal and for the report alike."""

import datetime
from collections.abc import Mapping
from typing import Any

from axpomcp_ros.driving.blame import BLAMES
from axpomcp_ros.studies.fleet import Fleet, NearMiss, Totals
from axpomcp_ros.studies.outcomes import poisson_interval

Rows = list[tuple[object, ...]]


def headline(fleet: Fleet) -> str:
    total, robots = fleet.total, len(fleet.robots)
    lost = float(total.lost.sum())
    mostly = f", above all to {BLAMES[total.lost.argmax()]}" if lost else ""
    return (
        f"{_count(robots, 'robot')} drove {_distance(total.metres)} in {_duration(total.seconds)}. The shield cost "
        f"{_duration(lost)}, or {lost / max(total.seconds, 1e-9):.0%} of that time{mostly}. There "
        f"{'was' if total.near_misses == 1 else 'were'} {_count(total.near_misses, 'near miss', 'es')}, "
        f"{_against_the_forecast(total)} the forecast of {total.forecast:,.1f}."
    )


def total_rows(heading: str, totals: Mapping[str, Totals]) -> Rows:
    rows: Rows = [(heading, "distance", "time", "lost", *BLAMES, "near misses", "forecast")]
    for name, each in totals.items():
        shares = [f"{lost / max(each.seconds, 1e-9):.1%}" for lost in (each.lost.sum(), *each.lost)]
        count = f"{each.near_misses:,}{' !' if _against_the_forecast(each).startswith('well above') else ''}"
        rows.append((name, _distance(each.metres), _duration(each.seconds), *shares, count, f"{each.forecast:,.1f}"))
    return rows


def near_miss_rows(near_misses: list[NearMiss]) -> Rows:
    heading: Rows = [("when", "robot", "where", "what happened")]
    return heading + [(_time(m.stamp), m.robot, _place(m), " ".join(m.account)) for m in near_misses]


def unexpected_rows(fleet: Fleet) -> Rows:
    heading: Rows = [("outside by", "when", "robot", "where", "the rule")]
    return heading + [
        (f"{each.outside:.3g}", _time(each.stamp), each.robot, _place(each), each.rule) for each in fleet.unexpected
    ]


def title(m: Any) -> str:
    return f"{m.robot}, {_time(m.stamp)}, at {_place(m)}"


def notes(fleet: Fleet) -> list[str]:
    found = [floor.drift.result().sentence for floor in fleet.floors.values() if floor.drift]
    if (missing := fleet.sent - len(fleet.near_misses)) > 0:
        found.append(f"The journals count {_count(missing, 'more near miss', 'es')}; record the topic near_miss too.")
    if fleet.seen.repeats:
        found.append(f"{_count(fleet.seen.repeats, 'message')} came more than once, and counted once.")
    return found


def _against_the_forecast(totals: Totals) -> str:
    low, high = poisson_interval(totals.near_misses)
    return "well above" if low > totals.forecast else "well below" if high < totals.forecast else "which fits"


def _place(each: Any) -> str:
    return f"({each.x:.1f}, {each.y:.1f}){f' on {each.site}' if each.site else ''}"


def _time(stamp: float) -> str:
    return datetime.datetime.fromtimestamp(stamp).strftime("%Y-%m-%d %H:%M:%S")


def _count(number: int, thing: str, ending: str = "s") -> str:
    return f"{number:,} {thing}{'' if number == 1 else ending}"


def _distance(metres: float) -> str:
    return f"{metres / 1000:,.1f} km" if metres >= 10_000 else f"{metres:,.0f} m"


def _duration(seconds: float) -> str:
    return (
        f"{seconds / 3600:,.1f} h"
        if seconds >= 7200
        else f"{seconds / 60:.1f} min"
        if seconds >= 120
        else f"{seconds:.0f} s"
    )
