"""From a config to trained speakers, and from their tests to tables."""

from collections.abc import Iterable, Iterator
from dataclasses import MISSING, Field, asdict, dataclass, fields, is_dataclass, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from simlab import user_code
from simlab.dislex.lexicon.words import Lexicon, load_lexicon
from simlab.dislex.network.architecture import Architecture
from simlab.dislex.network.histories import EXPOSURE, History, read_histories
from simlab.dislex.network.layout import Layout
from simlab.dislex.network.model import OWN_PARTS, Life, Model
from simlab.dislex.network.scenarios import delay_for, scenario
from simlab.dislex.network.speaker import Speaker
from simlab.dislex.training.batches import train_many
from simlab.errors import UserError, listing, suggestion
from simlab.phrases import joined
from simlab.questions import stopping_once
from simlab.studies.result import Context
from simlab.studies.schemas.dislex import (
    AnyNetworkConfig,
    OneLifeConfig,
    SpeakerConfig,
    SpeakersConfig,
)
from simlab.tables import fold, match_key

MAX_ROWS = 5_000_000
DEFAULT_AGE = 50
METHODS = {"map_rule": "move", "pathway_rule": "connect", "readout": "choose"}


@dataclass(frozen=True)
class Design:
    """All that a study of one life has read: what its speakers are, and what they hear."""

    lexicon: Lexicon
    model: Model
    lives: list[Life]  # one for each instance
    history: History | None

    @property
    def layout(self) -> Layout:
        return self.model.architecture.layout(self.lexicon.languages)


@stopping_once()
def design_of(config: OneLifeConfig) -> Design:
    """Read the study's files, and train nobody."""
    lexicon, history = lexicon_of(config), history_of(config)
    return Design(lexicon, model_of(config), lives_of(config, config.speaker, history), history)


def lexicon_of(config: SpeakersConfig) -> Lexicon:
    """The config's lexicon, with those of its frequencies and ages that the model uses."""
    model, languages = config.model, config.lexicon.languages
    if len(languages) > 2 and not isinstance(config, AnyNetworkConfig):
        raise UserError(
            f"This experiment takes one or two languages, and lexicon.languages has "
            f"{len(languages)}. Only acquisition and lesion_sweep take more."
        )
    ages = model.word_ages or model.readout != "peak"
    return load_lexicon(**asdict(config.lexicon), frequencies=model.frequency_power > 0, ages=ages)


def model_of(config: SpeakersConfig) -> Model:
    """The config's model, with its rules and read-out imported and given their constants."""
    settings = asdict(config.model)
    constants, real_words = settings.pop("constants"), settings.pop("real_words")
    if real_words:
        constants["real_words"] = str(real_words)
    kinds = {role: _class_of(role, settings.pop(role), f"model.{role}") for role in OWN_PARTS}
    sites = settings.pop("rules")
    for site, name in sites.items():
        role = "map_rule" if site.endswith("_map") else "pathway_rule"
        kinds[f"rules.{site}"] = _class_of(role, name, f"model.rules.{site}")
    known = [field.name for kind in dict.fromkeys(kinds.values()) for field in _fields(kind)]
    for key in constants:
        if key not in known:
            raise UserError(
                f"Neither the model's rules nor its read-out have a constant {key}. "
                + suggestion(key, known)
            )
        if known.count(key) > 1:
            names = {k.__name__ for k in kinds.values() if key in (f.name for f in _fields(k))}
            owners = joined(sorted(names))
            raise UserError(f"model.constants.{key} is a field of {owners}. Rename it in yours.")
    if config.model.readout == "peak" and not constants:
        del kinds["readout"]
    parts = {role: _part(kind, constants) for role, kind in kinds.items()}
    rules = {site: parts.pop(f"rules.{site}") for site in sites}
    if isinstance(config, AnyNetworkConfig):
        settings["architecture"] = Architecture(**asdict(config.architecture))
    return Model(**settings, **parts, rules=rules)


def _class_of(role: str, name: str, key: str) -> type:
    own = OWN_PARTS[role]
    kind = resolve_name(own[name]) if name in own else user_code.resolve(name, key)
    if not (isinstance(kind, type) and hasattr(kind, METHODS[role])):
        raise UserError(f"{key}={name} must be a class with a method {METHODS[role]}.")
    return kind


def _fields(kind: type) -> list[Field[Any]]:
    return [field for field in fields(kind) if field.init] if is_dataclass(kind) else []


def _part(kind: type, constants: dict[str, Any]) -> Any:
    """A rule or a read-out, with those of the constants that are its own."""
    values = {}
    for field in _fields(kind):
        if (value := constants.get(field.name)) is None:
            if field.default is MISSING and field.default_factory is MISSING:
                raise UserError(f"{kind.__name__} needs model.constants.{field.name}=NUMBER.")
        elif field.type in (int, "int"):  # a config holds every constant as a float
            if not value.is_integer():
                raise UserError(f"model.constants.{field.name}={value:g}: give a whole number.")
            values[field.name] = int(value)
        else:
            values[field.name] = value
    return kind(**values)


def history_of(config: OneLifeConfig) -> History | None:
    """The history that the config names, if it names one."""
    if config.history is None:
        if config.patient is not None:
            raise UserError("patient chooses among the rows of a history. Give history too.")
        return None
    _refuse_beside_history(config.speaker, "aoa", "further_aoa", "further_exposure")
    histories = read_histories(config.history, model_of(config))
    if config.patient is None and len(histories) == 1:
        return next(iter(histories.values())).until(config.speaker.age)
    for name, history in histories.items():
        if name and config.patient and match_key(name) == match_key(config.patient):
            return history.until(config.speaker.age)
    names = listing(filter(None, histories)) or "one person, with no name"
    raise UserError(
        f"{config.history} has the histories of {names}. Choose one with patient=, or sweep "
        "several with -m."
    )


