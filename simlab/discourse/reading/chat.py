"""CHAT transcripts (TalkBank).

pylangacq finds the headers, speakers, gems and utterances. The words are taken from its raw main
tier, because its own word lists put corrections in place of errors and drop retraced words.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import regex

from simlab.discourse.language import normalise, plain_characters
from simlab.discourse.reading.cleaning import EXCLUDE
from simlab.discourse.reading.lines import span_of
from simlab.discourse.reading.records import ALL, UNLABELLED, Dialogue, Reading, Turn
from simlab.discourse.reading.speakers import label_key
from simlab.errors import UserError, listing

# The roles of CHAT's @Participants: those of the person studied, and those that never are.
_STUDIED = regex.compile(r"(?i)participant|target_(child|adult)|subject|patient")
_OTHERS = regex.compile(
    r"(?i)investigator|therapist|clinician|doctor|nurse|teacher|caretaker|partner|relative|friend"
    r"|(grand)?(mother|father)|parent|sibling|brother|sister|wife|husband|spouse|environment|media"
)
SIGNS = regex.compile(r"(?im)^(@UTF8\b|@Begin\b|\*\w{3}:\t|%(mor|gra|wor|com):)")
_TIME_MARK = regex.compile(r"\x15[^\x15]*\x15|[•·]?(?<![\p{L}\d_])\d+_\d+(?!\w)[•·]?")
_LINE_START = regex.compile(r"\*[^\s:]+:|[@%\s]|$")
_CODE = regex.compile(r"\[[^\[\]]*\]|\([\d:.]+\)")
_VOICE_MARKS = regex.compile(r"[ἩΫ](?!\p{Greek})")  # laughing and yawning, written as letters
# A word or a <group>, and the codes that come between it and the one looked for.
_SCOPE = r"((<(?:[^<>]++|(?2))*>)|(?<![^\s<])[^\s\[\]<>]+)(?: ?\[[^\[\]]*\]){0,5}? ?"
_REPEATED = regex.compile(_SCOPE + r"\[x (\d{1,2})\]")
# [: target] is credited unless its error is coded as semantic, and [:: target] only if phonemic.
_TARGET = regex.compile(_SCOPE + r"\[(?:: ([^\[\]]+)\](?! ?\[\* ?s)|:: ([^\[\]]+)\](?= ?\[\* ?p))")
_EXCLUDED = regex.compile(_SCOPE + r"\[e\]")


def read_chat(text: str, reading: Reading) -> Dialogue:
    """Read CHAT. Errors and retraced words stay as said, and turns outside the task are empty.

    `[e]` and `[+ exc]` leave words out, as they do in CLAN's EVAL.
    """
    chat, gem = _parse(text), label_key(reading.gem or "")
    header, lines = chat.headers()[0], list(_lines(chat.utterances()[1:]))
    gems = list(dict.fromkeys(label for _, _, labels in lines for label in labels))
    wanted = {label for label in gems if not gem or label_key(label) == gem}
    whole = gem == ALL if gem else not gems
    codes = {"exc", *(normalise(code).strip("[+] ") for code in reading.postcodes)}
    turns = [
        _turn(speaker, line, codes) if whole or wanted & {*labels} else Turn(UNLABELLED, "")
        for speaker, line, labels in lines
    ]
    people = {person.code: person for person in header.participants}
    speaking = dict.fromkeys(speaker for speaker, _, _ in lines)
    roles = dict.fromkeys(speaking, "") | {code: person.role for code, person in people.items()}
    studied = [code for code, role in roles.items() if _STUDIED.fullmatch(role)]
    possible = studied or [c for c in roles if not _OTHERS.fullmatch(roles[c]) and c != "INV"]
    possible = [code for code in possible if code in ("PAR", "CHI")] or possible
    return Dialogue(
        turns,
        {c: (roles[c], getattr(people.get(c), "name", "") or c) for c in (*speaking, *studied)},
        # With no roles, as in an excerpt, only CHAT's own codes say who is who.
        possible if all(roles[c] or c in ("PAR", "CHI") for c in possible) else None,
        ages={code: p.age.in_months() / 12 for code, p in people.items() if p.age},
        language=next(iter(header.languages), None),
        tasks=gems,
        outside_tasks={speaker for speaker, _, labels in lines if not labels},
        problem="" if whole or wanted else lacks_task(reading, gems),
    )


def lacks_task(reading: Reading, tasks: list[str]) -> str:
    """Why a transcript with other tasks has no words."""
    return f"it has no gem {reading.gem} (its gems: {listing(tasks, 20) or 'none'})"


def _parse(text: str) -> Any:
    import pylangacq

    lines = text.split("\n")
    # The parser passes over a line that it cannot place, and the words on it would be lost.
    for number, line in enumerate(lines, 1):
        if not _LINE_START.match(line):
            raise UserError(
                f"line {number}: {line[:40]!r} is not CHAT. "
                "Start it with a speaker, as in *PAR:, or with a tab to continue the line above."
            )
    # Where a bracket has no partner, a code's text would pass for speech.
    for tier in regex.finditer(r"(?m)^\*.*(?:\n[^\S\n].*)*", text):
        if regex.search(r"[\[\]]", _CODE.sub("", tier[0])):
            number = text.count("\n", 0, tier.start()) + 1
            raise UserError(f"line {number}: a square bracket has no partner. Check it with CLAN")
    # It also forgets a gem that opens before the first utterance, so one is put in front of it.
    opening = regex.compile(r"\*|@(G|Bg)\b")
    lines.insert(next((n for n, x in enumerate(lines) if opening.match(x)), len(lines)), "*X:\t0 .")
    try:
        return pylangacq.CHAT.from_strs(
            ["\n".join(lines)], parallel=False, strict=False, mor_tier=None, gra_tier=None
        )
    except BaseException as error:  # a crash in its Rust code is no `Exception`
        if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
            raise
        raise UserError(f"it is not valid CHAT: {error}. Check it with CLAN.") from None


def _lines(utterances: list[Any]) -> Iterator[tuple[str, str, list[str]]]:
    """Each utterance's speaker, main tier and gems. @G lasts until the next; @Bg until its @Eg."""
    lazy, begun = list[str](), list[str]()
    for utterance in utterances:
        header = utterance.changeable_header
        kind, label = type(header).__name__, (getattr(header, "value", None) or "").strip()
        if header is None:
            yield utterance.participant, utterance.annotated, list(filter(None, lazy + begun))
        elif kind == "G":
            lazy = [label]
        elif kind == "Bg":
            lazy, begun = [], [*begun, label]
        elif kind == "Eg":
            lazy, begun = [], [other for other in begun if label and other != label]


