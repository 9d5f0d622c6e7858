"""CHAT transcripts (TalkBank).

pylangacq finds the headers, speakers, gems and utterances. The words are taken from its raw main
tier, because its own word lists put corrections in place of errors and drop retraced words.
"""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

import regex

from simlab.discourse.language import normalise, plain_characters
from simlab.discourse.reading.cleaning import EXCLUDE
from simlab.discourse.reading.lines import span_of
from simlab.discourse.reading.turns import UNLABELLED, Dialogue, Turn, role_of
from simlab.errors import UserError, listing

WHOLE_FILE = "all"

_SIGNS = regex.compile(r"(?im)^(@UTF8\b|@Begin\b|\*\w{3}:\t|%(mor|gra|wor|com):)")
_TIME_MARK = regex.compile(r"\x15[^\x15]*\x15|[•·]?(?<![\p{L}\d_])\d+_\d+(?!\w)[•·]?")
_LINE_START = regex.compile(r"\*[^\s:]+:|[@%\s]|$")
_CODE = regex.compile(r"\[[^\[\]]*\]|\([\d:.]+\)")
_VOICE_MARKS = regex.compile(r"[ἩΫ](?!\p{Greek})")  # laughing and yawning, written as letters
# A word or a <group>, and the codes that come between it and the one looked for.
_SCOPE = r"((<(?:[^<>]++|(?2))*>)|(?<![^\s<])[^\s\[\]<>]+)(?: ?\[[^\[\]]*\]){0,5}? ?"
_REPEATED = regex.compile(_SCOPE + r"\[x (\d{1,2})\]")
_EXCLUDED = regex.compile(_SCOPE + r"\[e\]")


def is_chat(text: str) -> bool:
    """Whether `text` has CHAT's first header or, as an excerpt does, one of its speaker lines."""
    return _SIGNS.search(text) is not None


def read_chat(
    text: str, gem: str | None = None, postcodes: Collection[str] = (), source: str = "the text"
) -> Dialogue:
    """Read CHAT. Errors and retraced words stay as they were said.

    Args:
        text: The file's text.
        gem: The task to keep, or `all`. It may be left out where the file has only one.
        postcodes: Those that leave an utterance out, besides `exc`.
        source: The file's name, for messages.

    Returns:
        The turns, with those outside the task empty. `[e]` and `[+ exc]` leave words out, as they
        do in CLAN's EVAL.
    """
    chat = _parse(text, source)
    header, lines = chat.headers()[0], list(_lines(chat.utterances()[1:]))
    gems = list(dict.fromkeys(label for _, _, labels in lines for label in labels))
    if gem is None and len(gems) > 1:
        raise several_tasks(source, gems)
    wanted = {label for label in gems if gem is None or gem_key(label) == gem_key(gem)}
    whole = gem_key(gem) == WHOLE_FILE if gem else not gems
    codes = {"exc", *(normalise(code).strip("[+] ") for code in postcodes)}
    turns = [
        _turn(speaker, line, codes)
        if whole or wanted.intersection(labels)
        else Turn(UNLABELLED, "")
        for speaker, line, labels in lines
    ]
    declared = {person.code: person for person in header.participants}
    names = {code: (person.role, code, person.name or code) for code, person in declared.items()}
    speaking = {speaker for speaker, _, _ in lines}
    dialogue = Dialogue(
        turns,
        "CHAT",
        {c: own for c, own in names.items() if c in speaking or role_of(own) == "participant"},
        ages={code: p.age.in_months() / 12 for code, p in declared.items() if p.age},
        language=next(iter(header.languages), None),
        tasks=gems,
        outside_tasks={speaker for speaker, _, labels in lines if not labels},
    )
    if not whole and not wanted:
        dialogue.problem = f"it has no gem {gem} (its gems: {listing(gems, 20) or 'none'})"
    return dialogue


def gem_key(label: str) -> str:
    """The form in which a gem's `label` is compared."""
    return " ".join(normalise(label).replace("_", " ").split())


def several_tasks(source: object, gems: list[str]) -> UserError:
    """The error for a `source` that holds these `gems`, when none was chosen."""
    return UserError(
        f"{source} holds several tasks (gems): {listing(gems, 20)}. Choose one, as in "
        f"chat.gem={gems[0].replace(' ', '_')}, or take the whole file with chat.gem=all."
    )


def _parse(text: str, source: str) -> Any:
    import pylangacq

    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    # The parser passes over a line that it cannot place, and the words on it would be lost.
    for number, line in enumerate(lines, 1):
        if not _LINE_START.match(line):
            raise UserError(
                f"{source}, line {number}: {line[:40]!r} is not CHAT. "
                "Start it with a speaker, as in *PAR:, or with a tab to continue the line above."
            )
    # It also forgets a gem that opens before the first utterance, so one is put in front of it.
    opening = regex.compile(r"\*|@(G|Bg)\b")
    lines.insert(next((n for n, x in enumerate(lines) if opening.match(x)), len(lines)), "*X:\t0 .")
    try:
        return pylangacq.CHAT.from_strs(
            ["\n".join(lines)], parallel=False, strict=False, mor_tier=None, gra_tier=None
        )
    except ValueError as error:
        raise UserError(f"{source} is not valid CHAT: {error}. Check it with CLAN.") from None


def _lines(utterances: list[Any]) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Each utterance's speaker, main tier and gems. @G lasts until the next; @Bg until its @Eg."""
    lazy: list[str] = []
    begun: list[str] = []
    for utterance in utterances:
        header = utterance.changeable_header
        kind, label = type(header).__name__, (getattr(header, "value", None) or "").strip()
        if header is None:
            yield utterance.participant, utterance.annotated, tuple(filter(None, lazy + begun))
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
    return Turn(speaker, " ".join(words(line)), times)


@lru_cache(maxsize=2**16)
def _plain_word(chunk: str) -> str:
    chunk = chunk.strip('<>‹›"“”')
    if chunk.startswith("&"):
        return regex.sub(r"[(){}<>\[\]]", "", regex.sub(r"^&[{}]", "&=", chunk)).rstrip(".?!")
    word, _, form = chunk.partition("@")
    if form == "fp":
        return f"&-{word}"
    if word.startswith(("0", "+")):  # a word that was not said; a linker or terminator
        return ""
    stutters = [f"&+{part}" for part in regex.findall(r"↫([^↫]*)↫", word)]
    # What is left beside letters marks prosody, overlap or a shortening: (be)cause is because.
    word = regex.sub(r"↫[^↫]*↫|[⌈⌉⌊⌋]\d?|[ˈˌ]|\$.*|[^\p{L}\p{M}\p{N}'·+_,-]", "", word)
    return " ".join([*stutters, regex.sub("[+_]", " ", word)])
