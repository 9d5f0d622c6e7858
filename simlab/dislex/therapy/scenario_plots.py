"""Figures of naming before the stroke."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from simlab.style import (
    GREY,
    language_colours,
    language_name,
    marker,
    panels,
    percent_axis,
    shared_legend,
    styled,
)


@styled
def plot_scenarios(scenarios: pd.DataFrame, ranges: Mapping[str, Sequence[float]]) -> Figure:
    """Each language's naming by exposure and age of acquisition, over the paper's `ranges`."""
    size = {"width": 1.6 + 2.8 * len(ranges), "height": 3.5}
    figure, (row,) = panels(1, len(ranges), sharey=True, **size)
    keys = ["language", "aoa_level", "exposure_l1", "exposure_l2", "age"]
    means = scenarios.groupby(keys, sort=False).accuracy.mean()
    l1, *l2 = map(language_name, ranges)
    exposure = f"Exposure to {l1} (above) and {l2[0]} (below)" if l2 else "Exposure"
    for axes, (code, (low, high)) in zip(row, ranges.items(), strict=True):
        axes.axhspan(low, high, color=GREY, alpha=0.15, linewidth=0, label="the paper's range")
        for place, (level, group) in enumerate(means[code].groupby("aoa_level", sort=False)):
            ages = group.droplevel(0).unstack("age")
            x, tint = np.arange(len(ages)) + 0.06 * (place - 1.5), colormaps["viridis"](place / 3.6)
            label = f"{l2[0]} {str(level).replace('_', ' ')}" if l2 else None
            axes.plot(x, ages.mean(axis=1), marker=marker(place), color=tint, label=label)
            axes.vlines(x, ages.min(axis=1), ages.max(axis=1), color=tint, linewidth=1)
        ticks = [f"{a:g}\n{b:g}" if l2 else f"{a:g}" for a, b in ages.index]
        axes.set_xticks(range(len(ages)), ticks)
        axes.set(title=f"Naming in {language_name(code)}", xlabel=exposure)
    percent_axis(row[0], np.floor(10 * min(means.min(), 0.6)) / 10)
    row[0].set_ylabel("Named correctly")
    shared_legend(figure, 3)
    return figure


@styled
def plot_delays(scores: pd.DataFrame, anchors: Mapping[str, int]) -> Figure:
    """Naming against the delay of L2, with a line at each of the paper's `anchors`."""
    figure, ((axes,),) = panels(width=5.4)
    for place, (code, tint) in enumerate(language_colours(scores.language).items()):
        named = scores[scores.language == code].groupby("delay").accuracy
        mean, spread = named.mean(), named.std()
        axes.plot(mean, marker=marker(place), color=tint, label=language_name(code))
        axes.fill_between(mean.index, mean - spread, mean + spread, color=tint, alpha=0.15, lw=0)
    for label, delay in anchors.items():
        axes.axvline(delay, color=GREY, linewidth=0.8, linestyle=":")
        axes.text(delay, 1.05, label, ha="center", fontsize=8, color="#555555")
    axes.set(xlabel="Epochs before L2 begins", ylabel="Named correctly")
    percent_axis(axes)
    shared_legend(figure)
    return figure
