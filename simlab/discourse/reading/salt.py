"""SALT transcripts. Mazes stay, as retraced words do in CHAT, and `take/ing` is `taking`."""

from collections.abc import Collection
from functools import lru_cache
from itertools import chain

import regex

from simlab.discourse.language import plain_characters
from simlab.discourse.reading.lines import EXAMINER
from simlab.discourse.reading.records import Dialogue, Reading, Turn
from simlab.errors import UserError

_TARGET = regex.compile(r"(?i)child|client|adult|patient|participant|speaker|student|subject")
_FAMILY = regex.compile(r"(?i)parent|mother|father|mom|mum|dad|teacher")
_NOTES = tuple("+-=:;")  # information, times, comments and pauses
_ENDED = regex.compile(r"[.?!~^>](?:[\s\"]|\[[^\[\]]*\]|\{[^{}]*\})*$")
SPEAKERS = regex.compile(r"\s*\$ ?\p{L}[\p{L}\d ]*(?:,|\r?\n[+=-])")
_ENDINGS = {"3s": "s", "z": "'s", "h's": "'s", "h'd": "'d", "d's": "'s", "d'd": "'d", "'us": "'s"}
_CONTRACTED = {"cann't": "can't", "willn't": "won't"}


def read_salt(text: str, reading: Reading) -> Dialogue:
    """A turn for each utterance, under its speaker's initial."""
    first, *lines = regex.sub(r"\n[ \t]+(?=\S)", " ", plain_characters(text).strip()).splitlines()
    speakers = [name.strip() for name in first[1:].split(",") if name.strip()]
    if not first.startswith("$") or not speakers:
        raise UserError("it has no line of speakers. Start it as in: $ Client, Examiner")
    names: dict[str, tuple[str, ...]] = {name[0].upper(): (name,) for name in speakers}
    if len(names) < len(speakers):
        raise UserError(f"two speakers in {first!r} have one initial. Give each their own")
    # The first is the target speaker. Among people's own names, nothing shows that rule was kept.
    target, *others = speakers
    asked = all(EXAMINER.fullmatch(name) or _FAMILY.fullmatch(name) for name in others)
    alone = _TARGET.fullmatch(target) and not any(map(_TARGET.fullmatch, others))
    declared = alone or (asked and not EXAMINER.fullmatch(target))
    notes = [line for line in lines if line.startswith(_NOTES)]
    turns = _utterances([x for x in lines if x.strip() and not x.startswith(_NOTES)], names)
    dialogue = Dialogue(turns, names, list(names)[:1] if declared else None, notes=notes)
    if age := regex.search(r"(?im)^\+ ?CA: *(\d+)(?:;(\d+))?", text):
        dialogue.ages[target[0].upper()] = int(age[1]) + int(age[2] or 0) / 12
    return dialogue


def _utterances(lines: list[str], speakers: Collection[str]) -> list[Turn]:
    """An utterance runs on over the lines until its closing punctuation."""
    said, joined = list[str](), False
    for line in lines:
        starts = line[0].upper() in speakers and not line[1:].removeprefix(":")[:1].strip()
        is_word = regex.match(r"[AaIiOoYy] \p{Ll}", line)  # I think, a girl
        if said and not _ENDED.search(said[-1]) and (is_word or not starts):
            said[-1], joined = f"{said[-1]} {line}", joined or starts
        elif starts:
            said.append(line)
        else:
            raise UserError(f"{line[:40]!r} is not SALT. Start it with a speaker's initial")
    if joined and not all(map(_ENDED.search, said)):  # then that word may have been an initial
        raise UserError("some utterances have no closing punctuation. End each with one of .?!~^>")
    return [Turn(line[0].upper(), _plain(line[1:].removeprefix(":"))) for line in said]


def _plain(utterance: str) -> str:
    utterance = regex.sub(r"\[[^\[\]]*\]|\{[^{}]*\}|(?<!\w)\d*:\d*(?!\w)", "", utterance)
    return " ".join(map(_plain_word, regex.sub(r'[()<>^~,"?!.]', " ", utterance).split()))


@lru_cache(maxsize=2**16)
def _plain_word(chunk: str) -> str:
    if chunk.startswith("*"):  # a word that was not said
        return ""
    if chunk.startswith("%"):  # a sound effect
        return f"&={chunk[1:]}"
    if regex.fullmatch(r"(?i)x+", chunk):
        return "xxx"
    if chunk.endswith("*"):
        return f"&+{chunk[:-1]}"
    word, *endings = regex.sub(r"\|.*|\+", "", chunk).split("/")  # after | comes the root
    for ending in (ending.lower() for ending in endings if not ending.startswith("*")):
        word = _inflect(word.lower(), ending)
    return word.replace("_", " ")


def _inflect(stem: str, code: str) -> str:
    """The English spelling of a stem with its ending, or else the two as they are: `falled`."""
    import lemminflect

    if "'" in (ending := _ENDINGS.get(code, code)):
        doubled = ending == "'s" and stem.endswith("s")
        return stem if doubled else _CONTRACTED.get(stem + ending, stem + ending)
    forms = chain(*lemminflect.getAllInflections(stem).values())
    return next((form for form in forms if form.endswith(ending) and form != stem), stem + ending)
