"""The look of every figure.

A plot function is decorated with `@styled`, starts from `panels` and returns the figure.
"""

import functools
import re
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Literal, ParamSpec

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#F0E442")
GREY = "#8A8F98"
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES = ("-", "--", ":", "-.")

SETTINGS: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.edgecolor": "#444444",
    "axes.linewidth": 0.7,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # or else every draw measures the ticks again, to place the title
    "figure.labelsize": 9.5,
    "figure.titlesize": 11,
    "font.size": 9,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "text.parse_math": False,  # a $ in an id or a word is text
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}

P = ParamSpec("P")


def styled(plot: Callable[P, Figure]) -> Callable[P, Figure]:
    """Decorate a plot function, so that it draws in the style and leaves a notebook's settings."""

    @functools.wraps(plot)
    def draw(*arguments: P.args, **options: P.kwargs) -> Figure:
        with matplotlib.rc_context(SETTINGS):
            figure = plot(*arguments, **options)
            _add_fonts(figure)
        return figure

    return draw


def _add_fonts(figure: Figure) -> None:
    """Let text fall back on the machine's fonts for any letters that the usual one lacks."""
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if axis.have_units():  # the ticks of categories have no text until they are asked
                axis.get_ticklabels()
    texts = figure.findobj(Text)
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    letters = {letter for text in texts for letter in text.get_text() if letter.isprintable()}
    if missing := frozenset(c for c in letters if not usual.get_char_index(ord(c))):
        for text in texts:
            text.set_fontfamily([*text.get_fontfamily(), *_families_with(missing)])


@functools.cache
def _families_with(letters: frozenset[str]) -> list[str]:
    """Few installed families that have these letters between them, upright sans-serif if any."""
    fonts = []
    for path in sorted(font_manager.findSystemFonts()):  # its list of fonts may predate a new one
        with suppress(RuntimeError, OSError):  # damaged, or of bitmaps alone
            font = font_manager.get_font(path)
            has = {letter for letter in letters if font.get_char_index(ord(letter))}
            # One font has a box for every character, even for U+FFFF, which is none.
            if has and not font.get_char_index(0xFFFF):
                plain = font.style_name in ("Regular", "Book"), "Sans" in font.family_name
                fonts.append((has, plain, path, font_manager.ttfFontProperty(font).name))
    families, wanted = [], set(letters)
    for has, _, path, family in sorted(fonts, key=lambda f: (len(f[0]), f[1]), reverse=True):
        if has & wanted:
            families.append(family)
            wanted -= has
        if family in families:  # its bold and italic too
            font_manager.fontManager.addfont(path)
    return families


def panels(
    rows: int = 1, columns: int = 1, *, width: float = 7.2, height: float = 3.2, **options: Any
) -> tuple[Figure, Any]:
    """Start a figure that lays itself out.

    Args:
        rows: Of panels.
        columns: Of panels.
        width: In inches; 7.2 fills a journal's page.
        height: In inches.
        **options: For matplotlib's `subplots`, such as `sharey=True`.

    Returns:
        The figure, and its axes `[rows, columns]`.
    """
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def colour(index: int) -> str:
    """The colour of the series at this place, from 0."""
    return PALETTE[index % len(PALETTE)]


def language_colours(codes: Iterable[str]) -> dict[str, str]:
    """A colour for each language of a figure, the same whether it is L1 or L2.

    Give all the study's languages, so that no two of up to seven share a colour. Spanish is always
    blue, and English vermilion.
    """
    codes = list(dict.fromkeys(codes))
    places = {code: place for place, code in enumerate(("es", "en")) if code in codes}
    for code in sorted(set(codes) - set(places)):
        start = zlib.crc32(code.encode())
        choices = [*(2 + (start + step) % 5 for step in range(5)), 0, 1]  # yellow is too faint
        places[code] = next((c for c in choices if c not in places.values()), choices[0])
    return {code: PALETTE[places[code]] for code in codes}


@functools.cache
def language_name(code: str) -> str:
    """The English name of a code: "Spanish" for `es` or `spa`. Any other text stays as it is."""
    import langcodes
    from langcodes.registry_parser import parse_registry

    language, *variety = re.split("[-_]", code, maxsplit=1)
    if len(language) > 3 or not langcodes.tag_is_valid(language):
        return code
    subtag = langcodes.Language.get(language, normalize=len(language) == 3).language
    entries = (entry for entry in parse_registry() if entry.get("Subtag") == subtag)
    if (entry := next(entries, None)) is None:
        return code
    name = re.sub(r"^Modern | \(.*", "", entry["Description"][0])  # "Modern Greek (1453-)"
    return f"{name} ({variety[0]})" if variety else name


def marker(index: int) -> str:
    """Seven markers against eight colours tell 56 series apart."""
    return MARKERS[index % len(MARKERS)]


def log_scale(axes: Axes, which: Literal["x", "y"]) -> None:
    """A logarithmic axis with plain numbers, as the style has no mathematical text."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(NullFormatter())


def percent_axis(axes: Axes, lowest: float = 0) -> None:
    """A vertical axis of proportions, up to 100%."""
    axes.set_ylim(lowest - 0.03, 1.03)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def shared_legend(figure: Figure, columns: int = 6) -> None:
    """One legend under the figure, with each label of its panels once."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)
