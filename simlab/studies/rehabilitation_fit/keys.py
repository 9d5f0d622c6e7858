"""The keys of `rehabilitation_fit`."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED
from simlab.studies.schemas.rehabilitation import CohortConfig, TrainingConfig


@dataclass(config=CHECKED, kw_only=True)
class TruthConfig:
    """The values from which probes are drawn, where none are given."""

    rate: float | None = Field(
        None, ge=0, le=0.2, description="The rate behind simulated probes: 0.6 of the usual one."
    )
    transfer: float = Field(0.7, ge=0, le=3, description="The transfer behind them.")
    trials: int = Field(20, ge=1, le=100_000, description="Pictures in each of them.")


@dataclass(config=CHECKED, kw_only=True)
class RehabilitationFitConfig(CohortConfig):
    """Fit the treatment's rate and transfer to probes, and score them leave-one-patient-out."""

    study: Literal["rehabilitation_fit"] = "rehabilitation_fit"
    treatment: TrainingConfig = Field(default_factory=TrainingConfig)
    truth: TruthConfig = Field(default_factory=TruthConfig)
