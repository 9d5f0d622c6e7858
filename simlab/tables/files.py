"""From a file's bytes to grids of text, whichever program saved it."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from simlab.errors import UserError
from simlab.tables.columns import TRUTH

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000
HEADER_ROWS = 30  # how far down a header is looked for
FORMATS = (".xlsx", ".xlsm", ".xls", ".ods", ".sav", ".zsav", ".dta", ".numbers")

#: Given a grid's first rows, how well its best row fits as a header (more is better) and its place.
FindHeader = Callable[[Sequence[Sequence[str]]], tuple[tuple[int, int], int]]

_SPACES = str.maketrans({"\ufeff": "", "\u200b": "", "\xa0": " ", "\u202f": " "})
_PADDED = re.compile(r'((?:"[^"]*"|\\.)*)(0+)')  # the formats that show 1 as 01 or as P01
_ROW_NAME = re.compile(r'".*"\r?\n"\d+"')
_UNREAD_PARTS = r".*(is not supported|no default style|no stylesheet|header or footer|Print area)"
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells of a text file or a worksheet. Each distinct text is held, and tidied, once."""

    codes: np.ndarray  # [rows, columns], places in `texts`
    texts: np.ndarray
    lengths: np.ndarray  # [rows], the cells that each row was written with
    decimal: str = "."  # the decimal mark that the file's form implies
    title: str = ""  # of a worksheet
    hidden: bool = False
    stray_quotes: bool = False  # whether quotation marks had to be read as plain text
    broken_row: int = 0  # the number of a row whose quotation marks allow no reading
    labels: dict[int, dict[str, str]] = field(default_factory=dict)  # of codes, by column

    def top(self) -> list[list[str]]:
        """The rows among which a header is looked for."""
        rows: list[list[str]] = self.texts[self.codes[:HEADER_ROWS]].tolist()
        return rows

    def row(self, place: int) -> list[str]:
        """The cells of a row, which are empty outside the grid."""
        inside = 0 <= place < len(self.codes)
        return self.texts[self.codes[place]].tolist() if inside else [""] * self.codes.shape[1]


def read_text(path: str | Path) -> str:
    """The text of a file saved as UTF-8, UTF-16 or Windows-1252, with its accents composed."""
    match = charset_normalizer.from_bytes(
        _read_bytes(Path(path)),
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        # Judging no sample as odd keeps UTF-8 for phonetic symbols, which look like garbling.
        chunk_size=1,
        steps=1,
        threshold=np.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None or "\0" in (text := str(match)):
        raise UserError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))


def read_grids(path: Path, find_header: FindHeader) -> list[Grid]:
    """A text file's grid, or one for each sheet of a workbook."""
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            return _worksheets(path)
        case ".xls" | ".ods":
            return _older_worksheets(path)
        case ".sav" | ".zsav" | ".dta":
            return [_statistical(path)]
        case ".numbers":
            raise UserError(f"{path}: simlab does not read Numbers. Export it as xlsx or CSV.")
    return [_delimited(path, find_header)]


def frame_grid(frame: pd.DataFrame) -> Grid:
    """A data frame's header and cells, with a named index as a column."""
    if frame.index.name is not None and frame.index.name not in frame:
        frame = frame.reset_index()
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return _grid("the data frame", (list(map(_as_text, row)) for row in (frame.columns, *values)))


def check_size(source: object, size: int, limit: int, unit: str) -> None:
    """Refuse a source whose size is past a limit."""
    if size > limit:
        raise UserError(f"{source} has {size:,} {unit}; the limit is {limit:,}. Split it.")


def _read_bytes(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Check the path.") from None


def _grid(source: object, rows: Iterable[list[str]]) -> Grid:
    cells, lengths = [""], []  # the first text pads short rows
    for row in rows:
        cells += row
        lengths.append(len(row))
    width = max(lengths, default=0)
    check_size(source, len(lengths) * width, MAX_CELLS, "cells")
    flat, typed = pd.factorize(np.array(cells, dtype=object))
    written = np.array(lengths, dtype=int)
    codes = np.zeros((len(lengths), width), dtype=flat.dtype)
    codes[np.arange(width) < written[:, None]] = flat[1:]
    return Grid(codes, np.array([*map(_tidy, typed)], dtype=object), written)


def _tidy(cell: str) -> str:
    """Without the stray, no-break and invisible spaces that would make two ids of one."""
    if "_x000D_" in cell:  # how Excel stores a carriage return
        cell = re.sub(r"_x000D_\n?", "\n", cell)
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_SPACES))
    return cell.strip()


