"""From the grid of one file or worksheet to a table with a name for every filled column."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing
from simlab.questions import Option, Question, ask
from simlab.tables.account import NOT_NEEDED, ROW_NUMBERS, Account
from simlab.tables.columns import is_number
from simlab.tables.files import Grid
from simlab.tables.keys import NO_KEYS, Keys
from simlab.tables.layout import DATA, FURTHER_HEADER, NOTE, SAMPLE, find_layout
from simlab.tables.matching import fold, match_key
from simlab.tables.sheet import Sheet
from simlab.tables.writing import unguard

STRAY_QUOTE = (
    'a cell starts with a quotation mark (") and does not end with one. Remove the mark, or save '
    "the table from a spreadsheet."
)


@dataclass(frozen=True, eq=False)
class Piece:
    """A file or a worksheet that may hold the table."""

    source: str  # how messages name it
    name: str  # how the account does
    grid: Grid
    header: int  # its place among the rows
    id_headers: Sequence[str]  # that the column may have which says whom a row is about
    origin: dict[str, str] = field(default_factory=dict)  # columns to add: where the rows came from

    @cached_property
    def titles(self) -> list[str]:
        """The folded headers."""
        return [*map(fold, self.grid.row(self.header))]

    @property
    def id_column(self) -> int | None:
        """The place of the column that says whom or what a row is about."""
        return next((self.titles.index(n) for n in self.id_headers if n in self.titles), None)

    @property
    def ids(self) -> set[str]:
        """The match keys of that column's cells."""
        codes = self.grid.codes[self.header + 1 :, [] if self.id_column is None else self.id_column]
        return set(map(match_key, self.grid.texts[np.unique(codes)])) - {""}

    @property
    def has_rows(self) -> bool:
        """Whether anything stands under the header."""
        return bool((self.grid.texts != "")[self.grid.codes[self.header + 1 :]].any())


def to_sheet(part: Piece, names: Collection[str], keys: Keys, account: Account) -> Sheet:
    """The rows of data of a part whose header may hold some `names`. The rest go to the account."""
    grid, source = part.grid, part.source
    if grid.broken_row:
        raise UserError(f"{source}, row {grid.broken_row}: {STRAY_QUOTE}")
    if part.has_rows:
        _check_header(part, names, keys)
        titles, bands, kinds = find_layout(source, grid, part.header, names, part.id_column)
    if not (part.has_rows and len(rows := np.flatnonzero(kinds == DATA))):
        raise UserError(f"{source} has no rows of data. It needs a header and a row under it.")
    cells, width = grid.texts[grid.codes[rows]], grid.lengths[part.header]
    overlong = (cells[:, width:] != "").any(axis=1)
    if overlong.any() and not grid.title:  # in a worksheet, no cell can have shifted
        raise UserError(
            f"{source}, row {rows[overlong][0] + 1}: it has more cells than the header's {width}. "
            "Give every column a header, and put quotation marks around any cell with a comma."
        )
    _count_rows(grid, kinds, account)

    places, faults = _name_columns(part, [*map(unguard, titles)], bands, cells, keys)
    if not titles[0] and _counts_up(cells[:, 0]):
        account.columns.setdefault("column A", ROW_NUMBERS)
    account.columns |= {typed: NOT_NEEDED for typed in places if typed not in account.columns}
    headers = {fold(typed): typed for typed in places}
    frame = pd.DataFrame(cells[:, list(places.values())], rows + 1, list(headers), dtype=object)
    for name in headers if grid.stray_quotes else ():
        if len(quoted := frame.index[frame[name].str.contains('"')]):
            faults[name] = f"{source}, row {quoted[0]}: {STRAY_QUOTE}"
    for name in (name for name in part.origin if name not in headers):
        headers[name], frame[name] = name, pd.Series(part.origin[name], frame.index, object)
    banded = {fold(typed): bands[at] for typed, at in places.items() if bands[at]}
    labels = {typed: grid.labels[at] for typed, at in places.items() if at in grid.labels}
    return Sheet(source, frame, headers, grid.decimal, keys, account, "", banded, faults, labels)


def _check_header(part: Piece, names: Collection[str], keys: Keys) -> None:
    """Refuse a header that looks like data, and ask about one that stands under what does."""
    if keys.header_row is not None:
        return
    top = part.grid.texts[part.grid.codes[part.header :][:SAMPLE]]
    titles, width = top[0], (top[0] != "").sum()
    if names and not set(part.titles).intersection(names) and any(map(is_number, titles)):
        recurring = ((top[1:] == titles) & (titles != "")).any(axis=0)
        if 2 * recurring.sum() >= width:
            raise UserError(
                f"{part.source} has no header: row {part.header + 1} ({listing(titles, 5)}) looks "
                "like data, and no row names the columns. Add a row of headers above it."
            )
    above = part.grid.top()[: part.header]
    full = (row for row in above if sum(map(bool, row)) >= max(3, width))
    if keys is not NO_KEYS and any(is_number(cell) for row in full for cell in row):
        rows = [f"row {n}: {listing(row, 6)}" for n, row in enumerate([*above, titles], 1)]
        text = f"Row {part.header + 1} reads like the header, but a row above it reads like data."
        option = Option("header_row", "to name the header's row; those above it are left out")
        ask(Question(part.source, text, (option,), tuple(rows)))


def _count_rows(grid: Grid, kinds: np.ndarray, account: Account) -> None:
    aside = np.flatnonzero(kinds != DATA)
    account.rows += len(kinds)
    account.rows_set_aside.update(kinds[aside])
    for kind in (NOTE, FURTHER_HEADER):
        starts = (next(filter(None, grid.row(row)))[:30] for row in aside[kinds[aside] == kind])
        if named := listing(dict.fromkeys(starts)):
            account.remark(f"set aside as a {kind}, each row that starts: {named}.")


def _name_columns(
    part: Piece, titles: list[str], bands: list[str], cells: np.ndarray, keys: Keys
) -> tuple[dict[str, int], dict[str, str]]:
    """The place of each column under a header of its own, and the faults of the made-up ones."""
    counts = Counter(map(fold, titles))
    places: dict[str, int] = {}
    first: dict[str, int] = {}
    faults = {}
    for place, (own, band) in enumerate(zip(titles, bands, strict=True)):
        title = f"{band}:{own}" if band and counts[fold(own)] > 1 else own
        twin = first.setdefault(fold(title), place)
        if title and twin == place:
            places[title] = place
        elif (cells[:, place] != "").any():
            places[by_letter := f"column {_letters(place)}"] = place
            fault = f"{part.source}: {by_letter} has values but no header. Add one"
            if title:
                fault = f"{part.source} has more than one column called {title}. If two tables "
                fault += "stand side by side, put one under the other. Otherwise rename one"
            fault += "." if keys is NO_KEYS else f", or set {keys.to_ignore(fold(by_letter))}."
            if fold(by_letter) not in keys.mentioned:
                faults[fold(by_letter)] = fault
                if title and (cells[:, place] != cells[:, twin]).any():
                    faults[fold(title)] = fault
    return places, faults


def _letters(place: int) -> str:
    """A column's name in a spreadsheet: A to Z, then AA."""
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _counts_up(cells: np.ndarray) -> bool:
    """Whether these are the row names that R and pandas write."""
    return all(map(str.isdecimal, cells)) and bool((np.diff(cells.astype(float)) > 0).all())
