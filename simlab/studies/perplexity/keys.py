"""The keys of `perplexity`."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many
from simlab.studies.schemas.discourse import TranscriptStudyConfig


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
class PerplexityConfig(TranscriptStudyConfig):
    """Score transcripts against healthy speakers, and compare groups (Pakhomov et al. 2010)."""

    study: Literal["perplexity"] = "perplexity"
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
