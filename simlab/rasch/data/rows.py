"""From a table of responses as text to tidy rows of people, items and answers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing
from simlab.questions import Option
from simlab.rasch.data import pooling, wide
from simlab.rasch.data.columns import AS_WIDE, CORRECT, LABELS, TRIAL, TRIALS, VISIT, Scoring
from simlab.rasch.data.tidy import name_rows
from simlab.tables import Sheet, ask_about_columns
from simlab.tables.columns import as_number, is_single_answer
from simlab.tables.conditions import group_numbers, practice_marks, varies_within
from simlab.tables.keys import alternatives
from simlab.tables.visits import named_for_visits

NO_LABEL = {"", "na", "n/a", "#n/a", "nan", "null", "none", "undefined"}  # as programs write it


def tidy_rows(sheet: Sheet, scoring: Scoring, listed: list[str]) -> tuple[Sheet, pd.DataFrame]:
    """Convert the rows that `where` kept, given the columns that `items` has `listed`.

    Returns the sheet without the rows that were set aside; and person, item and correct, with any
    visit, task, sentence_group and trials, each person's visits in time order.
    """
    trials = scoring.trials
    if trials is not None and "trials" in sheet.keys.named:
        raise UserError(f"{sheet.source} has a trials column. Leave out trials={trials}.")
    is_long = "item" in sheet.keys.named
    sheet, rows = _long_rows(sheet, scoring) if is_long else _wide_rows(sheet, scoring, listed)
    if scoring.ordinal and "trials" in rows:
        raise UserError(
            f"{sheet.source}: that scale takes one ordered score for each person and item, and "
            "these are counts out of trials. Leave out the scale, or the trials."
        )
    rows = _from_zero(sheet, rows, scoring) if scoring.ordinal else _within_trials(sheet, rows)
    if trials is not None and trials > 2 and len(rows) >= 20 and rows["correct"].max() == 1:
        sheet.account.remark(f"no count is above 1, yet trials={trials}. Check that setting.")
    if "visit" in rows:
        order = {v: at for at, v in enumerate(sheet.in_time_order(rows["visit"].unique()))}
        rows = rows.iloc[np.lexsort((rows["visit"].map(order), pd.factorize(rows["person"])[0]))]
    return sheet, rows


def _long_rows(sheet: Sheet, scoring: Scoring) -> tuple[Sheet, pd.DataFrame]:
    sheet = _without_screens(_with_signs(sheet, ["correct"]))
    labels = _labels(sheet)
    _require_one_meaning(sheet, labels)
    rows = pd.concat([labels, _answers(sheet, scoring)], axis=1)
    if scoring.trials not in (None, 1):
        rows["trials"] = scoring.trials
    if "trial" in sheet.keys.named:
        sheet, rows = _one_row_for_each_trial(sheet, rows)
    answered = rows["correct"].notna().to_numpy()
    sheet.account.rows_set_aside["no answer"] += int((~answered).sum())
    if not answered.any():
        return sheet, rows
    own, given = rows[answered], replace(sheet, cells=sheet.cells[answered])
    _ask_about_layout(given, own)
    unit = own.filter(["person", "visit", "task", "item"])
    single = not scoring.ordinal and not np.max(own.get("trials", 1)) > 1
    shares = None if scoring.ordinal else (own["correct"] / own.get("trials", 1)).clip(0, 1)
    asked = ask_about_columns(given, unit, shares, one_row_each=not single)
    if not single:
        rows = _add_up(sheet, rows, asked)
        pooling.ask_about_totals(sheet, rows)
    elif scoring.trials is None:
        pooling.ask_about_copies(given, unit, own["correct"].clip(0, 1), asked)
    return sheet, rows


def _without_screens(sheet: Sheet) -> Sheet:
    """Experiment software writes rows for instructions and breaks too, and may score them 0."""
    roles = [role for role in ("person", "item", "task", "visit") if role in sheet.keys.named]
    unnamed = np.logical_or.reduce([sheet.cells[role].to_numpy() == "" for role in roles])
    unnamed |= sheet.is_missing("item")
    if unnamed.any():
        sheet = sheet.without(unnamed & sheet.is_missing("correct"), "not a trial")
    for role in (r for r in roles if r in ("task", "item") and not sheet.is_selected(r)):
        cells = sheet.texts(role)
        names = list(cells.unique())
        nameless = [n for n in names if n.casefold() in NO_LABEL and (cells == n).sum() > 1]
        doubts = {
            "may mean that there was none": nameless,
            "seems to mark practice": practice_marks(names),
            "may be visits, which would share one ability": named_for_visits(names),
        }
        for cause, marks in doubts.items():
            if marks and (len(marks) < len(names) or "visits" in cause):
                shown = listing(mark or "(empty)" for mark in marks)
                text = f"The {sheet.headers[role]} {shown} {cause}. Are those rows answers?"
                dropped = marks[1:] if "visits" in cause else marks
                sheet.ask(text, *sheet.keys.excluding(role, *dropped), name=role)
                sheet = replace(sheet, cells=sheet.cells[~sheet.texts(role).isin(dropped)])
    return sheet


def _ask_about_layout(sheet: Sheet, rows: pd.DataFrame) -> None:
    """Documented headers whose cells suggest that they mean something else."""
    numbers = rows.get("trials", rows["correct"]).nunique() > 3 and rows["correct"].max() == 1
    if numbers and len(rows) >= 20 and not sheet.is_selected("trials"):
        sheet.ask(
            f"correct is never above 1, yet trials runs up to {rows['trials'].max():.0f}, so "
            "it seems to number the trials rather than count them. Which does it do?",
            sheet.keys.ignoring("trials", effect="if each row is one trial"),
            Option("where.trials", "if it counts them", "*"),
        )
    scored = all(as_number(item) <= 10 for item in rows["item"].unique())
    if scored and len(rows) > 1 and rows["person"].is_unique and not sheet.is_selected("item"):
        as_long = Option("where.item", "if each person answered one item", "*")
        text = "Each person has one row, and item may hold scores. Is it wide?"
        sheet.ask(text, AS_WIDE, as_long)


def _one_row_for_each_trial(sheet: Sheet, rows: pd.DataFrame) -> tuple[Sheet, pd.DataFrame]:
    """Rows that `columns.trial` puts in one trial, as regions or fixations are, count once."""
    labels = rows.drop(columns="correct").join(sheet.select([replace(TRIAL, blank=True)]))
    trial = group_numbers(labels)
    answers = rows["correct"].groupby(trial)
    if (clash := answers.transform("nunique") > 1).any():
        raise sheet.error(
            rows.index[trial == trial[clash][0]],
            "these rows are one trial, but their answers differ. Check columns.trial.",
        )
    copy = (answers.cumcount() > 0).to_numpy()
    within = [n for n in sheet.unused() if varies_within(sheet.codes(n), trial)]
    keys = replace(sheet.keys, ignore=[*alternatives(sheet.keys.ignore), *within])
    rows = rows.assign(correct=answers.transform("first"))[~copy]
    return replace(sheet.without(copy, "the same trial again"), keys=keys), rows


def _require_one_meaning(sheet: Sheet, labels: pd.DataFrame) -> None:
    """Spellings that each have an item's or a person's usual rows, as `a part` and `apart` may."""
    for role in ("item", "person"):
        spelling, typed = pd.factorize(sheet.cells[role].to_numpy())
        if len(typed) == labels[role].nunique():
            continue
        label = group_numbers(labels.filter([role, "visit", "task"]))
        own = pd.Series(spelling).groupby(label).value_counts()
        usual = np.quantile(np.bincount(label), 0.5, method="lower")
        full = own[own >= 0.75 * usual].reset_index(level=1)
        if len(twins := full[full.index.duplicated(keep=False)]):
            names = typed[twins.loc[twins.index[0]].iloc[:, 0]]
            raise UserError(
                f"{sheet.source}: {' and '.join(map(repr, names))} differ only in case, spacing or "
                f"a full stop, yet each has a whole {role}'s rows. If they are different, rename "
                "one; if not, spell them alike, and remove any copies."
            )


def _wide_rows(sheet: Sheet, scoring: Scoring, listed: list[str]) -> tuple[Sheet, pd.DataFrame]:
    labels = _labels(sheet).filter(["person", "visit", "task"])
    most = sheet.select([TRIALS])["trials"].max() if "trials" in sheet.keys.named else None
    items = wide.find_items(sheet, listed, scoring, most or scoring.trials)
    sheet = _with_signs(sheet, list(items.index))
    # A database writes a row for each of a person's forms or events, with scores or not.
    if not labels["person"].is_unique:
        unscored = np.logical_and.reduce([sheet.is_missing(name) for name in items.index])
        spare = unscored & labels["person"].isin(labels["person"][~unscored]).to_numpy()
        sheet, labels = sheet.without(spare, "no scores"), labels[~spare]
    asked = ask_about_columns(sheet, labels, one_row_each=True)
    apart = sheet.cells[[*sheet.pooled, *asked]]
    if (repeated := pd.concat([labels, apart], axis=1).duplicated()).any():
        first = labels[repeated].iloc[0]
        rows = name_rows(labels.index[(labels == first).all(axis=1)])
        headers = tuple(sheet.headers[name] for name in items.index)
        sheet.ask(
            f"{first['person']} has more than one row ({rows}). Keep one, or say what they are.",
            Option("columns.visit", "if a column names visits", choices=headers),
            Option("columns.task", "if one names tasks"),
            Option("columns.item", "with columns.correct, if each row is one answer"),
        )
        sheet, labels = replace(sheet, cells=sheet.cells[~repeated]), labels[~repeated]
    names, answers = wide.stack(sheet, labels, items, scoring.trials)
    rows = names.assign(**{name: own.array for name, own in _answers(answers, scoring).items()})
    return sheet, _add_up(sheet, rows, asked) if labels.duplicated().any() else rows


def _labels(sheet: Sheet) -> pd.DataFrame:
    """The columns of labels that play their role. Visits do only if someone has more than one."""
    columns = [column for column in LABELS if column.name in sheet.keys.named]
    rows = sheet.select(replace(c, blank=True) if c.name == "visit" else c for c in columns)
    if "visit" not in rows:
        return rows
    if not varies_within(group_numbers(rows[["visit"]]), group_numbers(rows[["person"]])):
        return rows.drop(columns="visit")
    return rows.assign(visit=sheet.select([VISIT])["visit"])  # now it must be filled in


def _with_signs(sheet: Sheet, names: list[str]) -> Sheet:
    """The table with 1 and 0 in those columns, if they are scored with plus and minus."""
    if not any("+" in sheet.cells[name].unique() for name in names):
        return sheet
    return replace(sheet, cells=sheet.cells.replace(dict.fromkeys(names, wide.SIGNS)))


def _answers(sheet: Sheet, scoring: Scoring) -> pd.DataFrame:
    """Each row's correct, and any trials."""
    marks = sheet.cells["correct"].value_counts().drop(["", "-", "–"], errors="ignore")
    gaps = len(sheet.cells) - marks.sum()
    if len(marks) == 1 and is_single_answer(marks.index[0]) and gaps > max(2, marks.sum() / 9):
        raise UserError(
            f"{sheet.source}: every answer is {marks.index[0]} or an empty cell or a dash. Fill "
            "each gap with the other answer, or with NA if the item was not given."
        )
    correct = replace(CORRECT, suspect_nines=scoring.ordinal)
    if scoring.ordinal and scoring.lowest_score is not None:
        correct = replace(correct, kind="number", minimum=scoring.lowest_score)
    return sheet.select([correct, TRIALS] if "trials" in sheet.keys.named else [correct])