def lives_of(
    config: SpeakersConfig, speaker: SpeakerConfig, history: History | None = None
) -> list[Life]:
    """The same life for each instance: the history's, or else that of the `speaker` keys."""
    languages = [fold(code) for code in config.lexicon.languages]
    if history is None:
        life = _scenario(speaker, monolingual=len(languages) == 1)
        life = replace(life, further=_further(speaker, life, max(len(languages) - 2, 0)))
    else:
        _refuse_beside_history(speaker, "epochs", "delay", "exposure_l1", "exposure_l2")
        life = history.life(languages, speaker.age)
    return [replace(life, seed=config.seed, instance=n) for n in range(config.instances)]


def changed_keys(speaker: SpeakerConfig, *keys: str) -> list[str]:
    """The full names of those of these keys that are not at their defaults."""
    usual = SpeakerConfig()
    return [f"speaker.{key}" for key in keys if getattr(speaker, key) != getattr(usual, key)]


def _refuse_beside_history(speaker: SpeakerConfig, *keys: str) -> None:
    if changed := changed_keys(speaker, *keys):
        raise UserError(f"A history takes the place of {listing(changed)}. Remove one of them.")


def _scenario(speaker: SpeakerConfig, monolingual: bool) -> Life:
    age, exposure = DEFAULT_AGE if speaker.age is None else speaker.age, speaker.exposure_l1
    if monolingual:
        life = scenario(age, 0, (EXPOSURE if exposure is None else exposure, 0.0))
        return life.at(speaker.epochs or life.epochs)
    if speaker.epochs is None and speaker.delay is None and speaker.aoa > age:
        raise UserError(
            f"speaker.aoa is {speaker.aoa:g}, later than speaker.age ({age:g}). Change one."
        )
    exposures = Life.exposure_l1 if exposure is None else exposure, speaker.exposure_l2
    life = scenario(age, speaker.aoa, exposures)
    delay = life.delay if speaker.delay is None else speaker.delay
    return replace(life, epochs=speaker.epochs or life.epochs, delay=delay)


def _further(speaker: SpeakerConfig, life: Life, count: int) -> tuple[tuple[int, float], ...]:
    """The delay and the exposure of each language after L2."""
    for key in ("further_aoa", "further_exposure"):
        if len(given := getattr(speaker, key)) not in (0, count):
            raise UserError(
                f"speaker.{key} has {len(given)} values, and lexicon.languages has {count} "
                "languages after L2. Give one for each."
            )
    age = DEFAULT_AGE if speaker.age is None else speaker.age
    if speaker.epochs is None and max(speaker.further_aoa, default=0) > age:
        raise UserError(f"speaker.further_aoa is later than speaker.age ({age:g}). Change one.")
    delays = list(map(delay_for, speaker.further_aoa)) or [life.delay] * count
    return tuple(zip(delays, speaker.further_exposure or [life.exposure_l2] * count, strict=True))


def trained(
    config: SpeakersConfig,
    context: Context,
    lexicon: Lexicon,
    lives: Iterable[Life],
    *,
    keep: bool = True,
    **options: Any,
) -> Iterator[list[Speaker]]:
    """Transient batches from `train_many`, under the run's settings and these further options.

    `keep=False` skips the cache.
    """
    return train_many(
        lexicon,
        lives,
        model_of(config),
        device=config.device,
        cache=context.cache if keep and config.cache else None,
        progress=context.progress,
        transient=True,
        **options,
    )


def check_rows(rows: int, remedy: str) -> None:
    """Speakers come in batches, so the tables are all that grows with their number."""
    if rows > MAX_ROWS:
        raise UserError(
            f"The tables would have {rows:,} rows; the limit of one run is {MAX_ROWS:,}. {remedy} "
            "For more speakers, sweep the seed with -m seed=0,1,2."
        )


def of_instance(instance: int, table: pd.DataFrame) -> pd.DataFrame:
    """The table, with the instance as its first column."""
    return pd.DataFrame({"instance": instance, **table})


def compact(labels: pd.DataFrame) -> pd.DataFrame:
    """Labels that are to be repeated, with their text as categories."""
    return labels.astype(dict.fromkeys(labels.select_dtypes("str"), "category"))


def by_instance(labels: pd.DataFrame, **columns: np.ndarray) -> pd.DataFrame:
    """Values `[instances, ...]` as one table, uncopied; `labels` has the rows of one instance."""
    instances = len(next(iter(columns.values())))
    rows = compact(labels).take(np.tile(np.arange(len(labels), dtype=np.int32), instances))
    table = {
        "instance": np.repeat(np.arange(instances), len(labels)),
        **rows.reset_index(drop=True),
        **{name: values.ravel() for name, values in columns.items()},
    }
    return pd.DataFrame(table, copy=False)


def accuracy_metrics(lexicon: Lexicon, accuracy: pd.Series, prefix: str = "") -> dict[str, float]:
    """Accuracy by task and language, named as L1, L2 and so on, so that lexicons compare."""
    endings = {code: f"_l{n}" for n, code in enumerate(lexicon.languages, 1)} | {"": ""}
    return {
        f"{prefix}{task}{endings[language]}": float(value)
        for (task, language), value in accuracy.to_dict().items()
    }
