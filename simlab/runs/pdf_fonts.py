"""The fonts that a figure's PDF embeds.

For every PDF, matplotlib cuts each font down to the letters used. Reading its 6,000 glyphs to do so
is slow, so ordinary text is cut from an excerpt of the same font. This saves 0.2 s of CPU time for
each figure: 1.2 s in the default `effect_sizes`.
"""

import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from fontTools import subset
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.text import Text

from simlab.storage import atomic

COMMON = "".join(map(chr, range(256))) + "αβγδηθλμπρστχΔ‘’“”–—−…•≈≤≥→↔"


def choose_fonts(figure: Figure) -> int:
    """Set the fonts of a figure that has been drawn, and return the `pdf.fonttype` for them."""
    texts = figure.findobj(Text)
    if any(len(text.get_fontfamily()) > 1 for text in texts):
        return 3  # many fonts for other scripts are not TrueType, and some viewers draw nothing
    if set(COMMON).issuperset("".join(text.get_text() for text in texts)):
        for font in (text.get_fontproperties() for text in texts):
            if excerpt := _excerpt(Path(findfont(font.copy()))):  # it keeps its argument
                font.set_file(excerpt)
    return 42


@cache
def _excerpt(font: Path) -> Path | None:
    """The `COMMON` letters of one of matplotlib's own fonts, kept beside its list of fonts."""
    if not font.is_relative_to(Path(matplotlib.get_data_path()).resolve()):
        return None
    key = zlib.crc32(f"{matplotlib.__version__} {COMMON}".encode())
    path = Path(matplotlib.get_cachedir(), f"simlab-{key:x}-{font.name}")
    with suppress(OSError):  # a full disk
        if not path.exists():
            options = subset.Options(glyph_names=True, notdef_outline=True)
            options.drop_tables += ["FFTM", "MATH"]
            cutter = subset.Subsetter(options)
            cutter.populate(text=COMMON)
            with subset.load_font(font, options) as content, atomic(path) as scratch:
                cutter.subset(content)
                content.save(scratch)
        return path
    return None
