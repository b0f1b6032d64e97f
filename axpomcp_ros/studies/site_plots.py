"""Pictures of a site's floor, and of a replay."""

import functools
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from axpomcp_ros.models.site import Site
from axpomcp_ros.models.site_file import SEGMENT, centre_of
from axpomcp_ros.models.speeds import SpeedModel
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.site.floor import segments_of
from axpomcp_ros.site.occupancy import Map
from axpomcp_ros.studies.figures import COLOURS, floor_plan, styled
from axpomcp_ros.studies.floor_views import CASES, CORNER, extent, features_with
from axpomcp_ros.studies.replay import Replay
from axpomcp_ros.synthesis.risk import forbidden

SPEED_COLOURS = "RdYlBu"  # red is slow
NEVER_SEEN: dict[str, Any] = {"facecolor": "0.88", "edgecolor": "0.65", "hatch": "///", "linewidth": 0}
BESIDE = 0.1  # metres from the field, of the corner whose speed is mapped
FORBIDDEN = {"the rule forbids it": "#f4b183", "braking or max_risk forbids it": "#b84a1b"}
SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * SEGMENT / 2


@styled()
def busy_floor(model: Site, static: Map, drifted: Sequence[tuple[float, float]] = ()) -> Figure:
    """How often somebody is about, what was never seen, and the near misses of calibration."""
    figure, axes = floor_plan(static)
    shares = {segment: float(prior @ model.busy) for segment, prior in model.priors.items()}
    squares = _squares(axes, shares, "YlOrRd", PowerNorm(0.6, 0, max([0.05, *shares.values()])))
    figure.colorbar(squares, label="how often somebody is about", format=PercentFormatter(1, 0), shrink=0.7)
    keys: list[Any] = []
    if unseen := [segment for segment in segments_of(static) if segment not in shares]:
        axes.add_collection(PolyCollection(_corners(unseen), **NEVER_SEEN), autolim=False)
        keys.append(Patch(label="never seen, so taken to be very busy", **NEVER_SEEN))
    keys += _marks(axes, model.recorded.places if model.recorded else [], "x", "near miss at top speed, in calibration")
    keys += _marks(axes, drifted, "o", "drift", markersize=22, color=COLOURS[0], markeredgewidth=2)
    _legend(axes, keys)
    return figure


@styled()
def zones(corners: Mapping[str, np.ndarray], static: Map | None) -> Figure:
    figure, axes = floor_plan(static)
    for name, own in corners.items():
        axes.fill(*own.T, color=COLOURS[0], alpha=0.35)
        axes.text(*own.mean(axis=0), name, ha="center", va="center", parse_math=False, clip_on=True)
    return figure


@styled()
def corner_speeds(shield: Shield, static: Map) -> Figure:
    model = shield.model
    assert isinstance(model, Site)
    figure, axes = floor_plan(static)
    top, clearance = len(model.mps) - 1 if model.trusted else 0, model.file.clearance
    beside = model.braking.distance(model.mps[-1]), clearance + BESIDE

    @functools.cache
    def speed(*chances: float) -> float:
        return model.mps[shield.decide(features_with(model, CORNER, *beside, np.array(chances)), top)[0]]

    speeds = {segment: speed(*model.chances(segment).round(2).tolist()) for segment in segments_of(static)}
    squares = _squares(axes, speeds, SPEED_COLOURS, Normalize(model.mps[0], model.mps[-1]))
    squares.set_alpha(0.6)
    figure.colorbar(squares, label="permitted speed (m/s)", ticks=model.mps, shrink=0.7)
    return figure


@styled()
def rule_floors(shield: Shield) -> list[Figure]:
    """For each speed above the slowest, the floor round the robot: where one person or one corner rules it out."""
    model = shield.model
    assert isinstance(model, Site)
    ahead, aside = extent(model)
    xs, ys = np.linspace(-aside / 3, ahead, 70), np.linspace(-aside, aside, 71)
    grids = {case: np.array([[features_with(model, case, x, y) for x in xs] for y in ys]) for case in CASES}
    found = []
    for level in range(1, len(model.mps)):
        figure = Figure(figsize=(11, 4.6), layout="compressed")
        for axes, (case, grid) in zip(figure.subplots(1, len(CASES), sharey=True), grids.items(), strict=True):
            for region, colour in zip(forbidden(shield, level, grid), FORBIDDEN.values(), strict=True):
                axes.contourf(xs, ys, region, levels=[0.5, 1.5], colors=[colour])
            _draw_robot(axes, model, level)
            axes.set(aspect=1, title=textwrap.fill(case, 24), xlabel="metres ahead")
            axes.grid(color="0.8", linewidth=0.5)
        figure.axes[0].set_ylabel("metres to the side")
        figure.suptitle(f"Where {model.actions[level]} ({model.mps[level]:g} m/s) is not permitted", x=0, ha="left")
        keys = [Patch(color=colour, label=label) for label, colour in FORBIDDEN.items()]
        keys.append(Patch(fill=False, label="the stopping field"))
        figure.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=len(keys))
        found.append(figure)
    return found


