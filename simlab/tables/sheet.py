"""A table as text, from which a reader selects rows and columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
import pandas as pd

from simlab.errors import UserError, listing, suggestion
from simlab.questions import OpenQuestions, Option, Question, ask
from simlab.tables.account import NOT_NEEDED, USED, Account
from simlab.tables.columns import BadCell, Column, PossibleCode, convert, is_missing, is_number
from simlab.tables.keys import NO_KEYS, Keys, alternatives, chosen_cells, setting
from simlab.tables.matching import fold
from simlab.tables.visits import in_time_order

#: Columns that rows gain when several parts are joined: where each came from.
FILE, FOLDER, SHEET = ORIGINS = ("file", "folder", "sheet")
DISPLACED = "other_"  # before the header of a column whose name `columns` gives to another
UNKNOWN = {"", "?", "unknown", "na", "n/a"}  # as the group of a person
MAX_CODES = 10  # for a missing value, that are asked about in one column


class People(Protocol):
    """A table in which `where` can look people up, as it can in `Participants`."""

    @property
    def values(self) -> pd.DataFrame: ...
    def has(self, name: str) -> bool: ...
    def texts(self, name: str, people: pd.Series) -> pd.Series: ...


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
        labels: For a header as typed, the value labels that SPSS or Stata keeps for its codes.
        whole: The cells before any row was set aside.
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
    labels: dict[str, dict[str, str]] = field(default_factory=dict)
    whole: pd.DataFrame = field(default_factory=pd.DataFrame)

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

    def texts(self, name: str) -> pd.Series:
        """The cells under a folded header, with any value labels in place of their codes."""
        labels = self.labels.get(self.headers[name])
        return self.cells[name].replace(labels) if labels else self.cells[name]

    def codes(self, name: str) -> np.ndarray:
        """A number for each distinct cell under a folded header `[rows]`."""
        return pd.factorize(self.cells[name].to_numpy())[0]

    def has_role(self, name: str) -> bool:
        """Whether `keys.columns` names a column, given its folded header or its role."""
        return any(self.headers.get(role) == self.headers[name] for role in self.keys.named)

    def is_selected(self, name: str) -> bool:
        """Whether `where` lists the values to keep of a column, under its header or its role."""
        typed = self.headers.get(name)
        return any(self.headers.get(each, each) == (typed or name) for each in self.keys.selected)

    @property
    def pooled(self) -> list[str]:
        """The folded headers of the columns with no role that the user ignored or selected by."""
        decided = sorted(self.keys.ignored | self.keys.selected)
        return [name for name in decided if self.has(name) and not self.has_role(name)]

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
        """Convert those of some columns that are here, under their declared names."""
        found = {column: self.find(column) for column in columns}
        for column, name in found.items():
            if name is None:
                continue
            self.use(name, column.name)
            if not (column.required or column.blank or self.cells[name].to_numpy().any()):
                found[column] = None  # as simlab writes a language that was never stated
        if lacking := [column for column, name in found.items() if column.required and not name]:
            raise self.lacks(*lacking)
        converted = {c.name: self.convert(name, c) for c, name in found.items() if name}
        return pd.DataFrame(converted, index=self.cells.index)

    def lacks(self, *columns: Column) -> UserError:
        """The stop for declared columns that are not here: questions, if keys can name them."""
        for column in (each for each in columns if each.name not in self.keys.columns):
            return UserError(
                f"{self.source} has no column {' or '.join((column.name, *column.aliases))}. Its "
                f"columns are {listing(self.headers.values(), 15)}; add or rename one."
            )
        return OpenQuestions([self.which_column(column.name) for column in columns])

    def which_column(self, role: str, *others: Option, likely: Sequence[str] = ()) -> Question:
        """The question of which column plays a role, with each one's first values."""
        if len(self.cells) > 9 and (self.cells[:200] != "").sum(axis=1).median() < 2:
            raise UserError(
                f"{self.source} is no table, as most of its lines hold one cell. If it is a "
                "program's log, export it as a table, with a header and a row for each trial."
            )
        first = {self.headers[n]: listing(self.texts(n)[:200].unique(), 4) for n in self.unused()}
        suggested = (self.headers[likely[0]],) if len(likely) == 1 else ()
        naming = Option(f"columns.{role}", "to name it", choices=tuple(first), suggested=suggested)
        if not self.identifier:
            others += (Option("header_row", "if these are not the table's headers"),)
        evidence = tuple(f"{header}: {cells:.70}" for header, cells in first.items())
        text = f"It has no column {role}. Which column is that?"
        return Question(self.source, text, (naming, *others), evidence[:40])

    def use(self, name: str, role: str = "") -> None:
        """Count a column as used, by its folded header. One with a fault stops the run here."""
        if name in self.faults:
            raise UserError(self.faults[name])
        self.note(name, USED)
        if role and self.headers[name] in self.account.columns:
            self.account.preview.roles[self.headers[name]] = role

    def note(self, name: str, reason: str) -> None:
        """Record in the account what became of a column, by its folded header."""
        if self.headers[name] in self.account.columns:
            self.account.columns[self.headers[name]] = reason

    def unused(self) -> list[str]:
        """The folded headers of the columns that nothing has selected, named or set aside."""
        return [
            name
            for name, typed in self.headers.items()
            if self.account.columns.get(typed) == NOT_NEEDED and name == fold(typed)
            if not self.has_role(name)
        ]

    def remaining(self) -> list[str]:
        """The unused columns. Numbers under a blank or repeated header stop the run."""
        for name in self.unused():
            if name in self.faults and self.is_numeric(name):
                raise UserError(self.faults[name])
        return [name for name in self.unused() if name not in self.faults]

    def is_missing(self, name: str) -> np.ndarray:
        """Whether each row's cell in a column is empty or a code for a missing value `[rows]`."""
        codes, texts = pd.factorize(self.cells[fold(name)].to_numpy())
        return np.array(is_missing(texts, self.keys.missing), dtype=bool)[codes]

    def filled(self, name: str) -> pd.Series:
        """The cells under a folded header, apart from those that are missing."""
        return self.cells[name][~self.is_missing(name)]

    def is_numeric(self, name: str) -> bool:
        """Whether most filled cells are numbers; `select` then names those that are not."""
        counts = self.texts(fold(name))[~self.is_missing(name)].value_counts()
        return bool(2 * sum(n for cell, n in counts.items() if is_number(cell)) > counts.sum())

    def without(self, rows: np.ndarray | pd.Series, reason: str) -> Sheet:
        """The table without the rows of a mask. The reason, in a few words, is for the account."""
        aside = np.asarray(rows, dtype=bool)
        if aside.all():
            raise UserError(f"{self.source}: no row is left ({reason}). Check the file and keys.")
        if not aside.any():
            return self
        self.account.rows_set_aside[reason] += int(aside.sum())
        return replace(self, cells=self.cells[~aside])

    def where(self, participants: People | None = None, skip: Collection[str] = ()) -> Sheet:
        """Keep the rows that `keys.where` asks for, apart from the headers to `skip`.

        A header that is not here is looked for in `participants`. People of whom that does not
        tell are left out, whether values are kept or excluded.
        """
        sheet, wanted = self, {h: v for h, v in self.keys.where.items() if h not in skip}
        for header, given in wanted.items():
            if participants is not None and participants.has(header) and not self.has(header):
                cells = participants.texts(header, self.cells[self.identifier])
            else:
                self.require(header, f"where.{header}", participants.values if participants else ())
                self.note(fold(header), USED)
                cells = self.texts(fold(header))
            chosen = chosen_cells(cells, header, given, self.source)
            if self.identifier and (not self.has(header) or fold(header) == "group"):
                marks = {""} if fold(header) in self.keys.selected else UNKNOWN
                unknown = cells[sheet.cells.index].str.casefold().isin(marks)
                if people := listing(filter(None, sheet.cells[self.identifier][unknown].unique())):
                    self.account.remark(f"left out, as their {header} is not known: {people}.")
                sheet = sheet.without(unknown, f"{header} not known")
            sheet = sheet.without(~chosen[sheet.cells.index], f"left out by where.{header}")
        return sheet

    def with_roles(self, roles: dict[str, str]) -> Sheet:
        """The table with some columns under declared names too, as `keys.columns` puts them."""
        sources = {role: fold(header) for role, header in roles.items()}
        moved = [role for role in roles if self.has(role) and role not in sources.values()]
        sources |= {DISPLACED + role: role for role in moved if role not in self.keys.named}
        origins = {name: name for name in self.faults} | sources
        return replace(
            self,
            cells=self.cells.assign(**{role: self.cells[name] for role, name in sources.items()}),
            headers=self.headers | {role: self.headers[name] for role, name in sources.items()},
            keys=replace(self.keys, columns={**self.keys.columns, **roles}),
            faults={new: self.faults[old] for new, old in origins.items() if old in self.faults},
        )

    def convert(self, name: str, column: Column, asking: bool = True) -> pd.Series:
        """The column's values. Cells that may be codes for a missing value are asked about."""
        cells = self.texts(name) if column.kind in ("text", "label") else self.cells[name]
        header, missing = self.headers[name], alternatives(self.keys.missing)
        doubts: list[str] = []
        while True:
            try:
                values, respelt = convert(cells, column, self.decimal, missing)
                break
            except BadCell as bad:
                value, cause = bad.args
                shown = f" {value[:60]!r}" if value else ""
                error = self.error(cells.index[cells == value], f"{header}{shown} {cause}")
                if not (isinstance(bad, PossibleCode) and column.blank) or len(doubts) > MAX_CODES:
                    raise error from None
                if self.keys is NO_KEYS or not asking:
                    key = "" if self.keys is NO_KEYS else f"set {setting('missing', value)} or "
                    advice = f"If it marks a missing value, {key}leave the cell empty."
                    raise UserError(f"{error} {advice}") from None
                doubts.append(str(error).removeprefix(f"{self.source}, "))
                missing.append(value)
        if doubts:
            effect = "only if so. A wrong answer, or a slip, must be mended in the file"
            codes = Option("missing", effect, "|".join(missing), many=True)
            self.ask("Do these cells mark a missing value?", codes, name=name, evidence=doubts)
        elif coded := missing and [c for c in cells[values.isna()].unique() if c in missing]:
            self.account.remark(f"under {header}, took {listing(coded)} as missing.")
        if respelt:
            changes = listing((f"{typed} as {first}" for typed, first in respelt.items()), 12)
            self.account.remark(f"under {header}, read {changes}.")
        return values
