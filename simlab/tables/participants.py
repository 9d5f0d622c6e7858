"""The participants table: each person's group and clinical measures, for every method."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from simlab.errors import UserError, listing
from simlab.tables.columns import Column
from simlab.tables.keys import NO_KEYS, Keys
from simlab.tables.matching import fold, match_key
from simlab.tables.reading import Source, join_sheets, read_parts
from simlab.tables.sheet import Sheet
from simlab.tables.summaries import suggests_summary
from simlab.tables.visits import VISIT_HEADER, visit_key

_NUMBERED = ("id", "code", "nr", "no", "number")
#: These name a person only in a table that has nothing surer.
LAST_RESORTS = ("study_id", "responseid")
#: Each of these can also be a sentence's subject, its patient, or the number of a trial.
LOOSE_PERSON_HEADERS = ("subject", "patient", "id", "subj", "pid", "record_id", *LAST_RESORTS)
#: Headers that name a person, the surest first.
PERSON_HEADERS = (
    "person",
    "participant",
    *(
        f"{who}{gap}{what}"
        for who in ("person", "participant", "subject", "patient")
        for what in _NUMBERED
        for gap in ("_", "")
    ),
    *LOOSE_PERSON_HEADERS,
)
#: Those of a participants table, in which `id` can be nothing else.
ID_HEADERS = tuple(dict.fromkeys(("person", "id", *PERSON_HEADERS)))
#: Folded headers that suggest a fact about the person or the sitting. They only raise questions.
DESCRIPTIONS = re.compile(
    r"group|population|cohort|site|age|sex|gender|(fe)?male|(\w+[_-])?handed(ness)?|education"
    r"|bilingual|diagnosis|aphasi[ac]|(non.?)?fluent|hemip\w+|mpo|(wab.?)?aq|severity"
    r"|stroke|lesion(_.+)?|(years|months)(_.+)?|.+_\(?(years|months)\)?"
    r"|score(_?[(/].*)?|notes?|comments?|status|progress|finished|consent|filter_\W"
    r"|(.+_)?completed?|duration(_.+)?|tester|examiner|rater|version"
)


@dataclass(frozen=True, eq=False)
class Participants:
    """A participants table.

    Attributes:
        sheet: Its cells as text, and its account.
        ids: Each row's id, indexed by row number. An id may repeat, as it does for visits.
        values: The other columns under folded headers: numbers as floats, and the rest as labels.
        unreadable: For a column that is left out of `values`, the message that says why.
    """

    sheet: Sheet
    ids: pd.Series
    values: pd.DataFrame
    unreadable: dict[str, str]

    def has(self, name: str) -> bool:
        """Whether the table has a column, readable or not, besides the ids."""
        return fold(name) in self.values or fold(name) in self.unreadable

    def require(self, names: Iterable[str], key: str = "participants") -> None:
        """Refuse, with the cause, any of these columns that is absent or unreadable."""
        for name in names:
            self.sheet.require(name, key)
            if fold(name) in self.unreadable:
                raise UserError(self.unreadable[fold(name)])

    def absent(self, people: Iterable[str]) -> list[str]:
        """Those of the people who have no row."""
        listed = set(self._keys)
        return [person for person in people if match_key(person) not in listed]

    def of(self, people: Sequence[str], visits: Sequence[str] | None = None) -> pd.DataFrame:
        """A row of `values` for each id of another table, empty for anyone who is absent.

        A value that changes between a person's visits is empty, unless their `visits` are given.
        """
        found = self._look_up(self.values, people)
        if visits is None or self._visit_header is None:
            return found
        at = self.sheet.texts(self._visit_header).map(visit_key)
        wanted = [(match_key(p), visit_key(v)) for p, v in zip(people, visits, strict=True)]
        own = self.values.groupby([self._keys, at]).first().reindex(wanted)
        return found.where(found.notna(), own.set_axis(found.index))

    def texts(self, name: str, people: pd.Series) -> pd.Series:
        """A column's text for each row of another table, given its ids. It is empty if unknown."""
        self.sheet.use(fold(name))
        cells = self.sheet.texts(fold(name)).to_frame().mask(self.sheet.is_missing(name)[:, None])
        found = self._look_up(cells, [person for person in people.unique() if person])
        return people.map(found[fold(name)]).astype(object).fillna("")

    def check_ids(self, people: Sequence[str]) -> None:
        """Refuse a table that has none of the people, or whose ids are nearly the data's."""
        absent, spare = self.absent(people), self.ids[~self._keys.isin(set(map(match_key, people)))]
        near = {_bare(name): name for name in spare}
        for person in absent:
            if (twin := near.get(_bare(person))) is not None:
                raise UserError(
                    f"{self.sheet.source} has the id {twin} where the data have {person}. Spell "
                    "them the same way, in cells formatted as text: a spreadsheet drops leading "
                    "zeros."
                )
        if len(absent) == len(people):
            raise UserError(
                f"participants: none of its ids ({listing(self.ids, 3)}) is a person of the data "
                f"({listing(people, 3)}). Spell them the same way."
            )

    @cached_property
    def _keys(self) -> pd.Series:
        return self.ids.map(match_key)

    @property
    def _visit_header(self) -> str | None:
        return next(filter(VISIT_HEADER.fullmatch, self.sheet.headers), None)

    def _look_up(self, values: pd.DataFrame, people: Sequence[str]) -> pd.DataFrame:
        self.check_ids(people)
        wanted = [match_key(person) for person in people]
        rows = values[self._keys.isin(wanted)].groupby(self._keys, sort=False)
        changing = rows.nunique() > 1
        if changing.any(axis=None) and self._visit_header is None:
            twice = self.ids[self._keys == changing.any(axis=1).idxmax()]
            raise self.sheet.error(twice.index, f"{twice.iloc[0]} has more than one row. Keep one.")
        if names := [n for n in changing.columns[changing.any()] if n != self._visit_header]:
            self.sheet.account.remark(
                f"a person has no one value of {listing(names)} where it changes between visits."
            )
        found = rows.first().mask(changing).reindex(wanted)
        return found.set_axis(pd.Index(people, name="person"))


