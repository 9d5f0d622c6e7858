"""From a file, a workbook's sheets, a folder or a data frame to one table of text."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd

from simlab import ledger
from simlab.errors import UserError, listing, suggestion
from simlab.questions import OpenQuestions, Option, Preview, Question, stopping_once
from simlab.tables.account import USED, Account
from simlab.tables.columns import Column
from simlab.tables.files import FORMATS, frame_grid, read_grids
from simlab.tables.keys import ALL_SHEETS, NO_KEYS, Keys, alternatives
from simlab.tables.layout import find_header
from simlab.tables.matching import fold, match_key
from simlab.tables.parts import Piece, to_sheet
from simlab.tables.sheet import FILE, FOLDER, SHEET, Sheet
from simlab.tables.summaries import ask_about_summaries, without_total

Source: TypeAlias = str | Path | pd.DataFrame

SUFFIXES = (".csv", ".tsv", ".txt", *FORMATS)
PREVIEW_ROWS = 20


class _Expected(NamedTuple):
    """The folded headers that a reader looks for."""

    ids: list[str]  # the possible headers of the column that identifies a row
    required: list[list[str]]  # and of each required column
    names: set[str]

    def found(self, part: Piece) -> set[int]:
        return {place for place, names in enumerate(self.required) if {*part.titles} & {*names}}


def read_table(source: Source, columns: Sequence[Column]) -> pd.DataFrame:
    """Read some columns of a table.

    Args:
        source: A file, a folder of files, or a data frame.
        columns: What each column is called and holds.

    Returns:
        Those columns, under their declared names and indexed by row number.
    """
    return read_sheet(source, columns).select(columns)


@stopping_once()
def read_sheet(source: Source, expected: Iterable[str | Column], keys: Keys = NO_KEYS) -> Sheet:
    """Read a table as text.

    Args:
        source: A file, a folder of files, or a data frame.
        expected: Columns, or just headers, by which the table and its header are recognised. The
            first says whom or what a row is about.
        keys: What the user said about the table, if the study has such keys.

    Returns:
        The rows of data. `keys.where` is left to `Sheet.where`.
    """
    columns = [Column(each) if isinstance(each, str) else each for each in expected]
    names_words = not columns or columns[0].kind == "text"
    return join_sheets(read_parts(source, columns, keys), source, names_words)


def read_parts(source: Source, columns: Sequence[Column], keys: Keys) -> list[Sheet]:
    """As `read_sheet`, but a table for each file or worksheet, to be given to `join_sheets`."""
    looked_for = _expected(columns, keys)
    if isinstance(source, pd.DataFrame):
        account = Account("The data frame")
        parts = [Piece("the data frame", "", frame_grid(source), 0, looked_for.ids)]
    else:
        account = Account("[folder]" if Path(source).is_dir() else Path(source).name)
        read = _folder_parts if Path(source).is_dir() else _file_parts
        parts = read(Path(source), looked_for, keys, account)
    sheets: list[Sheet] = []
    for part in parts:
        sheet = without_total(to_sheet(part, looked_for.names, keys, account))
        if not sheets:
            _start_preview(sheet, source)
        for role, header in keys.named.items():
            sheet.require(header, f"columns.{role}")
        sheet = sheet.with_roles(keys.named) if keys.named else sheet
        identifier = sheet.find(columns[0]) if columns else None
        sheets.append(replace(sheet, identifier=identifier or ""))
    return sheets


def _start_preview(sheet: Sheet, source: Source) -> None:
    keys = {role: f"columns.{role}" for role in sheet.keys.columns}
    sheet.account.preview = Preview(
        sheet.source if isinstance(source, pd.DataFrame) else str(source),
        list(sheet.headers.values()),
        {str(row): cells.tolist() for row, cells in sheet.cells[:PREVIEW_ROWS].iterrows()},
        uses=sheet.account.columns,
        role_keys={} if sheet.keys is NO_KEYS else keys | {"ignore": "ignore"},
    )
    with stopping_once() as gathered:
        gathered.previews.append(sheet.account.preview)


def join_sheets(sheets: Sequence[Sheet], source: Source, names_words: bool | None = False) -> Sheet:
    """One table of the rows of several. A column that some of them lack cannot be used.

    `names_words` says whether its rows are about words; with None, no summaries are looked for.
    """
    joined = sheets[0]
    if len(sheets) > 1:
        headers = {
            name: own.headers[name] for own in sheets for name in own.headers
        } | joined.headers
        cells = []
        faults: dict[str, str] = {}
        for sheet in sheets:
            place = sheet.source.removeprefix(str(Path(str(source)))).lstrip("/\\, ")
            cells.append(sheet.cells.set_axis([f"{row} of {place}" for row in sheet.cells.index]))
            faults |= sheet.faults | {
                name: f"{sheet.source} has no column {headers[name]}, which the other sheets or "
                f"files have. Add it there, or set {sheet.keys.to_ignore(headers[name])}."
                for name in headers.keys() - sheet.headers.keys()
            }
        joined = replace(
            joined,
            source=str(source),
            cells=pd.concat(cells).fillna(""),
            headers=headers,
            bands={name: band for sheet in sheets for name, band in sheet.bands.items()},
            faults=faults,
            labels={typed: own for sheet in sheets for typed, own in sheet.labels.items()},
        )
    for header in alternatives(joined.keys.ignore):
        joined.require(header, "ignore")
        joined.note(fold(header), "named in ignore")
    joined = replace(joined, keys=joined.keys.spelt_as(joined.headers), whole=joined.cells)
    if isinstance(source, str | Path):  # a result of simlab's, as it was written, is not doubted
        digest = ledger.entries(Path(source).parent).get(Path(source).name)
        if digest is not None and ledger.is_unchanged(Path(source), digest):
            return joined
    return joined if names_words is None else ask_about_summaries(joined, names_words)


def _expected(columns: Sequence[Column], keys: Keys) -> _Expected:
    headers = {column.name: [column.name, *column.aliases] for column in columns}
    for role, header in keys.named.items():
        if role not in headers:
            raise UserError(f"columns.{role} is not a column here. {suggestion(role, headers)}")
        headers[role] = [header]
    required = [list(map(fold, headers[column.name])) for column in columns if column.required]
    names = {fold(name) for own in headers.values() for name in own}
    ids = [*map(fold, next(iter(headers.values()), []))]
    return _Expected(ids, required, names | keys.mentioned)


def _file_parts(path: Path, expected: _Expected, keys: Keys, account: Account) -> list[Piece]:
    """The sheets of a file that are to be read. Several are read only if the user asks."""
    find = partial(find_header, names=expected.names, row=keys.header_row)
    grids = read_grids(path, find)
    parts, origin = [], {FILE: path.name} if FILE in keys.mentioned else {}
    for grid in grids:
        names = (f"{path}, sheet {grid.title}", grid.title) if grids[1:] else (str(path), path.name)
        parts.append(Piece(*names, grid, find(grid.top())[1], expected.ids, origin))
    asked = {match_key(name): name for name in alternatives(keys.sheet)}
    titles = {match_key(part.grid.title): part for part in parts}
    if asked.keys() - {ALL_SHEETS} and any(grid.title for grid in grids):
        for key in asked.keys() - titles.keys():
            known = suggestion(asked[key], (part.grid.title for part in parts))
            raise UserError(f"sheet: {path} has no sheet {asked[key]}. {known}")
        account.parts |= {part.name: "not named in sheet" for part in parts}
        chosen = [titles[key] for key in asked]
    else:
        account.parts |= {part.name: "hidden" for part in parts}
        visible = [part for part in parts if not part.grid.hidden]
        chosen = _like_the_table(visible or parts, expected, account)
        if len(chosen) > 1 and not asked and SHEET not in keys.mentioned:
            raise OpenQuestions([_which_sheet(path, chosen, keys)])
    account.parts |= {part.name: USED for part in chosen}
    if len(chosen) > 1 or SHEET in keys.mentioned:
        return [replace(part, origin=part.origin | {SHEET: part.grid.title}) for part in chosen]
    return chosen


def _which_sheet(path: Path, parts: list[Piece], keys: Keys) -> Question:
    titles = tuple(part.grid.title for part in parts)
    text = f"The sheets {listing(titles)} could each be the table."
    if keys is NO_KEYS:
        return Question(str(path), f"{text} Save the one that you mean as its own file.")
    options = (
        Option("sheet", "to read one or some", choices=titles, many=True),
        Option("sheet", "to read them together", ALL_SHEETS),
    )
    headers = (f"{part.grid.title}: {listing(filter(None, part.titles))}" for part in parts)
    return Question(str(path), text, options, tuple(headers))


def _like_the_table(parts: list[Piece], expected: _Expected, account: Account) -> list[Piece]:
    """The parts that have most of the best one's columns, or that tell of other people than it."""
    account.parts |= {part.name: "no rows" for part in parts}
    filled = [part for part in parts if part.has_rows]
    if len(filled) < 2:
        return filled or parts[:1]

    best = max(filled, key=lambda part: (len(expected.found(part)), part.id_column is not None))
    columns, titles = expected.found(best), set(best.titles) - {""}
    # Controls may stand under `Control` where patients stand under `Patient`.
    but_for_ids = [part for part in filled if len(titles - set(part.titles)) == 1 < len(titles)]
    alike = [
        part
        for part in filled
        if not columns
        or 2 * len(columns & expected.found(part)) > len(columns)
        or (part.id_column is None and part in but_for_ids)
    ]
    others = [part for part in filled if part not in alike]
    known = set().union(*(part.ids for part in alike)) if others else set()
    alike += [part for part in others if known and 2 * len(part.ids - known) > len(part.ids)]
    if unread := [part.name for part in others if part not in alike]:
        account.parts |= dict.fromkeys(unread, "lacks the table's columns")
        account.remark(f"not read, for lack of the table's columns: {listing(unread)}.")
    return alike


