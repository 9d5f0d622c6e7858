"""The keys of `scenario_grid`."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many
from simlab.studies.schemas.dislex import SpeakersConfig


@dataclass(config=CHECKED, kw_only=True)
class ScenarioGridConfig(SpeakersConfig):
    """Healthy naming in the paper's 64 pre-stroke scenarios, and against the delay of L2."""

    study: Literal["scenario_grid"] = "scenario_grid"
    delays: Many[Annotated[int, Field(ge=0, le=800)]] = Field(
        [0, 100, 175, 220, 260, 300, 350, 400],
        min_length=1,
        description="The delays of L2, in epochs, on the age-of-acquisition curve.",
    )
