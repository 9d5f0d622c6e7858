"""Which rows of a grid are its header and its data, and which are titles or notes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing
from simlab.tables.columns import MISSING, is_number
from simlab.tables.files import Grid
from simlab.tables.matching import fold

DATA, NOTE, FURTHER_HEADER = "", "note", "further header"
SAMPLE = 200  # rows that show what a column holds
MAX_FURTHER_HEADERS = 3

_FENCE = re.compile(r"```+|~~~+")  # the end of a table that was copied from Markdown
_PROSE = re.compile(r"[#*].*|\W+|.*[:=].*|\S+\s+\S+\s.*", re.DOTALL)


def find_header(
    rows: Sequence[Sequence[str]], names: Collection[str], row: int | None = None
) -> tuple[tuple[int, int], int]:
    """How well the best row, or the user's, fits as the header (names, cells), and its place."""
    folded = [tuple(map(fold, cells)) for cells in rows]
    # A name that runs down a column is a value, as `patient` is under `group`.
    uses = Counter(cell for own in set(folded) for cell in enumerate(own) if cell[1] in names)
    fits = [
        (len({cell[1] for cell in enumerate(own) if 0 < uses[cell] < 3}), sum(map(bool, own)))
        for own in folded
    ]
    if row is not None:
        return max(fits[row - 1 : row] or fits, default=(0, 0)), row - 1
    best = max(fits, default=(0, 0))
    if best[0]:
        return best, fits.index(best)
    return best, next((place for place, fit in enumerate(fits) if 2 * fit[1] > best[1]), 0)


def find_layout(
    source: str, grid: Grid, header: int, names: Collection[str], id_column: int | None
) -> tuple[list[str], list[str], np.ndarray]:
    """Sort the rows of a grid, whose header is at a place and may hold some of the `names`.

    Returns each column's title, and its band (a header above that, which spans several columns);
    and for each row, `DATA` or why it is not.
    """
    filled = (grid.texts != "")[grid.codes]
    kinds = np.where(filled.any(axis=1), DATA, "empty").astype(object)
    kinds[:header] = "above the header"
    kinds[header] = "header"
    titles, bands = _headers(grid, header, names, kinds)
    _mark_further_headers(grid, id_column, kinds)
    _mark_repeated_headers(source, grid, header, names, kinds)
    _mark_notes(grid, filled, kinds)
    return titles, bands, kinds


def _headers(
    grid: Grid, header: int, names: Collection[str], kinds: np.ndarray
) -> tuple[list[str], list[str]]:
    """Each column's title and band. The row with the known names may be the lower or the upper."""
    upper, lower = grid.row(header), grid.row(header + 1)
    known = [place for place, title in enumerate(upper) if fold(title) in names]
    fills_gaps = any(lower[place] and not upper[place] for place in range(1, len(upper)))
    if not (two_rows := known and fills_gaps and not any(lower[place] for place in known)):
        upper, lower = grid.row(header - 1), upper
    pairs = list(zip(upper, lower, strict=True))
    # A merged cell is saved as its text and then empty cells.
    spread = pd.Series([top if top and top != low else None for top, low in pairs])
    spread = spread.ffill().fillna("")
    bands = [b if t and fold(t) not in names else "" for b, t in zip(spread, lower, strict=True)]
    spans = Counter(band for band in bands if band and not band.endswith(":"))
    if not two_rows and sum(span > 1 for span in spans.values()) < 2:  # a title, however set out
        return lower, [""] * len(lower)
    kinds[header + 1 if two_rows else header - 1] = "header"
    return [low or top for top, low in pairs] if two_rows else lower, bands


def _mark_further_headers(grid: Grid, id_column: int | None, kinds: np.ndarray) -> None:
    """Labels, questions or units under the header: words above every column of numbers."""
    places = np.flatnonzero(kinds == DATA)[:SAMPLE]
    cells = grid.texts[grid.codes[places]]
    for count, place in enumerate(places[:MAX_FURTHER_HEADERS]):
        row, rest = cells[count], cells[count + 1 :]
        if any(map(is_number, row)) or ((rest == row) & (row != ""))[2:].any():
            return
        numeric = [2 * sum(map(is_number, column)) >= max(len(rest), 1) for column in rest.T]
        words = {cell.casefold() for cell in row[numeric]} - MISSING
        # One word throughout, in a row that is somebody's, is a code such as `absent`.
        nobody = id_column is not None and not row[id_column]
        if len(words) < 2 and not (nobody and (words or {*row} <= MISSING)):
            return
        kinds[place] = FURTHER_HEADER


def _mark_repeated_headers(
    source: str, grid: Grid, header: int, names: Collection[str], kinds: np.ndarray
) -> None:
    """Files that were joined repeat their header, and must keep its order."""
    titles = [fold(title) for title in grid.row(header)]
    words = {title for title in titles if title and not is_number(title)}
    marks = words.intersection(names) or words
    is_mark = np.array([text.casefold().replace(" ", "_") in marks for text in grid.texts])
    for place in np.flatnonzero(is_mark[grid.codes].any(axis=1) & (kinds == DATA)).tolist():
        row = [fold(cell) for cell in grid.row(place)]
        mostly_titles = 2 * len(words.intersection(row)) > max(sum(map(bool, row)), 2)
        if row == titles:
            kinds[place] = "repeated header"
        elif mostly_titles or (row[0] == titles[0] in marks and not any(map(is_number, row))):
            raise UserError(
                f"{source}, row {place + 1} is a second header, and its columns "
                f"({listing(filter(None, grid.row(place)))}) are not those of row {header + 1}. "
                "Give both tables the same columns in the same order, or save each as its own "
                "file. If the row is data, reword the cells that match the header."
            )


def _mark_notes(grid: Grid, filled: np.ndarray, kinds: np.ndarray) -> None:
    """Under the table, rows with few cells and no number, from the first that reads as a note."""
    places = np.flatnonzero(kinds == DATA)
    width = filled[places[:SAMPLE]].any(axis=0).sum()
    for place in places[:0:-1][:SAMPLE]:
        cells = [cell for cell in grid.row(place) if cell]
        if 2 * len(cells) > max(width, 2) or any(map(is_number, cells)):
            return
        set_apart = kinds[place - 1] == "empty" and len(cells) == 1 and cells[0].isalpha()
        prose = filled[place, : 1 + filled[places[0]].argmax()].any() and _PROSE.fullmatch(cells[0])
        if _FENCE.fullmatch(cells[0]) or (width > 1 and (prose or set_apart)):
            kinds[places[places >= place]] = NOTE
        elif len(cells) > 1:
            return
