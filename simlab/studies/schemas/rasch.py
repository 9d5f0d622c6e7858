"""The keys of the studies that fit one model, and that score people with it."""

from typing import Annotated, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many
from simlab.studies.schemas.responses import ResponsesConfig

Chance = Annotated[float, Field(ge=0, lt=1)]


@dataclass(config=CHECKED, kw_only=True)
class ItemModelConfig(ResponsesConfig):
    """The keys that say how answers depend on ability."""

    floor: Literal["auto", "none", "estimate"] | Chance | None = Field(
        None,
        description="The chance of a correct guess: a number, `none`, `estimate` for each task, or "
        "`auto`, which takes a given chance level and otherwise asks the data. The default is "
        "`auto`, or `none` once a `method` is named.",
    )
    slopes: bool = Field(False, description="Give each item its own slope (discrimination).")
    scale: Literal["binomial", "partial_credit", "graded"] = Field(
        "binomial",
        description="Correct answers out of trials, or a model of ordered scores 0, 1, 2, …",
    )
    person_predictors: Many[str] = Field(
        default_factory=list, description="Columns that predict ability, such as age."
    )
    item_predictors: Many[str] = Field(
        default_factory=list, description="Columns that predict difficulty, such as length."
    )
    chance: Chance | None = Field(
        None, description="The proportion correct that guessing gives, if the test has one."
    )
    task_chance: dict[str, Chance] = Field(
        default_factory=dict, description="A task's own chance level: `task_chance.OM=0.17`."
    )


@dataclass(config=CHECKED, kw_only=True)
class ShortFormKeys:
    """The keys that ask for a short form."""

    short_form: int | None = Field(
        None, ge=1, description="Choose this many items, the best for `short_form_range`."
    )
    short_form_range: tuple[float, float] | None = Field(
        None,
        description="The lowest and highest ability that the short form should measure, such as "
        "`[-2,0]`; by default the middle 90% of the population, or else of the difficulties.",
    )
