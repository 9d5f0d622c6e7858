"""An experiment and the typed overrides, composed by Hydra."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from simlab.config import keys
from simlab.config.experiments import MISSING, Experiment
from simlab.config.keys import Values, find_key, flatten, map_texts, plain
from simlab.config.overrides import parse, require_path, translate
from simlab.config.quoting import literal, quote
from simlab.data import shipped
from simlab.errors import UserError, suggestion
from simlab.studies.schemas.common import StudyConfig

PRIMARY = "_command"  # the config that Hydra starts from


@dataclass(frozen=True)
class Command:
    experiment: Experiment
    stored: dict[str, Values]  # by name, the configs that are no file on Hydra's search path
    overrides: list[str]  # in Hydra's grammar
    composed: DictConfig  # the keys that a sweep varies are at their defaults
    multirun: bool
    typed: str

    @property
    def config(self) -> StudyConfig:
        return checked(self.experiment.schema, self.composed)

    @property
    def values(self) -> Values:
        """The study's values, not yet checked."""
        return _values(self.composed)

    @property
    def swept(self) -> dict[str, Override]:
        """The keys and groups that take several values, in the files or in the command."""
        params = self.composed.hydra.sweeper.get("params") if self.multirun else None
        words = [*(f"{key}={values}" for key, values in (params or {}).items()), *self.overrides]
        overrides = {each.key_or_group: each for each in map(parse, words)}
        return {name: each for name, each in overrides.items() if each.is_sweep_override()}

    @property
    def inputs(self) -> dict[str, list[str]]:
        """By key, the paths that the run or any of its jobs reads, as they were given."""
        schema, swept = self.experiment.schema, self.swept
        found = {"experiment": [str(file.path) for file in self.experiment.files]}
        for name, value in flatten(self.values).items():
            if find_key(schema, name).is_path:
                several = name in swept and swept[name].is_choice_sweep()
                found[name] = list(_texts(list(swept[name].sweep_iterator()) if several else value))
        return found

    @property
    def input_paths(self) -> list[Path]:
        return [absolute(path) for paths in self.inputs.values() for path in paths]

    @property
    def folder(self) -> Path:
        """Where the results are to go."""
        with _user_errors():
            settings = self.composed.hydra
            return Path(settings.sweep.dir if self.multirun else settings.run.dir).expanduser()

    @property
    def folder_is_chosen(self) -> bool:
        """Whether the user named the folder; else it is named after the time."""
        mode = "sweep" if self.multirun else "run"
        settings: Any = OmegaConf.to_container(self.composed.hydra)
        pattern = settings[mode]["dir"].replace("${hydra.run.dir}", settings["run"]["dir"])
        return "${now:" not in pattern

    def as_yaml(self, part: str) -> str:
        """What `--cfg` prints: the study's checked config, Hydra's settings, or `all`."""
        values: Any = {} if part == "hydra" else escaped(plain(self.config))
        if part != "job":
            values["hydra"] = OmegaConf.to_container(self.composed.hydra, enum_to_str=True)
        return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)


def _texts(value: object) -> Iterator[str]:
    """The texts in a value, however its lists are nested and whether or not Hydra quotes them."""
    if isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif value is not None:
        yield str(getattr(value, "text", value))


def absolute(path: str | Path) -> Path:
    return Path(os.path.expanduser(path)).absolute()


def config_yaml(config: StudyConfig) -> str:
    """A config as an experiment file that repeats the run."""
    return yaml.safe_dump(escaped(plain(config)), sort_keys=False, allow_unicode=True)


def escaped(value: Any) -> Any:
    """Nested values in whose text Hydra will fill nothing in."""
    return map_texts(literal, value)


def compose(
    experiment: Experiment, words: Sequence[str], multirun: bool = False, typed: Sequence[str] = ()
) -> Command:
    """Compose the experiment with `key=value` words."""
    named = {word.partition("=")[0].lstrip("+") for word in words}
    last: list[Any] = []
    # A file can make the command a sweep, or choose from a group too. Most leave nothing to ask.
    sets_hydra = any("hydra" in file.content for file in experiment.files)
    if sets_hydra or named & {"hydra.mode", *experiment.groups}:
        about_hydra = [word for word in words if re.match(r"\+*hydra(/|\.mode=)", word)]
        settings = _compose(experiment, about_hydra, True).composed.hydra
        multirun = multirun or settings.mode == RunMode.MULTIRUN
        named.update(settings.sweeper.get("params") or ())
        # Hydra would let a file's own values hide a group that was typed, so that comes last.
        chosen, typed_groups = settings.runtime.choices, sorted(named & set(experiment.groups))
        last = [f"{name}/${{{name}}}" if name in chosen else {name: None} for name in typed_groups]
        for name in typed_groups:
            if name in chosen and chosen[name] is None:  # a sweep needs a choice to replace
                last.append({f"override {name}": next(iter(experiment.groups[name].options))})
    # Hydra would pass over a `???` and keep the default, such as the embedded data.
    for name in experiment.left_open:
        if not any(f"{each}.".startswith(f"{name}.") for each in named):
            group = experiment.groups.get(name)
            value = f"NAME, one of {', '.join(group.options)}" if group else "VALUE"
            raise UserError(f"{experiment.path} leaves {name} as {MISSING}. Add {name}={value}.")
    return _compose(experiment, words, multirun, typed, last)


