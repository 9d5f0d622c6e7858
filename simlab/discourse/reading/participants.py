"""Joins transcripts to the participants table, which has the last word on who is who."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from simlab.discourse.reading.names import LAYOUTS, name_key
from simlab.discourse.reading.records import Transcript
from simlab.errors import UserError, listing
from simlab.questions import Option, Question, ask
from simlab.tables import (
    Column,
    Keys,
    Participants,
    Sheet,
    Source,
    fold,
    in_time_order,
    match_key,
    read_participants,
    visit_key,
)
from simlab.tables.participants import LAST_RESORTS, PERSON_HEADERS

_PEOPLE = tuple(header for header in PERSON_HEADERS if header not in LAST_RESORTS)
HEADERS = {
    "id": ("id", "file", "filename", "file_name", *_PEOPLE, "sample"),
    "person": _PEOPLE,
    "visit": ("visit", "session", "timepoint", "time_point", "wave", "occasion"),
    "group": ("group", "diagnosis"),
    "text": ("text", "transcript", "utterance", "transcription", "speech", "content"),
    "speaker": ("speaker", "speaker_id", "speaker_name", "talker", "tier"),
    "task": ("task", "gem"),
}
"""The headers that each column may have, the surest first."""

Headers = Mapping[str, str | None]  # the user's own header for some of those columns
_Rows = dict[tuple[str, str | None], int]


@dataclass(frozen=True)
class Cohort:
    """Transcripts joined to a participants table."""

    transcripts: list[Transcript]  # with the table's person, visit and group
    values: pd.DataFrame  # the table's other columns under their own headers, by transcript id
    without_transcript: list[str]  # ids that only the table has
    without_row: list[str]  # ids that only the transcripts have
    participants: Participants | None = None

    @property
    def measures(self) -> pd.DataFrame:
        """The numeric columns of `values`."""
        return self.values.select_dtypes("number")


def headers_of(name: str, own: Headers) -> tuple[str, ...]:
    """The headers that the column `name` may have, with the user's `own` first."""
    return tuple(filter(None, (own.get(name), *HEADERS[name])))


def select_about(sheet: Sheet, own: Headers) -> pd.DataFrame:
    """A `sheet`'s id, person, visit and group, blank where not given; `own` names any header."""
    found = {
        name: next(filter(sheet.has, headers_of(name, own)), None)
        for name in ("id", "person", "visit", "group")
    }
    if found["id"] is None:
        raise UserError(
            f"{sheet.source} has no column id. Its columns are "
            f"{listing(sheet.headers.values(), 15)}; name it with columns.id=HEADER."
        )
    if found["person"] == found["id"] and not own.get("person"):
        found["person"] = None  # a lone `participant` column may well hold files' names
    columns = {
        name: sheet.select([Column(header, "label", blank=name != "id")])[header].fillna("")
        for name, header in found.items()
        if header
    }
    return pd.DataFrame(dict.fromkeys(found, "") | columns, index=sheet.cells.index)


def join_participants(
    transcripts: Sequence[Transcript],
    source: Source | None,
    columns: Headers | None = None,
    missing: Sequence[str] = (),
) -> Cohort:
    """Match each transcript to a row: by its id, or its person and visit, or its person alone.

    Args:
        transcripts: What was read.
        source: The participants table. Its ids may have a file's extension. Where groups reuse
            ids, a row's group must be the transcript's.
        columns: The table's own headers.
        missing: Its codes for a missing value.

    Returns:
        The transcripts with the table's people, visits and groups, and its other columns.
    """
    if source is None:
        return Cohort(list(transcripts), pd.DataFrame(index=[t.id for t in transcripts]), [], [])
    own = columns or {}
    participants = read_participants(source, headers_of("id", own), missing, id_key="columns.id")
    table = select_about(participants.sheet, own)
    rows = _rows(participants.sheet, table, {match_key(t.group) for t in transcripts})
    transcripts = _as_the_table_reads_them(transcripts, rows)
    matched = {t.id: row for t in transcripts if (row := _match(t, rows)) is not None}
    absent = [t.id for t in transcripts if t.id not in matched]
    # The table may spell a person otherwise (5 for 005), as well as a file.
    people = [(t.alternative or (t.person,))[0] for t in transcripts if t.id not in matched]
    participants.check_ids([*table["id"][list(matched.values())], *people, *absent])

    about = table.drop(columns="id").to_dict("index")
    stated = {name: {k: v for k, v in about[row].items() if v} for name, row in matched.items()}
    used = {fold(header) for name in table for header in headers_of(name, own)}
    values = participants.values.drop(columns=list(used), errors="ignore")
    return Cohort(
        _with_stated(transcripts, stated),
        values.rename(columns=participants.sheet.headers)
        .loc[list(matched.values())]
        .set_axis(list(matched)),
        table["id"].drop(list(set(matched.values()))).tolist(),
        absent,
        participants,
    )


