"""Columns that tell apart rows which would be pooled: blocks, regions, raters, visits, practice.

Whether to pool over such a column is the user's to say. Words and numbers here only raise the
question, or suggest its answer.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from simlab.errors import listing
from simlab.questions import Option
from simlab.tables.account import ROW_NUMBERS, USED
from simlab.tables.columns import is_number
from simlab.tables.dates import TIMESTAMP, day_of
from simlab.tables.keys import where_key
from simlab.tables.matching import first_spellings, fold
from simlab.tables.sheet import DISPLACED, ORIGINS, Sheet
from simlab.tables.visits import VISIT_HEADER, VISIT_NAME

MAX_LEVELS = 20  # for one person; a column with more holds stimuli, responses or measurements
SAMPLE = 30_000  # rows that are enough to raise a question
PRACTICE = re.compile(
    r"(?i:(?<![a-z])(practi[cs]e|warm[ _-]?up|familiari[sz]ation))(?![a-z])|Practi[cs]e(?![a-z])"
    r"|^(?i:prac|pract|train(?=[ _-]?(?:trial|block|proc|list))|training|example|demo|tutorial"
    r"|pr[aá]c?tica|(ü|ue)bung|entra[iî]nement|oefen(ing)?)(?![a-z])"
)
_RATER = re.compile(r"(rater|scorer|coder|judge|annotator)(_?(id|no|name))?")


class _Column(NamedTuple):
    """A column that plays no role yet."""

    name: str
    codes: np.ndarray  # [rows], places in `levels`
    levels: np.ndarray
    incidental: bool  # a date or a file's name, which often says again what another column says


def ask_about_columns(
    sheet: Sheet, unit: pd.DataFrame, correct: pd.Series | None = None, one_row_each: bool = False
) -> list[str]:
    """Ask about each column that needs a role before the rows of a unit are pooled.

    Args:
        sheet: The rows that have an answer, with the columns that have roles selected.
        unit: The labels that the pooled rows share: first the person, and any `item` last.
        correct: Each row's answer, as 1 or 0, or its share of correct answers.
        one_row_each: Whether a unit should have one row, as it should for counts. Then only as
            many columns are asked about as it takes to tell its rows apart.

    Returns:
        The folded headers that were asked about.
    """
    if not (columns := list(_open_columns(sheet))):
        return []
    person, cell = group_numbers(unit.iloc[:, :1]), group_numbers(unit)
    sitting = group_numbers(unit.drop(columns="item", errors="ignore"))
    # The rows that the user's keys, and the questions so far, tell apart.
    apart = combine(cell, *map(sheet.codes, sheet.pooled))
    if one_row_each:
        columns.sort(key=lambda c: (combine(apart, c.codes).max() + 1 < len(cell), len(c.levels)))
    columns.sort(key=lambda c: (not _suggests_visits(c), c.incidental, c.name not in ORIGINS))
    asked = []
    for column in columns:
        any_levels = one_row_each or column.incidental
        if marks := _practice(sheet, column, person):
            _ask(sheet, column, correct, "seems to mark practice or a trial run", marks)
        elif _suggests_visits(column) and varies_within(column.codes, sitting):
            _ask(sheet, column, correct, "seems to name visits")
        elif varies_within(column.codes, apart if any_levels else cell) and (
            any_levels or _RATER.fullmatch(column.name) or _could_be_condition(sheet, column)
        ):
            _ask(sheet, column, correct, "differs among rows that would be pooled")
        else:
            continue
        asked.append(column.name)
        apart = combine(apart, column.codes)
    return asked


def group_numbers(labels: pd.DataFrame) -> np.ndarray:
    """Number the combinations of some columns' values `[rows]`."""
    return labels.groupby(list(labels), sort=False, dropna=False).ngroup().to_numpy()


