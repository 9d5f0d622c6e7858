"""What reading is told, and what it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from simlab.data import FOLDER
from simlab.discourse.reading.cleaning import Removal
from simlab.discourse.reading.turns import Dialogue
from simlab.tables import Keys, Source, read_text

# The embedded demonstration: Cookie Theft descriptions, all model-written and synthetic.
EXAMPLE_TRANSCRIPTS = FOLDER / "cookie_theft" / "synthetic_transcripts.csv"
EXAMPLE_PARTICIPANTS = FOLDER / "cookie_theft" / "synthetic_participants.csv"


@dataclass(frozen=True)
class Format:
    """A format of transcripts.

    Attributes:
        name: As the report gives it.
        suffixes: Its files' extensions, such as `(".trs",)`.
        read: Given a file's text and the `Reading`, its turns; or None if it is no transcript. The
            message of a `UserError` is given the file's name.
        recognises: Whether the text of a `.txt` file, or of a table's cell, is in this format.
        load: A file's text, given its path.
    """

    name: str
    suffixes: Sequence[str]
    read: Callable[[str, "Reading"], Dialogue | None]
    recognises: Callable[[str], object] | None = None
    load: Callable[[Path], str] = read_text


@dataclass(frozen=True)
class Reading:
    """How to get from files to words.

    Attributes:
        clean: If not, plain text is taken as tokenised, an utterance a line.
        language: If not given, a CHAT file's own, or else detected.
        fillers: If not given, the language's.
        speakers: Codes or labels. The first that a file has is kept.
        gem: The task to take from a CHAT file.
        tier: The tier to take from a TextGrid or an ELAN file.
        pause: Seconds of silence that end an utterance, where each word has its own times.
        postcodes: Those that leave a CHAT utterance out, besides `exc`.
        names: A layout or a pattern that says who each file is.
        columns: A table's own header for `id`, `text`, `group`, `person` or `visit`.
        speaker_table: Each `file`'s `speaker`. It has the last word on the files that it names.
        labels: All the labels in typed text, or `none`. Roles such as `Examiner` need no listing.
        unlabelled: Whose is speech with no label, among labelled speech.
        formats: Formats of the user's own.
        keys: How a table of transcripts is read, and the order of the visits.
    """

    clean: bool = True
    language: str | None = None
    fillers: Sequence[str] | None = None
    speakers: Sequence[str] = ()
    gem: str | None = None
    tier: str | None = None
    pause: float = 0.5
    postcodes: Sequence[str] = ()
    names: str | None = None
    columns: Mapping[str, str | None] = field(default_factory=dict)
    speaker_table: Source | None = None
    labels: Sequence[str] = ()
    unlabelled: Literal["nobody", "previous", "participant"] | None = None
    formats: Sequence[Format] = ()
    keys: Keys = field(default_factory=Keys)


@dataclass(frozen=True)
class Transcript:
    """One sample of speech.

    Attributes:
        id: Its name.
        text: The cleaned words: an utterance a line, with spaces between words.
        group: The speaker's.
        person: The speaker, which is the id unless given.
        visit: Which of the speaker's samples it is.
        removed: How often cleaning removed each thing.
        problem: Why it has no words.
        format: That of its file.
        speaker: The label whose words these are, if the file has labels.
        covariates: Such as `age`, by folded name.
        timing: `speech_rate`, `pause_rate` and `mean_pause`, if the file has times.
        alternative: The person and visit that its name could also mean, until someone says.
        intended: The `text` with CHAT's targets in place of phonemic paraphasias, if it has any.
        ignored_keys: Keys that had nothing to choose among in its file.
    """

    id: str
    text: str
    group: str = ""
    person: str = ""
    visit: str = ""
    removed: Mapping[Removal, int] = field(default_factory=dict)
    problem: str = ""
    format: str = "plain text"
    speaker: str = ""
    covariates: dict[str, float | str] = field(default_factory=dict)
    timing: dict[str, float] = field(default_factory=dict)
    alternative: tuple[str, str] | None = None
    ignored_keys: Sequence[str] = ()
    intended: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "person", self.person or self.id)

    @cached_property
    def words(self) -> int:
        """The number of its words."""
        return len(self.text.split())
