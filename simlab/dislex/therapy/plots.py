"""Figures of simulated recoveries and of fits to probes."""

from collections.abc import Mapping, Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from simlab.dislex.clinical.patients import ROLES
from simlab.dislex.therapy.agreement import SIMULATED_SETS
from simlab.dislex.therapy.fitting import Fit
from simlab.dislex.therapy.gains import CANNOT_TELL
from simlab.dislex.therapy.rehabilitation import Outcome
from simlab.style import (
    GREY,
    colour,
    language_colours,
    language_name,
    marker,
    panels,
    percent_axis,
    shared_legend,
    styled,
)

MAX_FORECASTS = 24  # patients in the figure of forecasts
MAX_LABELLED = 60  # patients in the figure of choices
# Each simulated set's line, and the marker of its probes.
SETS = {
    "trained": ("-", "o"),
    "related": ("--", "^"),
    "control": (":", "s"),
    "untrained": ("-.", "D"),
}


@styled
def plot_recovery(outcome: Outcome, aligned: pd.DataFrame | None = None) -> Figure:
    """A patient's naming over the sessions: the instances' mean, within their range.

    Any rows of `align` for this patient are drawn on the treatment that they really had.
    """
    patient, tints = outcome.patient, language_colours(outcome.patient.languages)
    points = [] if aligned is None else list(aligned.dropna(subset="simulated").groupby("set"))
    probed = [SIMULATED_SETS[str(words)] for words, _ in points]
    sets = [s for s in SETS if s in outcome.accuracy and (s != "untrained" or s in probed)]
    rows = ceil(len(outcome.schedules) / 2)
    width, height = 3.6 + 1.8 * len(tints), 1.0 + 2.1 * rows
    figure, grid = panels(rows, len(tints), width=width, height=height, sharey=True)
    # A cohort has many of these, and margins that are given save a third of the time.
    figure.set_layout_engine(None)
    margins = {"bottom": 0.78 / height, "top": 1 - 0.52 / height, "wspace": 0.06, "hspace": 0.5}
    figure.subplots_adjust(left=0.65 / width, right=0.985, **margins)
    for axes, schedule in zip(grid.flat, outcome.schedules, strict=False):
        _draw_course(axes, outcome, schedule, sets, tints)
        real = schedule == patient.treated
        for words, (_, probes) in zip(probed, points, strict=True) if real else ():
            edges = [tints[code] for code in probes.language]
            options = {"marker": SETS[words][1], "facecolors": "white", "edgecolors": edges}
            axes.scatter(probes.treatments, probes.observed, 18, zorder=3, **options)
        given = " (as given)" if real and len(tints) > 1 else ""
        axes.set_title(f"Treated in {schedule_name(schedule)}{given}", y=1)
    _naming_panels(grid, len(outcome.schedules))
    keys = _legend_keys(tints, sets, probed)
    figure.legend(handles=keys, loc="lower center", ncols=6, borderaxespad=0.1, columnspacing=1)
    figure.suptitle(f"{patient.name[:60]}: research simulation", y=1 - 0.06 / height)
    return figure


def schedule_name(schedule: str) -> str:
    """A schedule in words: "Spanish", "Spanish, then English" or "each language in turn"."""
    if schedule == "alternating":
        return "each language in turn"
    return ", then ".join(map(language_name, schedule.split("_then_")))


def _draw_course(
    axes: Axes, outcome: Outcome, schedule: str, sets: Sequence[str], tints: Mapping[str, str]
) -> None:
    sessions = np.arange(outcome.sessions + 1)
    for language, (code, tint) in enumerate(tints.items()):
        for words in sets:
            axes.plot(sessions, outcome.curve(schedule, code, words), SETS[words][0], c=tint)
        each = outcome.accuracy["trained"][outcome.schedules.index(schedule), :, :, language]
        axes.fill_between(sessions, each.min(0), each.max(0), color=tint, alpha=0.2, lw=0)
    axes.set_xlabel("Sessions completed")


