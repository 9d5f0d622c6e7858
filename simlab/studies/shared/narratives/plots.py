"""Figures of transcripts' scores. Tables have a row per person, and a `group` column."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simlab.discourse import MAIN_MEASURES, Measure
from simlab.discourse.measures.registry import BUILT_IN
from simlab.discourse.measures.severity import Quadratic
from simlab.style import GREY, colour, marker, panels, shared_legend, styled

MANY_POINTS = 1000  # beyond this they are drawn small, and as one picture in a vector file
Labels = dict[str, tuple[str, bool]]


def labels_of(measures: dict[str, Measure]) -> Labels:
    """Each measure's label and whether it is a share, which unlike its functions can be pickled."""
    return {name: (measure.label, measure.share) for name, measure in measures.items()}


@styled
def plot_groups(people: pd.DataFrame, measures: Sequence[str], labels: Labels) -> Figure:
    """A panel for each of the `measures`, with the `people` over their group's quartiles."""
    groups = {str(name): own for name, own in people.groupby("group", sort=False)}
    figure, grid = _grid(len(measures), 0.6 + 0.42 * len(groups), sharey=True)
    many = len(people) > MANY_POINTS
    for axes, measure in zip(grid, measures, strict=True):
        quartiles = {}
        for place, own in enumerate(groups.values()):
            if len(values := np.sort(own[measure].dropna())):
                # Steps of the golden ratio keep people with neighbouring values apart.
                y = place + 0.5 * ((0.5 + 0.618 * np.arange(len(values))) % 1 - 0.5)
                _points(axes, values, y, place, many, ms=1 if many else 3.5)
                quartiles[place] = np.quantile(values, [0.25, 0.5, 0.75])
        places, (low, median, high) = np.array([*quartiles]), np.transpose([*quartiles.values()])
        axes.barh(places, high - low, 0.72, low, color=GREY, alpha=0.2, lw=0)
        axes.vlines(median, places - 0.36, places + 0.36, color="black", lw=1.2, zorder=3)
        axes.use_sticky_edges = False
        axes.tick_params(axis="y", length=0)
        _label(axes, "x", measure, labels)
    names = [f"{textwrap.fill(g, 22, max_lines=2)} (n = {len(own)})" for g, own in groups.items()]
    grid[0].set_yticks(range(len(groups)), names)
    grid[0].set_ylim(len(groups) - 0.5, -0.5)
    return figure


@styled
def plot_regressions(patients: pd.DataFrame, groups: Sequence[str], lines: pd.DataFrame) -> Figure:
    """The patients' perplexity against each column that indexes a regression's `lines`."""
    alone = len(lines) == 1
    figure, grid = _grid(len(lines), 3.0 if alone else 2.2, 4.6 if alone else 7.2, sharey=True)
    for axes, (other, fit) in zip(grid, lines.iterrows(), strict=True):
        for group, own in patients.groupby("group", sort=False):
            many = len(own) > MANY_POINTS
            _points(axes, own[other], own["perplexity"], groups.index(group), many, label=group)
        ends = patients.dropna(subset="perplexity")[other].agg(["min", "max"])
        axes.plot(ends, fit["intercept"] + fit["slope"] * ends, color="black", lw=1)
        axes.set_title(f"R² = {fit['r_squared']:.2f}, n = {fit['n']}", loc="right")
        _label(axes, "x", str(other))
    for axes in grid[::3]:
        _label(axes, "y", "perplexity")
    shared_legend(figure, 4)
    return figure


