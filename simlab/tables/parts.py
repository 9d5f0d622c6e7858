"""From the grid of one file or worksheet to a table with a name for every filled column."""

from collections import Counter
from collections.abc import Collection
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
from simlab.tables.layout import DATA, NOTE, SAMPLE, Layout, find_layout
from simlab.tables.matching import fold, match_key
from simlab.tables.sheet import Sheet

STRAY_QUOTE = (
    'a cell starts with a quotation mark (") and does not end with one. Remove the mark, or save '
    "the table from a spreadsheet."
)
SIDE_BY_SIDE = "If two tables stand side by side, put one under the other. "
UNNAMED_ROW_NAMES = "If each row starts with its name, as R writes it, give that column a header. "


@dataclass(frozen=True, eq=False)
class Part:
    """A file or a worksheet that may hold the table."""

    source: str  # how messages name it
    name: str  # how the account does
    grid: Grid
    header: int  # its place among the rows
    id_column: int | None = None  # the place of the column that says whom a row is about
    origin: dict[str, str] = field(default_factory=dict)  # columns to add: where the rows came from

    @cached_property
    def titles(self) -> list[str]:
        """The folded headers."""
        return [*map(fold, self.grid.texts[self.grid.codes[self.header :][:1]].ravel())]

    @property
    def ids(self) -> set[str]:
        """The match keys of whom or what the rows are about."""
        if self.id_column is None:
            return set()
        codes = np.unique(self.grid.codes[self.header + 1 :, self.id_column])
        return set(map(match_key, self.grid.texts[codes])) - {""}

    @property
    def has_rows(self) -> bool:
        """Whether anything stands under the header."""
        return bool((self.grid.texts != "")[self.grid.codes[self.header + 1 :]].any())


def to_sheet(part: Part, names: Collection[str], keys: Keys, account: Account) -> Sheet:
    """The rows of data of a part whose header may hold some `names`. The rest go to the account."""
    grid = part.grid
    layout, rows = _data_rows(part, names, keys)
    cells = grid.texts[grid.codes[rows]]
    _count_rows(grid, layout, account)

    places, faults = _name_columns(part, layout, cells, keys, account)
    headers = {fold(typed): typed for typed in places}
    frame = pd.DataFrame(cells[:, list(places.values())], rows + 1, list(headers), dtype=object)
    origin = {name: value for name, value in part.origin.items() if name not in headers}
    if grid.stray_quotes:
        for name in headers:
            if len(quoted := frame.index[frame[name].str.contains('"')]):
                faults[name] = f"{part.source}, row {quoted[0]}: {STRAY_QUOTE}"
    return Sheet(
        part.source,
        frame.assign(
            **{name: pd.Series(value, frame.index, object) for name, value in origin.items()}
        ),
        headers | {name: name for name in origin},
        grid.decimal,
        keys,
        account,
        bands={fold(typed): layout.bands[at] for typed, at in places.items() if layout.bands[at]},
        faults=faults,
        labels={typed: grid.labels[at] for typed, at in places.items() if at in grid.labels},
    )


def _data_rows(part: Part, names: Collection[str], keys: Keys) -> tuple[Layout, np.ndarray]:
    """The layout of a part whose cells are all in their columns, and the places of its data."""
    grid = part.grid
    if grid.broken_row:
        raise UserError(f"{part.source}, row {grid.broken_row}: {STRAY_QUOTE}")
    empty = UserError(f"{part.source} has no rows of data. It needs a header and a row under it.")
    if not part.has_rows:
        raise empty
    if keys.header_row is None:
        _check_header(part, names, keys)
    layout = find_layout(part.source, grid, part.header, names, part.id_column)
    if not len(rows := np.flatnonzero(layout.kinds == DATA)):
        raise empty
    width = grid.lengths[part.header]
    overlong = (grid.texts[grid.codes[rows, width:]] != "").any(axis=1)
    if overlong.any() and not grid.title:  # in a worksheet, no cell can have shifted
        raise UserError(
            f"{part.source}, row {rows[overlong][0] + 1}: it has more cells than the header's "
            f"{width}. {UNNAMED_ROW_NAMES if overlong.all() else ''}Put quotation marks around any "
            "cell that holds a comma."
        )
    return layout, rows


