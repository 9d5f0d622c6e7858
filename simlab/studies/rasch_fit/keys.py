"""The keys of `rasch_fit`."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED
from simlab.studies.schemas.mixture import MixtureSettings
from simlab.studies.schemas.rasch import ItemModelConfig, ShortFormKeys


@dataclass(config=CHECKED, kw_only=True)
class RaschFitConfig(ShortFormKeys, ItemModelConfig):
    """Fit one Rasch model, or a mixture of them, and save a calibration."""

    study: Literal["rasch_fit"] = "rasch_fit"
    model: Literal["simple", "task", "sentence_group", "task_sentence_group", "mixture"] = Field(
        "simple",
        description="One ability per person, per task, per sentence group or per both; "
        "or latent classes of people.",
    )
    method: Literal["jml", "cml", "mml", "svi", "mcmc"] | None = Field(
        None,
        description="Joint (the paper's), conditional or marginal ML (the default) for a Rasch "
        "model; `svi` or `mcmc` for a mixture (default `mcmc`).",
    )
    classes: int = Field(2, ge=1, le=12, description="The mixture's number of classes.")
    dif: str | None = Field(
        None,
        description="The column whose groups of people are compared item by item; "
        "by default `group`, if there is one.",
    )
    mixture: MixtureSettings = Field(default_factory=MixtureSettings)
