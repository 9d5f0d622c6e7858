"""SRT and WebVTT, as recognisers and video calls write them."""

import html
from itertools import accumulate, pairwise

import regex

from simlab.discourse.language import plain_characters
from simlab.discourse.reading.lines import span_of
from simlab.discourse.reading.records import UNLABELLED, Dialogue, Reading, Turn
from simlab.errors import UserError
from simlab.questions import Option, Question, ask

HOLD = 0.05  # seconds: a cue this short only keeps old text on the screen
SILENCE = 0.25  # seconds between cues, beyond the few frames that subtitlers leave
_NOT_CUES = ("NOTE", "STYLE", "REGION")

_TIMES = r"\d+:[\d:]+[.,]\d+[ \t]*-->[ \t]*\d+:[\d:]+[.,]\d+(?:[ \t]+\S+:\S+)*[ \t]*"
_CUE = regex.compile(rf"(?m)^{_TIMES}$")
WEBVTT = regex.compile(r"\s*WEBVTT")
SRT = regex.compile(rf"\s*\d+\s*\n[ \t]*{_TIMES}\n")
_STYLE = regex.compile(
    r"</?(?:[ibu]|c|font|lang|ruby)(?:[ .][^<>]*)?>|<rt>.*?</rt>|<[\d:.]+>|\{\\[^{}]*\}"
)
_HIGHLIGHT = regex.compile(r"<(u|b|font|c)(?:[ .][^<>]*)?>\s*[^\s<>]+\s*</\1>")
_VOICE = regex.compile(r"<v(?:\.[\w.]+)?[ \t]+([^<>]+)>|</v>")
_COLOUR = regex.compile(r'(?m)^<(?:font color=|c\.)"?([^"<>]+)"?>(?=[^<>]* [^<>]*<[^<\n]*$)')


def read_captions(text: str, reading: Reading) -> Dialogue:
    """A turn for each line of a cue. Speakers have `<v>` tags, colours, or labels in the text."""
    turns = []
    for cue in _without_roll_up(_without_highlights(_cues(text)), reading.rolling):
        parts = _VOICE.split(cue.text)  # text, and then each voice and its text
        for speaker, said in zip([cue.speaker, *parts[1::2]], parts[::2], strict=True):
            label = html.unescape(speaker or UNLABELLED).strip()
            lines = plain_characters(html.unescape(said)).splitlines()
            turns += [Turn(label, line.strip(), cue.times) for line in lines if line.strip()]
    return Dialogue(turns, unit="caption", typed=not any(turn.speaker for turn in turns))


def _cues(text: str) -> list[Turn]:
    import webvtt

    # In WebVTT a line of spaces is part of its cue, and YouTube opens cues with one.
    text = regex.sub(rf"({_TIMES}\n)[ \t]+\n(?!(?:.*\n)?{_TIMES})", r"\1", text.strip())
    text = "\n".join(line.strip() for line in text.splitlines())
    format = "WebVTT" if text.startswith("WEBVTT") else "SRT"
    if format == "SRT":  # WebVTT but for its heading and its decimal commas
        text = "WEBVTT\n\n" + _CUE.sub(lambda times: times[0].replace(",", "."), text)
    # The parser passes over a block that it cannot place, and the words in it would be lost.
    for place, block in enumerate(regex.split(r"\n{2,}", text)):
        if len(_CUE.findall(block)) != (place > 0) and not block.startswith(_NOT_CUES):
            remedy = "Give each cue a line of times, and an empty line after it but none inside it"
            raise UserError(f"{block[:60]!r} is not one cue of {format}. {remedy}")
    try:
        cues = [cue for cue in webvtt.from_string(text).captions if cue.lines]
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise UserError(f"it is not valid {format}: {error}. Export it again") from None
    texts = ["\n".join(cue.lines) for cue in cues]
    if len({(*_COLOUR.findall(text), "")[0] for text in texts}) > 1:
        texts = [_COLOUR.sub(r"<v \1>", text) for text in texts]
    names = _named_in([cue.identifier or " ".join(cue.comments) for cue in cues])
    return list(map(Turn, names, texts, (span_of(f"{c.start} {c.end}") for c in cues)))


