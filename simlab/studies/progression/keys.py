"""The keys of `progression`."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED
from simlab.studies.schemas.descriptions import DescriptionConfig
from simlab.studies.schemas.dislex import ModelConfig, OneLifeConfig, spreading_model


@dataclass(config=CHECKED, kw_only=True)
class DiseaseConfig:
    """The damage at the last stage, in place of the variant's."""

    semantic: float | None = Field(
        None,
        ge=0,
        lt=1,
        description="The lesion of meanings; with a spread, the share of units lost.",
    )
    lexical: float | None = Field(None, ge=0, le=1, description="The lesion of word choice.")
    phonological: float | None = Field(None, ge=0, le=1, description="The lesion of sounds.")
    retrieval: float | None = Field(
        None, ge=0, le=1, description="The lesion that gives omissions."
    )
    spread: Literal["diffuse", "focal"] | None = Field(
        None, description="Lose semantic units instead: at random, or outwards from one place."
    )


@dataclass(config=CHECKED, kw_only=True)
class ProgressionConfig(OneLifeConfig):
    """Follow speakers through a progressive aphasia, stage by stage."""

    study: Literal["progression"] = "progression"
    model: ModelConfig = Field(default_factory=spreading_model)
    variant: Literal["semantic", "logopenic", "nonfluent"] = Field(
        "semantic",
        description="Meanings blur and words fail; words and sounds blur; or sounds slip.",
    )
    disease: DiseaseConfig = Field(default_factory=DiseaseConfig)
    stages: int = Field(5, ge=1, le=40, description="Stages after the healthy one.")
    years: float = Field(10, ge=0, le=40, description="From the onset to the last stage.")
    options: int = Field(
        4, ge=2, le=12, description="Pictures to choose among, in a forced choice."
    )
    description: DescriptionConfig = Field(default_factory=DescriptionConfig)
    tellings: int = Field(
        12, ge=0, le=100, description="Descriptions that each speaker gives at each stage."
    )
