"""How a study declares its keys. Nothing heavy is imported here.

    @dataclass(config=CHECKED, kw_only=True)
    class MyStudyConfig(StudyConfig):
        '''Its docstring says what the study does.'''

        study: Literal["my_study"] = "my_study"  # its package in simlab.studies
        responses: Path | None = Field(None, description="The table; omit for the embedded one.")
        classes: Many[int] = Field([2, 3], description="Numbers of classes to try.")
        lesion: LesionConfig = Field(default_factory=LesionConfig)

The class stands in that package's `keys.py`, where it is found by name. Descriptions and bounds go
into the reference. A `Path` is an input, and is hashed for the run's provenance. The command line
passes the value of a `str`, `Path` or `dict[str, ...]` key as it was typed.
"""

from typing import Annotated, Literal, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic.dataclasses import dataclass

CHECKED = ConfigDict(
    extra="forbid",
    allow_inf_nan=False,
    coerce_numbers_to_str=True,
    validate_default=True,
    defer_build=True,  # only the chosen study pays for its validator
)

T = TypeVar("T")
Many = Annotated[
    list[T], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
]
"""A list key that takes a single value too, so that a multirun can sweep it."""

OWN_CODE = StringConstraints(pattern=r"^\w+(\.\w+)+$")
UserCode = Annotated[str, OWN_CODE]
"""`module.Name`, for `simlab.user_code.resolve`. Its source counts among a run's inputs."""


@dataclass(config=CHECKED, kw_only=True)
class StudyConfig:
    """The keys that every experiment has."""

    study: UserCode | None = None  # simlab's own studies put their names here
    seed: int = Field(0, ge=0, description="Every random stream derives from it.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="`auto` is CUDA for speakers where there is a GPU, and else the CPU."
    )
    cache: bool = Field(True, description="Keep trained speakers for later runs.")
    figures: bool | None = Field(
        None, description="Draw the figures. Unless set, a run does and a sweep's jobs do not."
    )
    objective: str | None = Field(
        None, description="The metric that a search optimises, if not the experiment's own."
    )
