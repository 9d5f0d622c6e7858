"""Whose words are scored. The format or the user settles it, and otherwise it is a question."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import pandas as pd

from simlab.discourse.reading.records import Reading
from simlab.discourse.reading.turns import EVERYONE, PARTICIPANT, Dialogue, Turn
from simlab.errors import listing
from simlab.phrases import count
from simlab.questions import Option, Preview, Question, ask, stopping_once
from simlab.tables import Column, Source, match_key, read_sheet
from simlab.tables.writing import guard

NO_LABEL = "(no label)"
YES, NO, SPEECH = "yes", "no", "speech"
MAX_TITLE = 30  # words
FILE = "speakers.csv"

Marks = dict[str, str]  # the user's answer for each of one file's labels, by `match_key`


@dataclass
class Choice:
    """One file, whose words in it are scored, and what leaves that open if anything does."""

    file: str
    dialogue: Dialogue  # every turn has a name, such as `(after Ann)` where it had no label
    marks: Marks
    own: list[str]
    speaker: str = ""  # as the report gives it
    doubt: str = ""


def read_marks(source: Source | None, files: Sequence[str]) -> list[Marks]:
    """Each file's rows of the table `speakers`, which may leave out folders and extensions."""
    if source is None:
        return [{} for _ in files]
    answers = Column("scored", "label", required=False, blank=True, choices=(YES, NO, SPEECH))
    columns = [Column("file"), Column("speaker"), answers]
    table = read_sheet(source, columns).select(columns)
    marks: dict[str, Marks] = defaultdict(dict)
    scored = table["scored"].fillna("") if "scored" in table else [YES] * len(table)
    for file, label, mark in zip(table["file"], table["speaker"], scored, strict=True):
        marks[match_key(file.replace("\\", "/"))][match_key(label)] = mark

    def own(path: PurePosixPath) -> Marks:
        ends = ("/".join(path.parts[start:]) for start in range(len(path.parts)))
        names = (match_key(name) for end in ends for name in (end, end.removesuffix(path.suffix)))
        return next((marks[name] for name in names if name in marks), {})

    return [own(PurePosixPath(file)) for file in files]


def named(dialogue: Dialogue, chosen: Sequence[str]) -> list[str]:
    """The speakers who go by the first of the `chosen` names that any does."""
    for key in (match_key(name.strip("*[]: ")) for name in chosen):
        labels = [label for label in dialogue.labels if match_key(label) == key]
        others = [label for label, own in dialogue.names.items() if key in map(match_key, own)]
        if labels or others:
            return labels or others
    return []


def choose(
    file: str, dialogue: Dialogue, chosen: Sequence[str], marks: Marks, reading: Reading
) -> Choice:
    """Decide whose words are scored, from the file, the `chosen` names and the user's `marks`."""
    labels = dialogue.labels
    if not labels or dialogue.problem:
        return Choice(file, dialogue, {}, [""])
    whole, follows = _naming_every_turn(dialogue)
    if len(marks) == 1 < len(labels) + len(follows) and "" in marks.values():
        marks = dict.fromkeys(marks, YES)  # the file's other rows were deleted
    answers = {name: marks.get(match_key(name), "") for name in (*labels, *follows)}
    answered = YES in answers.values() or all(answers[label] == NO for label in labels)
    if answered:
        own, doubt = [label for label in labels if answers[label] == YES], ""
    elif YES in marks.values():
        own, doubt = [], "it has none of the labels that speakers gives for it"
    elif list(map(match_key, chosen)) == [EVERYONE]:
        return Choice(file, whole, marks, [*labels, *follows], ", ".join(labels))
    elif reading.unlabelled == "participant" and follows and not labels[1:] and not chosen:
        return Choice(file, whole, marks, [*follows, *_by_label(dialogue)], NO_LABEL)
    else:
        own, doubt = _settled(dialogue, chosen, answers, reading)
    # A typed turn runs until the next label. A caption or a table's row stands by itself.
    runs_on = dialogue.typed and dialogue.unit == "utterance"
    speakers = list(own)
    for name, before in follows.items():
        rule = "previous" if runs_on and before else reading.unlabelled
        if answers[name] == YES or (
            not answers[name] and (rule == "participant" or (rule == "previous" and before in own))
        ):
            own.append(name)
        elif not (rule or answers[name] or answered or _is_title(dialogue)):
            doubt = doubt or "some of its speech has no label"
    shown = speakers + [name for name in own if follows.get(name, name) not in speakers]
    return Choice(file, whole, marks, own, ", ".join(shown), doubt)


