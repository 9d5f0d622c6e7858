"""A table of transcripts, with a row for each, or for each turn or utterance."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd

from simlab.discourse.language import plain_characters
from simlab.discourse.reading import files
from simlab.discourse.reading.chat import WHOLE_FILE, gem_key
from simlab.discourse.reading.participants import HEADERS, headers_of, select_about
from simlab.discourse.reading.records import Reading
from simlab.discourse.reading.turns import EVERYONE, UNLABELLED, Dialogue, Turn, role_of
from simlab.errors import UserError, listing
from simlab.tables import Account, Column, Sheet, Source, fold, match_key, read_sheet
from simlab.tables.keys import setting

MIN_ROWS = 3  # on average, in a telling that is kept as turns
MANY_ROWS = 50  # from here on, rows of one word each are not utterances
TELLING = 25  # words: a partner whose rows are this long tells the story too, and does not prompt

_NUMBERING = re.compile(r"(turn|utt|utterance|line|sentence)(_?(id|no\.?|nr|num|number|index|#))?")
_TASK = re.compile(r"task|gem|stimulus|prompt|picture|story")


def read_rows(source: Source, reading: Reading) -> tuple[pd.DataFrame, Account]:
    """Read a table, and join the rows that are turns of one transcript.

    Args:
        source: A file, a folder of them or a data frame. A file with speakers and no ids is a
            single transcript.
        reading: The user's headers and choices.

    Returns:
        A row for each transcript, with its id, person, visit, group, dialogue, and place for
        messages; and what became of the table's rows and columns.
    """
    columns = {}
    for name in HEADERS:
        first, *others = headers_of(name, reading.columns)
        columns[name] = Column(first, required=name == "text", blank=True, aliases=tuple(others))
    sheet = read_sheet(source, columns.values())
    if header := reading.columns.get("speaker"):
        sheet.require(header, "columns.speaker")
    speaker = sheet.find(columns["speaker"])
    table = _about(sheet, speaker, reading)
    table["text"] = sheet.select([columns["text"]]).iloc[:, 0].fillna("")
    again = table["id"].duplicated(keep=False) & (table["visit"] != "")
    again &= table.groupby("id")["visit"].transform("nunique") > 1
    table.loc[again & (table["person"] == ""), "person"] = table["id"]
    table.loc[again, "id"] += "_visit" + table["visit"]
    table["place"] = [f"{sheet.source}, row {row}" for row in table.index]
    table["speaker"] = _speakers(sheet, speaker, table["id"])
    if table["id"].is_unique:
        _refuse_numbered_turns(sheet, table)
        cells = zip(table["text"], table["place"], strict=True)
        dialogues = [files.read_dialogue(text, "", reading, place) for text, place in cells]
        return table.assign(dialogue=dialogues), sheet.account
    numbering = [n for n in sheet.unused() if _NUMBERING.fullmatch(n) and sheet.is_numeric(n)]
    text = str(sheet.find(columns["text"]))
    if not (numbering or text == "utterance" or reading.speakers):
        _require_speakers(sheet, table)
    if (table["speaker"] == UNLABELLED).all():
        _refuse_unnamed_speakers(sheet, table["id"])
    _refuse_single_words(sheet, table["text"], text)
    table["task"] = _tasks(sheet, table["id"], reading)
    if numbering and reading.gem != WHOLE_FILE:
        _refuse_restarts(sheet, table, numbering)
    turns = defaultdict(list)
    for row in table.to_dict("records"):
        turns[row["id"]].append(row)
    dialogues = [_dialogue(rows, reading) for rows in turns.values()]
    return table.drop_duplicates("id").assign(dialogue=dialogues), sheet.account


def _about(sheet: Sheet, speaker: str | None, reading: Reading) -> pd.DataFrame:
    """Each row's id, person, visit and group. A turn may leave out what an earlier one gave."""
    if speaker and speaker != fold(reading.columns.get("id") or ""):
        sheet = replace(sheet, headers={n: h for n, h in sheet.headers.items() if n != speaker})
    takes_turns = speaker and not sheet.cells[speaker].is_unique
    if takes_turns and not any(map(sheet.has, headers_of("id", reading.columns))):
        cells = sheet.cells.assign(id=Path(sheet.source).stem)
        sheet = replace(sheet, cells=cells, headers=sheet.headers | {"id": "id"})
    table = select_about(sheet, reading.columns)
    stated = table.drop(columns="id").replace("", None)
    stated["visit"] = stated["visit"].groupby(table["id"]).ffill() if speaker else stated["visit"]
    facts = stated.groupby([table["id"], stated["visit"].fillna("")])
    for name in ("person", "group"):
        if (several := facts[name].transform("nunique") > 1).any():
            raise sheet.error(
                table.index[several],
                f"the id {table['id'][several].iloc[0]} is repeated, with more than one {name} "
                f"({listing(stated[name][several].dropna().unique(), 4)}). Give each transcript "
                "its own id, or if those are its speakers, set columns.speaker=HEADER.",
            )
    return table.assign(
        **facts[["person", "group"]].transform("first"), visit=stated["visit"]
    ).fillna("")


