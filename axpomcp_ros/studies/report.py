"""One self-contained HTML page: about a site, a rule file, a replay, what a fleet did, or several of these."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import numpy as np
from matplotlib.figure import Figure

from axpomcp_ros.files.text import PathLike, replacing
from axpomcp_ros.models.site import Site
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.rules import Rules
from axpomcp_ros.rules.limit_file import SpeedLimits
from axpomcp_ros.rules.rule_file import Round, RuleFile
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.site.floor import map_of, segments_of
from axpomcp_ros.site.occupancy import Map
from axpomcp_ros.studies import figures, fleet_plots, fleet_wording, rule_plots, site_plots, wording
from axpomcp_ros.studies.audit import Audit
from axpomcp_ros.studies.fleet import Fleet
from axpomcp_ros.studies.floor_views import distance_rows
from axpomcp_ros.studies.replay import Replay
from axpomcp_ros.studies.story import story
from axpomcp_ros.synthesis.fit import fit
from axpomcp_ros.traces import Decisions

UNEXPECTED_ROWS, MOST_FLOORS = 50, 32


class Checked(NamedTuple):
    file: RuleFile
    findings: Audit
    decisions: Decisions | None


def write_report(
    path: PathLike,
    shield: Shield | None = None,
    limits: SpeedLimits | None = None,
    *,
    checked: Checked | None = None,
    replay: Replay | None = None,
    fleet: Fleet | None = None,
    maps: Mapping[str, Map] | None = None,
    notes: Sequence[str] = (),
) -> None:
    """It has the sections that it is given something for. `maps` are by their fingerprints."""
    page = jinja2.Environment(autoescape=True).from_string(Path(__file__).with_suffix(".html").read_text("utf-8"))
    sections = _rules(shield, limits or SpeedLimits(), checked, replay, maps or {}) if shield else {}
    journals = replay.recorded if replay else fleet
    html = page.render(
        notes=notes, fleet=fleet and _fleet(fleet, maps or {}), incidents=journals and _incidents(journals), **sections
    )
    with replacing(path) as output:
        output.write(html)


def _rules(
    shield: Shield, limits: SpeedLimits, checked: Checked | None, replay: Replay | None, maps: Mapping[str, Map]
) -> dict[str, Any]:
    model = shield.model
    static = map_of(model) if isinstance(model, Site) and model.map_path else next(iter(maps.values()), None)
    return {
        "model": model,
        "sentences": shield.sentences() + limits.sentences(),
        "replay": replay and isinstance(model, SpeedModel) and _replay(replay, model, static),
        "site": isinstance(model, Site) and _distances(shield),
        "floor": static and isinstance(model, Site) and model.map_path and _floor(shield, model, static, replay),
        "zones": limits.zones and _embedded(site_plots.zones(limits.zones, static)),
        "checked": checked and shield.rules and _checked(shield.rules, *checked),
    }


def _fleet(fleet: Fleet, maps: Mapping[str, Map]) -> dict[str, Any]:
    return {
        "headline": fleet_wording.headline(fleet),
        "days": fleet_wording.total_rows("day", fleet.days),
        "robots": fleet_wording.total_rows("robot", fleet.robots),
        "floors": [
            (floor.name, _embedded(fleet_plots.lost_time(floor, maps.get(walls))))
            for walls, floor in sorted(fleet.floors.items(), key=lambda pair: pair[1].name)[:MOST_FLOORS]
        ],
    }


def _incidents(fleet: Fleet) -> dict[str, Any]:
    return {
        "count": len(fleet.near_misses),
        "accounts": [
            (fleet_wording.title(m), list(story(m)), _embedded(fleet_plots.near_miss(m), crop=False))
            for m in fleet.accounts
        ],
        "all": fleet_wording.near_miss_rows(fleet.near_misses),
        "overruled": fleet.total.overruled,
        "unexpected": fleet_wording.unexpected_rows(fleet),
    }


def _replay(replay: Replay, model: SpeedModel, static: Map | None) -> dict[str, Any]:
    return {
        "headline": wording.headline(replay),
        "drift": replay.drift.sentence if replay.drift and replay.drift.flagged else None,
        "outcomes": wording.outcome_rows(replay, model),
        "notes": wording.notes(replay, model),
        "speeds": _embedded(site_plots.driven_speeds(replay, model, static)),
        "trade_off": wording.trade_off_rows(replay),
        "trade_off_plot": _embedded(site_plots.trade_off(replay, model)),
    }


def _floor(shield: Shield, model: Site, static: Map, replay: Replay | None) -> dict[str, Any]:
    segments = segments_of(static)
    drifted = [(place.x, place.y) for place in replay.drift.places] if replay and replay.drift else []
    return {
        "corners": None if replay else _embedded(site_plots.corner_speeds(shield, static)),
        "busy": _embedded(site_plots.busy_floor(model, static, drifted)),
        "segments": len(segments),
        "never_seen": sum(segment not in model.priors for segment in segments),
    }


def _distances(shield: Shield) -> dict[str, Any]:
    return {
        "distances": distance_rows(shield),
        "floors": [_embedded(figure) for figure in site_plots.rule_floors(shield)],
    }


def _checked(strict: Rules, file: RuleFile, findings: Audit, decisions: Decisions | None) -> dict[str, Any]:
    template, model = strict.template, strict.model
    usable = file.loose.keys() == strict.values.keys() and template.allows(file.loose)
    loose = Rules(template, file.loose) if usable and file.loose else None
    shape = len(model.feature_names), len(model.actions)
    queries = [q for q in file.evidence.queries if (len(q.features), len(q.answers)) == shape] if file.evidence else []
    answers = [(query.features, action) for query in queries for action, count in enumerate(query.answers) if count]
    if answers:
        features, taken = map(np.array, zip(*answers, strict=True))
    else:
        features, taken = (
            (decisions.features, decisions.actions) if decisions else (np.zeros((0, shape[0])), np.zeros(0, int))
        )

    rounds = file.evidence.rounds if file.evidence else []
    if not rounds and decisions:
        sizes = sorted({max(1, len(decisions) >> shift) for shift in range(6)})
        fits = [fit(template, decisions[:size], time_limit=2) for size in sizes]
        rounds = [Round(decisions=each.decisions, intervals=each.intervals) for each in fits if each.optimal]

    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:.6g}"

    variables = [("variable", "strict", "loose", "interval")] + [
        (name, number(value), number(file.loose.get(name)), " to ".join(map(number, file.intervals.get(name, [None]))))
        for name, value in strict.values.items()
    ]
    drawn = [] if isinstance(model, Site) else template.formulas  # a site's floors say more than a simplex
    return {
        "file": file,
        "findings": findings,
        "variables": variables,
        "points": "the queried beliefs" if answers else "the recorded decisions" if decisions else None,
        "regions": [_embedded(rule_plots.regions(strict, loose, action, features, taken)) for action in drawn],
        "narrowing": _embedded(rule_plots.narrowing(rounds)) if rounds and rounds[-1].intervals else None,
        "unexpected": findings.unexpected_rows(UNEXPECTED_ROWS),
    }


def _embedded(figure: Figure, *, crop: bool = True) -> str:
    return "data:image/png;base64," + base64.b64encode(figures.to_bytes(figure, "png", crop=crop)).decode()