def _naming_every_turn(dialogue: Dialogue) -> tuple[Dialogue, dict[str, str]]:
    """Name each turn that has no label, and say which label each such name follows."""
    turns, follows, before = [], {}, ""
    for turn in dialogue.turns:
        before = turn.speaker or before
        if not turn.speaker and turn.text.strip():
            turn = Turn(f"(after {before})" if before else NO_LABEL, *turn[1:])
            follows[turn.speaker] = before
        turns.append(turn)
    return replace(dialogue, turns=turns), follows


def _by_label(dialogue: Dialogue) -> list[str]:
    exact = list(filter(PARTICIPANT.fullmatch, dialogue.labels))
    return exact or [s for s, own in dialogue.names.items() if any(map(PARTICIPANT.fullmatch, own))]


def _settled(
    dialogue: Dialogue, chosen: Sequence[str], answers: dict[str, str], reading: Reading
) -> tuple[list[str], str]:
    """The participant's label, and any cause for doubt."""
    if not chosen and dialogue.participants is not None and len(dialogue.participants) < 2:
        return list(dialogue.participants), ""
    own = named(dialogue, chosen) if chosen else _by_label(dialogue)
    if chosen and not own:
        return [], f"it has no speaker {listing(chosen)}"
    if len(own) != 1 or answers[own[0]] == NO:
        return [], "no label says which speaker is the participant"
    speakers = [turn.speaker for turn in dialogue.turns if turn.speaker]
    later = speakers[speakers.index(own[0]) :] if own[0] in speakers else []
    earlier = speakers[: len(speakers) - len(later)]
    if dialogue.typed and not chosen and later.count(own[0]) == 1 and len(set(later)) > 2:
        return own, f"{own[0]} has one line, which may be a heading"
    unsure = [s for s in dialogue.unsure if s in later[1:] and s not in earlier and not answers[s]]
    if (unsure := [label for label in unsure if label not in own]) and not reading.labels:
        return own, f"{listing(unsure, 4)} may be another speaker, or words that were said"
    return own, ""


def _is_title(dialogue: Dialogue) -> bool:
    """Whether all that stands above a typed dialogue is a few words that end no sentence."""
    first = next(n for n, turn in enumerate(dialogue.turns) if turn.speaker)
    above = [turn.text for turn in dialogue.turns[:first]]
    return (
        dialogue.typed
        and dialogue.unit == "utterance"
        and len(dialogue.labels) > 1
        and len(" ".join(above).split()) <= MAX_TITLE
        and not any(text.endswith((".", "?", "!")) for text in above)
    )


def ask_who_speaks(choices: Sequence[Choice], source: str) -> None:
    """Ask one question for all the files that are open, with a table to fill in."""
    if not (unsettled := [choice for choice in choices if choice.doubt]):
        return
    evidence = []
    for choice in unsettled[:3]:
        evidence.append(f"{choice.file}: {choice.doubt}.")
        evidence += [f"  {s}, {count(n, 'word')}: {said}" for _, s, n, said, _ in _rows(choice)[:8]]
    how = f"once its column scored has yes for the participant, and {SPEECH} for any false label"
    options = [Option("speakers", how, FILE)]
    doubts = " ".join(choice.doubt for choice in unsettled)
    labels = Counter(s for c in unsettled for s in c.dialogue.labels if not s.startswith("("))
    common = tuple(label for label, _ in labels.most_common(40))
    tiers = all(choice.dialogue.unit == "interval" for choice in unsettled)
    if not all(choice.own for choice in unsettled) or "heading" in doubts:
        key = "textgrid.tier" if tiers else "chat.speaker"
        options.append(Option(key, "to name the participant", choices=common, many=not tiers))
    if any(label.startswith("(") for c in unsettled for label in c.dialogue.labels):
        rules = ("nobody", "previous", "participant")
        options.append(Option("unlabelled", "to say whose unlabelled speech is", choices=rules))
    if any(choice.dialogue.unsure for choice in unsettled):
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
    marks = dict(choice.marks)
    rows = [
        (choice.file, label, len(words), " ".join(words[:8]), marks.pop(match_key(label), ""))
        for label, words in said.items()
    ]
    return rows + [(choice.file, key, 0, "", mark) for key, mark in marks.items() if mark == SPEECH]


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