def refuse_doubtful_names(transcripts: Sequence[Transcript], copies: Collection[str] = ()) -> None:
    """Ask where names could mean one person or several, and nothing has said which.

    Args:
        transcripts: After they are joined to any participants table.
        copies: The ids of those that only repeat another.
    """
    alike: dict[tuple[str, str], list[Transcript]] = defaultdict(list)
    for t in transcripts:
        if t.words and t.id not in copies:
            alike[t.group, name_key(t.alternative[0] if t.alternative else t.person)].append(t)
    for own in alike.values():
        doubtful = next((t for t in own if t.alternative), None)
        if doubtful and doubtful.alternative and len({t.person for t in own}) > 1:
            person, visit = doubtful.alternative
            if not doubtful.person.rpartition("/")[2].startswith(person):
                layout = "person/visit"
            elif re.search(r"\d[a-zA-Z]$", doubtful.person) and len(visit) == 1:
                layout = "person_letter"
            else:
                layout = "person_visit"
            text = (
                f"{listing((t.id for t in own), 4)} could be different people, or visits of "
                f"{person}. A person column in the participants table settles that too."
            )
            options = (
                Option("names", "if they are visits", choices=tuple(LAYOUTS), suggested=(layout,)),
                Option("names", "if each file is a person", "person"),
            )
            ask(Question("", text, options))
            return


def _as_the_table_reads_them(transcripts: Sequence[Transcript], rows: _Rows) -> list[Transcript]:
    """A table that lists `101`, and not `101-1`, says that the name is a person and a visit."""
    uses = Counter(t.alternative[0] for t in transcripts if t.alternative)
    settled = []
    for transcript in transcripts:
        if transcript.alternative and _match(transcript, rows) is None:
            person, visit = transcript.alternative
            visit = visit if uses[person] > 1 or visit_key(visit).isdigit() else ""
            other = replace(transcript, person=person, visit=visit, alternative=None)
            transcript = transcript if _match(other, rows) is None else other
        settled.append(transcript)
    return settled


def _with_stated(
    transcripts: Sequence[Transcript], stated: dict[str, dict[str, str]]
) -> list[Transcript]:
    """Give the transcripts what the table states. Nobody whom it omits founds a group."""
    # A visit that the table leaves out belongs to whoever the others of its name do.
    of_person: dict[str, dict[str, str]] = defaultdict(dict)
    for t in transcripts:
        lasting = {k: v for k, v in stated.get(t.id, {}).items() if k != "visit"}
        of_person[t.person] |= lasting
        of_person[lasting.get("person", t.person)] |= lasting
    groups = {match_key(own["group"]) for own in stated.values() if "group" in own}
    regrouped = {t.group for t in transcripts if "group" in stated.get(t.id, ())}
    sizes = Counter(t.group for t in transcripts)
    joined = []
    for t in transcripts:
        row = stated.get(t.id, {})
        own: dict[str, Any] = of_person[row.get("person", t.person)] | row
        if "person" in own:
            own["alternative"] = None
        unlisted_folder = t.group not in regrouped and sizes[t.group] > 1
        if groups and match_key(t.group) not in groups and not unlisted_folder:
            own.setdefault("group", "")
        joined.append(replace(t, **own))
    return joined


def _match(transcript: Transcript, rows: _Rows) -> int | None:
    name, person, visit = transcript.id, transcript.person, visit_key(transcript.visit)
    keys = [(name, None), (person, visit), (person, ""), (name, visit)]
    keys += [(f"{transcript.group}/{key.rpartition('/')[2]}", at) for key, at in keys]
    found = (rows.get((name_key(key), at)) for key, at in keys)
    return next((row for row in found if row is not None), None)


def _rows(sheet: Sheet, table: pd.DataFrame, groups: set[str]) -> _Rows:
    """The one row for each id and visit (None for any), where the id may be `group/id`."""
    found: dict[tuple[str, str | None], list[int]] = defaultdict(list)
    for row, name, visit, group in table[["id", "visit", "group"]].itertuples():
        for at in (None, visit_key(visit)):
            found[name_key(name), at].append(row)
            if group:
                found[name_key(f"{group}/{name}"), at].append(row)
    for (_, at), own in found.items():
        if at is None or len(own) == 1:
            continue
        if len(own) > len(groups & set(map(match_key, table["group"][own]))):
            raise sheet.error(
                own, f"the id {table['id'][own[0]]} is repeated. Give each transcript one row."
            )
    return {key: own[0] for key, own in found.items() if len(own) == 1}


def by_person(
    transcripts: Sequence[Transcript], keys: Keys | None = None
) -> dict[str, list[Transcript]]:
    """Each person's `transcripts`, first visit first. `keys` may give the order of the visits."""
    people: dict[str, list[Transcript]] = {}
    for transcript in transcripts:
        people.setdefault(transcript.person, []).append(transcript)
    repeated = [t for own in people.values() if own[1:] for t in own if t.visit]
    lettered = re.compile(r"(?i).*\d[ _.-]?([a-z])").fullmatch  # adler01a comes before adler01b
    visits = (t.visit for t in repeated if not ((end := lettered(t.id)) and end[1] == t.visit))
    order = {visit: n for n, visit in enumerate(in_time_order(visits, keys or Keys()))}
    # A transcript that names no visit comes first. Numbers in ids sort by value, 2 before 10.
    return {
        person: sorted(own, key=lambda t: (order.get(t.visit, -1), len(t.id), t.id))
        for person, own in people.items()
    }