def _named_in(identifiers: list[str]) -> list[str]:
    """The speakers, where cues' identifiers or notes hold them: `Ann-3`, or `1 "Ann" (40213)`."""
    stems = [regex.sub(r"^[\W\d_]+|[\W\d_]+$", "", own) for own in identifiers]
    if 1 < len(set(stems)) <= len(stems) / 2 and not regex.search(r'[\d"]', "".join(stems)):
        return stems
    return ["".join(own.split('"')[1:2]) for own in identifiers]


def _without_highlights(cues: list[Turn]) -> list[Turn]:
    """Where a caption is shown again for each highlighted word, keep it once, with their times."""
    marks = [_HIGHLIGHT.search(cue.text) for cue in cues]
    highlighting = 3 * sum(map(bool, marks)) >= len(cues)
    kept, reached = list[Turn](), -1  # a true repetition is highlighted from the left again
    for cue, mark in zip(cues, marks, strict=True):
        cue, place = cue._replace(text=_STYLE.sub("", cue.text)), mark.start() if mark else -1
        if not (highlighting and kept and cue.text == kept[-1].text) or 0 <= place <= reached:
            kept.append(cue)
            reached = place
        elif mark:
            kept[-1] = cue._replace(times=(kept[-1].times if reached >= 0 else ()) + cue.times)
            reached = place
    return kept


def _without_roll_up(cues: list[Turn], rolling: bool | None) -> list[Turn]:
    """Where most cues begin with the end of the one before, keep only what each adds."""
    shown = [c for c in cues if not c.times or c.times[-1][1] - c.times[0][0] > HOLD]
    # A line that is merely said over and over is no sign that the captions roll.
    varied = [pair for pair in pairwise(shown) if not _is_one_line_repeated(pair[1].text)]
    by_line = [(before, cue) for before, cue in varied if _carried(before.text, cue.text, True)]
    by_word = [(a, b) for a, b in varied if _carried(a.text, b.text, False) > 1]
    rolled = max(by_line, by_word, key=len)
    if rolling is False or (not rolling and (len(rolled) < 2 or 2 * len(rolled) <= len(varied))):
        return cues
    if rolling is None and 2 * sum(_may_restart(*pair) for pair in rolled) > len(rolled):
        again = Option("rolling", "if the captions show those words again", "true")
        said = Option("rolling", "if they were said again", "false")
        text = "Most cues repeat the end of the one before, after a silence. Was it said again?"
        ask(Question("", text, (again, said), tuple(cue.text for cue in rolled[0])))
    carried = [_carried(a.text, b.text, rolled is by_line) for a, b in pairwise(shown)]
    kept = shown[:1]
    for (before, cue), words in zip(pairwise(shown), carried, strict=True):
        if words:
            new = cue.text.split(None, words)[-1]
            if not cue.text[: -len(new)].endswith("\n"):  # its last line grows
                kept[-1] = Turn(cue.speaker, f"{kept[-1].text} {new}", kept[-1].times + cue.times)
            else:
                kept.append(cue._replace(text=new))
        elif not before.text.endswith("\n" + cue.text):  # else the old line lingers by itself
            kept.append(cue)
    return kept


def _is_one_line_repeated(text: str) -> bool:
    return "\n" in text and len(set(text.splitlines())) == 1


def _may_restart(before: Turn, cue: Turn) -> bool:
    """Rolling text stays on the screen or moves up a line. A restart follows a silence."""
    gap = cue.times[0][0] - before.times[-1][1] if cue.times and before.times else 0
    return gap > SILENCE and "\n" not in cue.text


def _carried(before: str, text: str, whole_lines: bool) -> int:
    """How many words of a cue repeat the end of the one before, leaving a line at most."""
    old, new = (regex.sub(r"[,.?!]", "", own.lower()) for own in (before, text))
    said, words = old.split(), new.split()
    if len(words) != len(text.split()):
        return 0
    lines = accumulate((len(line.split()) for line in old.splitlines()), initial=0)
    ends = (said[start:] for start in (lines if whole_lines else range(len(said))))
    least = max(1, len(new.rpartition("\n")[0].split()))
    fits = [len(end) for end in ends if end == words[: len(end)] and least <= len(end) < len(words)]
    return (min if whole_lines else max)(fits, default=0)
