"""Praat TextGrids and ELAN files, in which each speaker has a tier."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from simlab.discourse.language import plain_characters
from simlab.discourse.reading.records import Reading
from simlab.discourse.reading.turns import EXAMINER, Dialogue, Span, Turn
from simlab.errors import UserError
from simlab.tables import match_key

SILENCES = {"", "sp", "sil", "<sil>", "<p:>", "<eps>", "#"}  # as forced aligners label them

_NOT_SPEECH = regex.compile(
    r"(?i)phon(e|eme)?s?|syllables?|segments?|gloss(es)?|translation|comments?|notes?|gestures?"
    r"|gaze|pos|mor|gra|ref|silences?|pauses?"
)
_KIND = regex.compile(
    r"(?i)(?:^|[\W_]+)(?:words?|tx|text|transcri\w+|utterances?|ortho?)(?:[\W_]+|$)"
)
# Praat reads only the strings and free-standing numbers of a file, in its long and short forms.
# rustling's parser refuses the short form of forced aligners, and labels with a line break.
_PRAAT_VALUE = regex.compile(r'"((?:[^"]++|"")*+)"|(?<![^\s=])(-?\.?\d[\d.eE+-]*)(?!\S)')


class _Tier(NamedTuple):
    name: str
    intervals: list[tuple[str, tuple[Span, ...]]]
    participant: str = ""
    parent: str | None = None


def read_textgrid(text: str, reading: Reading) -> Dialogue:
    """A turn for each interval that is not silent."""
    values = (m[2] or m[1].replace('""', '"') for m in _PRAAT_VALUE.finditer(text))
    try:
        tiers = _interval_tiers(values)
    except (StopIteration, ValueError):
        tiers = []
    if not tiers:
        raise UserError(
            "it is not a TextGrid with an interval tier. Save it from Praat as a text file."
        )
    return _dialogue(tiers, reading)


def read_elan(text: str, reading: Reading) -> Dialogue:
    """A turn for each annotation. A tier that depends on a speaker's is no further speaker."""
    from rustling.elan import ELAN

    try:
        [found] = ELAN.from_strs([text], parallel=False).tiers()
    except ValueError as error:
        raise UserError(f"it is not valid ELAN: {error}. Save it again from ELAN.") from None

    def times(start: int | None, end: int | None) -> tuple[Span, ...]:
        return () if start is None or end is None else ((start / 1000, end / 1000),)

    tiers = [
        _Tier(
            t.id,
            [(a.value, times(a.start_time, a.end_time)) for a in t.annotations],
            t.participant,
            t.parent_id,
        )
        for t in found.values()
    ]
    if text.count("<ANNOTATION_VALUE") > sum(len(tier.intervals) for tier in tiers):
        raise UserError("it is ELAN with incomplete annotations. Save it again from ELAN.")
    return _dialogue(tiers, reading)


def _interval_tiers(values: Iterator[str]) -> list[_Tier]:
    _, _, _, _, count = [next(values) for _ in range(5)]  # the file's type, class, start and end
    tiers = []
    for _ in range(int(count)):
        kind, name, _, _, size = [next(values) for _ in range(5)]
        width = 3 if kind == "IntervalTier" else 2  # a point has one time
        entries = [[next(values) for _ in range(width)] for _ in range(int(size))]
        if kind == "IntervalTier":
            tiers.append(_Tier(name, [(said, ((float(a), float(b)),)) for a, b, said in entries]))
    return tiers


def _dialogue(tiers: list[_Tier], reading: Reading) -> Dialogue:
    if len({tier.name for tier in tiers}) < len(tiers):
        raise UserError("it has two tiers of the same name. Rename one")
    said = {
        tier.name: [
            Turn(tier.name or "unnamed", " ".join(plain_characters(text).split()), times)
            for text, times in tier.intervals
            if text.strip().lower() not in SILENCES
        ]
        for tier in tiers
    }
    speech = [
        t for t in tiers if not any(map(_NOT_SPEECH.fullmatch, regex.split(r"[\W_]+", t.name)))
    ]
    parents = {tier.name for tier in speech if said[tier.name]}
    speech = [
        t for t in speech if t.parent not in parents and (said[t.name] or t.name != "default")
    ]
    asked = {match_key(name) for name in (reading.tier or "", *reading.speakers)}
    names, turns = dict[str, tuple[str, ...]](), list[Turn]()
    for tier in (tier for tier in tiers if tier in speech or match_key(tier.name) in asked):
        names[tier.name or "unnamed"] = (_KIND.sub("", tier.name), tier.participant)
        words = [said[child.name] for child in tiers if child.parent == tier.name]
        turns += [_with_word_times(turn, words) for turn in said[tier.name]]
    if all(turn.times for turn in turns):
        turns.sort(key=lambda turn: turn.times[0][0])
    # A file with one tier of speech tells no speakers apart, as a text with no labels does not.
    alone = len(names) == 1 and not any(
        EXAMINER.fullmatch(n) for own in names.values() for n in own
    )
    return Dialogue(turns, names, list(names) if alone else None, "interval")


def _with_word_times(turn: Turn, children: list[list[Turn]]) -> Turn:
    """An utterance takes the times of its words, where a dependent tier aligns each of them."""
    for start, end in turn.times:
        for child in children:
            spans = [s for word in child for s in word.times if start <= s[0] and s[1] <= end]
            if len(set(spans)) == len(turn.text.split()):
                return turn._replace(times=tuple(spans))
    return turn