def combine(groups: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Number the combinations of some codes, each of whole numbers from 0 `[rows]`."""
    for codes in others:
        groups = pd.factorize(groups * (codes.max() + 1) + codes)[0]
    return groups


def varies_within(codes: np.ndarray, groups: np.ndarray) -> bool:
    """Whether any group has more than one code. Both are whole numbers from 0 `[rows]`."""
    last = np.zeros(groups.max() + 1, dtype=codes.dtype)
    last[groups] = codes
    return bool((last[groups] != codes).any())


def some_people(person: np.ndarray) -> np.ndarray:
    """The rows of evenly spaced people, about `SAMPLE` in all, as a mask."""
    return person % -(-len(person) // SAMPLE) == 0


def practice_marks(values: Iterable[str]) -> list[str]:
    """The values that say practice. A sentence with that word is a stimulus."""
    words = (value for value in values if not (value[:1] + value[-1:]).isdigit())
    return [value for value in words if value.count(" ") < 3 and PRACTICE.search(value)]


def _open_columns(sheet: Sheet) -> Iterator[_Column]:
    """The columns with several values that have no role, and that no key has settled."""
    narrowed = set(map(fold, sheet.keys.where))  # leaving out one level says nothing of the others
    for name, typed in sheet.headers.items():
        used = sheet.account.columns.get(typed) in (USED, ROW_NUMBERS) and name not in narrowed
        if used or name in sheet.pooled or sheet.has_role(name):
            continue
        first = [cell for cell in sheet.texts(name)[:5000].unique() if cell] or ["0"]
        stamped = all(map(TIMESTAMP.fullmatch, first))
        if len(first) > 2500 and is_number(first[0]) and not stamped:
            continue  # a measurement, which is slow to number
        codes, levels = pd.factorize(sheet.texts(name).to_numpy())
        merged = list(levels)
        if dated := stamped or bool(day_of(first[0])):  # a day is one level, whatever the times
            days = {cell: cell[:5] if stamped else day_of(cell) for cell in levels}
            merged = [cell if day in ("", cell) else f"{day}*" for cell, day in days.items()]
        elif len(levels) <= 10 * MAX_LEVELS:  # Test and test are one level
            merged = list(first_spellings(levels).values())
        places, levels = pd.factorize(np.array(merged, dtype=object))
        if len(levels) > 1:
            yield _Column(name, places[codes], levels, dated or name in ORIGINS)


def _practice(sheet: Sheet, column: _Column, person: np.ndarray) -> list[str]:
    """The value of `where` that would leave out practice or a survey's preview, if any is seen."""
    levels = column.levels
    marks = [each for each in levels[:MAX_LEVELS] if fold(each) in ("preview", "survey_preview")]
    if not marks and varies_within(column.codes, person):
        marks = practice_marks(levels)
        flag = PRACTICE.search(sheet.headers[column.name]) and (len(levels) == 2 or "" in levels)
        if flag and not marks:
            return ["" if len(levels) > 2 else levels[np.bincount(column.codes).argmax()]]
    earlier = sheet.keys.given_for(column.name)
    return [*earlier, *(f"!{mark}" for mark in marks)] if 0 < len(marks) < len(levels) else []


def _suggests_visits(column: _Column) -> bool:
    few = len(column.levels) <= MAX_LEVELS
    named = VISIT_HEADER.fullmatch(column.name) and (few or column.name != "time")
    return bool(named or (few and any(map(VISIT_NAME.fullmatch, column.levels))))


def _could_be_condition(sheet: Sheet, column: _Column) -> bool:
    """Whether people have few enough values each. It is judged before `where` leaves any out."""
    numbering = column.name == "trial" and all(map(is_number, column.levels))
    if numbering or column.name in (f"{DISPLACED}item", "sentence_type"):
        return False
    rows = sheet.whole if column.name in sheet.whole else sheet.cells
    person = pd.factorize(rows.get(sheet.identifier, np.zeros(len(rows))))[0]
    own = rows[column.name][taken := some_people(person)].groupby(person[taken])
    return bool(own.nunique().mean() <= np.clip(own.size().mean() / 2, 4, MAX_LEVELS))


def _ask(
    sheet: Sheet, column: _Column, correct: pd.Series | None, cause: str, likely: Sequence[str] = ()
) -> None:
    name, keys, levels = column.name, sheet.keys, column.levels
    sizes = np.bincount(column.codes)
    evidence = [
        f"{level or 'empty'}: {size:,} rows"
        for level, size in zip(levels, sizes[:12], strict=False)
    ]
    if correct is not None:
        shares = np.bincount(column.codes, correct.fillna(0)) / sizes
        evidence = [
            f"{line}, {share:.0%} correct" for line, share in zip(evidence, shares, strict=False)
        ]
        if len(sizes) > 2 and len(set(zip(sizes, shares, strict=True))) == 1 and 0 < shares[0] < 1:
            cause = "has the same answers at each level, so that each would count several times"
    evidence += [f"and {len(levels) - 12:,} more"] * (len(levels) > 12)

    free = [role for role in ("visit", "task") if role in keys.columns and role not in keys.named]
    if any(level.endswith("*") for level in levels[:MAX_LEVELS]):  # times would each be a visit
        free = []
    if name in ORIGINS and "person" in keys.columns:
        free.append("person")
    roles = [Option(f"columns.{role}", f"if each level is a {role}", name) for role in free]
    keeping = "to keep some levels; ! before one leaves it out, and * pools all"
    choices = (*map(str, levels[: 10 * MAX_LEVELS]), "*")
    where = Option(where_key(name), keeping, None, choices, True, tuple(likely))
    as_visits = not likely and (column.incidental or _suggests_visits(column))
    options = [*roles, where] if as_visits else [where, *roles]
    options.append(keys.ignoring(name, effect="to pool its levels"))
    text = f"{sheet.headers[name]} ({listing(levels, 4)}) {cause}. What is it?"
    sheet.ask(text, *options, name=name, evidence=evidence)
    if "visit" in free and not likely and _suggests_visits(column):
        sheet.in_time_order(filter(None, levels), name)
