"""Typed text, as turns. What may be a label is taken as one, so that it can be asked about."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import regex

from simlab.discourse.language import is_function_word, plain_characters
from simlab.discourse.reading.columns import join_columns
from simlab.discourse.reading.lines import (
    EXAMINER,
    LAYOUTS,
    ROLE,
    Line,
    is_name,
    is_role,
    split_lines,
)
from simlab.discourse.reading.records import UNLABELLED, Dialogue, Reading, Turn
from simlab.discourse.reading.speakers import PARTICIPANT, SPEECH, label_key

TOKENISED = "tokenised text"
PUNCTUATED = ("tag", "colon", "timed")  # the layouts that speech itself seldom has
LAST_RESORTS = ("before", "after")  # those that it often has, if not on nearly every line
MAX_TELEGRAPHIC = 3  # words in a line
MIN_WIDTH = 30  # characters: no editor wraps lines that are shorter
MAX_SAMPLED = 30  # lines that are searched for labels in an unknown layout

_WRAPPED_NOTE = regex.compile(r"\[[^\[\]\n]*\n[^\[\]:]{0,200}\]")
_TOKEN = regex.compile(r"\p{L}+|\d[\d.:]*")
_WHO = "(?:participant|patient|subject|client)"
_HEADING = regex.compile(
    r"(?i)\s*(?:@\w|(?:date|dob|id|name|age|sex|gender|group|diagnosis|task|file|notes?|transcriber"
    r"|source|duration|visit|session|fecha|nombre|edad|sexo|diagnóstico"
    rf"|{_WHO}[ _](?:id|code|name|number|no\.?)) ?:|{_WHO}: *(?:\p{{L}}+[_-]?\d+|\d{{2,}}) *$"
    r"|transcribed (?:by|with) |.{0,40} (?:started|stopped) transcription\s*$"
    r"|transcription ended after \d|this editable transcript "
    r"|\W*end of (?:recording|transcript(?:ion)?|interview|audio)\W*$)"
)
# Inside a line, a name may open a turn after a sentence. So may a known label or one word anywhere.
_NEXT_TURN = (
    r"(?<=[^:\s]) +(?=[\p{Lu}\[].{0,40}: )(?<!\b(?i:mrs?|ms|sra?|dra?)\. )"
    r"((?<=\w.*\D[.?!)\]] +)(?:(?:(?:Mrs?|Ms|Dra?)\. )?\w+(?: \w+)?|\[[^\[\]]+\])"
    rf"|(?<=: .*)(?:{ROLE.pattern}|(?i:\L<known>)|\w+)): "
)
_CHANGE = regex.compile(r"(?:^|\s)>>|\[SPEAKER_TURN\]")  # as subtitles and whisper.cpp mark it
_EVENT = r"(?i)\b(laugh|pause|silen|noise|sigh|cough|inaudible|unintelligible|music|cross.?talk)"


def read_plain(text: str, reading: Reading) -> Dialogue:
    """Read typed text, a line a turn. `label_turns` then finds its speakers."""
    if not reading.clean:
        return Dialogue([Turn(UNLABELLED, text)], format=TOKENISED)
    text = _WRAPPED_NOTE.sub(lambda note: " ".join(note[0].split()), plain_characters(text))
    return Dialogue(join_columns(text), typed=True)


def label_turns(
    dialogues: Sequence[Dialogue], marks: Sequence[Mapping[str, str]], reading: Reading
) -> list[Dialogue]:
    """Find the labels in a corpus of typed files.

    A layout holds for the whole corpus once any file has a known label in it: a role such as
    `Examiner`, or a name that the user gave. Where a file seems to be labelled in another, its
    labels are found too, and are left for the user to confirm.
    """
    files = {n: _TypedFile(d, marks[n], reading) for n, d in enumerate(dialogues) if d.typed}
    layouts = {n for f in files.values() for n in f.apparent if any(map(f.knows, f.found[n]))}
    return [files.pop(n).labelled(layouts) if d.typed else d for n, d in enumerate(dialogues)]


class _TypedFile:
    """One file's lines, and the labels that it would have under each layout."""

    def __init__(self, dialogue: Dialogue, marks: Mapping[str, str], reading: Reading) -> None:
        given = [*reading.speakers, *reading.labels]
        self.dialogue, self.headings, turns = dialogue, list[str](), list[Turn]()
        self.wraps = reading.unlabelled != "participant"
        self.settled = bool(reading.labels or marks)
        self.given = {*map(label_key, given), *filter(marks.get, marks)}
        for turn in dialogue.turns:
            if _HEADING.match(turn.text):
                self.headings.append(turn.text.strip())
            elif turn.text.find(": ", turn.text.find(" ")) > 0:  # E: Go on. P: A boy.
                known = [*given, turn.text.partition(": ")[0][:40]]
                parts = regex.sub(_NEXT_TURN, r"\n\1: ", turn.text, known=known).split("\n")
                turns += [turn._replace(text=part) for part in parts]
            else:
                turns.append(turn)
        self.lines, self.found = split_lines(turns), dict[str, Counter[str]]()
        seen = Counter((n, t.speaker) for line in self.lines for n, t in line.readings.items())
        for (layout, label), times in seen.items():
            possible = self.knows(label) or (not reading.labels and _may_name(label, layout, times))
            possible &= dialogue.unit == "utterance" or layout != "alone"
            if possible and marks.get(label_key(label)) != SPEECH:
                self.found.setdefault(layout, Counter())[label] = times
        self.apparent = set(filter(self._seems_labelled, self.found))
        self.apparent = self.apparent.difference(LAST_RESORTS) or self.apparent

    def knows(self, label: str) -> bool:
        return is_role(label) or label_key(label) in self.given

    def _seems_labelled(self, layout: str) -> bool:
        seen, known = self.found[layout], sum(map(self.knows, self.found[layout]))
        if layout in LAST_RESORTS:
            spoken = sum(bool(line.text) for line in self.lines)
            return 1 < len(seen) <= spoken / 2 and seen.total() >= 0.8 * spoken
        if layout in PUNCTUATED or known > (layout == "space"):
            return True
        turns = [x.readings.get(layout, Turn(UNLABELLED, x.text)) for x in self.lines if x.text]
        telegraphic = _is_telegraphic([t.text for t in turns]) and not any(map(_is_code, seen))
        too_few = seen.total() < max(2, 0.8 * len(turns) * (layout == "space"))
        if too_few or telegraphic or all(map(is_function_word, seen)):
            return False
        opens = any(turn.speaker in seen for turn in turns[:3])
        names = layout != "alone" or sum(name.istitle() or name.isupper() for name in seen) > 1
        return (opens and names) or (max(seen.values()) > 1 and (opens or len(seen) > 1))

    def labelled(self, corpus: Collection[str]) -> Dialogue:
        """The file's turns, under its own layouts and those of the `corpus`."""
        layouts = self.apparent | (self.found.keys() & corpus) - {"space", *LAST_RESORTS}
        labels = {label for layout in layouts for label in self.found[layout]}
        order = sorted(LAYOUTS, key=lambda layout: layout not in layouts)
        # Among punctuated labels, a bare capital is more likely a word, as in `A boy falls`.
        doubtful = ("alone", "space") if layouts.intersection(PUNCTUATED) else ("alone",)
        opened, sure, bare = list[Turn | None](), set(filter(self.knows, labels)), ""
        for line in self.lines:
            for layout, turn in ((n, line.readings[n]) for n in order if n in line.readings):
                # One of the file's labels still counts where the mark after it is mistyped.
                fits = layout in layouts or (turn.speaker[1:] and not turn.text[:1].islower())
                fits = fits and (layout in layouts or layout not in LAST_RESORTS)
                # Under a label with no words is its speech, unless that is labelled just as it is.
                spoken = bare and not self.knows(turn.speaker) and not layout == bare != "alone"
                if turn.speaker in labels and fits and not spoken:
                    code = _is_code(turn.speaker) and not line.text.isupper()
                    if (code and layout not in doubtful) or layout in ("tag", "timed"):
                        sure.add(turn.speaker)
                    opened.append(turn)
                    bare = "" if turn.text else layout
                    break
            else:
                opened.append(None)
                bare = "" if line.text else bare
        turns = _turns(self.lines, opened, self.dialogue.unit == "caption", self.wraps)
        turns, unsure = turns if any(opened) else _at_changes(turns), labels - sure
        if not any(turn.speaker for turn in turns):
            unsure = set() if self.settled else _recurring(self.lines)
        return replace(self.dialogue, turns=turns, unsure=unsure, notes=self.headings)


