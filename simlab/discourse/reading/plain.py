"""Typed text, as turns. What recurs at the start of its lines is a label, and never speech."""

from collections import Counter
from collections.abc import Collection, Sequence

import regex

from simlab.discourse.language import is_function_word, plain_characters
from simlab.discourse.reading.lines import ROLE, Line, split_lines
from simlab.discourse.reading.turns import (
    PARTICIPANT,
    UNLABELLED,
    Dialogue,
    Span,
    Turn,
    role_of,
)
from simlab.tables import match_key

MAX_TITLE = 30  # words; more than this before the first label is someone's speech
MAX_TELEGRAPHIC = 3  # words in a line

_WRAPPED_NOTE = regex.compile(r"\[[^\[\]\n]*\n[^\[\]:]{0,200}\]")
_HEADING = regex.compile(
    r"(?i)\s*(?:@\w|(?:date|dob|id|name|age|sex|gender|group|diagnosis|task|file|notes?|transcriber"
    r"|source|duration|visit|session|fecha|nombre|edad|sexo|diagnóstico"
    rf"|{PARTICIPANT.pattern}[ _](?:id|code|name|number|no\.?)) ?:"
    rf"|{PARTICIPANT.pattern}: *(?:\p{{L}}+[_-]?\d+|\d{{2,}}) *$)"
)
_CREDIT = regex.compile(
    r"(?i)transcribed by .*|.{0,40} (?:started|stopped) transcription"
    r"|\W*end of (?:recording|transcript(?:ion)?|interview|audio)\W*"
)
_NEXT_TURN = regex.compile(
    rf"(?<=\D[.?!)\]]) +(?<!\b(?i:mrs?|ms|sra?|dra?)\. )"
    rf"(?=(?:{ROLE.pattern}|\p{{Lu}}\w*(?: \p{{Lu}}\w*)?|\[[^\[\]]+\]): )"
    rf"|(?<=\D: .*\b\p{{Ll}}+\.?) +(?=\p{{Lu}})(?=(?:{ROLE.pattern}): )|(?<=\S) *(?=<v[ .])"
)
_OPENINGS = (
    regex.compile(r"(.{1,40}?) ?(?:[;|/)—–=>]+|[.-] ) *(.+)"),
    regex.compile(r"(\p{Lu}\w+) (\p{Lu}\w.*)"),
)
_EVENT = regex.compile(
    r"(?i).*\b(laugh|pause|silen|noise|sigh|cough|inaudible|unintelligible|music|cross.?talk).*"
)


def read_plain(text: str, chosen: Collection[str] = ()) -> Dialogue:
    """Read typed text, whose turns may be labelled and timed.

    Args:
        text: The file's text.
        chosen: Labels that the user named.

    Returns:
        Its turns, a line each.
    """
    text = _WRAPPED_NOTE.sub(lambda note: " ".join(note[0].split()), text)
    return read_lines([(line, ()) for line in text.splitlines()], chosen)


def read_lines(timed: Sequence[tuple[str, tuple[Span, ...]]], chosen: Collection[str]) -> Dialogue:
    """Find who says each line.

    Args:
        timed: Each line, with its times if the format keeps them apart from the text.
        chosen: Labels that the user named.

    Returns:
        The turns. A line with no label carries on the turn before it.
    """
    headings, parts = [], []
    for text, times in timed:
        text = plain_characters(text)
        lower = text.strip().lower()
        credit = ("transcri" in lower or "end of" in lower) and _CREDIT.fullmatch(lower)
        if credit or ((":" in text or "@" in text) and _HEADING.match(text)):
            headings.append(text.strip())
        else:
            parts += [(part, times) for part in _split_turns(text)]
    lines = split_lines([text for text, _ in parts])
    if len(lines) == len(parts):  # else it is a table, whose times are in its text
        lines = [x._replace(times=t) if t else x for x, (_, t) in zip(lines, parts, strict=True)]
    keys = {match_key(name) for name in chosen}
    is_label = _find_labels(lines, keys)
    if not any(is_label):
        lines = _by_recurring_openings(lines, keys)
        is_label = [line.form == "certain" for line in lines]
    turns, names = _turns(lines, is_label)
    opening = [turn.text for turn in turns if turn.speaker == UNLABELLED]
    spoken = {turn.speaker for turn in turns}
    if any(role_of(names[s]) != "other" for s in spoken & names.keys()) and (
        len(" ".join(opening).split()) <= MAX_TITLE
    ):
        headings, turns = headings + opening, [t for t in turns if t.speaker != UNLABELLED]
    names = {s: own for s, own in names.items() if s in spoken or role_of(own) == "participant"}
    return Dialogue(turns, names=names, notes=headings)


