"""Figures of people's scores, of their visits, and of the test's information."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simlab.rasch.data.tidy import ALL
from simlab.rasch.estimation.plots import MAX_ROWS, shortened
from simlab.style import colour, marker, panels, shared_legend, styled

MAX_PANELS = 12


@styled
def plot_scores(persons: pd.DataFrame, title: str = "Abilities", unit: str = "logits") -> Figure:
    """A calibration's scores of one visit each, with 95% intervals, by block or by class.

    Those at chance have an upper limit instead, and are not ranked: they stand at the bottom.
    """
    scored = _scored(persons)
    ranked = scored["ability"].where(_limits(scored).isna())
    means = ranked.groupby(scored["person"], sort=False).mean()[:MAX_ROWS]
    means = means.sort_values(kind="stable", na_position="first")
    row = pd.Series(range(len(means)), index=means.index)
    scored = scored[scored["person"].isin(row.index)]
    classed = scored["latent_class"].notna().any()
    series = scored.groupby("latent_class" if classed else "block", sort=bool(classed))
    lanes = 1 if classed else len(series)
    figure, grid = panels(width=5.6, height=1.5 + len(row) * (0.09 + 0.06 * min(lanes, 4)))
    axes = grid[0, 0]
    for k, (name, own) in enumerate(series):
        y = row[own["person"]].to_numpy() + 0.7 * ((k % lanes + 0.5) / lanes - 0.5)
        index = int(own["latent_class"].iloc[0]) - 1 if classed else k
        label = f"Class {name}" if classed else f"Ability in {name}"
        _draw(axes, own, y, "x", fmt=marker(index), color=colour(index), label=label)
    axes.set_yticks(row.to_numpy(), [shortened(person, 30) for person in row.index])
    axes.set(xlabel=f"Ability ({unit})", ylim=(-0.7, len(row) - 0.3))
    figure.suptitle(title)
    if classed or lanes > 1:
        shared_legend(figure, columns=3 if classed else 2)
    return figure


@styled
def plot_visits(
    persons: pd.DataFrame, title: str = "Ability at each visit", unit: str = "logits"
) -> Figure:
    """A calibration's scores with 95% intervals, in a panel for each person with several visits."""
    scored, blocks = _scored(persons), list(persons["block"].unique())
    people = [own for _, own in scored.groupby("person", sort=False) if own["visit"].nunique() > 1]
    people = people[:MAX_PANELS]
    columns = min(len(people), 4)
    rows = math.ceil(len(people) / columns)
    size = {"width": 3.2 + columns, "height": 1.4 + 1.6 * rows}
    figure, grid = panels(rows, columns, **size, sharey=True)
    for axes, own in zip(grid.flat, people, strict=False):
        visits = pd.Index(own["visit"].unique())
        for block, series in own.groupby("block", sort=False):
            k = blocks.index(block)
            lane = 0.3 * ((k + 0.5) / len(blocks) - 0.5)
            x = visits.get_indexer(pd.Index(series["visit"])) + lane
            _draw(axes, series, x, "y", fmt=f"{marker(k)}-", color=colour(k), label=block)
        slant = {"rotation": 40, "ha": "right"} if len("".join(visits)) > 16 else {}
        axes.set_xticks(range(len(visits)), [shortened(visit, 12) for visit in visits], **slant)
        axes.set(title=shortened(own["person"].iloc[0], 24), xlim=(-0.4, len(visits) - 0.6))
    for axes in grid.flat[len(people) :]:
        axes.remove()
    figure.supxlabel("Visit")
    figure.supylabel(f"Ability ({unit})")
    figure.suptitle(title)
    if len(blocks) > 1:
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside right center")
    return figure


def _scored(persons: pd.DataFrame) -> pd.DataFrame:
    return persons[persons["ability"].notna() | _limits(persons).notna()]


def _limits(scores: pd.DataFrame) -> pd.Series:
    """The upper limits of those at chance, and NaN for the others."""
    return scores.reindex(columns=["at_most"])["at_most"]


def _draw(axes: Axes, scores: pd.DataFrame, places: np.ndarray, axis: str, **look: Any) -> None:
    """Abilities with 95% intervals along one axis, and an arrow down from each upper limit."""
    limit, shade = _limits(scores), look["color"]
    ability, margin = scores["ability"].where(limit.isna()), 1.96 * scores["se"]
    limit = limit.replace(np.inf, np.nan)
    arrow = np.fmax(1, scores["se"].median())  # long enough to be seen on a scale of T-scores
    if axis == "x":
        axes.errorbar(ability, places, xerr=margin, lw=0.9, **look)
        axes.errorbar(limit, places, xerr=arrow, xuplims=True, fmt="|", color=shade, lw=0.9)
    else:
        axes.errorbar(places, ability, yerr=margin, lw=0.9, **look)
        axes.errorbar(places, limit, yerr=arrow, uplims=True, fmt="_", color=shade, lw=0.9)


@styled
def plot_information(
    information: pd.DataFrame, title: str = "Test information", unit: str = "logits"
) -> Figure:
    """From `information_table`: each block's information, and any short form's, by ability."""
    figure, grid = panels(width=5.6, height=3)
    axes, several = grid[0, 0], information["block"].nunique() > 1
    forms = {"information": ("-", "All items"), "short_information": ("--", "Short form")}
    for k, (block, own) in enumerate(information.groupby("block", sort=False)):
        for column in np.intersect1d(list(forms), own.columns):
            dashes, name = forms[column]
            label = name if block == ALL else f"{block}: {name.lower()}"
            axes.plot(own["ability"], own[column], dashes, color=colour(k), label=label)
    axes.set(xlabel=f"Ability ({unit})", ylabel="Information (1 / error²)", ylim=(0, None))
    figure.suptitle(title)
    if several or "short_information" in information:
        shared_legend(figure, columns=3)
    return figure
