"""The keys of `effect_sizes`."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many, StudyConfig
from simlab.studies.schemas.probes import ProbeKeys


@dataclass(config=CHECKED, kw_only=True)
class ProbesOfD:
    """Which probes enter d and PMG."""

    phases: Many[Literal["treatment", "post", "follow_up"]] = Field(
        [], description="The phases that d sets against the baseline. Unset: post, else follow_up."
    )
    last: int | None = Field(None, ge=1, description="Only so many of their probes, from the end.")
    last_baseline: int | None = Field(
        None, ge=2, description="Only so many baseline probes, from the end."
    )


@dataclass(config=CHECKED, kw_only=True)
class EffectSizesConfig(ProbeKeys, StudyConfig):
    """Single-case effect sizes and plots from naming probes."""

    study: Literal["effect_sizes"] = "effect_sizes"
    probes: Path | None = Field(
        None, description="The table of probes; omit for the embedded, simulated one."
    )
    d: ProbesOfD = Field(default_factory=ProbesOfD)
    plots: int = Field(
        40, ge=0, le=1000, description="Patients to draw, from the first. Tables cover them all."
    )
    show_ids: bool = Field(False, description="Name the patients in the forest plot.")