def _legend_keys(
    tints: Mapping[str, str], sets: Sequence[str], probed: Sequence[str]
) -> list[Line2D]:
    keys = [
        Line2D([], [], color=tint, label=f"{language_name(code)} (L{place})")
        for place, (code, tint) in enumerate(tints.items(), 1)
    ]
    for words in sets if probed or len(sets) > 1 else ():
        dash, shape = SETS[words][0], SETS[words][1] if words in probed else ""
        label = "trained (points: probes)" if words == "trained" and probed else words
        keys.append(Line2D([], [], color="#555555", ls=dash, marker=shape, mfc="w", label=label))
    return keys


@styled
def plot_choices(choices: pd.DataFrame, ids: bool = False) -> Figure:
    """Each patient's advantage of one language's treatment over the other's, with its interval."""
    ranked = choices.sort_values("advantage", ascending=False).reset_index(drop=True)
    figure, ((axes,),) = panels(height=1.3 + 0.17 * min(len(ranked), MAX_LABELLED))
    tints = language_colours([*choices.ahead, *choices.behind]) | {CANNOT_TELL: GREY}
    for place, (code, tint) in enumerate(tints.items()):
        if len(group := ranked[ranked.gains_more == code]):
            label = code if code == CANNOT_TELL else f"treating {language_name(code)} gains more"
            axes.hlines(group.index, group.low, group.high, color=tint, linewidth=1)
            axes.plot(group.advantage, group.index, marker(place), color=tint, label=label)
    axes.axvline(0, color=GREY, linewidth=0.7)
    labelled = ranked if ids and len(ranked) <= MAX_LABELLED else ranked[:0]
    axes.set_yticks(labelled.index, labelled.patient.str[:30])
    axes.set(xlabel="Simulated advantage, in points over both languages", ylabel="Patients")
    axes.set(ylim=(len(ranked) - 0.3, -0.7))
    shared_legend(figure, 3)
    return figure


@styled
def plot_gains_and_effects(roles: pd.DataFrame, agreement: pd.DataFrame) -> Figure:
    """Real effect sizes against simulated gains, in the treated and the untreated language."""
    shown = [role for role in ROLES if (roles.role == role).any()]
    figure, (row,) = panels(1, len(shown), width=1.2 + 3 * len(shown))
    rho = agreement.set_index(["language", "predictor"]).rho
    for axes, role in zip(row, shown, strict=True):
        known = roles[roles.role == role]
        axes.plot(100 * known.gain, known.effect, "o", color=colour(2))
        model, baseline = rho[role, "simulated gain"], rho[role, "baseline alone"]
        figures = "" if np.isnan(model) else f"\nρ = {model:.2f}; baseline alone, {baseline:.2f}"
        axes.set(title=f"{role.capitalize()} language{figures}", xlabel="Simulated gain, points")
    row[0].set_ylabel("Real effect size, d")
    return figure


@styled
def plot_forecasts(fit: Fit) -> Figure:
    """Each patient's probes in the treated language, with the forecasts and their intervals."""
    names = fit.rates.patient[:MAX_FORECASTS]
    columns = min(4, len(names))
    rows = ceil(len(names) / columns)
    figure, grid = panels(rows, columns, height=0.8 + 1.6 * rows, sharey=True)
    for axes, name in zip(grid.flat, names, strict=False):
        probes, *forecasts = (
            table[(table.patient == name) & (table.role == "treated")]
            for table in (fit.predictions, fit.backtests, fit.forecasts)
        )
        for own, tint in zip(forecasts, (GREY, colour(0)), strict=True):
            done = own.treatments.to_numpy(float)
            axes.vlines(done, own.low, own.high, color=tint, alpha=0.4, linewidth=2.5)
            axes.plot(done, own.forecast, "_-", color=tint)
        axes.plot(probes.treatments, probes.observed, "o", color="black", markersize=3)
        axes.set(title=name[:20], xlim=(0, None))
    _naming_panels(grid, len(names))
    figure.supxlabel("Sessions completed", fontsize="medium")
    return figure


def _naming_panels(grid: np.ndarray, used: int) -> None:
    """Put naming against whole sessions in the first panels, and hide the others."""
    for place, axes in enumerate(grid.flat):
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.set(visible=place < used, ylabel="" if place % grid.shape[1] else "Named correctly")
    percent_axis(grid[0, 0])