@styled
def plot_roc_curves(curves: pd.DataFrame) -> Figure:
    """A panel for each patient group of the `curves`, with each main measure raw and adjusted."""
    groups = dict(list(curves.groupby("patients", sort=False)))
    height, width = (2.5, 7.2) if len(groups) > 2 else (3.1, 5.6)
    figure, grid = _grid(len(groups), height, width, sharex=True, sharey=True)
    for axes, (group, own) in zip(grid, groups.items(), strict=True):
        axes.plot([0, 1], [0, 1], color=GREY, lw=0.6)
        for (measure, adjusted), curve in own.groupby(["measure", "adjusted"], sort=False):
            style: dict[str, Any] = {"label": BUILT_IN[str(measure)].label, "lw": 1.4}
            style = {"ls": ":", "lw": 1.1} if adjusted else style
            style["color"] = colour(MAIN_MEASURES.index(measure))
            axes.plot(1 - curve["specificity"], curve["sensitivity"], **style)
        axes.set(title=group, xlabel="1 − specificity", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        axes.set_aspect("equal")
    if curves["adjusted"].any():
        grid[0].plot([], [], ":", color="black", lw=1.1, label="Adjusted")
    for axes in grid[::3]:
        axes.set_ylabel("Sensitivity")
    shared_legend(figure)
    return figure


@styled
def plot_roc_areas(areas: pd.DataFrame, labels: Labels) -> Figure:
    """A panel for each patient group of the `areas`, with each measure's area and interval."""
    groups = dict(list(areas.groupby("patients", sort=False)))
    measures, width = list(areas["measure"].unique()), 7.2 if len(groups) > 1 else 5.6
    figure, grid = _grid(len(groups), 0.8 + 0.26 * len(measures), width, sharex=True, sharey=True)
    kinds = {"": "Raw", "_adjusted": "Adjusted"} if "auc_adjusted" in areas else {"": "Raw"}
    for axes, (group, own) in zip(grid, groups.items(), strict=True):
        axes.axvline(0.5, color=GREY, ls="--", lw=0.8)
        for n, (suffix, label) in enumerate(kinds.items()):
            places = own["measure"].map(measures.index) + 0.3 * n - 0.15 * (len(kinds) - 1)
            axes.hlines(places, own[f"low{suffix}"], own[f"high{suffix}"], color=colour(n), lw=1.2)
            axes.plot(own[f"auc{suffix}"], places, marker(n), color=colour(n), label=label)
        axes.set(title=group, xlabel="Area under the ROC curve", xticks=[0, 0.5, 1])
    grid[0].set_yticks(range(len(measures)), [labels[name][0] for name in measures])
    grid[0].set(xlim=(-0.04, 1.04), ylim=(len(measures) - 0.5, -0.5))
    shared_legend(figure)
    return figure


@styled
def plot_change(visits: pd.DataFrame, groups: Sequence[str]) -> Figure:
    """A line for each person over their `visits`, which are in order, coloured by `groups`."""
    measures = [m for m in MAIN_MEASURES if visits[m].notna().any()]
    figure, grid = _grid(len(measures), 2.8)
    visits = visits.assign(number=visits.groupby("person").cumcount() + 1).reset_index(drop=True)
    first_groups = visits.groupby("person")["group"].transform("first")
    for group, own in visits.groupby(first_groups, sort=False):
        # An empty row before each person's first visit breaks the line there.
        gaps = own.index[own["number"] == 1] - 0.5
        rows = own.reindex(own.index.union(gaps))
        place = groups.index(group) if group in groups else len(groups)
        style = {"color": colour(place), "marker": marker(place), "lw": 0.9, "label": group}
        for axes, measure in zip(grid, measures, strict=True):
            axes.plot(rows["number"], rows[measure], alpha=0.8, **style)
    for axes, measure in zip(grid, measures, strict=True):
        axes.set(xlabel="Visit, in order")
        axes.locator_params(axis="x", integer=True)
        _label(axes, "y", measure)
    shared_legend(figure)
    return figure


@styled
def plot_severity(severity: pd.DataFrame, fit: Quadratic) -> Figure:
    """Each narrative's `severity` scores and their mean, with the `fit` (the paper's Figure 4)."""
    figure, [row] = panels(1, 2, height=3.4)
    thresholds = severity.groupby("level")["threshold"].first()
    ticks = [f"{level}\n{f'{t:,g}' if t else 'intact'}" for level, t in thresholds.items()]
    for axes, measure in zip(row, ("perplexity", "oov_rate"), strict=True):
        wide = severity.pivot(index="level", columns="id", values=measure)
        axes.plot(wide.iloc[:, :200], color=GREY, lw=0.5, alpha=0.35)[0].set_label("One narrative")
        axes.plot(wide.mean(axis=1), "o", color=colour(0), ms=5.5, zorder=3, label="Mean")
        axes.set_xticks(thresholds.index, ticks)
        _label(axes, "y", measure)
    if np.isfinite(fit.r_squared):
        x = np.linspace(thresholds.index.min(), thresholds.index.max())
        curve = fit.intercept + fit.linear * x + fit.quadratic * x**2
        row[0].plot(x, curve, color=colour(1), label=f"Quadratic, R² = {fit.r_squared:.2f}")
    for axes in row:
        axes.set_xlabel("Level, and its threshold per million")
    shared_legend(figure)
    return figure


@styled
def marked_synthetic(draw: Callable[[], Figure]) -> Figure:
    """What `draw` gives, marked so that it says what it shows even out of its report."""
    figure = draw()
    figure.suptitle("Model-written, synthetic data", x=0.99, ha="right", size=7, color=GREY)
    return figure


def _points(axes: Axes, x: Any, y: Any, place: int, many: bool, **style: Any) -> None:
    axes.plot(x, y, marker(place), color=colour(place), alpha=0.8, mew=0, rasterized=many, **style)


def _grid(
    count: int, row_height: float, width: float = 7.2, **options: Any
) -> tuple[Figure, list[Axes]]:
    """That many panels, three to a row."""
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure, grid = panels(rows, columns, width=width, height=0.4 + row_height * rows, **options)
    for axes in grid.flat[count:]:
        axes.remove()
    return figure, list(grid.flat[:count])


def _label(axes: Axes, which: Literal["x", "y"], name: str, labels: Labels | None = None) -> None:
    label, is_share = (labels or labels_of(BUILT_IN)).get(name, (name, False))
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_label_text(textwrap.fill(label, 30))
    axes.locator_params(axis=which, nbins=4)
    if is_share:
        axis.set_major_formatter(lambda rate, _: f"{round(100 * rate, 6):g}%")
