"""The keys of the virtual cohort."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field
from pydantic.dataclasses import dataclass

from simlab.studies.schemas.common import CHECKED, Many
from simlab.studies.schemas.descriptions import DescriptionConfig
from simlab.studies.schemas.discourse import LanguageModelConfig
from simlab.studies.schemas.dislex import MAX_INSTANCES, Damage, Site, SpeakersConfig
from simlab.studies.schemas.mixture import MixtureSettings

POPULATIONS = 25  # plausible ones, which the simulated studies take turns among
FEWEST = 4  # people a group: with three, a two-sided Mann–Whitney test has no p under 0.1


def _studies(count: int) -> int:
    if 0 < count < 2 * POPULATIONS:
        raise ValueError(f"an interval takes at least {2 * POPULATIONS} studies; 0 leaves them out")
    return count


def _range(ends: list[float]) -> list[float]:
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise ValueError("it must be one number, or a range [low,high]")
    return ends


Years = Annotated[Many[Annotated[float, Field(ge=0, le=120)]], AfterValidator(_range)]
Chances = Annotated[Many[Annotated[float, Field(ge=0, le=1)]], AfterValidator(_range)]
Strengths = Annotated[Many[Annotated[float, Field(ge=0)]], AfterValidator(_range)]
Studies = Annotated[int, AfterValidator(_studies)]
Size = Annotated[int, Field(ge=3, le=1000)]


@dataclass(config=CHECKED, kw_only=True)
class HistoryConfig:
    """The ranges that every group's language histories are drawn from, evenly."""

    age: Years = Field([40, 75], description="The range of ages in years; binned as in the paper.")
    aoa: Years = Field([0, 20], description="The range of ages at which L2 began; binned too.")
    exposure_l1: Chances = Field([0.125, 0.32], description="Of a word's chance per epoch in L1.")
    exposure_l2: Chances = Field([0.2, 0.325], description="The same in L2.")


@dataclass(config=CHECKED, kw_only=True)
class BatteryConfig:
    """Naming and word comprehension of the same sets of words, in each language."""

    categories: Many[str] = Field([], description="The sets' categories; by default, drawn.")
    sets: int = Field(6, ge=1, le=50, description="How many sets to draw, if none is named.")
    words: int = Field(10, ge=1, le=100, description="Words in a set: the trials of an item.")
    noise: float = Field(
        0.15, ge=0, le=10, description="The SD of a trial's noise, under the paper's read-out."
    )
    lapse: float = Field(0.02, ge=0, le=1, description="The chance of no response on any trial.")


@dataclass(config=CHECKED, kw_only=True)
class PowerConfig:
    """Studies that compare two groups of equal size."""

    groups: Many[str] | None = Field(
        None, min_length=2, max_length=2, description="The two to compare; by default the last two."
    )
    sizes: Many[Annotated[int, Field(ge=FEWEST, le=1000)]] = Field(
        [4, 6, 10, 16, 25, 40, 64, 100],
        min_length=1,
        max_length=30,
        description="People a group; more sizes are put in any gap that is over threefold.",
    )
    lengths: Many[Annotated[int, Field(ge=4, le=20_000)]] | None = Field(
        None,
        min_length=1,
        max_length=7,
        description="Trials a person, spread over the items; by default 1, 3 and "
        "`battery.words` for each item.",
    )
    replicates: Studies = Field(
        2000, ge=0, le=100_000, description="Studies at each size and length; 0 leaves power out."
    )
    class_replicates: Studies = Field(
        100, ge=0, le=10_000, description="How many of them get a mixture fitted, which is slow."
    )
    lesions: int = Field(4, ge=1, le=100, description="People a group from each of `instances`.")
    alpha: float = Field(0.05, gt=0, lt=1, description="The level of the two-sided tests.")
    target: float = Field(0.8, ge=0.1, le=0.99, description="The power that a study should have.")


@dataclass(config=CHECKED, kw_only=True)
class PilotConfig:
    """The two groups that are drawn from a calibration."""

    effect: float = Field(
        0.5, ge=0, le=10, description="Simple model: the groups' difference, in SDs of ability."
    )
    mean: float | None = Field(
        None, ge=-20, le=20, description="Their mean ability in logits, in place of the pilot's."
    )
    sd: float | None = Field(
        None, gt=0, le=10, description="The SD of ability in a group, in place of the pilot's."
    )
    classes: Many[Annotated[int, Field(ge=1)]] = Field(
        [1, 2], min_length=2, max_length=2, description="Mixture: the two groups' classes."
    )


@dataclass(config=CHECKED, kw_only=True)
class VirtualCohortConfig(SpeakersConfig):
    """Simulate patients with known lesions, analyse them as real ones, and size a study."""

    study: Literal["virtual_cohort"] = "virtual_cohort"
    instances: int = Field(
        60, ge=5, le=MAX_INSTANCES, description="Speakers behind the power curves."
    )
    groups: Many[str] = Field(
        ["healthy", "production", "semantic_map"],
        min_length=2,
        max_length=12,
        description="The groups: `healthy`, a lesion site, any name that `site_of` explains, or "
        "with `dislex=spreading`, `lexical` and `phonological`.",
    )
    size: Size = Field(20, description="People in each group.")
    damage: Damage = Field("diffuse", description="The kind of damage in each lesioned group.")
    severity: Strengths = Field(
        [0.3, 0.7], description="The range of its strength: σ for noise, else the fraction lost."
    )
    site_of: dict[str, Many[Literal["healthy", "lexical", "phonological", Site]]] = Field(
        default_factory=dict, description="A group's site or sites: `site_of.mild=production`."
    )
    size_of: dict[str, Size] = Field(default_factory=dict, description="A group's own size.")
    damage_of: dict[str, Damage] = Field(default_factory=dict, description="Its own damage.")
    severity_of: dict[str, Strengths] = Field(default_factory=dict, description="Its own range.")
    history: HistoryConfig = Field(default_factory=HistoryConfig)
    battery: BatteryConfig = Field(default_factory=BatteryConfig)
    description: DescriptionConfig = Field(default_factory=DescriptionConfig)
    power: PowerConfig = Field(default_factory=PowerConfig)
    calibration: Path | None = Field(
        None,
        description="A pilot's `rasch_fit` run, or its `calibration.pt`: power curves from it, in "
        "place of speakers.",
    )
    pilot: PilotConfig = Field(default_factory=PilotConfig)
    classes: Many[Annotated[int, Field(ge=2, le=12)]] | None = Field(
        None, min_length=1, description="Numbers of classes to try; by default up to one a group."
    )
    # Shorter chains than rasch_compare's own: only each person's likeliest class is needed.
    mixture: MixtureSettings = Field(
        default_factory=lambda: MixtureSettings(chains=4, warmup=100, draws=200, rhat=1.05, ess=200)
    )
    lm: LanguageModelConfig = Field(default_factory=LanguageModelConfig)
