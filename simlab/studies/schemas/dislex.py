"""The keys of the studies that train and lesion DISLEX speakers."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from pydantic.dataclasses import dataclass
from pydantic_core import to_jsonable_python

from simlab.dislex.network.architecture import papers_architecture
from simlab.dislex.network.model import MAX_EPOCHS, MAX_RATE, SPREADING, Life, Model
from simlab.studies.schemas.common import CHECKED, Many, StudyConfig, UserCode

Site = Literal["production", "comprehension", "translation", "semantic_map", "l1_map", "l2_map"]
Damage = Literal["noise", "diffuse", "focal"]
MAX_INSTANCES = 10_000


@dataclass(config=CHECKED, kw_only=True)
class LexiconConfig:
    words: Path | None = Field(None, description="The words table; omit for the embedded one.")
    features: Path | None = Field(None, description="The features; omit for the embedded ones.")
    languages: Many[str] = Field(
        ["es", "en"], description="The languages' codes, L1 first; one for a monolingual speaker."
    )
    stress: dict[str, str] = Field(
        default_factory=dict,
        description="A language's stress in unmarked words, as in `lexicon.stress.xh=penultimate`.",
    )
    vectors: dict[str, Path] = Field(
        default_factory=dict,
        description="Tables like that of the features, by name, for maps of your own.",
    )


def _entries(description: str) -> Any:
    return Field(default_factory=dict, description=description)


@dataclass(config=CHECKED, kw_only=True)
class ArchitectureConfig:
    """See `Architecture`. With no maps, its entries are added to the paper's."""

    maps: dict[str, str | None] = _entries("Each map's name, and what it represents.")
    pathways: dict[str, Many[str] | None] = _entries("Each one's `source -> target`.")
    learning: dict[str, Many[str] | None] = _entries("The maps that are active in each situation.")
    tasks: dict[str, Many[str] | None] = _entries("Each task's routes through the maps.")
    sizes: dict[str, list[int] | None] = _entries("A map's own `[rows,columns]`.")
    starts: dict[str, int | None] = _entries("The epoch at which a situation begins.")
    shares: dict[str, float | None] = _entries("Multiplies a word's chance in a situation.")

    def __post_init__(self) -> None:
        if not self.maps:
            for part, entries in to_jsonable_python(papers_architecture()).items():
                setattr(self, part, entries | getattr(self, part))


@dataclass(config=CHECKED, kw_only=True)
class ModelConfig:
    rows: int = Field(Model.rows, ge=1, description="Rows of units in each map.")
    columns: int = Field(Model.columns, ge=1, description="Columns; allow four units a word.")
    map_rate: float = Field(
        Model.map_rate, ge=0, le=MAX_RATE, description="The maps' learning rate."
    )
    pathway_rate: float = Field(
        Model.pathway_rate, ge=0, le=MAX_RATE, description="The pathways' learning rate."
    )
    variance: float = Field(
        Model.variance, gt=0, le=1e4, description="The neighbourhood's variance at birth."
    )
    half_life: float = Field(Model.half_life, gt=0, description="Its half-life, in epochs.")
    cutoff: float = Field(
        Model.cutoff, gt=0, le=8, description="Where it ends, in standard deviations."
    )
    frequency_power: float = Field(
        Model.frequency_power,
        ge=0,
        le=1,
        description="A word is heard in proportion to its frequency to this power.",
    )
    word_ages: bool = Field(
        Model.word_ages, description="Hear a word only from its `<code>_aoa`, if it has one."
    )
    retention: float | None = Field(
        Model.retention,
        gt=0,
        le=1e6,
        description="An unused word fades over this many epochs for each past hearing of it.",
    )
    relearning: float = Field(
        Model.relearning, ge=0, le=1, description="The share of that loss that a hearing restores."
    )
    map_rule: Literal["kohonen"] | UserCode = Field("kohonen", description="How maps learn.")
    pathway_rule: Literal["hebb"] | UserCode = Field("hebb", description="How pathways learn.")
    rules: dict[str, Literal["kohonen", "hebb"] | UserCode] = _entries(
        "The rule of one lesion site, as in `model.rules.l2_map=conscience.Conscience`."
    )
    readout: Literal["peak", "spreading"] | UserCode = Field(
        "peak", description="How activation becomes a response."
    )
    constants: dict[str, float] = Field(
        default_factory=dict,
        description="Fields of the rules and the read-out, as in `model.constants.threshold=0.1`.",
    )
    real_words: Path | None = Field(
        None, description="A pronouncing list for `spreading`; omit for the embedded one."
    )


def spreading_model() -> ModelConfig:
    """The keys that `dislex=spreading` chooses, as a default for a study's schema."""
    return ModelConfig(readout="spreading", **SPREADING)


@dataclass(config=CHECKED, kw_only=True)
class SpeakerConfig:
    age: float | None = Field(
        None, ge=0, le=120, description="In years, binned as in the paper; 50, or a history's end."
    )
    aoa: float = Field(5, ge=0, le=120, description="The age in years when L2 began; binned too.")
    epochs: int | None = Field(
        None, ge=1, le=MAX_EPOCHS, description="The length of training, in place of `age`."
    )
    delay: int | None = Field(
        None, ge=0, le=MAX_EPOCHS, description="Epochs before L2 begins, in place of `aoa`."
    )
    exposure_l1: float | None = Field(
        None, ge=0, le=1, description="A word's chance per epoch in L1: 0.2, or 0.45 with no L2."
    )
    exposure_l2: float = Field(Life.exposure_l2, ge=0, le=1, description="The same in L2.")
    further_aoa: Many[Annotated[float, Field(ge=0, le=120)]] = Field(
        [], description="The ages at which L3, L4 and L5 began; omit for L2's."
    )
    further_exposure: Many[Annotated[float, Field(ge=0, le=1)]] = Field(
        [], description="A word's chance per epoch in L3, L4 and L5; omit for L2's."
    )


@dataclass(config=CHECKED, kw_only=True)
class SpeakersConfig(StudyConfig):
    """The keys of every study that trains speakers."""

    lexicon: LexiconConfig = Field(default_factory=LexiconConfig)
    model: ModelConfig = Field(default_factory=ModelConfig)
    instances: int = Field(
        5, ge=1, le=MAX_INSTANCES, description="Speakers of each history, with different starts."
    )


@dataclass(config=CHECKED, kw_only=True)
class ScenarioConfig(SpeakersConfig):
    """The keys of a study whose speakers all lead the life of the `speaker` keys."""

    speaker: SpeakerConfig = Field(default_factory=SpeakerConfig)


@dataclass(config=CHECKED, kw_only=True)
class OneLifeConfig(ScenarioConfig):
    """The same, where a history can take the place of those keys."""

    history: Path | None = Field(
        None, description="A table of periods of language use, in place of the `speaker` keys."
    )
    patient: str | None = Field(None, description="Whose history, if that table has several.")


@dataclass(config=CHECKED, kw_only=True)
class AnyNetworkConfig(OneLifeConfig):
    """The keys of such a study that takes any architecture, and up to five languages."""

    architecture: ArchitectureConfig = Field(default_factory=ArchitectureConfig)
