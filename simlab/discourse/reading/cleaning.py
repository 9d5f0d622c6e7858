"""From a verbatim transcript to the words that are scored (Pakhomov et al. 2010, §2.5)."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache

import regex

from simlab.discourse.language import normalise
from simlab.discourse.reading.records import Dialogue, Removal, Turn

FILLER, FALSE_START, EVENT = "filler", "false_start", "event"
UNINTELLIGIBLE, OTHER_SPEAKER, EXCLUDED = "unintelligible", "other_speaker", "excluded"
REMOVALS = {
    FILLER: "fillers and backchannels",
    FALSE_START: "false starts",
    EVENT: "notes and non-speech events",
    UNINTELLIGIBLE: "unintelligible speech",
    OTHER_SPEAKER: "other speakers' words",
    EXCLUDED: "speech marked for exclusion",
}
EXCLUDE = "&!"  # before a word that the transcriber marked to be left out

Cleaned = tuple[str, tuple[Removal, ...]]  # words, with "\n" where an utterance ends

_NOTE = regex.compile(
    r"\[[^\[\]]*\]|\(\([^()]*\)\)|\([^()]*\)|\{[^{}]*\}|<[^<>]*>"
    r"|\b\d\d?:\d\d(?::\d\d(?:[.,-]\d+)?|\.\d+)|\b\d+_\d+\b"  # time stamps
    r"|^\s*\d{1,3}[.)](?=\s+\S)"  # an utterance's number
)
_MAY_HOLD_NOTES = regex.compile(r"[\[({<\d]")
# CHAT's codes. The rest are fragments (&+fr and the older &fr) and non-words (&~gaga).
_CODES = {"&-": FILLER, "&=": EVENT, "&*": OTHER_SPEAKER, EXCLUDE: EXCLUDED}
_PAPER_NOTATION = {"e_": OTHER_SPEAKER, "t_": EVENT, "filledpause_": FILLER}
_ABBREVIATION = regex.compile(r"\b(?:mrs?|ms|dra?|st|sra?|srta|prof|vs)\.|\b(?:\p{L}\.){2,}")
_UNINTELLIGIBLE = regex.compile(r"x{2,}|yyy|www")
_LETTERS = r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*"
_SENTENCE_END = regex.compile(r"[.?!。؟।۔։።]")
_PIECE = regex.compile(
    rf"(?P<word>{_LETTERS}(?:(?:['·-]|(?<=\d)[.,:](?=\d)){_LETTERS})*)"
    r"(?:(?P<cut>-(?!-)|\*a\b)|\*[dnuvxz]\b)?"  # and the Spoken Dutch Corpus's codes, as in sorry*v
    rf"|\.{{2,}}|(?P<end>{_SENTENCE_END.pattern})"
)


@dataclass
class Speech:
    """One speaker's cleaned words, an utterance a line, and what was left out."""

    text: str = ""
    removed: Counter[Removal] = field(default_factory=Counter)

    def remove_fillers(self, fillers: Collection[str]) -> None:
        """Remove the `fillers`, words or phrases, however far an h or m is drawn out (ummm)."""
        pattern = _filler_pattern(tuple(fillers))
        if fillers and (found := pattern.findall(self.text)):
            self.removed.update((FILLER, filler) for filler in found)
            self.text = tidy(pattern.sub("", self.text))


def tidy(text: str) -> str:
    """The `text` with single spaces between words, and no empty lines."""
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def clean_dialogue(
    dialogue: Dialogue, own: Collection[str], pause: float = 0.5, language: str | None = None
) -> Speech:
    """The words of the speakers `own`, with the fillers still among them.

    Where each turn is a word, a `pause` of this many seconds ends an utterance.
    """
    removed = Counter((EVENT, normalise(note)) for note in dialogue.notes)

    def remove_note(note: regex.Match[str]) -> str:
        removed[EVENT, note[0]] += 1
        return "" if note[0].startswith("(") else " "  # parentheses may lie inside a word

    others = " ".join(turn.text for turn in dialogue.turns if turn.speaker not in own)
    removed.update((OTHER_SPEAKER, word) for word in normalise(others, language).split())
    text = normalise(_own_lines(dialogue, own, pause), language)
    if _MAY_HOLD_NOTES.search(text):
        text = "\n".join(_NOTE.sub(remove_note, line) for line in text.split("\n"))
    chunks = text.replace("\n", " . ").split()
    cleaned = list(map(clean_chunk, chunks))
    removed.update(removal for _, removals in cleaned if removals for removal in removals)
    return Speech(tidy(" ".join([words for words, _ in cleaned])), removed)