def _split_turns(text: str) -> list[str]:
    """A line's turns, where it has several: `E: Go on. P: A boy.`"""
    several = text.find(": ", text.find(" ")) > 0 or "<v" in text
    return _NEXT_TURN.sub("\n", text).split("\n") if several else [text]


def _turns(
    lines: list[Line], is_label: list[bool]
) -> tuple[list[Turn], dict[str, tuple[str, ...]]]:
    """The lines that hold speech, and each speaker's names."""
    spellings: dict[str, str] = {}
    names: dict[str, tuple[str, ...]] = {}
    for line in (line for line, labelled in zip(lines, is_label, strict=True) if labelled):
        label = spellings.setdefault(match_key(line.label), line.label)
        names.setdefault(label, (label, *line.other_names))
    # Where only the examiner is labelled, a label holds for one line.
    one_line = all(role_of(own) == "other" for own in names.values())
    turns: list[Turn] = []
    speaker, times = UNLABELLED, tuple[Span, ...]()
    for place, (line, labelled) in enumerate(zip(lines, is_label, strict=True)):
        text = line.rest if labelled else line.whole
        last = not text and not any(below.whole for below in lines[place + 1 : place + 2])
        if last and line.times and turns and not turns[-1].times:
            turns[-1] = turns[-1]._replace(times=line.times)  # as ELAN prints times, under a turn
            continue
        if labelled:
            speaker = spellings[match_key(line.label)]
            times = times if place and not lines[place - 1].whole and lines[place - 1].times else ()
        times = line.times or times
        if text:
            turns.append(Turn(speaker, text, times))
            speaker = UNLABELLED if one_line else speaker
    return turns, names


def _find_labels(lines: list[Line], chosen: set[str]) -> list[bool]:
    """Whether each line has a label. Besides the usual roles, a file has one form of label."""

    def known(line: Line) -> bool:
        named = ROLE.fullmatch(line.label) or match_key(line.label) in chosen
        return bool(named) and (line.form in ("colon", "field") or len(line.label) > 1)

    filled = [line for line in lines if line.whole or line.label]
    possible = [line for line in filled if line.label and not _EVENT.fullmatch(line.label)]
    forms = Counter(line.form for line in possible)
    if not forms:
        return [False] * len(lines)
    evidence = Counter(line.form for line in possible if known(line) or line.form == "certain")
    usual = max(
        forms, key=lambda form: (evidence[form], form == "colon" and forms[form] > 1, forms[form])
    )
    alike = [line for line in possible if line.form == usual]
    sure = {line.label for line in alike if known(line)}
    if usual == "colon":
        labels = _before_colons(alike, sure, len(filled))
    else:
        labels = _set_off_otherwise(alike, sure, filled)
        if labels and not sure and usual in ("alone", "code", "dash"):
            speech = [line.rest if line.label in labels else line.whole for line in filled]
            labels = set() if _are_spoken(labels, speech) else labels
    plain_roles = ("colon", "field", "timed")
    return [
        line.form == "certain"
        or (line.form == usual and line.label in labels)
        or (line.form in plain_roles and known(line))
        or (line.form in ("alone", "code", "dash") and line.label in labels and not line.rest)
        for line in lines
    ]


def _before_colons(alike: list[Line], known: set[str], lines: int) -> set[str]:
    """Which of the words before colons name speakers, unlike those of "she says: stop"."""
    seen = Counter(line.label for line in alike)
    if len(alike) == lines > 1:
        return set(seen)
    repeated = {label for label, times in seen.items() if times > 1}
    names = {label for label in seen if _is_name(label)}
    sure = known | (repeated if len(repeated | known) > 1 else repeated & names)
    # In a dialogue, someone may speak only once.
    return sure | names if known or len(sure) > 1 or len(names) > 1 else sure