def _bare(name: str) -> str:
    """An id without its punctuation and leading zeros: `P-01` and `p1` are both `p1`."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", match_key(name))


def read_participants(
    source: Source,
    ids: Sequence[str] = ID_HEADERS,
    missing: Sequence[str] = (),
    id_key: str | None = None,
) -> Participants:
    """Read a table with a row for each person, or for each person and visit.

    Args:
        source: A file or a data frame.
        ids: The headers that its ids may have, best first.
        missing: Codes for a missing value, besides the usual ones.
        id_key: The study's key that names the header of the ids, if it has one, for a message.

    Returns:
        The table. A column that cannot be read is set aside, and stops only a run that asks for it.
    """
    first, *others = ids or ID_HEADERS
    identifier = Column(first, "label", aliases=tuple(others))
    # Any row may be kept: one that is nobody's, such as a mean, matches nobody.
    parts = read_parts(source, [identifier, Column("group")], NO_KEYS)
    sheet = join_sheets(parts, source, None)
    if (header := sheet.find(identifier)) is None:
        key = f" Or name it with {id_key}=HEADER." if id_key else ""
        raise UserError(f"{sheet.lacks(Column('id'))}{key}")
    sheet = replace(sheet, keys=Keys(missing=missing))
    sheet = sheet.without(sheet.cells[header] == "", "no id")
    spreads = sheet.cells.apply(lambda cells: cells.str.contains(r"\d\s*(?:\(\d|±)")).any(axis=1)
    sheet = sheet.without(spreads & sheet.cells[header].map(suggests_summary), "mean and SD")
    names = sheet.select([identifier])[first]
    values, unreadable = {}, {}
    for name in sheet.unused():
        try:
            values[name] = describe(sheet, name)
        except UserError as error:
            unreadable[name] = str(error)
            sheet.note(name, "unreadable")
            if not name.startswith("column_"):  # one with no header is seldom missed
                sheet.account.remark(f"{sheet.headers[name]} was set aside. {error}")
    return Participants(sheet, names, pd.DataFrame(values, index=names.index), unreadable)


def describe(sheet: Sheet, name: str) -> pd.Series:
    """Read a column that nobody declared: as numbers where most cells are, and else as labels."""
    sheet.use(name)
    numeric = name != "group" and sheet.is_numeric(name)
    column = Column(name, "number" if numeric else "label", blank=True, suspect_nines=True)
    return sheet.convert(name, column, asking=False).rename(name)
