"""Figures of healthy speakers: their learning and their maps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simlab.dislex.network.inputs import names_on
from simlab.dislex.network.layout import SEMANTIC, Layout
from simlab.dislex.network.speaker import Speaker
from simlab.style import (
    DASHES,
    GREY,
    PALETTE,
    language_colours,
    language_name,
    marker,
    panels,
    percent_axis,
    shared_legend,
    styled,
)

MAX_LABELS = 400  # words written on a map
MAX_CATEGORIES = 49  # told apart by colour and marker


def map_title(layout: Layout, layer: int) -> str:
    """What a report calls a map, such as "semantic", "Spanish" or "Spanish spelling"."""
    words, language = layout.maps[layer].name.split("_"), layout.language(layer)
    if language is not None:
        words[0] = language_name(layout.languages[language])
    return " ".join(words)


def task_title(task: str) -> str:
    """What a report calls a task, such as "naming" or "translation from French"."""
    name, _, source = task.partition("_from_")
    return (f"{name} from {language_name(source)}" if source else name).replace("_", " ")


def measure_name(task: str, language: str) -> str:
    """A task with its language, if it has one: "naming in Spanish", "translation into French"."""
    place = "into" if task.startswith("translation") else "in"
    return task_title(task) + (f" {place} {language_name(language)}" if language else "")


def capitalised(text: str) -> str:
    """The text with a capital, and the rest as it is."""
    return text[0].upper() + text[1:]


def panel_grid(count: int, height: float, **options: Any) -> tuple[Figure, Any]:
    """This many panels, up to three in a row, each row this high."""
    across = 2 if count == 4 else min(count, 3)
    down = ceil(count / across)
    figure, axes = panels(down, across, height=0.6 + height * down, **options)
    for panel in axes.flat[count:]:
        panel.remove()
    return figure, axes


def curve(axes: Axes, rows: pd.DataFrame, x: str, y: str, **style: object) -> None:
    """The mean over instances, in a band of one standard deviation."""
    values = rows.groupby(x)[y]
    band(axes, values.mean(), values.std(), **style)


def band(axes: Axes, mean: pd.Series, spread: pd.Series, **style: object) -> None:
    """A line through `mean`, by its index, in a band of ± `spread`."""
    (line,) = axes.plot(mean.index, mean, **style)  # type: ignore[arg-type]
    low = (mean - spread).clip(lower=0)
    axes.fill_between(mean.index, low, mean + spread, color=line.get_color(), alpha=0.15, lw=0)


@styled
def plot_learning(performance: pd.DataFrame, marks: Mapping[str, Sequence[float]]) -> Figure:
    """Learning curves, against `age` in years or else `epoch`, with a line at each of `marks`."""
    tasks, (time, label) = performance.groupby("task", sort=False), _time_axis(performance)
    inks = language_colours(filter(None, performance.language.unique())) | {"": GREY}
    dashes = dict(zip(inks, cycle(DASHES)))
    figure, axes = panel_grid(len(tasks), 2.3, sharey=True)
    for panel, (task, rows) in zip(figure.axes, tasks, strict=True):
        for code in rows.language.unique():
            style = {"label": language_name(code), "color": inks[code], "ls": dashes[code]}
            curve(panel, rows[rows.language == code], time, "accuracy", **style)
        for name, times in marks.items():
            for each in times:
                panel.axvline(each, color=GREY, lw=0.8, ls=":", label=name)
        panel.set(title=capitalised(task_title(str(task))), xlabel=label)
    percent_axis(axes[0, 0])
    for panel in axes[:, 0]:
        panel.set_ylabel("Words correct")
    shared_legend(figure)
    return figure


@styled
def plot_quality(quality: pd.DataFrame, layout: Layout) -> Figure:
    """The measures of `map_quality` over time, from a table by instance, time and map."""
    titles = {
        "quantisation_error": "Quantisation error",
        "topographic_error": "Topographic error",
        "own_unit": "Words with their own unit",
    }
    inks, (time, label) = language_colours(layout.languages), _time_axis(quality)
    figure, axes = panels(1, 3, height=2.9, sharex=True)
    for panel, (measure, title) in zip(axes.flat, titles.items(), strict=True):
        for dashes, (layer, each) in zip(cycle(DASHES), layout.maps.items()):
            ink = GREY if each.language is None else inks[layout.languages[each.language]]
            rows, name = quality[quality["map"] == layout.label(layer)], map_title(layout, layer)
            curve(
                panel, rows, time, measure, label=capitalised(f"{name} map"), color=ink, ls=dashes
            )
        panel.set(title=title, xlabel=label)
    percent_axis(axes[0, 1])
    percent_axis(axes[0, 2])
    shared_legend(figure, 4)
    return figure


def _time_axis(table: pd.DataFrame) -> tuple[str, str]:
    return ("age", "Age in years") if "age" in table else ("epoch", "Epoch")


@styled
def plot_map(speaker: Speaker, layer: int | str = SEMANTIC) -> Figure:
    """The part of a map that words have won, each at its unit and marked by its first category.

    Args:
        speaker: Whose map it is.
        layer: The map's name, or a number such as `SEMANTIC` or `L1`.

    Returns:
        The figure.
    """
    lexicon, layer = speaker.lexicon, speaker.layout.number(layer)
    names, (tall, wide) = names_on(lexicon, speaker.layout, layer), speaker.shape(layer)
    rows, columns = np.divmod(speaker.maps[layer].winners().cpu().numpy(), wide)
    first = pd.Series([each[0] if each else None for each in lexicon.categories], dtype=object)
    shown = sorted(first.value_counts().index[:MAX_CATEGORIES])
    height = float(np.clip(9.6 * tall / wide, 3, 11)) + 0.2 * ceil(len(shown) / 7)
    figure, axes = panels(width=10, height=height + 0.6)
    panel, inks = axes[0, 0], PALETTE[:-1]  # yellow is too faint for small marks
    for place, category in enumerate(shown):
        held = (first == category).to_numpy()
        ink, shape = inks[place % len(inks)], marker(place // len(inks))
        label = f" {category}"  # matplotlib hides a label that starts with an underscore
        panel.scatter(columns[held], rows[held], 20, ink, marker=shape, lw=0, label=label)
    if (rest := ~first.isin(shown).to_numpy()).any():
        panel.scatter(columns[rest], rows[rest], 16, GREY, lw=0, label="none of these")
    at_unit = defaultdict(list)
    for word in range(0, len(names), ceil(len(names) / MAX_LABELS)):
        at_unit[columns[word], rows[word]].append(names[word])
    # On a slant, the words of neighbouring units pass each other.
    slant: dict[str, Any] = {"rotation": 24, "rotation_mode": "anchor", "va": "center"}
    size = 5.5 if len(names) > 100 else 8
    for (column, row), words in at_unit.items():
        text = "/".join(words if len(words) < 4 else [*words[:2], f"{len(words) - 2} more"])
        panel.text(column, row, f"  {text}", size=size, in_layout=False, **slant)
    room = 1 + 0.04 * np.ptp(columns)
    panel.set_xlim(columns.min() - 0.7, columns.max() + room)
    panel.set_ylim(rows.max() + 0.7, rows.min() - 0.7 * room)
    panel.set(xlabel=f"Column, of {wide}", ylabel=f"Row, of {tall}")
    panel.locator_params(integer=True)
    panel.set_title(f"The {map_title(speaker.layout, layer)} map")
    panel.spines[:].set(visible=True, color=GREY)
    shared_legend(figure, 7)
    return figure


@styled
def plot_u_matrices(matrices: Mapping[str, np.ndarray]) -> Figure:
    """Each map's `u_matrix`, under its title."""
    figure, axes = panel_grid(len(matrices), 2)
    for panel, (name, matrix) in zip(axes.flat, matrices.items(), strict=False):
        image = panel.imshow(matrix, vmin=0)
        panel.set(title=f"The {name} map", xticks=[], yticks=[])
        figure.colorbar(image, location="bottom", shrink=0.8, label="Distance to neighbours")
    return figure