def _set_off_otherwise(alike: list[Line], known: set[str], filled: list[Line]) -> set[str]:
    """Which openings in another form, such as `[Ann]` or a name alone on a line, are labels."""
    form, seen = alike[0].form, Counter(line.label for line in alike)
    repeated = {label for label, times in seen.items() if times > 1}
    # A label on a line of its own has speech under it, and not another label.
    heads = Counter(
        line.label
        for line, below in zip(filled, [*filled[1:], Line("")], strict=True)
        if line.form == form and (line.rest or (below.whole and below.label not in repeated))
    )
    recurring = {label for label in repeated if heads[label] > max(1, 0.7 * seen[label])}
    share = sum(seen[label] for label in known | recurring) / len(alike)
    everywhere = len(alike) == len(filled) > 1
    if form == "code":  # set off by no more than a space
        spread = len(alike) >= 0.8 * len(filled) and share >= 2 / 3 and set(seen) != {"E"}
        # "Patient was me" may be a sentence, unless such lines recur or open the file.
        marked = repeated or filled[0].form == form or any(map(str.isupper, known))
        return set(seen) if len(alike) > 1 and (spread or (len(known) > 1 and marked)) else set()
    if form == "alone":
        first = {filled[0].label} & seen.keys()
        alternate = filled[0].label and len(recurring | first) > 1 and share >= 0.6
        labels = known | recurring | first if known or alternate else set()
        return labels and labels | _speaking_once(filled, labels)
    if form == "bracket" and not everywhere and all(role_of([s]) == "other" for s in seen):
        return set()  # [examiner] alone may be a note
    opens = any(line.form == form for line in filled[:4])
    named = all(map(_is_name, seen)) and len(seen) > 1 and 2 * len(alike) >= len(filled)
    recurs = share >= 0.5 and (everywhere or len(seen) > 1)
    if known or (opens and (recurs or (named and form != "dash"))):
        return {
            label for label in seen if label in known | recurring or _is_name(label) or everywhere
        }
    return set()


def _speaking_once(filled: list[Line], labels: set[str]) -> set[str]:
    """Further names on lines of their own, between speech, in a dialogue that has such `labels`."""
    alternating = all(line.form == "alone" for line in filled[::2])
    return {
        line.label
        for above, line, below in zip(filled, filled[1:], filled[2:], strict=False)
        if line.form == "alone"
        and not labels & {above.label, below.label}
        and _is_name(line.label)
        and (
            ROLE.fullmatch(line.label)
            or (line.label.istitle() and " " in line.label)
            or (alternating and " " in above.whole and " " in below.whole)
        )
    }


def _are_spoken(openings: set[str], speech: list[str]) -> bool:
    """Whether recurring `openings`, which no colon sets off, are words of the `speech` after them.

    They are if all are words such as "the", or if nobody asks a question or says a sentence.
    """
    said = list(filter(None, speech))
    telegraphic = all(len(text.split()) <= MAX_TELEGRAPHIC and "?" not in text for text in said)
    worded = all(word.isalpha() and len(word) > 1 for word in openings)
    return worded and ((telegraphic and len(said) > 3) or all(map(is_function_word, openings)))


def _by_recurring_openings(lines: list[Line], chosen: set[str]) -> list[Line]:
    """Where nearly every line opens with one of a few names, those are labels, however set off."""
    filled = [line.whole for line in lines if line.whole]
    if len({text[:2] for text in filled}) > 4 + len(filled) / 10:
        return lines
    for opening in _OPENINGS:
        found = [opening.fullmatch(line.whole) for line in lines]
        seen = Counter(match[1] for match in found if match)
        labels = {label for label, times in seen.items() if times > 1 or ROLE.fullmatch(label)}
        if 1 < len(labels) <= 4 and sum(seen[label] for label in labels) >= 0.9 * len(filled):
            known = any(ROLE.fullmatch(label) or match_key(label) in chosen for label in labels)
            if not known and _are_spoken(labels, [match[2] for match in found if match]):
                continue
            return [
                line._replace(label=match[1], form="certain", rest=match[2]) if match else line
                for line, match in zip(lines, found, strict=True)
            ]
    return lines


def _is_name(label: str) -> bool:
    """True of `Ann`, `Sue Lee` and `spk 2`, and not of `She says`."""
    return all(not word.islower() or len(word) == 1 for word in label.split()[1:])
