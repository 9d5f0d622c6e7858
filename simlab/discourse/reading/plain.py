"""Typed text, as turns. What may be a label is taken as one, so that it can be asked about."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import regex

from simlab.discourse.language import is_function_word, plain_characters
from simlab.discourse.reading.columns import join_columns
from simlab.discourse.reading.lines import LAYOUTS, Line, Opening, is_name, is_role, split_lines
from simlab.discourse.reading.records import Reading
from simlab.discourse.reading.speakers import SPEECH, Marks
from simlab.discourse.reading.turns import UNLABELLED, Dialogue, Span, Turn
from simlab.tables import match_key

TOKENISED = "tokenised text"
PUNCTUATED = ("tag", "colon", "timed")  # the layouts that speech itself seldom has
MAX_TELEGRAPHIC = 3  # words in a line

_WRAPPED_NOTE = regex.compile(r"\[[^\[\]\n]*\n[^\[\]:]{0,200}\]")
_WHO = "(?:participant|patient|subject|client)"
_HEADING = regex.compile(
    r"(?i)\s*(?:@\w|(?:date|dob|id|name|age|sex|gender|group|diagnosis|task|file|notes?|transcriber"
    r"|source|duration|visit|session|fecha|nombre|edad|sexo|diagnóstico"
    rf"|{_WHO}[ _](?:id|code|name|number|no\.?)) ?:|{_WHO}: *(?:\p{{L}}+[_-]?\d+|\d{{2,}}) *$"
    r"|transcribed by |.{0,40} (?:started|stopped) transcription\s*$"
    r"|\W*end of (?:recording|transcript(?:ion)?|interview|audio)\W*$)"
)
_NEXT_TURN = regex.compile(
    r"(?<=\w.*\D[.?!)\]]) +(?<!\b(?i:mrs?|ms|sra?|dra?)\. )"
    r"(?=(?:(?:(?:Mrs?|Ms|Dra?)\. )?\p{Lu}\w*(?: \w+)?|\[[^\[\]]+\]): )"
)
_BEFORE_COLON = regex.compile(r"(?<=[^:\s]) (\p{Lu}[^\s:]*)(?: ([^\s:]+))?(?=: )")
_CHANGE = regex.compile(r"(?:^|\s)>>|\[SPEAKER_TURN\]")  # as subtitles and whisper.cpp mark it
_EVENT = regex.compile(
    r"(?i)\b(laugh|pause|silen|noise|sigh|cough|inaudible|unintelligible|music|cross.?talk)"
)


def read_plain(text: str, reading: Reading) -> Dialogue:
    """Read typed text, a line a turn. `label_turns` then finds its speakers."""
    if not reading.clean:
        return Dialogue([Turn(UNLABELLED, text)], format=TOKENISED)
    text = _WRAPPED_NOTE.sub(lambda note: " ".join(note[0].split()), plain_characters(text))
    return Dialogue(join_columns(text), typed=True)


def label_turns(
    dialogues: Sequence[Dialogue], marks: Sequence[Marks], reading: Reading
) -> list[Dialogue]:
    """Find the labels in a corpus of typed files.

    A layout holds for the whole corpus once any file has a known label in it: a role such as
    `Examiner`, or a name that the user gave. Where a file seems to be labelled in another, its
    labels are found too, and are left for the user to confirm.
    """
    given = {match_key(name) for name in (*reading.speakers, *reading.labels)}
    labelled, layouts, undecided = list(dialogues), set[str](), {}
    for place, (dialogue, own) in enumerate(zip(dialogues, marks, strict=True)):
        if dialogue.typed:
            file = _File(dialogue, own, given, bool(reading.labels))
            layouts.update(name for name in file.apparent if any(map(file.knows, file.found[name])))
            if file.found.keys() - file.apparent:
                undecided[place] = file  # the others are not kept, as their lines fill the memory
            else:
                labelled[place] = file.labelled(())
    for place, file in undecided.items():
        labelled[place] = file.labelled(layouts)
    return labelled


class _File:
    """One typed file's lines, and the labels that it would have under each layout."""

    def __init__(self, dialogue: Dialogue, marks: Marks, given: set[str], only: bool) -> None:
        self.dialogue, self.given = dialogue, given | {k for k, m in marks.items() if m}
        self.headings, self.inside, turns = list[str](), set[int](), list[Turn]()
        for turn in dialogue.turns:
            lower = turn.text.lower()
            possible = ":" in lower or "@" in lower or "transcri" in lower or "end of" in lower
            if possible and _HEADING.match(turn.text):
                self.headings.append(turn.text.strip())
            elif possible and lower.find(": ", lower.find(" ")) > 0:  # E: Go on. P: A boy.
                parts = self._turns_of_line(turn.text)
                self.inside.update(range(len(turns) + 1, len(turns) + len(parts)))
                turns += [turn._replace(text=part) for part in parts]
            else:
                turns.append(turn)
        self.lines = split_lines(turns)
        self.filled = [line for line in self.lines if line.text]
        self.found: dict[str, Counter[str]] = {}
        opened = [line.openings for line in self.filled if line.openings]
        for name in set().union(*opened):
            seen = Counter(own[name].label for own in opened if name in own)
            for label, times in list(seen.items()):
                marked = name in ("tag", "colon", "bracket") or not label.islower() or times > 1
                named = (marked and is_name(label)) or (times > 1 and name in PUNCTUATED)
                possible = self.knows(label) or (named and not only and not _EVENT.search(label))
                if not possible or marks.get(match_key(label)) == SPEECH:
                    del seen[label]
            if seen and (dialogue.unit == "utterance" or name != "alone"):
                self.found[name] = seen
        self.apparent = set(filter(self._seems_labelled, self.found))

    def knows(self, label: str) -> bool:
        return is_role(label) or match_key(label) in self.given

    def _turns_of_line(self, text: str) -> list[str]:
        """A label may follow the end of a sentence. One that is known may follow any word."""
        seen = {part.partition(": ")[0] for part in _NEXT_TURN.split(text)}

        def broken(found: regex.Match[str]) -> str:
            labels = (found[0][1:], found[2] or "")
            for label in sorted(labels, key=self.knows, reverse=True):
                if label[:1].isupper() and (self.knows(label) or label in seen):
                    return found[0].removesuffix(label) + "\n" + label
            return found[0]

        first, colon, rest = text.partition(": ")
        return _NEXT_TURN.sub("\n", first + colon + _BEFORE_COLON.sub(broken, rest)).split("\n")

    def _seems_labelled(self, layout: str) -> bool:
        seen, known = self.found[layout], sum(map(self.knows, self.found[layout]))
        if layout in PUNCTUATED or known > (layout == "space"):
            return True
        if layout == "space" and seen.total() < 0.8 * len(self.filled):
            return False
        said = [x.openings[layout].rest if layout in x.openings else x.text for x in self.filled]
        telegraphic = all(
            len(x.split()) <= MAX_TELEGRAPHIC and x[-1:] not in (".", "?") for x in said
        )
        words = not any(label.isupper() or label[-1].isdigit() for label in seen)
        if seen.total() < 2 or (words and telegraphic) or all(map(is_function_word, seen)):
            return bool(known) and layout != "space"
        opens = any(
            x.openings[layout].label in seen for x in self.filled[:3] if layout in x.openings
        )
        names = layout != "alone" or sum(name.istitle() or name.isupper() for name in seen) > 1
        return (opens and names) or (max(seen.values()) > 1 and (opens or len(seen) > 1))

    def labelled(self, corpus: Collection[str]) -> Dialogue:
        """The file's turns under the layout that fits it best."""
        layouts = [n for n in LAYOUTS if n in self.apparent or (n in self.found and n in corpus)]
        layouts = [name for name in layouts if name != "space" or name in self.apparent]
        fits = {n: (sum(map(self.knows, self.found[n])), n in PUNCTUATED) for n in layouts}
        main = max(layouts, key=lambda name: (fits[name], self.found[name].total()), default="")
        openings = [self._opening(x, main) if main and x.openings else None for x in self.lines]
        filled = [n for n, line in enumerate(self.lines) if line.text]
        for above, n in pairwise(filled):  # a name on a line of its own has speech under it
            head, own = openings[above], openings[n]
            usual = own and main != "alone" and own == self.lines[n].openings.get(main)
            if head and not head.rest and own and not (usual or self.knows(own.label)):
                openings[n] = None
        turns = _turns(self.lines, openings, self.dialogue.unit)
        labels = list(dict.fromkeys(turn.speaker for turn in turns if turn.speaker))
        unsure = [label for label in labels if not self._is_sure(label, main, openings)]
        turns = turns if labels else _at_changes(turns)
        return replace(self.dialogue, turns=turns, unsure=unsure, notes=self.headings)

    def _opening(self, line: Line, main: str) -> Opening | None:
        """A line's label: in the main layout, or punctuated, or one of the file's mistyped."""
        for name in (main, *LAYOUTS):
            if (opening := line.openings.get(name)) is None:
                continue
            label, sentence = opening.label, opening.rest[:1].isupper() or opening.label.isupper()
            if name == main or name in PUNCTUATED:
                if label in self.found.get(name, ()):
                    return opening
            elif (
                label[1:]
                and label in self.found[main]
                and (sentence or name in ("mark", "bracket"))
            ):
                return opening
        return None

    def _is_sure(self, label: str, main: str, openings: list[Opening | None]) -> bool:
        """Whether a label cannot be a word: it is a role or a code, or one of two who alternate."""
        code = (
            label.isupper()
            and main != "alone"
            and any(x.text != x.text.upper() for x in self.filled)
        )
        if code or self.knows(label) or any(map(str.isdigit, label)):
            return True
        if main in ("tag", "timed") and label in self.found[main]:
            return True
        starts = (o.label for n, o in enumerate(openings) if o and n not in self.inside)
        order = [name for name, _ in groupby(starts)]
        return len(set(order)) == 2 < len(order) and label in order