def _check_header(part: Part, names: Collection[str], keys: Keys) -> None:
    """Refuse a header that looks like data, and ask about one that stands under what does."""
    top = part.grid.texts[part.grid.codes[part.header :][:SAMPLE]]
    titles = top[0]
    if names and not set(part.titles).intersection(names) and any(map(is_number, titles)):
        recurring = ((top[1:] == titles) & (titles != "")).any(axis=0)
        if 2 * recurring.sum() >= (titles != "").sum():
            raise UserError(
                f"{part.source} has no header: row {part.header + 1} ({listing(titles, 5)}) looks "
                "like data, and no row names the columns. Add a row of headers above it."
            )
    above, width = part.grid.top()[: part.header], max(3, (titles != "").sum())
    full = [row for row in above if sum(map(bool, row)) >= width and any(map(is_number, row))]
    if full and keys is not NO_KEYS:
        rows = [f"row {n}: {listing(row, 6)}" for n, row in enumerate([*above, titles], 1)]
        text = f"Row {part.header + 1} reads like the header, but a row above it reads like data."
        option = Option("header_row", "to name the header's row; those above it are left out")
        ask(Question(part.source, text, (option,), tuple(rows)))


def _count_rows(grid: Grid, layout: Layout, account: Account) -> None:
    aside = np.flatnonzero(layout.kinds != DATA)
    account.rows += len(layout.kinds)
    account.rows_set_aside.update(layout.kinds[aside])
    for kind in (NOTE, "further header"):
        rows = aside[layout.kinds[aside] == kind]
        starts = (next(filter(None, grid.texts[grid.codes[row]]))[:30] for row in rows)
        if named := listing(dict.fromkeys(starts)):
            account.remark(f"set aside as a {kind}, each row that starts: {named}.")


def _name_columns(
    part: Part, layout: Layout, cells: np.ndarray, keys: Keys, account: Account
) -> tuple[dict[str, int], dict[str, str]]:
    """The place of each column under a header of its own, and the faults of the made-up ones."""
    counts = Counter(map(fold, layout.titles))
    places: dict[str, int] = {}
    first: dict[str, int] = {}
    faults = {}
    for place, (title, band) in enumerate(zip(layout.titles, layout.bands, strict=True)):
        if band and counts[fold(title)] > 1:
            title = f"{band}:{title}"
        by_letter, use = f"column {_letters(place)}", NOT_NEEDED
        remedy = "" if keys is NO_KEYS else f", or set {keys.to_ignore(fold(by_letter))}"
        twin = first.setdefault(fold(title), place)
        if not title or twin != place:
            if not (cells[:, place] != "").any():
                continue
            fault = f"{part.source}: {by_letter} has values but no header. Add one{remedy}."
            if title:
                stack = SIDE_BY_SIDE if twin == part.id_column else ""
                fault = f"{part.source} has more than one column called {title}. {stack}"
                fault += f"Rename one{remedy}."
            if not title and place == 0 and _counts_up(cells[:, 0]):
                use = ROW_NUMBERS
            if fold(by_letter) not in keys.mentioned:
                faults[fold(by_letter)] = fault
                if title and (cells[:, place] != cells[:, twin]).any():
                    faults[fold(title)] = fault
            title = by_letter
        places[title] = place
        account.columns.setdefault(title, use)
    return places, faults


def _letters(place: int) -> str:
    """A column's name in a spreadsheet: A to Z, then AA."""
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)


def _counts_up(cells: np.ndarray) -> bool:
    """Whether these are the row names that R and pandas write."""
    return all(map(str.isdecimal, cells)) and bool((np.diff(cells.astype(float)) > 0).all())
