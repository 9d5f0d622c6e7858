"""What a column is declared to hold, and how its cells' text becomes that."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from simlab.errors import suggestion
from simlab.tables.keys import alternatives
from simlab.tables.matching import first_spellings, match_key
from simlab.tables.writing import unguard

MISSING = {"", "na", "n/a", "#n/a", "#null!", "nd", "nan", "<na>", "null", ".", "-", "–", "—"}
#: Words that stand for 1 and 0. A spreadsheet saves true and false in its own language.
TRUTH = {
    word: number
    for number, words in (
        ("1", "true yes y correct right wahr vrai verdadero verdadeiro vero waar ✓ ✔"),
        ("0", "false no n incorrect wrong falsch faux falso onwaar ✗ ✘"),
    )
    for word in words.split()
}

_NUMBER = re.compile(r"'?([+\-−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?)\s*(%?)")
_THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2}([.,])\d{3}")
_BINARY = re.compile(r"[01]([.,]0*)?")
_NINES = re.compile(r"-?9+")
_FORMULA_ERROR = re.compile(r"#[A-Z/0]+[!?]")


@dataclass(frozen=True)
class Column:
    """How to read one column.

    Attributes:
        name: Its header, and its name in the result.
        kind: `text` stays as typed, as words and transcripts do. A `label`, such as an id, takes
            the commonest spelling of those that `match_key` makes one. A `count` is a whole number
            from 0 up, and a `proportion` is 0.27 or 27%.
        required: If not, an absent column is left out of the result.
        blank: Whether cells may be missing. They become NaN.
        aliases: Other headers that mean this column.
        choices: The labels allowed.
        minimum: The least number allowed.
        maximum: The greatest.
        suspect_nines: Whether to refuse a 999 or -99 that lies far outside the other numbers.
    """

    name: str
    kind: Literal["text", "label", "number", "count", "proportion"] = "text"
    required: bool = True
    blank: bool = False
    aliases: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    minimum: float = -np.inf
    maximum: float = np.inf
    suspect_nines: bool = False


class BadCell(Exception):
    """A cell's text, and the rest of a sentence on what is wrong with it."""


class PossibleCode(BadCell):
    """A bad cell that could be the user's code for a missing value."""


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number, in any of the forms that are read."""
    return _NUMBER.fullmatch(cell) is not None


def as_number(cell: str) -> float:
    """A cell's number, or NaN, for raising a question. `convert` reads the numbers that count."""
    found = _NUMBER.fullmatch(TRUTH.get(cell.casefold(), cell))
    return float(found[1].replace(",", ".").replace("−", "-")) if found else np.nan


def is_single_answer(cell: str) -> bool:
    """Whether a cell says right or wrong, as a number, a word or a plus sign."""
    return cell == "+" or _BINARY.fullmatch(TRUTH.get(cell.casefold(), cell)) is not None


def is_missing(cells: Iterable[str], codes: Sequence[str] = ()) -> list[bool]:
    """Whether each cell is empty, a usual mark of a missing value, or one of the user's `codes`."""
    declared = [code.strip().casefold() for code in alternatives(codes)]
    # SPSS and pandas write 99 as 99.00 and 99.0.
    decimals = ("", ".0", ".00", ",0", ",00")
    marks = MISSING | {code + zeros for code in declared for zeros in decimals}
    return [cell.casefold() in marks for cell in cells]


def convert(
    cells: pd.Series, column: Column, decimal: str, missing: Sequence[str] = ()
) -> tuple[pd.Series, dict[str, str]]:
    """The cells as the column declares them, and the labels that took another's spelling.

    `decimal` is the mark that the file's form implies, and `missing` holds the user's codes.
    """
    # Each distinct cell is converted once: long tables repeat a few values.
    codes, uniques = pd.factorize(cells.to_numpy())
    typed: list[str] = uniques.tolist()
    if column.kind == "text" or (column.kind == "label" and not column.blank):
        gaps = [not cell for cell in typed]
    else:
        gaps = is_missing(typed, missing)
    if any(gaps) and not column.blank:
        raise BadCell(typed[gaps.index(True)], "has no value. Fill it in, or remove the row.")
    filled = [cell for cell, gap in zip(typed, gaps, strict=True) if not gap]
    if column.kind in ("text", "label"):
        uses = dict(zip(typed, np.bincount(codes).tolist(), strict=True))
        names, respelt = _labels(sorted(filled, key=lambda c: (-uses[c], c.endswith("."))), column)
        labels = pd.array([names.get(cell) for cell in typed], dtype="str")
        return pd.Series(labels.take(codes), index=cells.index), respelt
    numbers = _numbers(filled, column, decimal)
    if column.suspect_nines:
        _refuse_nines(numbers)
    whole = column.kind == "count" and not column.blank
    values = np.array([numbers.get(cell, np.nan) for cell in typed], dtype=int if whole else float)
    return pd.Series(values[codes], index=cells.index), {}


