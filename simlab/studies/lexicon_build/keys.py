"""The keys of the study that builds a lexicon."""

from pathlib import Path
from typing import Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many, StudyConfig
from simlab.studies.schemas.tables import TableKeys


@dataclass(config=CHECKED, kw_only=True)
class LexiconBuildConfig(TableKeys, StudyConfig):
    """Give a list of spellings their pronunciations, frequencies and meanings."""

    study: Literal["lexicon_build"] = "lexicon_build"
    words: Path | None = Field(
        None,
        description="A table of concept, and a column of spellings headed by each language's "
        "code. Omit it for the embedded words.",
    )
    languages: Many[str] = Field(
        default_factory=list, description="Those codes; by default, every header that is one."
    )
    columns: dict[str, str] = Field(
        default_factory=dict,
        description="The header of the concepts or of a language, as in `columns.en=item`.",
    )
    voices: dict[str, str] = Field(
        default_factory=dict,
        description="The espeak-ng voice for a language, as in `voices.en=en-gb`.",
    )
    features: Path | None = Field(None, description="A features table, if you have your own.")
    embedding: str | None = Field(
        None,
        description="A sentence-embedding model: its name on the Hugging Face hub, or a folder. "
        "By default one is used only if the embedded features lack some concept.",
    )
