"""Read responses as users keep them: counts, single trials or a wide table, in a file or folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import pandas as pd

from simlab.errors import UserError, listing, suggestion
from simlab.questions import stopping_once
from simlab.rasch.data import wide
from simlab.rasch.data.columns import COLUMNS, ITEM, Scoring, with_people, with_roles
from simlab.rasch.data.responses import Responses
from simlab.rasch.data.rows import tidy_rows
from simlab.tables import Column, Keys, Participants, Sheet, Source, fold, match_key, read_sheet
from simlab.tables.participants import read_participants
from simlab.tables.reading import join_sheets, read_parts

Scale = Literal["binomial", "partial_credit", "graded"]
_GROUP = Column("sentence_group", "label", required=False)


@dataclass(frozen=True, eq=False)
class Reading:
    """A table of responses, and the rows that it came from.

    Attributes:
        responses: The people × items table.
        rows: Tidy rows, in the files' order within each person and visit.
        sheet: All the columns of the rows that were kept, as text, and the file's account.
        wide: Whether the file has a column per item.
        item_table: The `sentence_groups` table, if one was given.
    """

    responses: Responses
    rows: pd.DataFrame
    sheet: Sheet
    wide: bool
    item_table: Sheet | None = None


@stopping_once()
def read_responses(
    source: Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    where: Mapping[str, str | Sequence[str]] | None = None,
    trials: int | None = None,
    sentence_groups: Source | None = None,
    ignore: Sequence[str] = (),
    participants: pd.DataFrame | Participants | None = None,
    missing: Sequence[str] = (),
    sheet: Sequence[str] = (),
    scale: Scale = "binomial",
    covariates: Sequence[str] = (),
    items: Sequence[str] = (),
    known_items: Sequence[str] = (),
    lowest_score: int | None = None,
    visits: Sequence[str] = (),
    date_order: str | None = None,
    header_row: int | None = None,
) -> Reading:
    """Read counts, single trials, ordered scores or a wide table.

    Args:
        source: A file, a folder of files, or a data frame.
        columns: The user's header for person, item, correct, trials, score, visit, task,
            sentence_group or trial.
        where: For a header of the responses or of `participants`, the values to keep: `"a"`,
            `["a", "b"]`, `"a|b"`, or `"!a"` for all but a.
        trials: The number in every cell of a table that does not say.
        sentence_groups: A table of item and sentence_group.
        ignore: Columns that play no part: rows are pooled over them, and they are not items.
        participants: A table of people, for `where`.
        missing: Codes for a missing answer, besides the usual ones.
        sheet: The sheets of a workbook to read, or `["all"]`.
        scale: Unless it is `binomial`, the answers are ordered scores.
        covariates: Headers of facts about the people, which are no items if a wide table has them.
        items: The item columns of a wide table: headers, ranges (`"dog:apple"`) or patterns.
        known_items: The items of a calibration. A wide table of just those needs no `items`.
        lowest_score: The lowest of the ordered scores, if it is not 0.
        visits: The visits, earliest first.
        date_order: `day_first`, `month_first` or `year_first`.
        header_row: The number of the header's row.

    Returns:
        The responses, with the rows that they came from.

    Raises:
        OpenQuestions: With all that the table leaves open, and the arguments that settle it.
    """
    if isinstance(participants, pd.DataFrame):
        participants = read_participants(participants)
    scoring = Scoring(trials, scale != "binomial", lowest_score, items, known_items)
    roles = dict.fromkeys(column.name for column in COLUMNS) | dict(columns or {})
    roles["correct"] = roles.pop("score") or roles["correct"]
    keys = Keys(roles, where or {}, ignore, missing, sheet, header_row, visits, date_order)
    parts = with_people(read_parts(source, COLUMNS, keys), items)
    table = join_sheets([replace(part, identifier="person") for part in parts], source)
    listed = wide.listed_columns(table, items)
    table = with_roles(table, scoring, listed)
    is_wide = "item" not in table.keys.named
    table = table.where(participants, skip=wide.item_keys(table) if is_wide else ())
    if is_wide:
        table.account.preview.role_keys["items"] = "items"
        for header in filter(table.has, covariates):
            table.use(fold(header), wide.DETAIL)
    table, rows = tidy_rows(table, scoring, listed)
    item_table = None
    if sentence_groups is not None:
        item_table = read_sheet(sentence_groups, [ITEM, _GROUP])
        rows = _with_sentence_groups(rows, item_table)
    responses = Responses.from_frame(
        rows.rename(columns={"correct": "score"}) if scoring.ordinal else rows,
        wide.source_name(table) if is_wide else table.source,
    )
    return Reading(responses, rows, table, is_wide, item_table)


def read_pairs(source: Source, responses: Responses) -> pd.DataFrame:
    """Read the pairs of sentence types that the exact tests compare.

    Args:
        source: A table of experimental and baseline.
        responses: The table whose items they name.

    Returns:
        Those two columns, spelt as in the responses.
    """
    columns = [Column("experimental", "label"), Column("baseline", "label")]
    sheet = read_sheet(source, columns)
    pairs = sheet.select(columns)
    spelling = {match_key(item): item for item in responses.items["item"]}
    for name in pairs:
        unknown = pairs[name][~pairs[name].map(match_key).isin(spelling)]
        if len(unknown):
            raise sheet.error(
                unknown.index,
                f"the responses have no item {listing(unknown.unique())}. Correct or remove the "
                f"pair. {suggestion(unknown.iloc[0], spelling.values())}",
            )
    return pairs.map(lambda item: spelling[match_key(item)])


def _with_sentence_groups(rows: pd.DataFrame, table: Sheet) -> pd.DataFrame:
    named = replace(ITEM, name="sentence_type", aliases=("item",))
    listed = table.select([named, _GROUP]).drop_duplicates()
    if "sentence_group" not in listed:
        table.account.remark("it has no column sentence_group, so it gives the items no groups.")
        return rows
    groups = listed.set_index(listed["sentence_type"].map(match_key))["sentence_group"]
    names = {item: match_key(item) for item in rows["item"].unique()}
    if unclear := [item for item, name in names.items() if (groups.index == name).sum() != 1]:
        raise UserError(
            f"sentence_groups: the table must give exactly one group to {listing(unclear)}. "
            "Add or remove a row."
        )
    return rows.assign(sentence_group=rows["item"].map({i: groups[n] for i, n in names.items()}))
