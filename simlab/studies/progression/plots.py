"""The figures of a disease's course. A line is the mean of the speakers, and a band their range."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simlab.studies.shared.speakers.kinds import KIND_COLOURS, kind_name
from simlab.style import (
    GREY,
    colour,
    language_colours,
    language_name,
    panels,
    percent_axis,
    shared_legend,
    styled,
)

TITLES = {"perplexity": "Perplexity", "oov_rate": "OOV rate", "core_lexicon": "Core lexicon"}
TASKS = {
    "naming": ("Naming", "-", "o"),
    "matching": ("Word–picture matching", "--", "s"),
    "association": ("Semantic association", ":", "^"),
    "repetition": ("Repetition", "-.", "v"),
}
BANDS = {"common": ("-", "o"), "middle": ("--", "s"), "rare": (":", "^")}


@styled
def plot_tests(means: pd.DataFrame, options: int) -> Figure:
    """Each task's accuracy, with a panel for each language."""
    figure, axes = _by_language(means[means.language != ""])
    inks = dict(zip(TASKS, (colour(6), colour(2), colour(4), colour(0)), strict=True))
    for code, panel in axes.items():
        panel.axhline(1 / options, color=GREY, lw=0.7, label="Chance in a forced choice")
        for task, rows in means[means.language.isin([code, ""])].groupby("task", sort=False):
            label, dashes, mark = TASKS[str(task)]
            _course(panel, rows, inks[str(task)], label=label, ls=dashes, marker=mark)
    figure.axes[0].set_ylabel("Correct")
    shared_legend(figure, 3)
    return figure


@styled
def plot_errors(means: pd.DataFrame) -> Figure:
    """The kinds of naming error, stacked, with a panel for each language."""
    figure, axes = _by_language(means)
    for code, panel in axes.items():
        shares = means[means.language == code].pivot_table("mean", "stage", "outcome")
        shares = shares.rename(columns={"phonological": "formal"})
        kinds = [kind for kind in KIND_COLOURS if kind in shares]
        inks, labels = [KIND_COLOURS[kind] for kind in kinds], map(kind_name, kinds)
        panel.stackplot(shares.index, shares[kinds].T, colors=inks, labels=list(labels))
    figure.axes[0].set_ylabel("Share of naming trials")
    shared_legend(figure, 4)
    return figure


@styled
def plot_frequency(means: pd.DataFrame) -> Figure:
    """Naming of each third of the words, with a panel for each language."""
    figure, axes = _by_language(means)
    for (code, panel), ink in zip(axes.items(), language_colours(axes).values(), strict=True):
        for band, (dashes, mark) in BANDS.items():
            rows = means[(means.language == code) & (means.words == band)]
            _course(panel, rows, ink, label=f"{band.capitalize()} third", ls=dashes, marker=mark)
        panel.legend(loc="lower left")
    figure.axes[0].set_ylabel("Named")
    return figure


@styled
def plot_speech(means: Mapping[str, pd.DataFrame], levels: pd.DataFrame) -> Figure:
    """Each measure of the descriptions, beside Pakhomov et al.'s levels spread over the stages."""
    figure, axes = panels(1, len(means), height=2.9, sharex=True)
    for panel, (measure, rows) in zip(axes.flat, means.items(), strict=True):
        _course(panel, rows, colour(2), label="Simulated speakers", marker="o")
        if len(levels):
            places = np.linspace(0, rows.stage.max(), len(levels))
            label = "Rare words removed, as in Pakhomov et al."
            panel.plot(places, levels[measure], "s--", color=GREY, label=label)
        panel.set(title=TITLES[measure], xlabel="Stage", ylim=(0, None))
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if measure != "perplexity":
            panel.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    shared_legend(figure)
    return figure


def _by_language(means: pd.DataFrame) -> tuple[Figure, dict[str, Axes]]:
    codes = means.language.unique()
    figure, axes = panels(1, len(codes), width=3.6 + 1.8 * len(codes), sharex=True, sharey=True)
    for code, panel in zip(codes, axes.flat, strict=True):
        panel.set(title=language_name(code), xlabel="Stage")
        panel.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        percent_axis(panel)
    return figure, dict(zip(codes, axes.flat, strict=True))


def _course(panel: Axes, rows: pd.DataFrame, ink: str, **style: Any) -> None:
    panel.fill_between(rows.stage, rows["min"], rows["max"], color=ink, alpha=0.15, lw=0)
    panel.plot(rows.stage, rows["mean"], color=ink, **style)