def _speakers(sheet: Sheet, header: str | None, ids: pd.Series) -> pd.Series:
    """Who says each row. One with no label carries on the turn before it."""
    if header is None:
        return pd.Series(UNLABELLED, ids.index)
    labels = sheet.select([Column(header, "label", blank=True)])[header].str.strip("*[]: ")
    return labels.groupby(ids).ffill().fillna(UNLABELLED)


def _refuse_numbered_turns(sheet: Sheet, table: pd.DataFrame) -> None:
    """Ids that never repeat, beside an examiner who takes short turns, number the turns."""
    speakers = table["speaker"]
    others = [name for name in speakers[speakers.duplicated()] if role_of([name]) == "other"]
    words = table["text"][speakers.isin(others)].map(lambda text: len(text.split()))
    if others and speakers.nunique() > 1 and words.median() < TELLING:
        raise UserError(
            f"{sheet.source}: {listing(speakers.unique(), 4)} take turns, but each row has its own "
            "id. Name the column that tells the transcripts apart with columns.id=HEADER, or "
            "remove the ids if this is one transcript."
        )


def _require_speakers(sheet: Sheet, table: pd.DataFrame) -> None:
    """Rows of one id are turns if speakers alternate, or if a named one has many rows."""
    ids, again = table["id"], table["id"].duplicated(keep=False)
    alternate = table.groupby("id")["speaker"].nunique().max() > 1
    many = (table["speaker"] != UNLABELLED).any() and len(ids) > MIN_ROWS * ids.nunique()
    if not (alternate or many):
        raise sheet.error(
            table.index[again],
            f"the id {ids[again].iloc[0]} is repeated. Give each transcript its own id, or add a "
            "visit column. If the rows are turns, name who speaks with columns.speaker=HEADER, or "
            f"keep every word with chat.speaker={EVERYONE}.",
        )


def _refuse_single_words(sheet: Sheet, texts: pd.Series, header: str) -> None:
    several = texts[texts != ""].str.contains(r"\s")
    if len(several) >= MANY_ROWS and several.mean() < 0.02:
        raise UserError(
            f"{sheet.source} has one word a row under {sheet.headers[header]}, which does not show "
            "where utterances end. Give a row for each utterance, or name that column with "
            "columns.text=HEADER."
        )


def _refuse_restarts(sheet: Sheet, table: pd.DataFrame, numbering: list[str]) -> None:
    """A numbering that goes back to a number that it has used starts a second telling."""
    numbers = sheet.cells[numbering].apply(pd.to_numeric, errors="coerce")
    owners = [table[name] for name in ("id", "task", "speaker")]
    back = (numbers.groupby(owners).diff() < 0).any(axis=1)
    if (again := back & pd.concat([*owners, numbers], axis=1).duplicated()).any():
        raise sheet.error(
            table.index[again],
            f"{sheet.headers[numbering[0]]} starts again within one transcript. Remove any copy, "
            f"name the visits with columns.visit=HEADER, or join all with chat.gem={WHOLE_FILE}.",
        )


