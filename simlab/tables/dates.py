"""Dates, however they are written. Whether the day or the month comes first is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta

from simlab.errors import listing
from simlab.questions import Option, Question, ask

#: The form of a date in a file's name.
ISO_DATE = r"\d{4}-\d\d-\d\d"
#: A time as a number: a spreadsheet's days, or Unix time. Its first five digits change daily.
TIMESTAMP = re.compile(r"4\d{4}\.\d+|1[2-9]\d{8}(\d{3}|\.\d+)?")
DATE_ORDERS = ("day_first", "month_first", "year_first")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?("
    rf"\d{{1,4}}([-/._])(?:\d\d?|{_MONTH})\2\d{{1,4}}"
    rf"|\d\d?\.? ?{_MONTH},? ?\d{{2,4}}|{_MONTH} +\d\d?,? \d{{4}}"
    rf"|(?:\d\d?|{_MONTH})[-/. ](?:19|20)\d\d|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])"
    r")(?=$|[ _T,]+\d\d?[:h.]?\d\d)"
)
_COMPACT = re.compile(r"(19|20)\d{6}")
_SERIAL = re.compile(r"[345]\d{4}(?=$|\.\d+$)")  # a spreadsheet's count of days
_DAY_ZERO = date(1899, 12, 30)
_CERTAIN = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%m %Y", "%b %Y", "%Y %m")
_FORMATS = {
    "day_first": ("%d %m %Y", "%d %m %y"),
    "month_first": ("%m %d %Y", "%m %d %y"),
    "year_first": ("%y %m %d",),
}


def day_of(cell: str) -> str:
    """The part of a cell that is written as a date, without its time of day; or else nothing."""
    return found[1] if (found := _DATE.match(cell)) else ""


def is_date(cell: str, numbers: bool = False) -> bool:
    """Whether a cell is written as a date. With `numbers`, 20240131 and 45322 count too."""
    return bool(day_of(cell) or (numbers and (_COMPACT.fullmatch(cell) or _SERIAL.match(cell))))


def read_dates(
    cells: Iterable[str], order: str | None = None, source: str = "", header: str = ""
) -> dict[str, date | None]:
    """Read a column of dates, and ask if the day and the month could stand either way round.

    Each distinct cell gets its date, without any time of day, or None. `order` is the user's
    `date_order`, and `source` and `header` are for the question.
    """
    readings = date_readings(cells, order)
    first, *others = readings.values()
    if differing := [cell for cell in first if any(each[cell] != first[cell] for each in others)]:
        ask(date_question(readings, differing[0], source, header))
    return first


def date_readings(cells: Iterable[str], order: str | None) -> dict[str, dict[str, date | None]]:
    """The cells as dates, in each order of day and month that reads as many of them as any."""
    distinct = list(dict.fromkeys(cells))
    hyphens = any("-" in cell for cell in distinct)  # 24-03-15 may start with its year
    orders = [order] if order else DATE_ORDERS[: 3 if hyphens else 2]
    readings = {each: {cell: _read(cell, each) for cell in distinct} for each in orders}
    read = {each: sum(map(bool, dates.values())) for each, dates in readings.items()}
    return {each: dates for each, dates in readings.items() if read[each] == max(read.values())}


def date_question(
    readings: dict[str, dict[str, date | None]], cell: str, source: str, header: str
) -> Question:
    """The question that chooses among the `date_readings`, with a cell on which they differ."""
    dates = listing(next(iter(readings.values())), 3)
    return Question(
        source,
        f"The dates {dates} could have the day or the month first. Which is it?",
        (Option("date_order", "to say which comes first", choices=tuple(readings)),),
        tuple(f"{order}: {cell} is {own[cell]}" for order, own in readings.items()),
        header,
    )


def _read(cell: str, order: str) -> date | None:
    if serial := _SERIAL.match(cell):
        return _DAY_ZERO + timedelta(days=int(serial[0]))
    text = f"{cell[:4]} {cell[4:6]} {cell[6:]}" if _COMPACT.fullmatch(cell) else day_of(cell)
    parts = [part if part.isdigit() else part[:3] for part in re.findall(r"\d+|[A-Za-z]+", text)]
    for form in (*_CERTAIN, *_FORMATS[order]) if parts else ():
        with suppress(ValueError):
            return datetime.strptime(" ".join(parts), form).date()
    return None
