"""A table of transcripts, with a row for each, or for each turn or utterance."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from simlab.discourse.language import plain_characters
from simlab.discourse.reading import files
from simlab.discourse.reading.chat import lacks_task
from simlab.discourse.reading.lines import EXAMINER
from simlab.discourse.reading.names import Identity, identify_files, identify_rows
from simlab.discourse.reading.participants import HEADERS, headers_of, select_about
from simlab.discourse.reading.records import ALL, Dialogue, Format, Reading, Turn
from simlab.discourse.reading.speakers import label_key
from simlab.errors import UserError, listing
from simlab.questions import Option
from simlab.tables import Account, Column, Sheet, Source, fold, read_sheet, read_text
from simlab.tables.keys import where_key

MANY_ROWS = 50  # from here on, rows of one word each are not utterances
TELLING = 25  # words: a partner whose rows are this long tells the story too, and does not prompt

#: The headers of what puts a transcript's rows in order.
_ORDER = re.compile(
    r"(turn|utt|utterance|line|sentence)(_?(id|no\.?|nr|num|number|index|#))?"
    r"|(begin|start|end|onset|offset)(_?(time|ms|s))?|time_?stamp"
)


def is_table(path: Path, reading: Reading) -> bool:
    """Whether a path is a table of transcripts, or a folder of nothing but tables."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a folder of transcripts or a table of them.")
    if path.is_dir():
        paths = files.walk(path)
        tables = any(file.suffix.lower() in files.TABLES for file in paths)
        return tables and not any(files.format_of(file, reading) for file in paths)
    if path.suffix.lower() != ".txt":
        other = path.suffix.lower() in files.RECORDINGS + files.OTHER_DOCUMENTS
        return not (other or files.format_of(path, reading))
    # Excel saves tab-separated tables as .txt.
    cells = {fold(cell) for cell in read_text(path).partition("\n")[0].split("\t")}
    texts = filter(None, (reading.columns.get("text"), "text", "transcript"))
    return all(cells & set(map(fold, own)) for own in (headers_of("id", reading.columns), texts))


def read_rows(source: Source, reading: Reading) -> tuple[dict, list[Identity], Account]:
    """Each transcript's `Dialogue` by its id, who each one is, and the table's account."""
    columns = {}
    for name in HEADERS:
        first, *others = headers_of(name, reading.columns)
        columns[name] = Column(first, required=name == "text", blank=True, aliases=tuple(others))
    sheet = read_sheet(source, columns.values(), reading.keys).where()
    if header := reading.columns.get("speaker"):
        sheet.require(header, "columns.speaker")
    order = [name for name in sheet.unused() if _ORDER.fullmatch(name)]
    table, speaker = _about(sheet, sheet.find(columns["speaker"]), bool(order), reading)
    table["text"] = sheet.select([columns["text"]]).iloc[:, 0].fillna("")
    for name, found in (("speaker", speaker), ("task", sheet.find(columns["task"]))):
        table[name] = sheet.select([Column(found, "label", blank=True)])[found] if found else None
    table = table.assign(task=table.groupby("id")["task"].ffill()).fillna("")
    if not table["id"].is_unique:
        _ask_about_rows(sheet, table, order, reading)
    else:
        prompts = table["text"][table["speaker"].map(EXAMINER.fullmatch).notna()].str.count(" ")
        if 1 < len(prompts) < len(table) and prompts.median() < TELLING:
            ids = Option("columns.id", "to name other ids", choices=tuple(sheet.headers.values()))
            sheet.ask("People take turns, but each row has its own id. Remove such ids.", ids)
        table["speaker"] = table["task"] = ""
    rows: dict[str, list[dict]] = {}
    for number, row in table.to_dict("index").items():
        rows.setdefault(row["id"], []).append(row | {"place": f"{sheet.source}, row {number}"})
    if sheet.account.parts.keys() >= rows.keys():  # a folder, with a table for each transcript
        people = identify_files(rows, reading.names)
    else:
        people = identify_rows({id: own[0]["group"] for id, own in rows.items()}, reading.names)
    for who, (row, *_) in zip(people, rows.values(), strict=True):
        if row["person"]:
            who.person, who.alternative = row["person"], None
        who.visit, who.group = row["visit"] or who.visit, who.group or row["group"]
    return {id: _dialogue(own, reading) for id, own in rows.items()}, people, sheet.account