def _turns(lines: list[Line], openings: list[Opening | None], unit: str) -> list[Turn]:
    """A label holds for its line or caption. On a line of its own, it holds until the next."""
    spellings: dict[str, str] = {}
    turns: list[Turn] = []
    speaker, holds, times, above = UNLABELLED, False, tuple[Span, ...](), Line("")
    for line, opening, below in zip(lines, openings, [*lines[1:], Line("")], strict=False):
        if opening:
            speaker = spellings.setdefault(match_key(opening.label), opening.label)
            holds = not opening.rest and unit == "utterance"
            times = opening.times or line.times or (() if above.text else above.times)
            turns.append(Turn(speaker, opening.rest, times))
        elif line.text:
            same_caption = unit == "caption" and line.times == above.times
            speaker, times = speaker if holds or same_caption else UNLABELLED, line.times or times
            turns.append(Turn(speaker, line.text, times))
        elif line.times and not below.text and turns and not turns[-1].times:
            turns[-1] = turns[-1]._replace(times=line.times)  # as ELAN prints times, under a turn
        else:
            times = line.times or times
        above = line
    # A label with nothing under it still shows that the speaker is there, and from when.
    return [
        turn if turn.text else Turn(turn.speaker, "")
        for turn, after in pairwise([*turns, Turn(UNLABELLED, "")])
        if turn.text or turn.speaker != after.speaker
    ]


def _at_changes(turns: list[Turn]) -> list[Turn]:
    """Number the turns of a file that marks where the speaker changes, and does not say to whom."""
    dashes = sum(turn.text.startswith(("- ", "– ", "— ")) for turn in turns) > 1
    dashes = dashes and any(turn.text.endswith("?") for turn in turns)
    if not dashes and not any(">>" in t.text or "_TURN]" in t.text for t in turns):
        return turns
    numbered: list[Turn] = []
    number, changed = 0, True
    for turn in turns:
        text = regex.sub(r"^[-–—] ", ">> ", turn.text) if dashes else turn.text
        for place, part in enumerate(_CHANGE.split(text)):
            changed |= place > 0
            if part.strip():
                number, changed = number + changed, False
                numbered.append(turn._replace(speaker=f"turn {number}", text=part.strip()))
    return numbered if number > 1 else turns
