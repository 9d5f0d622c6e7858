"""Figures of naming probes and their effect sizes."""

from itertools import pairwise
from math import isnan

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import expit

from simlab.dislex.effect_sizes import BENCHMARKS, MEASURES, effect_sizes
from simlab.dislex.probes.pooling import MAX_GROUPS, group_columns
from simlab.dislex.probes.reading import WHOLE_SET
from simlab.dislex.probes.roles import TRANSLATION
from simlab.dislex.probes.timeline import periods_of, series_columns
from simlab.dislex.probes.trend_model import trend_models
from simlab.phrases import decimal
from simlab.style import GREY, language_colours, language_name, panels, styled

MAX_ROWS = 70  # of the forest plot at their full height


def group_label(words: str, language: str, condition: str = "") -> str:
    """How a set, language and condition are named: "trained, Spanish". Any may be unstated."""
    parts = ("" if words == WHOLE_SET else words, language and language_name(language), condition)
    return ", ".join(part[:30] for part in parts if part) or "all words"


@styled
def plot_probes(
    probes: pd.DataFrame,
    title: str = "",
    sizes: pd.DataFrame | None = None,
    models: pd.DataFrame | None = None,
) -> Figure:
    """The single-case plot of one patient, with every set on one axis of time.

    Args:
        probes: The patient's rows of `read_probes`.
        title: By default, the patient's id.
        sizes: A table from `effect_sizes` that holds these series, if it is at hand.
        models: Likewise from `trend_models`. Its series have their baseline's trend drawn.

    Returns:
        A figure with a column for each language, and a row for each set in the order of treatment.
    """
    names = series_columns(probes)
    sizes = (effect_sizes(probes) if sizes is None else sizes).set_index(names)
    models = (trend_models(probes) if models is None else models).set_index(names)
    tints, sets = language_colours(probes.language), [n for n in names[1:] if n != "language"]
    starts = probes.session.where(probes.phase != "baseline").groupby(
        [probes[n] for n in sets], sort=False
    )
    order = list(starts.min().sort_values(kind="stable").index.to_frame().itertuples(False, None))
    rows, columns = len(order), len(tints)
    width, height = 3.6 + 2.6 * columns, 0.8 + 1.6 * rows
    figure, grid = panels(rows, columns, width=width, height=height, sharex=True, sharey=True)
    # A cohort has many of these, and margins that are given save a third of the time.
    figure.set_layout_engine(None)
    margins = {"bottom": 0.5 / height, "top": 1 - 0.72 / height, "wspace": 0.06, "hspace": 0.4}
    figure.subplots_adjust(left=0.7 / width, right=0.985, **margins)
    for name, series in probes.groupby(names):
        own = series.iloc[0]
        axes = grid[order.index(tuple(own[sets])), list(tints).index(own.language)]
        _draw_series(axes, series, tints[own.language])
        if name in models.index:
            _draw_trend(axes, models.loc[name], series.session.min())
        values = "  ".join(f"{label} {_number(sizes.at[name, m])}" for m, label in MEASURES.items())
        heading = group_label(*own[group_columns(series)])
        axes.set_title(heading, loc="left", fontweight="bold", y=1, pad=15)
        axes.text(0, 1.03, values, transform=axes.transAxes, fontsize=7.5)
    span = np.array([probes.session.min(), probes.session.max()])
    grid[0, 0].set(xlim=span + np.array([-1, 1]) * (0.5 + np.ptp(span) / 20), ylim=(-0.06, 1.2))
    grid[0, 0].set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
    grid[0, 0].xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    figure.suptitle(title or str(probes.patient.iloc[0])[:80], y=1 - 0.06 / height)
    figure.supxlabel("Day" if "date" in probes else "Session", y=0.06 / height)
    figure.supylabel("Named correctly", x=0.06 / width)
    return figure