def study_defaults(experiment: Experiment) -> DictConfig:
    """What the files alone give the study. Their `hydra` sections may await a typed launcher."""

    def without_hydra(file: Experiment) -> Experiment:
        return replace(file, content={k: v for k, v in file.content.items() if k != "hydra"})

    bases = tuple(map(without_hydra, experiment.bases))
    return _compose(replace(without_hydra(experiment), bases=bases), [], False).composed


def _compose(
    experiment: Experiment,
    words: Sequence[str],
    multirun: bool,
    typed: Sequence[str] = (),
    last: Sequence[Any] = (),
) -> Command:
    """Hydra's composition of the schema's defaults, the experiment, `last` and the words."""
    searchpath = [f"file://{folder}" for folder in (shipped("experiments"), *experiment.folders)]
    defaults = ["config", "_schema", experiment.config_name, *last, "_self_"]
    primary: Values = {"defaults": defaults, "hydra": {"searchpath": searchpath}}
    overrides = [f"hydra.job.name={quote(experiment.name)}"]
    for word in words:
        overrides += translate(word, experiment, primary, multirun)
    # A user's files go to Hydra as simlab read them, with their text intact.
    own = [file for file in experiment.files if not file.is_shipped]
    stored = {file.config_name: _for_hydra(file.content) for file in own}
    stored |= {"_schema": keys.defaults_of(experiment.schema), PRIMARY: primary}
    with _user_errors(own), running_hydra(stored) as app:
        mode = RunMode.MULTIRUN if multirun else RunMode.RUN
        composed = app.compose_config(PRIMARY, overrides, mode)
    line = shlex.join(["python", "-m", "simlab", *typed])
    return Command(experiment, stored, overrides, composed, multirun, line)


def _for_hydra(content: Values) -> Values:
    """A file's content, with no choice yet in a group that it leaves open."""
    defaults = [
        dict.fromkeys(entry) if isinstance(entry, dict) and MISSING in entry.values() else entry
        for entry in content.get("defaults", [])
    ]
    return content | {"defaults": defaults}


def compose_each(
    experiments: Sequence[Experiment], words: Sequence[str], multirun: bool, typed: Sequence[str]
) -> list[Command]:
    """A command for each experiment. Several share a chosen folder, with one each inside it."""
    commands = [compose(experiment, words, multirun, typed) for experiment in experiments]
    if len(commands) == 1 or not commands[0].folder_is_chosen:
        return commands
    folders = [commands[0].folder / experiment.name for experiment in experiments]
    if len(set(folders)) < len(folders):
        raise UserError("Two of the experiments have one name, so one folder. Rename a file.")
    return [
        compose(experiment, [*words, f"hydra.sweep.dir={folder}"], multirun, typed)
        for experiment, folder in zip(experiments, folders, strict=True)
    ]


@contextmanager
def running_hydra(stored: dict[str, Values]) -> Iterator[Any]:
    """Hydra, knowing simlab's own configs and these."""
    store = ConfigStore.instance()
    for name, content in stored.items():
        store.store(name, content)
    try:
        with hydra.initialize_config_dir(str(shipped("conf")), version_base="1.3"):
            yield GlobalHydra.instance().hydra
    finally:
        for name in stored:  # Hydra copies the whole store for every config that it composes
            del store.repo[f"{name}.yaml"]


def checked(schema: type[StudyConfig], composed: DictConfig) -> StudyConfig:
    """The study's config, with its paths made absolute so that its record repeats it anywhere."""
    values = _values(composed)
    for name, value in flatten(values).items():
        if (key := find_key(schema, name)).is_path and value is not None:
            keys.assign(values, key, name, _absolute(name, value))
    return keys.check(schema, values)


def _values(composed: DictConfig) -> Any:
    names = [str(name) for name in composed if name != "hydra"]
    with _user_errors():
        return OmegaConf.to_container(OmegaConf.masked_copy(composed, names), resolve=True)


def _absolute(name: str, value: object) -> object:
    if isinstance(value, list):
        return [_absolute(name, path) for path in value]
    require_path(name, value)
    return str(absolute(str(value)))


@contextmanager
def _user_errors(files: Sequence[Experiment] = ()) -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        advice = suggestion(name, error.options or [])
        if name == "optuna":
            advice = "Install simlab's search extra, as docs/sweeps.md says."
        raise UserError(f"{group} has no choice {name}. {advice}") from None
    except yaml.YAMLError as error:  # in a user's option of a group
        raise UserError(f"{' '.join(str(error).split())}. Mend the YAML there.") from None
    except (HydraException, OmegaConfBaseException) as error:
        texts = (str(part or "").replace(":\n", ": ") for part in (error, error.__cause__))
        lines = [text.splitlines()[0] for text in texts if text]
        message = " ".join(dict.fromkeys(lines))
        for file in files:
            message = message.replace(file.config_name, str(file.path))
        raise UserError(f"{message} (from Hydra)") from None