def _may_name(label: str, layout: str, times: int) -> bool:
    marked = layout in ("tag", "colon", "bracket") or not label.islower() or times > 1
    named = (marked and is_name(label)) or (times > 1 and layout in PUNCTUATED)
    return named and not regex.search(_EVENT, label)


def _recurring(lines: list[Line]) -> set[str]:
    """Two or three words that take turns at one place in every line, or every second or third.

    Labels do that in any layout, known or not. Only telegraphic speech often does.
    """
    texts = [line.text for line in lines if line.text][:MAX_SAMPLED]
    if _is_telegraphic(texts):
        return set()
    rows = [_TOKEN.findall(text) for text in texts]
    for sample in (rows[start::step] for step in (1, 2, 3) for start in range(step)):
        for column in (*zip(*sample, strict=False), *zip(*map(reversed, sample), strict=False)):
            seen = Counter(column)
            if len(seen) not in (2, 3) or min(seen.values()) < 2:
                continue
            if not any(word.isalpha() and is_function_word(word) for word in seen):
                return set(seen)
    return set()


def _is_telegraphic(texts: list[str]) -> bool:
    return not any(_ends(text) or text.count(" ") >= MAX_TELEGRAPHIC for text in texts)


def _is_code(label: str) -> bool:
    return label.isupper() or label[-1].isdigit()


