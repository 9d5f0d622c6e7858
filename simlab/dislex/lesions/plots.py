"""Figures of a lesion sweep."""

from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from simlab.dislex.assessment.tasks import MEASURE
from simlab.dislex.lesions.sweep import ERRORS, KIND
from simlab.dislex.network.layout import Layout
from simlab.dislex.network.plots import (
    band,
    capitalised,
    map_title,
    measure_name,
    panel_grid,
    task_title,
)
from simlab.style import (
    DASHES,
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

DAMAGE_NAMES = {"noise": "Noise", "diffuse": "Diffuse loss", "focal": "Focal loss"}
SPARED = 0.02  # a change of accuracy too small to draw
ERROR_COLOURS = {
    "semantic": colour(0),
    "phonological": colour(1),
    "mixed": colour(4),
    "unrelated": colour(3),
    "nonword": colour(2),
    "no_response": GREY,
    "wrong_language": colour(5),
}


def damage_name(damage: str) -> str:
    """What a report calls a kind of damage; a user's goes by the name of its class."""
    return DAMAGE_NAMES.get(damage, damage.rpartition(".")[2])


def site_name(site: str, layout: Layout) -> str:
    """What a report calls a site, inside a sentence."""
    first, *others = layout.site(site)
    if isinstance(first, int):
        return f"{map_title(layout, first)} map"
    return f"{site.replace('_', ' ')} {'pathways' if others else 'pathway'}"


def _site_title(site: str, layout: Layout) -> str:
    return capitalised(site_name(site, layout))


@styled
def plot_dose_response(sweep: pd.DataFrame, healthy: pd.Series, layout: Layout) -> Figure:
    """The mean `accuracy` and its `sd` under one kind of damage, with a panel for each site."""
    sites, damage = sweep.site.unique(), sweep.damage.iloc[0]
    inks = language_colours(layout.languages) | {"": GREY}
    width = 7.2 if len(sites) > 1 else 4.8
    figure, axes = panel_grid(len(sites), 2.3, width=width, sharey=True)
    tasks = {task: _task_style(n) for n, task in enumerate(healthy.index.unique("task"))}
    for code in layout.languages:
        axes[0, 0].plot([], color=inks[code], lw=5, label=language_name(code))
    for task, style in tasks.items():
        axes[0, 0].plot([], color="black", label=capitalised(task_title(task)), **style)
    lost = damage in ("diffuse", "focal")
    for panel, (site, rows) in zip(axes.flat, sweep.groupby("site", sort=False), strict=False):
        _draw_harmed(panel, rows, healthy, inks, tasks)
        panel.set_title(_site_title(str(site), layout))
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        panel.xaxis.set_major_formatter(
            PercentFormatter(1) if lost else StrMethodFormatter("{x:g}")
        )
    percent_axis(axes[0, 0])
    for panel in axes[:, 0]:
        panel.set_ylabel("Words correct")
    for panel in figure.axes[-axes.shape[1] :]:
        panel.set_xlabel("Noise σ" if damage == "noise" else damage_name(damage))
    shared_legend(figure, 5 if len(tasks) < 4 and len(sites) > 1 else 3)
    return figure


def _task_style(order: int) -> dict[str, Any]:
    """Markers after the first are open and larger, so that a curve beneath shows through."""
    line = {"ls": DASHES[order % len(DASHES)], "lw": 1.3, "marker": marker(order)}
    return line | {"ms": 3 + min(order, 2), "mfc": "none" if order else None}


def _draw_harmed(
    panel: Axes, rows: pd.DataFrame, healthy: pd.Series, inks: dict[str, str], tasks: dict[str, Any]
) -> None:
    """The curves of the tasks that suffer, up to one strength past the last that changes any."""
    accuracy, sd = (
        rows.pivot(index="strength", columns=MEASURE, values=v) for v in ("accuracy", "sd")
    )
    harmed = [key for key in healthy.index if (accuracy[key] - healthy[key]).abs().max() > SPARED]
    if not harmed:
        panel.text(0.5, 0.5, "All tasks spared", ha="center", transform=panel.transAxes)
        panel.set_xlim(0, accuracy.index.max() or None)
        return
    moving = ((accuracy[harmed] - accuracy[harmed].iloc[-1]).abs() > SPARED).any(axis=1).to_numpy()
    shown = slice(np.flatnonzero(moving)[-1] + 2 if moving.any() else None)
    for task, language in harmed:
        mean, spread = (each[task, language].iloc[shown] for each in (accuracy, sd))
        band(panel, mean, spread, color=inks[language], **tasks[task])


@styled
def plot_errors(rows: pd.DataFrame, layout: Layout) -> Figure:
    """The kinds of error, a bar for each row, and a panel for each kind of damage."""
    damages = rows.groupby("damage", sort=False)
    figure, axes = panels(1, len(damages), height=1.3 + 0.27 * damages.size().max(), sharey=True)
    made = [error for error in ERROR_COLOURS if rows[error].any()]
    for panel, (damage, bars) in zip(axes.flat, damages, strict=True):
        named = bars[["site", *MEASURE]].itertuples(index=False)
        labels = [_error_label(site, task, code, layout) for site, task, code in named]
        shares = bars[made].div(bars[ERRORS].sum(axis=1), axis=0).fillna(0)
        lefts = shares.cumsum(axis=1) - shares
        for error in made:
            label, ink = error.replace("_", " ").capitalize(), ERROR_COLOURS[error]
            panel.barh(labels, shares[error], left=lefts[error], color=ink, label=label)
        panel.set(title=damage_name(str(damage)), xlim=(0, 1), xlabel="Share of errors")
        panel.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
    axes[0, 0].invert_yaxis()
    shared_legend(figure, 4 if len(made) > 5 else 5)
    return figure


def _error_label(site: str, task: str, code: str, layout: Layout) -> str:
    title = _site_title(site, layout)
    measure = measure_name(task, "" if title.startswith(language_name(code)) else code)
    return f"{title}: {measure.removeprefix(f'{site} ')}"


@styled
def plot_dissociations(rows: pd.DataFrame, layout: Layout) -> Figure:
    """The share of healthy accuracy that each lesion leaves in each task and language."""
    table = rows.set_index([*KIND, "strength", *MEASURE]).retained.unstack(MEASURE, sort=False)
    tasks = rows.groupby("task", sort=False).language.unique().to_dict()
    measures = [(task, language) for task, languages in tasks.items() for language in languages]
    values = table[measures].to_numpy()
    labels = [
        f"{_site_title(site, layout)}, {damage.rpartition('.')[2]} {strength:g}"
        for site, damage, strength in table.index
    ]
    figure, axes = panels(width=3.3 + 0.75 * max(len(measures), 6), height=1 + 0.25 * len(labels))
    panel = axes[0, 0]
    image = panel.imshow(values, vmin=0, vmax=1, aspect="auto", cmap="Blues_r")
    for (row, column), value in np.ndenumerate(values):
        text, ink = f"{value:.0%}" if value >= 0 else "", "white" if value < 0.45 else "black"
        panel.text(column, row, text, color=ink, size=8, ha="center", va="center", in_layout=False)
    panel.set_yticks(range(len(labels)), labels)
    names = [language_name(code) for _, code in measures]
    panel.set_xticks(range(len(names)), names)
    titles = panel.secondary_xaxis("top")
    widths = np.array([len(languages) for languages in tasks.values()])
    names = [fill(capitalised(task_title(str(task))), 13) for task in tasks]
    titles.set_xticks(widths.cumsum() - (widths + 1) / 2, names, size=8)
    titles.tick_params(length=0)
    figure.colorbar(image, label="Share of healthy accuracy", format=PercentFormatter(1), aspect=30)
    return figure


@styled
def plot_category_loss(losses: pd.DataFrame) -> Figure:
    """The loss of naming in each category and instance, a panel for each kind of damage."""
    damages = losses.groupby("damage", sort=False)
    height = min(1 + 0.19 * losses.category.nunique(), 14)
    figure, axes = panels(1, len(damages), height=height, sharey=True)
    for panel, (damage, rows) in zip(axes.flat, damages, strict=True):
        table = rows.pivot_table(index="category", columns="instance", values="loss")
        image = panel.imshow(table, vmin=0, vmax=1, aspect="auto", cmap="Blues")
        panel.set_yticks(range(len(table)), table.index)
        panel.set_xticks(range(table.shape[1]), table.columns)
        title = f"{damage_name(str(damage))}: {rows.strength.iloc[0]:.0%} of the semantic map"
        panel.set(title=title, xlabel="Instance")
    figure.colorbar(image, ax=axes, label="Loss of naming", format=PercentFormatter(1), aspect=30)
    return figure
