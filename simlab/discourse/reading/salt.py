"""SALT transcripts. Mazes stay, as retraced words do in CHAT, and `take/ing` is `taking`."""

from functools import lru_cache

import regex

from simlab.discourse.language import per_million, plain_characters
from simlab.discourse.reading.turns import Dialogue, Turn, role_of
from simlab.errors import UserError

_SPEAKERS = regex.compile(r"\s*\$ ?\p{L}[\p{L}\d ]*(?:,|\r?\n[+=-])")
_ENDINGS = {"3s": "s", "z": "'s", "h's": "'s", "h'd": "'d", "d's": "'s", "d'd": "'d", "'us": "'s"}
_CONTRACTED = {"cann't": "can't", "willn't": "won't"}


def is_salt(text: str) -> bool:
    """Whether `text` starts with SALT's line of speakers, such as `$ Child, Examiner`."""
    return _SPEAKERS.match(text) is not None


def read_salt(text: str, source: str = "the text") -> Dialogue:
    """Read SALT.

    Args:
        text: The file's text.
        source: The file's name, for messages.

    Returns:
        A turn for each utterance, under its speaker's initial.
    """
    first, *lines = regex.sub(
        r"\r?\n[ \t]+(?=\S)", " ", plain_characters(text).strip()
    ).splitlines()
    if not first.startswith("$"):
        raise UserError(f"{source} has no line of speakers. Start it as in: $ Client, Examiner")
    speakers = [name.strip() for name in first[1:].split(",") if name.strip()]
    names: dict[str, tuple[str, ...]] = {name[0].upper(): (name,) for name in speakers}
    if speakers and role_of(speakers[:1]) != "other":  # the first is the target speaker
        names[speakers[0][0].upper()] = ("participant", speakers[0])
    dialogue = Dialogue([], "SALT", names)
    for line in filter(None, map(str.strip, lines)):
        speaker, said = line[0].upper(), line[1:].removeprefix(":")
        if line[0] in "+-=:;":  # information, times, comments and pauses
            dialogue.notes.append(line)
        elif speaker in names and not said[:1].strip():
            dialogue.turns.append(Turn(speaker, _plain(said)))
        else:
            raise UserError(
                f"{source}: {line[:40]!r} is not SALT. Start it with a speaker's initial and a "
                "space, or indent it to continue the line above."
            )
    if age := regex.search(r"(?im)^\+ ?CA: *(\d+)(?:;(\d+))?", text):
        dialogue.ages = dict.fromkeys(list(names)[:1], int(age[1]) + int(age[2] or 0) / 12)
    return dialogue


def _plain(utterance: str) -> str:
    utterance = regex.sub(r"\[[^\[\]]*\]|\{[^{}]*\}|(?<!\w)\d*:\d*(?!\w)", "", utterance)
    return " ".join(map(_plain_word, regex.sub(r'[()<>^~,"?!.]', " ", utterance).split()))


@lru_cache(maxsize=2**16)
def _plain_word(chunk: str) -> str:
    if chunk.startswith("*"):  # a word that was not said
        return ""
    if chunk.startswith("%"):  # a sound effect
        return f"&={chunk[1:]}"
    if regex.fullmatch(r"X+", chunk):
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
