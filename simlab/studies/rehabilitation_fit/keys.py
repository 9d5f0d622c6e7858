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
    rate_spread: float = Field(
        0, ge=0, le=1.5, description="How much the patients' rates differ: the SD of their logs."
    )
    transfer: float = Field(0.7, ge=0, le=3, description="The transfer behind them.")
    trials: int = Field(20, ge=1, le=100_000, description="Pictures in each of them.")


@dataclass(config=CHECKED, kw_only=True)
class RehabilitationFitConfig(CohortConfig):
    """Fit each patient's rate of relearning to their probes, and forecast their course."""

    study: Literal["rehabilitation_fit"] = "rehabilitation_fit"
    treatment: TrainingConfig = Field(default_factory=TrainingConfig)
    forecast_from: int = Field(
        3, ge=1, description="Test the forecasts by making them from this many treatment probes."
    )
    truth: TruthConfig = Field(default_factory=TruthConfig)
