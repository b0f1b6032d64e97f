"""Pictures of rules: their regions among the beliefs, and their intervals as evidence grows."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from axpomcp_ros.models.velocity import Velocity
from axpomcp_ros.rules import Rules, formula
from axpomcp_ros.rules.rule_file import Round
from axpomcp_ros.studies.figures import COLOURS, styled

STRICT, LOOSE = "#7fc8b0", "#fbe7b2"
HEIGHT = 3**0.5 / 2
MAX_POINTS = 4000


@styled()
def regions(strict: Rules, loose: Rules | None, action: int, features: np.ndarray, taken: np.ndarray) -> Figure:
    """The belief simplex; or, where that is no triangle, a slice along the two features that the rule weighs most."""
    model, count = strict.model, len(strict.model.states)
    rows = [
        row
        for c in formula.comparisons(strict.template.formulas[action])
        for row in [c.constant, *c.coefficients.values()]
    ]
    weighed = np.argsort(-np.abs(rows).sum(axis=0)[:-1], kind="stable").tolist()
    typical = np.median(features, axis=0) if len(features) else model.features(model.initial()).copy()
    if isinstance(model, Velocity):
        typical = model.features_from(model.probabilities(typical), np.median(model.lengths))
    u, v = np.meshgrid(np.linspace(0, 1, 500), np.linspace(0, 1, 500))
    figure = Figure(figsize=(5.2, 4.8))
    axes, fixed = figure.subplots(), list(range(count, len(typical)))

    if model.exclusive and count >= 3:
        a, b = (0, 1) if count == 3 else [i for i in weighed if i < count][:2]
        others = np.ones(count)
        others[[a, b]] = 0
        corners = np.tile(typical, (3, 1))
        corners[:, :count] = np.eye(count)[a], np.eye(count)[b], others / others.sum()
        origin, across, up = corners[2], corners[1] - corners[2], corners[0] - corners[2]
        x, y, inside = u + v / 2, v * HEIGHT, u + v <= 1
        points = features[:, b] + features[:, a] / 2, features[:, a] * HEIGHT
        axes.plot([0, 1, 0.5, 0], [0, 0, HEIGHT, 0], color="0.3", linewidth=0.8)
        third = model.states[2] if count == 3 else "the others, evenly"
        for place, name in [
            ((0.5, HEIGHT + 0.02), model.states[a]),
            ((1, -0.05), model.states[b]),
            ((0, -0.05), third),
        ]:
            axes.text(*place, name, ha="center")
        axes.set(aspect=1)
        axes.set_axis_off()
    else:
        a, b = (0, len(typical) - 1) if model.exclusive else weighed[:2]
        origin, across, up = typical.copy(), np.zeros(len(typical)), np.zeros(len(typical))
        spans = [1.0 if i < count else 1.1 * max(features[:, i].max(initial=1), typical[i]) for i in (a, b)]
        origin[[a, b]], across[a], up[b] = 0, spans[0], spans[1]
        if model.exclusive and count == 2:
            origin[1], across[1], up[1] = 1, -1, 0
        x, y, inside = u * spans[0], v * spans[1], np.ones_like(u, bool)
        points = features[:, a], features[:, b] if up.any() else 0.25 + 0.5 * taken / max(len(model.actions) - 1, 1)
        axes.set(xlabel=model.feature_names[a], ylabel=model.feature_names[b])
        axes.yaxis.set_visible(bool(up.any()))
        fixed = [i for i in fixed if i not in (a, b)]

    for rules, colour in [(loose, LOOSE), (strict, STRICT)]:
        if rules:
            accepted = np.array([rules.accepts(action, origin + np.outer(u[0], across) + row * up) for row in v[:, 0]])
            axes.contourf(x, y, accepted & inside, levels=[0.5, 1.5], colors=[colour])
    shown = np.random.default_rng(0).permutation(len(taken))[:MAX_POINTS]
    for chosen in np.unique(taken[shown]):
        own = shown[taken[shown] == chosen]
        colour, marker = COLOURS[chosen % len(COLOURS)], "o^sDv"[chosen % 5]
        axes.scatter(
            points[0][own],
            points[1][own],
            s=16,
            color=colour,
            marker=marker,
            alpha=0.7,
            linewidths=0,
            clip_on=False,
            label=f"chose {model.actions[chosen]}",
        )
    areas = [Patch(color=STRICT, label="strict rule")]
    if loose:
        areas.append(Patch(color=LOOSE, label="loose rule"))
    axes.legend(
        handles=areas + axes.get_legend_handles_labels()[0],
        loc="upper left",
        bbox_to_anchor=(0.75 if axes.get_aspect() == 1 else 1, 1),
    )
    at = ", ".join(f"{model.feature_names[i]} {typical[i]:g}" for i in fixed)
    axes.set_title(f"{model.actions[action]}, drawn at {at}" if at else model.actions[action], loc="left", pad=14)
    return figure


@styled()
def narrowing(rounds: Sequence[Round]) -> Figure:
    """An end that nothing bounds yet runs off the plot."""
    variables = list(rounds[-1].intervals)[:12]
    columns = min(len(variables), 4)
    rows = math.ceil(len(variables) / columns)
    figure = Figure(figsize=(2.9 * columns, 2.3 * rows), layout="constrained")
    for i, variable in enumerate(variables, 1):
        axes = figure.add_subplot(rows, columns, i)
        ends = np.array([each.intervals.get(variable, (-np.inf, np.inf)) for each in rounds])
        finite = ends[np.isfinite(ends)] if np.isfinite(ends).any() else np.array([0, 1])
        pad = 0.15 * np.ptp(finite) or 0.01
        low, high = finite.min() - pad, finite.max() + pad
        decisions, ends = [each.decisions for each in rounds], ends.clip(low - pad, high + pad)
        axes.fill_between(decisions, *ends.T, color=LOOSE)
        axes.plot(decisions, ends, ".-", color=COLOURS[0])
        axes.set(title=variable, xlabel="decisions", ylim=(low, high))
    return figure
