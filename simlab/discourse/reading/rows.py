"""A table of transcripts, with a row for each, or for each turn or utterance."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from simlab.discourse.language import plain_characters
from simlab.discourse.reading import files
from simlab.discourse.reading.chat import WHOLE_FILE, gem_key
from simlab.discourse.reading.participants import HEADERS, headers_of, select_about
from simlab.discourse.reading.records import Reading
from simlab.discourse.reading.turns import EVERYONE, EXAMINER, UNLABELLED, Dialogue, Turn
from simlab.errors import UserError, listing
from simlab.questions import Option
from simlab.tables import Account, Column, Sheet, Source, fold, read_sheet
from simlab.tables.keys import where_key

MANY_ROWS = 50  # from here on, rows of one word each are not utterances
TELLING = 25  # words: a partner whose rows are this long tells the story too, and does not prompt

#: The headers of what puts a transcript's rows in order.
_ORDER = re.compile(
    r"(turn|utt|utterance|line|sentence)(_?(id|no\.?|nr|num|number|index|#))?"
    r"|(begin|start|end|onset|offset)(_?(time|ms|s))?|time_?stamp"
)


def read_rows(source: Source, reading: Reading) -> tuple[pd.DataFrame, Account]:
    """A row for each transcript: its id, person, visit, group and dialogue; and the account."""
    columns = {}
    for name in HEADERS:
        first, *others = headers_of(name, reading.columns)
        columns[name] = Column(first, required=name == "text", blank=True, aliases=tuple(others))
    sheet = read_sheet(source, columns.values(), reading.keys).where()
    if header := reading.columns.get("speaker"):
        sheet.require(header, "columns.speaker")
    said = sheet.select([columns["text"]]).iloc[:, 0].fillna("")
    order = [name for name in sheet.unused() if _ORDER.fullmatch(name)]
    table, speaker = _about(sheet, sheet.find(columns["speaker"]), bool(order), reading)
    table["text"] = said
    for name, found in (("speaker", speaker), ("task", sheet.find(columns["task"]))):
        column = Column(found or name, "label", blank=True)
        table[name] = sheet.select([column])[found].fillna("") if found else ""
    table["speaker"] = table["speaker"].str.strip("*[]: ")
    table["task"] = table["task"].mask(table["task"] == "").groupby(table["id"]).ffill().fillna("")
    if table["id"].is_unique:
        _ask_if_ids_number_turns(sheet, table)
        table["speaker"] = table["task"] = ""
    else:
        are_turns = order or sheet.find(columns["text"]) == "utterance" or reading.speakers
        _ask_about_pooled_rows(sheet, table, order, bool(are_turns), reading)
    rows: dict[str, list[dict]] = {}
    for number, row in table.to_dict("index").items():
        rows.setdefault(row["id"], []).append(row | {"place": f"{sheet.source}, row {number}"})
    dialogues = [_dialogue(own, reading) for own in rows.values()]
    return table.drop_duplicates("id").assign(dialogue=dialogues), sheet.account


def _about(
    sheet: Sheet, speaker: str | None, in_order: bool, reading: Reading
) -> tuple[pd.DataFrame, str | None]:
    """Each row's id, person, visit and group, and the header of the speakers."""
    if speaker and speaker != fold(reading.columns.get("id") or ""):
        sheet = replace(sheet, headers={n: h for n, h in sheet.headers.items() if n != speaker})
    takes_turns = in_order or (speaker and not sheet.cells[speaker].is_unique)
    if takes_turns and not any(map(sheet.has, headers_of("id", reading.columns))):
        cells = sheet.cells.assign(id=Path(sheet.source).stem)  # the file is one transcript
        sheet = replace(sheet, cells=cells, headers=sheet.headers | {"id": "id"})
    table = select_about(sheet, reading.columns)
    stated = table.drop(columns="id").replace("", None)
    if speaker:  # a turn may leave out what an earlier one gave
        stated["visit"] = stated["visit"].groupby(table["id"]).ffill()
    facts = stated.groupby([table["id"], stated["visit"].fillna("")])
    firsts = facts[["person", "group"]].transform("first")
    for name in ("person", "group"):
        if not (several := facts[name].transform("nunique") > 1).any():
            continue
        if name == "person" and not speaker and not reading.columns.get("person"):
            # The people within one recording are its speakers, as in ELAN's `participant`.
            speaker, firsts["person"] = next(filter(sheet.has, HEADERS["person"])), ""
        else:
            raise sheet.error(
                table.index[several],
                f"the id {table['id'][several].iloc[0]} is repeated, with more than one {name} "
                f"({listing(stated[name][several].dropna().unique(), 4)}). Give each transcript "
                "its own id, or if those are its speakers, set columns.speaker=HEADER.",
            )
    table = table.assign(**firsts, visit=stated["visit"]).fillna("")
    again = (table["visit"] != "") & (table.groupby("id")["visit"].transform("nunique") > 1)
    table.loc[again & (table["person"] == ""), "person"] = table["id"]
    table.loc[again, "id"] += "_visit" + table["visit"]
    return table, speaker


