"""Reads a table of semantic features, long or wide."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing
from simlab.tables import Column, Sheet, Source, fold, match_key, read_sheet

MAX_FEATURES = 5_000

CONCEPT = Column("concept")
_NOT_FEATURES = {"category", "source", "note", "notes", "remarks", "comment", "comments"}
_VALUE = Column("value", "number", required=False, blank=True, minimum=0, maximum=1)


def read_features(source: Source, concepts: list[str]) -> pd.DataFrame:
    """Values `[concepts, features]`; a concept that the table lacks gets zeros.

    Features are in alphabetical order, less those true of no concept, so that the form of the table
    and the order of its rows make no difference. An empty cell is 0.
    """
    sheet = read_sheet(source, [CONCEPT, Column("feature", required=False), _VALUE])
    places = pd.Index([match_key(concept) for concept in concepts])
    table = _long(sheet) if sheet.has("feature") else _wide(sheet)
    table = table[table.concept.isin(places) & (table.value > 0)]
    columns, names = pd.factorize(table.feature, sort=True)
    if len(names) > MAX_FEATURES:
        raise UserError(
            f"{sheet.source} has {len(names):,} features; the limit is {MAX_FEATURES:,}. "
            "Leave out the rarest."
        )
    meanings = np.zeros((len(concepts), len(names)))
    meanings[places.get_indexer(table.concept), columns] = table.value
    return pd.DataFrame(meanings, columns=names)


def refuse_duplicates(sheet: Sheet, concepts: pd.Series) -> None:
    twice = folded(concepts).duplicated(keep=False)
    if twice.any():
        raise sheet.error(
            concepts.index[twice],
            f"duplicate concepts: {listing(concepts[twice].unique())}. "
            "Give each one row, or tell them apart by name, as in 'bat (animal)'.",
        )


def without_sense(name: str) -> str:
    """`bat` for `bat (animal)`."""
    return re.sub(r"\s*[(\[].*?[)\]]", "", name)


def folded(names: pd.Series, key: Callable[[str], str] = match_key) -> pd.Series:
    return names.map({name: key(name) for name in names.unique()})


def _long(sheet: Sheet) -> pd.DataFrame:
    """A row for each concept and feature. Without a value column, every row is true."""
    typed = sheet.select([CONCEPT, Column("feature"), _VALUE])
    if "value" not in typed:
        others = [name for name in sheet.headers if name not in typed and sheet.is_numeric(name)]
        if others:
            raise UserError(
                f"{sheet.source} has numbers under {listing(others)} but no column called value. "
                "Rename the column that holds the values, or remove it if every row is true."
            )
        typed["value"] = 1.0
    table = typed.assign(
        concept=folded(typed.concept),
        feature=folded(typed.feature, fold),
        value=typed.value.fillna(0),
    ).drop_duplicates()
    clash = table.index[table.duplicated(["concept", "feature"], keep=False)]
    if len(clash):
        pairs = (typed.concept[clash] + " / " + typed.feature[clash]).unique()
        raise sheet.error(clash, f"different values for {listing(pairs)}. Keep one of each.")
    return table


def _wide(sheet: Sheet) -> pd.DataFrame:
    """A row for each concept, and a column for each feature."""
    concepts = sheet.select([CONCEPT]).concept
    refuse_duplicates(sheet, concepts)
    cells = sheet.cells[[name for name in sheet.remaining() if name not in _NOT_FEATURES]]
    width = cells.shape[1]
    # Converting the distinct cells as one column is far quicker than converting every column.
    codes, distinct = pd.factorize(cells.to_numpy().ravel())
    where = [
        f"{cells.index[place // width]} (column {sheet.headers[cells.columns[place % width]]})"
        for place in pd.Series(codes).drop_duplicates().index
    ]
    once = pd.DataFrame({"value": distinct}, index=where, dtype=object)
    numbers = replace(sheet, cells=once, headers={"value": "value"}).select([_VALUE]).value
    values = numbers.fillna(0).to_numpy()[codes].reshape(cells.shape)
    rows, columns = values.nonzero()
    return pd.DataFrame(
        {
            "concept": folded(concepts).to_numpy()[rows],
            "feature": cells.columns[columns],
            "value": values[rows, columns],
        }
    )
