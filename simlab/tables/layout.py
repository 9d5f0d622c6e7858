"""Which rows of a grid are its header and its data, and which are titles or notes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from simlab.errors import UserError, listing
from simlab.tables.columns import MISSING, is_number
from simlab.tables.files import Grid
from simlab.tables.matching import fold
from simlab.tables.writing import unguard

DATA = ""
NOTE = "note"
SAMPLE = 200  # rows that show what a column holds
MAX_FURTHER_HEADERS = 3

_FENCE = re.compile(r"(```+|~~~+)\w*")
_PROSE = re.compile(r"[#*].*|\W+|.*[:=].*|\S+\s+\S+\s.*", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Layout:
    """The parts of a grid."""

    titles: list[str]  # each column's header
    bands: list[str]  # the header above that, which spans several columns
    kinds: np.ndarray  # [rows]: `DATA`, or why the row is not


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
) -> Layout:
    """Sort the rows of a grid, whose header is at a place and may hold some of the `names`."""
    filled = (grid.texts != "")[grid.codes]
    kinds = np.where(filled.any(axis=1), DATA, "empty").astype(object)
    kinds[:header] = "above the header"
    kinds[header] = "header"
    titles, bands = _headers(grid, header, names, kinds)
    _mark_outside_fences(grid, header, filled, kinds)
    _mark_further_headers(grid, id_column, kinds)
    _mark_repeated_headers(source, grid, header, names, kinds)
    _mark_notes(grid, filled, kinds)
    return Layout([unguard(title) for title in titles], bands, kinds)


def _row(grid: Grid, place: int) -> list[str]:
    inside = 0 <= place < len(grid.codes)
    return grid.texts[grid.codes[place]].tolist() if inside else [""] * grid.codes.shape[1]


def _headers(
    grid: Grid, header: int, names: Collection[str], kinds: np.ndarray
) -> tuple[list[str], list[str]]:
    """Each column's title and band. The row with the known names may be the lower or the upper."""
    above, own, below = (_row(grid, header + step) for step in (-1, 0, 1))
    known = [place for place, title in enumerate(own) if fold(title) in names]
    fills_gaps = any(below[place] and not own[place] for place in range(1, len(own)))
    if known and fills_gaps and not any(below[place] for place in known):
        kinds[header + 1] = "header"
        titles = [lower or upper for upper, lower in zip(own, below, strict=True)]
        return titles, [
            band if lower else "" for band, lower in zip(_spread(own), below, strict=True)
        ]
    bands = _spread(
        ["" if upper == lower else upper for upper, lower in zip(above, own, strict=True)]
    )
    bands = [
        band if title and fold(title) not in names else ""
        for band, title in zip(bands, own, strict=True)
    ]
    spans = Counter(band for band in bands if band and not band.endswith(":"))
    if sum(span > 1 for span in spans.values()) < 2:  # a title, however it is set out
        return own, [""] * len(own)
    kinds[header - 1] = "header"
    return own, bands


def _spread(row: list[str]) -> list[str]:
    """A merged cell is saved as its text and then empty cells."""
    spread: list[str] = []
    for cell in row:
        spread.append(cell or (spread[-1] if spread else ""))
    return spread


def _mark_outside_fences(grid: Grid, header: int, filled: np.ndarray, kinds: np.ndarray) -> None:
    """A table that was copied from Markdown ends at its code fence, but for any further rows."""
    alone = np.flatnonzero(filled[:, 0] & (filled.sum(axis=1) == 1) & (kinds == DATA))
    fences = [place for place in alone if _FENCE.fullmatch(grid.texts[grid.codes[place, 0]])]
    if fences:
        after = np.arange(len(kinds)) >= fences[0]
        short = filled.sum(axis=1) <= max(1, filled[header].sum() / 2)
        kinds[after & short & (kinds == DATA)] = NOTE


def _mark_further_headers(grid: Grid, id_column: int | None, kinds: np.ndarray) -> None:
    """Labels, questions or units under the header: words above every column of numbers."""
    places = np.flatnonzero(kinds == DATA)[:SAMPLE]
    cells = grid.texts[grid.codes[places]]
    for count, place in enumerate(places[:MAX_FURTHER_HEADERS]):
        row, rest = cells[count], cells[count + 1 :]
        if any(map(is_number, row)) or ((rest == row) & (row != ""))[2:].any():
            return
        above_numbers = {
            cell
            for cell, column in zip(row, rest.T, strict=True)
            if cell.casefold() not in MISSING
            and 2 * sum(map(is_number, column)) >= max(len(column), 1)
        }
        # One word throughout, in a row that is somebody's, is a code such as `absent`.
        nobody = id_column is not None and not row[id_column]
        if len(above_numbers) < 2 and not (nobody and (above_numbers or {*row} <= MISSING)):
            return
        kinds[place] = "further header"


def _mark_repeated_headers(
    source: str, grid: Grid, header: int, names: Collection[str], kinds: np.ndarray
) -> None:
    """Files that were joined repeat their header, and must keep its order."""
    titles = [fold(title) for title in _row(grid, header)]
    words = {title for title in titles if title and not is_number(title)}
    marks = words.intersection(names) or words
    is_mark = np.array([text.casefold().replace(" ", "_") in marks for text in grid.texts])
    for place in np.flatnonzero(is_mark[grid.codes].any(axis=1) & (kinds == DATA)).tolist():
        row = [fold(cell) for cell in _row(grid, place)]
        if row == titles:
            kinds[place] = "repeated header"
        elif 2 * len(words.intersection(row)) > max(sum(map(bool, row)), 2) or (
            row[0] == titles[0] in marks and not any(map(is_number, row))
        ):
            raise UserError(
                f"{source}, row {place + 1} is a second header, and its columns "
                f"({listing(filter(None, _row(grid, place)))}) are not those of row {header + 1}. "
                "Give both tables the same columns in the same order, or save each as its own "
                "file. If the row is data, reword the cells that match the header."
            )


def _mark_notes(grid: Grid, filled: np.ndarray, kinds: np.ndarray) -> None:
    """Words under the table that fill few of its columns."""
    places = np.flatnonzero(kinds == DATA)
    width = filled[places[:SAMPLE]].any(axis=0).sum()
    for place in places[:0:-1]:
        cells = [cell for cell in _row(grid, place) if cell]
        set_apart = kinds[place - 1] == "empty" and len(cells) == 1 and cells[0].isalpha()
        prose = filled[place, : 1 + filled[places[0]].argmax()].any() and _PROSE.fullmatch(cells[0])
        if 2 * len(cells) > width or any(map(is_number, cells)) or not (prose or set_apart):
            return
        kinds[place] = NOTE
