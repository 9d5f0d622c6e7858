"""Figures of a fitted scale: the Wright map, and the item curves."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from simlab.phrases import decimal
from simlab.rasch.data.tidy import ALL
from simlab.rasch.estimation.fit import RaschFit
from simlab.stats.intervals import wilson_interval
from simlab.style import GREY, colour, panels, shared_legend, styled

#: The most blocks, items and rows that a figure shows; the tables hold the rest.
MAX_BLOCKS, MAX_CURVES, MAX_ROWS = 12, 36, 60
#: The room that 7-point names take, in lines and in letters an inch.
LINES, LETTERS = 8, 18
#: From one item's curve to the next, where each is drawn in a unit square.
ACROSS, DOWN = 1.15, 1.45
LOOKS: dict[str, dict] = {
    "frame": {"color": "#444444", "lw": 0.6},
    "curve": {"color": colour(0), "label": "Model"},
    "floor": {"color": GREY, "lw": 0.9, "linestyle": "--", "label": "Floor"},
    "interval": {"color": colour(1), "lw": 0.9},
}


@styled
def plot_wright_map(fit: RaschFit, title: str = "Wright map") -> Figure:
    """People (left) and items (right) on each block's scale. Items of a like level share a line.

    People at chance have no place on the scale, and are counted in a bar below it.
    """
    blocks = fit.calibration.blocks[:MAX_BLOCKS]
    items = fit.items_table().assign(label=fit.responses.labels).dropna(subset="difficulty")
    columns = 2 if len(blocks) == 4 else min(len(blocks), 3)
    rows = math.ceil(len(blocks) / columns)
    crowded = len(blocks) == 1 and len(items) > 60
    width = 7.5 if crowded else 4 + 1.1 * columns
    height = 9 if crowded else 5.2 if rows == 1 else 3.3 * rows
    figure, grid = panels(rows, columns, width=width, height=height, sharey=True)
    ability, at_chance = fit.ability.cpu().numpy(), (~fit.abilities.at_most.isnan()).cpu().numpy()
    # An item with almost no slope has a difficulty far off the scale, and is drawn at its end.
    items["difficulty"] = items["difficulty"].clip(np.nanmin(ability) - 5, np.nanmax(ability) + 5)
    ability = np.where(at_chance, np.nan, ability)
    both = np.append(ability[np.isfinite(ability)], items["difficulty"])
    edges = np.linspace(both.min() - 0.15, both.max() + 0.15, int(LINES * (height / rows - 1)))
    room = 4 if crowded else 1.6  # for the items, where the people have 1
    letters = int(LETTERS * (width - 0.8) / columns * (room - 0.2) / (room + 1.1))
    for index, (axes, block) in enumerate(zip(grid.flat, blocks, strict=False)):
        most = _count_people(axes, ability[:, index], int(at_chance[:, index].sum()), edges)
        axes.set(xlim=(-1.1 * most, room * most), title="" if block == ALL else block)
        axes.set_xlabel("People", x=0.55 / (room + 1.1))
        _name_items(axes, items[items["block"] == block], edges, most, letters)
    for axes in grid.flat[len(blocks) :]:
        axes.remove()
    figure.supylabel("Ability and difficulty (logits)")
    figure.suptitle(title)
    return figure


def _count_people(axes: Axes, ability: np.ndarray, at_chance: int, edges: np.ndarray) -> int:
    """Draw the abilities' histogram leftwards, and return the length of its longest bar."""
    counts = np.histogram(ability[np.isfinite(ability)], edges)[0]
    most, step = max(counts.max(), at_chance, 1), edges[1] - edges[0]
    axes.stairs(-counts, edges, orientation="horizontal", fill=True)
    axes.axvline(0, color=GREY, lw=0.7)
    if at_chance:
        axes.barh(edges[0] - 2 * step, -at_chance, step, color=GREY)
        axes.axhline(edges[0] - step, color=GREY, lw=0.7, linestyle=":")
        label = f"{at_chance:,} at chance, not placed"
        axes.text(0.08 * most, edges[0] - 2 * step, label, va="center", fontsize=7, in_layout=False)
    ticks = [t for t in MaxNLocator(3, integer=True).tick_values(0, most) if 0 <= t <= most]
    axes.set_xticks([-t for t in ticks], [f"{t:,.0f}" for t in ticks])
    return int(most)


def _name_items(
    axes: Axes, items: pd.DataFrame, edges: np.ndarray, unit: int, letters: int
) -> None:
    """A diamond for each item, and on each line as many of its items' names as fit."""
    items = items.sort_values("difficulty")
    axes.plot(np.full(len(items), 0.08 * unit), items["difficulty"], "D", color=colour(1), ms=3)
    labels = items["item"] if items["task"].nunique() == 1 else items["label"]
    for line, own in labels.groupby(np.searchsorted(edges, items["difficulty"])):
        names = [shortened(name, min(24, letters)) for name in own]
        ends = np.cumsum([len(name) + 2 for name in names])
        count = len(names) if ends[-1] <= letters + 2 else max(1, (ends <= letters - 2).sum())
        text = ", ".join(names[:count]) + (f" +{len(names) - count}" if count < len(names) else "")
        middle = edges[int(line) - 1 : int(line) + 1].mean()
        axes.text(0.2 * unit, middle, text, va="center", fontsize=7, in_layout=False)


