"""Figures of a mixture's classes and of its fitting."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from torch import Tensor

from simlab.rasch.data.tidy import ALL
from simlab.rasch.mixture.parameters import NO_FLOOR
from simlab.style import GREY, colour, marker, panels, shared_legend, styled

MAX_TICKS = 60
MAX_POINTS = 500  # of a chain in a trace plot


@styled
def plot_profiles(profiles: pd.DataFrame, title: str = "") -> Figure:
    """From `class_profiles`: each class's expected percent correct, and its members' means."""
    profiles = profiles[profiles["class_size"] > 0]
    tasks = profiles.groupby("task", sort=False)
    columns = 1 if tasks["item"].nunique().max() > 16 else min(tasks.ngroups, 2)
    rows = -(-tasks.ngroups // columns)
    figure, grid = panels(rows, columns, height=0.7 + 2.7 * rows, sharey=True)
    for axes, (task, part) in zip(grid.flat, tasks, strict=False):
        sizes = []
        for label, one in part.groupby("latent_class"):
            x, shade = np.arange(len(one)), colour(label - 1)
            axes.fill_between(x, one.expected_low, one.expected_high, color=shade, alpha=0.15, lw=0)
            axes.plot(x, one.expected, color=shade)
            axes.plot(x, one.percent, marker(label - 1), color=shade, label=f"Class {label}")
            sizes.append(str(one.class_size.max()))
        if (floor := part["floor"].max()) >= NO_FLOOR:
            axes.axhline(100 * floor, color=GREY, linestyle="--", linewidth=0.9, label="Floor")
        step = -(-len(x) // MAX_TICKS)
        upright = step * one["item"].str.len().max() * len(x) * columns < 80 * step**2
        axes.set_xticks(x[::step], one["item"][::step], rotation=0 if upright else 90)
        heading = f"n = {', '.join(sizes)}"
        axes.set(title=heading if task == ALL else f"{task} ({heading})", ylim=(-3, 103))
    for axes in grid.flat[tasks.ngroups :]:
        axes.remove()
    figure.supylabel("Percent correct")
    figure.suptitle(title)
    shared_legend(figure)
    return figure


@styled
def plot_membership(persons: pd.DataFrame, title: str = "") -> Figure:
    """From `classify`: each person's class probabilities as a stacked bar, the surest first."""
    chances = persons.set_index("person").filter(like="p_class_").dropna()
    chances = chances.iloc[np.lexsort((-chances.max(axis=1), chances.to_numpy().argmax(1)))]
    figure, grid = panels(height=2.8)
    axes, edges, base = grid[0, 0], np.arange(len(chances) + 1) - 0.5, np.zeros(len(chances))
    for index, values in enumerate(chances.to_numpy().T):
        style = {"color": colour(index), "label": f"Class {index + 1}", "linewidth": 0}
        axes.stairs(base + values, edges, baseline=base, fill=True, **style)
        base = base + values
    if len(chances) <= MAX_TICKS:
        axes.vlines(edges, 0, 1, color="white", linewidth=0.8)
    axes.set(xlim=edges[[0, -1]], ylim=(0, 1), xlabel="People", ylabel="Class probability")
    axes.set_xticks([])
    figure.suptitle(title)
    shared_legend(figure)
    return figure


@styled
def plot_traces(traces: Mapping[str, Tensor], title: str = "") -> Figure:
    """Each named trace ``[chains, draws]`` over time, beside each chain's distribution of it."""
    height = 0.8 + 1.15 * len(traces)
    figure, grid = panels(len(traces), 2, height=height, sharey="row", width_ratios=[6, 1])
    for (along, beside), (name, trace) in zip(grid, traces.items(), strict=True):
        chains = trace.cpu().numpy()
        step = -(-chains.shape[1] // MAX_POINTS)
        bins = np.histogram_bin_edges(chains, 24)
        for index, chain in enumerate(chains):
            style = {"color": colour(index), "alpha": 0.7}
            along.plot(range(0, len(chain), step), chain[::step], linewidth=0.4, **style)
            counts = np.histogram(chain, bins)[0]
            beside.plot(counts, (bins[1:] + bins[:-1]) / 2, linewidth=0.8, **style)
        along.set_title(name, loc="left")
        along.margins(x=0)
        beside.set_axis_off()
    grid[-1, 0].set_xlabel("Draw after warm-up")
    figure.suptitle(title)
    return figure


@styled
def plot_elbo(elbo: Sequence[float], title: str = "") -> Figure:
    """The ELBO of each step of SVI, and its running mean."""
    figure, grid = panels(height=2.6)
    axes, values = grid[0, 0], pd.Series(elbo, index=range(1, len(elbo) + 1))
    axes.plot(values, color=GREY, linewidth=0.5, label="Each step")
    axes.plot(values.rolling(50).mean(), label="Mean of the last 50")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Step", ylabel="ELBO")
    figure.suptitle(title)
    shared_legend(figure)
    return figure


@styled
def plot_ranking(models: pd.DataFrame, title: str = "") -> Figure:
    """From `Ranking.table`: each model's elpd less the best's, ± one paired standard error."""
    figure, grid = panels(height=1.3 + 0.22 * len(models))
    axes, rank = grid[0, 0], models["rank"].fillna(0).to_numpy()
    kinds = (
        (rank == 1, {"label": "Chosen", "color": colour(1), "marker": "D"}),
        (rank > 1, {"label": "Ranked", "color": colour(0), "marker": "o"}),
        (rank == 0, {"label": "Not ranked", "color": GREY, "marker": "o", "mfc": "white"}),
    )
    for shown, style in kinds:
        if shown.any():
            x, error = models["difference"][shown], models["difference_se"][shown]
            axes.errorbar(x, np.flatnonzero(shown), xerr=error, ls="", markersize=5.5, **style)
    axes.axvline(0, color=GREY, linewidth=0.7, zorder=0)
    axes.set_yticks(range(len(models)), models["label"])
    axes.set_ylim(len(models) - 0.5, -0.5)
    axes.set_xlabel("Held-out log probability (elpd), less the best")
    figure.suptitle(title)
    shared_legend(figure)
    return figure


@styled
def plot_checks(checks: pd.DataFrame, title: str = "") -> Figure:
    """A panel per statistic: each model's middle 95% of replicates, and the observed value."""
    statistics = checks.groupby("name", sort=False)
    labels = checks["label"].unique()
    columns = min(statistics.ngroups, 4)
    rows = -(-statistics.ngroups // columns)
    height = 0.7 + rows * (0.6 + 0.13 * len(labels))
    figure, grid = panels(rows, columns, height=height, sharey=True)
    for axes, (name, part) in zip(grid.flat, statistics, strict=False):
        failed = (part["p"] < 0.05).to_numpy()
        for index, (shown, label) in enumerate(((~failed, "p ≥ 0.05"), (failed, "p < 0.05"))):
            y, some = np.flatnonzero(shown), part[shown]
            axes.hlines(y, some["low"], some["high"], color=colour(index), linewidth=1.2)
            axes.plot(some["expected"], y, marker(index), color=colour(index), ms=3, label=label)
        axes.axvline(part["observed"].iloc[0], color="black", linewidth=0.8, label="Observed")
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.set_title(name, fontsize=8)
        axes.set_yticks(range(len(labels)), labels, fontsize=7)
        axes.set_ylim(len(labels) - 0.5, -0.5)
    for axes in grid.flat[statistics.ngroups :]:
        axes.remove()
    figure.suptitle(title)
    shared_legend(figure)
    return figure
