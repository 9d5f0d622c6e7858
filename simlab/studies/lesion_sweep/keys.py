"""The keys of `lesion_sweep`."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many, UserCode
from simlab.studies.schemas.dislex import AnyNetworkConfig, Damage


@dataclass(config=CHECKED, kw_only=True)
class LesionConfig:
    sites: Many[str] | None = Field(
        None,
        min_length=1,
        description="Pathways such as `production`, and maps such as `semantic_map`; omit for all.",
    )
    damage: Many[Damage | UserCode] = Field(
        ["noise", "diffuse", "focal"],
        min_length=1,
        description="Noise, two kinds of loss, or your own.",
    )
    strengths: Many[Annotated[float, Field(ge=0)]] | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="σ for noise, the fraction lost otherwise; omit to span healthy to floor.",
    )
    cut: Many[str] = Field(
        [], description="Sites that are wholly lost under every lesion, as for a second route."
    )
    scale_l1: float = Field(1, ge=0, le=1000, description="Multiplies the strength in L1's parts.")
    scale_l2: float = Field(1, ge=0, le=1000, description="Multiplies the strength in L2's parts.")


@dataclass(config=CHECKED, kw_only=True)
class LesionSweepConfig(AnyNetworkConfig):
    """Lesion trained speakers at each site and strength, and test them."""

    study: Literal["lesion_sweep"] = "lesion_sweep"
    lesion: LesionConfig = Field(default_factory=LesionConfig)
    detail: int = Field(5, ge=1, le=100, description="Instances that get a table by category.")
    per_word: bool = Field(False, description="Also give those instances a table by word.")
