"""The keys of `acquisition`."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED
from simlab.studies.schemas.dislex import AnyNetworkConfig


@dataclass(config=CHECKED, kw_only=True)
class AcquisitionConfig(AnyNetworkConfig):
    """Train speakers, follow their learning, and draw their maps."""

    study: Literal["acquisition"] = "acquisition"
    assess_every: int = Field(50, ge=1, description="Epochs between tests.")
    detail: int = Field(
        5, ge=1, le=100, description="Instances that get a table of every response."
    )
    save_speakers: int = Field(
        0, ge=0, le=10, description="How many instances to save under `speakers/`, 45 MB each."
    )
