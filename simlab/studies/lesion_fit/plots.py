"""The figures of fitted lesions."""

from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from simlab.studies.shared.speakers.kinds import KIND_COLOURS, kind_name
from simlab.style import (
    GREY,
    colour,
    language_colours,
    language_name,
    panels,
    shared_legend,
    styled,
)

CROWD = 150  # profiles; with more, intervals and paths would hide the points
AXES = {
    "semantic": "Semantic lesion: the meaning",
    "lexical": "Lexical lesion: choosing the word",
    "phonological": "Phonological lesion: its sounds",
    "retrieval": "Retrieval lesion: reaching the word",
}


def kinds_in(fits: pd.DataFrame) -> list[str]:
    """The kinds of response that the profiles record."""
    return [kind for kind in KIND_COLOURS if f"observed_{kind}" in fits]


@styled
def plot_agreement(fits: pd.DataFrame, dell: pd.DataFrame) -> Figure:
    """Fitted against observed shares, a panel for each kind of response and a point a profile."""
    kinds, crowded = kinds_in(fits), len(fits) > CROWD
    figure, axes = panels(2, ceil(len(kinds) / 2), height=4.9)
    for panel, kind in zip(axes.flat, kinds, strict=False):
        observed, ours = fits[f"observed_{kind}"], fits[f"fitted_{kind}"]
        theirs = dell[f"fitted_{kind}"][fits.index]
        top = max(0.05, observed.max(), ours.max(), theirs.max()) * 1.06
        style = {"ms": 1.5 if crowded else 3.5, "rasterized": crowded}
        panel.plot([0, top], [0, top], color="black", lw=0.6)
        panel.plot(observed, theirs, "x", color=GREY, label="Foygel and Dell", **style)
        panel.plot(observed, ours, "o", color=colour(2), alpha=0.8, label="Fitted lesion", **style)
        panel.set(title=kind_name(kind), xlim=(-top / 30, top), ylim=(-top / 30, top))
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
    for panel in axes.flat[len(kinds) :]:
        panel.remove()
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.supxlabel("Observed share of responses")
    figure.supylabel("Fitted share")
    return figure


@styled
def plot_cohort(fits: pd.DataFrame, show_ids: bool) -> Figure:
    """Each profile in the space of lesions, with a path through each patient's visits."""
    figure, ((left, right),) = panels(1, 2, height=4.2)
    _plot_plane(left, fits, "semantic", "phonological", show_ids)
    fourth = "retrieval" if fits.retrieval.notna().any() else "phonological"
    _plot_plane(right, fits, "lexical", fourth, show_ids)
    shared_legend(figure, 3)
    return figure


def _plot_plane(panel: Axes, fits: pd.DataFrame, x: str, y: str, show_ids: bool) -> None:
    fits = fits.dropna(subset=[x, y])
    for code, ink in language_colours(fits.language).items():
        own = fits[fits.language == code]
        if len(fits) <= CROWD:
            panel.hlines(own[y], own[f"{x}_low"], own[f"{x}_high"], ink, lw=0.6, alpha=0.25)
            panel.vlines(own[x], own[f"{y}_low"], own[f"{y}_high"], ink, lw=0.6, alpha=0.25)
            paths = [path.to_numpy() for _, path in own.groupby("patient", sort=False)[[x, y]]]
            panel.add_collection(LineCollection(paths, colors=ink, lw=1, alpha=0.8))
        earlier, name = own.duplicated("patient", keep="last"), language_name(code)
        last = f"{name}, last visit" if earlier.any() else name
        for rows, face, label in ((earlier, "white", f"{name}, earlier"), (~earlier, ink, last)):
            if rows.any():
                panel.plot(x, y, "o", data=own[rows], color=ink, mfc=face, ms=4.5, label=label)
    if (poor := fits[fits.misfit]).size:
        panel.plot(poor[x], poor[y], "kx", ms=7, label="Not fitted well")
    if show_ids:
        for _, row in fits.drop_duplicates(["patient", "language"], keep="last").iterrows():
            place = row[x], row[y]
            panel.annotate(row.patient, place, (4, 4), textcoords="offset points", fontsize=7)
    wide, tall = fits[[f"{x}_high", f"{y}_high"]].max().fillna(1).clip(lower=0.3) + 0.03
    panel.set(xlim=(-0.02, wide), ylim=(-0.02, tall), xlabel=AXES[x], ylabel=AXES[y])


@styled
def plot_profiles(fits: pd.DataFrame) -> Figure:
    """A pair of bars for each profile: the observed errors above, and the fitted ones below."""
    figure, ((panel,),) = panels(height=1.2 + 0.3 * len(fits))
    places = np.arange(len(fits))
    for prefix, shift in (("observed_", -0.19), ("fitted_", 0.19)):
        left = np.zeros(len(fits))
        for kind in kinds_in(fits)[1:]:
            widths = fits[prefix + kind].to_numpy()
            ink, name = KIND_COLOURS[kind], kind_name(kind)
            panel.hlines(
                places + shift, left, left + widths, ink, lw=7, capstyle="butt", label=name
            )
            left = left + widths
    several = fits.language.nunique() > 1
    visits = [f"visit {visit}" if visit.isdigit() else visit for visit in fits.visit]
    parts = zip(fits.patient, visits, fits.language, fits.misfit, strict=True)
    labels = [
        ", ".join(filter(None, (patient[:24], visit[:16], language_name(code) if several else "")))
        + (" ×" if misfit else "")
        for patient, visit, code, misfit in parts
    ]
    most = max(1 - fits[["observed_correct", "fitted_correct"]].to_numpy().min(), 0.05)
    panel.set_yticks(places, labels)
    panel.set(ylim=(len(fits) - 0.4, -0.6), xlim=(0, most * 1.02))
    panel.set_xlabel("Share of responses (upper bar observed, lower bar fitted)")
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    shared_legend(figure, 4)
    return figure