@styled
def plot_forest(
    models: pd.DataFrame, pooled: pd.DataFrame, title: str = "", ids: bool = False
) -> Figure:
    """Each patient's gain and plain rise, above the pooled ones of a group of several.

    Args:
        models: A table from `trend_models`, or of verdicts.
        pooled: Its pooled gains.
        title: The figure's title.
        ids: Whether to name the patients.

    Returns:
        A figure in items, or in percentage points where the probes differ in length.
    """
    shown, tints = pooled.iloc[:MAX_GROUPS], language_colours(pooled.language)
    alike = models["items"].nunique() == 1
    out_of = models["items"].iloc[0] if alike else 100
    step = min(1, MAX_ROWS / shown.patients.sum())
    height = 1.1 + 0.13 * (step * shown.patients.sum() + 3.4 * len(shown))
    figure, (row,) = panels(1, 2, height=height, sharex=True, sharey=True)
    names = group_columns(pooled)
    keys = [*names, *models.filter(["role", "basis"])]
    groups, top, labels = models.groupby(keys), 0.0, dict[float, str]()
    for group in shown.to_dict("records"):
        own = groups.get_group(tuple(group[key] for key in keys)).sort_values("gain")[::-1]
        places, tint = top + step * np.arange(len(own)), tints[group["language"]]
        foot = places[-1] + 1.2 * (len(own) > 1)
        scale = out_of / own["items"].to_numpy()
        for axes, name in zip(row, ("gain", "rise"), strict=True):
            ends = [name, f"{name}_low", f"{name}_high"]
            estimate, low, high = scale * own.reindex(columns=ends).to_numpy().T
            axes.hlines(places, low, high, color=tint, linewidth=max(step, 0.3))
            axes.plot(estimate, places, "s", color=tint, markersize=1 + 2.5 * step)
            mean, low, high = (out_of * group[each] / group["out_of"] for each in ends)
            if len(own) > 1:
                axes.fill(
                    [low, mean, high, mean], foot + np.array([0, 0.45, 0, -0.45]), color="black"
                )
        if "control_rise" in own:
            row[1].plot(scale * own.control_rise, places, "o", color=GREY, fillstyle="none")
        if ids and step == 1:
            labels |= dict(zip(places, own.patient.str[:30], strict=True))
        label = group_label(*(group[name] for name in names))
        label += ", untreated language" if group.get("role") == TRANSLATION else ""
        lead = "Pooled" if len(own) > 1 else labels.get(foot, "One patient")
        labels[foot] = f"{lead}: {label}" + (
            f"\nBasis: {group['basis']}" if "basis" in group else ""
        )
        top = foot + 2.6
    for axes, heading in zip(
        row, ("Gain beyond what was expected", "Rise from baseline"), strict=True
    ):
        axes.axvline(0, color=GREY, linewidth=0.7)
        axes.set(title=heading, xlabel=f"Gain in items, of {out_of}" if alike else "Gain in points")
        axes.tick_params(left=False)
    row[0].set_yticks(list(labels), labels.values())
    row[0].set_ylim(top - 1.4, -1)
    if title:
        figure.suptitle(title)
    return figure


@styled
def plot_effect_sizes(sizes: pd.DataFrame, title: str = "") -> Figure:
    """d and PMG by set and language.

    Args:
        sizes: A table from `effect_sizes`.
        title: The figure's title.

    Returns:
        A figure with a point for each patient, a bar at the median, and the count that has no d.
    """
    tints, groups = (
        language_colours(sizes.language),
        list(sizes.groupby(group_columns(sizes), sort=False)),
    )
    groups = groups[:MAX_GROUPS]
    figure, ((left, right),) = panels(1, 2, height=1.4 + 0.34 * len(groups), sharey=True)
    for axes, measure in ((left, "d"), (right, "pmg")):
        axes.axvline(0, color=GREY, linewidth=0.7)
        for place, ((_, language, *_), group) in enumerate(groups):
            values, tint = group[measure].dropna(), tints[language]
            spread = np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
            axes.plot(values, place + spread, "o", color=tint, alpha=0.75, markeredgewidth=0)
            axes.plot([values.median()] * 2, [place - 0.36, place + 0.36], color="black")
    for name, least in BENCHMARKS.items():
        left.axvline(least, color=GREY, linewidth=0.7, linestyle=":")
        left.text(least, 1.01, name[0].upper(), transform=left.get_xaxis_transform(), ha="center")
    labels = [
        f"{group_label(*name)}\n(d for {group.d.count()} of {len(group)})" for name, group in groups
    ]
    left.set_yticks(range(len(groups)), labels)
    left.set(xlabel="Beeson and Robey's d", ylim=(len(groups) - 0.5, -0.5))
    right.set(xlabel="Proportion of maximal gain", xlim=(None, 1.03))
    if title:
        figure.suptitle(title)
    return figure


def _draw_series(axes: Axes, series: pd.DataFrame, tint: str) -> None:
    """By convention no line joins two phases."""
    phases = [phase for _, phase in series.groupby(periods_of(series))]
    times = [phase.session for phase in phases]
    changes = [(earlier.max() + later.min()) / 2 for earlier, later in pairwise(times)]
    edges = [times[0].min(), *changes, times[-1].max()]
    for phase, (start, end) in zip(phases, pairwise(edges), strict=True):
        axes.plot(phase.session, phase.accuracy, "o-", color=tint, linewidth=1.2)
        label = phase.phase.iloc[0].replace("_", "-")
        axes.text((start + end) / 2, 1.09, label, ha="center", fontsize=7, color="#555555")
    for change in changes:
        axes.axvline(change, color=GREY, linewidth=0.8, linestyle="--")


def _draw_trend(axes: Axes, model: pd.Series, start: float) -> None:
    time = np.linspace(start, model.end_time, 30)
    odds = model.baseline_level + (0 if model.steady else model.trend) * (
        time - model.baseline_time
    )
    axes.plot(time, expit(odds), ":", color="#555555", linewidth=1)


def _number(value: float) -> str:
    return "undefined" if isnan(value) else decimal(value)
