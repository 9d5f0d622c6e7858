"""The one form that every format is read into."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import regex

UNLABELLED = ""
EVERYONE = "all"

#: The only labels that say by themselves whose words are scored.
PARTICIPANT = regex.compile(r"(?i)participant|patient|par")
#: These two lists show that a word is a label. They never choose the speaker.
EXAMINER = regex.compile(
    r"(inv?|int|exa?|exam|exp|slp|slt|examiner|investigator|interviewer(in)?|experimenter"
    r"|(speech[ _-](language[ _])?)?(therapist|pathologist)|researcher|research assistant|tester"
    r"|clinician|assessor|moderator|(examinador|entrevistador|investigador|evaluador|avaliador)a?"
    r"|terapeuta|logopeda|examinat(eur|rice)|orthophoniste|(untersucher|therapeut)(in)?"
    r"|esaminat(ore|rice)|logopedista|relative|spouse|partner|caregiver|carer)[ _]?\d*",
    regex.IGNORECASE,
)
ROLE = regex.compile(
    rf"{EXAMINER.pattern}|(par|pwa|participante?|patiente?|patientin|subject|client|interviewee"
    r"|respondent|paciente|paziente|proband(in)?|(unknown )?speaker|spk|hablante|sprecher|locuteur)"
    r"([ _]?\d+|[ _][a-z])?",
    regex.IGNORECASE,
)

Span = tuple[float, float]  # a start and an end, in seconds


class Turn(NamedTuple):
    """A stretch of one speaker's speech, in the notation of plain text.

    Attributes:
        speaker: The label, or "" where the file gives none.
        text: What was said.
        times: A start and an end in seconds: one pair for the turn, one for each word, or none.
        intended: The text with the targets of its paraphasias, if the file gives any.
    """

    speaker: str
    text: str
    times: tuple[Span, ...] = ()
    intended: str = ""


@dataclass
class Dialogue:
    """A file's turns in order, and what else it states. A reader need give only the turns.

    Attributes:
        turns: The speech.
        names: Other names of each speaker. One who is declared and says nothing is here too.
        participants: The speakers who can be the participant, where the format itself says so.
        unit: What a turn is. A caption may end inside a sentence, and an interval may be a word.
        typed: Whether the turns are lines whose text may begin with a label.
        unsure: Labels that could be spoken words, as in `Mother: oh dear`.
        format: The name of the file's format.
        notes: Headings and comments.
        ages: In years, by label.
        language: The code that the file gives.
        tasks: The gems that it has.
        outside_tasks: The speakers who also speak outside those.
        problem: Why it has no speech to score.
    """

    turns: list[Turn]
    names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    participants: Sequence[str] | None = None
    unit: Literal["utterance", "caption", "interval"] = "utterance"
    typed: bool = False
    unsure: Collection[str] = ()
    format: str = ""
    notes: list[str] = field(default_factory=list)
    ages: dict[str, float] = field(default_factory=dict)
    language: str | None = None
    tasks: Sequence[str] = ()
    outside_tasks: Collection[str] = ()
    problem: str = ""

    @property
    def labels(self) -> list[str]:
        """Its speakers, in the order in which they first speak."""
        speakers = dict.fromkeys([*(turn.speaker for turn in self.turns), *self.names])
        return list(filter(None, speakers))
