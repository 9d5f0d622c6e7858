"""Check tidy rows of counts or single trials, and sum them to a people × items table."""

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing
from simlab.tables.conditions import group_numbers, varies_within

#: The task, sentence group or block of items that have no other.
ALL = "all"

MAX_ITEMS = 2_000
MAX_CELLS = 20_000_000
MAX_TRIALS = 10_000


def tabulate(
    frame: pd.DataFrame, source: str
) -> tuple[np.ndarray, np.ndarray, tuple[str, ...], pd.DataFrame]:
    """Correct and trials ``[people, items]``, the ids and the items, from rows of a source."""
    rows = _labelled(frame, source)
    correct, trials = _counts(frame, source)
    person, people = pd.factorize(rows["person"])
    item = group_numbers(rows.filter(["task", "item"]))
    items = rows.iloc[np.unique(item, return_index=True)[1]]
    items = items.reindex(columns=["task", "item", "sentence_group"], fill_value=ALL).astype(str)
    if len(items) > MAX_ITEMS or len(people) * len(items) > MAX_CELLS:
        raise UserError(
            f"{source}: {len(people):,} people × {len(items):,} items is past the limit of "
            f"{MAX_ITEMS:,} items and {MAX_CELLS:,} cells. Check that the item column holds "
            "sentence types, not trial numbers."
        )

    if "sentence_group" in rows and varies_within(group_numbers(rows[["sentence_group"]]), item):
        clash = rows.drop_duplicates(rows.columns.drop("person"))
        clash = clash[clash.duplicated(rows.columns.intersection(["task", "item"]), keep=False)]
        raise UserError(
            f"{source}, {name_rows(clash.index)}: item {clash['item'].iloc[0]!r} is in more than "
            f"one sentence group ({listing(clash['sentence_group'])}). Give each item one group."
        )

    cell = person * len(items) + item
    if not _single_trials(frame, cell):
        _require_one_count_each(rows, cell, trials, source)

    shape = (len(people), len(items))
    sums = [np.bincount(cell, v, shape[0] * shape[1]).reshape(shape) for v in (correct, trials)]
    if not sums[1].any():
        raise UserError(f"{source}: no row has a response. Check the column of correct answers.")
    if sums[1].max() > MAX_TRIALS:
        raise UserError(
            f"{source}, {name_rows(frame.index[cell == sums[1].argmax()])}: "
            f"{sums[1].max():,.0f} trials in one cell is past the limit of {MAX_TRIALS:,}. "
            "Check the counts."
        )
    return sums[0], sums[1], tuple(people), items.reset_index(drop=True)


def _require_one_count_each(
    rows: pd.DataFrame, cell: np.ndarray, trials: np.ndarray, source: str
) -> None:
    filled = np.where(trials > 0, cell, -1 - np.arange(len(cell)))
    repeated = pd.Series(filled).duplicated(keep=False).to_numpy()
    if repeated.any():
        same = rows[filled == filled[repeated][0]]
        raise UserError(
            f"{source}, {name_rows(same.index)}: more than one count for person "
            f"{same['person'].iloc[0]!r} on item {same['item'].iloc[0]!r}. Keep one row or add "
            "them up. If a column tells them apart, name it with columns.task=HEADER or "
            "columns.visit=HEADER, select with where.HEADER=VALUE, or pool with ignore=HEADER."
        )


def _single_trials(frame: pd.DataFrame, cell: np.ndarray) -> bool:
    """Whether rows are trials: there is no trials column, or it is all 1 and most cells repeat."""
    if "trials" not in frame:
        return True
    return bool((frame["trials"].dropna() == 1).all() and 2 * len(pd.unique(cell)) <= len(cell))


def item_names(items: pd.DataFrame) -> pd.Series:
    """``SPM:A`` for each row of a table with task and item, or ``A`` where there are no tasks."""
    return (items["task"] + ":" + items["item"]).str.removeprefix(f"{ALL}:")


def name_rows(index: pd.Index) -> str:
    """``row 2`` or ``rows 2, 6``, for a message."""
    rows = index.unique()
    return f"{'row' if len(rows) == 1 else 'rows'} {listing(rows)}"


def _labelled(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    """The person and item of each row, and any task and sentence group, as text."""
    if "item" not in frame:
        frame = frame.rename(columns={"sentence_type": "item"})
    absent = [name for name in ("person", "item", "correct") if name not in frame]
    if absent:
        raise UserError(
            f"{source}: no column {listing(absent)}. It needs person, item (or sentence_type) and "
            f"correct, and has {listing(frame.columns)}."
        )
    if frame.empty:
        raise UserError(f"{source}: there are no rows of responses.")
    rows = frame.filter(["person", "task", "item", "sentence_group"])
    for name in list(rows):
        blank = rows[name].isna() | (rows[name] == "")
        if blank.all() and name in ("task", "sentence_group"):
            del rows[name]
        elif blank.any():
            raise UserError(
                f"{source}, {name_rows(frame.index[blank])}: the {name} is empty. "
                "Fill it in, or leave those rows out."
            )
    return rows.astype(str)


def _counts(frame: pd.DataFrame, source: str) -> tuple[np.ndarray, np.ndarray]:
    """Each row's correct answers and trials; a row without an answer has no trials."""

    def refuse(bad: np.ndarray, cause: str) -> None:
        if bad.any():
            raise UserError(f"{source}, {name_rows(frame.index[bad])}: {cause}")

    def count(name: str) -> np.ndarray:
        values = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
        given = frame[name].notna().to_numpy()
        refuse(given & ~np.isfinite(values), f"{name} is not a number. Enter a count.")
        refuse(values < 0, f"{name} is negative. Enter a count, or leave a missing one empty.")
        refuse(
            given & (values != np.round(values)),
            f"{name} is not a whole number. The model counts answers, so give counts rather than "
            "proportions, and score half points as right or wrong.",
        )
        return values

    correct = count("correct")
    answered = ~np.isnan(correct)
    if "trials" in frame:
        trials = count("trials")
        refuse(answered & np.isnan(trials), "trials is empty. Enter how many were given.")
        refuse(correct > trials, "correct is above trials. Check both counts.")
    else:
        trials = np.ones_like(correct)
        refuse(
            correct > 1,
            "correct is above 1, and without a trials column each row is one trial. Add that "
            "column, or if these are ordered scores, head them score.",
        )
    return np.where(answered, correct, 0.0), np.where(answered, trials, 0.0)
