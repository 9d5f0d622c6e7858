"""Praat TextGrids and ELAN files, in which each speaker has a tier."""

from typing import Any, NamedTuple

import regex

from simlab.discourse.language import plain_characters
from simlab.discourse.reading.lines import EXAMINER
from simlab.discourse.reading.records import Dialogue, Reading, Turn
from simlab.errors import UserError
from simlab.tables import match_key

TEXTGRID = regex.compile(r'\s*File type = "ooTextFile')
ELAN = regex.compile(r"(?s)\s*<.{0,999}ANNOTATION_DOCUMENT")
SILENCES = {"", "sp", "sil", "<sil>", "<p:>", "<eps>", "#"}  # as forced aligners label them

_NOT_SPEECH = regex.compile(
    r"(?i)(?<![^\W_])(phon(e|eme)?s?|syllables?|segments?|gloss(es)?|translation|comments?|notes?"
    r"|gestures?|gaze|pos|mor|gra|ref|silences?|pauses?)(?![^\W_])"
)
_KIND = regex.compile(
    r"(?i)(?:^|[\W_]+)(?:words?|tx|text|transcri\w+|utterances?|ortho?)(?:[\W_]+|$)"
)
# Praat reads only the strings and free-standing numbers of a file, in its long and short forms.
# rustling's parser refuses the short form of forced aligners, and labels with a line break.
_PRAAT_VALUE = regex.compile(r'"((?:[^"]++|"")*+)"|(?<![^\s=])(-?\.?\d[\d.eE+-]*)(?!\S)')


class _Tier(NamedTuple):
    name: str
    turns: list[Turn]
    participant: str = ""
    parent: str | None = None


def read_textgrid(text: str, reading: Reading) -> Dialogue:
    """A turn for each interval that is not silent."""
    values, tiers = (m[2] or m[1].replace('""', '"') for m in _PRAAT_VALUE.finditer(text)), []
    try:
        *_, count = [next(values) for _ in range(5)]  # after the file's type, class, start and end
        for _ in range(int(count)):
            kind, name, _, _, size = [next(values) for _ in range(5)]
            width = 3 if kind == "IntervalTier" else 2  # a point has one time
            entries = [[next(values) for _ in range(width)] for _ in range(int(size))]
            if kind == "IntervalTier":
                tiers.append(_tier(name, [(said, a, b) for a, b, said in entries], 1))
    except (StopIteration, ValueError):
        tiers = []
    if not tiers:
        raise UserError("it is not a TextGrid with an interval tier. Save it from Praat as text")
    return _dialogue(tiers, reading)


def read_elan(text: str, reading: Reading) -> Dialogue:
    """A turn for each annotation. A tier that depends on a speaker's is no further speaker."""
    from rustling import elan

    try:
        found = elan.ELAN.from_strs([text], parallel=False).tiers()[0].values()
    except ValueError as error:
        raise UserError(f"it is not valid ELAN: {error}. Save it again from ELAN") from None
    if text.count("<ANNOTATION_VALUE") > sum(len(tier.annotations) for tier in found):
        raise UserError("it is ELAN with incomplete annotations. Save it again from ELAN")
    tiers = []
    for t in found:
        tier = _tier(t.id, [(a.value, a.start_time, a.end_time) for a in t.annotations], 1000)
        tiers.append(tier._replace(participant=t.participant, parent=t.parent_id))
    return _dialogue(tiers, reading)


def _tier(name: str, intervals: list[tuple[str, Any, Any]], per_second: int) -> _Tier:
    tier = _Tier(name or "unnamed", [])
    for text, a, b in intervals:
        if text.strip().lower() not in SILENCES:
            times = () if None in (a, b) else ((float(a) / per_second, float(b) / per_second),)
            tier.turns.append(Turn(tier.name, " ".join(plain_characters(text).split()), times))
    return tier


def _dialogue(tiers: list[_Tier], reading: Reading) -> Dialogue:
    if len({tier.name for tier in tiers}) < len(tiers):
        raise UserError("it has two tiers of the same name. Rename one")
    speech = [
        t for t in tiers if not _NOT_SPEECH.search(t.name) and (t.turns or t.name != "default")
    ]
    parents = {tier.name for tier in speech if tier.turns}
    asked = {match_key(name) for name in (reading.tier or "", *reading.speakers)}
    names, turns = dict[str, tuple[str, ...]](), list[Turn]()
    for tier in tiers:
        if (tier in speech and tier.parent not in parents) or match_key(tier.name) in asked:
            names[tier.name] = (_KIND.sub("", tier.name), tier.participant)
            words = [child.turns for child in tiers if child.parent == tier.name]
            turns += [_with_word_times(turn, words) for turn in tier.turns]
    if all(turn.times for turn in turns):
        turns.sort(key=lambda turn: turn.times[0][0])
    # A file with one tier of speech tells no speakers apart, as a text with no labels does not.
    alone = len(names) == 1 and not any(map(EXAMINER.fullmatch, *names.values()))
    return Dialogue(turns, names, list(names) if alone else None, "interval")


def _with_word_times(turn: Turn, children: list[list[Turn]]) -> Turn:
    """An utterance takes the times of its words, where a dependent tier aligns each of them."""
    for start, end in turn.times:
        for child in children:
            spans = [s for word in child for s in word.times if start <= s[0] and s[1] <= end]
            if len(set(spans)) == len(turn.text.split()):
                return turn._replace(times=tuple(spans))
    return turn
