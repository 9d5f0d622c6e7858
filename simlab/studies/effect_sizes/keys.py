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
class SetRoles:
    """A probes file's own names for its sets of words, by their role in the study."""

    trained: Many[str] = Field([], description="Your sets that were practised, now or later.")
    related: Many[str] = Field([], description="Your sets to which treatment may generalise.")
    control: Many[str] = Field([], description="Your unrelated sets that were never practised.")


@dataclass(config=CHECKED, kw_only=True)
class EffectSizesConfig(ProbeKeys, StudyConfig):
    """Single-case verdicts, effect sizes and plots from naming probes."""

    study: Literal["effect_sizes"] = "effect_sizes"
    probes: Path | None = Field(
        None, description="The table of probes; omit for the embedded, simulated one."
    )
    sets: SetRoles = Field(default_factory=SetRoles)
    treated_language: str | None = Field(
        None, description="The language of every patient's treatment, if no column gives it."
    )
    regression: bool = Field(
        True,
        description="Allow for regression to the mean. Turn it off only if the words were chosen "
        "before the baseline probes, and not by them.",
    )
    d: ProbesOfD = Field(default_factory=ProbesOfD)
    plots: int = Field(
        40, ge=0, le=1000, description="Patients to draw, from the first. Tables cover them all."
    )
    show_ids: bool = Field(False, description="Name the patients in the forest plot.")
