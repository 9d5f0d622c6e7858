"""The keys of the studies of pre-stroke scenarios and of treatment."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many, UserCode
from simlab.studies.schemas.dislex import SpeakersConfig
from simlab.studies.schemas.probes import ProbeKeys


@dataclass(config=CHECKED, kw_only=True)
class TrainingConfig:
    """What a session teaches, and how fast."""

    method: Literal["kiran2013", "semantic_features", "phonological_cues"] | UserCode = Field(
        "kiran2013", description="The kind of treatment; the paper's practises naming alone."
    )
    rate: float | None = Field(
        None, ge=0, lt=1, description="A session's learning rate: 0.01, or 0.04 under `spreading`."
    )
    transfer: float = Field(
        1, ge=0, le=100, description="Scales learning in the untreated language; 0 is none."
    )
    size: int | None = Field(None, ge=1, description="Train this many random words, not all.")
    words: Many[str] = Field([], description="Train these words, as concepts or spellings.")


@dataclass(config=CHECKED, kw_only=True)
class CohortConfig(ProbeKeys, SpeakersConfig):
    """The keys of every study of patients."""

    instances: int = Field(
        5, ge=1, le=1000, description="Speakers of each patient; every five meet the baselines."
    )
    patients: Path | None = Field(None, description="The patients; omit for the embedded ones.")
    probes: Path | None = Field(None, description="Their naming probes, if there are any.")
    history: Path | None = Field(
        None, description="Each patient's periods of language use, in place of the paper's bins."
    )
    proficiency: bool | None = Field(
        None,
        description="Let earlier scores and self-ratings shape the speakers. Unless set, they do "
        "for all but the paper's own patients.",
    )
    top_rating: float | None = Field(
        None,
        gt=0,
        description="The top of the self-ratings' scale. Unless set: each patient's higher rating.",
    )
    lesions: Path | None = Field(None, description="The `fits.csv` of a run of `lesion_fit`.")
    visit: str | None = Field(None, description="The visit there from which treatment starts.")
    sessions: int | None = Field(
        None,
        ge=1,
        le=500,
        description="For patients whose row has none. Unless set: as their probes show, or 10.",
    )
    sessions_per_probe: int = Field(
        2, ge=1, description="Sessions between probes, if their table has no column `treatments`."
    )
