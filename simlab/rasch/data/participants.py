"""What is known about the people and the items, from their own tables or from the responses'."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from simlab import tables
from simlab.errors import UserError, listing, suggestion
from simlab.rasch.data.columns import ITEM
from simlab.rasch.data.reading import Reading
from simlab.rasch.data.responses import Responses
from simlab.tables import Participants, Sheet, Source, fold, match_key
from simlab.tables.participants import describe


def read_participants(source: Source) -> pd.DataFrame:
    """Read a participants table.

    Args:
        source: A file or data frame with a row for each person.

    Returns:
        Its columns, indexed by id: numbers as floats, and the others as labels.
    """
    participants = tables.read_participants(source)
    return participants.of(participants.ids.unique().tolist())


def person_values(
    names: Sequence[str], responses: Responses, reading: Reading, participants: Participants | None
) -> pd.DataFrame:
    """The named columns for each row of `responses`: the participants', or else the file's own."""
    owners = pd.DataFrame({"person": responses.people})
    if responses.visits is not None:
        owners["visit"] = responses.visits
    values = {}
    for name in names:
        if participants is not None and participants.has(name):
            participants.require([name])
            found = participants.of(responses.people, responses.visits)[fold(name)]
            values[name] = found.reset_index(drop=True)
        else:
            others = [] if participants is None else list(participants.values)
            values[name] = _one_each(reading.sheet, name, owners, "person", others)
    return pd.DataFrame(values, index=owners.index)


def item_values(names: Sequence[str], responses: Responses, reading: Reading) -> pd.DataFrame:
    """The named columns for each item: those of `sentence_groups`, or else the file's own."""
    items, table = responses.items, reading.item_table
    values = {}
    for name in names:
        if fold(name) in ("task", "sentence_group") and fold(name) in reading.rows:
            values[name] = items[fold(name)]
        elif table is not None and table.has(name):
            by_item = table.with_roles({"item": table.find(ITEM) or "item"})
            owners = items[
                ["task", "item"] if table.has("task") and "task" in reading.rows else ["item"]
            ]
            values[name] = _one_each(by_item, name, owners, "item")
        elif reading.wide:
            raise UserError(
                f"A wide table cannot hold {name} for its items. Give a table of item and {name} "
                "with sentence_groups=FILE."
            )
        else:
            owners = items[reading.rows.columns.intersection(["task", "item"])]
            values[name] = _one_each(reading.sheet, name, owners, "item")
    return pd.DataFrame(values, index=items.index)


def _one_each(
    sheet: Sheet, name: str, owners: pd.DataFrame, unit: str, others: Sequence[str] = ()
) -> pd.Series:
    """The one value of a column for each row of `owners`, whose columns the sheet has too."""
    if not sheet.has(name):
        known = dict.fromkeys([*sheet.headers.values(), *others])
        raise UserError(f"{sheet.source} has no column {name}. {suggestion(name, known)}")
    distinct = sheet.cells[list(dict.fromkeys([*owners, fold(name)]))].drop_duplicates()
    values, unreadable = describe(replace(sheet, cells=distinct), [fold(name)])
    for message in unreadable.values():
        raise UserError(message)
    groups = values[fold(name)].groupby(_keys(distinct[list(owners)]))
    if (several := groups.transform("nunique") > 1).any():
        raise UserError(
            f"{sheet.source}: {name} has more than one value for {unit} "
            f"{listing(distinct[unit][several].unique())}. Give each {unit} one value."
        )
    return groups.first().reindex(_keys(owners)).set_axis(owners.index)


def _keys(labels: pd.DataFrame) -> pd.Series:
    keys = ["\n".join(map(match_key, row)) for row in labels.itertuples(index=False)]
    return pd.Series(keys, index=labels.index)
