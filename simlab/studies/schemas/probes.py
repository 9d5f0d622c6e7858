"""The keys that say how probes are read."""

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many
from simlab.studies.schemas.tables import TableKeys


@dataclass(config=CHECKED, kw_only=True)
class ProbeColumns:
    """The headers of a probes file, where they are not these names."""

    patient: str | None = Field(None, description="The header of the patient's id in the probes.")
    session: str | None = Field(None, description="The header of the session's number or date.")
    phase: str | None = Field(None, description="The header of the phase.")
    condition: str | None = Field(None, description="The header of the treatment that a set had.")
    language: str | None = Field(None, description="The header of the language probed.")
    set: str | None = Field(None, description="The header of the set of words.")
    item: str | None = Field(None, description="The header of the picture, if each has a row.")
    correct: str | None = Field(None, description="The header of the number named.")
    trials: str | None = Field(None, description="The header of the number of pictures.")
    treatments: str | None = Field(None, description="The header of the therapy sessions so far.")


@dataclass(config=CHECKED, kw_only=True)
class PhaseLabels:
    """A probes file's own labels for the phases, where they are not the usual ones."""

    baseline: Many[str] = Field([], description="Your labels for the baseline.")
    treatment: Many[str] = Field([], description="Your labels for the treatment phase.")
    post: Many[str] = Field([], description="Your labels for probes after treatment stopped.")
    follow_up: Many[str] = Field([], description="Your labels for follow-up or maintenance.")


@dataclass(config=CHECKED, kw_only=True)
class ProbeKeys(TableKeys):
    """The keys of every study that reads probes."""

    columns: ProbeColumns = Field(default_factory=ProbeColumns)
    phases: PhaseLabels = Field(default_factory=PhaseLabels)
    trials: int | None = Field(
        None, ge=1, le=10_000, description="The pictures in every probe, if the table does not say."
    )
