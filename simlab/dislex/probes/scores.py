"""How many pictures each row of a probes table says were named."""

import re

import pandas as pd

from simlab.dislex.probes.timeline import refuse, series_columns
from simlab.errors import UserError
from simlab.tables import Column, Sheet

_PERCENTAGES = ("percent", "percentage", "percent correct", "% correct", "%correct", "pct", "%")
_PERCENT_HEADER = re.compile("%|percent|pct")
CORRECT = Column(
    "correct", "number", blank=True, aliases=("score", "accuracy", *_PERCENTAGES), minimum=0
)
ROUNDING = 0.0051  # a share may be given to the nearest percent


def scores_of(sheet: Sheet, rows: pd.DataFrame) -> pd.Series:
    """The number named, from counts, percentages or proportions; NaN where a row has no score."""
    refuse(
        sheet,
        rows.correct.notna() & ~(rows.trials > 0),
        "there is a score but no trials. Give the number of pictures shown.",
    )
    name, scores = str(sheet.find(CORRECT)), rows.correct
    header = sheet.headers[name]
    # Half marks are in use; any other fraction is a proportion.
    shares = sheet.cells[name].str.contains("%").any() or (scores % 0.5 > 0).any()
    if shares and scores.max() <= 1:
        scores = _counts(sheet, scores, rows.trials)
    elif _PERCENT_HEADER.search(header.lower()):
        scores = _counts(sheet, scores / 100, rows.trials)
    refuse(
        sheet,
        scores > rows.trials,
        "correct is above trials. If the column holds percentages, head it percent; declare a "
        "code for a missed probe with the key missing.",
    )
    refuse(
        sheet,
        scores % 0.5 > 0,
        "correct is not a whole or half number. Give the number named, or head a column of "
        "percentages percent.",
    )
    if "item" in rows and rows.duplicated([*series_columns(rows), "session"]).any():
        _check_single_answers(sheet, rows.assign(correct=scores), header)
    return scores


def _counts(sheet: Sheet, shares: pd.Series, trials: pd.Series) -> pd.Series:
    exact, slack = shares * trials, ROUNDING * trials
    counts = exact.round().where((exact - exact.round()).abs() <= slack, (2 * exact).round() / 2)
    refuse(
        sheet,
        (counts - exact).abs() > slack,
        "the share correct is no whole or half number of the trials. Check the number of trials.",
    )
    return counts


def _check_single_answers(sheet: Sheet, rows: pd.DataFrame, header: str) -> None:
    """Rows of one picture each must not be out of the whole probe, nor leave errors blank."""
    if rows.correct.max() <= 1 < rows.trials.min():
        raise UserError(
            f"{sheet.source}: each row is one picture, scored 0 or 1, but is said to be out of "
            f"{rows.trials.min():g} trials. Leave out the key trials, or ignore that column."
        )
    given = rows.groupby([*series_columns(rows), "session"]).correct.transform("count") > 0
    refuse(
        sheet,
        rows.correct.isna() & given & (rows.correct.min() > 0),
        f"{header} is empty, and no picture in the table is scored 0. Write 0 for a picture that "
        "was not named, and remove the row of one that was not shown.",
    )
