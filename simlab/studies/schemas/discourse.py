"""The keys of the studies of transcripts."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many, StudyConfig, UserCode
from simlab.studies.schemas.tables import TableKeys


@dataclass(config=CHECKED, kw_only=True)
class ReferenceConfig:
    """The healthy speakers whom the language model is trained on."""

    group: Many[str] = Field(
        default=[],
        description="Their groups. By default, any called just `control`, `HC` or the like.",
    )
    path: Path | None = Field(
        default=None,
        description="Instead of a group: other transcripts, saved norms (.pt), a model (.arpa), "
        "or a table of published norms with measure, mean, sd and n.",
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
class TranscriptStudyConfig(TableKeys, StudyConfig):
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
    speakers: Path | None = Field(
        default=None,
        description="A table with file and speaker, which says whose words are scored in each. A "
        "run that cannot tell writes one for you to fill in.",
    )
    labels: Many[str] = Field(
        default=[],
        description="All the speakers' labels in typed text, or `none`, if spoken words look like "
        "labels. Roles such as `Examiner` need no listing.",
    )
    unlabelled: Literal["nobody", "previous", "participant"] | None = Field(
        default=None,
        description="Whose is speech with no label, among labelled speech: nobody's, the previous "
        "speaker's, or the participant's.",
    )
    rolling: bool | None = Field(
        default=None,
        description="Whether captions show the end of the cue before again. If not given, simlab "
        "asks where the speaker may have said it again.",
    )
    formats: Many[UserCode] = Field(
        default=[], description="Formats of your own, each a `Format` named as `module.NAME`."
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


@dataclass(config=CHECKED, kw_only=True)
class RatingsConfig:
    """Ratings, on which higher is worse, to split into mild and severe."""

    columns: Many[str] = Field(
        default=[],
        description="Columns of the participants table. By default, those with CDR in the name.",
    )
    cutoffs: Many[float] = Field(
        default=[],
        description="The least rating that is severe: one for all, or one per column. "
        "By default 2, and 8.5 for a total or sum.",
    )


@dataclass(config=CHECKED, kw_only=True)
class GroupStudyConfig(TranscriptStudyConfig):
    """The keys that say what is measured, and how groups are compared."""

    controls: Many[str] = Field(
        default=[],
        description="Healthy groups besides the reference, or `none`; the others are patients. "
        "By default, any called just `control`, `HC` or the like.",
    )
    ratings: RatingsConfig = Field(default_factory=RatingsConfig)
    covariates: Many[str] = Field(
        default=[],
        description="Columns of the participants table to adjust for, besides length. `age` may "
        "also come from CHAT or SALT files.",
    )
    adjust_length: bool = Field(default=True, description="Whether length is a covariate.")
    core_lexicon: Path | None = Field(
        default=None,
        description="A published core lexicon, a word a line, in place of the reference speakers'.",
    )
    core_lexicon_targets: bool = Field(
        default=False,
        description="Whether that list credits CHAT's `[: target]` of an error that is not coded "
        "as semantic, as CoreLex does.",
    )
    measures: Many[UserCode] = Field(
        default=[], description="Measures of your own, each a `Measure` named as `module.NAME`."
    )
    outlier_sds: float = Field(
        default=2,
        gt=0,
        description="An outlier is more than this many SDs from their group's mean.",
    )
    mattr_window: int = Field(
        default=25, ge=2, description="Words in the type–token ratio's window."
    )
    resamples: int = Field(
        default=2000, ge=100, le=20_000, description="Bootstrap resamples for an AUC."
    )