@styled
def plot_item_curves(
    fit: RaschFit, title: str = "Item curves", first: Sequence[int] = ()
) -> Figure:
    """Each item's modelled curve and floor, and the observed proportions by fifths of ability.

    For ordered scores, the curve is the expected share of the top score. The items at the places
    ``first`` are shown even on a long test. All share one pair of axes, which draws far faster.
    """
    answered = np.flatnonzero(fit.responses.trials.any(0).cpu().numpy())
    shown = np.sort(pd.unique(np.concatenate([np.array(first, dtype=int), answered]))[:MAX_CURVES])
    columns = min(len(shown), 4 if len(shown) <= 16 else 6)
    rows = math.ceil(len(shown) / columns)
    figure, grid = panels(height=1.1 + 1.1 * rows)
    axes, calibration = grid[0, 0], fit.calibration
    ability = fit.own_abilities.estimate.cpu().numpy()
    low, high = np.nanmin(ability) - 0.5, np.nanmax(ability) + 0.5
    nodes = torch.linspace(low, high, 40).to(fit.difficulty)
    expected = calibration.item_model.moments(nodes)[0] / calibration.steps.isfinite().sum(1)
    lines: dict[str, list[np.ndarray]] = {kind: [] for kind in LOOKS}
    points, labels = [], fit.responses.labels
    for place, j in enumerate(shown):
        corner = np.array([ACROSS * (place % columns), -DOWN * (place // columns)])
        at, share, ends = _observed(fit, j, ability[:, int(calibration.block[j])])
        at = (at - low) / (high - low)
        lines["frame"].append(corner + np.array([[0, 1], [0, 0], [1, 0]]))
        lines["curve"].append(corner + np.c_[np.linspace(0, 1, 40), expected[:, j].cpu().numpy()])
        if floor := float(calibration.floor[j]):
            lines["floor"].append(corner + np.array([[0, floor], [1, floor]]))
        lines["interval"] += list(corner + np.stack([np.c_[at, end] for end in ends], 1))
        points.append(corner + np.c_[at, share])
        name = shortened(labels[j], 96 // columns)
        axes.text(corner[0] + 0.5, corner[1] + 1.08, name, ha="center", fontsize=8, in_layout=False)
    for kind, segments in lines.items():
        if segments:
            axes.add_collection(LineCollection(segments, **LOOKS[kind]))
    observed = np.concatenate(points).T
    axes.plot(*observed, "o", color=colour(1), ms=3, label="Observed, with 95% interval")
    _repeat_ticks(axes, rows, columns, low, high)
    axes.set_ylabel("Share of the top score" if fit.responses.ordinal else "Proportion correct")
    figure.suptitle(title)
    shared_legend(figure)
    return figure


def _observed(
    fit: RaschFit, item: int, ability: np.ndarray
) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]]:
    """The mean ability, the proportion correct and its interval, in each fifth of the people."""
    tables = fit.responses.correct, fit.responses.trials
    correct, trials = (table[:, item].cpu().numpy() for table in tables)
    at, y, n = (values[trials > 0] for values in (ability, correct, trials))
    # People of one ability stay together, so no group is split by the order of the file.
    group = np.searchsorted(np.quantile(at, [0.2, 0.4, 0.6, 0.8]), at)
    group = np.unique(group, return_inverse=True)[1]
    total = np.bincount(group, n)
    share = np.bincount(group, y) / total
    answers = np.bincount(group) if fit.responses.ordinal else total
    return np.bincount(group, at * n) / total, share, wilson_interval(share * answers, answers)


def _repeat_ticks(axes: Axes, rows: int, columns: int, low: float, high: float) -> None:
    """Label the unit squares of the first column and the last row as if each had its own axes."""
    ticks = [t for t in MaxNLocator(3, integer=True).tick_values(low, high) if low < t < high]
    across = [ACROSS * k + (t - low) / (high - low) for k in range(columns) for t in ticks]
    axes.set_xticks(across, [decimal(t, 0) for t in ticks] * columns)
    down = [y - DOWN * k for k in range(rows) for y in (0, 0.5, 1)]
    axes.set_yticks(down, ["0", ".5", "1"] * rows)
    axes.set(xlim=(-0.005, ACROSS * (columns - 1) + 1), ylim=(-DOWN * (rows - 1) - 0.04, 1.25))
    axes.set_xlabel("Ability (logits)")
    axes.spines[:].set_visible(False)


def shortened(text: str, most: int) -> str:
    """A long name with both its ends, as names often differ only in the last word."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