def _turn(speaker: str, line: str, postcodes: set[str]) -> Turn:
    """A main tier, in the notation of plain text."""

    def words(text: str) -> list[str]:
        return " ".join(map(_plain_word, _CODE.sub(" ", text).split())).split()

    def left_out(text: str) -> str:
        return " ".join(w if w.startswith("&") else EXCLUDE + w for w in words(text))

    times = tuple(span for mark in _TIME_MARK.findall(line) for span in span_of(mark))
    line = plain_characters(_VOICE_MARKS.sub("", _TIME_MARK.sub(" ", line)))
    if "[" in line:
        if postcodes.intersection(regex.findall(r"\[\+ ?([^\[\]]*?) *\]", line.lower())):
            return Turn(speaker, left_out(line))
        line = _EXCLUDED.sub(lambda said: left_out(said[1]), line)
        line = _REPEATED.sub(lambda said: " ".join([said[1]] * int(said[3])), line)
    meant = _TARGET.sub(lambda said: said[3] or said[4], line) if "[:" in line else line
    return Turn(speaker, " ".join(words(line)), times, " ".join(words(meant)) * (meant != line))


@lru_cache(maxsize=2**16)
def _plain_word(chunk: str) -> str:
    chunk = chunk.strip('<>‹›"“”')
    if chunk.startswith("&"):
        code = regex.sub(r"^&[{}]", "&=", chunk)
        return regex.sub(r"[(){}<>\[\]]|:(?=\d)", "", code).rstrip(".?!")
    word, _, form = chunk.partition("@")
    if form == "fp":
        return f"&-{word}"
    if word.startswith(("0", "+")):  # a word that was not said; a linker or terminator
        return ""
    stutters = ["&+" + regex.sub(r"[^\w-]", "", x) for x in regex.findall(r"↫([^↫]*)↫", word)]
    # What is left beside letters marks prosody, overlap or a shortening: (be)cause is because.
    word = regex.sub(r"↫[^↫]*↫|[⌈⌉⌊⌋]\d?|[ˈˌ]|\$.*|[^\p{L}\p{M}\p{N}'·+_,-]", "", word)
    return " ".join([*stutters, regex.sub("[+_]", " ", word)])
