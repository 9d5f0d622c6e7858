"""The keys of `lexicon_calibration`."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED
from simlab.studies.schemas.dislex import ScenarioConfig


@dataclass(config=CHECKED, kw_only=True)
class TargetConfig:
    l1: float = Field(0.85, ge=0, le=1, description="The naming accuracy wanted in L1.")
    l2: float = Field(0.9, ge=0, le=1, description="The naming accuracy wanted in L2.")


@dataclass(config=CHECKED, kw_only=True)
class LexiconCalibrationConfig(ScenarioConfig):
    """Measure how far healthy naming lies from target levels, for a search to minimise."""

    study: Literal["lexicon_calibration"] = "lexicon_calibration"
    target: TargetConfig = Field(default_factory=TargetConfig)
