"""The keys of the comparison of models."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many
from simlab.studies.schemas.mixture import MixtureSettings
from simlab.studies.schemas.rasch import Chance, ItemModelConfig


@dataclass(config=CHECKED, kw_only=True)
class CompareSettings:
    """How models are ranked and checked."""

    folds: int = Field(7, ge=2, le=50, description="Groups of people held out in turn.")
    checks: bool = Field(True, description="Run the exact tests and the predictive checks.")
    replicates: int = Field(
        2000, ge=100, le=20_000, description="Tables simulated for each predictive check."
    )


@dataclass(config=CHECKED, kw_only=True)
class RaschCompareConfig(ItemModelConfig):
    """Rank the Rasch models and the mixtures, and test each against the data."""

    study: Literal["rasch_compare"] = "rasch_compare"
    floor: Literal["auto", "none", "estimate"] | Chance | None = Field(
        "auto",
        description="Every model is ranked without a guessing floor and with this one: a number, "
        "`estimate` for each task, or `auto`, which estimates it where no chance level is given. "
        "`none` leaves the models with a floor out.",
    )
    slopes: bool = Field(
        True,
        description="Also rank the models in which each item has its own slope: "
        "one ability, and two correlated abilities.",
    )
    pairs: Path | None = Field(
        None, description="A table of experimental and baseline sentence types, for reversals."
    )
    classes: Many[Annotated[int, Field(ge=2, le=12)]] = Field(
        [2, 3, 4, 5, 6, 7], description="Numbers of classes to try, until one comes out empty."
    )
    exact_draws: int = Field(
        2000, ge=100, le=1_000_000, description="Tables drawn for each model's exact tests."
    )
    mixture: MixtureSettings = Field(default_factory=MixtureSettings)
    compare: CompareSettings = Field(default_factory=CompareSettings)
