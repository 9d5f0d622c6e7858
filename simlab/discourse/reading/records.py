"""What reading is told, the one form that every format is read into, and what reading gives."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from simlab.data import FOLDER
from simlab.tables import Keys, Source, read_text

# The embedded demonstration: Cookie Theft descriptions, all model-written and synthetic.
EXAMPLE_TRANSCRIPTS = FOLDER / "cookie_theft" / "synthetic_transcripts.csv"
EXAMPLE_PARTICIPANTS = FOLDER / "cookie_theft" / "synthetic_participants.csv"

UNLABELLED = ""
ALL = "all"  # as a key's value: every speaker, or every task

Span = tuple[float, float]  # a start and an end, in seconds
Removal = tuple[str, str]  # its kind, and what was removed


class Turn(NamedTuple):
    """A stretch of one speaker's speech, in the notation of plain text."""

    speaker: str  #: The label, or "" where the file gives none.
    text: str
    times: tuple[Span, ...] = ()  #: In seconds: a start and an end for the turn, or for each word.
    intended: str = ""  #: The text with the targets of its paraphasias, if the file gives any.


@dataclass
class Dialogue:
    """A file's turns in order, and what else it states. A reader need give only the turns."""

    turns: list[Turn]
    names: dict[str, tuple[str, ...]] = field(default_factory=dict)  #: Each label's other names.
    participants: Sequence[str] | None = None  #: Who can be the participant, if the format says.
    #: What a turn is. A caption may end inside a sentence, and an interval may be a word.
    unit: Literal["utterance", "caption", "interval"] = "utterance"
    typed: bool = False  #: Whether the turns are lines whose text may begin with a label.
    unsure: Collection[str] = ()  #: Labels that may be only the first word of a quotation.
    format: str = ""
    notes: list[str] = field(default_factory=list)  #: Headings and comments.
    ages: dict[str, float] = field(default_factory=dict)  #: In years, by label.
    language: str | None = None
    tasks: Sequence[str] = ()  #: Its gems.
    outside_tasks: Collection[str] = ()  #: The speakers who also speak outside those.
    problem: str = ""  #: Why it has no speech to score.

    @property
    def labels(self) -> list[str]:
        """Its speakers in the order in which they first speak, and then any who say nothing."""
        return list(filter(None, dict.fromkeys([*(t.speaker for t in self.turns), *self.names])))


@dataclass(frozen=True)
class Format:
    """A format of transcripts."""

    name: str  #: As the report gives it.
    suffixes: Sequence[str]  #: Its files' extensions, such as `(".trs",)`.
    #: A text's turns, or None if it is no transcript. A `UserError` is given the file's name.
    read: Callable[[str, "Reading"], Dialogue | None]
    recognises: Callable[[str], object] | None = None  #: Whether a `.txt` file or a cell is one.
    load: Callable[[Path], str] = read_text  #: A file's text, given its path.


@dataclass(frozen=True)
class Reading:
    """How to get from files to words."""

    clean: bool = True  #: If not, plain text is taken as tokenised, an utterance a line.
    language: str | None = None  #: If not given, a CHAT file's own, or else detected.
    fillers: Sequence[str] | None = None  #: If not given, the language's.
    speakers: Sequence[str] = ()  #: Codes or labels. The first that a file has is kept.
    gem: str | None = None  #: The task to take from a CHAT file or a table.
    tier: str | None = None  #: The tier to take from a TextGrid or an ELAN file.
    pause: float = 0.5  #: Seconds of silence that end an utterance, where each word is timed.
    postcodes: Sequence[str] = ()  #: Those that leave a CHAT utterance out, besides `exc`.
    names: str | None = None  #: A layout or a pattern that says who each file is.
    columns: Mapping[str, str | None] = field(default_factory=dict)  #: A table's own headers.
    speaker_table: Source | None = None  #: Each `file`'s `speaker`. It has the last word.
    labels: Sequence[str] = ()  #: All the labels in typed text, or `none`. Roles need no listing.
    #: Whose is speech with no label, among labelled speech.
    unlabelled: Literal["nobody", "previous", "participant"] | None = None
    rolling: bool | None = None  #: Whether cues show the end of the one before again.
    formats: Sequence[Format] = ()  #: Formats of the user's own.
    keys: Keys = field(default_factory=Keys)  #: How a table is read, and the order of the visits.


@dataclass(frozen=True)
class Transcript:
    """One sample of speech."""

    id: str
    text: str  #: The cleaned words: an utterance a line, with spaces between words.
    group: str = ""
    person: str = ""  #: The speaker, which is the id unless given.
    visit: str = ""
    removed: Mapping[Removal, int] = field(default_factory=dict)  #: What cleaning took, counted.
    problem: str = ""  #: Why it has no words.
    format: str = "plain text"
    speaker: str = ""  #: The label whose words these are, if the file has labels.
    covariates: dict[str, float | str] = field(default_factory=dict)  #: Such as `age`.
    timing: dict[str, float] = field(default_factory=dict)  #: Its speech rate and pauses, if timed.
    alternative: tuple[str, str] | None = None  #: The person and visit that its name may also mean.
    ignored_keys: Sequence[str] = ()  #: Keys that had nothing to choose among in its file.
    intended: str = ""  #: The `text` with CHAT's targets for any phonemic paraphasias.

    def __post_init__(self) -> None:
        object.__setattr__(self, "person", self.person or self.id)

    @cached_property
    def words(self) -> int:
        """The number of its words."""
        return len(self.text.split())
