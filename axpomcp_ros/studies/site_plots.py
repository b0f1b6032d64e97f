"""Pictures of a site's floor, and of a replay."""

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
from axpomcp_ros.models.trip import BLIND
from axpomcp_ros.shield.decision import Shield
from axpomcp_ros.site.floor import segments_of
from axpomcp_ros.site.occupancy import Map
from axpomcp_ros.studies.figures import COLOURS, floor_plan, styled
from axpomcp_ros.studies.replay import Replay

SPEED_COLOURS = "RdYlBu"  # red is slow
NEVER_SEEN: dict[str, Any] = {"facecolor": "0.88", "edgecolor": "0.65", "hatch": "///", "linewidth": 0}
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
def corner_speeds(shield: Shield, static: Map) -> Figure:
    model = shield.model
    assert isinstance(model, Site)
    figure, axes = floor_plan(static)
    top = len(model.mps) - 1 if model.calibrated else 0
    speeds = {
        segment: model.mps[shield.decide(model.features_of(model.chances(segment), BLIND), top)[0]]
        for segment in segments_of(static)
    }
    squares = _squares(axes, speeds, SPEED_COLOURS, Normalize(model.mps[0], model.mps[-1]))
    squares.set_alpha(0.6)
    figure.colorbar(squares, label="permitted speed (m/s)", ticks=model.mps, shrink=0.7)
    return figure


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