def _refuse_unnamed_speakers(sheet: Sheet, ids: pd.Series) -> None:
    """An examiner's label in a column that is not known as the speakers', the ids' included."""
    for name, typed in sheet.headers.items():
        labels = sheet.cells[name].unique()
        if 1 < len(labels) <= ids.nunique() + 10:
            roles = [role_of([label]) for label in labels if not label[-1:].isdigit()]
            if "other" in roles and (len(set(roles)) > 1 or len(roles) < len(labels)):
                raise UserError(
                    f"{sheet.source}: {typed} seems to say who speaks ({listing(labels, 4)}). Set "
                    f"{setting('columns.speaker', typed)}, or remove that column."
                )


def _tasks(sheet: Sheet, ids: pd.Series, reading: Reading) -> pd.Series:
    """Each row's task, from a column so named, or one that cuts transcripts into stretches."""
    tasks = pd.Series("", ids.index)
    names = (name for name in sheet.unused() if not _NUMBERING.fullmatch(name))
    for name in sorted(names, key=lambda name: not _TASK.fullmatch(name)):
        labels, tellings = sheet.cells[name], [ids, tasks]
        if is_named := bool(_TASK.fullmatch(name)):
            labels = labels.mask(labels == "").groupby(ids).ffill().fillna("")
        parts = labels.groupby(tellings).nunique()
        stretches = (labels != labels.groupby(tellings).shift()).sum()
        is_cut = parts.max() > 1 and stretches == parts.sum() <= len(ids) / MIN_ROWS
        is_first = (tasks == "").all()
        if not ((is_named and is_first) or (is_cut and (labels != "").all())):
            continue
        if parts.max() > 1 and reading.gem != WHOLE_FILE and not (reading.gem and is_first):
            header, one = sheet.headers[name], setting("chat.gem", max(labels, key=bool))
            choice = f" Choose one task, as in {one}." if is_first else ""
            raise UserError(
                f"{sheet.source}: a transcript's rows stand under more than one {header} "
                f"({listing(labels.unique(), 4)}).{choice} If they are visits, set "
                f"{setting('columns.visit', header)}. Or join them with chat.gem={WHOLE_FILE}."
            )
        sheet.use(name)
        tasks = labels if is_first else tasks
    return tasks


def _dialogue(rows: list[dict], reading: Reading) -> Dialogue:
    """One transcript's rows, in the table's order. Only those of the chosen task count."""
    first, tasks = rows[0], list(dict.fromkeys(row["task"] for row in rows if row["task"]))
    if tasks and reading.gem and (gem := gem_key(reading.gem)) != WHOLE_FILE:
        rows = [row for row in rows if gem_key(row["task"]) == gem]
    if not rows:
        problem = f"it has no task {reading.gem} (its tasks: {listing(tasks, 20)})"
        return Dialogue([], tasks=tasks, problem=problem)
    text, speakers = "\n".join(row["text"] for row in rows), {row["speaker"] for row in rows}
    if speakers == {UNLABELLED}:
        return replace(files.read_dialogue(text, "", reading, first["place"]), tasks=tasks)
    files.refuse_unreadable(text, first["place"])
    # A speaker who goes by the transcript's own id is its participant.
    own = {match_key(first[name]) for name in ("id", "person") if first[name]}
    names: dict[str, tuple[str, ...]] = {
        label: ("participant", label) for label in sorted(speakers) if match_key(label) in own
    }
    turns = [Turn(row["speaker"], plain_characters(row["text"])) for row in rows]
    return Dialogue(turns, "table of turns", names, tasks=tasks)