def _add_up(sheet: Sheet, rows: pd.DataFrame, asked: list[str]) -> pd.DataFrame:
    """Add up the counts of a person and item that only a column to be pooled tells apart."""
    labels = list(rows.columns.drop(["correct", "trials"], errors="ignore"))
    pooled = [*sheet.pooled, *asked]
    answered = rows["correct"].notna()
    if "trials" not in rows or not (rows["correct"] <= rows["trials"])[answered].all():
        return rows.drop_duplicates(labels) if asked else rows
    if "item" in sheet.keys.named:
        apart = rows[labels].join(sheet.cells[pooled].add_prefix("pooled "))
        if not rows.duplicated(labels).any() or apart[answered].duplicated().any():
            return rows  # any that remain are refused, with their numbers
    counts = rows[["correct", "trials"]].where(answered)
    totals = counts.groupby([rows[name] for name in labels]).transform("sum", min_count=1)
    return rows[labels].join(totals).drop_duplicates(labels)


def _from_zero(sheet: Sheet, rows: pd.DataFrame, scoring: Scoring) -> pd.DataFrame:
    """Ordered scores, counted from the lowest on their scale."""
    lowest = scoring.lowest_score
    if lowest is None and (least := rows["correct"].min()) > 0:
        choices = tuple(map(str, range(int(least), -1, -1)))[:10]
        option = Option("lowest_score", "to the lowest that could be given", choices=choices)
        sheet.ask(f"No score is below {least:g}. Where does the scale start?", option)
    return rows.assign(correct=rows["correct"] - (lowest or 0))


def _within_trials(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """Ask what it means where there are more correct answers than trials."""
    correct = rows["correct"].to_numpy()
    high = correct > np.asarray(rows.get("trials", 1))
    values = [f"{value:g}" for value in np.unique(correct[high])]
    if not values or ("trials" in rows and len(values) > 1):
        return rows
    codes = "|".join([*alternatives(sheet.keys.missing), *values])
    options = [Option("missing", "if that marks a missing answer", codes, many=True)]
    text = f"In {name_rows(rows.index[high])}, correct is above trials. Check both counts."
    if "trials" not in rows:
        text = f"Scores run from {np.nanmin(correct):g} to {values[-1]}. Out of how many trials? "
        text += "If they are codes for right and wrong, write them as 1 and 0."
        options = [
            Option("trials", "for counts, out of this many trials"),
            Option("columns.trials", "if a column has the number of trials"),
            Option("scale", "for ordered scores, such as 1 for partly right", "partial_credit"),
            *(options if len(values) < 3 else ()),
        ]
    sheet.ask(text, *options, evidence=[f"{listing(values)} in {name_rows(rows.index[high])}"])
    return rows.assign(correct=rows["correct"].clip(upper=rows.get("trials", 1)))
