"""Rows that may be means, totals and the like. They are asked about: SE and Max are people too."""

import math
import re
from dataclasses import replace

import pandas as pd

from simlab.errors import listing
from simlab.questions import Question, ask
from simlab.tables.columns import as_number
from simlab.tables.keys import NO_KEYS, chosen_cells
from simlab.tables.matching import fold
from simlab.tables.sheet import Sheet

_SUMMARY = re.compile(
    r"(?<![^\W_])((sub)?tota(ls?|al|le)|sum(me|a)?|somme|gesamt|means?|averages?|avg|median"
    r"|mittelwert|moyenne|m[eé]dia|promedio|gemiddelde|minimum|maximum|st\.?d\.?(_?dev)?|stdev"
    r"|standard_(deviation|error)|overall|variance|percent(age)?|cut.?off|norms?)(?![^\W_])|^%"
)
#: These are also names and initials.
_SHORT = re.compile(r"(min|max|m|s\.?d|sem?|n|count|range|mode|all|highest|lowest)([\W_]\D*)?")


def suggests_summary(label: str) -> bool:
    """Whether a row's or a column's label has a word such as total or mean."""
    return not label[-1:].isdigit() and _SUMMARY.search(fold(label)) is not None


def without_total(sheet: Sheet) -> Sheet:
    """Set aside a last row that is called Total and whose every number is its column's sum."""
    if fold(next(filter(None, sheet.cells.iloc[-1]), "")) != "total" or not _adds_up(sheet.cells):
        return sheet
    sheet.account.remark("set aside the row Total, which is the sum of the others.")
    return sheet.without(sheet.cells.index == sheet.cells.index[-1], "total")


def ask_about_summaries(sheet: Sheet, names_words: bool) -> Sheet:
    """Ask about the rows that may be summaries, and read on without them.

    A row's label is its id, or else its first filled cell. Where the rows are about words, or no
    key could answer, only bare numbers under a summary's word at the foot are doubted.
    """
    cells = sheet.cells
    first = sheet.identifier or next(iter(cells))
    unnamed = cells[cells[first].to_numpy() == ""]
    starts = (unnamed != "").idxmax(axis=1)
    others = {name: unnamed[name][starts == name] for name in starts.unique()}
    for name, labels in (others | {first: cells[first]}).items():
        strictly = names_words or sheet.keys is NO_KEYS
        doubted = _at_the_foot(cells, labels) if strictly else _doubted(cells, labels, first)
        if not doubted or sheet.is_selected(name):
            continue
        rows = cells.loc[labels.index[labels.isin(doubted)]]
        rows = rows[rows.apply(lambda own: own.str.contains(r"\d")).any(axis=1)]
        for header in filter(sheet.has, sheet.keys.where):
            kept = chosen_cells(
                sheet.texts(fold(header)), header, sheet.keys.where[header], sheet.source
            )
            rows = rows[kept[rows.index]]
        if 0 < len(rows) < len(sheet.cells):
            ask(_question(sheet, rows, name))
            sheet = replace(sheet, cells=sheet.cells.drop(rows.index))
    return sheet


def _doubted(cells: pd.DataFrame, labels: pd.Series, first: str) -> list[str]:
    """Summaries' words; and a lone label that is no id like the others, or whose row adds up."""
    uses = labels[labels.to_numpy() != ""].value_counts(sort=False)
    words = [label for label in uses.index if not label[-1].isdigit()]
    named = set(filter(suggests_summary, words))
    plain = {label for label in words if not any(map(str.isdigit, label))}
    numbered = labels.name == first and len(uses) - len(plain) >= max(3, 2 * len(plain - named))
    alone = {label for label in words if uses[label] == 1}
    short = {label for label in words if _SHORT.fullmatch(fold(label))}
    doubted = named | (short if named else short & alone) | (plain & alone if numbered else set())
    if len(cells) > 3 and (last := labels.get(cells.index[-1])) in alone and _adds_up(cells):
        doubted.add(last)
    return [label for label in words if label in doubted]


def _at_the_foot(cells: pd.DataFrame, labels: pd.Series) -> list[str]:
    foot = []
    for row in cells.index[:0:-1]:
        label = labels.get(row, "")
        worded = any(re.match(r"[^\W\d]", cell) for cell in cells.loc[row] if cell != label)
        if worded or not (suggests_summary(label) or _SHORT.fullmatch(fold(label))):
            break
        foot.append(label)
    return foot if any(map(suggests_summary, foot)) else []


def _adds_up(cells: pd.DataFrame) -> bool:
    """Whether the last row has numbers, each of which is the sum of those above it."""
    totals = cells.iloc[-1].map(as_number).dropna()
    sums = (cells[name].iloc[:-1].map(as_number).sum() for name in totals.index)
    return bool(totals.any()) and all(map(math.isclose, totals, sums))


def _question(sheet: Sheet, rows: pd.DataFrame, name: str) -> Question:
    labels, numbers = list(rows[name].unique()), tuple(map(str, rows.index))
    text = f"{listing(labels)} may be a summary of the other rows, or data."
    evidence = tuple(f"row {row}: {listing(cells, 10)}" for row, cells in rows[:8].iterrows())
    if sheet.keys is NO_KEYS:
        text += " Remove a summary. Move data up the table."
        return Question(sheet.source, text, (), evidence, sheet.headers[name], numbers)
    leaving, keeping = sheet.keys.excluding(name, *labels)
    # SD under Mean is probably no person, but SD alone may well be.
    likely = leaving.suggested if suggests_summary(labels[0]) else ()
    leaving = replace(leaving, effect="to leave some out; add * to keep the rest", suggested=likely)
    return Question(sheet.source, text, (leaving, keeping), evidence, sheet.headers[name], numbers)
