"""The keys of `narrative_severity`."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many
from simlab.studies.schemas.discourse import TranscriptStudyConfig


@dataclass(config=CHECKED, kw_only=True)
class NarrativeSeverityConfig(TranscriptStudyConfig):
    """Take ever commoner words out of narratives, as semantic dementia does, and score them."""

    study: Literal["narrative_severity"] = "narrative_severity"
    thresholds: Many[float] = Field(
        default=[10, 32, 100, 317, 1000],
        min_length=1,
        max_length=20,
        description="Words rarer than this, per million, are replaced at levels 2, 3 and so on.",
    )
