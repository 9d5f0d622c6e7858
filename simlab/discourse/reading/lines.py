"""One line of typed text: its times, and each way in which it could open with a label."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex

from simlab.discourse.language import is_function_word
from simlab.discourse.reading.records import Span, Turn

#: These two lists show that a word is a label. They never choose the speaker.
EXAMINER = regex.compile(
    r"(?i:inv?|int|exa?|exam|exp|slp|slt|examiner|investigator|interviewer(?:in)?|experimenter"
    r"|(?:speech[ _-](?:language[ _])?)?(?:therapist|pathologist)|researcher|research assistant"
    r"|tester|clinician|assessor|moderator|(?:examin|entrevist|investig|evalu|avali)adora?"
    r"|terapeuta|logopeda|examinat(?:eur|rice)|orthophoniste|(?:untersucher|therapeut)(?:in)?"
    r"|esaminat(?:ore|rice)|logopedista|relative|spouse|partner|caregiver|carer)[ _]?\d*"
)
ROLE = regex.compile(
    rf"{EXAMINER.pattern}|(?i:(?:par|pwa|participante?|patient(?:e|in)?|subject|client|interviewee"
    r"|respondent|pa[cz]iente|proband(?:in)?|(?:unknown )?speaker|spk|hablante|sprecher|locuteur)"
    r"(?:[ _]?\d+|[ _][a-z])?)"
)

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
_TIME_OF_DAY = re.compile(r"[1-9]\d?:\d\d(?: [AP]M)?,?(?: |$)")

_NAME = r"(?P<label>\+?\w[\w'&@.-]*(?:/\w+)?(?:,? [\w'&#.]++(?:-\w++)*+){0,6}?(?: \(\d\))?)"
_ASIDE = r"(?: ?[\[(][^\[\]()\d][^\[\]()]{0,30}[\])])?"
_BRACKETS = rf"[\[(<{{]+(?:{TIME} )?(?P<label>[^\[\](){{}}<>:]{{1,40}}?):?(?: {TIME})?[\])>}}]+ ?"
_CAPITALISED = r"(?P<label>\p{Lu}\w*+(?: \p{Lu}\w*+)?)"
_PATTERNS = {
    "tag": rf"{_BRACKETS}(?:{TIME}(?: ?[:–-])?|:)",  # [Ann]: or [Ann] 0:03
    "colon": rf"{_NAME}{_ASIDE}(?:[ ,|–-]*{TIME})?\** ?:(?![\d:/])\**",
    "timed": rf"{_NAME}{_ASIDE}[ ,|–-]+{TIME}\**(?: ?[:|–-])?",
    "bracket": _BRACKETS,
    "mark": rf"{_NAME}{_ASIDE}(?:(?: +[-–—=|]+| ?>+|[/;)–—]|(?<=^\W*\p{{Lu}}+)\.)(?: +|$)|  +)"
    r"(?!(?i:\g<label>)\b)",
    "space": rf"(?P<label>(?:{ROLE.pattern})(?<! [a-z])"
    r"|\p{Lu}[\p{Lu}_]*\d*|\p{Lu}\w+(?= \p{Lu}))[^\w\s,'?!]* (?=.*\p{Ll})",
    "alone": rf"(?=\p{{Lu}}|\w+\d){_NAME}(?<!\.){_ASIDE}\**$",
    # In whatever other way a name is set off from the speech, before it or after it.
    "before": rf"{_CAPITALISED}(?= ?[^\w\s.?!'])\W++(?!\p{{Ll}})",
    "after": rf"(?P<said>.+?)(?:(?<=[.?!]) *+| *+(?=\W))\W++{_CAPITALISED}[^\w.?!]*$",
}
_BULLET = r"[-*>#•|@\s]*+(?:\d+[.)] +)?"
LAYOUTS = {name: regex.compile(_BULLET + pattern) for name, pattern in _PATTERNS.items()}
# Most lines are bare sentences, and are spared the search for labels and times.
_MARKS = re.compile(r"[\d:\[(<{>=|*–—/;]| -|  |^[^\w\"']|^\w+\W+[A-Z]|^\S+ [A-Z]|^[A-Z_]+[ .]")


class Line(NamedTuple):
    """A line without its times, and the turn that it would be under each layout that fits it."""

    text: str
    times: tuple[Span, ...] = ()
    readings: Mapping[str, Turn] = {}


def split_lines(turns: Sequence[Turn]) -> list[Line]:
    """Take apart the lines of one file. Numbers and times of day are speech unless they recur."""
    texts = [turn.text.strip() for turn in turns]
    many = max(2, sum(map(bool, texts)) / 2)
    heads = [re.split(r":?\s", text, maxsplit=1) for text in texts if text[:1].isdigit()]
    numbers = [int(head[0]) for head in heads if head[0].isdecimal() and head[1:]]
    if len(numbers) > many and all(a < b for a, b in pairwise(numbers)):
        texts = [re.sub(r"^\d+:?\s+", "", text) for text in texts]
    stamped = sum(bool(_TIME_OF_DAY.match(text)) for text in texts) > 1
    stamped |= sum(":" in text[-6:] and bool(_CLOSING_TIME.match(text)) for text in texts) > 1
    return [_split(text, turn.times, stamped) for text, turn in zip(texts, turns, strict=True)]


def _split(text: str, times: tuple[Span, ...], stamped: bool) -> Line:
    words = text.split(None, 5)
    sentence = text.endswith((".", "?", "!")) or len(words) > 5
    if not text or (sentence and not _MARKS.search(text) and not is_role(words[0].strip(".-"))):
        return Line(text, times)
    if stamped or not (_TIME_OF_DAY.match(text) and text.count(":") == 1 < len(words)):
        opening, text = _opening_time(text)
        times = times or span_of(opening)
    names = ["colon"] if words[0].endswith(":") and words[0][:-1].isalpha() else LAYOUTS
    found = {name: match for name in names if (match := LAYOUTS[name].match(text))}
    if {"colon", "space"} <= found.keys() and found["colon"]["label"] == found["space"]["label"]:
        del found["space"]  # a label with a colon is no sign that labels need none
    if (closing := _CLOSING_TIME.match(text)) and (stamped or not _TIME_OF_DAY.match(closing[0])):
        text, times = text[: closing.start()].rstrip(), times or span_of(closing[0])
    readings = {}
    for name, match in found.items():
        later, said = _opening_time((match.groupdict().get("said") or text[match.end() :]).strip())
        own = times or span_of(match[0][match.end("label") :]) or span_of(later)
        readings[name] = Turn(match["label"].strip(), said, own)
    return Line(text, times, readings)


def _opening_time(text: str) -> tuple[str, str]:
    """The time that a text opens with, if any, and the rest."""
    time = found[0] if (found := _OPENING_TIME.match(text)) else ""
    return time, text[len(time) :]


@lru_cache(maxsize=2**14)
def is_role(word: str) -> bool:
    """True of `Examiner`, `Patient` and `Speaker 2`."""
    return ROLE.fullmatch(word) is not None


def is_name(label: str) -> bool:
    """True of `Ann`, `spk 2` and `Home tablet`, and not of `she says` or `Tuesday at`."""
    words = label.split()
    if not words[1:] or not (words[0].islower() or words[-1].islower() or label.isupper()):
        return bool(words)
    return len(words) < 5 and "," not in label and not any(map(is_function_word, words))


def span_of(text: str) -> tuple[Span, ...]:
    """The start and end that a time stamp gives, or nothing if it lacks either."""
    if marks := re.fullmatch(r"(?:.*\D)?(\d+)_(\d+)\W*", text):  # milliseconds, as in CHAT
        times = [int(marks[1]) / 1000, int(marks[2]) / 1000]
    else:
        stamps = re.findall(_CLOCK, text) or re.findall(r"\d+\.\d+", text)
        parts = (re.split("[:;]", stamp.replace(",", "."))[:3] for stamp in stamps)  # not frames
        times = [sum(float(x) * 60**n for n, x in enumerate(reversed(own))) for own in parts]
    return ((times[0], times[1]),) if times[1:] and times[0] < times[1] else ()
