"""Joins transcripts to the participants table, which has the last word on who is who."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from simlab.discourse.reading.names import LAYOUTS, without_extension
from simlab.discourse.reading.records import Transcript
from simlab.errors import UserError, listing
from simlab.questions import Option, Question, ask
from simlab.tables import Column, Keys, Sheet, Source, fold, in_time_order, match_key, visit_key
from simlab.tables.participants import LAST_RESORTS, PERSON_HEADERS, Participants, read_participants

_PEOPLE = tuple(header for header in PERSON_HEADERS if header not in LAST_RESORTS)
#: The headers that each column may have, the surest first.
HEADERS = {
    "id": ("id", "file", "filename", "file_name", *_PEOPLE, "sample"),
    "person": _PEOPLE,
    "visit": ("visit", "session", "timepoint", "time_point", "wave", "occasion"),
    "group": ("group", "diagnosis"),
    "text": ("text", "transcript", "utterance", "transcription", "speech", "content"),
    "speaker": ("speaker", "speaker_id", "speaker_name", "talker", "tier"),
    "task": ("task", "gem"),
}

Headers = Mapping[str, str | None]  # the user's own header for some of those columns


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
    table = pd.DataFrame("", sheet.cells.index, ["id", "person", "visit", "group"])
    found = {name: next(filter(sheet.has, headers_of(name, own)), None) for name in table}
    if found["id"] is None:
        known = f"Its columns are {listing(sheet.headers.values(), 15)}"
        raise UserError(
            f"{sheet.source} has no column id. {known}; name it with columns.id=HEADER."
        )
    if found["person"] == found["id"] and not own.get("person"):
        found["person"] = None  # a lone `participant` column may well hold files' names
    for name, header in found.items():
        if header:
            table[name] = sheet.select([Column(header, "label", blank=name != "id")])[header]
    return table.fillna("")


def join_participants(
    transcripts: Sequence[Transcript],
    source: Source | None,
    columns: Headers | None = None,
    missing: Sequence[str] = (),
) -> Cohort:
    """Match each transcript to a row of the participants table, by its id or else by its person.

    The table's ids may have a file's extension. Where an id has several rows, the visit and the
    group choose among them. `columns` are the table's own headers, and `missing` its codes for a
    missing value.
    """
    if source is None:
        return Cohort(list(transcripts), pd.DataFrame(index=[t.id for t in transcripts]), [], [])
    own = columns or {}
    participants = read_participants(source, headers_of("id", own), missing, id_key="columns.id")
    table = select_about(participants.sheet, own)
    transcripts, matched = _match(transcripts, table, participants.sheet)
    absent = {t.id: (t.alternative or [t.person])[0] for t in transcripts if t.id not in matched}
    # The table may spell a person otherwise (5 for 005), as well as a file.
    participants.check_ids([*table["id"][list(matched.values())], *absent.values(), *absent])

    about = table.drop(columns="id").to_dict("index")
    stated = {name: {k: v for k, v in about[row].items() if v} for name, row in matched.items()}
    used = [fold(header) for name in table for header in headers_of(name, own)]
    values = participants.values.drop(columns=used, errors="ignore").loc[list(matched.values())]
    values = values.rename(columns=participants.sheet.headers).set_axis(list(matched))
    spare = table["id"].drop(list(set(matched.values()))).tolist()
    return Cohort(_with_stated(transcripts, stated), values, spare, list(absent), participants)


def _match(
    transcripts: Sequence[Transcript], table: pd.DataFrame, sheet: Sheet
) -> tuple[list[Transcript], dict[str, int]]:
    """The transcripts as the table reads their names, and the row of each that has one."""
    rows: dict[str, list[Any]] = defaultdict(list)
    for row in table.itertuples():
        rows[_name_key(row.id)].append(row)
        rows[_name_key(f"{row.group}/{row.id}")].append(row)

    def row_of(t: Transcript) -> int | None:
        in_group = [f"{t.group}/{name.rpartition('/')[2]}" for name in (t.id, t.person)]
        for name in (*in_group, t.id, t.person):
            own = rows.get(_name_key(name), [])
            if own[1:] or not name.endswith(t.id):  # a person's rows, and not this file's own
                at = [row for row in own if visit_key(row.visit) == visit_key(t.visit)]
                own = at or [row for row in own if not row.visit]
            if own[1:]:
                fault = f"the id {own[0].id} is repeated. Give each transcript one row."
                raise sheet.error([row.Index for row in own], fault)
            if own:
                return own[0].Index
        return None

    uses, settled = Counter(t.alternative[0] for t in transcripts if t.alternative), []
    for t in transcripts:
        # A table that lists `101`, and not `101-1`, says that the name is a person and a visit.
        if t.alternative and row_of(t) is None:
            person, visit = t.alternative
            visit = visit if uses[person] > 1 or visit_key(visit).isdigit() else ""
            other = replace(t, person=person, visit=visit, alternative=None)
            t = t if row_of(other) is None else other
        settled.append(t)
    return settled, {t.id: found for t in settled if (found := row_of(t)) is not None}


def _name_key(name: object) -> str:
    return match_key(without_extension(str(name).replace("\\", "/")))


def _with_stated(transcripts: list[Transcript], stated: dict[str, dict]) -> list[Transcript]:
    """Give the transcripts what the table states. Nobody whom it omits founds a group."""
    # A visit that the table leaves out belongs to whoever the others of its name do.
    of_person: dict[str, dict[str, Any]] = defaultdict(dict)
    for t in transcripts:
        lasting = {k: v for k, v in stated.get(t.id, {}).items() if k != "visit"}
        of_person[t.person] |= lasting
        of_person[lasting.get("person", t.person)] |= lasting
    groups = {match_key(own["group"]) for own in stated.values() if "group" in own}
    regrouped = {t.group for t in transcripts if "group" in stated.get(t.id, ())}
    sizes, joined = Counter(t.group for t in transcripts), []
    for t in transcripts:
        row = stated.get(t.id, {})
        own = of_person[row.get("person", t.person)] | row
        unlisted_folder = t.group not in regrouped and sizes[t.group] > 1
        if groups and match_key(t.group) not in groups and not unlisted_folder:
            own.setdefault("group", "")
        joined.append(replace(t, **own, alternative=None if "person" in own else t.alternative))
    return joined


def refuse_doubtful_names(transcripts: Sequence[Transcript], copies: Collection[str] = ()) -> None:
    """Ask where names could mean one person or several, and no participants table has said which.

    The `copies` are the ids of those that only repeat another.
    """
    alike: dict[tuple[str, str], list[Transcript]] = defaultdict(list)
    for t in transcripts:
        if t.words and t.id not in copies:
            alike[t.group, _name_key((t.alternative or [t.person])[0])].append(t)
    names = Counter(group for group, name in alike if name.isalpha())
    for (group, name), own in alike.items():
        # Unlike control_1 and control_2, ann_1 and ann_2 stand among many such names.
        numbered = name.isalpha() and names[group] < 3 and own[0].person[-2:-1] in tuple(" _.-")
        doubts = [t.alternative for t in own if t.alternative and not numbered]
        if doubts and len({t.person for t in own}) > 1:
            (person, visit), ids = doubts[0], [t.id for t in own]
            layout = "person_letter" if person + visit in "".join(ids) else "person_visit"
            layout = layout if person in ids[0].rpartition("/")[2] else "person/visit"
            options = (
                Option("names", "if they are visits", choices=tuple(LAYOUTS), suggested=(layout,)),
                Option("names", "if each file is a person", "person"),
            )
            text = f"{listing(ids, 4)} could be different people, or visits of {person}."
            return ask(Question("", f"{text} A participants table's person says too.", options))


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