def _draw_robot(axes: Any, model: Site, level: int) -> None:
    clearance, angles = model.file.clearance, np.linspace(-np.pi / 2, np.pi / 2, 30)
    tip = model.braking.distance(model.mps[level]) + clearance * np.cos(angles)
    axes.fill([0, *tip, 0], [-clearance, *clearance * np.sin(angles), clearance], fill=False, linewidth=0.8)
    axes.plot(0, 0, ">", color="black", markersize=8)


@styled()
def driven_speeds(replay: Replay, model: SpeedModel, static: Map | None) -> Figure:
    figure, axes = floor_plan(static)
    x, y, speeds = np.array(sorted(replay.permitted, key=lambda cell: -cell[2])).T
    dots = axes.scatter(x, y, c=speeds, s=16, cmap=SPEED_COLOURS, vmin=model.mps[0], vmax=model.mps[-1], linewidths=0)
    figure.colorbar(dots, label="mean permitted speed (m/s)", ticks=model.mps, shrink=0.7)
    keys = _marks(axes, replay.constant[-1].places, "x", "near miss with no shield")
    _legend(axes, keys + _marks(axes, replay.shielded.places, "o", "near miss with it", markersize=12, color="#c000c0"))
    return figure


@styled()
def trade_off(replay: Replay, model: SpeedModel) -> Figure:
    """Near misses against speed. Down and to the right is better."""
    figure = Figure(figsize=(7, 4.2))
    axes, free = figure.subplots(), replay.constant[-1].seconds
    series = [
        ("constant speed", "s:", {f"{mps:g} m/s": each for mps, each in zip(model.mps, replay.constant, strict=True)}),
        ("shielded, by max_risk", "o-", {f"{risk:g}": each for risk, each in replay.trade_off.items()}),
        ("as it is set now", "*", {"": replay.shielded}),
    ]
    for (label, style, outcomes), colour in zip(series, ("0.45", COLOURS[0], COLOURS[2]), strict=True):
        shares = np.array([free / each.seconds for each in outcomes.values()])
        rates = np.array([each.near_misses_per_km for each in outcomes.values()])
        ends = np.reshape([each.near_misses_interval for each in outcomes.values()], (-1, 2))
        axes.vlines(shares, *ends.T, color=colour, alpha=0.35)
        axes.plot(shares, rates, style, color=colour, label=label, markersize=13 if style == "*" else 5, clip_on=False)
        for name, share, high in zip(outcomes, shares, ends[:, 1], strict=True):
            axes.annotate(
                name, (share, high), xytext=(0, 3), textcoords="offset points", rotation=90, ha="center", color=colour
            )
    axes.set(xlabel="speed, as a share of that with no shield", ylabel="near misses in a km, with 95% intervals")
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.legend(loc="upper left")
    return figure


def _corners(segments: Sequence[int]) -> list[np.ndarray]:
    return [SQUARE + centre_of(segment) for segment in segments]


def _squares(axes: Any, values: Mapping[int, float], colours: str, scale: Normalize) -> PolyCollection:
    squares = PolyCollection(_corners(list(values)), array=list(values.values()), cmap=colours, norm=scale, linewidth=0)
    axes.add_collection(squares, autolim=False)
    return squares


def _marks(axes: Any, places: Sequence[tuple[float, float]], shape: str, label: str, **style: Any) -> list[Any]:
    style = {"color": "black", "markerfacecolor": "none", "markersize": 6, "zorder": 4} | style
    return axes.plot(*np.transpose(places), shape, label=label, **style) if len(places) else []


def _legend(axes: Any, keys: list[Any]) -> None:
    if keys:
        axes.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(keys), markerscale=0.8)
