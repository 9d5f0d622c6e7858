"""One line of typed text: its times, and each way in which it could open with a label."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from simlab.discourse.language import is_function_word
from simlab.discourse.reading.turns import ROLE, Span, Turn

_CLOCK = r"\d{1,3}[:;]\d\d?(?:[:;]\d\d?)?(?:[.,:;]\d{1,6})?"
_DECIMAL = r"(?:[a-z]+=)?\d+[.,]\d+s?"
_UNTIL = r" ?(?:-+>|[-–—→/]|to) ?"
_DATE = r"\d{1,4}[/.-]\d\d?[/.-]\d{1,4}[,T ] ?"
_CLOCKS = rf"(?:{_DATE})?{_CLOCK}(?: ?[AP]M\b)?(?:(?:{_UNTIL}|, ?| +){_CLOCK}){{0,2}}"
_SECONDS = rf"[\d.]+ ?m?s?(?:(?:{_UNTIL}|, ?| )[\d.]+ ?m?s?)?"
TIME = (
    rf"(?:[\[(<{{] ?(?:{_CLOCKS}|{_SECONDS}) ?[\])>}}]|#{_CLOCK}-\d#|(?:TC +)?{_CLOCKS}(?![\w:]*\w)"
    rf"|{_DECIMAL}(?:{_UNTIL}| +){_DECIMAL}|\d+_\d+\b|(?:\d+[hm])+\d+s\b|\d+\.\d+s\b)"
)
_OPENING_TIME = regex.compile(rf"(?:\d+[.)]? +(?=\W?\d+:))?(?:{TIME}[\s:|–-]*)+")
_CLOSING_TIME = regex.compile(rf"(?r)(?<![\w:]){TIME}$")
_STAMPS = (regex.compile(_CLOCK), regex.compile(r"\d+\.\d+"))
_MILLISECONDS = regex.compile(r"(?:.*\D)?(\d+)_(\d+)\W*")  # as CHAT writes them
_TIME_OF_DAY = re.compile(r"[1-9]\d?:\d\d(?: [AP]M)?,?(?: |$)")
_NUMBER = re.compile(r"\s*(\d{1,9}):?\s")

_NAME = r"(?P<label>\+?\w[\w'&@.-]*(?:/\w+)?(?:,? [\w'&#.]++(?:-\w++)*+){0,6}?(?: \(\d\))?)"
_ASIDE = r"(?: ?[\[(][^\[\]()\d][^\[\]()]{0,30}[\])])?"
_BRACKETS = rf"[\[(<{{]+(?:{TIME} )?(?P<label>[^\[\](){{}}<>:]{{1,40}}?):?(?: {TIME})?[\])>}}]+ ?"
_PATTERNS = {
    "tag": rf"{_BRACKETS}(?:{TIME}(?: ?[:–-])?|:)",  # [Ann]: or [Ann] 0:03
    "colon": rf"{_NAME}{_ASIDE}(?:[ ,|–-]*{TIME})?\** ?:(?![\d:/])\**",
    "timed": rf"{_NAME}{_ASIDE}[ ,|–-]+{TIME}\**(?: ?[:|–-])?",
    "bracket": _BRACKETS,
    "mark": rf"{_NAME}{_ASIDE}(?:(?: +[-–—=|]+| ?>+|[/;)–—]|(?<=^\W*\p{{Lu}}+)\.)(?: +|$)|  +)"
    r"(?!(?i:\g<label>)\b)",
    "space": rf"(?P<label>(?i:{ROLE.pattern})(?<! [a-z])"
    r"|\p{Lu}[\p{Lu}_]*\d*|\p{Lu}\w+(?= \p{Lu})) (?=.*\p{Ll})",
    "alone": rf"(?=\p{{Lu}}|\w+\d){_NAME}(?<!\.){_ASIDE}\**$",
}
LAYOUTS = {name: regex.compile(rf"[-*>#•\s]*+(?:\d+[.)] +)?{p}") for name, p in _PATTERNS.items()}
# Most lines are bare sentences, and are spared the search for labels and times.
_MARKS = re.compile(r"[\d:\[(<{>=|*–—/;]| -|  |^[^\w\"']|^\S+ [A-Z]|^[A-Z_]+[ .]")


class Opening(NamedTuple):
    """A label, and what follows it."""

    label: str
    rest: str
    times: tuple[Span, ...]


class Line(NamedTuple):
    """A line without its times, and how it reads under each layout that fits it."""

    text: str
    times: tuple[Span, ...] = ()
    openings: Mapping[str, Opening] = {}


def split_lines(turns: Sequence[Turn]) -> list[Line]:
    """Take apart the lines of one file. Numbers and times of day are speech unless they recur."""
    texts = [turn.text.strip() for turn in turns]
    filled = sum(map(bool, texts))
    numbers = [
        int(found[1]) for text in texts if text[:1].isdigit() and (found := _NUMBER.match(text))
    ]
    if len(numbers) > max(2, filled / 2) and all(a < b for a, b in pairwise(numbers)):
        texts = [text[found.end() :] if (found := _NUMBER.match(text)) else text for text in texts]
    opened = sum(":" in text and _OPENING_TIME.match(text) is not None for text in texts) > 1
    closed = 2 * sum(_closing_time(text) is not None for text in texts) > max(filled, 2)
    lines = [_split(text.strip(), opened, closed) for text in texts]
    return [x._replace(times=t.times) if t.times else x for x, t in zip(lines, turns, strict=True)]


def _split(text: str, opened: bool, closed: bool) -> Line:
    words = text.split(None, 5)
    sentence = text.endswith((".", "?", "!")) or len(words) > 5
    if not text or (sentence and not _MARKS.search(text) and not is_role(words[0])):
        return Line(text)
    spoken = not opened and _TIME_OF_DAY.match(text) and text.count(":") == 1 < len(words)
    text, times = (text, ()) if spoken else _without_opening_time(text)
    layouts = (
        {"colon": LAYOUTS["colon"]}
        if words[0].endswith(":") and words[0][:-1].isalpha()
        else LAYOUTS
    )
    found = {name: match for name, layout in layouts.items() if (match := layout.match(text))}
    if (closing := _closing_time(text)) and (closed or not _TIME_OF_DAY.fullmatch(closing[0])):
        text, times = text[: closing.start()].rstrip(), times or span_of(closing[0])
    openings = {}
    for name, match in found.items():
        rest, later = _without_opening_time(text[match.end() :].strip())
        own = span_of(match[0][match.end("label") :]) or later
        if label := match["label"].strip():
            openings[name] = Opening(label, rest, times or own)
    return Line(text, times, openings)


@lru_cache(maxsize=2**14)
def is_role(word: str) -> bool:
    """True of `Examiner`, `Patient` and `Speaker 2`."""
    return ROLE.fullmatch(word) is not None


@lru_cache(maxsize=2**14)
def is_name(label: str) -> bool:
    """True of `Ann`, `spk 2` and `Home tablet`, and not of `she says` or `Tuesday at`."""
    words = label.split()
    if len(words) == 1 or not (words[0].islower() or words[-1].islower() or label.isupper()):
        return True
    return len(words) < 5 and "," not in label and not any(map(is_function_word, words))


def span_of(text: str) -> tuple[Span, ...]:
    """The start and end that a time stamp gives, or nothing if it lacks either."""
    if len(text) < 3:
        return ()
    if marks := _MILLISECONDS.fullmatch(text):
        times = [int(marks[1]) / 1000, int(marks[2]) / 1000]
    else:
        stamps = _STAMPS[0].findall(text) or _STAMPS[1].findall(text)
        times = [_seconds(stamp.replace(",", ".")) for stamp in stamps]
    return ((times[0], times[1]),) if times[1:] and times[0] < times[1] else ()


def _seconds(stamp: str) -> float:
    parts = re.split("[:;]", stamp)[:3]  # a fourth is frames
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def _without_opening_time(text: str) -> tuple[str, tuple[Span, ...]]:
    found = _OPENING_TIME.match(text)
    return (text[found.end() :], span_of(found[0])) if found else (text, ())


def _closing_time(text: str) -> regex.Match[str] | None:
    return (
        _CLOSING_TIME.match(text)
        if text[-1:] in "0123456789])>}#M" or text[-2:-1].isdigit()
        else None
    )
