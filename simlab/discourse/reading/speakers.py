"""Whose words are scored. The format or the user settles it, and otherwise it is a question."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PurePosixPath

import pandas as pd
import regex

from simlab.discourse.language import plain_characters
from simlab.discourse.reading.records import ALL, Dialogue, Reading, Turn
from simlab.errors import listing
from simlab.phrases import count
from simlab.questions import Option, Preview, Question, ask, stopping_once
from simlab.tables import Column, Source, match_key, read_table
from simlab.tables.writing import guard

#: The only labels that say by themselves whose words are scored.
PARTICIPANT = regex.compile(r"(?i)participant|patient|par")
YES, NO, SPEECH = "yes", "no", "speech"
MAX_TITLE = 30  # words
FILE = "speakers.csv"

Marks = dict[str, str]  # the user's answer for each of one file's labels, by `label_key`


@dataclass
class Choice:
    """One file, whose words in it are scored, and what leaves that open if anything does."""

    file: str
    dialogue: Dialogue  # every turn has a name, such as `(after Ann)` where it had no label
    marks: Marks
    own: list[str]
    doubt: str = ""


@lru_cache(maxsize=2**14)
def label_key(label: str) -> str:
    """The form in which labels are compared: `*PAR:` is `par`."""
    return match_key(plain_characters(label).strip("*[]: "))


def read_marks(source: Source | None, files: Sequence[str]) -> list[Marks]:
    """Each file's rows of the table `speakers`, which may leave out folders and extensions."""
    if source is None:
        return [{} for _ in files]
    scored = Column("scored", "label", required=False, blank=True, choices=(YES, NO, SPEECH))
    table = read_table(source, [Column("file"), Column("speaker"), scored])
    marks: dict[str, Marks] = defaultdict(dict)
    for row in table.fillna("").to_dict("records"):
        own = marks[match_key(row["file"].replace("\\", "/"))]
        own[label_key(row["speaker"])] = row.get("scored", YES)

    def of(path: PurePosixPath) -> Marks:
        ends = ("/".join(path.parts[start:]) for start in range(len(path.parts)))
        names = (match_key(name) for end in ends for name in (end, end.removesuffix(path.suffix)))
        return next((marks[name] for name in names if name in marks), {})

    return [of(PurePosixPath(file)) for file in files]


def named(dialogue: Dialogue, chosen: Sequence[str]) -> list[str]:
    """The speakers who go by the first of the `chosen` names that any does."""
    for key in map(label_key, chosen):
        labels = [label for label in dialogue.labels if label_key(label) == key]
        others = [label for label, own in dialogue.names.items() if key in map(label_key, own)]
        if labels or others:
            return labels or others
    return []


def choose(file: str, dialogue: Dialogue, marks: Marks, reading: Reading) -> Choice:
    """Decide whose words are scored, from the file, the keys and the user's `marks`."""
    if not (labels := dialogue.labels) or dialogue.problem:
        names = listing(sorted(dialogue.unsure))
        doubt = f"{names} recur as labels do. If they are labels, retype each as `Name: words`"
        return Choice(file, dialogue, {}, [""], doubt if dialogue.unsure and not labels else "")
    chosen = [reading.tier] if reading.tier and dialogue.unit == "interval" else reading.speakers
    whole, follows = _naming_every_turn(dialogue)
    if len(marks) == 1 < len(labels) + len(follows) and "" in marks.values():
        marks = dict.fromkeys(marks, YES)  # the file's other rows were deleted
    answers = {name: marks.get(label_key(name), "") for name in (*labels, *follows)}
    typed, rule = dialogue.typed and dialogue.unit == "utterance", reading.unlabelled
    if YES in answers.values() or all(answers[label] == NO for label in labels):
        own, doubt = [label for label in labels if answers[label] == YES], ""
        rule = rule or ("previous" if typed else "nobody")
    elif YES in marks.values():
        own, doubt = [], "it has none of the labels that speakers gives for it"
    elif list(map(label_key, chosen)) == [ALL]:
        own, doubt, rule = labels, "", "participant"
    elif rule == "participant" and follows and not labels[1:] and not chosen:
        own, doubt = list(filter(PARTICIPANT.fullmatch, labels)), ""
    else:
        own, doubt = _settled(dialogue, chosen, answers)
    for name, before in follows.items():
        ruled = rule == "participant" or (rule == "previous" and before in own)
        if answers[name] == YES or (ruled and not answers[name]):
            own = [*own, name]
        elif not (rule or answers[name] or (typed and not before and _is_title(whole, name))):
            doubt = doubt or "some of its speech has no label"
    return Choice(file, whole, marks, own, doubt)


def _naming_every_turn(dialogue: Dialogue) -> tuple[Dialogue, dict[str, str]]:
    """Name each turn that has no label, and say which label each such name follows."""
    turns, follows, before = [], {}, ""
    for turn in dialogue.turns:
        before = turn.speaker or before
        if not turn.speaker and turn.text.strip():
            turn = Turn(f"(after {before})" if before else "(no label)", *turn[1:])
            follows[turn.speaker] = before
        turns.append(turn)
    return replace(dialogue, turns=turns), follows