def _refuse_nines(numbers: dict[str, float]) -> None:
    """A row of nines that lies far outside its column, as -99 or 999 does, is no measurement."""
    others = [value for value in numbers.values() if not _NINES.fullmatch(f"{value:g}")]
    if len(others) < 3:
        return
    least, reach = min(others), 3 * max(map(abs, others))
    for cell, value in numbers.items():
        if (value < 0 <= least or abs(value) > reach) and _NINES.fullmatch(f"{value:g}"):
            raise PossibleCode(cell, "is far from the other values, and looks like a code.")


def _labels(cells: list[str], column: Column) -> tuple[dict[str, str], dict[str, str]]:
    if column.kind == "text":
        return {cell: unguard(cell) for cell in cells}, {}
    plain = {cell: " ".join(unguard(cell).split()) for cell in cells}
    first = first_spellings([*column.choices, *plain.values()])
    for cell, label in plain.items():
        if column.choices and first[label] not in column.choices:
            raise BadCell(cell, f"is not known. {suggestion(match_key(label), column.choices)}")
    respelt = {label: first[label] for label in plain.values() if first[label] != label}
    return {cell: first[label] for cell, label in plain.items()}, {} if column.choices else respelt


def _numbers(cells: list[str], column: Column, decimal: str) -> dict[str, float]:
    # Yes and no are scores only among 0 and 1: a "no" among ages is no age of 0.
    two_valued = all(_BINARY.fullmatch(cell) or not _NUMBER.fullmatch(cell) for cell in cells)
    parts = {}
    for cell in cells:
        match = _NUMBER.fullmatch(TRUTH.get(cell.casefold(), cell) if two_valued else cell)
        if match is None and _FORMULA_ERROR.fullmatch(cell):
            raise PossibleCode(cell, "is the error of a spreadsheet's formula. Mend the formula.")
        if match is None and cell.casefold() == "x":
            raise BadCell(cell, "is not a number, and could mean anything. Write 1, 0 or NA.")
        if match is None:
            if len(cells) > 1 and not any(is_number(c) or is_single_answer(c) for c in cells):
                raise BadCell(cell, "is not a number, nor is any other cell there. Write digits.")
            advice = " Write a plain one, like 12 or -1.5." if any(map(str.isdigit, cell)) else ""
            raise PossibleCode(cell, f"is not a number.{advice}")
        parts[cell] = match.groups()
    # 1,234 can be read two ways: the column's other cells decide, or else the file's form.
    clear = "".join(digits for digits, _ in parts.values() if not _THOUSANDS.fullmatch(digits))
    marks = {mark for mark in ".," if mark in clear} or {decimal}
    percentages = any(percent for _, percent in parts.values())
    low, high = {"count": (0, 1e15), "proportion": (0, 1)}.get(column.kind, (-np.inf, np.inf))
    low, high = max(low, column.minimum), min(high, column.maximum)
    numbers = {}
    for cell, (digits, percent) in parts.items():
        if (grouped := _THOUSANDS.fullmatch(digits)) and marks != {grouped[1]}:
            raise BadCell(cell, "could be a decimal or thousands. Add a decimal or drop the mark.")
        value = float(digits.replace(",", ".").replace("−", "-"))
        if percent:
            value = float(f"{value / 100:.15g}")  # so that 7% is exactly 0.07
        elif value > 1 and (percentages or column.kind == "proportion"):
            fault = PossibleCode if _NINES.fullmatch(digits) else BadCell
            raise fault(cell, f"is above 1. If it is a percentage, write {digits}%.")
        if column.kind == "count" and (percent or not value.is_integer()):
            raise BadCell(cell, "is not a whole number. Give a count.")
        if not (low <= value <= high and np.isfinite(value)):
            bound = f"at least {low:g}" if value < low else f"at most {high:g}"
            raise PossibleCode(cell, f"is out of range. It must be {bound}.")
        numbers[cell] = value
    return numbers
