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
from simlab.discourse.reading import files
from simlab.discourse.reading.chat import WHOLE_FILE, gem_key, several_tasks
from simlab.discourse.reading.cleaning import EVENT, OTHER_SPEAKER, Speech, clean_dialogue, tidy
from simlab.discourse.reading.names import Identity, identify_files, identify_rows, name_pattern
from simlab.discourse.reading.participants import headers_of
from simlab.discourse.reading.plain import read_plain
from simlab.discourse.reading.records import Reading, Transcript
from simlab.discourse.reading.rows import read_rows
from simlab.discourse.reading.timing import timing
from simlab.discourse.reading.turns import EVERYONE, Dialogue, choose_speakers
from simlab.errors import UserError, listing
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
    source: str
    path: str  # what `names` is matched against


def read_transcripts(source: Source, reading: Reading | None = None) -> list[Transcript]:
    """Read and clean transcripts.

    Args:
        source: A folder (its sub-folders are groups), one file, or a table with id and text.
            With a column speaker, a table may have a row for each turn.
        reading: Whose words to take, and how to clean them.

    Returns:
        A transcript for each file, or for each id and visit of a table.
    """
    return read_samples(source, reading or Reading()).transcripts


def clean_text(text: str, speakers: Sequence[str] = (), source: str = "the text") -> Speech:
    """Clean plain text, which may use the paper's notation and label its speakers' turns.

    Args:
        text: An utterance ends at a line's end, a full stop, a question or an exclamation mark.
        speakers: The label to keep, where it is not plain which.
        source: The text's name, for messages.

    Returns:
        The words, with the fillers still among them.
    """
    dialogue = read_plain(text, speakers)
    return clean_dialogue(dialogue, choose_speakers(dialogue, speakers, SPEAKER, source))


def read_samples(source: Source, reading: Reading, optional: Collection[str] = ()) -> Samples:
    """Read transcripts, with an account of what was passed over.

    Args:
        source: As for `read_transcripts`.
        reading: As for `read_transcripts`.
        optional: Those of `KEYS` that were given for another source, and may select nothing here.

    Returns:
        The transcripts and the account.
    """
    if reading.language is not None:
        check_language(reading.language)
    account, unread = None, dict[str, str]()
    if isinstance(source, pd.DataFrame) or _is_table(Path(source), reading):
        entries, account = _table(source, reading)
    else:
        entries, unread = _files(Path(source), reading)
    used = _keys_used(entries, reading)
    idle = [key for key, value in _keys(reading).items() if value and key not in used]
    if refused := [key for key in idle if key not in optional]:
        raise _selects_nothing(refused[0], reading, entries[0])
    if GEM in idle and any(entry.dialogue.problem for entry in entries):
        again = read_samples(source, replace(reading, gem=None), optional)
        marked = [replace(t, ignored_keys=(*t.ignored_keys, GEM)) for t in again.transcripts]
        return replace(again, transcripts=marked)
    tasks = {gem_key(task): task for entry in entries for task in entry.dialogue.tasks}
    if reading.gem is None and len(tasks) > 1:
        raise several_tasks(source, list(tasks.values()))
    return Samples(_transcripts(entries, reading, idle), account, unread, used)


def _is_table(path: Path, reading: Reading) -> bool:
    if not path.exists():
        raise UserError(f"{path} does not exist. Give a folder of transcripts or a table of them.")
    suffix = path.suffix.lower()
    if path.is_dir():  # a folder's lone table is seldom anything but its participants
        kinds = [file.suffix.lower() for file in files.walk(path)]
        return not {*kinds} & {*files.SUFFIXES} and sum(map(kinds.count, files.TABLES)) > 1
    if suffix in files.RECORDINGS + files.OTHER_DOCUMENTS:
        return False
    if suffix != ".txt":
        return suffix not in files.SUFFIXES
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
        entries.append(_Entry(who, row["dialogue"], row["place"], who.id))
    return entries, account


def _files(root: Path, reading: Reading) -> tuple[list[_Entry], dict[str, str]]:
    paths, top = ([root], root.parent) if root.is_file() else (files.walk(root), root)
    places = {path: PurePosixPath(*path.parts[len(top.parts) :]) for path in paths}
    readable = [path for path in paths if path.suffix.lower() in files.SUFFIXES]
    if (size := sum(path.stat().st_size for path in readable if path.exists())) > files.MAX_BYTES:
        raise UserError(f"{root} has {size:,} bytes; the limit is {files.MAX_BYTES:,}. Split it.")
    dialogues = {path: found for path in readable if (found := files.read_file(path, reading))}
    stems = {path.stem for path in dialogues}
    unread = {}
    for path in (path for path in paths if path not in dialogues and path.stem not in stems):
        if path.suffix.lower() in files.RECORDINGS:
            unread[str(places[path])] = files.ON_RECORDINGS
        elif path.suffix.lower() in files.SUFFIXES:
            unread[str(places[path])] = "they hold no transcript"
        elif path.suffix.lower() in (*files.OTHER_DOCUMENTS, *files.TABLES, ""):
            unread[str(places[path])] = f"they are not {files.FORMATS}"
    if not dialogues:
        recorded = files.ON_RECORDINGS in unread.values()
        remedy = (
            files.ON_RECORDINGS if recorded else f"Give {files.FORMATS}, or a table of id and text"
        )
        raise UserError(f"{root} holds no transcript. {remedy}.")
    named = identify_files([places[path] for path in dialogues], reading.names)
    entries = [
        _Entry(who, dialogue, str(path), str(places[path].with_suffix("")))
        for who, (path, dialogue) in zip(named, dialogues.items(), strict=True)
    ]
    return entries, unread


