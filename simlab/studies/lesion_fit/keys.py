"""The keys of `lesion_fit`."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many
from simlab.studies.schemas.dislex import (
    LexiconConfig,
    ModelConfig,
    SpeakerConfig,
    SpeakersConfig,
    spreading_model,
)
from simlab.studies.schemas.tables import TableKeys


@dataclass(config=CHECKED, kw_only=True)
class ProfileColumns:
    """The headers of a table of profiles or of responses, where they are not these names."""

    patient: str | None = Field(None, description="The header of the patient's id.")
    visit: str | None = Field(None, description="The header of the visit.")
    language: str | None = Field(None, description="The header of the language tested.")
    correct: str | None = Field(None, description="The header of the correct responses.")
    semantic: str | None = Field(None, description="The header of the semantic errors.")
    formal: str | None = Field(None, description="The header of the formal errors.")
    mixed: str | None = Field(None, description="The header of the mixed errors.")
    unrelated: str | None = Field(None, description="The header of the unrelated words.")
    nonword: str | None = Field(None, description="The header of the nonwords.")
    no_response: str | None = Field(None, description="The header of the omissions.")
    wrong_language: str | None = Field(None, description="The header of the intrusions.")
    trials: str | None = Field(None, description="The header of the number of trials.")
    matching: str | None = Field(None, description="The header of word–picture matching.")
    repetition: str | None = Field(None, description="The header of word repetition.")
    item: str | None = Field(None, description="In responses, the header of the word asked for.")
    response: str | None = Field(None, description="In responses, the header of the kind.")


@dataclass(config=CHECKED, kw_only=True)
class PatientsLexiconConfig(LexiconConfig):
    languages: Many[str] = Field(
        default_factory=list,
        description="Every patient's L1 and L2. Omit for those of each one's profiles and history.",
    )


@dataclass(config=CHECKED, kw_only=True)
class LesionFitConfig(SpeakersConfig, TableKeys):
    """Fit a lesion to each patient's naming errors."""

    study: Literal["lesion_fit"] = "lesion_fit"
    profiles: Path | None = Field(
        None, description="Each patient's responses of each kind; omit for simulated ones."
    )
    responses: Path | None = Field(
        None, description="Or a row for each trial: the item, and whether or how it was named."
    )
    columns: ProfileColumns = Field(default_factory=ProfileColumns)
    trials: int = Field(175, ge=1, le=10**6, description="What proportions are out of.")
    omissions: Many[str] = Field(
        default_factory=list,
        description="Further columns, or kinds of response, to count as no_response.",
    )
    uncoded: Many[str] = Field(
        default_factory=list, description="Kinds of error that a table of responses never codes."
    )
    history: Path | None = Field(
        None, description="Periods of language use: each patient's, or one history for all."
    )
    speaker: SpeakerConfig = Field(default_factory=SpeakerConfig)
    lexicon: PatientsLexiconConfig = Field(default_factory=PatientsLexiconConfig)
    model: ModelConfig = Field(default_factory=spreading_model)
    instances: int = Field(3, ge=1, le=10, description="Speakers of each history, to average.")
    set_size: int = Field(20, ge=1, le=200, description="Words in a trained and a control set.")
    plots: int = Field(24, ge=0, le=120, description="Patients whose own errors are drawn.")
    show_ids: bool = Field(False, description="Write patients' ids on the map of the cohort.")
