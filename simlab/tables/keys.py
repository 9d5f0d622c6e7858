"""What a user can say about a table that its cells do not."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatchcase
from typing import Any

import pandas as pd

from simlab.errors import UserError, suggestion
from simlab.questions import Option
from simlab.tables.matching import fold, match_key

ALL_SHEETS = "all"


@dataclass(frozen=True)
class Keys:
    """The keys that settle how a table is read.

    Attributes:
        columns: The user's header for a declared column, where it has another name.
        where: For a header, the values to keep: `"a"`, `["a", "b"]`, `"a|b"`, or `"!a"` for all
            but a. A `*` stands for any text.
        ignore: Headers of columns that play no part.
        missing: Codes for a missing value, such as `-99`, besides the usual ones.
        sheet: The sheets of a workbook to read, or `all` for each that has the table's columns.
        header_row: The number of the header's row, as a spreadsheet shows it.
        visits: The names of the visits, earliest first.
        date_order: `day_first`, `month_first` or `year_first`.
    """

    columns: Mapping[str, str | None] = field(default_factory=dict)
    where: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    missing: Sequence[str] = ()
    sheet: Sequence[str] = ()
    header_row: int | None = None
    visits: Sequence[str] = ()
    date_order: str | None = None

    @classmethod
    def of(cls, config: Any) -> Keys:
        """The keys of a config that inherits `TableKeys`, and may have `columns`."""
        columns = vars(config.columns) if hasattr(config, "columns") else {}
        return cls(columns, *(getattr(config, key.name) for key in fields(cls)[1:]))

    @property
    def named(self) -> dict[str, str]:
        """The entries of `columns` that are set."""
        return {role: header for role, header in self.columns.items() if header is not None}

    @property
    def ignored(self) -> set[str]:
        """The folded headers of `ignore`."""
        return set(map(fold, alternatives(self.ignore)))

    @property
    def mentioned(self) -> set[str]:
        """The folded headers that any key names."""
        return self.ignored | set(map(fold, [*self.named.values(), *self.where]))

    @property
    def selected(self) -> set[str]:
        """The folded headers whose values `where` lists. Leaving one out with `!` lists none."""
        return {fold(name) for name, given in self.where.items() if not _excludes(given)}

    def to_ignore(self, *headers: str) -> str:
        """The setting that ignores these columns as well, for a message."""
        return setting("ignore", *alternatives(self.ignore), *headers)

    def given_for(self, header: str) -> list[str]:
        """The values that `where` has for a header."""
        given = (values for name, values in self.where.items() if fold(name) == fold(header))
        return alternatives(next(given, ()))

    def ignoring(self, *headers: str, effect: str = "to set it aside") -> Option:
        """The option that ignores these columns as well."""
        return Option("ignore", effect, "|".join([*alternatives(self.ignore), *headers]), many=True)

    def excluding(self, header: str, *values: str) -> tuple[Option, Option]:
        """The options that leave out the rows with these values as well, and that keep them."""
        earlier, key = self.given_for(header), where_key(header)
        dropped = (*earlier, *(f"!{value}" for value in values))
        return (
            Option(key, "to leave them out", None, (*dropped, "*"), True, dropped),
            Option(key, "to keep them", "|".join(["*", *earlier])),
        )

    def spelt_as(self, headers: Collection[str]) -> Keys:
        """These keys, with `where.trials_thisn` taken to mean the header `trials.thisn`."""
        plain = {where_key(header): header for header in headers}
        where = {
            name if fold(name) in headers else plain.get(where_key(name), name): given
            for name, given in self.where.items()
        }
        return self if where == self.where else replace(self, where=where)


NO_KEYS = Keys()


def alternatives(given: str | Sequence[str]) -> list[str]:
    """The values of a key, given as a list or joined by vertical bars."""
    values = [given] if isinstance(given, str) else given
    return [part for value in values for part in str(value).split("|")]


def setting(key: str, *values: str) -> str:
    """A key with its values, as it can be pasted into a shell."""
    return f"{key}={shlex.quote('|'.join(values))}"


def where_key(header: str) -> str:
    """The `where` key of a header, whose punctuation a key cannot hold."""
    return "where." + re.sub(r"[\W_]+", "_", fold(header)).strip("_")


def chosen_cells(
    cells: pd.Series, header: str, given: str | Sequence[str], source: str
) -> pd.Series:
    """Whether each cell of a table's column has a value that `where.<header>` keeps."""
    present = {cell: match_key(cell) for cell in cells.unique()}
    kept, dropped = list(present) if _excludes(given) else [], list[str]()
    for value in alternatives(given):
        wanted = match_key(name := value.removeprefix("!"))
        found = [cell for cell, key in present.items() if key == wanted]
        if not found and "*" in wanted:
            found = [cell for cell, key in present.items() if fnmatchcase(key, wanted)]
        if not found:
            raise UserError(
                f"where.{header}: no row of {source} has the value {name!r}. "
                + suggestion(name, filter(None, present))
            )
        (kept if name == value else dropped).extend(found)
    return cells.isin(set(kept).difference(dropped))


def _excludes(given: str | Sequence[str]) -> bool:
    """Whether a `where` only leaves values out."""
    return all(value.startswith("!") for value in alternatives(given))
