"""Check tidy rows of counts or single trials, and sum them to a people × items table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing
from simlab.tables.conditions import group_numbers

#: The task, sentence group or block of items that have no other.
ALL = "all"

MAX_ITEMS = 2_000
MAX_CELLS = 20_000_000
MAX_TRIALS = 10_000


def tabulate(
    frame: pd.DataFrame, source: str, person_predictors: list[str], item_predictors: list[str]
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame, pd.DataFrame]:
    """Correct and trials ``[people, items]``, and what is known of each such row and column."""
    labels, (correct, trials) = _labels(frame, source), _counts(frame, source)
    who, what = labels.filter(["person", "visit"]), labels.filter(["task", "item"])
    person, item = group_numbers(who), group_numbers(what)
    shape = (person.max() + 1, item.max() + 1)
    if shape[1] > MAX_ITEMS or shape[0] * shape[1] > MAX_CELLS:
        raise UserError(
            f"{source}: {shape[0]:,} people × {shape[1]:,} items is past the limit of "
            f"{MAX_ITEMS:,} items and {MAX_CELLS:,} cells. Check that the item column holds "
            "sentence types, not trial numbers."
        )
    cell = person * shape[1] + item
    # Rows are trials if there is no trials column, or if it is all 1 and most cells repeat.
    if "trials" in frame and (trials.max() > 1 or 2 * len(pd.unique(cell)) > len(cell)):
        for twice in cell[trials > 0][pd.Index(cell[trials > 0]).duplicated()]:
            first = labels[cell == twice].iloc[0]
            cause = (
                f"more than one count for person {first['person']!r} on item {first['item']!r}. "
                "Keep one row or add them up. If a column tells them apart, name it with "
                "columns.task=HEADER or columns.visit=HEADER, or select with where.HEADER=VALUE."
            )
            _refuse(frame, source, cell == twice, cause)
    sums = [np.bincount(cell, v, shape[0] * shape[1]) for v in (correct, trials)]
    if not sums[1].any():
        raise UserError(f"{source}: no row has a response. Check the column of correct answers.")
    cause = f"past the limit of {MAX_TRIALS:,} trials in one cell. Check the counts."
    _refuse(frame, source, sums[1][cell] > MAX_TRIALS, cause)

    def described(own: pd.DataFrame, groups: np.ndarray, facts: pd.DataFrame) -> pd.DataFrame:
        firsts = own[~pd.Index(groups).duplicated()].reset_index(drop=True)
        return firsts.assign(**{n: one_each(facts[n], groups, own, source) for n in facts})

    facts = labels.filter(["sentence_group"]).assign(
        **{name: frame[name] for name in item_predictors if name not in labels}
    )
    people = described(who, person, frame[person_predictors])
    return sums[0].reshape(shape), sums[1].reshape(shape), people, described(what, item, facts)


def one_each(values: pd.Series, groups: np.ndarray, owners: pd.DataFrame, source: str) -> pd.Series:
    """The one value of each group of rows. `owners` has each row's person, or else its item."""
    unit, own = "item" if "item" in owners else "person", values.mask(values == "").groupby(groups)
    if (several := own.transform("nunique").to_numpy() > 1).any():
        raise UserError(
            f"{source}, {name_rows(values.index[several])}: {values.name} has more than one value "
            f"for {unit} {listing(owners[unit][several].unique())}. Give each {unit} one value."
        )
    return own.first()


def item_names(items: pd.DataFrame) -> pd.Series:
    """``SPM:A`` for each row of a table with task and item, or ``A`` where there are no tasks."""
    return (items["task"] + ":" + items["item"]).str.removeprefix(f"{ALL}:")


def name_rows(index: Iterable[object]) -> str:
    """``row 2`` or ``rows 2, 6``, for a message."""
    rows = dict.fromkeys(index)
    return f"{'row' if len(rows) == 1 else 'rows'} {listing(rows)}"


def _refuse(frame: pd.DataFrame, source: str, bad: np.ndarray | pd.Series, cause: str) -> None:
    if bad.any():
        raise UserError(f"{source}, {name_rows(frame.index[bad])}: {cause}")


def _labels(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """The person and item of each row, and any visit, task and sentence group, as text."""
    rows = frame.filter(["person", "visit", "task", "item", "sentence_group"])
    for name in list(rows):
        blank = rows[name].isna() | (rows[name] == "")
        if blank.all() and name in ("task", "sentence_group"):
            del rows[name]
        else:
            _refuse(frame, source, blank, f"the {name} is empty. Fill it in, or remove the row.")
    return rows.astype(str)


def _counts(frame: pd.DataFrame, source: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's correct answers and trials; a row without an answer has no trials."""
    counts = {"trials": np.ones(len(frame))}
    for name in frame.columns.intersection(["correct", "trials"]):
        counts[name] = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
        whole = np.isfinite(counts[name]) & (counts[name] == np.abs(counts[name].round()))
        cause = f"{name} is not a whole number from 0. Give counts, and leave a missing one empty."
        _refuse(frame, source, frame[name].notna().to_numpy() & ~whole, cause)
    correct, trials = counts["correct"], counts["trials"]
    answered = ~np.isnan(correct)
    _refuse(frame, source, answered & np.isnan(trials), "trials is empty. Enter how many.")
    cause = "correct is above trials, which is 1 unless given. Head ordered scores score."
    _refuse(frame, source, correct > trials, cause)
    return np.where(answered, correct, 0.0), np.where(answered, trials, 0.0)