def _ends(text: str) -> bool:
    return text.rstrip("\"')]").endswith((".", "?", "!"))


def _is_wrapped(above: str, below: str) -> bool:
    """Whether a full line ends inside a sentence, and the next opens no new one."""
    opens = below[0].isupper() and not regex.match(r"I\b", below)
    return len(above) + len(below.split()[0]) >= MIN_WIDTH and not _ends(above) and not opens


def _turns(lines: list[Line], opened: list[Turn | None], caption: bool, wraps: bool) -> list[Turn]:
    """A label on a line of its own holds until the next. Any other holds for its line or caption,
    and runs on within the paragraph if the sentence does, or if the label is typed only once."""
    uses, spellings = Counter(turn.speaker for turn in opened if turn), dict[str, str]()
    # Under a file's only label, the rest may be the answers to that speaker's prompts.
    wraps = wraps and (len(uses) > 1 or all(map(PARTICIPANT.fullmatch, uses)))
    turns, head, above = list[Turn](), Turn(UNLABELLED, ""), Line("")
    for line, own, below in zip(lines, opened, [*lines[1:], Line("")], strict=False):
        if own:
            speaker = spellings.setdefault(label_key(own.speaker), own.speaker)
            head = Turn(speaker, own.text, own.times or (() if above.text else above.times))
            turns.append(head)
        elif line.text:
            prompts = line.text.endswith("?") and not EXAMINER.fullmatch(head.speaker)
            asks = prompts or above.text.endswith("?")
            monologue = uses[head.speaker] == 1 and not asks
            wrapped = bool(above.text) and (monologue or _is_wrapped(above.text, line.text))
            runs_on = line.times == above.times if caption else not head.text or (wraps and wrapped)
            times = line.times or (not above.text and above.times) or head.times
            head = Turn(head.speaker if runs_on else UNLABELLED, head.text, times)
            turns.append(head._replace(text=line.text))
        elif line.times and not below.text and turns and not turns[-1].times:
            turns[-1] = turns[-1]._replace(times=line.times)  # as ELAN prints times, under a turn
        above = line
    # A label with nothing under it still shows that the speaker is there.
    return [
        turn if turn.text else Turn(turn.speaker, "")
        for turn, after in pairwise([*turns, Turn(UNLABELLED, "")])
        if turn.text or turn.speaker != after.speaker
    ]


def _at_changes(turns: list[Turn]) -> list[Turn]:
    """Number the turns of a file that marks where the speaker changes, and does not say to whom."""
    texts = [turn.text for turn in turns]
    if sum(x.startswith(("- ", "– ", "— ")) for x in texts) > 1 and "?" in "".join(texts):
        texts = [regex.sub(r"^[-–—] ", ">> ", text) for text in texts]
    numbered, number, changed = list[Turn](), 0, True
    for turn, text in zip(turns, texts, strict=True) if _CHANGE.search(" ".join(texts)) else ():
        for place, part in enumerate(_CHANGE.split(text)):
            changed |= place > 0
            if part.strip():
                number, changed = number + changed, False
                numbered.append(Turn(f"turn {number}", part.strip(), turn.times))
    return numbered if number > 1 else turns
