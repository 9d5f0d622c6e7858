"""The keys that say how simulated speakers describe a picture."""

from pathlib import Path

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many


@dataclass(config=CHECKED, kw_only=True)
class DescriptionConfig:
    """The healthy picture descriptions that the simulated ones are made from."""

    transcripts: Path | None = Field(
        None, description="Healthy speakers' transcripts; omit for the model-written English ones."
    )
    group: Many[str] = Field([], description="Their groups; by default, those named like controls.")
    language: str | None = Field(None, description="Their language's code; else it is detected.")
    reference: float = Field(
        0.33, gt=0, lt=1, description="The share of them set aside to train the language model."
    )
    withheld: float = Field(
        0.3, ge=0, le=1, description="The chance that a wrong word gives way to a filler."
    )
    keep: Many[str] = Field(
        ["well", "top", "saw", "watch", "slide"],
        description="Lexicon words never to replace, as the descriptions use them in other senses.",
    )