def _own_lines(dialogue: Dialogue, own: Collection[str], pause: float) -> str:
    """The speaker's text, with a line break wherever a turn's end is also an utterance's."""
    texts = [turn.text for turn in dialogue.turns if turn.speaker in own]
    if dialogue.unit == "utterance":
        return "\n".join(texts)
    caption, words = dialogue.unit == "caption", [len(text.split()) for text in texts]
    single_words = sum(count > 1 for count in words) <= len(texts) / 10
    punctuated = 50 * len(_SENTENCE_END.findall(" ".join(texts))) > sum(words)
    parts: list[str] = []
    before: Turn | None = None
    for turn in dialogue.turns:
        if turn.speaker in own:
            runs_on = caption and before is not None and (punctuated or before.times == turn.times)
            if single_words and before and before.times and turn.times:
                runs_on = runs_on or turn.times[0][0] - before.times[-1][1] < pause
            parts += [" " if runs_on else "\n", turn.text]
            before = turn
        elif caption:
            before = None
    return "".join(parts)


@lru_cache(maxsize=2**17)
def clean_chunk(chunk: str) -> Cleaned:
    """The words and removals in a normalised `chunk` without spaces, such as `jar,`."""
    if chunk.startswith("&") and len(code := chunk.rstrip(".?!")) > 1:
        kind = _CODES.get(code[:2], FALSE_START)
        return "" if code == chunk else "\n", ((kind, code.removeprefix(EXCLUDE)),)
    words, removed, resume = list[str](), list[Removal](), 0
    chunk = _ABBREVIATION.sub(lambda short: short[0].replace(".", "") + ",", chunk)
    for piece in _PIECE.finditer(chunk):
        word, start = piece["word"], piece.start()
        if piece["end"]:
            words.append("\n")
        if word is None or start < resume:
            continue
        if notation := _PAPER_NOTATION.get(chunk[start : piece.end("word") + 1]):
            marked = regex.split(r"[^\w'-]", chunk[start:])[0]
            removed.append((notation, marked))
            resume = start + len(marked)
        elif piece["cut"]:
            removed.append((FALSE_START, piece[0]))
        elif _UNINTELLIGIBLE.fullmatch(word):
            removed.append((UNINTELLIGIBLE, word))
        else:
            *starts, whole = word.split("-")
            if _is_stutter(starts, whole):
                removed += [(FALSE_START, f"{start}-") for start in starts]
                word = whole
            words.append(word)
    return " ".join(words), tuple(removed)


def _is_stutter(starts: list[str], whole: str) -> bool:
    """True of b-boy and co-co-cookie, but not of re-read, so-so or 1-10."""
    repeated = len(starts) > 1 or (len(starts) == 1 and len(starts[0]) == 1)
    return repeated and all(s.isalpha() and s != whole and whole.startswith(s) for s in starts)


@lru_cache(maxsize=16)
def _filler_pattern(fillers: tuple[str, ...]) -> regex.Pattern[str]:
    def drawn_out(filler: str) -> str:
        words = clean_chunk(normalise(filler).replace(" ", ","))[0] or filler
        return "".join(f"{c}+" if c in "hm" else regex.escape(c) for c in words)

    choices = "|".join(map(drawn_out, sorted(fillers, key=len, reverse=True)))
    return regex.compile(rf"(?<!\S)(?:{choices})(?!\S)")
