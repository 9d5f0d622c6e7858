"""Transcripts from a folder, a file or a table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from simlab.discourse import language as languages
from simlab.discourse.ngram.corpus import regular
from simlab.discourse.reading import speakers
from simlab.discourse.reading.cleaning import EVENT, OTHER_SPEAKER, Speech, clean_dialogue, tidy
from simlab.discourse.reading.files import read_files
from simlab.discourse.reading.names import Identity, identify_files, name_pattern
from simlab.discourse.reading.plain import TOKENISED, label_turns, read_plain
from simlab.discourse.reading.records import ALL, Dialogue, Reading, Transcript
from simlab.discourse.reading.rows import is_table, read_rows
from simlab.discourse.reading.speakers import Choice, ask_who_speaks, choose, label_key, named
from simlab.discourse.reading.timing import timing
from simlab.errors import UserError, listing
from simlab.questions import Option, Question, ask, stopping_once
from simlab.tables import Account, Source

#: The keys that select something in a file, and their fields of `Reading`.
KEYS = {"chat.speaker": "speakers", "chat.gem": "gem", "textgrid.tier": "tier", "names": "names"}
SPEAKER, GEM, TIER, NAMES = KEYS


@dataclass(frozen=True)
class Samples:
    """The transcripts of one source, and what became of the rest of it."""

    transcripts: list[Transcript]
    account: Account | None = None  # of a table
    unread: dict[str, str] = field(default_factory=dict)  # a folder's other files, and why
    keys_used: Collection[str] = ()  # those of `KEYS` that selected something


def read_transcripts(source: Source, reading: Reading | None = None) -> list[Transcript]:
    """Read and clean transcripts, or raise `OpenQuestions` if it is open whose words are scored.

    The `source` is a folder (its sub-folders are groups), one file, or a table with id and text.
    With a column speaker, a table may have a row for each turn.
    """
    return read_samples(source, reading or Reading()).transcripts


def clean_text(text: str, speakers: Sequence[str] = (), source: str = "the text") -> Speech:
    """The words of plain text, with the fillers still among them.

    The text may use the paper's notation, and label its turns. `speakers` has the label to keep,
    unless that is `Participant`, `Patient` or `PAR`. `source` is the text's name in messages.
    """
    reading = Reading(speakers=speakers)
    [dialogue] = label_turns([read_plain(text, reading)], [{}], reading)
    choice = choose(source, dialogue, {}, reading)
    ask_who_speaks([choice], source)
    return clean_dialogue(choice.dialogue, choice.own)


def read_samples(
    source: Source, reading: Reading, optional: Collection[str] = (), prefix: str = ""
) -> Samples:
    """As `read_transcripts`, with an account of what was passed over.

    The `optional` ones of `KEYS` were given for another source, and may select nothing here. The
    `prefix` sets this source's files apart from that one's in the table of speakers.
    """
    if reading.language is not None:
        languages.check_language(reading.language)
    place = "the data frame" if isinstance(source, pd.DataFrame) else str(source)
    with stopping_once() as gathered:
        account, unread = None, dict[str, str]()
        if isinstance(source, pd.DataFrame) or is_table(Path(source), reading):
            found, people, account = read_rows(source, reading)
        else:
            found, unread = read_files(Path(source), reading)
            people = identify_files(found, reading.names)
        marks = speakers.read_marks(reading.speaker_table, [prefix + file for file in found])
        files = list(zip(found, label_turns([*found.values()], marks, reading), marks, strict=True))
        idle = [_idle_keys(file, dialogue, reading) for file, dialogue, _ in files]
        unused = [key for key in idle[0] if all(key in own for own in idle)]
        for key in (key for key in unused if key not in optional):
            value = listing(reading.speakers) if key == SPEAKER else getattr(reading, KEYS[key])
            raise UserError(
                f"{key}={value} selects nothing in {place}: {files[0][0]} has "
                f"{idle[0][key]}. Correct the key, or leave it out."
            )
        reading = replace(reading, **{KEYS[key]: getattr(Reading, KEYS[key]) for key in unused})
        if GEM in unused and any(dialogue.problem for dialogue in found.values()):
            return read_samples(source, reading, optional, prefix)
        choices = [choose(prefix + file, dialogue, own, reading) for file, dialogue, own in files]
        gathered.previews.append(speakers.preview(choices, place))
        ask_who_speaks(choices, place)
        _ask_which_task(choices, reading, place)
        used = [key for key, name in KEYS.items() if getattr(reading, name)]
        return Samples(_transcripts(people, choices, idle, reading), account, unread, used)


def _idle_keys(file: str, dialogue: Dialogue, reading: Reading) -> dict[str, str]:
    """The keys that select nothing in one file, each with what the file has instead."""
    idle, tiered = {}, dialogue.unit == "interval"
    if list(reading.speakers) not in ([], [ALL]) and not named(dialogue, reading.speakers):
        labels = listing(dialogue.labels, 20)
        idle[SPEAKER] = f"the speakers {labels}" if labels else "no labels, such as `Patient:`"
    if reading.gem not in (None, ALL) and (dialogue.problem or not dialogue.tasks):
        idle[GEM] = f"the gems {listing(dialogue.tasks, 20)}" if dialogue.tasks else "no gems"
    if reading.tier and not (tiered and (reading.tier == ALL or named(dialogue, [reading.tier]))):
        idle[TIER] = f"the tiers {listing(dialogue.labels, 20)}" if tiered else "no tiers"
    names = (file, file.rpartition(".")[0])
    if reading.names and not any(map(name_pattern(reading.names).fullmatch, names)):
        idle[NAMES] = "a name that does not fit it"
    return idle


def _ask_which_task(choices: list[Choice], reading: Reading, place: str) -> None:
    tasks = tuple({label_key(t): t for choice in choices for t in choice.dialogue.tasks}.values())
    outside = any(c.dialogue.tasks and set(c.own) & set(c.dialogue.outside_tasks) for c in choices)
    if reading.gem is None and (tasks[1:] or outside):
        held = listing([*tasks, *["and speech outside it"] * outside], 20)
        options = Option(GEM, "to take one", choices=tasks), Option(GEM, "to join them", ALL)
        ask(Question(place, f"Which task is scored? It holds the gems {held}.", options))


def _transcripts(
    people: list[Identity], choices: list[Choice], idle: list[dict[str, str]], reading: Reading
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

    speeches, transcripts = list(map(cleaned, choices)), []
    unstated = [s.text for s, c in zip(speeches, choices, strict=True) if not c.dialogue.language]
    usual = reading.language or (unstated and languages.detect_language(unstated)) or "en"
    for who, choice, speech, keys in zip(people, choices, speeches, idle, strict=True):
        dialogue, own = choice.dialogue, choice.own
        language = languages.language_code(reading.language or dialogue.language or usual)
        if language in languages.DOTLESS_I:
            speech = cleaned(choice, language)
        if reading.clean:
            default = languages.FILLERS.get(language, ())
            speech.remove_fillers(default if reading.fillers is None else reading.fillers)
        has_targets = any(turn.intended for turn in dialogue.turns)
        transcript = Transcript(
            **vars(who),
            **vars(speech),
            problem="" if speech.text else dialogue.problem or _why_empty(dialogue, own, speech),
            format=dialogue.format,
            speaker=", ".join(own),
            covariates={"age": dialogue.ages[own[0]]} if own and own[0] in dialogue.ages else {},
            timing=timing(dialogue, own, speech.text),
            ignored_keys=[key for key in keys if key != NAMES and not dialogue.problem],
            intended=cleaned(choice, language, intended=True).text if has_targets else "",
        )
        transcripts.append(transcript)
    return transcripts


def _why_empty(dialogue: Dialogue, own: list[str], speech: Speech) -> str:
    speaking = list(dict.fromkeys(turn.speaker for turn in dialogue.turns if turn.text))
    if speaking and not set(own).intersection(speaking):
        silent = f"{listing(own)} says nothing" if any(own) else "no participant speaks"
        return f"{silent} (only {listing(speaking)})"
    if {kind for kind, _ in speech.removed} - {EVENT} == {OTHER_SPEAKER}:
        return "only the examiner speaks"
    return "no words are left after cleaning" if speech.removed else "it is empty"
