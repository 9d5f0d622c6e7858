"""Transcripts from a folder, a file or a table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import pandas as pd

from simlab.discourse.language import (
    DOTLESS_I,
    FILLERS,
    check_language,
    detect_language,
    language_code,
)
from simlab.discourse.ngram.corpus import regular
from simlab.discourse.reading import files, speakers
from simlab.discourse.reading.chat import WHOLE_FILE, gem_key
from simlab.discourse.reading.cleaning import EVENT, OTHER_SPEAKER, Speech, clean_dialogue, tidy
from simlab.discourse.reading.names import Identity, identify_files, identify_rows, name_pattern
from simlab.discourse.reading.participants import headers_of
from simlab.discourse.reading.plain import TOKENISED, label_turns, read_plain
from simlab.discourse.reading.records import Reading, Transcript
from simlab.discourse.reading.rows import read_rows
from simlab.discourse.reading.speakers import Choice, ask_who_speaks, choose
from simlab.discourse.reading.timing import timing
from simlab.discourse.reading.turns import EVERYONE, Dialogue
from simlab.errors import UserError, listing
from simlab.questions import Option, Question, ask, stopping_once
from simlab.tables import Account, Source, fold, read_text

SPEAKER, GEM, TIER, NAMES = KEYS = ("chat.speaker", "chat.gem", "textgrid.tier", "names")


@dataclass(frozen=True)
class Samples:
    """The transcripts of one source, and what became of the rest of it."""

    transcripts: list[Transcript]
    account: Account | None = None  # of a table
    unread: dict[str, str] = field(default_factory=dict)  # a folder's other files, and why
    keys_used: Collection[str] = ()  # those of `KEYS` that selected something


class _Entry(NamedTuple):
    who: Identity
    dialogue: Dialogue
    file: str  # its path within the source, or its id in a table


def read_transcripts(source: Source, reading: Reading | None = None) -> list[Transcript]:
    """Read and clean transcripts.

    Args:
        source: A folder (its sub-folders are groups), one file, or a table with id and text.
            With a column speaker, a table may have a row for each turn.
        reading: Whose words to take, and how to clean them.

    Returns:
        A transcript for each file, or for each id and visit of a table.

    Raises:
        OpenQuestions: If neither the files nor `reading` settle whose words are scored.
    """
    return read_samples(source, reading or Reading()).transcripts


def clean_text(text: str, speakers: Sequence[str] = (), source: str = "the text") -> Speech:
    """Clean plain text, which may use the paper's notation and label its speakers' turns.

    Args:
        text: An utterance ends at a line's end, a full stop, a question or an exclamation mark.
        speakers: The label to keep, unless that is `Participant`, `Patient` or `PAR`.
        source: The text's name, for messages.

    Returns:
        The words, with the fillers still among them.
    """
    reading = Reading(speakers=speakers)
    [dialogue] = label_turns([read_plain(text, reading)], [{}], reading)
    choice = choose(source, dialogue, speakers, {}, reading)
    ask_who_speaks([choice], source)
    return clean_dialogue(choice.dialogue, choice.own)


def read_samples(
    source: Source, reading: Reading, optional: Collection[str] = (), prefix: str = ""
) -> Samples:
    """Read transcripts, with an account of what was passed over.

    Within `simlab.questions.stopping_once`, the turns of the first files are added to the block's
    previews, and are marked where they are scored.

    Args:
        source: As for `read_transcripts`.
        reading: As for `read_transcripts`.
        optional: Those of `KEYS` that were given for another source, and may select nothing here.
        prefix: What sets this source's files apart from another's in the table of speakers.

    Returns:
        The transcripts and the account.
    """
    if reading.language is not None:
        check_language(reading.language)
    place = "the data frame" if isinstance(source, pd.DataFrame) else str(source)
    with stopping_once() as gathered:
        account, unread = None, dict[str, str]()
        if isinstance(source, pd.DataFrame) or _is_table(Path(source), reading):
            entries, account = _table(source, reading)
        else:
            entries, unread = _files(Path(source), reading)
        marks = speakers.read_marks(reading.speaker_table, [prefix + e.file for e in entries])
        dialogues = label_turns([entry.dialogue for entry in entries], marks, reading)
        entries = [e._replace(dialogue=d) for e, d in zip(entries, dialogues, strict=True)]
        idle = _idle_keys(entries, reading, optional, place)
        if GEM in idle and any(dialogue.problem for dialogue in dialogues):
            again = read_samples(source, replace(reading, gem=None), optional, prefix)
            marked = [replace(t, ignored_keys=(*t.ignored_keys, GEM)) for t in again.transcripts]
            return replace(again, transcripts=marked)
        choices = [
            choose(prefix + file, dialogue, _chosen(dialogue, reading, idle), own, reading)
            for (_, dialogue, file), own in zip(entries, marks, strict=True)
        ]
        gathered.previews.append(speakers.preview(choices, place))
        ask_who_speaks(choices, place)
        _ask_which_task(choices, reading, place)
        used = {key for key, value in _keys(reading).items() if value and key not in idle}
        return Samples(_transcripts(entries, choices, reading, idle), account, unread, used)


def _is_table(path: Path, reading: Reading) -> bool:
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


def _table(source: Source, reading: Reading) -> tuple[list[_Entry], Account]:
    table, account = read_rows(source, reading)
    entries = []
    if account.parts.keys() >= {*table["id"]}:  # a folder, with a table for each transcript
        named = identify_files([*map(PurePosixPath, table["id"])], reading.names)
    else:
        named = identify_rows(table["id"].tolist(), table["group"].tolist(), reading.names)
    for row, who in zip(table.to_dict("records"), named, strict=True):
        if row["person"]:
            who.person, who.alternative = row["person"], None
        who.visit, who.group = row["visit"] or who.visit, who.group or row["group"]
        entries.append(_Entry(who, row["dialogue"], row["id"]))
    return entries, account


def _files(root: Path, reading: Reading) -> tuple[list[_Entry], dict[str, str]]:
    if reading.keys.where:
        raise UserError(f"where selects rows of a table of transcripts, and {root} is not one.")
    paths, top = ([root], root.parent) if root.is_file() else (files.walk(root), root)
    places = {path: PurePosixPath(*path.parts[len(top.parts) :]) for path in paths}
    formats = {path: format for path in paths if (format := files.format_of(path, reading))}
    if (size := sum(path.stat().st_size for path in formats if path.exists())) > files.MAX_BYTES:
        raise UserError(f"{root} has {size:,} bytes; the limit is {files.MAX_BYTES:,}. Split it.")
    read = {p: files.read_dialogue(f.load(p), f, reading, p) for p, f in formats.items()}
    dialogues = {path: dialogue for path, dialogue in read.items() if dialogue}
    stems, unread = {path.stem for path in dialogues}, {}
    for path in (path for path in paths if path not in dialogues and path.stem not in stems):
        if path.suffix.lower() in files.RECORDINGS:
            unread[str(places[path])] = files.ON_RECORDINGS
        elif path in formats:
            unread[str(places[path])] = "they hold no transcript"
        elif path.suffix.lower() in (*files.OTHER_DOCUMENTS, *files.TABLES, ""):
            unread[str(places[path])] = f"they are not {files.NAMES}"
    if not dialogues:
        recorded = files.ON_RECORDINGS in unread.values()
        remedy = files.ON_RECORDINGS if recorded else f"Give {files.NAMES}, or a table"
        raise UserError(f"{root} holds no transcript. {remedy}.")
    named = identify_files([places[path] for path in dialogues], reading.names)
    found = zip(named, dialogues.items(), strict=True)
    return [_Entry(who, dialogue, str(places[path])) for who, (path, dialogue) in found], unread


def _keys(reading: Reading) -> dict[str, str]:
    values = (listing(reading.speakers), reading.gem or "", reading.tier or "", reading.names or "")
    return dict(zip(KEYS, values, strict=True))


def _chosen(dialogue: Dialogue, reading: Reading, idle: list[str]) -> Sequence[str]:
    if dialogue.unit == "interval" and reading.tier:
        return () if TIER in idle else [reading.tier]
    return () if SPEAKER in idle else reading.speakers


def _idle_keys(
    entries: list[_Entry], reading: Reading, optional: Collection[str], place: str
) -> list[str]:
    """The keys that select nothing in any file. Only the `optional` ones may."""

    def selects(names: Sequence[str], dialogue: Dialogue) -> bool:
        return list(names) == [EVERYONE] or bool(speakers.named(dialogue, names))

    dialogues, (_, first, file) = [entry.dialogue for entry in entries], entries[0]
    tiered = [dialogue for dialogue in dialogues if dialogue.unit == "interval"]
    pattern = reading.names and name_pattern(reading.names)
    bare = (name for e in entries for name in (e.file, e.file.rpartition(".")[0]))
    used = {
        SPEAKER: any(selects(reading.speakers, dialogue) for dialogue in dialogues),
        GEM: reading.gem == WHOLE_FILE or any(d.tasks and not d.problem for d in dialogues),
        TIER: any(selects([reading.tier or ""], dialogue) for dialogue in tiered),
        NAMES: pattern and any(map(pattern.fullmatch, bare)),
    }
    labels = listing(first.labels, 20)
    has = {
        SPEAKER: f"the speakers {labels}" if labels else "no labels, such as `Patient:`",
        GEM: f"the gems {listing(first.tasks, 20)}" if first.tasks else "no gems",
        TIER: f"the tiers {labels}" if first.unit == "interval" else "no tiers",
        NAMES: "a name that does not fit it",
    }
    idle = {key: value for key, value in _keys(reading).items() if value and not used[key]}
    for key in (key for key in idle if key not in optional):
        raise UserError(
            f"{key}={idle[key]} selects nothing in {place}: {file} has {has[key]}. Correct the "
            "key, or leave it out."
        )
    return list(idle)


def _ask_which_task(choices: list[Choice], reading: Reading, place: str) -> None:
    tasks = tuple({gem_key(t): t for choice in choices for t in choice.dialogue.tasks}.values())
    outside = any(c.dialogue.tasks and set(c.own) & set(c.dialogue.outside_tasks) for c in choices)
    if reading.gem is None and (tasks[1:] or outside):
        held = listing([*tasks, *["and speech outside it"] * outside], 20)
        options = Option(GEM, "to take one", choices=tasks), Option(GEM, "to join them", WHOLE_FILE)
        ask(Question(place, f"Which task is scored? It holds the gems {held}.", options))


def _transcripts(
    entries: list[_Entry], choices: list[Choice], reading: Reading, idle: list[str]
) -> list[Transcript]:
    def cleaned(choice: Choice, language: str | None = None, intended: bool = False) -> Speech:
        dialogue = choice.dialogue
        if dialogue.format == TOKENISED:
            return Speech(regular(tidy(dialogue.turns[0].text)))
        if intended:
            turns = [turn._replace(text=turn.intended or turn.text) for turn in dialogue.turns]
            dialogue = replace(dialogue, turns=turns)
        # While a question is open, the reading goes on with everyone's words.
        own = dialogue.labels if choice.doubt else choice.own
        return clean_dialogue(dialogue, own, reading.pause, language)

    speeches, given = list(map(cleaned, choices)), _keys(reading)
    unstated = [s.text for s, c in zip(speeches, choices, strict=True) if not c.dialogue.language]
    usual = reading.language or (detect_language(unstated) if unstated else None) or "en"
    transcripts = []
    for entry, choice, speech in zip(entries, choices, speeches, strict=True):
        dialogue, own = choice.dialogue, choice.own
        language = language_code(reading.language or dialogue.language or usual)
        if language in DOTLESS_I:
            speech = cleaned(choice, language)
        if reading.clean:
            fillers = FILLERS.get(language, ()) if reading.fillers is None else reading.fillers
            speech.remove_fillers(fillers)
        has_gems, tiered = dialogue.format == "CHAT" or dialogue.tasks, dialogue.unit == "interval"
        applies = {SPEAKER: own != [""], GEM: has_gems, TIER: tiered}
        has_targets = any(turn.intended for turn in dialogue.turns)
        transcript = Transcript(
            **vars(entry.who),
            text=speech.text,
            removed=speech.removed,
            problem="" if speech.text else _problem(dialogue, own, speech),
            format=dialogue.format,
            speaker=choice.speaker,
            covariates={"age": dialogue.ages[own[0]]} if own and own[0] in dialogue.ages else {},
            ignored_keys=[k for k in applies if given[k] and (k in idle or not applies[k])],
            intended=cleaned(choice, language, intended=True).text if has_targets else "",
        )
        transcript.timing.update(timing(dialogue, own, transcript.words))
        transcripts.append(transcript)
    return transcripts


def _problem(dialogue: Dialogue, own: list[str], speech: Speech) -> str:
    if dialogue.problem:
        return dialogue.problem
    speaking = list(dict.fromkeys(turn.speaker for turn in dialogue.turns if turn.text))
    if speaking and not set(own).intersection(speaking):
        silent = f"{listing(own)} says nothing" if any(own) else "no participant speaks"
        return f"{silent} (only {listing(speaking)})"
    if {kind for kind, _ in speech.removed} - {EVENT} == {OTHER_SPEAKER}:
        return "only the examiner speaks"
    return "no words are left after cleaning" if speech.removed else "it is empty"
