"""The keys of `rehabilitation`."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many
from simlab.studies.schemas.rehabilitation import CohortConfig, TrainingConfig


@dataclass(config=CHECKED, kw_only=True)
class TreatmentConfig(TrainingConfig):
    """The sessions, and the courses that they make up."""

    schedules: Many[Literal["single", "sequential", "alternating"]] = Field(
        ["single"], description="What to simulate; each single language always is."
    )
    criterion: float | None = Field(
        None, gt=0, le=1, description="Stop a language at this accuracy twice running, as in 0.8."
    )


@dataclass(config=CHECKED, kw_only=True)
class RehabilitationConfig(CohortConfig):
    """Simulate each patient, treat each of their languages, and compare with what happened."""

    study: Literal["rehabilitation"] = "rehabilitation"
    treatment: TreatmentConfig = Field(default_factory=TreatmentConfig)
    sensitivity: bool = Field(
        True,
        description="Try each choice of language under both models and other plausible values. "
        "Without this a run is quicker, and chooses no language.",
    )
    plots: int = Field(
        200, ge=0, le=1000, description="Patients with a page, from the first. Tables cover all."
    )
    show_ids: bool = Field(False, description="Name the patients in the figure of choices.")
