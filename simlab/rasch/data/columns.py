"""The columns of a table of responses: which plays each role, and whether it is long or wide."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from simlab.errors import listing
from simlab.questions import OpenQuestions, Option, Question, ask
from simlab.rasch.data.tidy import MAX_TRIALS
from simlab.tables import Column, Sheet, fold
from simlab.tables.columns import as_number, is_single_answer
from simlab.tables.keys import alternatives
from simlab.tables.participants import LOOSE_PERSON_HEADERS, PERSON_HEADERS
from simlab.tables.sheet import FILE, SHEET
from simlab.tables.visits import VISIT_HEADER

PERSON = Column("person", "label", aliases=PERSON_HEADERS[1:])
ITEM = Column("item", "label", aliases=("sentence_type",))
CORRECT = Column("correct", "count", blank=True, aliases=("score",))
TRIALS = Column("trials", "count", required=False, blank=True, maximum=MAX_TRIALS)
SCORE = Column("score", "count", required=False, blank=True, suspect_nines=True)
VISIT, TASK, SENTENCE_GROUP, TRIAL = (
    Column(name, "label", required=False) for name in ("visit", "task", "sentence_group", "trial")
)
LABELS = (PERSON, VISIT, TASK, ITEM, SENTENCE_GROUP)
COLUMNS = (PERSON, ITEM, CORRECT, TRIALS, SCORE, VISIT, TASK, SENTENCE_GROUP, TRIAL)
AS_WIDE = Option("items", "if rows are people and columns items; transpose the reverse", many=True)

_LIKELY = {
    "item": re.compile(r"cond(ition)?|.*(type|structure)|item.*|target|word|picture|stim(ulus)?"),
    "correct": re.compile(r"(.*[\W_])?(acc(uracy)?|corr(ect)?|score)"),
}


class Scoring(NamedTuple):
    """What the user said of the answers, as the arguments of `read_responses` have it."""

    trials: int | None
    ordinal: bool
    lowest_score: int | None
    items: Sequence[str]
    known_items: Sequence[str]


def with_people(parts: Sequence[Sheet], items: Sequence[str]) -> list[Sheet]:
    """The files or sheets with their column `person`. One that has none is one person."""
    if "person" in parts[0].keys.named:
        return list(parts)
    named = [_with_person(part, {*map(fold, alternatives(items))}) for part in parts]
    header, ids = named[0].headers["person"], [set(part.cells["person"]) - {""} for part in named]
    recurring = sum(map(len, ids)) > len(set().union(*ids))
    if fold(header) in LOOSE_PERSON_HEADERS and recurring and min(map(len, ids)) > 1:
        text = f"{header} has several values in each file, and they recur across files. Whose?"
        options = (
            Option("columns.person", "if it names people", header),
            parts[0].keys.ignoring(header, effect="if each file is one person"),
        )
        raise OpenQuestions([Question(parts[0].source, text, options, header=header)])
    # Files that are called P01_pre and P01_post are hardly two people.
    stems = [re.split(r"[\W_]+", min(own)) for own in ids if header == "[file]"]
    firsts = [next((w for w in own if not all(w in s for s in stems)), "") for own in stems]
    if len(set(firsts)) < len(set(map(tuple, stems))) and not parts[0].is_selected(FILE):
        text = f"Some of {listing(map(min, ids), 4)} start alike. Is each file another person? If "
        text += "they are visits, give each a folder, with files that are named for the people."
        parts[0].ask(text, Option("where.file", "to keep some files, or * for all", many=True))
    return named


def _with_person(part: Sheet, items: set[str]) -> Sheet:
    found = [name for name in PERSON_HEADERS if part.find(Column(name)) and name not in items]
    if len(found) > 1 and found[0] in LOOSE_PERSON_HEADERS:
        combinations = part.cells[found].drop_duplicates()
        if (combinations.nunique() < len(combinations)).any():
            headers = tuple(part.headers[name] for name in found)
            text = f"The person could be in any of the columns {listing(headers)}. Which is it?"
            option = Option("columns.person", "to name it", choices=headers)
            raise OpenQuestions([Question(part.source, text, (option,))])
    if found:
        return part.with_roles({"person": found[0]})
    origins = [name for name in (FILE, SHEET) if part.has(name) and name not in part.unused()]
    if not (origins or (not items and _lists_items_once(part))):
        alone = Option("columns.person", "if the whole file is one person's", FILE)
        raise OpenQuestions([part.which_column("person", alone)])
    stem = part.cells[origins[0]].iloc[0] if origins else part.source
    stem = stem if origins[:1] == [SHEET] else Path(stem).stem
    cells, typed = part.cells.assign(person=stem), part.headers | {"person": "[file]"}
    return replace(part, cells=cells, headers=typed).with_roles({"person": "person"})


def _lists_items_once(part: Sheet) -> bool:
    """Whether no item repeats. If none is named, whether answers stand beside one list of names."""
    item, *others = (part.find(column) for column in (ITEM, VISIT, TASK))
    if item is None and part.find(Column("correct")) and len(part.headers) < 4:
        return any(part.cells[name].is_unique and not part.is_numeric(name) for name in part.cells)
    return bool(item) and not part.cells[[item, *filter(None, others)]].duplicated().any()


def with_roles(sheet: Sheet, scoring: Scoring, items: Sequence[str]) -> Sheet:
    """The table with each column that plays a role under the role's name.

    A long table then has the roles item and correct, and a wide one has neither. The `items` are
    the folded headers that the user gave as a wide table's.
    """
    named = sheet.keys.named
    found = {c.name: sheet.find(c) for c in (ITEM, CORRECT, TRIALS, VISIT, TASK, SENTENCE_GROUP)}
    trial = fold(named.get("trial", ""))
    if not found["item"] and trial in (ITEM.name, *ITEM.aliases):  # one column may be both
        found["item"] = trial
    if scoring.ordinal and "correct" not in named:
        found["correct"] = sheet.find(SCORE) or found["correct"]
    if scoring.items:
        found |= {"item": None, "correct": None}
    elif not found["item"] and found["correct"] == "score":  # a wide table may have one
        found["correct"] = None
    roles = {role: name for role, name in found.items() if name and role not in named}
    for role, name in list(roles.items()):
        if name in items or _may_be_item(sheet, name, scoring):
            del roles[role]
        elif role not in ("item", "correct") and sheet.is_missing(name).all():  # as in a template
            sheet.note(roles.pop(role), "empty")
        elif role not in ("item", "correct") and name in sheet.faults:
            text = sheet.faults[roles.pop(role)]
            ask(Question("", text, (sheet.keys.ignoring(name),), header=sheet.headers[name]))
    if roles.get("item") == "item" and sheet.find(Column("sentence_type")):
        option = Option("columns.item", "to choose", choices=("sentence_type", "item"))
        sheet.ask("It has both item and sentence_type. Which one has a difficulty?", option)
        roles["item"] = "sentence_type"
    sheet = sheet.with_roles(roles)
    if "correct" in roles:  # which may hold the answer that would be correct, such as yes
        rivals = filter(_LIKELY["correct"].fullmatch, sheet.unused())
        for name in (n for n in rivals if _is_binary(sheet, n) and _disagree(sheet, n)):
            headers = (sheet.headers["correct"], sheet.headers[name])
            text = f"{' and '.join(headers)} differ. Which says whether the answer was right?"
            sheet.ask(text, Option("columns.correct", "to name it", choices=headers))
    return sheet if scoring.items or not _seems_long(sheet) else _with_item_and_answer(sheet)


def _may_be_item(sheet: Sheet, name: str, scoring: Scoring) -> bool:
    """Whether a documented header, where each person has one row, stands over possible scores."""
    if not sheet.cells["person"].is_unique or (sheet.has("item") and sheet.has("correct")):
        return False
    values = sheet.filled(name).map(as_number)
    top = scoring.trials or (9 if scoring.ordinal and name != "trials" else 1)
    return values.nunique() > 1 and bool((values <= top).all())


def _seems_long(sheet: Sheet) -> bool:
    """Whether a table has item or correct, or so many rows for a person that it must lack them."""
    if {"item", "correct"} & sheet.keys.named.keys():
        return True
    visits = filter(VISIT_HEADER.fullmatch, sheet.headers)
    sitting = dict.fromkeys(["person", *filter(sheet.has, ["task"]), *visits, *sheet.pooled])
    rows = sheet.cells[[*filter(sheet.has, sitting)]].value_counts().median()
    numeric = (name for name in sheet.unused() if sheet.is_numeric(name) or _is_binary(sheet, name))
    return bool(rows > 4 or (rows > 1 and len(list(numeric)) < 2))


def _with_item_and_answer(sheet: Sheet) -> Sheet:
    """Ask for those that are lacking, and read on with the likeliest to find other questions."""
    for role in ("correct", "item"):
        if role in sheet.keys.named:
            continue
        own = sheet.cells.groupby("person")
        varied = [name for name in sheet.unused() if own[name].nunique().max() > 1]
        possible = [name for name in varied if _is_binary(sheet, name) == (role == "correct")]
        likely = list(filter(_LIKELY[role].fullmatch, possible))
        ask(sheet.which_column(role, AS_WIDE, likely=likely))
        if possible:
            sheet = sheet.with_roles({role: (likely or possible)[0]})
    if not {"item", "correct"} <= sheet.keys.named.keys():
        raise OpenQuestions([])
    return sheet


def _disagree(sheet: Sheet, name: str) -> bool:
    pairs = sheet.cells[["correct", name]].drop_duplicates().map(as_number)
    return bool((pairs.sum(axis=1, skipna=False) == 1).any())


def _is_binary(sheet: Sheet, name: str) -> bool:
    return all(map(is_single_answer, sheet.filled(name).unique()))
