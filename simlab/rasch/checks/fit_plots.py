"""Figures of the fit of items and people, and of differences between groups."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from simlab.rasch.checks.diagnostics import FIT_RANGE
from simlab.rasch.checks.dif import Dif
from simlab.rasch.estimation.plots import MAX_ROWS, shortened
from simlab.style import GREY, colour, marker, panels, shared_legend, styled


@styled
def plot_fit(items: pd.DataFrame, persons: pd.DataFrame, title: str = "Fit") -> Figure:
    """Infit and outfit against difficulty and ability, with a ring round what misfits.

    The tables of ``items`` and ``persons`` must be joined with `item_fit` and `person_fit`.
    """
    figure, grid = panels(1, 2, sharey=True)
    sides = (items, "difficulty", "Items"), (persons, "ability", "People")
    for axes, (table, name, heading) in zip(grid.flat, sides, strict=True):
        axes.axhspan(*FIT_RANGE, color=GREY, alpha=0.15, lw=0)
        axes.axhline(1, color=GREY, lw=0.7)
        for k, kind in enumerate(("infit", "outfit")):
            look = {"color": colour(k), "alpha": 0.7, "mew": 0, "rasterized": len(table) > 500}
            axes.plot(table[name], table[kind], marker(k), label=kind.capitalize(), **look)
        if len(flagged := table[table["misfit"]]):
            at, higher = flagged[name], flagged[["infit", "outfit"]].max(axis=1)
            axes.plot(at, higher, "o", ms=9, mfc="none", mec="black", mew=0.6, label="Misfit")
        axes.set(xlabel=f"{name.capitalize()} (logits)", title=heading)
    grid[0, 0].set(ylabel="Mean square", ylim=(0, None))
    figure.suptitle(title)
    shared_legend(figure)
    return figure


@styled
def plot_dif(dif: Dif, title: str = "Difficulty by group") -> Figure:
    """Each group's difficulties with 95% intervals; a star marks a Holm-adjusted p below 0.05.

    Of a long test, the items that differ most are shown.
    """
    tests = dif.tests.nsmallest(MAX_ROWS, "p").sort_index()
    labels = tests["item"] if tests["task"].nunique() == 1 else tests["task"] + ":" + tests["item"]
    figure, grid = panels(width=5.6, height=1.4 + 0.11 * len(tests) * len(dif.sizes))
    axes, y = grid[0, 0], np.arange(len(tests))
    for k, (group, size) in enumerate(dif.sizes.items()):
        own = dif.difficulties[dif.difficulties["group"] == group].iloc[tests.index]
        axes.errorbar(
            own["difficulty"].where(own["se"].notna()),
            y + 0.6 * ((k + 0.5) / len(dif.sizes) - 0.5),
            xerr=1.96 * own["se"],
            fmt=marker(k),
            color=colour(k),
            lw=0.9,
            label=f"Group {shortened(str(group), 24)} (n = {size})",
        )
    stars = np.where(tests["p_holm"] < 0.05, "* ", "")
    axes.set_yticks(y, stars + labels.map(lambda label: shortened(label, 30)))
    axes.set(xlabel="Difficulty (logits)", ylim=(len(tests) - 0.4, -0.6))
    figure.suptitle(title)
    shared_legend(figure, columns=2)
    return figure