def _ask_if_ids_number_turns(sheet: Sheet, table: pd.DataFrame) -> None:
    speakers = table["speaker"]
    prompts = table["text"][
        speakers.duplicated(keep=False) & speakers.map(EXAMINER.fullmatch).notna()
    ]
    if speakers.nunique() > 1 and prompts.map(lambda text: len(text.split())).median() < TELLING:
        sheet.ask(
            f"{listing(speakers.unique(), 4)} take turns, but each row has its own id. If this is "
            "one transcript, remove the ids.",
            Option(
                "columns.id", "to tell the transcripts apart", choices=(*sheet.headers.values(),)
            ),
        )


def _ask_about_pooled_rows(
    sheet: Sheet, table: pd.DataFrame, order: list[str], are_turns: bool, reading: Reading
) -> None:
    """Rows that share an id are joined only when nothing could set them apart."""
    ids, worded = table["id"], table["text"][table["text"] != ""].str.contains(r"\s")
    if len(worded) >= MANY_ROWS and worded.mean() < 0.02:
        raise UserError(
            f"{sheet.source} has one word a row, which does not show where utterances end. Give a "
            "row for each utterance, or name that column with columns.text=HEADER."
        )
    roles = {"columns.id": "if each is a transcript", "columns.visit": "if they are visits"}
    if (table["speaker"] == UNLABELLED).all():
        roles["columns.speaker"] = "if it says who speaks"
    asked = False
    for name in (n for n in sheet.unused() if n not in order and n not in sheet.keys.ignored):
        cells, header = sheet.cells[name], sheet.headers[name]
        few = 5 if sheet.is_numeric(name) and not _in_stretches(cells) else 0.75 * len(cells)
        if cells.groupby(ids).nunique().max() > 1 and cells.nunique() <= min(
            few, 0.75 * len(cells)
        ):
            levels, asked = tuple(cells.unique()[:20]), True
            sheet.ask(
                f"A transcript's rows stand under more than one {header} ({listing(levels, 4)}).",
                *(Option(key, effect, header) for key, effect in roles.items()),
                Option(where_key(name), "to take one", choices=levels),
                sheet.keys.ignoring(header, effect="to join them"),
                name=name,
            )
    if not asked:
        _ask_if_rows_are_turns(sheet, table, order, are_turns, reading)


def _in_stretches(cells: pd.Series) -> bool:
    return 2 * (cells != cells.shift()).sum() <= len(cells)


def _ask_if_rows_are_turns(
    sheet: Sheet, table: pd.DataFrame, order: list[str], are_turns: bool, reading: Reading
) -> None:
    ids, headers = table["id"], tuple(sheet.headers.values())
    numbers = sheet.cells[order].apply(pd.to_numeric, errors="coerce")
    owners = [table[name] for name in ("id", "task", "speaker")]
    back = (numbers.groupby(owners).diff() < 0).any(axis=1) if order else False
    restarts = (back & pd.concat([*owners, numbers], axis=1).duplicated()).any()
    speakers = Option("columns.speaker", "to say who speaks", choices=headers)
    visits = Option("columns.visit", "to tell visits apart", choices=headers)
    labelled = (table["speaker"] != UNLABELLED).any()
    if restarts and reading.gem != WHOLE_FILE:
        text = f"{sheet.headers[order[0]]} starts again within one transcript. Remove any copy."
        sheet.ask(text, visits, Option("chat.gem", "to join all the rows", WHOLE_FILE))
    elif not labelled and any(map(EXAMINER.fullmatch, ids.unique())):
        sheet.ask(f"The ids ({listing(ids.unique(), 4)}) seem to say who speaks.", speakers)
    elif not (are_turns or labelled):
        text = f"the id {ids[ids.duplicated()].iloc[0]} is repeated. Are its rows visits, or turns?"
        sheet.ask(text, visits, speakers, Option("chat.speaker", "to keep every word", EVERYONE))


def _dialogue(rows: list[dict], reading: Reading) -> Dialogue:
    """One transcript's rows, in the table's order. Only those of the chosen task count."""
    place, tasks = rows[0]["place"], list(dict.fromkeys(row["task"] for row in rows if row["task"]))
    if tasks and reading.gem and (gem := gem_key(reading.gem)) != WHOLE_FILE:
        rows = [row for row in rows if gem_key(row["task"]) == gem]
    if not rows:
        problem = f"it has no task {reading.gem} (its tasks: {listing(tasks, 20)})"
        return Dialogue([], tasks=tasks, problem=problem)
    text = "\n".join(row["text"] for row in rows)
    if not any(row["speaker"] for row in rows):
        dialogue = files.read_dialogue(text, files.PLAIN, reading, place) or Dialogue([])
        return replace(dialogue, tasks=tasks or dialogue.tasks)
    files.refuse_garbled(text, place)
    turns = [Turn(row["speaker"], plain_characters(row["text"])) for row in rows]
    return Dialogue(turns, format="table of turns", tasks=tasks)
