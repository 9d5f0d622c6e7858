"""The JSON of Whisper, and of the tools that are built on it."""

from collections import Counter
from itertools import chain

from pydantic import BaseModel, FiniteFloat, TypeAdapter, ValidationError
from pydantic_core import from_json

from simlab.discourse.language import plain_characters
from simlab.discourse.reading.lines import EXAMINER, is_role
from simlab.discourse.reading.records import UNLABELLED, Dialogue, Reading, Span, Turn
from simlab.errors import UserError

# insanely-fast-whisper has its text twice, and names the speakers only under `speakers`.
_LISTS = ("speakers", "segments", "transcription", "chunks")
_BOTH = " + "  # between the speakers of a segment whose words are not all one person's


class _Timed(BaseModel, extra="allow"):
    start: FiniteFloat | None = None
    end: FiniteFloat | None = None


class _Segment(_Timed):
    text: str
    words: list[_Timed] | None = None
    timestamp: tuple[FiniteFloat | None, FiniteFloat | None] | None = None  # Transformers
    offsets: dict[str, FiniteFloat] | None = None  # whisper.cpp, in milliseconds
    speaker_turn_next: bool = False

    def times(self) -> tuple[Span, ...]:
        """Those of the words that have any, which numerals often do not; or else its own."""
        spans: list[tuple[float | None, float | None]]
        spans = [(word.start, word.end) for word in self.words or () if word.end is not None]
        if self.offsets:
            spans = [(self.offsets.get("from", 0) / 1000, self.offsets.get("to", 0) / 1000)]
        spans = spans or [self.timestamp or (self.start, self.end)]
        return tuple((a, b) for a, b in spans if a is not None and b is not None)


def read_whisper(text: str, reading: Reading) -> Dialogue | None:
    """A turn for each segment's `text`, which is what people correct; or None for other JSON."""
    try:
        content = from_json(text)
        values = [content.get(key) for key in _LISTS] if isinstance(content, dict) else [content]
        lists = [own for own in values if isinstance(own, list)]
        found = next((x for x in lists if any(isinstance(s, dict) and "text" in s for s in x)), [])
        turns = _turns(TypeAdapter(list[_Segment]).validate_python(found))
    except ValidationError as error:
        place, *fields = (fault := error.errors()[0])["loc"]
        cause = f"segment {int(place) + 1}, {'.'.join(map(str, fields))}: {fault['msg']}"
        raise UserError(f"it is not Whisper's JSON ({cause}). Export it again") from None
    except ValueError as error:
        raise UserError(f"it is not Whisper's JSON ({error}). Export it again") from None
    voices = list({turn.speaker for turn in turns} - {UNLABELLED})
    alone = len(voices) == 1 and is_role(voices[0]) and not EXAMINER.fullmatch(voices[0])
    dialogue = Dialogue(turns, participants=voices if alone else None, unit="caption")
    dialogue.typed, dialogue.unsure = not voices, [voice for voice in voices if _BOTH in voice]
    return dialogue if found else None


def _speaker_field(segments: list[_Segment]) -> str:
    """Tools differ in what they call it, so any field that sorts the segments may be the one."""
    cells = [cell for segment in segments for cell in (segment.model_extra or {}).items()]
    cells = [(name, value) for name, value in cells if name != "seek"]  # Whisper's window
    levels = Counter(name for name, _ in {cell for cell in cells if type(cell[1]) in (str, int)})
    names = sorted(dict(cells), key=len)  # speaker comes before speaker_confidence
    named = (name for word in ("speaker", "channel") for name in names if word in name.lower())
    return next(chain(named, (n for n in levels if 1 < levels[n] < len(segments))), "speaker")


def _turns(segments: list[_Segment]) -> list[Turn]:
    # Asked for a word at a time, whisper.cpp gives tokens, and only a space starts a new word.
    tokens = any(s.text.startswith(" ") and s.offsets for s in segments)
    tokens = tokens and all(len(segment.text.split()) < 2 for segment in segments)
    turns, field = list[Turn](), _speaker_field(segments)
    for segment in (segment for segment in segments if segment.text.strip()):
        said = " ".join(plain_characters(segment.text).split())
        said += " [SPEAKER_TURN]" if segment.speaker_turn_next else ""
        stated = (getattr(part, field, None) for part in (segment, *(segment.words or ())))
        voices = {str(name).strip() for name in stated if name is not None}
        times = segment.times()
        if tokens and turns and not segment.text.startswith(" "):
            said, times = turns[-1].text + said, turns.pop().times + times
            times = times and ((times[0][0], times[-1][1]),)
        turns.append(Turn(_BOTH.join(sorted(voices)), said, times))
    return turns