def _folder_parts(folder: Path, expected: _Expected, keys: Keys, account: Account) -> list[Piece]:
    """The tables in a folder and its sub-folders, which are read together."""
    parts = []
    paths = {path for path in folder.rglob("*") if path.is_file()}
    if results := paths & ledger.results_in(folder):
        account.remark(f"{len(results):,} files of simlab's own results were not read.")
    for path in sorted(paths - results):
        name = path.relative_to(folder)
        if any(piece.startswith((".", "~$")) for piece in name.parts):
            continue
        if path.suffix.lower() not in SUFFIXES or fold(path.stem).startswith(("readme", "read_me")):
            account.parts[str(name)] = "not a table"
            continue
        own = Account(str(name))
        sheets = _file_parts(path, expected, keys, own)
        places = {
            part: f"{name}: {part}" if len(own.parts) > 1 else str(name) for part in own.parts
        }
        account.parts |= {places[part]: use for part, use in own.parts.items()}
        origin = {FILE: str(name), FOLDER: path.parent.name}
        parts += [replace(p, name=places[p.name], origin=p.origin | origin) for p in sheets]
    if not parts:
        raise UserError(f"{folder} holds no table. Check the folder.")
    parts = _like_the_table(parts, expected, account)
    account.parts |= {part.name: USED for part in parts}
    return parts
