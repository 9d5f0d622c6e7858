"""CSV files in which text stays text when a spreadsheet opens them."""

import codecs
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile

import pandas as pd

from simlab.storage import atomic

ROWS_AT_ONCE = 100_000

_FORMULA = re.compile(r"'*[=+\-@\t\r]")  # how a cell starts that a spreadsheet would run
_NEGATIVE = re.compile(r"-(\d+\.?\d*(e[+-]?\d+)?|inf)")


def guard(cell: object) -> object:
    """Put an apostrophe before a would-be formula."""
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell)
    return f"'{cell}" if risky else cell


def unguard(cell: str) -> str:
    """Remove the apostrophe that `guard` put."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def read_written(path: Path, rows: int | None = None) -> pd.DataFrame:
    """A file that `write_table` wrote, as text, so that writing it again changes no digit."""
    frame = pd.read_csv(path, dtype=str, keep_default_na=False, skip_blank_lines=False, nrows=rows)
    for name in [name for name in frame if frame[name].str.startswith("'").any()]:
        frame[name] = frame[name].map(unguard)
    return frame.rename(columns=unguard)


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a CSV file, whole or not at all, that `read_table` reads back as it was.

    Args:
        frame: The table. Its index is not written.
        path: Where to write it.
    """
    starts = range(0, max(len(frame), 1), ROWS_AT_ONCE)
    write_parts((frame.iloc[start : start + ROWS_AT_ONCE] for start in starts), path)


def write_parts(parts: Iterable[pd.DataFrame], path: str | Path) -> int:
    """Write frames of the same columns as one table, holding one at a time. Count the rows."""
    rows, plain = 0, True
    with atomic(Path(path)) as scratch, TemporaryFile(dir=scratch.parent) as body:
        for place, part in enumerate(parts):
            text = _guarded(part).to_csv(index=False, header=not place, lineterminator="\n")
            body.write(text.encode(errors="replace"))
            rows, plain = rows + len(part), plain and text.isascii()
        body.seek(0)
        with scratch.open("wb") as file:
            # Excel garbles accents unless the file starts with a byte-order mark.
            file.write(b"" if plain else codecs.BOM_UTF8)
            shutil.copyfileobj(body, file)
    return rows


def _guarded(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.rename(columns=guard)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        risky = {cell: guard(cell) for cell in safe[name].dropna().unique() if guard(cell) != cell}
        if risky:
            safe[name] = [risky.get(cell, cell) for cell in safe[name]]
    return safe
