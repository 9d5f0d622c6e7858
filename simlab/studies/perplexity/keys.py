"""The keys of `perplexity`."""

from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED
from simlab.studies.schemas.discourse import GroupStudyConfig


@dataclass(config=CHECKED, kw_only=True)
class PerplexityConfig(GroupStudyConfig):
    """Score transcripts against healthy speakers, and compare groups (Pakhomov et al. 2010)."""

    study: Literal["perplexity"] = "perplexity"
    save_norms: bool | None = Field(
        default=None,
        description="Whether to write norms.pt, which holds the reference speakers' transcripts. "
        "By default, only if they are all among `transcripts`, and so are in the results already.",
    )
    save_arpa: bool = Field(
        default=False,
        description="Whether to write model.arpa for other tools. It lists the reference speakers' "
        "words and word sequences, with any names that they said.",
    )