def _delimited(path: Path, find_header: FindHeader) -> Grid:
    text = read_text(path)
    csv.field_size_limit(MAX_BYTES)  # a cell may hold a whole transcript
    lines = io.StringIO(text, newline=None)

    def parse(delimiter: str, **dialect: Any) -> Any:
        lines.seek(0)
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, **dialect)

    headers = {mark: find_header(list(islice(parse(mark), HEADER_ROWS))) for mark in ",;\t|"}
    delimiter = max(headers, key=lambda mark: headers[mark][0])
    check_size(path, text.count(delimiter) + text.count("\n"), MAX_CELLS, "cells")
    # R writes each row's quoted number before it, under no header.
    top = list(islice(parse(delimiter), 2))
    if _ROW_NAME.match(text) and len(top[-1]) == len(top[0]) + 1:
        lines = io.StringIO(delimiter + text, newline=None)
    rows = parse(delimiter, strict=True)
    try:
        grid = _grid(path, rows)
    except csv.Error:
        grid = _grid(path, parse(delimiter))
        grid = replace(grid, broken_row=min(rows.line_num, len(grid.codes)))
    # Two stray quotation marks, such as dittos, would swallow the rows between them.
    if grid.broken_row or (rows.line_num > len(grid.codes) and grid.codes.shape[1] > 2):
        escaped = bool(grid.broken_row) and '\\"' in text
        dialect = {"escapechar": "\\"} if escaped else {"quoting": csv.QUOTE_NONE}
        other = _grid(path, parse(delimiter, **dialect))
        if len(set(other.lengths[headers[delimiter][1] :]) - {0}) == 1:  # every row is whole
            texts = [cell if escaped else re.sub(r'^"(.*)"$', r"\1", cell) for cell in other.texts]
            grid = replace(other, texts=np.array(texts, dtype=object), stray_quotes=not escaped)
    return replace(grid, decimal="," if delimiter == ";" else ".")


def _worksheets(path: Path) -> list[Grid]:
    import openpyxl

    content = io.BytesIO(_read_bytes(path))
    grids, cells = [], 0
    try:
        archive = zipfile.ZipFile(content)
        unpacked = sum(entry.file_size for entry in archive.infolist())
        check_size(path, unpacked, MAX_BYTES, "bytes when unpacked")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", _UNREAD_PARTS)
            for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs record a wrong size
                rows = []
                for row in sheet.iter_rows():
                    # A cell that is only formatted counts for nothing.
                    width = max((c.column for c in row if c.value is not None), default=0)
                    check_size(path, cells := cells + width, MAX_CELLS, "cells or more")
                    rows.append([_as_shown(cell) for cell in row[:width]])
                while rows and not rows[-1]:
                    rows.pop()
                grid = _grid(path, rows)
                _fill_merged(grid.codes, archive.read(sheet._worksheet_path))
                hidden = sheet.sheet_state != "visible"
                grids.append(replace(grid, title=sheet.title, hidden=hidden))
    except (zipfile.BadZipFile, zlib.error, SyntaxError, KeyError, OSError):  # XML: SyntaxError
        raise UserError(
            f"{path} is not a readable workbook. Save it as xlsx with no password, or as CSV."
        ) from None
    return grids


def _older_worksheets(path: Path) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    grids, content = [], io.BytesIO(_read_bytes(path))
    merges = path.suffix.lower() == ".xls"  # the library does not list those of an .ods file
    try:
        book = CalamineWorkbook.from_filelike(content)
        for about in book.sheets_metadata:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
            rows = sheet.to_python(skip_empty_area=False)
            grid = _grid(path, ([*map(_as_text, row)] for row in rows))
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
                grid.codes[top : bottom + 1, left : left + 1] = grid.codes[top, left]
            hidden = about.visible != SheetVisibleEnum.Visible
            grids.append(replace(grid, title=about.name, hidden=hidden))
    except CalamineError:
        raise UserError(
            f"{path} is not a readable workbook. Save it as xlsx with no password. If it is text, "
            "as some programs' .xls files are, rename it to end in .txt."
        ) from None
    return grids


def _statistical(path: Path) -> Grid:
    """A file of SPSS or Stata. Its own missing values are empty, and its value labels are kept."""
    import pyreadstat

    read = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
    try:
        frame, about = read(io.BytesIO(_read_bytes(path)))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise UserError(f"{path} cannot be read: {error}. Save it again, or as CSV.") from None
    labels = {}
    for name, own in about.variable_value_labels.items():
        if _recodes_answers(own):
            frame[name] = frame[name].astype(object).replace(own)
        elif frame[name].dropna().isin(list(own)).all():  # a few labels only annotate a measure
            labels[frame.columns.get_loc(name)] = {_as_text(c): _tidy(own[c]) for c in own}
    return replace(frame_grid(frame), labels=labels)


def _recodes_answers(labels: dict[Any, str]) -> bool:
    """Whether right and wrong have codes other than 1 and 0, and are no ends of a longer scale."""
    codes = sorted(code for code in labels if not isinstance(code, str) and code >= 0)
    truths = [TRUTH.get(labels[code].strip().casefold()) for code in codes]
    agree = (truth in (None, _as_text(code)) for code, truth in zip(codes, truths, strict=True))
    return not all(agree) and "1" not in truths[2:]


def _fill_merged(codes: np.ndarray, xml: bytes) -> None:
    """A cell that is merged down several rows, such as a person's id, belongs to each of them."""
    from openpyxl.utils.cell import range_boundaries

    # A workbook that is opened only to be read does not list its merged cells.
    for cells in _MERGED.findall(xml):
        left, top, _, bottom = range_boundaries(cells.decode())
        codes[top:bottom, left - 1 : left] = codes[top - 1 : top, left - 1 : left]


def _as_shown(cell: Any) -> str:
    value = cell.value
    if type(value) is int and (padded := _PADDED.fullmatch(cell.number_format or "")):
        return re.sub(r'["\\]', "", padded[1]) + str(value).zfill(len(padded[2]))
    return _as_text(value)


def _as_text(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)