def _keys(reading: Reading) -> dict[str, str]:
    values = (listing(reading.speakers), reading.gem or "", reading.tier or "", reading.names or "")
    return dict(zip(KEYS, values, strict=True))


def _keys_used(entries: list[_Entry], reading: Reading) -> set[str]:
    """The keys that select something in at least one file."""

    def selects(names: Sequence[str], dialogue: Dialogue) -> bool:
        return list(names) == [EVERYONE] or bool(names and dialogue.named(names))

    dialogues = [entry.dialogue for entry in entries]
    pattern = reading.names and name_pattern(reading.names)
    used = {
        SPEAKER: any(selects(reading.speakers, dialogue) for dialogue in dialogues),
        GEM: reading.gem == WHOLE_FILE or any(d.tasks and not d.problem for d in dialogues),
        TIER: any(d.unit == "interval" and selects(reading.tiers, d) for d in dialogues),
        NAMES: pattern and any(pattern.fullmatch(entry.path) for entry in entries),
    }
    return {key for key, value in _keys(reading).items() if value and used[key]}


def _selects_nothing(key: str, reading: Reading, first: _Entry) -> UserError:
    labels = listing(filter(None, first.dialogue.names), 20)
    has = {
        SPEAKER: f"the speakers {labels}" if labels else "no labels, such as `Patient:`",
        GEM: f"the gems {listing(first.dialogue.tasks, 20)}" if first.dialogue.tasks else "no gems",
        TIER: f"the tiers {labels}" if first.dialogue.unit == "interval" else "no tiers",
        NAMES: f"the name {first.path}",
    }
    return UserError(
        f"{key}={_keys(reading)[key]} selects nothing: {first.source} has {has[key]}. "
        "Correct the key, or leave it out."
    )


def _choose(entry: _Entry, reading: Reading, idle: list[str]) -> tuple[list[str], list[str]]:
    """The labels whose words are kept, and the keys that had nothing to choose among."""
    dialogue = entry.dialogue
    tiered = dialogue.unit == "interval"
    key = TIER if tiered and (reading.tier or not reading.speakers) else SPEAKER
    chosen = () if key in idle else reading.tiers if tiered else reading.speakers
    own = [] if dialogue.problem else choose_speakers(dialogue, chosen, key, entry.source)
    if reading.gem is None and dialogue.tasks and any(s in dialogue.outside_tasks for s in own):
        raise several_tasks(entry.source, [*dialogue.tasks, "and speech outside it"])
    has_gems = dialogue.format == "CHAT" or bool(dialogue.tasks)
    applies = {SPEAKER: dialogue.labelled, GEM: has_gems, TIER: tiered}
    given = _keys(reading)
    return own, [key for key in applies if given[key] and (key in idle or not applies[key])]


def _transcripts(entries: list[_Entry], reading: Reading, idle: list[str]) -> list[Transcript]:
    def cleaned(dialogue: Dialogue, own: list[str], language: str | None = None) -> Speech:
        if dialogue.format == "tokenised text":
            return Speech(regular(tidy(dialogue.turns[0].text)))
        return clean_dialogue(dialogue, own, reading.pause, language)

    choices = [_choose(entry, reading, idle) for entry in entries]
    speeches = [cleaned(e.dialogue, own) for e, (own, _) in zip(entries, choices, strict=True)]
    unstated = [s.text for s, e in zip(speeches, entries, strict=True) if not e.dialogue.language]
    usual = reading.language or (detect_language(unstated) if unstated else None) or "en"
    transcripts = []
    for (who, dialogue, _, _), (own, ignored), speech in zip(
        entries, choices, speeches, strict=True
    ):
        language = language_code(reading.language or dialogue.language or usual)
        if language in DOTLESS_I:
            speech = cleaned(dialogue, own, language)
        if reading.clean:
            speech.remove_fillers(
                FILLERS.get(language, ()) if reading.fillers is None else reading.fillers
            )
        transcript = Transcript(
            **vars(who),
            text=speech.text,
            removed=speech.removed,
            problem="" if speech.text else _problem(dialogue, own, speech),
            format=dialogue.format,
            speaker=", ".join(own),
            covariates={"age": dialogue.ages[own[0]]} if own and own[0] in dialogue.ages else {},
            ignored_keys=ignored,
        )
        transcript.timing.update(timing(dialogue, own, transcript.words))
        transcripts.append(transcript)
    return transcripts


def _problem(dialogue: Dialogue, own: list[str], speech: Speech) -> str:
    if dialogue.problem:
        return dialogue.problem
    speaking = list(dict.fromkeys(turn.speaker for turn in dialogue.turns if turn.text))
    if speaking and not set(own).intersection(speaking):
        silent = f"{listing(own)} says nothing" if own else "no participant speaks"
        return f"{silent} (only {listing(speaking)})"
    if {kind for kind, _ in speech.removed} - {EVENT} == {OTHER_SPEAKER}:
        return "only the examiner speaks"
    return "no words are left after cleaning" if speech.removed else "it is empty"