def _about(sheet: Sheet, speaker: str | None, in_order: bool, reading: Reading) -> tuple:
    """Each row's id, person, visit and group, and the header of the speakers."""
    if speaker and speaker != fold(reading.columns.get("id") or ""):
        sheet = replace(sheet, headers={n: h for n, h in sheet.headers.items() if n != speaker})
    takes_turns = in_order or (speaker and not sheet.cells[speaker].is_unique)
    if takes_turns and not any(map(sheet.has, headers_of("id", reading.columns))):
        cells = sheet.cells.assign(id=Path(sheet.source).stem)  # the file is one transcript
        sheet = replace(sheet, cells=cells, headers=sheet.headers | {"id": "id"})
    table = select_about(sheet, reading.columns).replace("", None)
    if speaker:  # a turn may leave out what an earlier one gave
        table["visit"] = table.groupby("id")["visit"].ffill()
    facts = table.groupby(["id", "visit"], dropna=False)[["person", "group"]]
    several, firsts = facts.transform("nunique") > 1, facts.transform("first")
    if several["person"].any() and not (speaker or reading.columns.get("person")):
        # The people within one recording are its speakers, as in ELAN's `participant`.
        speaker, firsts["person"] = next(filter(sheet.has, HEADERS["person"])), ""
        several["person"] = False
    for name in several.columns[several.any()]:
        fault = f"an id has more than one {name} ({listing(table[name].dropna().unique(), 4)})."
        remedy = "Give each transcript its own id, or if those speak, set columns.speaker=HEADER."
        raise sheet.error(table.index[several[name]], f"{fault} {remedy}")
    again = table["visit"].notna() & (table.groupby("id")["visit"].transform("nunique") > 1)
    table = table.assign(**firsts).fillna("")
    table.loc[again & (table["person"] == ""), "person"] = table["id"]
    table.loc[again, "id"] += "_visit" + table["visit"]
    return table, speaker


def _ask_about_rows(sheet: Sheet, table: pd.DataFrame, order: list[str], reading: Reading) -> None:
    """Rows that share an id are joined only when nothing could set them apart."""
    ids, words = table["id"], table["text"].str.count(r"\S+")
    if (words > 0).sum() >= MANY_ROWS and (words > 1).mean() < 0.02:
        remedy = "Give a row for each utterance, or name that column with columns.text=HEADER."
        raise UserError(f"{sheet.source} has one word a row, and so no utterances. {remedy}")
    roles = {"columns.id": "if each is a transcript", "columns.visit": "if they are visits"}
    if not (labelled := table["speaker"].any()):
        roles["columns.speaker"] = "if it says who speaks"
    others = sheet.cells[[n for n in sheet.unused() if n not in {*order, *sheet.keys.ignored}]]
    dividing = (others.groupby(ids).nunique().max() > 1) & (others.nunique() <= 0.75 * len(ids))
    for name in others.columns[dividing]:
        header, levels = sheet.headers[name], tuple(others[name].unique()[:20])
        options = [Option(key, effect, header) for key, effect in roles.items()]
        options.append(Option(where_key(name), "to take one", choices=levels))
        text = f"A transcript's rows stand under more than one {header} ({listing(levels, 4)})."
        sheet.ask(text, *options, sheet.keys.ignoring(header, effect="to join them"), name=name)
    places = pd.concat([table[["id", "task", "speaker"]], sheet.cells[order]], axis=1)
    numbered = order and not places[sheet.cells[order].any(axis=1)].duplicated().any()
    turns = labelled or numbered or sheet.has("utterance") or reading.speakers
    doubtful = not turns or (order and not numbered) or any(map(EXAMINER.fullmatch, ids.unique()))
    if doubtful and not dividing.any() and ALL not in (reading.gem, *reading.speakers):
        options = [Option(*role, choices=tuple(sheet.headers.values())) for role in roles.items()]
        text = f"the id {ids[ids.duplicated()].iloc[0]} is repeated. What sets its rows apart?"
        sheet.ask(
            text, *options, Option("chat.gem" if order else "chat.speaker", "to join them", ALL)
        )


def _dialogue(rows: list[dict], reading: Reading) -> Dialogue:
    """One transcript's rows, in the table's order. Only those of the chosen task count."""
    place, tasks = rows[0]["place"], list(dict.fromkeys(row["task"] for row in rows if row["task"]))
    if tasks and reading.gem not in (None, ALL):
        rows = [row for row in rows if label_key(row["task"]) == label_key(reading.gem)]
    if not rows:
        return Dialogue([], tasks=tasks, problem=lacks_task(reading, tasks))
    turns = [Turn(row["speaker"].strip("*[]: "), plain_characters(row["text"])) for row in rows]
    table = Format("table of turns", (), lambda *_: Dialogue(turns))
    format = table if any(turn.speaker for turn in turns) else files.PLAIN
    dialogue = files.read_dialogue("\n".join(row["text"] for row in rows), format, reading, place)
    return replace(dialogue, tasks=tasks or dialogue.tasks) if dialogue else Dialogue([])
