"""A table as text, from which a reader selects rows and columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing, suggestion
from simlab.questions import Option, Question, ask
from simlab.tables.account import NOT_NEEDED, USED, Account
from simlab.tables.columns import (
    MISSING,
    BadCell,
    Column,
    PossibleCode,
    convert,
    is_missing,
    is_number,
)
from simlab.tables.keys import NO_KEYS, Keys, alternatives, chosen_cells, setting, where_setting
from simlab.tables.matching import fold
from simlab.tables.visits import in_time_order

if TYPE_CHECKING:
    from simlab.tables.participants import Participants

UNKNOWN = {"", "?", "unknown", "na", "n/a"}  # as the group of a person


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table as text, for readers whose columns depend on the header.

    Attributes:
        source: How messages name it.
        cells: Stripped text under folded headers, indexed by row number.
        headers: Each folded header as it was typed. A column that `keys.columns` names stands under
            its declared name too.
        decimal: The decimal mark that the file's form implies.
        keys: What the user said about the table.
        account: What has been used and set aside. Every selection from a file adds to the same one.
        identifier: The column that says whom or what a row is about.
        bands: For a column under a merged header, that header.
        faults: For a column that cannot be relied on, the message to give if it is used.
        doubtful: Rows that could be summaries, each with the column that holds its label.
    """

    source: str
    cells: pd.DataFrame
    headers: dict[str, str]
    decimal: str = "."
    keys: Keys = NO_KEYS
    account: Account = field(default_factory=lambda: Account(""))
    identifier: str = ""
    bands: dict[str, str] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    doubtful: dict[int | str, str] = field(default_factory=dict)

    def has(self, name: str) -> bool:
        """Whether a column has this header, in any letter case and spacing."""
        return fold(name) in self.headers

    def find(self, column: Column) -> str | None:
        """The folded header that a declared column stands under, if any.

        A header that is ignored, or that `keys.columns` gives to another column, does not count.
        """
        if column.name in self.keys.named:
            return fold(column.name)
        taken = self.keys.ignored | set(map(fold, self.keys.named.values()))
        names = map(fold, (column.name, *column.aliases))
        return next((name for name in names if name in self.headers and name not in taken), None)

    def require(self, header: str, key: str, others: Iterable[str] = ()) -> None:
        """Refuse a `key` whose header is not here, offering these and `others`."""
        if not self.has(header):
            known = dict.fromkeys([*self.headers.values(), *others])
            raise UserError(
                f"{key}: {self.source} has no column {header}. {suggestion(header, known)}"
            )

    def error(self, rows: Iterable[object], message: str) -> UserError:
        """An error about some rows: `raise sheet.error(frame.index[bad], "...")`."""
        rows = list(rows)
        unit = "rows" if len(rows) > 1 else "row"
        return UserError(f"{self.source}, {unit} {listing(rows)}: {message}")

    def ask(
        self, text: str, *options: Option, name: str = "", evidence: Iterable[str] = ()
    ) -> None:
        """Leave a question open about the table, or about the column with the folded `name`."""
        ask(Question(self.source, text, options, tuple(evidence), self.headers.get(name, "")))

    def in_time_order(self, visits: Iterable[str], name: str = "visit") -> list[str]:
        """The visits of a column, earliest first. Their order may be left as a question."""
        return in_time_order(visits, self.keys, self.source, self.headers.get(name, name))

    def select(self, columns: Iterable[Column]) -> pd.DataFrame:
        """Convert some columns, and count them as used.

        Args:
            columns: What each is called and holds.

        Returns:
            Those that are here, under their declared names and indexed by row number.
        """
        for row, header in self.doubtful.items():
            if row in self.cells.index and not {header, self.identifier} & self.keys.selected:
                raise self.summary_error(row, header)
        converted = {}
        for column in columns:
            if (name := self.find(column)) is not None:
                self.use(name)
                converted[column.name] = self._convert(name, column)
            elif column.required:
                raise self.lacks(column)
        return pd.DataFrame(converted, index=self.cells.index)

    def lacks(self, column: Column) -> UserError:
        """The error for a declared column that is not here."""
        names, remedy = " or ".join((column.name, *column.aliases)), "add or rename one"
        if column.name in self.keys.columns:
            names, remedy = column.name, f"name it with columns.{column.name}=HEADER"
        return UserError(
            f"{self.source} has no column {names}. Its columns are "
            f"{listing(dict.fromkeys(self.headers.values()), 15)}; {remedy}."
        )

    def use(self, name: str) -> None:
        """Count a column as used, by its folded header. One with a fault stops the run here."""
        if name in self.faults:
            raise UserError(self.faults[name])
        self.note(name, USED)

    def note(self, name: str, reason: str) -> None:
        """Record in the account what became of a column, by its folded header."""
        if self.headers[name] in self.account.columns:
            self.account.columns[self.headers[name]] = reason

    def unused(self) -> list[str]:
        """The folded headers of the columns that nothing has selected, named or set aside."""
        return [
            name
            for name, typed in self.headers.items()
            if self.account.columns.get(typed) == NOT_NEEDED and name not in self.keys.named
        ]

    def remaining(self) -> list[str]:
        """The unused columns of a table that takes them all, such as one with a column per item.

        Returns:
            Their folded headers. A column whose header is blank or repeated is left out if it holds
            words, and stops the run if it holds numbers.
        """
        for name in self.unused():
            if name in self.faults and self.is_numeric(name):
                raise UserError(self.faults[name])
        return [name for name in self.unused() if name not in self.faults]

    def is_missing(self, name: str) -> np.ndarray:
        """Whether each row's cell in a column is empty or a code for a missing value `[rows]`."""
        codes, texts = pd.factorize(self.cells[fold(name)].to_numpy())
        return np.array(is_missing(texts, self.keys.missing), dtype=bool)[codes]

    def is_numeric(self, name: str) -> bool:
        """Whether most filled cells are numbers; `select` then names those that are not."""
        counts = self.cells[fold(name)][~self.is_missing(name)].value_counts()
        return bool(2 * sum(n for cell, n in counts.items() if is_number(cell)) > counts.sum())

    def without(self, rows: np.ndarray | pd.Series, reason: str) -> Sheet:
        """Set some rows aside.

        Args:
            rows: True for each row to set aside `[rows]`.
            reason: Why, in a few words, for the account.

        Returns:
            The table of the other rows.
        """
        aside = np.asarray(rows, dtype=bool)
        if aside.all():
            raise UserError(f"{self.source}: no row is left ({reason}). Check the file and keys.")
        if not aside.any():
            return self
        self.account.rows_set_aside[reason] += int(aside.sum())
        return replace(self, cells=self.cells[~aside])

    def where(self, participants: Participants | None = None, skip: Collection[str] = ()) -> Sheet:
        """Keep the rows that `keys.where` asks for.

        Args:
            participants: A table in which to look for a header that is not here. People of whom it
                does not tell are left out, whether values are kept or excluded.
            skip: Headers of `keys.where` that the reader applies itself.

        Returns:
            The table of those rows.
        """
        sheet, wanted = self, {h: v for h, v in self.keys.where.items() if h not in skip}
        for header, given in wanted.items():
            if participants is not None and participants.has(header) and not self.has(header):
                cells = participants.texts(header, self.cells[self.identifier])
            else:
                self.require(header, f"where.{header}", participants.values if participants else ())
                self.note(fold(header), USED)
                cells = self.cells[fold(header)]
            chosen = chosen_cells(cells, header, given, self.source)
            if not self.has(header) or fold(header) == "group":
                unknown = {""} if fold(header) in self.keys.selected else UNKNOWN
                own = cells[sheet.cells.index]
                marks = [cell for cell in own.unique() if cell.casefold() in unknown]
                sheet = sheet._without_unknown(own.isin(marks), header)
            sheet = sheet.without(~chosen[sheet.cells.index], f"left out by where.{header}")
        return sheet

    def with_roles(self, roles: dict[str, str]) -> Sheet:
        """The table with some columns under declared names too, as `keys.columns` puts them."""
        sources = {role: fold(header) for role, header in roles.items()}
        faults = {name: fault for name, fault in self.faults.items() if name not in sources}
        return replace(
            self,
            cells=self.cells.assign(**{role: self.cells[name] for role, name in sources.items()}),
            headers=self.headers | {role: self.headers[name] for role, name in sources.items()},
            keys=replace(self.keys, columns={**self.keys.columns, **roles}),
            faults=faults
            | {r: self.faults[name] for r, name in sources.items() if name in self.faults},
        )

    def summary_error(self, row: int | str, name: str) -> UserError:
        """The error for a row whose label, under a folded header, may be that of a summary."""
        label = self.cells.at[row, name]
        remedy = "Remove it, or if it is data, move it to the middle of the table."
        if self.keys is not NO_KEYS:
            remedy = (
                f"Leave it out with {self.keys.to_exclude(name, label)}, or if it is data, keep it "
                f"with {where_setting(name, '*')}."
            )
        return self.error([row], f"{label} looks like a summary of the other rows. {remedy}")

    def _without_unknown(self, unknown: pd.Series, header: str) -> Sheet:
        if unknown.any() and self.has(self.identifier):
            people = listing(filter(None, self.cells[self.identifier][unknown].unique()), 20)
            if people:
                self.account.remark(f"left out, as their {header} is not known: {people}.")
        return self.without(unknown, f"{header} not known")

    def _convert(self, name: str, column: Column) -> pd.Series:
        cells, header = self.cells[name], self.headers[name]
        try:
            values, respelt = convert(cells, column, self.decimal, self.keys.missing)
        except BadCell as bad:
            value, cause = bad.args
            if isinstance(bad, PossibleCode) and column.blank:
                codes = setting("missing", *alternatives(self.keys.missing), value[:60])
                key = "" if self.keys is NO_KEYS else f"set {codes} or "
                cause += f" If it marks a missing value, {key}leave the cell empty."
            shown = f" {value[:60]!r}" if value else ""
            raise self.error(cells.index[cells == value], f"{header}{shown} {cause}") from None
        if column.blank and self.keys.missing:
            coded = [
                cell for cell in cells[values.isna()].unique() if cell.casefold() not in MISSING
            ]
            if coded:
                place = f"under {header}, " if header in self.account.columns else ""
                self.account.remark(f"{place}took {listing(coded)} as missing.")
        if respelt:
            changes = listing((f"{typed} as {first}" for typed, first in respelt.items()), 12)
            self.account.remark(f"under {header}, read {changes}.")
        return values
