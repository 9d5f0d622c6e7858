"""The keys of the studies of transcripts."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many, StudyConfig


@dataclass(config=CHECKED, kw_only=True)
class ReferenceConfig:
    """The healthy speakers whom the language model is trained on."""

    group: Many[str] = Field(
        default=[],
        description="Their groups. By default, any called just `control`, `HC` or the like.",
    )
    path: Path | None = Field(
        default=None,
        description="Instead of a group: other transcripts, saved norms (.pt) or a model (.arpa).",
    )
    folds: int = Field(
        default=10, ge=2, le=100, description="The most folds that they are dealt into."
    )
    train: int | None = Field(
        default=None,
        ge=1,
        description="The paper's fixed split: this many train one model, and get no score.",
    )


@dataclass(config=CHECKED, kw_only=True)
class LanguageModelConfig:
    """The n-gram model. The defaults are the paper's."""

    order: int = Field(default=2, ge=1, le=5, description="Words in an n-gram.")
    smoothing: Literal["absolute", "kneser_ney"] = Field(
        default="absolute", description="HTK's back-off, or KenLM's modified Kneser–Ney."
    )
    oov: Literal["htk", "skip", "unk"] = Field(
        default="htk",
        description="`htk` leaves out each n-gram that holds an OOV word, `skip` only the word, "
        "and `unk` scores it as `<unk>`.",
    )


@dataclass(config=CHECKED, kw_only=True)
class ChatConfig:
    """Whose words to take, and which of a CHAT file's."""

    speaker: Many[str] = Field(
        default=[],
        description="The speaker's code or label, in any format, or `all`. Of several, the first "
        "that a file has.",
    )
    gem: str | None = Field(
        default=None, description="The task, as a @G or @Bg line or a table names it, or `all`."
    )
    exclude: Many[str] = Field(
        default=[], description="Postcodes that leave an utterance out, besides `exc`."
    )


@dataclass(config=CHECKED, kw_only=True)
class TextGridConfig:
    """What to take from a Praat TextGrid or an ELAN file."""

    tier: str | None = Field(default=None, description="The tier of the participant's words.")
    pause: float = Field(
        default=0.5,
        gt=0,
        description="Seconds of silence that end an utterance, where each word is timed alone.",
    )


@dataclass(config=CHECKED, kw_only=True)
class TranscriptColumns:
    """Headers of the participants table, or of a table of transcripts, if not the usual ones."""

    id: str | None = Field(default=None, description="The header of the file's name or the id.")
    group: str | None = Field(default=None, description="The header of the group.")
    person: str | None = Field(default=None, description="The header of the person.")
    visit: str | None = Field(default=None, description="The header of the visit.")
    text: str | None = Field(default=None, description="The header of the transcript.")
    speaker: str | None = Field(
        default=None, description="The header of the speaker, in a table of turns."
    )


@dataclass(config=CHECKED, kw_only=True)
class TranscriptStudyConfig(StudyConfig):
    """The keys that say what is read and how it is scored."""

    transcripts: Path | None = Field(
        default=None,
        description="A folder (sub-folders are groups), one file, or a table with id and text. "
        "Omit it for the model-written demonstration.",
    )
    participants: Path | None = Field(
        default=None,
        description="A table with id and any of group, person, visit and clinical measures.",
    )
    columns: TranscriptColumns = Field(default_factory=TranscriptColumns)
    missing: Many[str] = Field(
        default=[],
        description="Codes for a missing value in the participants table, such as `-99`.",
    )
    names: str | None = Field(
        default=None,
        description="What files' names mean: `person`, `person_visit`, `person_letter`, "
        "`person/visit`, `visit/person`, or a pattern such as `{person}-{visit}_*`.",
    )
    reference: ReferenceConfig = Field(default_factory=ReferenceConfig)
    lm: LanguageModelConfig = Field(default_factory=LanguageModelConfig)
    clean: bool = Field(
        default=True,
        description="If false, plain text is taken as tokenised, one utterance a line.",
    )
    language: str | None = Field(
        default=None,
        description="A code such as en or es, for fillers and word frequencies; else detected.",
    )
    fillers: Many[str] | None = Field(
        default=None,
        description="The fillers and backchannels to remove, in place of the language's.",
    )
    chat: ChatConfig = Field(default_factory=ChatConfig)
    textgrid: TextGridConfig = Field(default_factory=TextGridConfig)
    min_words: int = Field(
        default=30, ge=0, description="A transcript with fewer is in no norm, mean or test."
    )
    check_topic: bool = Field(
        default=True,
        description="Whether a text of another story or language than the reference's is left out.",
    )
