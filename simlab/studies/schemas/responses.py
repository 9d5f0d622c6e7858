"""The keys that say which responses the Rasch studies read, and how."""

from pathlib import Path

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many, StudyConfig
from simlab.studies.schemas.tables import TableKeys


@dataclass(config=CHECKED, kw_only=True)
class ResponseColumns:
    """The headers of a responses file, where they are not these names."""

    person: str | None = Field(None, description="The header of the person's id.")
    item: str | None = Field(None, description="The header of the item or sentence type.")
    correct: str | None = Field(None, description="The header of the correct answers.")
    trials: str | None = Field(None, description="The header of the number of trials.")
    score: str | None = Field(None, description="The header of the ordered scores.")
    visit: str | None = Field(None, description="The header of the visit.")
    task: str | None = Field(None, description="The header of the task.")
    sentence_group: str | None = Field(None, description="The header of the sentence group.")
    trial: str | None = Field(
        None, description="The header of the trial, where several rows repeat one trial's answer."
    )


@dataclass(config=CHECKED, kw_only=True)
class ResponsesConfig(TableKeys, StudyConfig):
    """The inputs that the Rasch studies share."""

    responses: Path | None = Field(
        None,
        description="Counts, single trials or a wide table: a file, or a folder of files. "
        "Omit it for the embedded simulated data.",
    )
    participants: Path | None = Field(
        None, description="A table of id, group and any clinical measures."
    )
    columns: ResponseColumns = Field(default_factory=ResponseColumns)
    trials: int | None = Field(
        None, ge=1, le=10_000, description="The trials in every cell, if the table does not say."
    )
    sentence_groups: Path | None = Field(
        None,
        description="A table of item, with its sentence_group or any predictors of difficulty.",
    )
    items: Many[str] = Field(
        default_factory=list,
        description="The item columns of a wide table: a range such as `dog:apple`, a list, or a "
        "pattern such as `Q*`.",
    )
    lowest_score: int | None = Field(
        None, description="The lowest of the ordered scores, if the scale does not start at 0."
    )


@dataclass(config=CHECKED, kw_only=True)
class CalibrationColumns:
    """The headers of a table of item parameters, where they are not the documented ones."""

    item: str | None = Field(None, description="The header of the item's name.")
    difficulty: str | None = Field(None, description="The header of the difficulty.")
    slope: str | None = Field(None, description="The header of the slope, or discrimination.")
    floor: str | None = Field(None, description="The header of the floor, or guessing.")
    intercept: str | None = Field(
        None, description="The header of −slope × difficulty, such as mirt's `d`."
    )
    ceiling: str | None = Field(
        None, description="The header of the upper asymptote, such as catR's `d`. It must be 1."
    )
    ignore: Many[str] = Field(
        default_factory=list, description="Columns of numbers that are no parameters."
    )
