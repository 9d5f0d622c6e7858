"""The figures of a sweep's report."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from simlab.runs.formatting import heading
from simlab.style import GREY, PALETTE, colour, log_scale, marker, panels, shared_legend, styled


def lines_for(swept: pd.DataFrame, key: str) -> str | None:
    """Another key whose values are few enough to have a line each. Seeds are replicates."""
    others = [other for other in swept if other not in (key, "seed")]
    return next((other for other in others if 1 < swept[other].nunique() < len(PALETTE)), None)


@styled
def plot_metrics(
    swept: pd.DataFrame, metrics: pd.DataFrame, key: str, by: str | None, means: bool
) -> Figure:
    """A panel for each metric against one swept key, in a colour for each value of `by`."""
    columns = 2 if metrics.shape[1] == 4 else min(metrics.shape[1], 3)
    rows = math.ceil(metrics.shape[1] / columns)
    figure, grid = panels(rows, columns, width=min(2 + 2.4 * columns, 7.2), height=0.9 + 2 * rows)
    numeric = swept[key].dtype.kind in "if"
    codes, levels = pd.factorize(swept[key])
    x = swept[key] if numeric else pd.Series(codes, swept.index)
    groups = swept.groupby(by, sort=False).groups if by else {None: swept.index}
    for axes, name in zip(grid.flat, metrics, strict=False):
        for place, (level, jobs) in enumerate(groups.items()):
            look = {"color": colour(place), "marker": marker(place)}
            shift = 0 if numeric else 0.5 * (place + 0.5) / len(groups) - 0.25
            at, values = x[jobs] + shift, metrics.loc[jobs, name]
            axes.plot(at, values, linestyle="", markersize=3, alpha=0.4 if means else 0.8, **look)
            if means:
                mean = values.groupby(at).mean()
                label = f"{by} = {level}" if by else None
                line = "-" if numeric and key != "seed" else ""
                axes.plot(mean.index, mean, linestyle=line, markersize=5, label=label, **look)
        axes.set_title(textwrap.fill(heading(name), 30))
        if numeric:
            _number_axis(axes, x)
        else:
            _name_axis(axes, list(levels))
    for axes in grid.flat[metrics.shape[1] :]:
        axes.remove()
    for axes in figure.axes[-columns:]:
        axes.set_xlabel(key)
    if by:
        shared_legend(figure, columns=3)
    return figure


def _number_axis(axes: Axes, x: pd.Series) -> None:
    if x.min() > 0 and x.max() >= 100 * x.min():
        log_scale(axes, "x")
    else:
        axes.xaxis.set_major_locator(
            MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=x.dtype.kind == "i")
        )


def _name_axis(axes: Axes, names: list[str]) -> None:
    names = [name if len(name) <= 24 else f"…{name[-23:]}" for name in names]
    crowded = len(names) * max(map(len, names)) > 26
    slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(len(names)), names, **slant)  # type: ignore[arg-type]
    axes.set_xlim(-0.5, len(names) - 0.5)


@styled
def plot_search(objective: pd.Series, direction: str) -> Figure:
    """Each trial's objective, and the best so far."""
    figure, grid = panels(width=5.4, height=3)
    axes = grid[0, 0]
    best = (np.fmin if direction == "minimize" else np.fmax).accumulate(objective.to_numpy())
    axes.plot(objective.index, objective, "o", color=GREY, label="trial")
    axes.step(objective.index, best, where="post", color=colour(0), label="best so far")
    axes.set(xlabel="Trial", ylabel=heading(objective.name))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    shared_legend(figure)
    return figure
