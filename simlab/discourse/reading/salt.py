"""SALT transcripts. Mazes stay, as retraced words do in CHAT, and `take/ing` is `taking`."""

from collections.abc import Collection
from functools import lru_cache

import regex

from simlab.discourse.language import per_million, plain_characters
from simlab.discourse.reading.records import Reading
from simlab.discourse.reading.turns import EXAMINER, Dialogue, Turn
from simlab.errors import UserError

_TARGET = regex.compile(r"(?i)child|client|adult|patient|participant|speaker|student|subject")
_FAMILY = regex.compile(r"(?i)parent|mother|father|mom|mum|dad|teacher")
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
        raise UserError(
            f"two speakers in {first!r} have one initial, and SALT cannot tell them apart"
        )
    # The first is the target speaker. Among people's own names, nothing shows that rule was kept.
    target, *others = speakers
    asked = all(EXAMINER.fullmatch(name) or _FAMILY.fullmatch(name) for name in others)
    alone = _TARGET.fullmatch(target) and not any(map(_TARGET.fullmatch, others))
    declared = alone or (asked and not EXAMINER.fullmatch(target))
    dialogue = Dialogue([], names, list(names)[:1] if declared else None)
    for line in _entries(lines, names):
        if line[0] in "+-=:;":  # information, times, comments and pauses
            dialogue.notes.append(line)
        else:
            dialogue.turns.append(Turn(line[0].upper(), _plain(line[1:].removeprefix(":"))))
    if age := regex.search(r"(?im)^\+ ?CA: *(\d+)(?:;(\d+))?", text):
        dialogue.ages = dict.fromkeys(list(names)[:1], int(age[1]) + int(age[2] or 0) / 12)
    return dialogue


def _entries(lines: list[str], speakers: Collection[str]) -> list[str]:
    """An utterance runs on over the lines until its closing punctuation."""
    entries: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        is_open = bool(entries) and entries[-1][0] not in "+-=:;" and not _ENDED.search(entries[-1])
        starts = line[0].upper() in speakers and not line[1:].removeprefix(":")[:1].strip()
        is_word = regex.match(r"[AaIiOoYy] \p{Ll}", line)  # I think, a girl
        if line[0] in "+-=:;" or (starts and not (is_open and is_word)):
            entries.append(line)
        elif is_open:
            entries[-1] += f" {line}"
        else:
            raise UserError(f"{line[:40]!r} is not SALT. Start it with a speaker's initial")
    if sum(entry[0] not in "+-=:;" and not _ENDED.search(entry) for entry in entries) and any(
        regex.match(r"[AIOY] ", line) and line.strip() not in entries and line[0] in speakers
        for line in lines[1:]
    ):
        raise UserError("some utterances have no closing punctuation. End each with one of .?!~^>")
    return entries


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
        word = _inflect(word.lower(), _ENDINGS.get(ending, ending))
    return word.replace("_", " ")


def _inflect(stem: str, ending: str) -> str:
    """The commonest English spelling of a stem with its ending, or else the two as they are."""
    if ending == "'s" and stem.endswith("s"):
        return stem
    if "'" in ending:
        return _CONTRACTED.get(stem + ending, stem + ending)
    stems = [stem]
    if ending == "s":
        if regex.search(r"(?:[sxzo]|[cs]h)$", stem):
            stems.append(stem + "e")
        stems.append(regex.sub(r"(?<![aeiou])y$", "ie", stem))
    elif stem.endswith("e"):
        stems += [stem[:-1], regex.sub(r"ie$", "y", stem)]
    elif regex.search(r"^[^aeiou]*[aeiou][^aeiouwxy]$", stem):  # hop/ing is not hoping
        stems = [stem + stem[-1]]
    else:
        stems += [stem + stem[-1:], regex.sub(r"y$", "i", stem)]
    return max((spelling + ending for spelling in stems), key=lambda word: per_million(word, "en"))
