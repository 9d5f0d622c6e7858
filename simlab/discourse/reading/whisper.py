"""The JSON of Whisper, and of the tools that are built on it."""

from pydantic import AliasPath, BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError
from pydantic_core import from_json

from simlab.discourse.language import plain_characters
from simlab.discourse.reading.records import Reading
from simlab.discourse.reading.turns import EXAMINER, ROLE, UNLABELLED, Dialogue, Span, Turn
from simlab.errors import UserError

# insanely-fast-whisper has its text twice, and names the speakers only under `speakers`.
_LISTS = ("speakers", "segments", "transcription", "chunks")


class _Timed(BaseModel):
    start: FiniteFloat | None = None
    end: FiniteFloat | None = None


class _Segment(_Timed):
    text: str
    speaker: str | int | None = None
    words: list[_Timed] | None = None
    timestamp: tuple[FiniteFloat | None, FiniteFloat | None] | None = None  # Transformers
    # whisper.cpp gives milliseconds, and may mark a change of speaker.
    first: FiniteFloat | None = Field(None, validation_alias=AliasPath("offsets", "from"))
    last: FiniteFloat | None = Field(None, validation_alias=AliasPath("offsets", "to"))
    speaker_turn_next: bool = False

    def times(self) -> tuple[Span, ...]:
        """Those of the words that have any, which numerals often do not; or else its own."""
        spans: list[tuple[float | None, float | None]]
        spans = [(word.start, word.end) for word in self.words or () if word.end is not None]
        if self.first is not None and self.last is not None:
            spans = [(self.first / 1000, self.last / 1000)]
        spans = spans or [self.timestamp or (self.start, self.end)]
        return tuple((a, b) for a, b in spans if a is not None and b is not None)


def read_whisper(text: str, reading: Reading) -> Dialogue | None:
    """A turn for each segment, or None for other JSON.

    The words come from a segment's `text`, which is what people correct, and only the times from
    its `words`.
    """
    try:
        content = from_json(text)
        lists = [content.get(key) for key in _LISTS] if isinstance(content, dict) else [content]
        found = [own for own in lists if isinstance(own, list)]
        found = [own for own in found if any(isinstance(s, dict) and "text" in s for s in own)]
        if not found:
            return None
        segments = TypeAdapter(list[_Segment]).validate_python(found[0])
    except ValidationError as error:
        place, *fields = (fault := error.errors()[0])["loc"]
        cause = f"segment {int(place) + 1}, {'.'.join(map(str, fields))}: {fault['msg']}"
        raise UserError(f"it is not Whisper's JSON ({cause}). Export it again") from None
    except ValueError as error:
        raise UserError(f"it is not Whisper's JSON ({error}). Export it again") from None
    turns = _turns(segments)
    voices = list({turn.speaker for turn in turns} - {UNLABELLED})
    alone = len(voices) == 1 and ROLE.fullmatch(voices[0]) and not EXAMINER.fullmatch(voices[0])
    return Dialogue(turns, participants=voices if alone else None, unit="caption", typed=not voices)


def _turns(segments: list[_Segment]) -> list[Turn]:
    # Asked for a word at a time, whisper.cpp gives tokens, and only a space starts a new word.
    tokens = any(s.text.startswith(" ") and s.first is not None for s in segments)
    tokens = tokens and all(len(segment.text.split()) < 2 for segment in segments)
    turns: list[Turn] = []
    for segment in (segment for segment in segments if segment.text.strip()):
        said = " ".join(plain_characters(segment.text).split())
        said += " [SPEAKER_TURN]" if segment.speaker_turn_next else ""
        speaker = UNLABELLED if segment.speaker is None else str(segment.speaker).strip()
        if tokens and turns and not segment.text.startswith(" "):
            before = turns.pop()
            spans = before.times + segment.times()
            turns.append(
                Turn(before.speaker, before.text + said, spans and ((spans[0][0], spans[-1][1]),))
            )
        else:
            turns.append(Turn(speaker, said, segment.times()))
    return turns