def _settled(dialogue: Dialogue, chosen: Sequence[str], answers: Marks) -> tuple[list[str], str]:
    """The participant's label, and any cause for doubt."""
    if not chosen and dialogue.participants is not None and len(dialogue.participants) < 2:
        return list(dialogue.participants), ""
    names = [*dialogue.labels, *(name for own in dialogue.names.values() for name in own)]
    in_full = list(filter(PARTICIPANT.fullmatch, names))
    own = named(dialogue, chosen or in_full)
    if chosen and not own:
        return [], f"it has no speaker {listing(chosen)}"
    if len(own) != 1 or answers[own[0]] == NO or (not chosen and len({*in_full} & {*answers}) > 1):
        return [], "no label says which speaker is the participant"
    order = [turn.speaker for turn in dialogue.turns if turn.speaker]
    first = [*order, *own].index(own[0])
    if dialogue.typed and not chosen and order.count(own[0]) == 1 and len(set(order[first:])) > 2:
        return [], f"{own[0]} has one line, which may be a heading"
    if longer := [s for s in dialogue.labels if s.startswith(f"{own[0]} ") and not answers[s]]:
        return own, f"{listing(longer, 4)} may or may not be {own[0]}"
    # A label that is first seen after the participant's may be something that they said.
    unsure = [s for s in dialogue.unsure if s not in order[: first + 1] and answers.get(s) == ""]
    if unsure and not (chosen and len(set(order)) == 2 and order.count(own[0]) > 1):
        return own, f"{listing(sorted(unsure), 4)} may or may not be another speaker"
    return own, ""


def _is_title(dialogue: Dialogue, name: str) -> bool:
    """Whether all that stands above two speakers' turns is a few words that end no sentence."""
    above = "".join(f"{turn.text}\n" for turn in dialogue.turns if turn.speaker == name)
    short = len(above.split()) <= MAX_TITLE and not regex.search(r"[.?!]\n", above)
    return short and sum(not label.startswith("(") for label in dialogue.labels) > 1


def ask_who_speaks(choices: Sequence[Choice], source: str) -> None:
    """Ask one question for all the files that are open, with a table to fill in."""
    if not (unsettled := [choice for choice in choices if choice.doubt]):
        return
    evidence = []
    for choice in unsettled[:3]:
        evidence.append(f"{choice.file}: {choice.doubt}.")
        evidence += [f"  {s}, {count(n, 'word')}: {said}" for _, s, n, said, _ in _rows(choice)[:8]]
    how = f"once its column scored has yes for the participant, and {SPEECH} for any false label"
    labels = Counter(label for choice in unsettled for label in choice.dialogue.labels)
    options = [Option("speakers", how, FILE)] if labels else []
    common = tuple(label for label, _ in labels.most_common(40) if not label.startswith("("))
    if not all(choice.own for choice in unsettled):
        tiers = all(choice.dialogue.unit == "interval" for choice in unsettled)
        key = "textgrid.tier" if tiers else "chat.speaker"
        options.append(Option(key, "to name the participant", choices=common, many=not tiers))
    if any(label.startswith("(") for label in labels):
        rules = ("nobody", "previous", "participant")
        options.append(Option("unlabelled", "to say whose unlabelled speech is", choices=rules))
    if any(choice.dialogue.typed and choice.dialogue.unsure for choice in unsettled):
        effect = "to list the true labels, or none; the rest are then spoken words"
        options.append(Option("labels", effect, choices=(*common, "none"), many=True))
    text = f"Whose words are scored? That is open in {count(len(unsettled), 'transcript')}."
    # Earlier answers are written again, and so are the rows of the run's other source.
    rows = [row for choice in choices if choice.doubt or choice.marks for row in _rows(choice)]
    table = pd.DataFrame(rows, columns=["file", "speaker", "words", "first_words", "scored"])
    with stopping_once() as gathered:
        before = gathered.files.get(FILE, "")
        written = table.map(guard).to_csv(index=False, header=not before, lineterminator="\n")
        ask(Question(source, text, tuple(options), tuple(evidence)), {FILE: before + written})


def _rows(choice: Choice) -> list[tuple[str, str, int, str, str]]:
    said: dict[str, list[str]] = {label: [] for label in choice.dialogue.labels}
    for turn in choice.dialogue.turns:
        said.get(turn.speaker, []).extend(turn.text.split())
    said |= {key: [] for key, mark in choice.marks.items() if mark == SPEECH}
    return [
        (choice.file, label, len(own), " ".join(own[:8]), choice.marks.get(label_key(label), ""))
        for label, own in said.items()
    ]


def preview(choices: Sequence[Choice], source: str, files: int = 20) -> Preview:
    """The turns of the first files, the open ones first, marked where they are scored."""
    shown = Preview(source, ["file", "speaker", "words"])
    for choice in sorted(choices, key=lambda choice: not choice.doubt)[:files]:
        for turn in [turn for turn in choice.dialogue.turns if turn.text][:200]:
            row = str(len(shown.rows) + 1)
            shown.rows[row] = [choice.file, turn.speaker, turn.text]
            if turn.speaker in choice.own:
                shown.marked.add(row)
    return shown
