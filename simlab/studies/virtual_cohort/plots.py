"""Figures of a virtual cohort. Each says that it is simulated."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from simlab.style import (
    GREY,
    colour,
    log_scale,
    marker,
    panels,
    percent_axis,
    shared_legend,
    styled,
)

TITLE = "Simulated data"
NAMES = {
    "ability": "ability",
    "task_contrast": "contrast of tasks",
    "language_contrast": "contrast of languages",
    "sentence_group_contrast": "contrast of sentence groups",
    "classes": "latent classes",
    "perplexity": "perplexity",
    "oov_rate": "OOV rate",
    "core_lexicon": "core lexicon",
}


@styled
def plot_recovery(people: pd.DataFrame) -> Figure:
    figure, ((scatter, grid),) = panels(1, 2, height=3.6, width_ratios=(1.25, 1))
    for place, (group, own) in enumerate(people.groupby("group", sort=False)):
        style = {"color": colour(place), "marker": marker(place), "label": str(group)}
        scatter.plot(own["naming"], own["comprehension"], ls="", alpha=0.8, **style)
    scatter.set(xlabel="Naming", ylabel="Comprehension", xlim=(-0.03, 1.03))
    scatter.xaxis.set_major_formatter(PercentFormatter(1))
    percent_axis(scatter)

    counts = pd.crosstab(people["group"], people["latent_class"]).loc[people["group"].unique()]
    shares = counts.div(counts.sum(axis=1), axis=0).to_numpy()
    grid.pcolormesh(shares, cmap="Greys", vmin=0, vmax=1.3, edgecolors="white")
    for (row, column), count in np.ndenumerate(counts):
        ink = "white" if shares[row, column] > 0.7 else "black"
        grid.text(column + 0.5, row + 0.5, count, ha="center", va="center", color=ink)
    grid.set_xticks(np.arange(counts.shape[1]) + 0.5, counts.columns)
    grid.set_yticks(np.arange(len(counts)) + 0.5, counts.index)
    grid.set(xlabel="Latent class", ylabel="True group", ylim=(len(counts), 0))
    grid.spines[:].set_visible(False)
    grid.tick_params(length=0)
    shared_legend(figure, 4)
    figure.suptitle(TITLE)
    return figure


@styled
def plot_severity(people: pd.DataFrame, measures: Sequence[str]) -> Figure:
    rows = 2 if len(measures) == 4 else 1
    figure, axes = panels(rows, len(measures) // rows, width=3.6 * rows, height=0.6 + 2.4 * rows)
    for panel, measure in zip(axes.flat, measures, strict=True):
        for place, (group, own) in enumerate(people.groupby("group", sort=False)):
            style = {"color": colour(place), "marker": marker(place), "label": str(group)}
            panel.plot(own["severity"], own[measure], ls="", alpha=0.8, **style)
        panel.set_ylabel("Ability (logits)" if measure == "ability" else _title(measure))
        panel.set_xlabel("Lesion strength")
        if measure in ("oov_rate", "core_lexicon"):
            panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    shared_legend(figure, 4)
    figure.suptitle(TITLE)
    return figure


@styled
def plot_power(curves: pd.DataFrame, target: float, alpha: float) -> Figure:
    measures, lengths = curves["measure"].unique(), list(curves["length"].dropna().unique())
    columns = ceil(len(measures) / 2) if len(measures) > 3 else len(measures)
    rows, width = ceil(len(measures) / columns), min(7.2, 2 + 2.6 * columns)
    figure, axes = panels(rows, columns, width=width, height=1.1 + 2.1 * rows, sharey=True)
    sizes = curves["size"].unique()
    for panel, measure in zip(axes.flat, measures, strict=False):
        for length, curve in curves[curves["measure"] == measure].groupby("length", dropna=False):
            if pd.isna(length):
                style = {"color": "black", "marker": "x", "label": "one description"}
            else:
                place = lengths.index(length)
                style = {"color": colour(place), "marker": marker(place)}
                style["label"] = f"{length:,} trials"
            panel.plot(curve["size"], curve["power"], **style)
            band = curve["size"], curve["low"], curve["high"]
            panel.fill_between(*band, color=style["color"], alpha=0.15, lw=0)
        panel.axhline(target, color=GREY, lw=0.8, ls="--")
        panel.axhline(alpha, color=GREY, lw=0.8, ls=":")
        log_scale(panel, "x")
        panel.set_xticks(sizes[::-1][:: ceil(len(sizes) * columns / 16)])
        panel.xaxis.set_minor_locator(NullLocator())
        percent_axis(panel)
        panel.set_title(_title(measure))
    for panel in axes.flat[len(measures) - columns : len(measures)]:
        panel.set_xlabel("People in each group")
    for panel in axes[:, 0]:
        panel.set_ylabel("Power")
    for panel in axes.flat[len(measures) :]:
        panel.remove()
    shared_legend(figure, 4)
    figure.suptitle(TITLE)
    return figure


def _title(measure: str) -> str:
    return NAMES[measure][0].upper() + NAMES[measure][1:]
