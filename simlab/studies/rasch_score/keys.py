"""The keys of `rasch_score`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED
from simlab.studies.schemas.rasch import ShortFormKeys
from simlab.studies.schemas.responses import CalibrationColumns, ResponsesConfig


@dataclass(config=CHECKED, kw_only=True)
class RaschScoreConfig(ShortFormKeys, ResponsesConfig):
    """Give new people an ability, its error and class probabilities from a saved calibration."""

    study: Literal["rasch_score"] = "rasch_score"
    calibration: Path | None = Field(
        None,
        description="The `calibration.pt` of a `rasch_fit` run, or that run's folder; or a table "
        "of item and difficulty, and optionally slope and floor.",
    )
    calibration_columns: CalibrationColumns = Field(default_factory=CalibrationColumns)
    population: tuple[float, Annotated[float, Field(ge=0.1)]] | None = Field(
        None,
        description="The mean and SD of ability on a table's scale, such as `[50,10]` for "
        "T-scores. With them, abilities are posterior means.",
    )
