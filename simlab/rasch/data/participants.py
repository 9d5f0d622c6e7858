"""What is known about the people and the items, from their own tables or from the responses'."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from simlab import tables
from simlab.errors import UserError
from simlab.rasch.data.columns import ITEM
from simlab.rasch.data.reading import Reading
from simlab.rasch.data.responses import Responses
from simlab.rasch.data.tidy import one_each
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
    values = {}
    for name in names:
        if participants is not None and participants.has(name):
            participants.require([name])
            found = participants.of(responses.people, responses.visits)[fold(name)]
            values[name] = found.reset_index(drop=True)
        else:
            others = [] if participants is None else list(participants.values)
            values[name] = _one_each(reading.sheet, name, responses.who, others)
    return pd.DataFrame(values, index=responses.who.index)


def item_values(names: Sequence[str], responses: Responses, reading: Reading) -> pd.DataFrame:
    """The named columns for each item: those of `sentence_groups`, or else the file's own."""
    items, table = responses.items, reading.item_table
    owners, values = items[reading.rows.columns.intersection(["task", "item"])], {}
    for name in names:
        if fold(name) in ("task", "sentence_group") and fold(name) in reading.rows:
            values[name] = items[fold(name)]
        elif table is not None and table.has(name):
            by_item = table.with_roles({"item": table.find(ITEM) or "item"})
            values[name] = _one_each(by_item, name, owners[list(filter(by_item.has, owners))])
        elif reading.wide:
            raise UserError(
                f"A wide table cannot hold {name} for its items. Give a table of item and {name} "
                "with sentence_groups=FILE."
            )
        else:
            values[name] = _one_each(reading.sheet, name, owners)
    return pd.DataFrame(values, index=items.index)


def _one_each(sheet: Sheet, name: str, owners: pd.DataFrame, more: Sequence[str] = ()) -> pd.Series:
    """The one value of a column for each row of `owners`, whose columns the sheet has too."""
    sheet.require(name, name, more)
    rows = sheet.cells[list(dict.fromkeys([*owners, fold(name)]))].drop_duplicates()
    sheet = replace(sheet, cells=rows)
    labels = pd.DataFrame({role: sheet.texts(role) for role in owners})
    keys, wanted = (own.map(match_key).agg("\n".join, axis=1) for own in (labels, owners))
    values = one_each(describe(sheet, fold(name)), keys.to_numpy(), labels, sheet.source)
    return values.reindex(wanted).set_axis(owners.index)
